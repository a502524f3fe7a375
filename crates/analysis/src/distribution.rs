//! Totals and percentiles of durations, in bounded memory.

use gpuscope_trace::{Event, Reader};
use serde::Serialize;

use crate::Selection;

/// Each doubling is split into 2^7 buckets, so a bucket's middle is within 0.4% of its values.
const SUB_BITS: u32 = 7;
/// With more rows than this in a table, keeping every duration would make memory follow the file's size.
const EXACT_ROWS: u64 = 2_000_000;
/// Rare functions and kernels stay exact even then.
const EXACT_VALUES: usize = 1000;

/// How many durations one distribution keeps before it counts them in buckets.
#[derive(Debug, Clone, Copy)]
pub struct Capacity(usize);

impl Capacity {
    pub fn for_table<T: Event>(reader: &Reader, selection: &Selection) -> Self {
        Self::for_rows(selection.blocks::<T>(reader).map(|block| u64::from(block.rows)).sum())
    }

    pub fn for_rows(rows: u64) -> Self {
        Self(if rows <= EXACT_ROWS { usize::MAX } else { EXACT_VALUES })
    }
}

#[derive(Default)]
pub struct Distribution {
    count: u64,
    total: u64,
    max: u64,
    /// One of these is empty.
    values: Vec<u64>,
    buckets: Vec<u64>,
}

/// `None` where nothing was timed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Times {
    /// How many of the events have a duration. The other figures cover only those.
    pub timed_count: u64,
    pub total_ns: Option<u64>,
    pub p50_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub max_ns: Option<u64>,
    pub percentiles_exact: bool,
}

impl Distribution {
    #[inline]
    pub fn add(&mut self, duration: u64, capacity: Capacity) {
        self.count += 1;
        self.total = self.total.saturating_add(duration);
        self.max = self.max.max(duration);
        match self.buckets.get_mut(bucket(duration)) {
            Some(count) => *count += 1,
            None => {
                self.values.push(duration);
                self.settle(capacity);
            }
        }
    }

    /// The result does not depend on the order of merging.
    pub fn merge(&mut self, other: Self, capacity: Capacity) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.max = self.max.max(other.max);
        self.values.extend(other.values);
        self.buckets.resize(self.buckets.len().max(other.buckets.len()), 0);
        self.buckets.iter_mut().zip(other.buckets).for_each(|(ours, theirs)| *ours += theirs);
        self.settle(capacity);
    }

    fn settle(&mut self, capacity: Capacity) {
        if self.count > capacity.0 as u64 {
            self.buckets.resize(bucket(self.max) + 1, 0);
            std::mem::take(&mut self.values).into_iter().for_each(|value| self.buckets[bucket(value)] += 1);
        }
    }

    pub fn times(mut self) -> Times {
        self.values.sort_unstable();
        let measured = |figure| (self.count > 0).then_some(figure);
        Times {
            timed_count: self.count,
            total_ns: measured(self.total),
            p50_ns: self.percentile(50),
            p99_ns: self.percentile(99),
            max_ns: measured(self.max),
            percentiles_exact: self.buckets.is_empty(),
        }
    }

    /// By nearest rank: the smallest value that at least this share of the values do not exceed.
    fn percentile(&self, percent: u64) -> Option<u64> {
        let rank = (self.count * percent).div_ceil(100);
        if self.buckets.is_empty() {
            return self.values.get(rank.checked_sub(1)? as usize).copied();
        }
        let mut seen = 0;
        let index = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        index.map(|index| middle(index).min(self.max))
    }
}

/// Events of one kind. Those that an instrumented launch held up are counted, and have no clean duration.
#[derive(Default)]
pub struct Counted {
    pub count: u64,
    pub instrumented: u64,
    pub durations: Distribution,
}

impl Counted {
    #[inline]
    pub fn add(&mut self, duration: Option<u64>, is_slowed: bool, capacity: Capacity) {
        self.count += 1;
        self.instrumented += u64::from(is_slowed);
        duration.filter(|_| !is_slowed).into_iter().for_each(|ns| self.durations.add(ns, capacity));
    }

    pub fn merge(&mut self, other: Self, capacity: Capacity) {
        self.count += other.count;
        self.instrumented += other.instrumented;
        self.durations.merge(other.durations, capacity);
    }
}

/// Unknown only if both are.
#[inline]
pub fn sum_of_known(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).reduce(u64::saturating_add)
}

#[inline]
fn bucket(value: u64) -> usize {
    let shift = (value | 1).ilog2().saturating_sub(SUB_BITS);
    ((shift as usize) << SUB_BITS) + (value >> shift) as usize
}

fn middle(bucket: usize) -> u64 {
    let shift = (bucket >> SUB_BITS).saturating_sub(1);
    ((bucket - (shift << SUB_BITS)) as u64) << shift | 1 << shift >> 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn of(values: &[u64], capacity: usize) -> Distribution {
        let mut distribution = Distribution::default();
        values.iter().for_each(|&value| distribution.add(value, Capacity(capacity)));
        distribution
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let times = of(&(1..=200).rev().map(|value| value * 1000).collect::<Vec<_>>(), usize::MAX).times();
        let figures = [times.total_ns, times.p50_ns, times.p99_ns, times.max_ns];
        assert_eq!(figures, [20_100_000, 100_000, 198_000, 200_000].map(Some));
    }

    #[test]
    fn nothing_timed_is_not_zero() {
        assert_eq!(of(&[], 0).times(), Times { percentiles_exact: true, ..Times::default() });
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn buckets_are_close_and_merge_in_any_split(
            values in proptest::collection::vec((any::<u64>(), 0..64u32).prop_map(|(v, shift)| v >> shift), 21..200),
            split in 0usize..20,
        ) {
            let (exact, bucketed) = (of(&values, usize::MAX).times(), of(&values, 20).times());
            for (exact, close) in [(exact.p50_ns, bucketed.p50_ns), (exact.p99_ns, bucketed.p99_ns)] {
                prop_assert!(exact.unwrap().abs_diff(close.unwrap()) <= exact.unwrap() / 256);
            }
            let mut merged = of(&values[..split], 20);
            merged.merge(of(&values[split..], 20), Capacity(20));
            prop_assert_eq!(merged.times(), bucketed);
        }
    }
}
