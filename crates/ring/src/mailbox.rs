//! A slow request-and-reply channel beside the ring, in a memfd of its own that the probe maps and closes.
//!
//! A slot goes from free to claimed, asked, taken and answered, and its asker frees it. Each claim has a new ticket, so
//! neither side can move a slot on that the other has given up. A checksum covers the bytes in the same way.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use crate::os::{self, Mapping};
use crate::producer::store_bytes;

/// How many requests can be open at once.
pub const SLOTS: usize = 4;
/// The longest request or reply. Only touched pages cost anything.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
const HEADER_BYTES: usize = 4096;
/// How often an asker looks whether the recorder still lives.
const PATIENCE: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(1);
/// An asker that takes this long over its turn has died.
const ABANDONED: Duration = Duration::from_secs(5);

/// The low bits of a slot's state. The others are the ticket.
mod phase {
    pub const FREE: u32 = 0;
    pub const CLAIMED: u32 = 1;
    pub const ASKED: u32 = 2;
    pub const TAKEN: u32 = 3;
    pub const ANSWERED: u32 = 4;
    pub const MASK: u32 = 7;
}

#[repr(C)]
struct Header {
    /// The ring's.
    token: AtomicU64,
    timeout_ns: AtomicU64,
    slots: [Slot; SLOTS],
}

#[repr(C)]
struct Slot {
    length: AtomicU64,
    checksum: AtomicU64,
    state: AtomicU32,
    _padding: AtomicU32,
}

impl Slot {
    /// False if the other side has given it up.
    fn advance(&self, ticket: u32, from: u32, to: u32) -> bool {
        let has_moved = self.state.compare_exchange(ticket | from, ticket | to, AcqRel, Relaxed).is_ok();
        os::wake_all(&self.state);
        has_moved
    }
}

/// Why a request got no reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoReply {
    /// The recorder is dead, or has finished.
    Gone,
    /// It did not so much as read the request in time.
    Deaf,
    Late,
    TooLong,
    Garbled,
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
    pub fn timeout(&self) -> Duration {
        Duration::from_nanos(self.header().timeout_ns.load(Relaxed))
    }

    pub(crate) fn ask(&self, request: &[u8], is_gone: impl Fn() -> bool) -> Result<Vec<u8>, NoReply> {
        let start = Instant::now();
        let check = |late| match is_gone() {
            true => Err(NoReply::Gone),
            false if start.elapsed() >= self.timeout() => Err(late),
            false => Ok(()),
        };
        let (index, ticket) = loop {
            if let Some(claim) = self.claim() {
                break claim;
            }
            check(NoReply::Late)?;
            std::thread::sleep(RETRY);
        };
        let slot = &self.header().slots[index];
        if !self.write(index, request) {
            slot.advance(ticket, phase::CLAIMED, phase::FREE);
            return Err(NoReply::TooLong);
        }
        slot.advance(ticket, phase::CLAIMED, phase::ASKED);
        loop {
            let state = slot.state.load(Acquire);
            match state ^ ticket {
                phase::ANSWERED => {
                    let reply = self.read(index).ok_or(NoReply::Garbled);
                    slot.advance(ticket, phase::ANSWERED, phase::FREE);
                    return reply;
                }
                now @ (phase::ASKED | phase::TAKEN) => {
                    match check(if now == phase::ASKED { NoReply::Deaf } else { NoReply::Late }) {
                        Ok(()) => os::wait_while(&slot.state, state, PATIENCE.min(self.timeout())),
                        // A slot that is being served stays taken, so that the next request goes to an idle one.
                        Err(why) if now == phase::TAKEN || slot.advance(ticket, now, phase::FREE) => return Err(why),
                        Err(_) => {}
                    }
                }
                _ => return Err(NoReply::Garbled),
            }
        }
    }

    /// Answers one slot's requests until `is_over`, which is asked a few times a second. Each slot needs a thread.
    pub fn serve(&self, index: usize, is_over: impl Fn() -> bool, mut answer: impl FnMut(&[u8]) -> Vec<u8>) {
        let slot = &self.header().slots[index];
        let mut unchanged = (0, Instant::now());
        while !is_over() {
            let state = slot.state.load(Acquire);
            let (ticket, now) = (state & !phase::MASK, state & phase::MASK);
            if state != unchanged.0 {
                unchanged = (state, Instant::now());
            }
            if now == phase::ASKED && slot.advance(ticket, now, phase::TAKEN) {
                let reply = self.read(index).map(|request| answer(&request)).unwrap_or_default();
                _ = self.write(index, &reply) || self.write(index, &[]);
                slot.advance(ticket, phase::TAKEN, phase::ANSWERED);
            } else if now != phase::FREE && unchanged.1.elapsed() > ABANDONED {
                slot.advance(ticket, now, phase::FREE);
            } else {
                os::wait_while(&slot.state, state, PATIENCE * 5);
            }
        }
    }

    /// The longest message that fits.
    pub fn capacity(&self) -> usize {
        self.slot_words * 8
    }

    fn claim(&self) -> Option<(usize, u32)> {
        let next = |state: u32| state.wrapping_add(phase::MASK + 1);
        let take = |state: u32| (state & phase::MASK == phase::FREE).then(|| next(state) | phase::CLAIMED);
        let mut slots = self.header().slots.iter().enumerate();
        slots.find_map(|(index, slot)| Some((index, next(slot.state.fetch_update(AcqRel, Relaxed, take).ok()?))))
    }

    fn write(&self, index: usize, message: &[u8]) -> bool {
        let Some(words) = self.words(index).get(..message.len().div_ceil(8)) else { return false };
        store_bytes(words, message);
        let slot = &self.header().slots[index];
        slot.length.store(message.len() as u64, Relaxed);
        slot.checksum.store(checksum(message), Relaxed);
        true
    }

    fn read(&self, index: usize) -> Option<Vec<u8>> {
        let slot = &self.header().slots[index];
        let length = usize::try_from(slot.length.load(Relaxed)).ok()?;
        let words = self.words(index).get(..length.div_ceil(8))?;
        let mut message = Vec::with_capacity(words.len() * 8);
        words.iter().for_each(|word| message.extend_from_slice(&word.load(Relaxed).to_le_bytes()));
        message.truncate(length);
        (checksum(&message) == slot.checksum.load(Relaxed)).then_some(message)
    }

    fn header(&self) -> &Header {
        // SAFETY: `map` found room for the header, the mapping is page-aligned, and any bits are valid for atomics.
        unsafe { self.mapping.start.cast().as_ref() }
    }

    fn words(&self, index: usize) -> &[AtomicU64] {
        assert!(index < SLOTS);
        let offset = HEADER_BYTES + index * self.capacity();
        // SAFETY: `map` found room for this many words in each slot, and the offset is a multiple of 8.
        unsafe { std::slice::from_raw_parts(self.mapping.start.add(offset).cast().as_ptr(), self.slot_words) }
    }
}

/// Not the standard library's hash, which a probe from another compiler need not share.
fn checksum(message: &[u8]) -> u64 {
    let (words, tail) = message.as_chunks();
    let words = words.iter().map(|&bytes| u64::from_le_bytes(bytes)).chain(tail.iter().map(|&byte| byte.into()));
    words.fold(message.len() as u64, |sum, word| (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}
