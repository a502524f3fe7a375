//! Which buffer a call means, and reading the indices and commands in one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;

use gpuscope_api::gl::sizes::binding_of;

use super::super::hooks::Call;
use super::data::numbers;
use super::state::{Entries, Has};
use super::{Captured, send};

pub const ELEMENT_ARRAY_BUFFER: u32 = 0x8893;
pub const DRAW_INDIRECT_BUFFER: u32 = 0x8f3f;
pub const BUFFER_SIZE: u32 = 0x8764;
const BUFFER_MAPPED: u32 = 0x88bc;
const BUFFER_ACCESS_FLAGS: u32 = 0x911f;
const BUFFER_IMMUTABLE: u32 = 0x821f;
const COPY_WRITE_BUFFER: u32 = 0x8f37;
const STREAM_READ: usize = 0x88e1;
const READ: usize = 1;
const PERSISTENT: i32 = 0x40;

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
        Some(self.driver.get(binding_of(target)?) as u32).filter(|&buffer| buffer != 0)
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
        let is_persistent = || driver.has(Has::ImmutableBuffers) && ask(BUFFER_ACCESS_FLAGS) & PERSISTENT != 0;
        (ask(BUFFER_MAPPED) == 0 || is_persistent()).then_some(())?;
        let mut bytes = vec![0; length];
        // SAFETY: the range lies in the buffer, and the copy has room for it.
        unsafe {
            if driver.is_desktop {
                driver.entries.get_buffer_data?.call([target as usize, start, length, bytes.as_mut_ptr() as usize]);
            } else if driver.has(Has::ImmutableBuffers) && ask(BUFFER_IMMUTABLE) != 0 {
                self.read_through_copy(target, start, &mut bytes)?;
            } else {
                self.read_through_map(target, start, &mut bytes)?;
            }
        }
        Some(bytes.into())
    }

    /// # Safety
    ///
    /// The range lies in the buffer, which can be mapped for reading.
    unsafe fn read_through_map(&self, target: u32, start: usize, bytes: &mut [u8]) -> Option<()> {
        let (map, unmap) = (self.driver.entries.map_range?, self.driver.entries.unmap?);
        // SAFETY: the caller's promise.
        unsafe {
            let address = Some(map.call([target as usize, start, bytes.len(), READ])).filter(|&at| at != 0)?;
            bytes.copy_from_slice(std::slice::from_raw_parts(address as *const u8, bytes.len()));
            unmap.call([target as usize]);
        }
        Some(())
    }

    /// For a buffer that may be mapped already, or never for reading.
    ///
    /// # Safety
    ///
    /// The range lies in the buffer.
    unsafe fn read_through_copy(&self, target: u32, start: usize, bytes: &mut [u8]) -> Option<()> {
        let Entries { generate_buffers, bind_buffer, buffer_data, copy_buffer, delete_buffers, .. } =
            self.driver.entries;
        let (spare, bound) = (COPY_WRITE_BUFFER as usize, self.bound_to(COPY_WRITE_BUFFER).unwrap_or(0));
        // SAFETY: the caller's promise, and the only pointers are to one name.
        unsafe {
            let ours: u32 = generate_buffers?.output([1]);
            bind_buffer?.call([spare, ours as usize]);
            buffer_data?.call([spare, bytes.len(), 0, STREAM_READ]);
            copy_buffer?.call([target as usize, spare, start, 0, bytes.len()]);
            let read = self.read_through_map(COPY_WRITE_BUFFER, 0, bytes);
            bind_buffer?.call([spare, bound as usize]);
            delete_buffers?.call([1, &raw const ours as usize]);
            read
        }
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
