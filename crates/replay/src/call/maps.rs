//! Mapped buffers, by the addresses that they had in the recording.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use gpuscope_api::gl::sizes::binding_of;

use super::{Arguments, Live};
use crate::context::Context;
use crate::error::{Checked, fault};
use crate::registry::Object;

const BUFFER_SIZE: u32 = 0x8764;

/// Those that can be written to. One leaves here before any call that could end it.
#[derive(Default)]
pub struct Maps(BTreeMap<u64, Mapping>);

struct Mapping {
    address: usize,
    length: u64,
    /// Its live name.
    buffer: u32,
    context: Weak<Context>,
}

impl Maps {
    pub fn write(&self, recorded: u64, bytes: &[u8]) -> Checked<()> {
        let found = self.0.range(..=recorded).next_back().map(|(start, mapping)| (recorded - start, mapping));
        let found = found.filter(|(offset, mapping)| *offset < mapping.length && mapping.context.strong_count() > 0);
        let (offset, mapping) = found.ok_or_else(|| fault!("no buffer is mapped for writing at {recorded:#x}"))?;
        let (length, room) = (bytes.len(), mapping.length - offset);
        if length as u64 > room {
            return Err(fault!("it writes {length} bytes where the mapped buffer has {room}"));
        }
        // SAFETY: the driver mapped that range for writing, and no call has ended the mapping.
        unsafe {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), (mapping.address + offset as usize) as *mut u8, length)
        };
        Ok(())
    }

    pub fn end(&mut self, context: &Context, buffer: u32) {
        self.0.retain(|_, mapping| {
            let owner = mapping.context.upgrade();
            owner.is_some_and(|owner| mapping.buffer != buffer || !Rc::ptr_eq(&owner.group, &context.group))
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Live<'_> {
    fn names_buffer(&self) -> bool {
        self.plan.parameters[0].object == Some(Object::Buffer)
    }

    /// The live buffer that the first argument names, or that is bound there.
    pub(super) fn buffer(&self, arguments: &Arguments) -> Checked<u32> {
        let first = arguments.words[0] as u32;
        match binding_of(first) {
            _ if self.names_buffer() => Ok(first),
            Some(binding) => Ok(self.context.gl().get(binding) as u32),
            // Such as AMD's pinned memory, where the driver would keep our pointer.
            None => Err(fault!("buffers of the target {first:#x} cannot be replayed")),
        }
    }

    pub(super) fn has_mapped(&self, arguments: &Arguments, address: u64, maps: &mut Maps) -> Checked<()> {
        let (gl, words) = (self.context.gl(), &arguments.words);
        let Some(recorded) = self.call.result().filter(|&recorded| recorded != 0) else { return Ok(()) };
        let (length, is_writable) = match self.plan.parameters.len() {
            4 => (words[2], words[3] & 2 != 0),
            _ => {
                let named = ["glGetNamedBufferParameteriv", "glGetNamedBufferParameterivEXT"];
                let getter = named.into_iter().find(|getter| self.names_buffer() && gl.has(getter));
                let size: i32 = gl.ask(getter.unwrap_or("glGetBufferParameteriv"), [words[0] as u32, BUFFER_SIZE])[0];
                (size.max(0) as u64, words[1] != 0x88b8)
            }
        };
        let buffer = self.buffer(arguments)?;
        // One that was deleted while it was bound elsewhere can end unseen.
        let exists = self.context.group.names.borrow().recorded(Object::Buffer, 0, buffer.into()).is_some();
        if address != 0 && is_writable && exists {
            let end = recorded.saturating_add(length);
            maps.0.retain(|&start, other| start >= end || start.saturating_add(other.length) <= recorded);
            maps.0.insert(
                recorded,
                Mapping { address: address as usize, length, buffer, context: Rc::downgrade(self.context) },
            );
        }
        Ok(())
    }
}
