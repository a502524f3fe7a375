//! Gives a sample the rows that its thread's calls have, whichever of the two comes first.
//!
//! Samples arrive some milliseconds late, so the probe may have entered a later image of a process than the one that a
//! sample is from. An image that the probe never enters shares the row of the next, as the command's does.

use std::sync::Arc;

use gpuscope_system::perf::Task;
use gpuscope_trace::{Process, Thread};
use rustc_hash::FxHashMap;

use super::Processes;
use crate::journal::Journal;

pub struct SampledImage {
    pub pid: u32,
    pub parent_pid: Option<u32>,
    /// Its `fork` or `exec`, if that was seen.
    pub since: Option<u64>,
    pub command: Option<Vec<String>>,
}

pub struct SampledThread {
    pub image: Arc<SampledImage>,
    pub tid: u32,
    pub name: Option<Arc<str>>,
}

/// The rows of one living process.
#[derive(Default)]
struct Lineage {
    /// When the probe entered each image, and its row.
    entered: Vec<(u64, u32)>,
    /// The row of an image that only samples have shown so far.
    unentered: Option<Process>,
}

/// It stays empty unless sampling is on, since only the kernel's records say when to forget.
#[derive(Default)]
pub struct Sampled {
    pub is_on: bool,
    by_pid: FxHashMap<u32, Lineage>,
    /// By the row of their process, and their tid.
    threads: FxHashMap<u32, FxHashMap<u64, Thread>>,
}

impl Sampled {
    pub fn unentered(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)?.unentered.as_ref()
    }

    pub fn enter(&mut self, pid: u32, time: u64, row: u32) {
        if self.is_on {
            let lineage = self.by_pid.entry(pid).or_default();
            lineage.entered.push((time, row));
            lineage.unentered = None;
        }
    }

    pub fn thread(&mut self, process: u32, tid: Option<u64>) -> Option<&mut Thread> {
        self.threads.get_mut(&process)?.get_mut(&tid?)
    }

    pub fn remember(&mut self, thread: Thread) {
        if let Some(tid) = thread.tid.filter(|_| self.is_on) {
            self.threads.entry(thread.process).or_default().insert(tid, thread);
        }
    }
}

impl Processes {
    /// The row of the thread that was sampled at `time`.
    pub fn of_sample(&mut self, thread: &SampledThread, time: u64, journal: &mut Journal) -> u32 {
        let (process, tid, name) =
            (self.of_image(thread, time, journal), Some(thread.tid.into()), thread.name.as_deref());
        let Some(row) = self.sampled.thread(process, tid) else {
            return self.define_thread(Thread { id: 0, process, tid, name: name.map(String::from) }, journal);
        };
        if name.is_some() && name != row.name.as_deref() {
            row.name = name.map(String::from);
            journal.writer.define(row);
        }
        row.id
    }

    fn of_image(&mut self, thread: &SampledThread, time: u64, journal: &mut Journal) -> u32 {
        let SampledImage { pid, parent_pid, since, ref command } = *thread.image;
        let lineage = self.sampled.by_pid.entry(pid).or_default();
        let mut entered = lineage.entered.iter().filter(|(entry, _)| since.is_none_or(|since| *entry >= since));
        if let Some(&(_, row)) = entered.clone().rfind(|(entry, _)| *entry <= time).or(entered.next()) {
            return row;
        }
        let is_command = self.command.pid == Some(pid) && self.command_exit.is_none_or(|(end, _)| time <= end);
        if is_command && !self.command_has_joined {
            return self.command.id;
        }
        if let Some(row) = &mut lineage.unentered {
            if command.is_some() && row.command != *command {
                row.command = command.clone();
                journal.writer.define(row);
            }
            return row.id;
        }
        let Process { host, job, rank, .. } = self.command.clone();
        // One that ended before its command line could be read has its name.
        let command = command.clone().or(thread.name.as_deref().map(|name| vec![name.into()]));
        let (id, start) = (self.adopt(pid), since.or(Some(time)));
        let row = Process { id, host, pid: Some(pid), parent_pid, command, job, rank, start, ..Process::default() };
        journal.writer.define(&row);
        self.sampled.by_pid.entry(pid).or_default().unentered = Some(row);
        id
    }

    /// A later thread with its tid gets a row of its own.
    pub fn sampled_thread_ended(&mut self, Task { pid, tid }: Task) {
        // The first thread's id stays taken for as long as the process lives.
        for row in self.rows_of(pid).into_iter().filter(|_| tid != pid) {
            self.sampled.threads.entry(row).and_modify(|threads| _ = threads.remove(&tid.into()));
        }
    }

    pub fn sampled_process_ended(&mut self, pid: u32, time: u64, journal: &mut Journal) {
        self.rows_of(pid).iter().for_each(|row| _ = self.sampled.threads.remove(row));
        if let Some(row) = self.sampled.by_pid.remove(&pid).and_then(|lineage| lineage.unentered) {
            journal.writer.define(&Process { end: Some(time), ..row });
        }
    }

    fn rows_of(&self, pid: u32) -> Vec<u32> {
        let entered = self.sampled.by_pid.get(&pid).into_iter().flat_map(|lineage| &lineage.entered);
        let others =
            self.sampled.unentered(pid).into_iter().chain((self.command.pid == Some(pid)).then_some(&self.command));
        entered.map(|(_, row)| *row).chain(others.map(|row| row.id)).collect()
    }
}
