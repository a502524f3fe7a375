//! One column of a block: the runs of rows that are null, then the values of the others.

use std::ops::Range;
use std::sync::Arc;

use super::buffer::{Buffer, Cursor, MAX_VARINT_BYTES};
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
    pub values: Buffer,
    nulls: Vec<Range<u32>>,
    previous: u64,
    run: Run,
}

#[derive(Clone, Copy, Default)]
struct Run {
    delta: u64,
    length: u64,
}

impl Run {
    const MAX_BYTES: usize = 2 * MAX_VARINT_BYTES;

    #[inline(always)]
    fn write(self, out: &mut Cursor) {
        if self.length > 0 {
            out.varint(zigzag(self.delta));
            out.varint(self.length);
        }
    }
}

/// The first integer and the step, if that is the same between all neighbours.
fn progression(integers: &[u64]) -> Option<(u64, u64)> {
    let &[first, second, .., last] = integers else { return None };
    let step = second.wrapping_sub(first);
    let strays = |strays, (next, previous): (&u64, &u64)| strays | (next.wrapping_sub(*previous) ^ step);
    let ends_right = last == first.wrapping_add(step.wrapping_mul(integers.len() as u64 - 1));
    (ends_right && integers[1..].iter().zip(integers).fold(0, strays) == 0).then_some((first, step))
}

/// Keeps the branch that calls it out of a loop's straight path.
#[cold]
fn rarely() {}

impl ColumnWriter {
    #[inline(always)]
    pub fn put_integers(&mut self, encoding: Encoding, integers: impl Iterator<Item = u64>, at_most: usize) {
        let (mut previous, mut run) = (self.previous, self.run);
        let out = &mut self.values.append(at_most * Run::MAX_BYTES);
        for value in integers {
            let delta = value.wrapping_sub(std::mem::replace(&mut previous, value));
            match encoding {
                Encoding::Plain => out.varint(value),
                Encoding::Delta => out.varint(zigzag(delta)),
                _ if delta == run.delta => run.length += 1,
                _ => {
                    rarely();
                    std::mem::replace(&mut run, Run { delta, length: 1 }).write(out);
                }
            }
        }
        (self.previous, self.run) = (previous, run);
    }

    /// Takes a short cut where they form a progression.
    pub fn put_slice(&mut self, encoding: Encoding, integers: &[u64]) {
        let (each, count) = (integers.iter().copied(), integers.len());
        match (encoding, progression(integers)) {
            (Encoding::Runs, Some((first, step))) => self.put_progression(first, step, count as u64),
            (Encoding::Plain, Some((value @ ..0x80, 0))) => self.values.append(count).repeat(value as u8, count),
            (Encoding::Delta, Some((first, step))) if zigzag(step) < 0x80 => {
                self.put_integers(Encoding::Delta, [first].into_iter(), 1);
                self.values.append(count).repeat(zigzag(step) as u8, count - 1);
                self.previous = integers[count - 1];
            }
            // Each gets a loop of its own.
            (Encoding::Plain, _) => self.put_integers(Encoding::Plain, each, count),
            (Encoding::Delta, _) => self.put_integers(Encoding::Delta, each, count),
            _ => self.put_integers(Encoding::Runs, each, count),
        }
    }

    /// Puts `count` integers, each `step` above the last, into a column of [`Encoding::Runs`].
    #[inline]
    pub fn put_progression(&mut self, first: u64, step: u64, count: u64) {
        let written = count.min(2);
        self.put_integers(Encoding::Runs, (0..written).map(|index| first.wrapping_add(index.wrapping_mul(step))), 2);
        self.run.length += count - written;
        self.previous = self.previous.wrapping_add((count - written).wrapping_mul(step));
    }

    #[inline(always)]
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        let mut out = self.values.append(MAX_VARINT_BYTES + bytes.len());
        out.varint(bytes.len() as u64);
        out.bytes(bytes);
    }

    #[inline]
    pub fn put_nulls(&mut self, rows: Range<u32>) {
        match self.nulls.last_mut() {
            Some(run) if run.end == rows.start => run.end = rows.end,
            _ => self.nulls.push(rows),
        }
    }

    /// Moves the column into `out`, which stays empty if every row is null, and starts afresh.
    pub fn drain_into(&mut self, out: &mut Vec<u8>) {
        std::mem::take(&mut self.run).write(&mut self.values.append(Run::MAX_BYTES));
        out.clear();
        if self.values.len() > 0 {
            varint::put(out, self.nulls.len() as u64);
            let mut row = 0;
            for run in &self.nulls {
                varint::put(out, (run.start - row).into());
                varint::put(out, run.len() as u64);
                row = run.end;
            }
            out.extend_from_slice(self.values.as_bytes());
        }
        self.values.clear();
        self.nulls.clear();
        self.previous = 0;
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
    shared: Option<Arc<[u8]>>,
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
            shared: None,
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

    /// Neighbours with equal bytes get one copy of them.
    #[inline]
    pub fn shared_bytes(&mut self) -> Decoded<Arc<[u8]>> {
        let bytes = self.bytes()?;
        self.shared.take_if(|last| **last != *bytes);
        Ok(self.shared.get_or_insert_with(|| bytes.into()).clone())
    }
}
