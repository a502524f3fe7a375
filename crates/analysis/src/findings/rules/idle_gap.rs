//! Long gaps in which the devices wait for the host.

use std::collections::{BTreeMap, VecDeque};

use gpuscope_trace::WorkKind;
use rustc_hash::FxHashMap;

use super::launch_bound;
use crate::findings::doing::{Doing, Interval};
use crate::findings::steps::DeviceWork;
use crate::findings::tally::{Instance, Tally};
use crate::findings::watch::{Gap, Watch};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::{plural, time};

const ADVICE: &str = "Queue the device's next work before this host work, or move the host work to another thread.";
const BAR: Bar = Bar { ns: 20 * MS, percent_of_span: 10, ..Bar::CERTAIN };
const MS: u64 = 1_000_000;
const SHORTEST_NS: u64 = 250_000;
/// Up to this, a gap after short work is `launch_bound`'s.
const LONGEST_LAUNCH_NS: u64 = MS;
/// Up to this, host work that would have fitted in the wait before it is the wait's fault.
const LONGEST_AFTER_WAIT_NS: u64 = 5 * MS;
/// A busy machine takes the processor away now and then, for up to about this long.
const PREEMPTION_NS: u64 = 30 * MS;
/// This much, in one gap or a few long ones, is no accident.
const SINGLE_NS: u64 = 100 * MS;
const REPEATS: u64 = 3;
/// Gaps that come before one launch in this many are the program's habit.
const HABIT: u64 = 10;
/// Gaps before so many kinds of work, not counting first launches, are a host that is behind all along.
const SCATTERED: usize = 16;
/// Start-up lasts until this share of the compute is done, and shutdown begins when as much is left.
const EDGE_PERCENT: u64 = 5;
/// So many of the first gaps, and of the last, are kept until it is known where those edges lie.
const EDGE_GAPS: usize = 256;

/// The kind, name and direction of the work after a gap.
type Key = (WorkKind, Option<u32>, Option<bool>);

struct Kept {
    key: Key,
    case: Instance<Interval>,
    /// Which launch of that work it came before.
    launch: u64,
    /// It came as many launches after the last gap as that did after the one before.
    is_on_beat: bool,
    /// How much compute was done before it.
    computed: u64,
    /// The host was in one call, and then launched something for the first time: a library was loading.
    is_warm_up: bool,
}

/// The gaps before one kind of work.
#[derive(Default, Clone)]
struct Group {
    tally: Tally<Interval>,
    /// The first launch that had one, and the last.
    launches: Option<(u64, u64)>,
    on_beat: u64,
}

/// The launches of one kind of work.
#[derive(Default)]
struct Launches {
    count: u64,
    /// The latest that came after a gap, and how many later than the one before it.
    with_gap: u64,
    stride: u64,
}

impl Group {
    fn add(&mut self, &Kept { case, launch, is_on_beat, .. }: &Kept) {
        self.on_beat += u64::from(is_on_beat);
        self.tally.add(case, 0);
        self.launches =
            Some(self.launches.map_or((launch, launch), |(first, last)| (first.min(launch), last.max(launch))));
    }

    fn mean_ns(&self) -> u64 {
        self.tally.cost / self.tally.count
    }

    fn is_after_warm_up(&self) -> bool {
        self.launches.is_some_and(|(_, last)| last > 1)
    }

    fn is_habit(&self) -> bool {
        let is_frequent = self.launches.is_some_and(|(first, last)| (self.tally.count - 1) * HABIT >= last - first);
        // Output on every 50th step keeps count, and a busy machine does not.
        let is_periodic = self.on_beat >= REPEATS.max(self.tally.count / 2);
        self.tally.count >= REPEATS && (is_frequent || is_periodic || self.mean_ns() >= PREEMPTION_NS)
    }
}

#[derive(Default)]
pub struct Gaps {
    launches: FxHashMap<Key, Launches>,
    first: Vec<Kept>,
    middle: BTreeMap<Key, Group>,
    last: VecDeque<Kept>,
}

