//! Copies the data behind a GL call's pointers into the ring.

use gpuscope_api::{Count, Target, gl};
use gpuscope_ring::Producer;

use super::pages::Checked;
use super::plan::Plan;
use crate::capture::{Capture, MAX_LIST_ELEMENTS, TEXT_BYTES};
use crate::memory::Memory;

/// `words` are the arguments, and then the result. `left` has a bit for each whose data is wanted.
#[inline(never)]
pub fn record(producer: &mut Producer, plan: &Plan, mut left: u32, words: &[u64], failed: bool, memory: Checked) {
    // The driver ignores a call for the uniform at -1, whatever it points to.
    let memory = if failed || words.iter().take(2).any(|&word| word == u64::MAX) { Checked::ALWAYS } else { memory };
    let parameters = plan.function.parameters;
    let mut capture = Capture { producer, memory, parameters, arguments: words };
    while left != 0 {
        let position = left.trailing_zeros() as usize;
        left &= left - 1;
        let target = parameters.get(position).map_or(&Target::Text, |parameter| &parameter.target);
        if words[position] != 0 && !(failed && target.is_output()) {
            capture.target(position, target);
        }
    }
}

impl Capture<'_, Checked> {
    #[inline(always)]
    fn target(&mut self, position: usize, target: &Target) -> Option<()> {
        let (memory, address) = (self.memory, self.arguments[position] as usize);
        let (element, count) = match *target {
            Target::Elements { element, count, .. } => (element, self.count(count)?),
            Target::Output(element) => (element, 1),
            Target::Attributes { element, end, lone } => {
                (element, self.attributes(address, element.bytes(), end, lone)?)
            }
            Target::Sources { count, lengths } => {
                let lengths = lengths.map(|at| self.arguments[at] as usize).filter(|&lengths| lengths != 0);
                let length =
                    |index: usize| (memory.integer(lengths?.wrapping_add(index * 4), 4)? as i32).try_into().ok();
                return self.sized_texts(position, self.length(count)?, length);
            }
            _ => {
                let length = match *target {
                    Target::SizedText { length, least } => self.length(length).filter(|&length| length >= least.into()),
                    Target::OutputText { capacity } => {
                        Some(memory.text_length(address, self.length(capacity)?.checked_sub(1)?)?)
                    }
                    _ => None,
                };
                return self.text(position, address, length, TEXT_BYTES).map(drop);
            }
        };
        self.array(position, address, element.bytes(), count)
    }

    /// `None` if the argument is negative.
    #[inline(always)]
    fn length(&self, position: usize) -> Option<usize> {
        (self.arguments[position] as i64).try_into().ok()
    }

    #[inline(always)]
    fn count(&self, count: Count) -> Option<usize> {
        match count {
            Count::Fixed(count) => Some(count),
            Count::Times(position, factor) => self.length(position)?.checked_mul(factor),
            Count::Named(position) => gl::value_count(self.arguments[position]),
            Count::Written { capacity, written } => self.length(capacity).and(self.filled(capacity, Some(written))),
        }
    }

    /// How many elements the list has, with its end.
    fn attributes(&self, address: usize, width: usize, end: u16, lone: u8) -> Option<usize> {
        let mut index = 0;
        while index < MAX_LIST_ELEMENTS {
            match self.memory.integer(address.wrapping_add(index * width), width)? {
                key if key == end.into() => return Some(index + 1),
                key => index += Target::attribute_step(lone, key),
            }
        }
        None
    }
}
