//! Finds the processes that have a GPU open, without reading every descriptor every time.
//!
//! A process cannot open anything without running, so only those that have run are looked at again.

#[allow(unsafe_code)]
mod cpu_clock;
mod cpu_time;
mod describe;
mod family;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::fs::{major, minor};

pub use self::cpu_time::{CpuMeter, CpuTime};
pub use self::describe::Identity;
pub use self::family::{Family, NotRunning, Running, Subject};
use crate::Node;

const DRM_MAJOR: u32 = 226;
const ACCEL_MAJOR: u32 = 261;
/// The kernel gives the first pid namespace this fixed number.
const HOST_NAMESPACE: &str = "pid:[4026531836]";
/// A process with more descriptors than this is looked at no more often than [`CROWDED_PAUSE`].
const CROWDED: usize = 256;
const CROWDED_PAUSE: Duration = Duration::from_millis(1500);
/// Where running cannot be told for sure, every process is looked at about this often anyway.
const RECHECK: Duration = Duration::from_secs(30);

/// A descriptor on a DRM or accel node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Descriptor {
    pub number: u32,
    /// As the process knows it, such as `renderD128`.
    pub node: String,
    /// `major:minor`, which holds even if a container has renamed the node.
    pub device_number: Option<String>,
}

#[derive(Default)]
struct Known {
    /// Changes when the process runs.
    activity: Option<u64>,
    /// When to look again, if it has run and if it has not.
    not_before: Option<Instant>,
    at_latest: Option<Instant>,
    descriptors: Vec<Descriptor>,
    /// It has a node open whose driver lists processes by itself.
    has_vendor_node: bool,
    is_hidden: bool,
}

pub struct Processes {
    proc: Node,
    /// Whether it is a mounted procfs, not a saved tree.
    pub is_live: bool,
    has_our_pids: bool,
    /// Whether it shows the host's pids, and all of them.
    pub shows_host: bool,
    known: BTreeMap<u32, Known>,
    is_listable: bool,
    was_saved_in_part: bool,
}

impl Processes {
    pub fn new(root: &Node) -> Self {
        let proc = root.at("proc");
        let (is_live, has_our_pids) = (proc.is_procfs(), family::own_pid(&proc) == Some(std::process::id()));
        // Only the host has kernel threads, and `hidepid` hides them with the rest.
        let second = proc.join("2/comm").text();
        let namespace = proc.join("self/ns/pid").link();
        let shows_host = second.as_deref() == Some("kthreadd")
            || (!is_live && namespace.is_none_or(|id| id == Path::new(HOST_NAMESPACE)));
        Self {
            proc,
            is_live,
            has_our_pids,
            shows_host,
            known: BTreeMap::new(),
            is_listable: false,
            was_saved_in_part: root.was_saved_in_part(),
        }
    }

    pub fn refresh(&mut self, now: Instant) {
        let listing = pids(&self.proc);
        self.refresh_among(listing.as_deref().unwrap_or_default(), now);
        self.is_listable = listing.is_some() && self.proc.exists();
    }

    /// Forgets all others, so the view is not complete.
    pub fn refresh_among(&mut self, pids: &[u32], now: Instant) {
        self.is_listable = false;
        let mut before = std::mem::take(&mut self.known);
        for &pid in pids {
            let mut known = before.remove(&pid).unwrap_or_default();
            let activity = self.activity(pid);
            let has_run = activity.is_none() || activity != known.activity;
            if (has_run && known.not_before.is_none_or(|at| at <= now)) || known.at_latest.is_some_and(|at| at <= now) {
                // A change within one tick of a file's time would not show, so every change is looked at twice.
                let pause = if has_run { Duration::ZERO } else { RECHECK.mul_f32(0.5 + (pid % 64) as f32 / 64.0) };
                known = Known { activity, at_latest: (!self.has_our_pids).then(|| now + pause), ..self.scan(pid, now) };
            }
            self.known.insert(pid, known);
        }
    }

    pub fn descriptors(&self) -> impl Iterator<Item = (u32, &Descriptor)> {
        self.known.iter().flat_map(|(&pid, known)| known.descriptors.iter().map(move |descriptor| (pid, descriptor)))
    }

