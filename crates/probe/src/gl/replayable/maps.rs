//! What the program writes to mapped buffers, as made-up calls of `memcpy`.
//!
//! No call announces a write to a persistent map. So each has a shadow copy, with which it is compared before anything
//! that may read it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::super::hooks::Call;
use super::buffers::BUFFER_SIZE;
use super::{Captured, send};
use crate::guard::lock;

const WRITE: u64 = 0x2;
const FLUSH_EXPLICIT: u64 = 0x10;
const PERSISTENT: u64 = 0x40;
const COHERENT: u64 = 0x80;
const READ_ONLY: u64 = 0x88b8;
/// Changes that lie closer than this make one call.
const BLOCK: usize = 128;
/// Most of a map is unchanged, and is passed over in steps of this size.
const STRIDE: usize = 32 * BLOCK;

struct Map {
    address: usize,
    /// In the buffer.
    range: Range<usize>,
    access: u64,
    /// What a replay has in a map that is persistent and writable.
    shadow: Option<Vec<u8>>,
}

/// By buffer. Only a context of their group looks at them, so the driver has not taken them away.
#[derive(Default)]
pub struct Maps {
    all: Mutex<BTreeMap<u32, Map>>,
    count: AtomicUsize,
}

impl Map {
    fn memory<'a>(&self) -> &'a [u8] {
        // SAFETY: the driver has mapped so many bytes, and every call that ends a map has it removed first. Other threads
        // and the device may write meanwhile, which changes only what is copied.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.range.len()) }
    }

    fn send(&mut self, part: Range<usize>) -> Option<()> {
        let (address, mut bytes) = (self.address + part.start, self.memory().get(part.clone())?);
        if let Some(shadow) = &mut self.shadow {
            shadow[part.clone()].copy_from_slice(bytes);
            bytes = &shadow[part];
        }
        send::memcpy(address, bytes);
        Some(())
    }

    fn send_changes(&mut self) -> Option<()> {
        let mut done = 0;
        loop {
            let changed = next_change(&self.memory()[done..], &self.shadow.as_ref()?[done..])?;
            self.send(done + changed.start..done + changed.end);
            done += changed.end;
        }
    }
}

/// From the first byte that differs to the last one before a whole block that does not.
fn next_change(now: &[u8], before: &[u8]) -> Option<Range<usize>> {
    let find = |from: usize, step: usize, differs: bool| {
        let mut pairs = now[from..].chunks(step).zip(before[from..].chunks(step));
        pairs.position(|(now, before)| (now != before) == differs).map(|index| from + index * step)
    };
    let stride = find(0, STRIDE, true)?;
    // The bytes may change back meanwhile.
    let start = find(stride, BLOCK, true).and_then(|block| find(block, 1, true)).unwrap_or(stride);
    let end = find(start, BLOCK, false).unwrap_or(now.len());
    let last = (start..end).rfind(|&at| now[at] != before[at]).unwrap_or(start);
    Some(start..last + 1)
}

impl Maps {
    fn with<T>(&self, work: impl FnOnce(&mut BTreeMap<u32, Map>) -> T) -> T {
        let mut all = lock(&self.all);
        let result = work(&mut all);
        self.count.store(all.len(), Relaxed);
        result
    }

    pub fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }

    /// A map that is flushed explicitly, and is not coherent, counts only at a barrier.
    pub fn send_changes(&self, is_barrier: bool) {
        if !self.is_empty() {
            let counts = |map: &&mut Map| is_barrier || map.access & (FLUSH_EXPLICIT | COHERENT) != FLUSH_EXPLICIT;
            self.with(|all| all.values_mut().filter(counts).for_each(|map| _ = map.send_changes()));
        }
    }

    pub fn remove(&self, buffer: u32) {
        self.with(|all| all.remove(&buffer));
    }

    /// A buffer that can be mapped so cannot be given new storage.
    pub fn remove_unless_persistent(&self, buffer: u32) {
        self.with(|all| all.retain(|&other, map| other != buffer || map.access & PERSISTENT != 0));
    }
}

impl Captured {
    pub(super) fn has_mapped(&self, call: &Call, address: usize) -> Option<()> {
        let (entries, access) = (&self.driver.entries, call.named("access")?);
        let Some(buffer) = self.buffer_of(call) else {
            send::note(call, "maps a buffer at a target that gpuscope does not know, so its changes are not recorded");
            return None;
        };
        let (range, access) = match call.named("offset").zip(call.named("length")) {
            Some((offset, length)) => (offset as usize..(offset + length) as usize, access),
            None => {
                let entry = match call.plan.function.name {
                    "glMapNamedBuffer" => entries.get_named_buffer,
                    "glMapNamedBufferEXT" => entries.get_named_buffer_ext,
                    _ => entries.get_buffer,
                };
                let size: i32 = self.driver.ask(entry, call.arguments[0] as u32, BUFFER_SIZE);
                if !(0..i32::MAX).contains(&size) {
                    send::note(call, "maps more than 2 GiB at once, and changes beyond that are not recorded");
                }
                (0..size.max(0) as usize, if access == READ_ONLY { 0 } else { WRITE })
            }
        };
        let shadow = (access & (WRITE | PERSISTENT) == WRITE | PERSISTENT).then(|| vec![0; range.len()]);
        let mut map = Map { address, range, access, shadow };
        // New storage holds anything, and a byte that the program sets to what it held would not show as a change.
        if map.shadow.is_some() {
            map.send(0..map.range.len());
        }
        self.group.maps.with(|all| all.insert(buffer, map));
        Some(())
    }

    pub(super) fn will_flush(&self, call: &Call) -> Option<()> {
        let buffer = (!self.group.maps.is_empty()).then(|| self.buffer_of(call))??;
        let (offset, length) = (call.count(1)? as usize, call.count(2)? as usize);
        self.group.maps.with(|all| self.send_part(buffer, all.get_mut(&buffer)?, offset..offset + length))
    }

    pub(super) fn will_unmap(&self, call: &Call) -> Option<()> {
        let buffer = (!self.group.maps.is_empty()).then(|| self.buffer_of(call))??;
        let mut map = self.group.maps.with(|all| all.remove(&buffer))?;
        // The changes to a persistent map have just been sent.
        let whole = (map.access & (WRITE | FLUSH_EXPLICIT | PERSISTENT) == WRITE).then_some(0..map.range.len())?;
        self.send_part(buffer, &mut map, whole)
    }

    fn send_part(&self, buffer: u32, map: &mut Map, part: Range<usize>) -> Option<()> {
        let bytes = map.memory().get(part.clone()).filter(|_| map.access & WRITE != 0)?;
        self.group.indices.write(buffer, map.range.start + part.start, bytes);
        map.send(part)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_found_to_the_byte_and_near_ones_are_joined() {
        let before = vec![7; 3 * STRIDE + 5];
        let (mut now, last) = (before.clone(), before.len() - 1);
        assert_eq!(next_change(&now, &before), None);
        [STRIDE - 1, STRIDE + BLOCK - 2, 2 * STRIDE, last].into_iter().for_each(|at| now[at] = 0);
        assert_eq!(next_change(&now, &before), Some(STRIDE - 1..STRIDE + BLOCK - 1));
        assert_eq!(next_change(&now[2 * STRIDE..], &before[2 * STRIDE..]), Some(0..1));
        assert_eq!(next_change(&now[3 * STRIDE..], &before[3 * STRIDE..]), Some(4..5));
    }
}
