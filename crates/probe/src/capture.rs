//! Copies the data behind a call's pointers into the ring, as the API's description directs.

use gpuscope_api::{Element, Parameter, Target};
use gpuscope_ring::Producer;

use crate::memory::Memory;

/// Longer arguments are cut and marked as such. The limit on text holds for all the strings of one parameter.
pub const TEXT_BYTES: usize = 4 << 20;
const DATA_BYTES: usize = 64 << 10;
const MAX_TEXTS: usize = 4096;
pub const MAX_LIST_ELEMENTS: usize = 256;
const NATIVE: usize = size_of::<usize>();

/// Of an array of pointers or sizes.
fn entry(memory: impl Memory, array: usize, index: usize) -> Option<usize> {
    memory.integer(array.wrapping_add(index * NATIVE), NATIVE).map(|word| word as usize)
}

/// A call that has returned.
pub struct Capture<'a, M> {
    pub producer: &'a mut Producer,
    pub memory: M,
    pub parameters: &'static [Parameter],
    /// As the driver got them.
    pub arguments: &'a [u64],
}

impl<M: Memory> Capture<'_, M> {
    /// With a constant position and description, this folds down to the one case that applies.
    #[inline(always)]
    pub fn parameter(&mut self, position: usize) -> Option<()> {
        let argument = |position: usize| self.arguments[position] as usize;
        let address = Some(argument(position)).filter(|&address| address != 0)?;
        let (width, count) = match self.parameters[position].target {
            Target::Opaque | Target::Typed { .. } => return None,
            Target::Bytes { size } => (1, argument(size)),
            Target::Array { element, count } => (element.bytes(), argument(count)),
            Target::Triple => (NATIVE, 3),
            Target::Output(element) => (element.bytes(), 1),
            Target::OutputArray { element, capacity, written } => (element.bytes(), self.filled(capacity, written)?),
            Target::Answer { capacity, written, .. } => (1, self.filled(capacity, Some(written))?),
            Target::List { element, step } => (element.bytes(), self.list_length(address, element.bytes(), step)?),
            Target::Text => return self.text(position, address, None, TEXT_BYTES).map(drop),
            Target::Texts { count, lengths } => return self.texts(position, argument(count), lengths.map(argument)),
            Target::Struct(members) => return self.members(position, address, members),
            // Only GL has the others. Here, each would be compiled anew for every parameter of OpenCL.
            _ => return None,
        };
        self.array(position, address, width, count)
    }

    #[inline(always)]
    pub fn array(&mut self, position: usize, address: usize, width: usize, count: usize) -> Option<()> {
        let length = count.saturating_mul(width);
        let bytes = self.memory.bytes(address, length.min(DATA_BYTES))?;
        self.producer.data(position as u8, width as u8, &bytes, length > DATA_BYTES);
        Some(())
    }

    /// How much of an output the driver wrote. The rest is the program's uninitialised memory, and stays out.
    #[inline(always)]
    pub fn filled(&self, capacity: usize, written: Option<usize>) -> Option<usize> {
        let capacity = self.arguments[capacity];
        let Some(written) = written else { return Some(capacity as usize) };
        let Target::Output(element) = self.parameters[written].target else { return None };
        Some(self.memory.integer(self.arguments[written] as usize, element.bytes())?.min(capacity) as usize)
    }

    fn list_length(&self, address: usize, width: usize, step: usize) -> Option<usize> {
        for index in (0..MAX_LIST_ELEMENTS).step_by(step) {
            if self.memory.integer(address.wrapping_add(index * width), width)? == 0 {
                return Some(index + 1);
            }
        }
        None
    }

    /// Returns how many bytes it kept.
    pub fn text(&mut self, position: usize, address: usize, length: Option<usize>, limit: usize) -> Option<usize> {
        let length = length.or_else(|| self.memory.text_length(address, limit + 1))?;
        let text = self.memory.bytes(address, length.min(limit))?;
        self.producer.data(position as u8, 1, &text, length > limit);
        Some(text.len())
    }

    fn texts(&mut self, position: usize, count: usize, lengths: Option<usize>) -> Option<()> {
        // No list of lengths, or a zero in it, means a C string.
        let (memory, lengths) = (self.memory, lengths.filter(|&lengths| lengths != 0));
        self.sized_texts(position, count, |index| entry(memory, lengths?, index).filter(|&length| length != 0))
    }

    pub fn sized_texts(
        &mut self,
        position: usize,
        count: usize,
        length: impl Fn(usize) -> Option<usize>,
    ) -> Option<()> {
        let mut budget = TEXT_BYTES;
        for index in 0..count.min(MAX_TEXTS) {
            let address = entry(self.memory, self.arguments[position] as usize, index)?;
            budget -= self.text(position, address, length(index), budget)?;
        }
        if count > MAX_TEXTS {
            self.producer.data(position as u8, 1, &[], true);
        }
        Some(())
    }

    fn members(&mut self, position: usize, address: usize, members: &[(&str, Element)]) -> Option<()> {
        let mut offset = 0usize;
        for width in members.iter().map(|&(_, element)| element.bytes()) {
            offset = offset.next_multiple_of(width);
            let member = self.memory.bytes(address.wrapping_add(offset), width)?;
            self.producer.data(position as u8, width as u8, &member, false);
            offset += width;
        }
        Some(())
    }
}