    /// The processes that have a node open whose driver lists them by itself.
    pub fn vendor_users(&self) -> impl Iterator<Item = u32> {
        self.known.iter().filter(|(_, known)| known.has_vendor_node).map(|(&pid, _)| pid)
    }

    pub fn fdinfo(&self, pid: u32, descriptor: &Descriptor) -> Option<String> {
        self.proc.join(format!("{pid}/fdinfo/{}", descriptor.number)).text()
    }

    /// How many processes could not be looked into.
    pub fn hidden(&self) -> usize {
        self.known.values().filter(|known| known.is_hidden).count()
    }

    pub fn is_complete(&self) -> bool {
        self.is_listable && self.shows_host && self.hidden() == 0 && !self.was_saved_in_part
    }

    pub fn identify(&self, pid: u32) -> Identity {
        Identity::read(&self.proc.join(pid.to_string()))
    }

    /// Whether a pid that a driver gave means this process. Drivers give the host's pids, as a rule.
    pub fn is_same_process(&self, pid: u32) -> bool {
        self.known.get(&pid).is_some_and(|known| self.shows_host || known.has_vendor_node)
    }

    fn activity(&self, pid: u32) -> Option<u64> {
        if self.has_our_pids {
            return cpu_clock::of_process(pid);
        }
        // The folder's size counts a live process's descriptors, and its time shows changes to a plain tree.
        let folder = self.proc.path().join(pid.to_string());
        let descriptors = fs::metadata(folder.join("fd")).ok()?;
        let mut hash = DefaultHasher::new();
        descriptors.len().hash(&mut hash);
        match self.is_live {
            true => fs::read(folder.join("schedstat")).ok().hash(&mut hash),
            false => (descriptors.ino(), descriptors.ctime(), descriptors.ctime_nsec()).hash(&mut hash),
        }
        Some(hash.finish())
    }

    fn scan(&self, pid: u32, now: Instant) -> Known {
        let folder = self.proc.join(format!("{pid}/fd"));
        let is_refusal = |error: &io::Error| error.kind() == io::ErrorKind::PermissionDenied;
        let mut known = Known::default();
        let entries = fs::read_dir(folder.path()).inspect_err(|error| known.is_hidden = is_refusal(error));
        for (index, entry) in entries.into_iter().flatten().flatten().enumerate() {
            known.not_before = (index >= CROWDED).then(|| now + CROWDED_PAUSE);
            match fs::read_link(entry.path()) {
                Ok(target) if target.starts_with("/dev") => {
                    self.examine(&folder.join(entry.file_name()), &target, &mut known)
                }
                Err(error) if is_refusal(&error) => return Known { is_hidden: true, ..known },
                _ => {}
            }
        }
        known.descriptors.sort_by_key(|descriptor| descriptor.number);
        known
    }

    fn examine(&self, link: &Node, target: &Path, known: &mut Known) {
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(" (deleted)");
        if name == "null" || target.starts_with("/dev/pts") {
            return;
        }
        let is_vendor_node = name.starts_with("nvidia") || name == "kfd" || name == "galcore";
        let file = self.is_live.then(|| fs::metadata(link.path()).ok()).flatten();
        let number = file.filter(|file| file.file_type().is_char_device()).map(|file| file.rdev());
        let number = number.filter(|&number| [DRM_MAJOR, ACCEL_MAJOR].contains(&major(number)));
        let is_client = number.is_some() || target.starts_with("/dev/dri") || target.starts_with("/dev/accel");
        // Read again through the tree, so that a saved one has the links that matter and no others.
        if (is_client || is_vendor_node) && link.link().is_some() {
            known.has_vendor_node |= is_vendor_node;
            let device_number = number.map(|number| format!("{}:{}", major(number), minor(number)));
            let descriptor = link.name().parse().map(|number| Descriptor { number, node: name.into(), device_number });
            known.descriptors.extend(descriptor.ok().filter(|_| is_client));
        }
    }
}

fn pids(proc: &Node) -> Option<Vec<u32>> {
    let entries = fs::read_dir(proc.path()).ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}
