//! The layout of the shared memory: a header, a descriptor per chunk, then the chunks. Every field has a fixed width.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::Settings;
use crate::descriptor::Descriptor;
use crate::os::Mapping;

pub const CHUNK_WORDS: usize = 2048;
/// Each live thread holds a chunk, so this also limits how many threads can be traced at once.
pub const MAX_CHUNKS: u32 = 8192;
/// How many chunks may wait for the recorder, beyond one per thread: 16 MiB.
pub const BACKLOG_CHUNKS: u32 = 1024;
/// In a process id: it holds no lease, so nobody can tell when it ends.
pub const UNLEASED: u32 = 1 << 31;
/// The byte that every process with the ring mapped leases. Each also leases the byte at its own id.
pub const FAMILY_LEASE: u32 = 0;

const HEADER_BYTES: usize = 4096;
const BYTES_PER_CHUNK: usize = size_of::<Descriptor>() + CHUNK_WORDS * 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Calls are not recorded, but what later calls will depend on is.
    Paused = 0,
    Recording = 1,
    /// For good.
    Stopped = 2,
}

#[repr(C)]
pub struct Header {
    /// Random, so that a stale address cannot lead into another ring.
    pub token: AtomicU64,
    pub state: AtomicU32,
    pub uses_cycle_counter: AtomicU32,
    pub settings: [AtomicU64; 4],
    /// Keeps what every call reads off the cache lines that claims write.
    _gap: [AtomicU64; 10],
    pub processes_started: AtomicU32,
    pub streams_started: AtomicU32,
    pub streams_retired: AtomicU32,
    /// Where the next claim starts to look.
    pub next_chunk: AtomicU32,
    /// No chunk from here on has ever been claimed.
    pub chunks_in_use: AtomicU32,
    /// Processes that could not reach the recorder and switched off.
    pub processes_lost: AtomicU32,
    /// Events of threads beyond the limit.
    pub events_lost: AtomicU64,
    /// See [`crate::os::mark_at_death`].
    pub recorder: AtomicU32,
    /// The recorder's descriptor for the [`crate::Mailbox`], plus 1, or 0 without one.
    pub mailbox: AtomicU32,
}

const _: () = assert!(size_of::<Descriptor>() == 64 && size_of::<Header>() <= HEADER_BYTES);

pub struct Pool {
    mapping: Mapping,
    pub chunks: u32,
}

impl Pool {
    pub fn bytes_for(chunks: u32) -> u64 {
        (HEADER_BYTES + chunks as usize * BYTES_PER_CHUNK) as u64
    }

    pub fn chunks_in(bytes: u64) -> u32 {
        (bytes.saturating_sub(HEADER_BYTES as u64) / BYTES_PER_CHUNK as u64).min(MAX_CHUNKS.into()) as u32
    }

    pub fn map(file: &File) -> io::Result<Self> {
        match Self::chunks_in(file.metadata()?.len()) {
            0 | 1 => Err(io::ErrorKind::InvalidData.into()),
            chunks => Ok(Self { mapping: Mapping::new(file, Self::bytes_for(chunks) as usize)?, chunks }),
        }
    }

    #[inline(always)]
    pub fn header(&self) -> &Header {
        // SAFETY: the mapping starts with the header, is page-aligned, and any bits are valid for atomics.
        unsafe { self.mapping.start.cast().as_ref() }
    }

    pub fn descriptors(&self) -> &[Descriptor] {
        // SAFETY: `map` sized the mapping for this many descriptors after the header, and they are all atomics.
        unsafe {
            std::slice::from_raw_parts(self.mapping.start.add(HEADER_BYTES).cast().as_ptr(), self.chunks as usize)
        }
    }

    pub fn words(&self, chunk: u32) -> &[AtomicU64; CHUNK_WORDS] {
        assert!(chunk < self.chunks);
        let offset = HEADER_BYTES + size_of_val(self.descriptors()) + chunk as usize * CHUNK_WORDS * 8;
        // SAFETY: `map` sized the mapping for this chunk, and the offset is a multiple of 64.
        unsafe { self.mapping.start.add(offset).cast().as_ref() }
    }

    pub fn set_settings(&self, settings: Settings) {
        let words = self.header().settings.iter().zip(settings.to_words());
        words.for_each(|(slot, word)| slot.store(word, Ordering::Relaxed));
    }

    pub fn settings(&self) -> Settings {
        Settings::from_words(self.header().settings.each_ref().map(|word| word.load(Ordering::Relaxed)))
    }

    /// Appends words that the producer has published to `out`.
    pub fn copy_published(&self, chunk: u32, range: std::ops::Range<usize>, out: &mut Vec<u64>) {
        let words = &self.words(chunk)[range];
        // SAFETY: a producer never writes published words again, and `AtomicU64` has the size of `u64` and at least
        // its alignment. A plain copy is several times faster than atomic loads.
        out.extend_from_slice(unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) });
    }

    #[inline(always)]
    pub fn state(&self) -> State {
        match self.header().state.load(Ordering::Relaxed) {
            0 => State::Paused,
            1 => State::Recording,
            _ => State::Stopped,
        }
    }
}

pub fn as_bytes(words: &[u64]) -> &[u8] {
    const { assert!(cfg!(target_endian = "little"), "data is packed into words from the low byte up") };
    // SAFETY: the same memory, in which integers have no padding and bytes need no alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}
