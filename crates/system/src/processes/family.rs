//! A process and its descendants, as they come and go.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use super::cpu_clock;
use super::describe::Stat;
use crate::Node;

/// A sandbox may show a newest pid that never changes.
const RELIST: Duration = Duration::from_millis(500);

/// In nanoseconds. The kernel splits the total by sampling, and for a living process tells the parts only in ticks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CpuTime {
    pub total: u64,
    pub user: u64,
    pub system: u64,
}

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
        let status = folder.join("status").text().unwrap_or_default();
        let leader = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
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
        let bytes = fs::read(self.folder().join("cmdline").path()).ok().filter(|bytes| !bytes.is_empty())?;
        Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect())
    }

    fn folder(&self) -> Node {
        self.proc.join(self.pid.to_string())
    }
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
    listed: Option<(Option<String>, Instant)>,
}

impl Family {
    pub fn of(head: &Running) -> Self {
        let has_our_pids = own_pid(&head.proc) == Some(std::process::id());
        let depths = BTreeMap::new();
        Self { proc: head.proc.clone(), has_our_pids, is_ours: false, head: head.pid, depths, listed: None }
    }

    /// This process and whatever it starts. Orphans stay in the family only if it adopts them.
    pub fn ours(root: &Node) -> Self {
        let seen_by_root = own_pid(&root.at("proc")).map(|pid| (root.at("proc"), pid));
        let (proc, pid) = seen_by_root.unwrap_or_else(|| (Node::root("/").at("proc"), std::process::id()));
        Self { is_ours: true, ..Self::of(&Running { proc, pid, started: None }) }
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

    /// Of the living and of those that they have waited for. A child that is collected meanwhile is missed, and since
    /// parents are read first, never counted twice.
    pub fn cpu_time(&mut self) -> CpuTime {
        let tick = 1_000_000_000 / rustix::param::clock_ticks_per_second();
        let mut sum = CpuTime::default();
        for pid in self.members() {
            let ([user, system], total) = if self.is_ours && pid == self.head {
                (cpu_clock::of_our_children(), None)
            } else {
                let [user, system, their_user, their_system] =
                    Stat::read(&self.proc.join(pid.to_string())).cpu_ticks().map(|ticks| ticks.saturating_mul(tick));
                let exact = self.has_our_pids.then(|| cpu_clock::of_process(pid)).flatten();
                ([user + their_user, system + their_system], exact.map(|own| own + their_user + their_system))
            };
            sum.total += total.unwrap_or(user + system);
            (sum.user, sum.system) = (sum.user + user, sum.system + system);
        }
        sum
    }

    fn list(&mut self) {
        let before = std::mem::take(&mut self.depths);
        let mut parents = BTreeMap::new();
        for pid in super::pids(&self.proc).into_iter().flatten() {
            match before.get(&pid) {
                Some(&depth) => _ = self.depths.insert(pid, depth),
                None => _ = parents.insert(pid, Stat::read(&self.proc.join(pid.to_string())).parent()),
            }
        }
        for &pid in parents.keys() {
            let line = std::iter::successors(Some(pid), |pid| *parents.get(pid)?).take(parents.len() + 1);
            let depth = (0..).zip(line).find_map(|(steps, ancestor)| match ancestor == self.head {
                true => Some(steps),
                false => Some((*before.get(&ancestor)?)? + steps),
            });
            self.depths.insert(pid, depth);
        }
    }
}

/// Our pid in the namespace that a procfs shows.
pub(super) fn own_pid(proc: &Node) -> Option<u32> {
    fs::read_link(proc.join("self").path()).ok().filter(|_| proc.is_procfs())?.to_str()?.parse().ok()
}
