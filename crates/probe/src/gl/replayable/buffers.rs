//! Which buffer a call means, and reading the indices and commands in one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;

use super::super::hooks::Call;
use super::data::numbers;
use super::state::Has;
use super::{Captured, send};

pub const ELEMENT_ARRAY_BUFFER: u32 = 0x8893;
pub const DRAW_INDIRECT_BUFFER: u32 = 0x8f3f;
pub const BUFFER_SIZE: u32 = 0x8764;
const BUFFER_MAPPED: u32 = 0x88bc;
const BUFFER_ACCESS_FLAGS: u32 = 0x911f;
const BUFFER_IMMUTABLE: u32 = 0x821f;
const BUFFER_STORAGE_FLAGS: u32 = 0x8220;
const READ: i32 = 1;
const PERSISTENT: i32 = 0x40;

/// Each target, and the name of its binding.
const BINDINGS: [(u32, u32); 15] = [
    (0x8892, 0x8894),
    (ELEMENT_ARRAY_BUFFER, 0x8895),
    (0x88eb, 0x88ed),
    (0x88ec, 0x88ef),
    (0x8a11, 0x8a28),
    (0x8c2a, 0x8c2a),
    (0x8c8e, 0x8c8f),
    (0x8f36, 0x8f36),
    (0x8f37, 0x8f37),
    (DRAW_INDIRECT_BUFFER, 0x8f43),
    (0x90d2, 0x90d3),
    (0x90ee, 0x90ef),
    (0x9192, 0x9193),
    (0x92c0, 0x92c1),
    (0x80ee, 0x80ef),
];

/// GLES 2 cannot read a buffer back, so there we keep what was given to buffers of indices.
#[derive(Default)]
pub struct IndexCopies(Mutex<BTreeMap<u32, Vec<u8>>>);

impl IndexCopies {
    pub fn write(&self, buffer: u32, offset: usize, bytes: &[u8]) -> Option<()> {
        self.0.lock().ok()?.get_mut(&buffer)?.get_mut(offset..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }
}

impl Captured {
    /// A target that the context lacks gives the error that the program's call is about to give.
    fn bound_to(&self, target: u32) -> Option<u32> {
        let &(_, binding) = BINDINGS.iter().find(|&&(known, _)| known == target)?;
        Some(self.driver.get(binding) as u32).filter(|&buffer| buffer != 0)
    }

    pub(super) fn buffer_of(&self, call: &Call) -> Option<u32> {
        call.named("buffer").map(|buffer| buffer as u32).or_else(|| self.bound_to(call.named("target")? as u32))
    }

    /// From the buffer that is bound to `target`, or else from the program's memory.
    pub(super) fn read_from(&self, target: Option<u32>, start: u64, length: u64) -> Option<Cow<'static, [u8]>> {
        let (start, length) = (usize::try_from(start).ok()?, usize::try_from(length).ok()?);
        let Some(target) = target else { return send::read(start, length) };
        let (driver, end) = (&self.driver, start.checked_add(length)?);
        if self.keeps_indices() {
            let copies = self.group.indices.0.lock().ok()?;
            return Some(copies.get(&self.bound_to(target)?)?.get(start..end)?.to_vec().into());
        }
        let ask = |name| driver.ask::<i32>(driver.entries.get_buffer, target, name);
        (end <= usize::try_from(ask(BUFFER_SIZE)).ok()?).then_some(())?;
        let is_immutable = driver.has(Has::ImmutableBuffers) && ask(BUFFER_IMMUTABLE) != 0;
        let is_mapped = ask(BUFFER_MAPPED) != 0;
        (!is_mapped || is_immutable && ask(BUFFER_ACCESS_FLAGS) & PERSISTENT != 0).then_some(())?;
        if is_mapped && !driver.is_desktop {
            return self.group.maps.read(self.bound_to(target)?, start..end).map(Cow::Owned);
        }
        let mut bytes = vec![0; length];
        // SAFETY: the range lies in the buffer, and the copy has room for it.
        unsafe {
            if driver.is_desktop {
                driver.entries.get_buffer_data?.call([target as usize, start, length, bytes.as_mut_ptr() as usize]);
            } else {
                (!is_immutable || ask(BUFFER_STORAGE_FLAGS) & READ != 0).then_some(())?;
                let (map, unmap) = (driver.entries.map_range?, driver.entries.unmap?);
                let address = Some(map.call([target as usize, start, length, READ as usize])).filter(|&at| at != 0)?;
                bytes.copy_from_slice(std::slice::from_raw_parts(address as *const u8, length));
                unmap.call([target as usize]);
            }
        }
        Some(bytes.into())
    }

    fn keeps_indices(&self) -> bool {
        !self.driver.is_desktop && !self.driver.is_es_3
    }

    /// It gives a buffer new storage, which ends a map of it, or else new contents.
    pub(super) fn will_fill(&self, call: &Call) -> Option<()> {
        let offset = call.named("offset");
        (self.keeps_indices() || offset.is_none() && !self.group.maps.is_empty()).then_some(())?;
        let buffer = self.buffer_of(call)?;
        if offset.is_none() {
            self.group.maps.remove_unless_persistent(buffer);
        }
        let is_kept = || self.group.indices.0.lock().is_ok_and(|copies| copies.contains_key(&buffer));
        (self.keeps_indices() && (call.named("target")? == ELEMENT_ARRAY_BUFFER.into() || is_kept())).then_some(())?;
        let length = usize::try_from(call.count(call.position("size")?)?).ok()?;
        let data = Some(call.named("data")? as usize).filter(|&at| at != 0).and_then(|at| send::read(at, length));
        if offset.is_none() {
            let mut copy = Vec::new();
            copy.try_reserve_exact(length).ok()?;
            copy.resize(length, 0);
            self.group.indices.0.lock().ok()?.insert(buffer, copy);
        }
        self.group.indices.write(buffer, offset.unwrap_or(0) as usize, &data?)
    }

    pub(super) fn will_delete_buffers(&self, call: &Call) -> Option<()> {
        (self.keeps_indices() || !self.group.maps.is_empty()).then_some(())?;
        for buffer in numbers(call, 1, call.count(0)?, 4)? {
            self.group.maps.remove(buffer as u32);
            self.group.indices.0.lock().ok()?.remove(&(buffer as u32));
        }
        Some(())
    }
}
