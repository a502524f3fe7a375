//! One column of a block: the runs of rows that are null, then the values of the others.

use std::ops::Range;

use super::varint::{self, unzigzag, zigzag};
use crate::error::{Decoded, Malformed};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// Each integer as it is.
    Plain = 1,
    /// The difference from the previous integer.
    Delta = 2,
    /// A difference and how often it repeats: for counters and near-constants.
    Runs = 3,
    /// Length-prefixed byte strings.
    Bytes = 4,
    /// A call's flat arguments; see [`super::arguments`].
    Words = 5,
}

impl Encoding {
    pub fn from_code(code: u64) -> Option<Self> {
        [Self::Plain, Self::Delta, Self::Runs, Self::Bytes, Self::Words].into_iter().find(|&e| e as u64 == code)
    }
}

#[derive(Default)]
pub struct ColumnWriter {
    pub values: Vec<u8>,
    nulls: Vec<Range<u32>>,
    previous: u64,
    run_delta: u64,
    run_length: u64,
}

impl ColumnWriter {
    #[inline(always)]
    pub fn put_integer(&mut self, encoding: Encoding, value: u64) {
        if encoding == Encoding::Plain {
            return varint::put(&mut self.values, value);
        }
        let delta = value.wrapping_sub(std::mem::replace(&mut self.previous, value));
        if encoding == Encoding::Delta {
            return varint::put(&mut self.values, zigzag(delta));
        }
        if delta != self.run_delta {
            self.end_run();
            self.run_delta = delta;
        }
        self.run_length += 1;
    }

    #[inline]
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        varint::put_bytes(&mut self.values, bytes);
    }

    #[inline]
    pub fn put_null(&mut self, row: u32) {
        match self.nulls.last_mut() {
            Some(run) if run.end == row => run.end += 1,
            _ => self.nulls.push(row..row + 1),
        }
    }

    fn end_run(&mut self) {
        if self.run_length > 0 {
            varint::put(&mut self.values, zigzag(self.run_delta));
            varint::put(&mut self.values, std::mem::take(&mut self.run_length));
        }
    }

    /// Moves the column into `out`, which stays empty if every row is null, and starts afresh.
    pub fn drain_into(&mut self, out: &mut Vec<u8>) {
        self.end_run();
        out.clear();
        if !self.values.is_empty() {
            varint::put(out, self.nulls.len() as u64);
            let mut row = 0;
            for run in &self.nulls {
                varint::put(out, (run.start - row).into());
                varint::put(out, run.len() as u64);
                row = run.end;
            }
            out.append(&mut self.values);
        }
        self.nulls.clear();
        (self.previous, self.run_delta) = (0, 0);
    }
}

pub struct ColumnReader<'a> {
    pub encoding: Encoding,
    pub values: &'a [u8],
    null_runs: &'a [u8],
    present_left: u64,
    null_left: u64,
    previous: u64,
    run_delta: u64,
    run_left: u64,
}

impl<'a> ColumnReader<'a> {
    pub fn new(encoding: Encoding, mut column: &'a [u8]) -> Decoded<Self> {
        let runs = varint::take(&mut column)?;
        let mut values = column;
        for _ in 0..runs.checked_mul(2).ok_or(Malformed)? {
            varint::take(&mut values)?;
        }
        let null_runs = &column[..column.len() - values.len()];
        Ok(Self { encoding, values, null_runs, null_left: 0, ..Self::absent() })
    }

    /// A column that the block lacks: null in every row.
    pub fn absent() -> Self {
        Self {
            encoding: Encoding::Plain,
            values: &[],
            null_runs: &[],
            present_left: 0,
            null_left: u64::MAX,
            previous: 0,
            run_delta: 0,
            run_left: 0,
        }
    }

    /// Steps to the next row, and tells whether it has a value.
    #[inline(always)]
    pub fn advance(&mut self) -> Decoded<bool> {
        loop {
            if self.present_left > 0 {
                self.present_left -= 1;
                return Ok(true);
            }
            if self.null_left > 0 {
                self.null_left -= 1;
                return Ok(false);
            }
            self.next_null_run()?;
        }
    }

    #[cold]
    fn next_null_run(&mut self) -> Decoded<()> {
        if self.null_runs.is_empty() {
            self.present_left = u64::MAX;
        } else {
            self.present_left = varint::take(&mut self.null_runs)?;
            self.null_left = varint::take(&mut self.null_runs)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn integer(&mut self) -> Decoded<u64> {
        let delta = match self.encoding {
            Encoding::Plain => return varint::take(&mut self.values),
            Encoding::Delta => unzigzag(varint::take(&mut self.values)?),
            Encoding::Runs => {
                if self.run_left == 0 {
                    self.run_delta = unzigzag(varint::take(&mut self.values)?);
                    self.run_left = varint::take(&mut self.values)?;
                }
                self.run_left = self.run_left.checked_sub(1).ok_or(Malformed)?;
                self.run_delta
            }
            Encoding::Bytes | Encoding::Words => return Err(Malformed),
        };
        self.previous = self.previous.wrapping_add(delta);
        Ok(self.previous)
    }

    #[inline]
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        if self.encoding == Encoding::Bytes { varint::take_bytes(&mut self.values) } else { Err(Malformed) }
    }
}
