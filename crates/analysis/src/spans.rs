//! A set of instants, or of call ids, kept as spans that are in order and apart.

use std::ops::Range;

#[derive(Debug, Default, Clone)]
pub struct Spans(Vec<Range<u64>>);

/// The span of a row that has both figures.
pub fn span(start: Option<u64>, duration: Option<u64>) -> Option<Range<u64>> {
    start.zip(duration).map(|(start, duration)| start..start.saturating_add(duration))
}

impl FromIterator<Range<u64>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(spans: I) -> Self {
        let (mut spans, mut set) = (Vec::from_iter(spans), Self::default());
        spans.sort_by_key(|span| span.start);
        spans.into_iter().for_each(|span| set.push(span));
        set
    }
}

impl Spans {
    /// It must not start before any earlier one.
    pub fn push(&mut self, span: Range<u64>) {
        match self.0.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => self.0.push(span),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Range<u64>> {
        self.0.iter()
    }

    /// From the first start to the last end.
    pub fn hull(&self) -> Range<u64> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    /// The spans that end after `time`.
    #[inline]
    fn after(&self, time: u64) -> &[Range<u64>] {
        &self.0[self.0.partition_point(|span| span.end <= time)..]
    }

    #[inline]
    pub fn contains(&self, time: u64) -> bool {
        self.touches(time, time)
    }

    /// Whether it holds any instant from `first` to `last`, both included.
    #[inline]
    pub fn touches(&self, first: u64, last: u64) -> bool {
        self.after(first).first().is_some_and(|span| span.start <= last)
    }

    pub fn encloses(&self, times: &Range<u64>) -> bool {
        self.after(times.start).first().is_some_and(|span| span.start <= times.start && times.end <= span.end)
    }

    /// How much of `times` it holds.
    pub fn covered(&self, times: &Range<u64>) -> u64 {
        let overlapping = self.after(times.start).iter().take_while(|span| span.start < times.end);
        overlapping.map(|span| span.end.min(times.end).saturating_sub(span.start.max(times.start))).sum()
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
            parts in proptest::collection::vec((0u64..100, 0u64..20), 0..8), start in 0u64..120, length in 1u64..30,
        ) {
            let parts: Vec<_> = parts.into_iter().map(|(start, length)| start..start + length).collect();
            let (set, times) = (Spans::from_iter(parts.clone()), start..start + length);
            let held = times.clone().filter(|instant| parts.iter().any(|part| part.contains(instant))).count() as u64;
            prop_assert_eq!(set.covered(&times), held);
            prop_assert_eq!(set.touches(times.start, times.end - 1), held > 0);
            prop_assert_eq!(set.encloses(&times), held == length);
        }
    }
}
