//! A slow request-and-reply channel beside the ring, in a memfd of its own that the probe maps and closes.

mod slot;

use std::fs::File;
use std::io;
use std::sync::atomic::{self, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use self::slot::NoReply;
use self::slot::{Envelope, Slot};
use crate::os::{self, Mapping};

/// How many requests can be open at once.
pub const SLOTS: usize = 4;
/// The longest request or reply. Only touched pages cost anything.
const MAX_MESSAGE_BYTES: usize = 32 << 20;
const HEADER_BYTES: usize = 4096;
/// How often an asker looks whether the recorder still lives.
const PATIENCE: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(1);
/// An asker that takes this long over its turn has died.
const ABANDONED: Duration = Duration::from_secs(5);

#[repr(C)]
struct Header {
    /// The ring's.
    token: AtomicU64,
    timeout_ns: AtomicU64,
    envelopes: [Envelope; SLOTS],
}

pub struct Mailbox {
    mapping: Mapping,
    slot_words: usize,
}

impl Mailbox {
    pub(crate) fn create(token: u64, timeout: Duration) -> io::Result<(File, Self)> {
        let file = os::shared_memory(os::file_size_limit().min((HEADER_BYTES + SLOTS * MAX_MESSAGE_BYTES) as u64))?;
        let mailbox = Self::map(&file)?;
        mailbox.header().token.store(token, Relaxed);
        mailbox.header().timeout_ns.store(timeout.as_nanos().min(u64::MAX.into()) as u64, Relaxed);
        Ok((file, mailbox))
    }

    pub(crate) fn map(file: &File) -> io::Result<Self> {
        let bytes = file.metadata()?.len() as usize;
        let slot_words = bytes.checked_sub(HEADER_BYTES).ok_or(io::ErrorKind::InvalidData)? / SLOTS / 8;
        Ok(Self { mapping: Mapping::new(file, bytes)?, slot_words })
    }

    /// How long an asker waits for one reply.
    fn timeout(&self) -> Duration {
        Duration::from_nanos(self.header().timeout_ns.load(Relaxed))
    }

    pub(crate) fn ask(&self, request: &[u8], is_gone: impl Fn() -> bool) -> Result<Vec<u8>, NoReply> {
        let start = Instant::now();
        let patience = |late| match is_gone() {
            true => Err(NoReply::Gone),
            false if start.elapsed() >= self.timeout() => Err(late),
            false => Ok(PATIENCE.min(self.timeout())),
        };
        loop {
            let mut slots = (0..SLOTS).map(|index| self.slot(index));
            if let Some((slot, ticket)) = slots.find_map(|slot| Some((slot, slot.claim()?))) {
                return slot.ask(ticket, request, patience);
            }
            patience(NoReply::Late)?;
            std::thread::sleep(RETRY);
        }
    }

    /// Answers one slot's requests until `is_over`, which is asked a few times a second. Each slot needs a thread.
    pub fn serve(&self, index: usize, is_over: impl Fn() -> bool, mut answer: impl FnMut(&[u8]) -> Vec<u8>) {
        let (slot, mut unchanged) = (self.slot(index), (0, Instant::now()));
        while !is_over() {
            let state = slot.state();
            if state != unchanged.0 {
                unchanged = (state, Instant::now());
            }
            if !slot.serve(state, unchanged.1.elapsed() > ABANDONED, &mut answer) {
                slot.wait_while(state, PATIENCE * 5);
            }
        }
    }

    /// The longest message that fits.
    pub fn capacity(&self) -> usize {
        self.slot_words * 8
    }

    fn header(&self) -> &Header {
        // SAFETY: `map` found room for the header, the mapping is page-aligned, and any bits are valid for atomics.
        unsafe { self.mapping.start.cast().as_ref() }
    }

    fn slot(&self, index: usize) -> Slot<'_> {
        let (envelope, offset) = (&self.header().envelopes[index], HEADER_BYTES + index * self.capacity());
        // SAFETY: `map` found room for this many words behind each envelope, and the offset is a multiple of 8.
        let words =
            unsafe { std::slice::from_raw_parts(self.mapping.start.add(offset).cast().as_ptr(), self.slot_words) };
        Slot { envelope, words }
    }
}
