//! How a slot changes hands: from free to claimed, asked, taken and answered, until its asker frees it.
//!
//! Each claim has a new ticket, so neither side can move a slot on that the other has given up. A side that was stopped
//! meanwhile can still read or write the bytes, so their checksum covers the ticket too.
//!
//! Every ordering that the messages rely on is here. `tests/mailbox_ordering.rs` runs this file on loom's atomics.

use std::time::Duration;

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU32, AtomicU64};
use super::os;

/// The low bits of a slot's state. The others are the ticket.
mod phase {
    pub const FREE: u32 = 0;
    pub const CLAIMED: u32 = 1;
    pub const ASKED: u32 = 2;
    pub const TAKEN: u32 = 3;
    pub const ANSWERED: u32 = 4;
    pub const MASK: u32 = 7;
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

#[derive(Default)]
#[repr(C)]
pub struct Envelope {
    length: AtomicU64,
    checksum: AtomicU64,
    state: AtomicU32,
    _padding: u32,
}

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub envelope: &'a Envelope,
    /// For the request, and then for its reply.
    pub words: &'a [AtomicU64],
}

impl Slot<'_> {
    /// Gives the ticket, if it was free.
    pub fn claim(self) -> Option<u32> {
        let next = |state: u32| state.wrapping_add(phase::MASK + 1);
        let take = |state: u32| (state & phase::MASK == phase::FREE).then(|| next(state) | phase::CLAIMED);
        self.envelope.state.fetch_update(Acquire, Relaxed, take).ok().map(next)
    }

    /// `patience` is told what giving up now would mean. It says how long to wait before it is asked again.
    pub fn ask(
        self,
        ticket: u32,
        request: &[u8],
        mut patience: impl FnMut(NoReply) -> Result<Duration, NoReply>,
    ) -> Result<Vec<u8>, NoReply> {
        if !self.write(ticket | phase::ASKED, request) {
            self.advance(ticket, phase::CLAIMED, phase::FREE);
            return Err(NoReply::TooLong);
        }
        self.advance(ticket, phase::CLAIMED, phase::ASKED);
        loop {
            let state = self.state();
            match state ^ ticket {
                phase::ANSWERED => {
                    let reply = self.read(state).ok_or(NoReply::Garbled);
                    self.advance(ticket, phase::ANSWERED, phase::FREE);
                    return reply;
                }
                now @ (phase::ASKED | phase::TAKEN) => {
                    match patience(if now == phase::ASKED { NoReply::Deaf } else { NoReply::Late }) {
                        Ok(pause) => self.wait_while(state, pause),
                        // A slot that is being served stays taken, so that the next request goes to an idle one.
                        Err(why) if now == phase::TAKEN || self.advance(ticket, now, phase::FREE) => return Err(why),
                        Err(_) => {}
                    }
                }
                _ => return Err(NoReply::Garbled),
            }
        }
    }

    /// Does the recorder's part in this state. False if it has none.
    pub fn serve(self, state: u32, is_abandoned: bool, answer: impl FnOnce(&[u8]) -> Vec<u8>) -> bool {
        let (ticket, now) = (state & !phase::MASK, state & phase::MASK);
        if now == phase::ASKED && self.advance(ticket, now, phase::TAKEN) {
            let reply = self.read(state).map(|request| answer(&request)).unwrap_or_default();
            _ = self.write(ticket | phase::ANSWERED, &reply) || self.write(ticket | phase::ANSWERED, &[]);
            self.advance(ticket, phase::TAKEN, phase::ANSWERED)
        } else {
            now != phase::FREE && is_abandoned && self.advance(ticket, now, phase::FREE)
        }
    }

    pub fn state(self) -> u32 {
        self.envelope.state.load(Acquire)
    }

    pub fn wait_while(self, state: u32, longest: Duration) {
        os::wait_while(&self.envelope.state, state, longest);
    }

    /// False if the other side has given it up.
    fn advance(self, ticket: u32, from: u32, to: u32) -> bool {
        let has_moved = self.envelope.state.compare_exchange(ticket | from, ticket | to, Release, Relaxed).is_ok();
        os::wake_all(&self.envelope.state);
        has_moved
    }

    /// For a reader who finds the slot in `state`. False if it does not fit.
    fn write(self, state: u32, message: &[u8]) -> bool {
        let Some(room) = self.words.get(..message.len().div_ceil(8)) else { return false };
        room.iter().zip(words(message)).for_each(|(place, word)| place.store(word, Relaxed));
        self.envelope.length.store(message.len() as u64, Relaxed);
        self.envelope.checksum.store(checksum(state, message), Relaxed);
        true
    }

    fn read(self, state: u32) -> Option<Vec<u8>> {
        let length = usize::try_from(self.envelope.length.load(Relaxed)).ok()?;
        let words = self.words.get(..length.div_ceil(8))?;
        let mut message = Vec::with_capacity(words.len() * 8);
        words.iter().for_each(|word| message.extend_from_slice(&word.load(Relaxed).to_le_bytes()));
        message.truncate(length);
        (checksum(state, &message) == self.envelope.checksum.load(Relaxed)).then_some(message)
    }
}

/// The last is padded with zeros.
fn words(message: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, tail) = message.as_chunks();
    let last = (!tail.is_empty()).then(|| tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    whole.iter().map(|&bytes| u64::from_le_bytes(bytes)).chain(last)
}

/// Not the standard library's hash, which a probe from another compiler need not share.
fn checksum(state: u32, message: &[u8]) -> u64 {
    let mix = |sum: u64, word: u64| (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    words(message).fold(mix(u64::from(state) << 32, message.len() as u64), mix)
}
