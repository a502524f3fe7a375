//! The records of single work-items, sorted into SIMD groups.

use crate::divergence::{Branch, Divergence};
use crate::metric::Metric;
use crate::plan::{BUNDLE, RECORD_HEAD, header};
use crate::{Layout, Sum};

#[derive(Clone, Copy)]
pub(crate) struct Record<'a>(&'a [[u8; 8]]);

impl Record<'_> {
    fn group(self) -> u32 {
        u64::from_le_bytes(self.0[0]) as u32
    }

    fn group_size(self) -> u32 {
        (u64::from_le_bytes(self.0[0]) >> 32) as u32
    }

    fn index(self) -> u32 {
        u64::from_le_bytes(self.0[1]) as u32
    }

    fn starts_a_row(self) -> bool {
        self.index().is_multiple_of((u64::from_le_bytes(self.0[1]) >> 32) as u32)
    }

    pub fn word(self, at: u32) -> u64 {
        self.0.get(RECORD_HEAD as usize + at as usize).map_or(0, |word| u64::from_le_bytes(*word))
    }

    pub fn value(self, sum: &Sum) -> u64 {
        sum.value(|at| self.word(at))
    }
}

pub(crate) struct Records<'a> {
    /// Only those that are whole.
    simd_groups: Vec<Vec<Record<'a>>>,
    width: u32,
    len: u64,
}

impl<'a> Records<'a> {
    pub fn read(layout: &Layout, head: &[u32; 16], buffer: &'a [u8]) -> Option<Self> {
        let width = layout.simd_width.clamp(1, BUNDLE);
        let size = RECORD_HEAD as usize + layout.shape.record_words as usize;
        let count = head[header::RECORDS_TAKEN].min(head[header::RECORD_ROOM]) as usize;
        let words = buffer.as_chunks().0.get(head[header::RECORDS_AT] as usize..)?.get(..count.checked_mul(size)?)?;
        let mut records: Vec<_> = words.chunks_exact(size).map(Record).collect();
        records.sort_unstable_by_key(|record| (record.group(), record.index()));

        let whole = |lanes: &&[Record]| {
            let first = lanes[0].index() / width * width;
            lanes.len() == lanes[0].group_size().saturating_sub(first).min(width) as usize
        };
        let together = |a: &Record, b: &Record| a.group() == b.group() && a.index() / width == b.index() / width;
        let simd_groups: Vec<_> = records.chunk_by(together).filter(whole).map(<[_]>::to_vec).collect();
        let len = simd_groups.iter().map(|lanes| lanes.len() as u64).sum();
        Some(Self { simd_groups, width, len })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn over_groups(&self, value: impl Fn(&[Record]) -> u64) -> u64 {
        self.simd_groups.iter().map(|lanes| value(lanes)).fold(0, u64::saturating_add)
    }

    pub fn total(&self, sum: &Sum) -> u64 {
        self.over_groups(|lanes| lanes.iter().map(|lane| lane.value(sum)).fold(0, u64::saturating_add))
    }

    pub fn lane_slots(&self, sum: &Sum) -> u64 {
        let issues = self.over_groups(|lanes| lanes.iter().map(|lane| lane.value(sum)).max().unwrap_or(0));
        self.lanes_of(issues)
    }

    pub fn lanes_of(&self, issues: u64) -> u64 {
        issues.saturating_mul(self.width.into())
    }

    pub fn divergence(&self, branch: &Branch) -> Divergence {
        self.simd_groups.iter().map(|lanes| branch.in_group(lanes)).fold(Divergence::default(), Divergence::add)
    }

    /// How most neighbours' addresses differ, for accesses of `size`. `None` if no two neighbours made the access.
    pub fn stride(&self, address: u32, size: u64) -> Option<(Metric, u64)> {
        let lanes = || self.simd_groups.iter().flatten();
        let distance = |(left, right): (&Record, &Record)| {
            let beside = left.group() == right.group() && left.index().checked_add(1) == Some(right.index());
            let (from, to) = (left.word(address), right.word(address));
            (beside && !right.starts_a_row() && from != 0 && to != 0).then(|| from.abs_diff(to))
        };
        let mut distances: Vec<u64> = lanes().zip(lanes().skip(1)).filter_map(distance).collect();
        distances.sort_unstable();
        // Edges that are clamped or wrapped do not make a pattern irregular.
        let most =
            |test: &dyn Fn(u64) -> bool| distances.iter().filter(|&&d| test(d)).count() * 4 >= distances.len() * 3;
        let median = *distances.get(distances.len() / 2)?;
        let metric = match () {
            () if distances.last() == Some(&0) => Metric::StrideZero,
            () if most(&|distance| distance <= size) => Metric::StrideUnit,
            () if most(&|distance| distance == median) => Metric::StrideFixed,
            () => Metric::StrideIrregular,
        };
        Some((metric, median))
    }
}
