//! Samples the whole machine.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use gpuscope_system::processes::Processes;
use gpuscope_system::{Device, Drivers, Extras, Node, PowerState};

use crate::Snapshot;
use crate::clients::{self, DeviceClients};
use crate::tracker::{Context, Tracker};

pub struct Monitor {
    root: Node,
    pub(crate) drivers: Drivers,
    pub(crate) processes: Processes,
    /// As of the latest sample.
    pub(crate) devices: Vec<Device>,
    has_sysfs: bool,
    trackers: BTreeMap<String, Tracker>,
    sampled_at: Option<Instant>,
    clock: Box<dyn Fn() -> Instant + Send>,
}

impl Monitor {
    pub fn new(root: &Node, extras: Extras) -> Self {
        Self::with_clock(root, extras, Instant::now)
    }

    pub fn with_clock(root: &Node, extras: Extras, clock: impl Fn() -> Instant + Send + 'static) -> Self {
        Self {
            root: root.clone(),
            drivers: Drivers::new(root, extras),
            processes: Processes::new(root),
            devices: Vec::new(),
            has_sysfs: false,
            trackers: BTreeMap::new(),
            sampled_at: None,
            clock: Box::new(clock),
        }
    }

    /// See [`Drivers::open_counters`].
    pub fn open_counters(&mut self) {
        self.drivers.open_counters();
    }

    /// The figures since the previous sample. The first has no rates.
    pub fn sample(&mut self) -> Snapshot {
        self.processes.refresh((self.clock)());
        self.snapshot()
    }

    /// As [`Monitor::sample`], looking at the descriptors of those processes only.
    pub(crate) fn sample_among(&mut self, pids: &[u32]) -> Snapshot {
        self.processes.refresh_among(pids, (self.clock)());
        self.snapshot()
    }

    /// The counters of those processes' clients, by device, without reading any device.
    pub(crate) fn clients_among(&mut self, pids: &[u32]) -> BTreeMap<String, DeviceClients> {
        self.processes.refresh_among(pids, (self.clock)());
        let is_asleep = |device: &Device| device.power().state == PowerState::Asleep;
        clients::gather(&self.processes, &mut self.devices, self.has_sysfs, is_asleep, &self.clock)
    }

    fn snapshot(&mut self) -> Snapshot {
        let now = (self.clock)();
        let is_resting = |device: &Device| self.trackers.get(&device.id).is_some_and(|known| known.rest.is_on(now));
        self.devices = self.drivers.devices(is_resting);
        let is_left_alone = |device: &Device| is_resting(device) || device.power().state == PowerState::Asleep;
        self.has_sysfs = ["sys/class/drm", "sys/class/accel"].iter().any(|class| self.root.at(class).exists());
        let mut clients =
            clients::gather(&self.processes, &mut self.devices, self.has_sysfs, is_left_alone, &self.clock);
        self.trackers.retain(|id, _| self.devices.iter().any(|device| device.id == *id));

        let previous = self.sampled_at.replace(now);
        let mut snapshot = Snapshot {
            schema: 1,
            time_unix_ms: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            interval_ns: previous.map_or(0, |previous| (now - previous).as_nanos() as u64),
            processes_complete: self.processes.is_complete(),
            ..Snapshot::default()
        };
        let mut context = Context { drivers: &mut self.drivers, processes: &self.processes, clock: &self.clock, now };
        for device in &self.devices {
            let clients = clients.remove(&device.id).unwrap_or_default();
            let (figures, processes) =
                self.trackers.entry(device.id.clone()).or_default().sample(device, clients, &mut context);
            snapshot.devices.push(figures);
            snapshot.processes.extend(processes);
        }
        let resting = self.devices.iter().filter(|device| self.trackers[&device.id].rest.is_on(now));
        resting.for_each(|device| self.drivers.nvidia.let_go(device));
        snapshot
    }
}
