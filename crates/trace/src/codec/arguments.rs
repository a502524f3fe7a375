//! The two extra columns of the `calls` table.
//!
//! Scalars are flat 64-bit *words*, stored only where they differ from the previous call of the same function.
//! Whatever a word cannot hold, such as the data behind a pointer, is a tagged *value*.

use std::collections::HashMap;
use std::ops::Range;

use super::buffer::{Cursor, MAX_VARINT_BYTES};
use super::column::{ColumnWriter, Encoding};
use super::payload::Columns;
use super::value::decode_list;
use super::varint::{self, unzigzag, zigzag};
use crate::error::{Decoded, Malformed};
use crate::job::ValueShift;
use crate::{BytesInWord, Call, Value};

pub const COLUMNS: [(u16, Encoding); 2] = [(32, Encoding::Words), (33, Encoding::Bytes)];

const MAX_WORDS: usize = 64;
/// Words that share one byte of mask.
const GROUP: usize = 8;

/// Functions with larger ids, which only a damaged or foreign file has, are looked up by hash.
const INDEXED_FUNCTIONS: u32 = 1 << 16;

/// The words of each function's latest call in a block.
#[derive(Default)]
pub struct WordHistory(Vec<Vec<u64>>, HashMap<u32, Vec<u64>>);

impl WordHistory {
    /// Takes `count` calls, each a function and its words. They have at most `mean_words` words on average.
    #[inline(always)]
    pub fn put<'a>(
        &mut self,
        column: &mut ColumnWriter,
        calls: impl Iterator<Item = (u32, &'a [u64])>,
        count: usize,
        mean_words: usize,
    ) {
        let mut out = column.values.append(count * (1 + mean_words * (1 + MAX_VARINT_BYTES)));
        for (function, words) in calls {
            let previous = match self.0.get_mut(function as usize) {
                Some(previous) if previous.len() == words.len() => previous,
                _ => self.resize(function, words.len()),
            };
            out.byte(words.len() as u8);
            if (1..=GROUP).contains(&words.len()) {
                put_group(&mut out, words, previous);
            } else {
                words
                    .chunks(GROUP)
                    .zip(previous.chunks_mut(GROUP))
                    .for_each(|(new, old)| put_group(&mut out, new, old));
            }
        }
    }

    #[cold]
    fn resize(&mut self, function: u32, words: usize) -> &mut Vec<u64> {
        assert!(words <= MAX_WORDS, "a call has at most {MAX_WORDS} words");
        let previous = self.of(function);
        previous.resize(words, 0);
        previous
    }

    #[inline]
    fn of(&mut self, function: u32) -> &mut Vec<u64> {
        if function >= INDEXED_FUNCTIONS {
            return self.1.entry(function).or_default();
        }
        if self.0.len() <= function as usize {
            self.0.resize_with(function as usize + 1, Vec::new);
        }
        &mut self.0[function as usize]
    }

    pub fn reset(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
        self.1.clear();
    }
}

#[inline(always)]
fn put_group(out: &mut Cursor, words: &[u64], previous: &mut [u64]) {
    let (mask_at, mut mask) = (out.written, 0);
    out.written += 1;
    for (index, (&word, previous)) in words.iter().zip(previous).enumerate().take(GROUP) {
        if word != *previous {
            out.varint(zigzag(word.wrapping_sub(std::mem::replace(previous, word))));
            mask |= 1 << index;
        }
    }
    out.room[mask_at] = mask;
}

/// The arguments of a call that has few words, and no value but perhaps an input of a few bytes that its word holds.
#[derive(Clone, Copy, Default)]
pub struct FlatArguments {
    words: [u64; Self::WORDS],
    count: u8,
    bytes: Option<BytesInWord>,
}

impl FlatArguments {
    pub const WORDS: usize = 8;

    /// Two copies of a fixed size that may overlap, which spares a call of `memcpy`.
    #[inline(always)]
    pub(crate) fn set(&mut self, words: &[u64]) {
        #[inline(always)]
        fn copy_ends<const N: usize>(to: &mut [u64], from: &[u64]) {
            to[..N].copy_from_slice(&from[..N]);
            to[from.len() - N..][..N].copy_from_slice(&from[from.len() - N..]);
        }
        let room = &mut self.words[..words.len()];
        match words.len() {
            4.. => copy_ends::<4>(room, words),
            2.. => copy_ends::<2>(room, words),
            1 => room[0] = words[0],
            0 => {}
        }
        (self.count, self.bytes) = (words.len() as u8, None);
    }

