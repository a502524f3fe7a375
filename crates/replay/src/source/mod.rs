//! The recording: whose calls to replay, and their arguments.

mod recorded;
pub mod stream;

use gpuscope_trace::{Call, Function, Process, Reader};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::recorded::{Recorded, elements, integer, real};
use crate::Error;

/// The process that is replayed.
pub struct Subject<'a> {
    pub reader: &'a Reader,
    pub process: &'a Process,
    pub threads: FxHashSet<u32>,
}

pub fn is_gl(function: &Function) -> bool {
    function.api == "gl"
}

impl<'a> Subject<'a> {
    /// Without a pid it is the only process that presented, or else the only one with GL calls.
    pub fn choose(reader: &'a Reader, pid: Option<u32>) -> Result<Self, Error> {
        let definitions = reader.definitions();
        if !definitions.functions.values().any(is_gl) {
            return Err(Error::NoCalls);
        }
        let mut all = match definitions.processes.len() {
            1 => definitions.processes.values().map(|process| (process, 0)).collect(),
            _ => presents_by_process(reader),
        };
        if !all.iter().any(|(process, _)| process.is_replayable()) {
            return Err(if all.is_empty() { Error::NoCalls } else { Error::NotReplayable });
        }
        all.retain(|(process, _)| process.is_replayable());
        all.sort_by_key(|&(process, presents)| (std::cmp::Reverse(presents), process.id));
        let listed = || Vec::from_iter(all.iter().map(|&(process, _)| describe(process))).join(", ");
        let process = match (pid, &all[..]) {
            (Some(pid), _) => {
                let chosen = all.iter().find(|(process, _)| process.pid == Some(pid));
                chosen.ok_or_else(|| Error::NoSuchProcess(pid, listed()))?.0
            }
            (None, [(only, _)] | [(only, 1..), (_, 0), ..]) => only,
            (None, _) => return Err(Error::SeveralProcesses(listed())),
        };
        let threads = definitions.threads.values().filter(|thread| thread.process == process.id);
        Ok(Self { reader, process, threads: threads.map(|thread| thread.id).collect() })
    }

    pub fn is_imported(&self) -> bool {
        self.process.property(Process::APITRACE_VERSION).is_some()
    }
}

/// Of those that made a GL call.
fn presents_by_process(reader: &Reader) -> Vec<(&Process, u64)> {
    let definitions = reader.definitions();
    let mut counts = FxHashMap::<(u32, u32), u64>::default();
    for call in reader.blocks_of::<Call>().flat_map(|block| reader.rows::<Call>(block)) {
        *counts.entry((call.thread, call.function)).or_default() += 1;
    }
    let mut presents = FxHashMap::<u32, u64>::default();
    for ((thread, function), count) in counts {
        let function = definitions.functions.get(&function).filter(|function| is_gl(function));
        if let Some((thread, function)) = definitions.threads.get(&thread).zip(function) {
            let is_present = function.class == gpuscope_trace::Class::PRESENT;
            *presents.entry(thread.process).or_default() += if is_present { count } else { 0 };
        }
    }
    presents.into_iter().filter_map(|(id, count)| Some((definitions.processes.get(&id)?, count))).collect()
}

fn describe(process: &Process) -> String {
    let program = process.command.iter().flatten().next().and_then(|path| path.rsplit('/').next());
    match process.pid {
        Some(pid) => program.map_or(format!("pid {pid}"), |program| format!("pid {pid} ({program})")),
        None => "a process without a pid".into(),
    }
}
