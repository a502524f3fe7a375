//! The length of the union of spans that come roughly in order.

use std::ops::Range;

#[derive(Default)]
pub struct Union {
    unsettled: Vec<Range<u64>>,
    /// From the first start to the last end of the settled spans.
    pub extent: Option<Range<u64>>,
    pub covered: u64,
}

impl Union {
    pub fn add(&mut self, spans: impl IntoIterator<Item = Range<u64>>) {
        self.unsettled.extend(spans);
    }

    /// Counts and forgets the spans that start by `time`. No span added later may start before it.
    pub fn settle(&mut self, time: u64) {
        // This sort is the one that gains from runs already in order.
        self.unsettled.sort_by_key(|span| span.start);
        let settled = self.unsettled.partition_point(|span| span.start <= time);
        for span in self.unsettled.drain(..settled) {
            let extent = self.extent.get_or_insert(span.start..span.start);
            self.covered += span.end.saturating_sub(span.start.max(extent.end));
            extent.end = extent.end.max(span.end);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_counting_each_instant(
            batches in proptest::collection::vec(proptest::collection::vec((0u64..100, 0u64..60), 0..6), 0..8),
        ) {
            let (mut union, mut all) = (Union::default(), Vec::new());
            for (batch, floor) in batches.iter().zip((0..).step_by(40)) {
                let spans = batch.iter().map(|(start, length)| floor + start..floor + start + length);
                union.settle(floor);
                union.add(spans.clone());
                all.extend(spans);
            }
            union.settle(u64::MAX);
            let covered = (0..1000).filter(|instant| all.iter().any(|span| span.contains(instant))).count();
            prop_assert_eq!(union.covered, covered as u64);
            prop_assert_eq!(union.extent.map(|extent| extent.end), all.iter().map(|span| span.end).max());
        }
    }
}
