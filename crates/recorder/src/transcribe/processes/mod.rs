//! The `processes` and `threads` tables, and what is kept for each live process.

mod sampled;

use gpuscope_ring::monotonic_ns;
use gpuscope_trace::{Process, Thread};
use rustc_hash::FxHashMap;

use self::sampled::Sampled;
pub use self::sampled::{SampledImage, SampledThread};
use super::allocations::Allocations;
use super::cuda::Cuda;
use super::devices::Client;
use super::frames::{Frames, Moment, Schedule};
use super::named::Names;
use super::objects::Objects;
use super::sites::Sites;
use super::spans::Spans;
use crate::journal::Journal;
use crate::launch::Exit;

/// A process image that the probe has entered.
pub struct Member {
    pub row: Process,
    pub objects: Objects,
    pub allocations: Allocations,
    pub sites: Sites,
    pub names: Names,
    pub client: Client,
    pub cuda: Cuda,
    pub frames: Frames,
    pub spans: Spans,
}

/// The kernel's word of a process can come this long after the process has ended.
const AFTERMATH_NS: u64 = 1_000_000_000;

/// A row that the system's data may be about.
struct Seen {
    row: u32,
    name: Option<String>,
    /// `None` for a process that the probe has not entered.
    until: Option<u64>,
}

pub struct Processes {
    /// By the ring's id for them.
    live: FxHashMap<u32, Member>,
    /// The latest image of the command's own process. It has a row even if it never makes a call.
    command: Process,
    command_has_joined: bool,
    /// When and how that process ended.
    command_exit: Option<(u64, Exit)>,
    /// By pid.
    seen: FxHashMap<u32, Seen>,
    pub sampled: Sampled,
    rows: u32,
    threads: u32,
    /// How many images the probe has entered.
    pub joined: u32,
}

impl Processes {
    pub fn new(command: Option<Process>, journal: &mut Journal) -> Self {
        command.iter().for_each(|command| journal.writer.define(command));
        let (rows, command) = (command.is_some().into(), command.unwrap_or_default());
        let (live, seen, sampled) = Default::default();
        Self {
            live,
            command,
            command_has_joined: false,
            command_exit: None,
            seen,
            sampled,
            rows,
            threads: 0,
            joined: 0,
        }
    }

    /// The row of a process that the kernel or a driver names. Of one that is not traced it keeps only the name, since
    /// another user's command line is not ours to record.
    pub fn of_pid(&mut self, pid: u32, name: Option<String>, journal: &mut Journal) -> u32 {
        let now = monotonic_ns();
        let is_command =
            self.command.pid == Some(pid) && self.command_exit.is_none_or(|(end, _)| now < end + AFTERMATH_NS);
        let traced =
            self.live.values().map(|member| &member.row).filter(|row| row.pid == Some(pid)).map(|row| row.id).max();
        let is_same = |seen: &&Seen| seen.until.map_or(name.is_none() || name == seen.name, |until| now < until);
        let known = is_command.then_some(self.command.id).or(traced).or(self.sampled.unentered(pid).map(|row| row.id));
        known.or(self.seen.get(&pid).filter(is_same).map(|seen| seen.row)).unwrap_or_else(|| {
            let (id, command) = (self.next_row(), name.clone().map(|name| vec![name]));
            journal.writer.define(&Process { id, host: Some(0), pid: Some(pid), command, ..Process::default() });
            self.seen.insert(pid, Seen { row: id, name, until: None });
            id
        })
    }

    fn next_row(&mut self) -> u32 {
        self.rows += 1;
        self.rows - 1
    }

    /// A new process may have had a GPU open already, and so a row.
    fn adopt(&mut self, pid: u32) -> u32 {
        let seen = self.seen.remove(&pid).filter(|seen| seen.until.is_none());
        seen.map_or_else(|| self.next_row(), |seen| seen.row)
    }

    #[inline]
    pub fn get(&mut self, member: u32) -> Option<&mut Member> {
        self.live.get_mut(&member)
    }

    /// All that the probe enters are, if the command is.
    pub fn are_replayable(&self) -> bool {
        self.command.is_replayable()
    }

    pub fn are_settled(&self) -> bool {
        self.live
            .values()
            .all(|member| member.spans.is_settled() && member.cuda.is_settled() && member.client.launches.is_settled())
    }

    pub fn pids(&self) -> Vec<u32> {
        self.live.values().filter_map(|member| member.row.pid).collect()
    }

    /// Every thread announces its process, and the first to do so defines it.
    pub fn join(
        &mut self,
        member: u32,
        [pid, parent_pid]: [u32; 2],
        now: Moment,
        schedule: &mut Schedule,
        journal: &mut Journal,
    ) -> u32 {
        if let Some(known) = self.live.get(&member) {
            return known.row.id;
        }
        self.joined += 1;
        let time = now.time;
        let is_command = self.command.pid == Some(pid) && self.command_exit.is_none_or(|(end, _)| time <= end);
        let row = if is_command && !std::mem::replace(&mut self.command_has_joined, true) {
            self.command.clone()
        } else {
            let sampled = self.sampled.unentered(pid).map(|row| (row.id, row.start.unwrap_or(time)));
            let (id, start) = sampled.unwrap_or_else(|| (self.adopt(pid), time));
            let Process { host, job, rank, properties, .. } = self.command.clone();
            let (pid, parent_pid, start) = (Some(pid), Some(parent_pid), Some(start));
            Process { id, host, pid, parent_pid, job, rank, start, properties, ..Process::default() }
        };
        if is_command {
            self.command = row.clone();
        }
        journal.writer.define(&row);
        let id = row.id;
        self.sampled.enter(pid, time, id);
        let (objects, allocations, sites, names, client, cuda, spans) = Default::default();
        self.live.insert(
            member,
            Member {
                row,
                objects,
                allocations,
                sites,
                names,
                client,
                cuda,
                frames: Frames::begin(now, schedule),
                spans,
            },
        );
        id
    }

    pub fn define_thread(&mut self, mut thread: Thread, journal: &mut Journal) -> u32 {
        if let Some(sampled) = self.sampled.thread(thread.process, thread.tid) {
            return sampled.id;
        }
        thread.id = self.threads;
        self.threads += 1;
        journal.writer.define(&thread);
        self.sampled.remember(thread);
        self.threads - 1
    }

    /// The image has ended at `end`, or is still running as the recording ends.
    pub fn leave(&mut self, member: u32, end: Option<u64>, journal: &mut Journal) -> Option<Member> {
        let mut member = self.live.remove(&member)?;
        let row = &mut member.row;
        row.end = row.end.or(end);
        journal.writer.define(row);
        if let Some(pid) = row.pid {
            self.seen.insert(pid, Seen { row: row.id, name: None, until: end.map(|end| end + AFTERMATH_NS) });
        }
        if row.id == self.command.id {
            self.command = row.clone();
            self.define_exit(journal);
        }
        Some(member)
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
