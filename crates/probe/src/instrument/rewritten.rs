//! A kernel of a twin, and how many of a launch's work-groups count.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpuscope_ring::instrument::{MAX_COUNTER_BYTES, Outcome};

use super::Reason;
use super::plan::{Plan, Shape};

/// A short kernel is counted exactly until it has run this many work-items, which costs it a few milliseconds.
const EXACT_WORK_ITEMS: u64 = 1 << 21;
const SPARSEST: u64 = 64;
/// A sample has about this many work-groups, or more.
const FEWEST_GROUPS: u64 = 8;
/// Where the driver chooses the size.
const LIKELY_GROUP_SIZE: u64 = 1024;

pub struct Rewritten {
    /// The recorder's number for what its counters mean.
    pub layout: u64,
    pub shape: Shape,
    work_items: AtomicU64,
}

impl Rewritten {
    pub fn new(outcome: Outcome) -> Result<Self, Reason> {
        match outcome {
            Outcome::Rewritten { layout, slots, record_words, has_loops } => {
                Ok(Self { layout, shape: Shape { slots, record_words, has_loops }, work_items: AtomicU64::new(0) })
            }
            Outcome::Refused { reason } => Err(reason),
        }
    }

    /// The buffer for its next launch.
    pub fn plan(&self, work_items: u64, group_size: Option<u64>) -> Result<Plan, Reason> {
        let one_in = super::wishes()?.one_group_in.unwrap_or_else(|| self.one_group_in(work_items, group_size));
        let plan = Some(Plan::new(self.shape, work_items, one_in)).filter(|plan| plan.bytes <= MAX_COUNTER_BYTES);
        plan.ok_or_else(|| format!("its counters would take more than {} MiB", MAX_COUNTER_BYTES >> 20))
    }

    fn one_group_in(&self, work_items: u64, group_size: Option<u64>) -> u32 {
        let so_far = self.work_items.fetch_add(work_items, Relaxed).saturating_add(work_items);
        if self.shape.has_loops || so_far <= EXACT_WORK_ITEMS {
            return 1;
        }
        let groups = work_items / group_size.unwrap_or(LIKELY_GROUP_SIZE).max(1);
        (groups / FEWEST_GROUPS).clamp(1, SPARSEST) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_launches_of_a_short_kernel_that_has_run_a_lot_are_sampled() {
        let kernel = |has_loops| Rewritten::new(Outcome::Rewritten { layout: 0, slots: 1, record_words: 0, has_loops });
        let (short, long) = (kernel(false).unwrap(), kernel(true).unwrap());
        assert_eq!([0; 3].map(|_| short.one_group_in(1 << 20, Some(64))), [1, 1, 64]);
        assert_eq!([1 << 9, 1 << 12].map(|items| short.one_group_in(items, Some(64))), [1, 8]);
        assert_eq!(long.one_group_in(1 << 30, Some(64)), 1);
    }
}
