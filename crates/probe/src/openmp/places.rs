//! Finds the source line of a target region, which OMPT does not give.
//!
//! clang gives the call that begins a region no line of its own, so DWARF has none there, or that of the statement before.
//! But the call's first argument is a constant that tells the place. This looks for the instruction that loads it.

use gpuscope_ring::record::Fact;

use crate::address_map::AddressMap;
use crate::guard::unnoticed;
use crate::memory::{Doubtful, Memory};
use crate::process;
use crate::thread::with_producer;

/// How far before the call the argument is set, and how far the register that it comes from, which a loop moves away.
const NEAR: usize = 128;
const FAR: usize = 4096;
const MAX_TEXT_BYTES: u64 = 8192;

/// By return address: the generation of the process that has looked.
static SEEN: AddressMap = AddressMap::new();

#[inline(always)]
pub fn describe(code: usize) {
    if cfg!(target_arch = "x86_64") && code > FAR && SEEN.get(code) != process::generation() {
        tell(code);
    }
}

#[cold]
fn tell(code: usize) {
    unnoticed(|| {
        let before = [FAR, NEAR].into_iter().find_map(|length| Doubtful.bytes(code - length, length));
        if let Some(text) = before.filter(|bytes| calls_library(bytes, code)).and_then(|bytes| find(&bytes, code, read))
        {
            with_producer(|producer| producer.fact(Fact::Place, &[code as u64], &[&text]));
        }
        SEEN.set(code, process::generation());
    });
}

/// After a tail call, the return address is that of some other function's call.
fn calls_library(before: &[u8], end: usize) -> bool {
    match *before {
        [.., 0xff, 0x15, _, _, _, _] => true,
        [.., 0xe8, a, b, c, d] => Doubtful.bytes(relative(end, [a, b, c, d]), 8).is_some_and(|stub| {
            let jump = stub.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(&stub);
            matches!(jump, [0xff, 0x25, ..] | [0xf2, 0xff, 0x25, ..])
        }),
        _ => false,
    }
}

fn relative(next_instruction: usize, distance: [u8; 4]) -> usize {
    next_instruction.wrapping_add_signed(i32::from_le_bytes(distance) as isize)
}

/// `before` is x86-64 code that ends at `end`. It cannot be decoded backwards, so `read` must vouch for an address.
fn find<T>(before: &[u8], end: usize, read: impl Fn(usize) -> Option<T>) -> Option<T> {
    const RDI: u8 = 7;
    // lea REGISTER, [rip + distance]
    let loaded = |at: usize, register: u8| match before[at..] {
        [prefix, 0x8d, form, a, b, c, d, ..]
            if [prefix, form] == [0x48 | register >> 3 << 2, (register & 7) << 3 | 5] =>
        {
            Some(relative(end - before.len() + at + 7, [a, b, c, d]))
        }
        _ => None,
    };
    for at in (0..before.len()).rev().take(NEAR) {
        if let Some(address) = loaded(at, RDI) {
            return read(address);
        }
        match before[at..] {
            // mov rdi, REGISTER
            [prefix @ (0x48 | 0x4c), 0x89, form, ..] if form & 0xc7 == 0xc0 | RDI => {
                let register = (prefix & 4) << 1 | form >> 3 & 7;
                return read((0..at).rev().find_map(|earlier| loaded(earlier, register))?);
            }
            // mov rdi, [the stack]
            [0x48, 0x8b, 0x3c | 0x7c | 0xbc | 0x7d | 0xbd, ..] => return None,
            // mov edi, ADDRESS
            [0xbf, a, b, c, d, ..] => {
                if let Some(found) = read(u32::from_le_bytes([a, b, c, d]) as usize) {
                    return Some(found);
                }
            }
            _ => {}
        }
    }
    None
}

/// An `ident_t` has the length of its text in its fourth word of 32 bits, and then a pointer to `;file;function;line;column;;`.
fn read(address: usize) -> Option<Vec<u8>> {
    let length = Doubtful.integer(address.wrapping_add(12), 4).filter(|&length| length < MAX_TEXT_BYTES)?;
    let text = Doubtful.bytes(Doubtful.integer(address.wrapping_add(16), 8)? as usize, length as usize)?;
    (text.starts_with(b";") && text.ends_with(b";;")).then(|| text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_argument_is_followed_to_its_constant() {
        let argument = |code: &[&[u8]]| {
            let code = [&code.concat()[..], b"\xe8\0\0\0\0"].concat();
            find(&code, 0x1000 + code.len(), |address| (address > 0xff).then_some(address))
        };
        let [lea_rdi, lea_r13, lea_rbp]: [&[u8]; 3] =
            [b"\x48\x8d\x3d\x10\0\0\0", b"\x4c\x8d\x2d\x20\0\0\0", b"\x48\x8d\x2d\0\0\0\0"];
        assert_eq!(argument(&[lea_rdi, lea_r13]), Some(0x1017));
        assert_eq!(argument(&[lea_r13, lea_rbp, lea_rdi, b"\x4c\x89\xef"]), Some(0x1027));
        assert_eq!(argument(&[lea_rdi, b"\xbf\0\x40\0\0"]), Some(0x4000));
        assert_eq!(argument(&[lea_rdi, b"\x48\x8b\x7c\x24\x08"]), None);
    }
}
