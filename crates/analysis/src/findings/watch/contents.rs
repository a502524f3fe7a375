//! What a process's device memory was last seen to hold, by the hashes of its transfers.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::findings::steps::{Cargo, Content, Memory};

/// Beyond this all is forgotten, which can only hide a case.
const KEPT: usize = 1 << 16;
/// Anything smaller is a flag or a counter, which is equal by chance, and which a kernel may have changed meanwhile.
pub const TELLING_BYTES: u64 = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    /// The receiver has had these bytes already.
    Duplicate,
    /// A download of what was uploaded there.
    Unchanged,
}

#[derive(Clone, Copy)]
struct Held {
    end: u64,
    content: Content,
    was_uploaded: bool,
    /// How much other work had run before it.
    epoch: u64,
}

#[derive(Default)]
pub struct Contents {
    /// By [`Content::place`]. They do not overlap.
    held: BTreeMap<(u64, u64), Held>,
    /// The device, hash and source of uploads whose destination has been released.
    released: FxHashSet<(u32, u64, Option<u64>)>,
}

impl Contents {
    /// `epoch` counts the work that may have written to device memory unseen.
    pub fn transfer(&mut self, cargo: Cargo, content: &Content, epoch: u64) -> Option<Repeat> {
        let (space, start) = content.place?;
        let now =
            Held { end: start.saturating_add(cargo.bytes), content: *content, was_uploaded: cargo.is_upload, epoch };
        let before = match self.held.get_mut(&(space, start)).filter(|held| held.end == now.end) {
            Some(held) => Some(std::mem::replace(held, now)),
            None => {
                self.forget(space, start, now.end, |_| {});
                if self.held.len() == KEPT {
                    self.held.clear();
                }
                self.held.insert((space, start), now)
            }
        };
        let is_telling = cargo.bytes >= TELLING_BYTES;
        let is_same = |held: &Held| {
            (held.content.hash, held.content.device) == (content.hash, content.device)
                && (is_telling || held.epoch == epoch)
        };
        match before.filter(is_same) {
            Some(_) if cargo.is_upload => Some(Repeat::Duplicate),
            Some(held) if held.was_uploaded => is_telling.then_some(Repeat::Unchanged),
            Some(held) => (held.content.host_address == content.host_address).then_some(Repeat::Duplicate),
            None => {
                let key = (content.device, content.hash, content.host_address);
                (cargo.is_upload && is_telling && self.released.remove(&key)).then_some(Repeat::Duplicate)
            }
        }
    }

    pub fn release(&mut self, memory: &Memory) {
        if self.held.is_empty() {
            return;
        }
        let mut released = std::mem::take(&mut self.released);
        if released.len() >= KEPT {
            released.clear();
        }
        let mut keep = |held: Held| {
            let Content { device, hash, host_address, .. } = held.content;
            released.extend(held.was_uploaded.then_some((device, hash, host_address)));
        };
        // Its address may be a handle.
        self.forget(memory.address, 0, memory.bytes, &mut keep);
        self.forget(0, memory.address, memory.address.saturating_add(memory.bytes), &mut keep);
        self.released = released;
    }

    fn forget(&mut self, space: u64, start: u64, end: u64, mut forgotten: impl FnMut(Held)) {
        while let Some((&place, &held)) = self.held.range((space, 0)..(space, end)).next_back()
            && held.end > start
        {
            self.held.remove(&place);
            forgotten(held);
        }
    }
}
