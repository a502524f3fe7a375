//! How large a waste must be before it is worth the user's time.

use super::Evidence;
use super::tally::Tally;
use super::watch::Watch;

/// What one process's cases must reach, in every respect.
#[derive(Clone, Copy)]
pub struct Bar {
    pub count: u64,
    pub ns: u64,
    /// Of the time from the process's first launch or work to its last, less what tracing took.
    pub percent_of_span: u64,
    /// Of [`Watch::paced_ns`].
    pub percent_of_paced: u64,
    /// Whether fewer cases than `count` will do, if they are large.
    pub takes_few_large: bool,
}

/// What such cases must cost, and their share of the span.
const LARGE_NS: u64 = 1_000_000;
const LARGE_PERCENT: u64 = 10;

impl Bar {
    /// For a waste that the events prove.
    pub const CERTAIN: Self =
        Self { count: 1, ns: 100_000, percent_of_span: 1, percent_of_paced: 0, takes_few_large: false };
    /// For one that only timing suggests, and that every program has a little of.
    pub const LIKELY: Self = Self { ns: 1_000_000, percent_of_paced: 10, ..Self::CERTAIN };
    /// For copies that the hashes prove needless.
    pub const HASHED: Self = Self { count: 2, takes_few_large: true, ..Self::CERTAIN };
}

impl Evidence<'_> {
    /// The cases of the processes that clear the bar.
    pub(super) fn gather<T: Copy>(&self, bar: Bar, of: impl Fn(&Watch) -> Option<Tally<T>>) -> Option<Tally<T>> {
        let mut all = Tally::default();
        for watch in &self.watches {
            let span =
                watch.extent.clone().map_or(0, |extent| self.coverage.of(extent)).saturating_sub(watch.stalled_ns());
            let least = bar.ns.max(span / 100 * bar.percent_of_span).max(watch.paced_ns / 100 * bar.percent_of_paced);
            let is_large = |cost| bar.takes_few_large && cost >= LARGE_NS.max(span / 100 * LARGE_PERCENT);
            let clears = |tally: &Tally<T>| tally.cost >= least && (tally.count >= bar.count || is_large(tally.cost));
            if let Some(tally) = of(watch).filter(clears) {
                all.merge(&tally.of_process(watch.process));
            }
        }
        (all.count > 0).then_some(all)
    }
}