impl Gaps {
    /// Sees all work, and returns whether the gap before it is a long one. `caller` is its call's thread and site.
    #[inline]
    pub fn takes(
        &mut self,
        gap: Option<&Gap>,
        next: &DeviceWork,
        caller: Option<(u32, Option<u32>)>,
        computed: u64,
    ) -> bool {
        let key = (next.kind, next.name, next.cargo.map(|cargo| cargo.is_upload));
        let launches = self.launches.entry(key).or_default();
        launches.count += 1;
        let Some(gap) = gap.filter(|gap| is_long(gap)) else { return false };
        let launch = launches.count;
        let stride = launch - std::mem::replace(&mut launches.with_gap, launch);
        let is_on_beat = std::mem::replace(&mut launches.stride, stride) == stride;
        if computed > 0 {
            let (thread, site) = caller.unzip();
            let detail = Interval { start: gap.start, end: gap.issued, thread, call: gap.call };
            let case = Instance { start: gap.start, cost: gap.host_ns, site: site.flatten(), detail };
            let is_warm_up = launch == 1 && gap.call.is_some();
            self.keep(Kept { key, case, launch, is_on_beat, computed, is_warm_up });
        }
        true
    }

    fn keep(&mut self, gap: Kept) {
        if self.first.len() < EDGE_GAPS {
            return self.first.push(gap);
        }
        self.last.push_back(gap);
        if self.last.len() > EDGE_GAPS
            && let Some(gap) = self.last.pop_front()
        {
            self.middle.entry(gap.key).or_default().add(&gap);
        }
    }

    fn judge(&self, all_compute: u64) -> Tally<Interval> {
        let edge = all_compute / 100 * EDGE_PERCENT;
        let is_midway = |gap: &&Kept| !gap.is_warm_up && (edge..all_compute - edge).contains(&gap.computed);
        let (midway, at_edges): (Vec<_>, Vec<_>) = self.first.iter().chain(&self.last).partition(is_midway);
        let mut groups = self.middle.clone();
        midway.iter().for_each(|gap| groups.entry(gap.key).or_default().add(gap));
        let (mut all, mut habits) = (Tally::default(), BTreeMap::new());
        let is_scattered = groups.values().filter(|group| group.is_after_warm_up()).count() >= SCATTERED;
        for (key, group) in &groups {
            if group.is_habit() || (is_scattered && group.is_after_warm_up()) {
                all.merge(&group.tally);
                habits.insert(key, group.mean_ns());
            } else {
                let long = group.tally.worst.iter().map(|&(case, _)| case).filter(|case| case.cost >= PREEMPTION_NS);
                if long.clone().fold(0, |sum, case| case.cost.saturating_add(sum)) >= SINGLE_NS {
                    long.for_each(|case| all.add(case, 0));
                }
            }
        }
        // A loop's first and last turns are like its others.
        let is_usual = |gap: &&Kept| habits.get(&gap.key).is_some_and(|&mean| gap.case.cost / 2 <= mean);
        at_edges.into_iter().filter(is_usual).for_each(|gap| all.add(gap.case, 0));
        all
    }
}

#[inline]
fn is_long(gap: &Gap) -> bool {
    let left_to_others = match gap.wait {
        Some(wait) => (wait.end - wait.start).saturating_mul(2).min(LONGEST_AFTER_WAIT_NS),
        None if launch_bound::follows_short_work(gap) => LONGEST_LAUNCH_NS,
        None => 0,
    };
    gap.host_ns >= SHORTEST_NS.max(left_to_others)
}

/// A program that presents idles by design, and the report's frames say when that makes it late.
fn of(watch: &Watch, evidence: &Evidence) -> Option<Tally<Interval>> {
    (!watch.presents && !evidence.is_held_up(watch)).then(|| watch.rules.idle_gap.judge(watch.compute.covered))
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    // Lost work would look like a gap.
    let tally =
        evidence.gather(BAR, |watch| of(watch, evidence)).filter(|_| evidence.reader.integrity().lost_events == 0)?;
    let doing = Doing::during(tally.worst.iter().map(|(case, _)| case.detail), evidence);
    let (longest, _) = tally.worst.first()?;
    let message = format!(
        "The device sat idle {} {}, while the host was {}",
        if tally.count > 1 { plural(tally.count, "time") + ", the longest for" } else { "for".into() },
        time(longest.cost),
        doing.describe(&longest.detail),
    );
    Some(tally.finding(evidence, ("idle_gap", ADVICE), message, |case| doing.describe(&case.detail)))
}
