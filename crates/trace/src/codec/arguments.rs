//! The two extra columns of the `calls` table.
//!
//! Scalars are flat 64-bit *words*, stored only where they differ from the previous call of the same function.
//! Whatever a word cannot hold, such as the data behind a pointer, is a tagged *value*.

use std::collections::HashMap;
use std::ops::Range;

use super::column::{ColumnWriter, Encoding};
use super::payload::Columns;
use super::value::decode_list;
use super::varint::{self, unzigzag, zigzag};
use crate::error::{Decoded, Malformed};
use crate::{Call, Value};

pub const COLUMNS: [(u16, Encoding); 2] = [(32, Encoding::Words), (33, Encoding::Bytes)];

/// One bit of a mask per word.
const MAX_WORDS: usize = 64;

/// The words of each function's latest call in the block being written.
#[derive(Default)]
pub struct WordHistory(Vec<Vec<u64>>);

impl WordHistory {
    #[inline]
    pub fn put(&mut self, column: &mut ColumnWriter, function: u32, words: &[u64]) {
        assert!(words.len() <= MAX_WORDS, "a call has at most {MAX_WORDS} words");
        if self.0.len() <= function as usize {
            self.0.resize_with(function as usize + 1, Vec::new);
        }
        let previous = &mut self.0[function as usize];
        if previous.len() != words.len() {
            previous.resize(words.len(), 0);
        }
        let mut changed = words.iter().zip(&*previous).rev().fold(0, |mask, (a, b)| mask << 1 | u64::from(a != b));
        column.values.push(words.len() as u8);
        varint::put(&mut column.values, changed);
        while changed != 0 {
            let index = changed.trailing_zeros() as usize;
            varint::put(&mut column.values, zigzag(words[index].wrapping_sub(previous[index])));
            previous[index] = words[index];
            changed &= changed - 1;
        }
    }

    pub fn reset(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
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
}

impl ArgumentBlock {
    pub(crate) fn decode(payload: &[u8], calls: &[Call]) -> Decoded<Self> {
        let columns = Columns::unpack(payload, &COLUMNS)?;
        let [words, values] = &mut columns.readers()?[..] else { return Err(Malformed) };
        let mut block = Self::default();
        let mut history = HashMap::<u32, Vec<u64>>::new();
        for call in calls {
            let (first_word, first_byte) = (block.words.len(), block.values.len());
            if words.advance()? {
                if words.encoding != Encoding::Words {
                    return Err(Malformed);
                }
                let previous = history.entry(call.function).or_default();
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

    /// The arguments of the block's `row`th call, or `None` if they break the format's rules.
    pub fn get(&self, row: usize) -> Option<Arguments> {
        let (words, values) = self.rows.get(row)?.clone();
        let words = self.words[words].to_vec();
        let values = decode_list(&self.values[values], &words).ok()?;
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
    let mut changed = varint::take(input)?;
    while changed != 0 {
        let word = words.get_mut(changed.trailing_zeros() as usize).ok_or(Malformed)?;
        *word = word.wrapping_add(unzigzag(varint::take(input)?));
        changed &= changed - 1;
    }
    Ok(())
}
