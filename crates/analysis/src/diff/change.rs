//! One thing in both runs. The field names are the keys of `diff --json`.

use serde::Serialize;

use super::Kind;
use super::estimate::{Drift, Estimate, Verdict};
use super::run::{Key, Thing};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: String,
    pub api: Option<String>,
    pub metric: &'static str,
    pub unit: &'static str,
    #[serde(flatten)]
    pub figure: Figure,
    pub before_count: u64,
    pub after_count: u64,
    /// In both runs together. The figures leave those out.
    pub instrumented_count: u64,
    pub before_bytes: Option<u64>,
    pub after_bytes: Option<u64>,
    /// Of single events, where the figure is their sum.
    pub p50: Option<Figure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Figure {
    pub before: Option<u64>,
    pub after: Option<u64>,
    pub change_percent: Option<f64>,
    pub significant: bool,
    pub verdict: Verdict,
    pub before_interval: Option<[u64; 2]>,
    pub after_interval: Option<[u64; 2]>,
}

/// Before and after. `None` where the run has no such thing.
pub type Pair<T> = [Option<T>; 2];

fn both<T>([before, after]: Pair<T>) -> Option<(T, T)> {
    before.zip(after)
}

fn pick(things: Pair<Thing>, figure: impl Fn(Thing) -> Option<Estimate>) -> Pair<Estimate> {
    things.map(|thing| thing.and_then(&figure))
}

fn judge(drift: Drift, figures: Pair<Estimate>) -> Verdict {
    both(figures).map_or(Verdict::Unknown, |(before, after)| drift.judge(before, after))
}

impl Figure {
    fn new(figures: Pair<Estimate>, verdict: Verdict) -> Self {
        let [before, after] = figures.map(|figure| figure.map(|figure| figure.value));
        let ends = |figure: Estimate| figure.interval.map(|it| [it.low.floor() as u64, it.high.ceil() as u64]);
        let [before_interval, after_interval] = figures.map(|figure| figure.and_then(ends));
        let change_percent = before.zip(after).and_then(|(before, after)| match after.abs_diff(before) {
            0 => Some(0.0),
            _ if before == 0 => None,
            by => Some((by as f64 * 100.0 / before as f64).copysign(if after > before { 1.0 } else { -1.0 })),
        });
        let significant = verdict.is_significant();
        Self { before, after, change_percent, significant, verdict, before_interval, after_interval }
    }
}

impl Change {
    /// Of one figure, such as a percentile.
    pub(super) fn of_figure(
        key: Key,
        metric: &'static str,
        things: Pair<Thing>,
        figure: fn(Thing) -> Option<Estimate>,
        drift_percent: f64,
    ) -> Self {
        let figures = pick(things, figure);
        let verdict = judge(Drift::of(key.kind, drift_percent), figures);
        Self::new(key, metric, things, figures, verdict)
    }

    /// Of the time that all its events took together.
    pub(super) fn of_total(key: Key, metric: &'static str, things: Pair<Thing>, drift_percent: f64) -> Self {
        let (drift, medians) = (Drift::of(key.kind, drift_percent), pick(things, |thing| thing.p50));
        let mut change = Self::new(key, metric, things, pick(things, |thing| thing.total), judge_total(drift, things));
        // The sum of some of the events says nothing beside the sum of all.
        change.figure.change_percent.take_if(|_| change.instrumented_count > 0);
        Self { p50: both(medians).map(|_| Figure::new(medians, judge(drift, medians))), ..change }
    }

    fn new(key: Key, metric: &'static str, things: Pair<Thing>, figures: Pair<Estimate>, verdict: Verdict) -> Self {
        let verdict = match things {
            [None, _] => Verdict::Appeared,
            [_, None] => Verdict::Vanished,
            _ => verdict,
        };
        let [before, after] = things.map(Option::unwrap_or_default);
        Self {
            kind: key.kind,
            name: key.name,
            api: key.api,
            metric,
            unit: "ns",
            figure: Figure::new(figures, verdict),
            before_count: before.count,
            after_count: after.count,
            instrumented_count: before.instrumented_count + after.instrumented_count,
            before_bytes: before.bytes,
            after_bytes: after.bytes,
            p50: None,
        }
    }

    /// How much time it gained or lost, then how many events.
    pub fn size(&self) -> (u64, u64) {
        let time = match (self.figure.verdict, self.figure.before, self.figure.after) {
            (Verdict::Appeared | Verdict::Vanished, before, after) => before.or(after),
            (_, before, after) => before.zip(after).map(|(before, after)| before.abs_diff(after)),
        };
        (time.unwrap_or(0), self.before_count.abs_diff(self.after_count))
    }
}

/// A few stalls widen a total's interval until it hides any change. So it is enough that the total moved, and that its
/// typical events, or its count, certainly moved the same way.
fn judge_total(drift: Drift, things: Pair<Thing>) -> Verdict {
    let Some((before, after)) = both(things) else { return Verdict::Unknown };
    let by_count = drift.for_counts().judge(Estimate::exact(before.count), Estimate::exact(after.count));
    let unless_counted = if by_count.is_significant() { by_count } else { Verdict::Unknown };
    if !before.is_timed() || !after.is_timed() {
        return unless_counted;
    }
    let drift = drift.for_sum_of(before.count.min(after.count));
    let moved = judge(drift, pick(things, |thing| thing.total.map(|total| Estimate::exact(total.value))));
    match judge(drift, pick(things, |thing| thing.total)) {
        Verdict::Noise if judge(drift, pick(things, |thing| thing.typical_total)) == moved => moved,
        Verdict::Unknown if unless_counted == moved => moved,
        verdict => verdict,
    }
}
