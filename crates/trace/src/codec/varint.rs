//! LEB128 integers and the length-prefixed byte strings built on them.

use crate::error::{Decoded, Malformed};

#[inline(always)]
pub fn encode(mut value: u64, mut put_byte: impl FnMut(u8)) {
    while value >= 0x80 {
        put_byte(value as u8 | 0x80);
        value >>= 7;
    }
    put_byte(value as u8);
}

#[inline]
pub fn put(out: &mut Vec<u8>, value: u64) {
    encode(value, |byte| out.push(byte));
}

#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline]
pub fn take(input: &mut &[u8]) -> Decoded<u64> {
    match input.split_first() {
        Some((&byte, rest)) if byte < 0x80 => {
            *input = rest;
            Ok(byte.into())
        }
        _ => take_long(input),
    }
}

/// Up to eight bytes at once. A loop's end would be mispredicted wherever lengths vary, as those of times do.
#[inline(always)]
fn take_word(input: &mut &[u8]) -> Option<u64> {
    let word = u64::from_le_bytes(*input.first_chunk()?);
    let ends = std::num::NonZero::new(!word & 0x8080_8080_8080_8080)?;
    *input = &input[ends.trailing_zeros() as usize / 8 + 1..];
    let septets = word & (ends.get() ^ (ends.get() - 1));
    let pairs = septets & 0x007f_007f_007f_007f | (septets & 0x7f00_7f00_7f00_7f00) >> 1;
    let quads = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    Some(quads & 0x0fff_ffff | (quads >> 32) << 28)
}

fn take_long(input: &mut &[u8]) -> Decoded<u64> {
    if let Some(value) = take_word(input) {
        return Ok(value);
    }
    let mut value = 0;
    for (index, &byte) in input.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *input = &input[index + 1..];
            return if index == 9 && byte > 1 { Err(Malformed) } else { Ok(value) };
        }
    }
    Err(Malformed)
}

/// Reads an integer that must fit `T`.
#[inline]
pub fn take_as<T: TryFrom<u64>>(input: &mut &[u8]) -> Decoded<T> {
    take(input)?.try_into().map_err(|_| Malformed)
}

#[inline]
pub fn take_bytes<'a>(input: &mut &'a [u8]) -> Decoded<&'a [u8]> {
    let length: usize = take_as(input)?;
    input.split_off(..length).ok_or(Malformed)
}

/// Maps a two's-complement value so that small magnitudes of either sign are small.
#[inline]
pub fn zigzag(value: u64) -> u64 {
    (value << 1) ^ ((value as i64 >> 63) as u64)
}

#[inline]
pub fn unzigzag(value: u64) -> u64 {
    (value >> 1) ^ (value & 1).wrapping_neg()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_published_leb128_and_zigzag_examples() {
        let mut bytes = Vec::new();
        put(&mut bytes, 624_485);
        assert_eq!(bytes, [0xe5, 0x8e, 0x26]);
        assert_eq!(take(&mut &bytes[..]), Ok(624_485));
        assert_eq!([0i64, -1, 1, -2, i64::MIN].map(|v| zigzag(v as u64)), [0, 1, 2, 3, u64::MAX]);
    }

    #[test]
    fn every_length_reads_back_whatever_follows_it() {
        for value in (0..64).flat_map(|shift| [u64::MAX >> shift, 1 << shift, 0xb7e1_5162_8aed_2a6b >> shift]) {
            for after in [&[][..], &[0; 9], &[0xff; 9]] {
                let mut bytes = Vec::new();
                put(&mut bytes, value);
                bytes.extend(after);
                let mut input = &bytes[..];
                assert_eq!((take(&mut input), input), (Ok(value), after));
            }
        }
    }

    #[test]
    fn refuses_cut_and_oversized_integers() {
        assert_eq!(take(&mut &[0x80][..]), Err(Malformed));
        assert_eq!(take(&mut &[0xff; 11][..]), Err(Malformed));
        assert_eq!(take(&mut &[0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x02][..]), Err(Malformed));
    }
}
