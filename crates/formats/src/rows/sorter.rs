//! Sorts more records than memory holds: full batches go to a temporary file, and are merged when they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use crate::At;

const BATCH_BYTES: usize = 16 << 20;

pub type Key = [u64; 3];

/// Records of equal key keep their order.
pub struct Sorter {
    batch_bytes: usize,
    index: Vec<(Key, u32, u32)>,
    bodies: Vec<u8>,
    file: Option<File>,
    /// Where in the file each batch is.
    batches: Vec<Range<u64>>,
    failure: Option<io::Error>,
}

impl Default for Sorter {
    fn default() -> Self {
        let (index, bodies, batches) = Default::default();
        Self { batch_bytes: BATCH_BYTES, index, bodies, file: None, batches, failure: None }
    }
}

impl Sorter {
    /// A failure is kept for [`Self::sorted`].
    pub fn push(&mut self, key: Key, body: impl FnOnce(&mut Fields)) {
        let start = self.bodies.len() as u32;
        body(&mut Fields(&mut self.bodies));
        self.index.push((key, start, self.bodies.len() as u32));
        if self.bodies.len() + size_of_val(&self.index[..]) >= self.batch_bytes {
            self.failure = self.failure.take().or_else(|| self.spill().err());
            self.index.clear();
            self.bodies.clear();
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        self.index.sort_unstable();
        let mut out = BufWriter::new(match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        });
        for &(key, start, end) in &self.index {
            let [a, b, c] = key;
            out.write_all([a, b, c, (end - start).into()].map(u64::to_ne_bytes).as_flattened())?;
            out.write_all(&self.bodies[start as usize..end as usize])?;
        }
        self.batches.push(self.batches.last().map_or(0, |last| last.end)..out.stream_position()?);
        Ok(())
    }

    pub fn sorted(&mut self) -> io::Result<Sorted<'_>> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.file.is_some() {
            self.spill()?;
            (self.index, self.bodies) = Default::default();
        }
        self.index.sort_unstable();
        let mut sorted = Sorted { index: self.index.iter(), bodies: &self.bodies, ..Sorted::default() };
        for (file, batch) in self.file.iter().cycle().zip(&self.batches) {
            sorted.batches.push(BufReader::new(At::new(file, batch.start).take(batch.end - batch.start)));
            sorted.advance(sorted.batches.len() - 1)?;
        }
        Ok(sorted)
    }
}

/// The records are either all in memory or all in batches.
#[derive(Default)]
pub struct Sorted<'a> {
    index: std::slice::Iter<'a, (Key, u32, u32)>,
    bodies: &'a [u8],
    batches: Vec<BufReader<io::Take<At<'a>>>>,
    /// Each batch's next key, its number, and the length of the body.
    heads: BinaryHeap<Reverse<(Key, usize, u64)>>,
    body: Vec<u8>,
}

impl Sorted<'_> {
    pub fn next(&mut self) -> io::Result<Option<(Key, Body<'_>)>> {
        let Some(Reverse((key, batch, length))) = self.heads.pop() else {
            let record = self.index.next();
            return Ok(record.map(|&(key, start, end)| (key, Body(&self.bodies[start as usize..end as usize]))));
        };
        self.body.resize(length as usize, 0);
        self.batches[batch].read_exact(&mut self.body)?;
        self.advance(batch)?;
        Ok(Some((key, Body(&self.body))))
    }

    fn advance(&mut self, batch: usize) -> io::Result<()> {
        if !self.batches[batch].fill_buf()?.is_empty() {
            let mut head = [[0; 8]; 4];
            self.batches[batch].read_exact(head.as_flattened_mut())?;
            let [a, b, c, length] = head.map(u64::from_ne_bytes);
            self.heads.push(Reverse(([a, b, c], batch, length)));
        }
        Ok(())
    }
}

/// Writes a record's body: numbers that may be unknown, then perhaps bytes.
pub struct Fields<'a>(&'a mut Vec<u8>);

impl Fields<'_> {
    pub fn numbers<const N: usize>(&mut self, numbers: [Option<u64>; N]) -> &mut Self {
        for number in numbers {
            self.0.push(number.is_some().into());
            self.0.extend(number.map(u64::to_ne_bytes).as_ref().map_or(&[][..], |bytes| bytes));
        }
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }
}

/// What is left of a record's body.
pub struct Body<'a>(pub &'a [u8]);

impl Body<'_> {
    pub fn numbers<const N: usize>(&mut self) -> [Option<u64>; N] {
        std::array::from_fn(|_| {
            self.0.split_off_first().filter(|&&is_known| is_known == 1)?;
            Some(u64::from_ne_bytes(self.0.split_off(..8)?.try_into().ok()?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_stably_in_memory_and_through_its_file() {
        for (batch_bytes, spills) in [(BATCH_BYTES, false), (500, true)] {
            let mut records: Vec<_> = (0..1000).map(|index| ([index * 7919 % 13, index % 2, 0], index)).collect();
            let mut sorter = Sorter { batch_bytes, ..Sorter::default() };
            for &(key, index) in &records {
                sorter.push(key, |body| body.numbers([None, Some(index)]).bytes(b"tail"));
            }
            assert_eq!(sorter.file.is_some(), spills);
            records.sort_by_key(|(key, _)| *key);
            let mut sorted = sorter.sorted().unwrap();
            for (expected, index) in records {
                let (key, mut body) = sorted.next().unwrap().unwrap();
                assert_eq!((key, body.numbers(), body.0), (expected, [None, Some(index)], &b"tail"[..]));
            }
            assert!(sorted.next().unwrap().is_none());
        }
    }
}
