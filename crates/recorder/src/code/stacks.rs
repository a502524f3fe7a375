//! The tables `stacks`, `modules` and `symbols`.

use gpuscope_trace::{Module, Stack, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Frame;
use super::names::{Answer, Namer};
use crate::journal::Journal;
use crate::remark::Remark;

/// Past this many, the known stacks or addresses are forgotten, and get new rows if they come again.
const REMEMBERED: usize = 400_000;
/// Real modules have keys from 1 up.
const KERNEL: u32 = 0;
const TRUNCATED: u32 = u32::MAX;

#[derive(Default)]
pub struct Stacks {
    /// Its thread starts at the first address.
    namer: Option<std::io::Result<Namer>>,
    /// Rows by key.
    modules: FxHashMap<u32, u32>,
    stacks: FxHashMap<(Option<u32>, Option<u32>, u64), u32>,
    asked: FxHashSet<(u32, u64)>,
    next_stack: u32,
    next_symbol: u32,
}

impl Stacks {
    /// `frames` are innermost first.
    pub fn id(&mut self, frames: &[Frame], journal: &mut Journal) -> Option<u32> {
        frames.iter().rev().fold(None, |caller, frame| Some(self.stack(caller, frame, journal)))
    }

    pub fn write_names(&mut self, journal: &mut Journal) {
        let answers = self.namer.iter().flatten().flat_map(Namer::ready);
        answers.for_each(|answer| write_answer(answer, &mut self.next_symbol, journal));
    }

    /// Waits for the last names.
    pub fn finish(mut self, journal: &mut Journal) {
        let write = |answer| write_answer(answer, &mut self.next_symbol, journal);
        let has_lasted = self.namer.is_none_or(|namer| namer.is_ok_and(|namer| namer.finish(write)));
        journal.remark(Remark::SamplingFault, u64::from(!has_lasted));
    }

    fn stack(&mut self, caller: Option<u32>, frame: &Frame, journal: &mut Journal) -> u32 {
        let mut row = |key, describe: &dyn Fn() -> (String, Option<Vec<u8>>)| {
            let id = self.modules.len() as u32;
            Some(*self.modules.entry(key).or_insert_with(|| {
                let (path, build_id) = describe();
                journal.writer.define(&Module { id, path, build_id });
                id
            }))
        };
        let (module, offset) = match frame {
            Frame::Code(code, at) => (row(code.key, &|| (code.path.to_string_lossy().into(), code.build_id())), *at),
            Frame::Unmapped(address) => (None, *address),
            Frame::Kernel => (row(KERNEL, &|| ("[kernel]".into(), None)), 0),
            Frame::Truncated => (row(TRUNCATED, &|| ("[truncated]".into(), None)), 0),
        };
        if let Some(&id) = self.stacks.get(&(caller, module, offset)) {
            return id;
        }
        if self.stacks.len() >= REMEMBERED {
            self.stacks.clear();
        }
        if self.asked.len() >= REMEMBERED {
            self.asked.clear();
        }
        if let (Frame::Code(code, _), Some(row)) = (frame, module)
            && self.asked.insert((row, offset))
            && let Ok(namer) = self.namer.get_or_insert_with(Namer::start)
        {
            namer.ask(code.clone(), row, offset);
        }
        let id = self.next_stack;
        self.next_stack += 1;
        journal.writer.define(&Stack { id, caller, module, offset });
        self.stacks.insert((caller, module, offset), id);
        id
    }
}

fn write_answer(answer: Answer, next_id: &mut u32, journal: &mut Journal) {
    match answer {
        Answer::Named { module, offset, places } => {
            for (place, inline_depth) in places.into_iter().zip(0..) {
                let (name, file) = (journal.intern(&place.name), place.file.map(|file| journal.intern(&file)));
                let (id, module, line) = (*next_id, Some(module), place.line);
                journal.writer.define(&Symbol { id, module, offset, inline_depth, name, file, line });
                *next_id += 1;
            }
        }
        Answer::Lacking(message) => journal.remark(Remark::Worded { kind: "unnamed_code", message }, 1),
    }
}
