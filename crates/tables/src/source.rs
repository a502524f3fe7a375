//! The recording that rows are read from, and whose each of them is.

use std::sync::OnceLock;

use gpuscope_analysis::findings::Site;
use gpuscope_analysis::rows::all;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Definitions, KernelLine, Reader, Work};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Source<'a> {
    pub reader: &'a Reader,
    pub selection: &'a Selection,
    pub names: Names<'a>,
    owners: FxHashMap<Of, Owner<'a>>,
    launches: OnceLock<FxHashMap<u64, Launch>>,
    sites: OnceLock<FxHashMap<u32, Site>>,
}

/// What rows of `kernel_lines` take from their row of `work`. One is held for each instrumented launch.
pub struct Launch {
    pub queue: u32,
    pub name: Option<u32>,
    pub is_selected: bool,
}

/// The definition through which a row belongs to a process, a device or a host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Of {
    Process(u32),
    Thread(u32),
    Queue(u32),
    Metric(u32),
    Device(u32),
}

#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub process: Option<u32>,
    pub pid: Option<u32>,
    pub rank: Option<u32>,
    pub host: Option<&'a str>,
    pub tid: Option<u64>,
    pub device: Option<u32>,
    pub device_key: Option<&'a str>,
}

impl<'a> Owner<'a> {
    const NOBODY: Self =
        Self { process: None, pid: None, rank: None, host: None, tid: None, device: None, device_key: None };

    fn new(definitions: &'a Definitions, process: Option<u32>, device: Option<u32>) -> Self {
        let known_process = process.and_then(|id| definitions.processes.get(&id));
        let known_device = device.and_then(|id| definitions.devices.get(&id));
        let host = known_process.and_then(|process| process.host).or_else(|| known_device?.host);
        Self {
            process,
            pid: known_process.and_then(|process| process.pid),
            rank: known_process.and_then(|process| process.rank),
            host: host.and_then(|id| definitions.hosts.get(&id)).map(|host| host.name.as_str()),
            tid: None,
            device,
            device_key: known_device.map(|device| device.key.as_str()),
        }
    }
}

impl<'a> Source<'a> {
    pub fn new(reader: &'a Reader, selection: &'a Selection) -> Self {
        let all = reader.definitions();
        let owner = |process, device| Owner::new(all, process, device);
        let mut owners = FxHashMap::default();
        owners.extend(all.processes.keys().map(|&id| (Of::Process(id), owner(Some(id), None))));
        owners.extend(all.devices.keys().map(|&id| (Of::Device(id), owner(None, Some(id)))));
        owners.extend(all.queues.values().map(|one| (Of::Queue(one.id), owner(one.process, Some(one.device)))));
        owners.extend(all.metrics.values().map(|one| (Of::Metric(one.id), owner(one.process, one.device))));
        for thread in all.threads.values() {
            owners.insert(Of::Thread(thread.id), Owner { tid: thread.tid, ..owner(Some(thread.process), None) });
        }
        Self { reader, selection, names: Names::new(all), owners, launches: OnceLock::new(), sites: OnceLock::new() }
    }

    #[inline]
    pub fn owner(&self, of: Option<Of>) -> &Owner<'a> {
        of.and_then(|of| self.owners.get(&of)).unwrap_or(&Owner::NOBODY)
    }

    /// From the start of the recording. It keeps the order, which skipping blocks relies on.
    #[inline]
    pub fn relative(&self, time: u64) -> i64 {
        let origin = self.selection.origin;
        time.checked_signed_diff(origin).unwrap_or(if time > origin { i64::MAX } else { i64::MIN })
    }

    /// The frame of a stack that `dump` and the findings name. A join asks once for each call.
    pub fn site(&self, stack: u32) -> Option<&Site> {
        let stacks = self.names.definitions.stacks.keys();
        let find = || stacks.filter_map(|&id| Some((id, Site::of(id, &self.names)?))).collect();
        self.sites.get_or_init(find).get(&stack)
    }

    /// The launch that rows of `kernel_lines` name. They have no time and no process of their own.
    pub fn launch(&self, id: u64) -> Option<&Launch> {
        let reader = self.reader;
        let find = || {
            let lines = all::<KernelLine>(reader);
            let ids: FxHashSet<_> = lines.map(|line| line.work).collect();
            let work = all::<Work>(reader);
            let launch = |work: &Work| Launch {
                queue: work.queue,
                name: work.name,
                is_selected: self.selection.includes_work(work),
            };
            work.filter(|work| ids.contains(&work.id)).map(|work| (work.id, launch(&work))).collect()
        };
        self.launches.get_or_init(find).get(&id)
    }
}
