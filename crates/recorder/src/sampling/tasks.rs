//! The sampled processes as they were at each record: their threads' names, and what code lay where.
//!
//! The kernel tells of changes. What was there before sampling began, or changed while records were lost, comes from
//! `/proc`.

use std::collections::VecDeque;
use std::fs;
use std::sync::Arc;

use gpuscope_system::Node;
use gpuscope_system::perf::{Mapping, Task};
use rustc_hash::FxHashMap;

use crate::code::{Modules, Owner, Space};
use crate::transcribe::{SampledImage, SampledThread};

/// A thread can be sampled in the kernel just after its exit was told. This many are remembered.
const RECENT_EXITS: usize = 256;

#[derive(Default)]
struct Process {
    owner: Owner,
    parent_pid: Option<u32>,
    /// From its first sample at which the command line could be read.
    image: Option<Arc<SampledImage>>,
    threads: FxHashMap<u32, Option<Arc<str>>>,
    space: Space,
    /// Every change since it was last looked up is known.
    is_current: bool,
}

#[derive(Default)]
pub struct Tasks {
    processes: FxHashMap<u32, Process>,
    modules: Modules,
    exits: VecDeque<u32>,
}

impl Tasks {
    pub fn sampled(&mut self, Task { pid, tid }: Task) -> Option<(SampledThread, &Space)> {
        let is_known = self.processes.get(&pid).is_some_and(|process| process.threads.contains_key(&tid));
        if !is_known && self.exits.contains(&tid) {
            return None;
        }
        let process = current(&mut self.processes, pid, &mut self.modules);
        let name = process.threads.entry(tid).or_insert_with(|| thread_name(pid, tid)).clone();
        let image = process.image.clone().unwrap_or_else(|| {
            let line = fs::read(format!("/proc/{pid}/cmdline")).ok().filter(|line| !line.is_empty());
            let words =
                |line: &Vec<u8>| String::from_utf8_lossy(line).split_terminator('\0').map(String::from).collect();
            let (command, since, parent_pid) = (line.as_ref().map(words), process.owner.since, process.parent_pid);
            let image = Arc::new(SampledImage { pid, parent_pid, since, command });
            process.image = line.map(|_| image.clone());
            image
        });
        Some((SampledThread { image, tid, name }, &process.space))
    }

    pub fn mapped(&mut self, task: Task, mapping: &Mapping, time: u64) {
        let process = current(&mut self.processes, task.pid, &mut self.modules);
        process.space.insert(mapping, self.modules.of(mapping, &mut process.owner, Some(time)));
    }

    pub fn named(&mut self, Task { pid, tid }: Task, name: &[u8], exec: Option<u64>) {
        if exec.is_some() {
            // Sampling may have begun between its fork and this.
            let parent_pid = self.processes.get(&pid).map_or_else(|| parent_of(pid), |before| before.parent_pid);
            let owner = Owner::new(pid, exec);
            self.processes.insert(pid, Process { owner, parent_pid, is_current: true, ..Process::default() });
        }
        let name = String::from_utf8_lossy(name).into();
        current(&mut self.processes, pid, &mut self.modules).threads.insert(tid, Some(name));
    }

    pub fn forked(&mut self, parent: Task, child: Task, time: u64) {
        let origin = current(&mut self.processes, parent.pid, &mut self.modules);
        let name = origin.threads.get(&parent.tid).cloned().flatten();
        if child.pid == parent.pid {
            origin.threads.insert(child.tid, name);
        } else {
            let (threads, space) = ([(child.tid, name)].into_iter().collect(), origin.space.clone());
            let (owner, parent_pid) = (Owner::new(child.pid, Some(time)), Some(parent.pid));
            let process = Process { owner, parent_pid, image: None, threads, space, is_current: true };
            self.processes.insert(child.pid, process);
        }
    }

    /// Returns whether it was its process's last thread.
    pub fn exited(&mut self, Task { pid, tid }: Task) -> bool {
        self.exits.truncate(RECENT_EXITS);
        self.exits.push_front(tid);
        let Some(process) = self.processes.get_mut(&pid) else { return pid == tid };
        process.threads.remove(&tid);
        process.threads.is_empty() && self.processes.remove(&pid).is_some()
    }

    /// Records were lost.
    pub fn distrust(&mut self) {
        self.processes.values_mut().for_each(|process| process.is_current = false);
    }
}

fn current<'a>(processes: &'a mut FxHashMap<u32, Process>, pid: u32, modules: &mut Modules) -> &'a mut Process {
    let new = || Process { owner: Owner::new(pid, None), parent_pid: parent_of(pid), ..Process::default() };
    let process = processes.entry(pid).or_insert_with(new);
    if !std::mem::replace(&mut process.is_current, true) {
        let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        for mapping in maps.split(|&byte| byte == b'\n').filter_map(Mapping::parse) {
            // What the kernel told of a file that is still there is the better knowledge.
            if !process.space.has(&mapping) {
                process.space.insert(&mapping, modules.of(&mapping, &mut process.owner, None));
            }
        }
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        for tid in threads.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            process.threads.entry(tid).or_insert_with(|| thread_name(pid, tid));
        }
    }
    process
}

fn parent_of(pid: u32) -> Option<u32> {
    Node::root(format!("/proc/{pid}/status")).field("PPid")?.parse().ok()
}

fn thread_name(pid: u32, tid: u32) -> Option<Arc<str>> {
    let name = fs::read(format!("/proc/{pid}/task/{tid}/comm")).ok()?;
    Some(String::from_utf8_lossy(name.strip_suffix(b"\n")?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_whose_fork_was_missed_has_its_parent() {
        let (mut tasks, pid) = (Tasks::default(), std::process::id());
        tasks.named(Task { pid, tid: pid }, b"new", Some(1));
        let (thread, _) = tasks.sampled(Task { pid, tid: pid }).unwrap();
        assert_eq!(thread.image.parent_pid, Some(std::os::unix::process::parent_id()));
    }
}
