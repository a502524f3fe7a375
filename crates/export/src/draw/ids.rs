//! Viewers know one machine, in which a pid or tid names one thing. Each keeps its number where no other has it.

use gpuscope_trace::{Definitions, Process};
use rustc_hash::FxHashMap;

/// Made-up numbers start here, past Linux's largest pid.
const FIRST_MADE_UP: u32 = 5_000_000;

/// Its host, rank and pid, which the images of one process share.
type Identity = (Option<u32>, Option<u32>, Option<u32>);

pub struct Ids {
    owners: FxHashMap<u32, Identity>,
    last: u32,
}

fn identity(process: &Process) -> Identity {
    (process.host, process.rank, process.pid)
}

impl Ids {
    pub fn new(definitions: &Definitions) -> Self {
        let mut ids = Self { owners: FxHashMap::default(), last: FIRST_MADE_UP };
        // First, so that no thread takes a process's number.
        definitions.processes.values().for_each(|process| _ = ids.claim(process.pid.map(u64::from), process));
        ids
    }

    /// The pid or tid, unless it is another process's.
    pub fn claim(&mut self, number: Option<u64>, process: &Process) -> Option<u32> {
        let number = u32::try_from(number?).ok().filter(|number| (1..FIRST_MADE_UP).contains(number))?;
        (*self.owners.entry(number).or_insert(identity(process)) == identity(process)).then_some(number)
    }

    pub fn make_up(&mut self) -> u32 {
        self.last += 1;
        self.last
    }
}
