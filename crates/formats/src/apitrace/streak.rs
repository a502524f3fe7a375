//! The quick way for most of a trace: calls of one thread that return at once, and have only words.

use super::signatures::Signatures;
use super::wire::{detail, event, tag, take_uint};
use super::word::Scalar;

/// So that a streak stays in the first-level cache.
const CALLS: usize = 256;
const WORDS: usize = 2048;
/// A call's count, and the most words that it has.
const CALL_WORDS: usize = 1 + 64;

pub struct Streak {
    pub thread: u32,
    pub functions: Vec<u32>,
    words: Box<[u64; WORDS]>,
    filled: usize,
}

impl Default for Streak {
    fn default() -> Self {
        Self { thread: 0, functions: Vec::with_capacity(CALLS), words: Box::new([0; WORDS]), filled: 0 }
    }
}

impl Streak {
    pub fn words(&self) -> &[u64] {
        &self.words[..self.filled]
    }

    /// Takes the calls at the start of `bytes`, of which the first has this id. Returns how many bytes they are.
    pub fn read(&mut self, bytes: &[u8], first_id: u64, signatures: &Signatures) -> usize {
        self.functions.clear();
        let (mut rest, mut filled) = (bytes, 0);
        let [event::ENTER, number @ ..0x80, ..] = *bytes else { return 0 };
        let Some(thread) = signatures.thread_ids.get(number.into()) else { return 0 };
        while self.functions.len() < CALLS
            && let Some([count, words @ ..]) = self.words[filled..].first_chunk_mut::<CALL_WORDS>()
            && let Some(mut input) = rest.strip_prefix(&[event::ENTER, number])
            && let Some((function, used)) = call(&mut input, first_id + self.functions.len() as u64, signatures, words)
        {
            *count = used as u64;
            self.functions.push(function);
            (rest, filled) = (input, filled + 1 + used);
        }
        (self.thread, self.filled) = (thread, filled);
        bytes.len() - rest.len()
    }
}

/// Its function, and how many words it has.
#[inline(always)]
fn call(input: &mut &[u8], id: u64, signatures: &Signatures, words: &mut [u64; 64]) -> Option<(u32, usize)> {
    let function = signatures.function_ids.get(take_uint(input)?)?;
    let signature = signatures.functions.get(function as usize).filter(|signature| !signature.ends_frame)?;
    let (result, parameters) = signature.slots.split_last()?;
    for (position, (slot, word)) in parameters.iter().zip(&mut *words).enumerate() {
        *input = input.strip_prefix(&[detail::ARGUMENT, position as u8])?;
        *word = slot.exact(scalar(input, signatures)?)?;
    }
    *input = input.strip_prefix(&[detail::END, event::LEAVE])?;
    if take_uint(input)? != id {
        return None;
    }
    match *input.split_off_first()? {
        detail::END => Some((function, parameters.len())),
        detail::RESULT => {
            words[parameters.len()] = result.exact(scalar(input, signatures)?)?;
            (*input.split_off_first()? == detail::END).then_some((function, parameters.len() + 1))
        }
        _ => None,
    }
}

#[inline(always)]
fn scalar(input: &mut &[u8], signatures: &Signatures) -> Option<Scalar> {
    Some(match *input.split_off_first()? {
        tag::FLOAT32 => Scalar::Float32(f32::from_le_bytes(*input.split_off(..4)?.first_chunk()?)),
        tag::FLOAT64 => Scalar::Float64(f64::from_le_bytes(*input.split_off(..8)?.first_chunk()?)),
        tag::UINT => Scalar::Uint(take_uint(input)?),
        tag::NEGATIVE => Scalar::Negative((take_uint(input)? as i64).wrapping_neg()),
        tag::NULL => Scalar::Null,
        tag::POINTER => Scalar::Pointer(take_uint(input)?),
        tag::BITMASK => Scalar::Bitmask(signatures.bitmask_ids.get(take_uint(input)?)?, take_uint(input)?),
        tag::ENUM => {
            let set = signatures.enumeration_ids.get(take_uint(input)?)?;
            *input = input.strip_prefix(&[tag::UINT])?;
            Scalar::Enum(set, take_uint(input)? as i64)
        }
        _ => return None,
    })
}