    /// The words must have left room for it.
    #[inline(always)]
    pub fn add_result(&mut self, result: u64) {
        self.words[usize::from(self.count)] = result;
        self.count += 1;
    }

    /// Puts the bytes that a parameter points to in the place of its word.
    #[inline(always)]
    pub fn hold(&mut self, bytes: BytesInWord, word: u64) {
        (self.words[usize::from(bytes.position)], self.bytes) = (word, Some(bytes));
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> &[u64] {
        &self.words[..usize::from(self.count).min(Self::WORDS)]
    }

    #[inline(always)]
    pub(crate) fn put_values<'a>(column: &mut ColumnWriter, calls: impl ExactSizeIterator<Item = &'a Self>) {
        let mut out = column.values.append(calls.len() * 4);
        for entry in calls.map(|call| call.bytes.map(BytesInWord::entry)) {
            match entry {
                Some([key, tag, length]) => out.bytes(&[3, key, tag, length]),
                None => out.byte(0),
            }
        }
    }
}

/// What one call was given and what it gave back.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arguments {
    /// A word per parameter, then the result if the call returned one.
    pub words: Vec<u64>,
    /// Position, whether the value was read after the call, and the value. These stand in for the word.
    pub values: Vec<(u32, bool, Value)>,
}

/// The arguments of every call in a block, with values left encoded until they are asked for.
#[derive(Default)]
pub struct ArgumentBlock {
    words: Vec<u64>,
    values: Vec<u8>,
    rows: Vec<(Range<usize>, Range<usize>)>,
    pub(crate) shift: Option<ValueShift>,
}

impl ArgumentBlock {
    pub(crate) fn decode(payload: &[u8], calls: &[Call]) -> Decoded<Self> {
        let columns = Columns::unpack(payload, &COLUMNS)?;
        let [words, values] = &mut columns.readers()?[..] else { return Err(Malformed) };
        let mut block = Self::default();
        let mut history = WordHistory::default();
        block.rows.reserve(calls.len());
        for call in calls {
            let (first_word, first_byte) = (block.words.len(), block.values.len());
            if words.advance()? {
                if words.encoding != Encoding::Words {
                    return Err(Malformed);
                }
                let previous = history.of(call.function);
                update_words(previous, &mut words.values)?;
                block.words.extend(&*previous);
            }
            if values.advance()? {
                block.values.extend(values.bytes()?);
            }
            block.rows.push((first_word..block.words.len(), first_byte..block.values.len()));
        }
        Ok(block)
    }

    /// The words of the block's `row`th call, and its values as they are encoded in its own file.
    #[inline]
    pub fn encoded(&self, row: usize) -> (&[u64], &[u8]) {
        self.rows.get(row).cloned().map_or((&[], &[]), |(words, values)| (&self.words[words], &self.values[values]))
    }

    /// The values of the block's `row`th call, under the keys that they are stored with.
    pub fn values(&self, row: usize) -> Option<Vec<(u32, Value)>> {
        let (words, values) = self.encoded(row);
        let mut values = decode_list(values, words).ok()?;
        if let Some(shift) = self.shift {
            values.iter_mut().for_each(|(_, value)| shift.value(value));
        }
        Some(values)
    }

    /// The arguments of the block's `row`th call, or `None` if they break the format's rules.
    pub fn get(&self, row: usize) -> Option<Arguments> {
        let (words, values) = (self.words[self.rows.get(row)?.0.clone()].to_vec(), self.values(row)?);
        Some(Arguments {
            words,
            values: values.into_iter().map(|(key, value)| (key >> 1, key & 1 == 1, value)).collect(),
        })
    }
}

fn update_words(words: &mut Vec<u64>, input: &mut &[u8]) -> Decoded<()> {
    let count = varint::take_as(input)?;
    if count > MAX_WORDS {
        return Err(Malformed);
    }
    words.resize(count, 0);
    for group in words.chunks_mut(GROUP) {
        let mut changed = *input.split_off_first().ok_or(Malformed)?;
        while changed != 0 {
            let word = group.get_mut(changed.trailing_zeros() as usize).ok_or(Malformed)?;
            *word = word.wrapping_add(unzigzag(varint::take(input)?));
            changed &= changed - 1;
        }
    }
    Ok(())
}
