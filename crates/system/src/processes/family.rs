//! A process and its descendants, as they come and go.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::{Duration, Instant};

use super::describe::Stat;
use crate::Node;

/// A sandbox may show a newest pid that never changes.
const RELIST: Duration = Duration::from_millis(500);

/// One process, which is not mistaken for a later one with its pid.
#[derive(Debug, Clone)]
pub struct Running {
    proc: Node,
    pub pid: u32,
    started: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum NotRunning {
    #[error("there is no process with pid {0}")]
    Absent(u32),
    #[error("{0} is a thread; give the pid of its process, {1}")]
    Thread(u32, u32),
}

impl Running {
    /// A tree of plain files tells nothing of a real process's life, so the real `/proc` does, if it has that pid.
    pub fn find(root: &Node, pid: u32) -> Result<Self, NotRunning> {
        let (theirs, ours) = (root.at("proc"), Node::root("/").at("proc"));
        let proc = if !theirs.is_procfs() && ours.join(pid.to_string()).exists() { ours } else { theirs };
        let folder = proc.join(pid.to_string());
        let leader = folder.join("status").field("Tgid").and_then(|pid| pid.parse().ok());
        let found = Self { started: Stat::read(&folder).started(), proc, pid };
        match leader {
            Some(leader) if leader != pid => Err(NotRunning::Thread(pid, leader)),
            _ if found.has_ended() => Err(NotRunning::Absent(pid)),
            _ => Ok(found),
        }
    }

    pub fn has_ended(&self) -> bool {
        let stat = Stat::read(&self.folder());
        stat.is_dead() || stat.started() != self.started || !self.folder().exists()
    }

    /// Whether its descriptors are closed to us, as another user's are.
    pub fn is_foreign(&self) -> bool {
        fs::read_dir(self.folder().join("fd").path())
            .is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
    }

    pub fn command_line(&self) -> Option<Vec<String>> {
        let line = self.folder().join("cmdline").unsaved_text();
        (!line.is_empty()).then(|| line.split_terminator('\0').map(String::from).collect())
    }

    fn folder(&self) -> Node {
        self.proc.join(self.pid.to_string())
    }
}

/// Whom to measure.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A child of this process that has yet to `exec`.
    Starting(u32),
    Running(&'a Running),
}

pub struct Family {
    proc: Node,
    /// Whether its pids are those of our namespace.
    pub has_our_pids: bool,
    /// The head is this process, and its own time is no part of the family's.
    is_ours: bool,
    head: u32,
    /// For every process, how many generations below the head it is, if at all.
    depths: BTreeMap<u32, Option<u32>>,
    /// Descendants of this process that were there before the command, with theirs.
    disowned: BTreeSet<u32>,
    listed: Option<(Option<String>, Instant)>,
}

impl Family {
    pub fn of(head: &Running) -> Self {
        let has_our_pids = own_pid(&head.proc) == Some(std::process::id());
        let (depths, disowned) = Default::default();
        Self { proc: head.proc.clone(), has_our_pids, is_ours: false, head: head.pid, depths, disowned, listed: None }
    }

    /// This process, its newest child, and whatever that starts. Orphans stay in the family only if it adopts them.
    pub fn ours(root: &Node, child: u32) -> Self {
        let seen_by_root = own_pid(&root.at("proc")).map(|pid| (root.at("proc"), pid));
        let (proc, pid) = seen_by_root.unwrap_or_else(|| (Node::root("/").at("proc"), std::process::id()));
        let mut family = Self { is_ours: true, ..Self::of(&Running { proc, pid, started: None }) };
        let others = family.members().into_iter().filter(|&member| member != pid);
        let newest = || others.clone().max_by_key(|&pid| (Stat::read(&family.folder_of(pid)).started(), pid));
        let child = if family.has_our_pids { Some(child) } else { newest() };
        family.disowned = others.filter(|&other| Some(other) != child).collect();
        family.depths.extend(family.disowned.iter().map(|&pid| (pid, None)));
        family
    }

    pub(super) fn has_disowned(&self, pid: u32) -> bool {
        self.has_our_pids && self.disowned.contains(&pid)
    }

    pub(super) fn is_this_process(&self, pid: u32) -> bool {
        self.is_ours && pid == self.head
    }

    pub(super) fn folder_of(&self, pid: u32) -> Node {
        self.proc.join(pid.to_string())
    }

    /// Parents come before their children.
    pub fn members(&mut self) -> Vec<u32> {
        // Listing every process is the dear part, and is needless until the kernel has handed out another pid.
        let load = self.has_our_pids.then(|| self.proc.join("loadavg").text()).flatten();
        let newest = load.and_then(|load| Some(load.rsplit_once(' ')?.1.to_owned()));
        if newest.is_none() || self.listed.as_ref().is_none_or(|(known, at)| *known != newest || at.elapsed() > RELIST)
        {
            self.listed = Some((newest, Instant::now()));
            self.list();
        }
        let mut members: Vec<_> = self.depths.iter().filter_map(|(&pid, &depth)| Some((depth?, pid))).collect();
        members.sort_unstable();
        members.into_iter().map(|(_, pid)| pid).collect()
    }

    pub fn threads(&mut self) -> Vec<u32> {
        let tasks = self.members().into_iter().flat_map(|pid| self.proc.join(format!("{pid}/task")).children());
        tasks.filter_map(|task| task.name().parse().ok()).collect()
    }

    fn list(&mut self) {
        let before = std::mem::take(&mut self.depths);
        let mut parents = BTreeMap::new();
        for pid in super::pids(&self.proc).into_iter().flatten() {
            match before.get(&pid) {
                Some(&depth) => _ = self.depths.insert(pid, depth),
                None => _ = parents.insert(pid, Stat::read(&self.folder_of(pid)).parent()),
            }
        }
        for &pid in parents.keys() {
            let line = std::iter::successors(Some(pid), |pid| *parents.get(pid)?).take(parents.len() + 1);
            let (steps, ancestor) =
                (0..).zip(line).find(|(_, pid)| *pid == self.head || before.contains_key(pid)).unzip();
            let base = ancestor.and_then(|pid| if pid == self.head { Some(0) } else { before[&pid] });
            self.depths.insert(pid, base.zip(steps).map(|(base, steps)| base + steps));
            match ancestor.is_some_and(|ancestor| self.disowned.contains(&ancestor)) {
                true => self.disowned.insert(pid),
                false => self.disowned.remove(&pid),
            };
        }
    }
}

/// Our pid in the namespace that a procfs shows.
pub(super) fn own_pid(proc: &Node) -> Option<u32> {
    fs::read_link(proc.join("self").path()).ok().filter(|_| proc.is_procfs())?.to_str()?.parse().ok()
}
