//! The `processes` and `threads` tables, and what is kept for each live process.

use gpuscope_trace::{Process, Thread};
use rustc_hash::FxHashMap;

use super::devices::Client;
use super::objects::Objects;
use crate::journal::Journal;
use crate::launch::Exit;

/// A process image that the probe has entered.
pub struct Member {
    pub row: Process,
    pub objects: Objects,
    pub client: Client,
}

pub struct Processes {
    /// By the ring's id for them.
    live: FxHashMap<u32, Member>,
    /// The latest image of the command's own process. It has a row even if it never makes a call.
    command: Process,
    command_has_joined: bool,
    /// When and how that process ended.
    command_exit: Option<(u64, Exit)>,
    rows: u32,
    threads: u32,
    /// How many images the probe has entered.
    pub joined: u32,
}

impl Processes {
    pub fn new(command: Process, journal: &mut Journal) -> Self {
        journal.writer.define(&command);
        let live = FxHashMap::default();
        Self { live, command, command_has_joined: false, command_exit: None, rows: 1, threads: 0, joined: 0 }
    }

    pub fn get(&mut self, member: u32) -> Option<&mut Member> {
        self.live.get_mut(&member)
    }

    pub fn pids(&self) -> Vec<u32> {
        self.live.values().filter_map(|member| member.row.pid).collect()
    }

    /// Every thread announces its process, and the first to do so defines it.
    pub fn join(&mut self, member: u32, [pid, parent_pid]: [u32; 2], time: u64, journal: &mut Journal) -> u32 {
        if let Some(known) = self.live.get(&member) {
            return known.row.id;
        }
        self.joined += 1;
        let is_command = self.command.pid == Some(pid) && self.command_exit.is_none_or(|(end, _)| time <= end);
        let row = if is_command && !std::mem::replace(&mut self.command_has_joined, true) {
            self.command.clone()
        } else {
            self.rows += 1;
            let Process { host, job, rank, .. } = self.command.clone();
            let (pid, parent_pid, start) = (Some(pid), Some(parent_pid), Some(time));
            Process { id: self.rows - 1, host, pid, parent_pid, job, rank, start, ..Process::default() }
        };
        if is_command {
            self.command = row.clone();
        }
        journal.writer.define(&row);
        let id = row.id;
        self.live.insert(member, Member { row, objects: Objects::default(), client: Client::default() });
        id
    }

    pub fn define_thread(&mut self, mut thread: Thread, journal: &mut Journal) -> u32 {
        thread.id = self.threads;
        self.threads += 1;
        journal.writer.define(&thread);
        thread.id
    }

    /// The image has ended at `end`, or is still running as the recording ends.
    pub fn leave(&mut self, member: u32, end: Option<u64>, journal: &mut Journal) -> Option<Client> {
        let Member { mut row, client, .. } = self.live.remove(&member)?;
        row.end = row.end.or(end);
        journal.writer.define(&row);
        if row.id == self.command.id {
            self.command = row;
            self.define_exit(journal);
        }
        Some(client)
    }

    pub fn command_ended(&mut self, time: u64, exit: Exit) {
        self.command_exit = Some((time, exit));
    }

    pub fn has_command_ended(&self) -> bool {
        self.command_exit.is_some()
    }

    /// What `wait` said outranks what the probe heard, since an exit handler can still crash.
    pub fn define_exit(&mut self, journal: &mut Journal) {
        let Some((time, exit)) = self.command_exit else { return };
        (self.command.exit_code, self.command.signal) = match exit {
            Exit::Code(code) => (Some(code.into()), None),
            Exit::Signal(signal) => (None, Some(signal.into())),
        };
        self.command.end = Some(time);
        journal.writer.define(&self.command);
    }
}
