//! The places in one process from which calls were made.

use gpuscope_ring::named::Construct;
use gpuscope_system::perf::Mapping;
use rustc_hash::FxHashMap;

use super::Transcriber;
use crate::code::names::Place;
use crate::code::{Frame, Modules, Owner, Space, Stacks};
use crate::journal::Journal;

/// Past this many, the known sites are forgotten.
const REMEMBERED: usize = 1 << 16;
const RECENT_LABELS: usize = 32;

#[derive(Default)]
pub struct Sites {
    owner: Option<Owner>,
    space: Space,
    known: FxHashMap<Box<[u64]>, Option<u32>>,
    /// By the return address and the construct.
    labelled: FxHashMap<(u64, Option<u8>), Labelled>,
}

/// A site of one frame, and a name for what happens there.
#[derive(Clone, Copy)]
pub struct Labelled {
    pub stack: Option<u32>,
    pub label: u32,
}

/// A process, a return address and a construct.
type LabelKey = (u32, u64, Option<u8>);

/// Spares most of OpenMP's events two look-ups in hash tables. It is emptied when any process maps code.
#[derive(Default)]
pub struct RecentLabels([Option<(LabelKey, Labelled)>; RECENT_LABELS]);

impl Transcriber {
    /// `construct` is the number of a [`Construct`], which the label then begins with.
    #[inline(always)]
    pub(super) fn labelled(&mut self, member: u32, address: u64, construct: Option<u8>) -> Option<Labelled> {
        let slot = (address as usize).wrapping_mul(2).wrapping_add(construct.is_some().into()) % RECENT_LABELS;
        match self.recent_labels.0[slot] {
            Some((key, labelled)) if key == (member, address, construct) => Some(labelled),
            _ => self.label_anew(slot, member, address, construct),
        }
    }

    #[cold]
    fn label_anew(&mut self, slot: usize, member: u32, address: u64, construct: Option<u8>) -> Option<Labelled> {
        let labelled = self.processes.get(member)?.sites.label(address, construct, &mut self.stacks, &mut self.journal);
        self.recent_labels.0[slot] = Some(((member, address, construct), labelled));
        Some(labelled)
    }
}

impl Sites {
    /// `line` is from the process's `/proc/PID/maps` at `time`.
    pub fn map(&mut self, line: &[u8], pid: u32, time: u64, modules: &mut Modules) {
        if let Some(mapping) = Mapping::parse(line) {
            let owner = self.owner.get_or_insert_with(|| Owner::new(pid, None));
            self.space.insert(&mapping, modules.of(&mapping, owner, Some(time)));
            self.known.clear();
            self.labelled.clear();
        }
    }

    /// `text` is `;file;function;line;column;;`, with line 0 if the program was built without `-g`.
    pub fn place(&mut self, address: u64, text: &str, stacks: &mut Stacks, journal: &mut Journal) {
        if let [_, _, _, line, name, file] = text.rsplitn(6, ';').collect::<Vec<_>>()[..]
            && let (Some(file), Ok(line @ 1..)) = (file.strip_prefix(';'), line.parse())
            && let Some((code, at)) = self.space.find(address.wrapping_sub(1))
        {
            let place = Place { name: name.into(), file: Some(file.into()), line: Some(line) };
            stacks.name(&Frame::Code(code.clone(), at), place, journal);
        }
    }

    fn label(&mut self, address: u64, construct: Option<u8>, stacks: &mut Stacks, journal: &mut Journal) -> Labelled {
        if let Some(&known) = self.labelled.get(&(address, construct)) {
            return known;
        }
        let prefix = construct.and_then(|number| Construct::SPELLINGS.get(usize::from(number)).copied());
        let frame = self.space.find(address.wrapping_sub(1)).map(|(code, at)| Frame::Code(code.clone(), at));
        let found = match frame.and_then(|frame| stacks.labelled(&frame, prefix, journal)) {
            Some([stack, label]) => Labelled { stack: Some(stack), label },
            None => Labelled { stack: None, label: journal.intern(prefix.unwrap_or("(unknown place)")) },
        };
        if self.labelled.len() >= REMEMBERED {
            self.labelled.clear();
        }
        self.labelled.insert((address, construct), found);
        found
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
