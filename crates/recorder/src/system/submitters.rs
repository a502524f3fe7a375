//! Finds out whose a job is and on which device, while its submitter still lives.

use std::time::{Duration, Instant};

use gpuscope_ktrace::DeviceHint;
use gpuscope_system::processes::Processes;
use gpuscope_system::{Device, Node};
use rustc_hash::FxHashMap;

use crate::transcribe::Transcriber;

/// A process may call `exec` or open another GPU, and a thread's id may come again.
const FRESH: Duration = Duration::from_millis(500);

struct Submitter {
    pid: u32,
    row: u32,
    /// The GPUs that it has open, by their places in the list. Looked up only if there is a choice.
    devices: Option<Vec<usize>>,
    met_at: Instant,
}

pub struct Submitters {
    devices: Vec<Device>,
    processes: Processes,
    by_thread: FxHashMap<u32, Submitter>,
}

impl Submitters {
    pub fn new(root: &Node, devices: Vec<Device>) -> Self {
        Self { devices, processes: Processes::new(root), by_thread: FxHashMap::default() }
    }

    pub fn meet(&mut self, pid: u32, tid: u32, rows: &mut Transcriber) {
        if self.by_thread.get(&tid).is_none_or(|known| known.pid != pid || known.met_at.elapsed() > FRESH) {
            let row = rows.processes.of_pid(pid, self.processes.identify(pid).name, &mut rows.journal);
            self.by_thread.insert(tid, Submitter { pid, row, devices: None, met_at: Instant::now() });
        }
    }

    pub fn process_of(&self, tid: u32) -> Option<u32> {
        self.by_thread.get(&tid).map(|submitter| submitter.row)
    }

    /// Its key and its name. Before Linux 6.17 the scheduler's events do not say which device they mean.
    pub fn device<'a>(&'a mut self, hint: DeviceHint<'a>, thread: Option<u32>) -> (&'a str, Option<&'a str>) {
        let Self { devices, processes, by_thread } = self;
        let fits = |index: &usize| match hint {
            DeviceHint::Name(name) => devices[*index].id == name,
            DeviceHint::Minor(minor) => devices[*index].has_node(&format!("card{minor}")),
            DeviceHint::Driver(driver) => devices[*index].driver == driver,
            DeviceHint::Unknown => true,
        };
        let opened = || {
            let Submitter { pid, devices: open, .. } = by_thread.get_mut(&thread?)?;
            let open = open.get_or_insert_with(|| {
                processes.refresh_among(&[*pid], Instant::now());
                let has = |index: &usize| {
                    processes.descriptors().any(|(_, descriptor)| devices[*index].is_behind(descriptor))
                };
                (0..devices.len()).filter(has).collect()
            });
            only(open.iter().copied().filter(fits))
        };
        match (only((0..devices.len()).filter(fits)).or_else(opened).map(|index| &devices[index]), hint) {
            (Some(device), _) => (&device.id, device.name.as_deref().or(Some(&device.driver))),
            (None, DeviceHint::Name(name)) => (name, None),
            (None, _) => ("unknown", None),
        }
    }
}

fn only(mut items: impl Iterator<Item = usize>) -> Option<usize> {
    items.next().filter(|_| items.next().is_none())
}
