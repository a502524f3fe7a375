//! How often made-up runs of one program are called different, and how often a slower one is found.

use super::run::{Key, Tally, Thing};
use super::series::{Room, scramble};
use super::{Change, Kind, USUAL_DRIFT_PERCENT, Verdict};
use crate::distribution::Capacity;

const PAIRS: usize = 200;

struct Dice(u64);

impl Dice {
    /// Above 0, and at most 1.
    fn uniform(&mut self) -> f64 {
        self.0 += 1;
        ((scramble(self.0) >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }
}

#[derive(Debug, Clone, Copy)]
enum Shape {
    Steady,
    /// One in twenty stalls, for a time with no finite variance.
    HeavyTail,
    /// The speed wanders, and remembers a twentieth of the run.
    Wandering,
    /// Half the launches, at random, are ten times as large.
    TwoSizes,
    ColdStart,
}

/// Every shape has 3% of jitter, and the whole run is faster or slower by about 1.5%.
fn run(shape: Shape, count: usize, factor: f64, dice: &mut Dice) -> Thing {
    let (mut tally, room) = (Tally::default(), Room { exact: Capacity::for_rows(0), sample: 512 });
    let (level, mut wander) = (1e5 * factor * (1.0 + 0.015 * dice.normal()), dice.normal());
    let memory = (-20.0 / count as f64).exp();
    for index in 0..count {
        let scale = match shape {
            Shape::HeavyTail if dice.uniform() < 0.05 => 2.0 / dice.uniform(),
            Shape::Wandering => {
                wander = memory * wander + (1.0 - memory * memory).sqrt() * dice.normal();
                (0.05 * wander).exp()
            }
            Shape::TwoSizes if dice.uniform() < 0.5 => 10.0,
            Shape::ColdStart if index == 0 => 50.0,
            _ => 1.0,
        };
        tally.add(Some((level * scale * (0.03 * dice.normal()).exp()) as u64), room);
    }
    tally.finish()
}

fn compare(before: Thing, after: Thing) -> Change {
    Change::of_total(
        Key { kind: Kind::Kernel, name: String::new(), api: None },
        "",
        [Some(before), Some(after)],
        USUAL_DRIFT_PERCENT,
    )
}

/// In how many pairs of runs the total or the median gets a verdict that `counts`.
fn found(shape: Shape, count: usize, factor: f64, counts: fn(Verdict) -> bool) -> usize {
    let mut dice = Dice((count as u64) << 32);
    let changes = (0..PAIRS).map(|_| compare(run(shape, count, 1.0, &mut dice), run(shape, count, factor, &mut dice)));
    changes.filter(|change| counts(change.figure.verdict) || counts(change.p50.unwrap().verdict)).count()
}

const SHAPES: [Shape; 5] = [Shape::Steady, Shape::HeavyTail, Shape::Wandering, Shape::TwoSizes, Shape::ColdStart];

#[test]
fn runs_of_one_program_seldom_differ() {
    let mut all = 0;
    for (shape, count) in SHAPES.into_iter().flat_map(|shape| [5, 20, 200, 3000].map(|count| (shape, count))) {
        let alarms = found(shape, count, 1.0, Verdict::is_significant);
        println!("{shape:?} {count}: {alarms}");
        // These runs drift by more than is allowed for in 2% of pairs, which no statistics can tell from a change.
        assert!(alarms * 20 <= PAIRS, "{alarms} false alarms for {count} of {shape:?}");
        all += alarms;
    }
    assert!(all * 100 <= 4 * SHAPES.len() * PAIRS, "{all} false alarms");
}

#[test]
fn a_slowdown_of_a_fifth_is_found() {
    let fewest = |shape| if matches!(shape, Shape::TwoSizes) { 3000 } else { 200 };
    for (shape, count) in SHAPES.map(|shape| (shape, fewest(shape))).into_iter().chain([(Shape::Steady, 20)]) {
        let hits = found(shape, count, 1.2, |verdict| verdict == Verdict::Grew);
        println!("{shape:?} {count}: {hits}");
        assert!(hits * 10 >= PAIRS * 9, "{hits} of {PAIRS} were found for {count} of {shape:?}");
    }
}

fn steady(count: usize, ns: u64) -> Thing {
    let mut tally = Tally::default();
    (0..count).for_each(|_| tally.add(Some(ns), Room { exact: Capacity::for_rows(0), sample: 512 }));
    tally.finish()
}

#[test]
fn a_huge_count_does_not_make_a_trifle_significant() {
    let verdict = |ns| compare(steady(200_000, 100_000), steady(200_000, ns)).figure.verdict;
    let verdicts = [104_000, 96_000, 106_000, 94_000].map(verdict);
    assert_eq!(verdicts, [Verdict::Noise, Verdict::Noise, Verdict::Grew, Verdict::Shrank]);
}

#[test]
fn too_few_events_are_not_judged_unless_their_count_changed() {
    assert_eq!(compare(steady(1, 1000), steady(1, 9000)).figure.verdict, Verdict::Unknown);
    assert_eq!(compare(steady(4, 1000), steady(4, 9000)).figure.verdict, Verdict::Unknown);
    assert_eq!(compare(steady(1, 1000), steady(900, 1000)).figure.verdict, Verdict::Grew);
}

#[test]
fn the_interval_of_a_total_is_students() {
    // The mean is 3,000 and its standard error 1,000 * sqrt(1/2); t with 4 degrees of freedom is 2.776.
    let mut tally = Tally::default();
    (1..=5).for_each(|step| tally.add(Some(step * 1000), Room { exact: Capacity::for_rows(0), sample: 512 }));
    let thing = tally.finish();
    assert_eq!(compare(thing, thing).figure.before_interval, Some([15_000 - 9815, 15_000 + 9815]));
}
