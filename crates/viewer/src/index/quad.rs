//! Four numbers behind a byte of their lengths. Unlike LEB128, that takes no branch that depends on them.

/// It must follow the last four, since a number is read as a whole word.
pub const PADDING: [u8; 8] = [0; 8];

const LENGTHS: [usize; 4] = [1, 2, 3, 8];
const MOST_BYTES: usize = 1 + 4 * 8;

#[inline(always)]
pub fn put(out: &mut Vec<u8>, numbers: [u64; 4]) {
    let start = out.len();
    out.extend_from_slice(&[0; MOST_BYTES]);
    let (bytes, mut head, mut at) = (&mut out[start..], 0, 1);
    for (place, number) in numbers.into_iter().enumerate() {
        let code = [8, 16, 24].map(|bits| u8::from(number >> bits != 0)).into_iter().sum::<u8>();
        bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
        (head, at) = (head | code << (2 * place), at + LENGTHS[usize::from(code) % 4]);
    }
    bytes[0] = head;
    out.truncate(start + at);
}

#[inline(always)]
pub fn take(input: &mut &[u8]) -> Option<[u64; 4]> {
    let (&head, mut rest) = input.split_first()?;
    let mut numbers = [0; 4];
    for (place, number) in numbers.iter_mut().enumerate() {
        let length = LENGTHS[usize::from(head >> (2 * place)) % 4];
        *number = u64::from_le_bytes(*rest.first_chunk()?) & u64::MAX >> (64 - 8 * length);
        rest = &rest[length..];
    }
    *input = rest;
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_reads_back_and_the_padding_ends_them() {
        let all = Vec::from_iter((0..64).map(|shift| [u64::MAX >> shift, 0, 1 << shift, 255]));
        let mut bytes = Vec::new();
        all.iter().for_each(|&numbers| put(&mut bytes, numbers));
        bytes.extend(PADDING);
        let mut input = &bytes[..];
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| take(&mut input))), all);
    }
}
