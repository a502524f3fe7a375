//! The places in one process from which calls were made.

use gpuscope_system::perf::Mapping;
use rustc_hash::FxHashMap;

use crate::code::{Frame, Modules, Owner, Space, Stacks};
use crate::journal::Journal;

/// Past this many, the known sites are forgotten.
const REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub struct Sites {
    owner: Option<Owner>,
    space: Space,
    known: FxHashMap<Box<[u64]>, Option<u32>>,
}

impl Sites {
    /// `line` is from the process's `/proc/PID/maps` at `time`.
    pub fn map(&mut self, line: &[u8], pid: u32, time: u64, modules: &mut Modules) {
        if let Some(mapping) = Mapping::parse(line) {
            let owner = self.owner.get_or_insert_with(|| Owner::new(pid, None));
            self.space.insert(&mapping, modules.of(&mapping, owner, Some(time)));
            self.known.clear();
        }
    }

    /// The row of `stacks` for these return addresses, innermost first.
    #[inline]
    pub fn stack(&mut self, addresses: &[u64], stacks: &mut Stacks, journal: &mut Journal) -> Option<u32> {
        self.known.get(addresses).copied().unwrap_or_else(|| self.define(addresses, stacks, journal))
    }

    #[cold]
    fn define(&mut self, addresses: &[u64], stacks: &mut Stacks, journal: &mut Journal) -> Option<u32> {
        let frame =
            |&address: &u64| self.space.find(address.checked_sub(1)?).map(|(code, at)| Frame::Code(code.clone(), at));
        let stack = stacks.id(&Vec::from_iter(addresses.iter().map_while(frame)), journal);
        if self.known.len() >= REMEMBERED {
            self.known.clear();
        }
        self.known.insert(addresses.into(), stack);
        stack
    }
}
