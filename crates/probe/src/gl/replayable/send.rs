//! Writes data, made-up calls and notes to the ring.

use std::borrow::Cow;
use std::cell::RefCell;

use gpuscope_api::{API_SHIFT, GL, gl};
use gpuscope_ring::Producer;
use gpuscope_ring::argument::{Argument, Hash, PART_BYTES, RECENT_BLOBS, Shape, recent_place};
use gpuscope_ring::record::Fact;
use twox_hash::XxHash3_128;

use super::super::hooks::Call;
use super::super::pages::Checked;
use crate::memory::{Memory, is_readable};
use crate::process;
use crate::thread::with_producer;

/// Up to this many bytes stay in their call: a reference to a blob would save next to nothing.
const INLINE_BYTES: usize = 128;
/// Readers take no longer arrays, so these become blobs.
const MAX_ELEMENTS: usize = 1 << 20;
pub const PAGE: usize = 4096;
/// Up to here, having the kernel copy the bytes is quicker than asking it about their pages.
const COPIED_BYTES: usize = 4 * PAGE;
/// Anything longer that cannot be read is taken for a mistake.
const MAX_PATCHED_BYTES: usize = 256 << 20;
/// Less is not worth a row: tens of microseconds, or a millisecond on the slowest counters.
const NOTICEABLE_TICKS: u64 = 1 << 15;

pub const UNREADABLE: &str = "points to memory that cannot all be read";

thread_local! {
    /// A stream, and the blobs that the recorder remembers for it.
    static RECENT: RefCell<(u64, Vec<Hash>)> = const { RefCell::new((0, Vec::new())) };
}

/// The program's memory, or `None` if some of it is not there.
pub fn read<'a>(address: usize, length: usize) -> Option<Cow<'a, [u8]>> {
    match length {
        0 => Some(Cow::Borrowed(&[])),
        1..=COPIED_BYTES => Checked::ALWAYS.bytes(address, length),
        _ => is_readable(address..address.checked_add(length)?).then(|| {
            // SAFETY: the kernel could read it just now, and the program is offering it to the driver.
            Cow::Borrowed(unsafe { std::slice::from_raw_parts(address as *const u8, length) })
        }),
    }
}

/// GL need not read all that a call describes, such as an array that the shader ignores. So zeros stand in for pages
/// that are not there, with a note.
pub fn read_or_patch<'a>(call: &Call, address: usize, length: u64) -> Option<Cow<'a, [u8]>> {
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    read(address, length).or_else(|| {
        note(call, UNREADABLE);
        let mut patched = Vec::with_capacity(Some(length).filter(|&length| length <= MAX_PATCHED_BYTES)?);
        while patched.len() < length {
            let next = address.wrapping_add(patched.len());
            let end = length.min(patched.len() + PAGE - next % PAGE);
            patched.extend_from_slice(&read(next, end - patched.len()).unwrap_or_default());
            patched.resize(end, 0);
        }
        Some(patched.into())
    })
}

/// Gives the thread's next call, or the one in progress, this value.
pub fn argument(position: usize, is_listed: bool, shape: Shape, bytes: &[u8]) {
    let is_blob = match shape {
        Shape::Bytes => bytes.len() > INLINE_BYTES,
        Shape::Elements(width) => bytes.len() > MAX_ELEMENTS * usize::from(width),
        _ => false,
    };
    let hash = is_blob.then(|| XxHash3_128::oneshot(bytes)).map(|hash| [hash as u64, (hash >> 64) as u64]);
    with_producer(|producer| {
        let is_recent = hash.is_some_and(|hash| remember(producer, hash));
        let shape = hash.map_or(shape, if is_recent { Shape::RecentBlob } else { Shape::Blob });
        let argument = Argument { position: position as u8, is_listed, shape, bytes: bytes.len() as u64 };
        let mut parts = bytes.chunks(PART_BYTES).filter(|_| !is_recent);
        producer.fact(Fact::Argument, &argument.to_words(), parts.next().as_slice());
        parts.for_each(|part| producer.fact(Fact::ArgumentPart, &[], &[part]));
    });
}

/// Whether it was known already.
fn remember(producer: &Producer, hash: Hash) -> bool {
    let look_up = |recent: &RefCell<(u64, Vec<Hash>)>| {
        let (stream, hashes) = &mut *recent.borrow_mut();
        if *stream != producer.stream() {
            (*stream, *hashes) = (producer.stream(), vec![Hash::default(); RECENT_BLOBS]);
        }
        std::mem::replace(&mut hashes[recent_place(hash)], hash) == hash
    };
    RECENT.try_with(look_up).unwrap_or(false)
}

/// Records a call that the program never made. `words` are its arguments, and its result if it has one.
pub fn made_up(name: &str, words: &[u64]) {
    made_up_at(gl::index_of(name.bytes()).expect("the registry has it"), words);
}

pub fn made_up_at(index: usize, words: &[u64]) {
    let words = [&[(GL << API_SHIFT | index) as u64], words].concat();
    with_producer(|producer| producer.fact(Fact::MadeUp, &words, &[]));
}

/// The program has written these bytes to a map.
pub fn memcpy(address: usize, bytes: &[u8]) {
    if !bytes.is_empty() {
        argument(1, false, Shape::Bytes, bytes);
        made_up_at(gl::MEMCPY, &[address as u64, 0, bytes.len() as u64]);
    }
}

/// `reason` follows the function's name in a sentence.
#[cold]
pub fn note(call: &Call, reason: &str) {
    with_producer(|producer| producer.fact(Fact::Unfaithful, &[call.plan.id.into()], &[reason.as_bytes()]));
}

/// Its time is recorded, so that it is not blamed on the program.
pub struct Copying(u64);

impl Copying {
    pub fn begin() -> Self {
        Self(ticks())
    }
}

impl Drop for Copying {
    fn drop(&mut self) {
        if ticks().saturating_sub(self.0) >= NOTICEABLE_TICKS {
            with_producer(|producer| producer.fact(Fact::Copying, &[self.0], &[]));
        }
    }
}

fn ticks() -> u64 {
    process::ring().map_or(0, |ring| ring.clock.ticks())
}
