//! NVIDIA's driver, which tells nothing through sysfs or fdinfo. Any use of its library wakes the device.

#[allow(unsafe_code)]
mod nvml;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use libloading::Library;

use self::nvml::{Handle, Number, Nvml, Pair, Selected, Status};
use crate::reading::named_bits;
use crate::{Device, ListedProcess, Pool, Quantity, Reading, Usage};

/// The driver may be installed or loaded while we run.
const RETRY: Duration = Duration::from_secs(30);
const CLOCKS: [(&str, u32); 3] = [("core", 0), ("memory", 2), ("video", 3)];
/// Bit 0, an idle GPU, is no throttling.
const THROTTLE_BITS: [(u32, &str); 8] = [
    (1, "application_clocks"),
    (2, "power_cap"),
    (3, "hardware_slowdown"),
    (4, "sync_boost"),
    (5, "thermal_software"),
    (6, "thermal_hardware"),
    (7, "power_brake"),
    (8, "display_clock"),
];

/// Why NVML gives nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("libnvidia-ml.so.1 was not found")]
    NoLibrary,
    #[error("NVML did not start: {}", nvml::describe(*.0))]
    Refused(Status),
}

#[derive(Default)]
struct Session {
    handles: BTreeMap<String, Result<Handle, Status>>,
    has_listed_all: bool,
    nvml: Option<Nvml>,
}

#[derive(Default)]
pub struct Nvidia {
    is_wanted: bool,
    library: Option<&'static Library>,
    failure: Option<(Problem, Instant)>,
    session: Session,
    /// These outlast a session: the name of each device, and the time of its latest process sample.
    names: BTreeMap<String, String>,
    sampled_until: BTreeMap<String, u64>,
}

impl Nvidia {
    pub(super) fn new(is_wanted: bool) -> Self {
        Self { is_wanted, ..Self::default() }
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.failure.as_ref().map(|(problem, _)| problem)
    }

    pub fn has_started(&self) -> bool {
        self.library.is_some() && self.failure.is_none()
    }

    /// Names the devices that sysfs lists, and adds those that it does not, as under WSL or gVisor.
    pub(super) fn complete(&mut self, devices: &mut Vec<Device>, is_left_alone: impl Fn(&Device) -> bool) {
        let ours = devices.iter().filter(|device| device.driver == "nvidia");
        let (left_alone, awake): (Vec<_>, Vec<_>) = ours.partition(|device| is_left_alone(device));
        left_alone.iter().for_each(|device| self.let_go(device));
        if left_alone.is_empty() || !awake.is_empty() {
            self.start();
        }
        if let Session { handles, has_listed_all, nvml: Some(nvml) } = &mut self.session {
            // Asking for a device by its index could wake it.
            if left_alone.is_empty() && !std::mem::replace(has_listed_all, true) {
                for index in 0..nvml.count().unwrap_or(0).min(1024) {
                    let handle = nvml.by_index(index);
                    let address = handle.ok().and_then(|handle| nvml.address(handle));
                    if address.is_some() || awake.is_empty() {
                        handles.insert(address.unwrap_or(format!("nvidia{index}")), handle);
                    }
                }
            }
            for device in awake {
                handles.entry(device.id.clone()).or_insert_with(|| nvml.by_address(&device.id));
            }
            for (id, handle) in handles.iter() {
                if !self.names.contains_key(id) {
                    self.names.extend(handle.ok().and_then(|handle| nvml.name(handle)).map(|name| (id.clone(), name)));
                }
                if !devices.iter().any(|known| known.id == *id) {
                    devices.push(Device { id: id.clone(), driver: "nvidia".into(), is_pci: true, ..Device::default() });
                }
            }
        }
        for device in devices {
            device.name = self.names.get(&device.id).cloned().or(device.name.take());
        }
    }

    /// Only ending the session lets go of a device.
    pub fn let_go(&mut self, device: &Device) {
        if self.session.handles.contains_key(&device.id) {
            self.session = Session::default();
        }
    }

    fn start(&mut self) {
        if !self.is_wanted
            || self.session.nvml.is_some()
            || self.failure.as_ref().is_some_and(|(_, at)| at.elapsed() < RETRY)
        {
            return;
        }
        self.library = self.library.or_else(|| nvml::load().ok());
        match self.library.ok_or(Problem::NoLibrary).and_then(|library| Nvml::init(library).map_err(Problem::Refused)) {
            Ok(nvml) => (self.session.nvml, self.failure) = (Some(nvml), None),
            Err(problem) => self.failure = Some((problem, Instant::now())),
        }
    }

    pub(super) fn read(&mut self, device: &Device, reading: &mut Reading) {
        let (Some(nvml), Some(&handle)) = (&self.session.nvml, self.session.handles.get(&device.id)) else {
            reading.is_held = true;
            return reading.notes.extend(self.problem().map(|problem| format!("{problem}; see gpuscope doctor.")));
        };
        let load = handle.and_then(|handle| nvml.utilisation(handle));
        let handle = match handle
            .and_then(|handle| if load == Err(nvml::GPU_LOST) { Err(nvml::GPU_LOST) } else { Ok(handle) })
        {
            Ok(handle) => handle,
            Err(status) => {
                (reading.is_lost, reading.is_held) = (true, true);
                return reading.notes.push(format!("NVML cannot read it: {}.", nvml::describe(status)));
            }
        };
        let share = |percent: u32| Usage::percent(Some(percent.into()));
        reading.busy = Some((load.map_or(Usage::Unknown, |[busy, _]| share(busy)), "driver"));
        reading.engines.extend(load.ok().map(|[busy, _]| ("sm".into(), share(busy))));
        reading.units.extend(load.ok().map(|[_, memory]| ("memory_controller".into(), share(memory))));
        for (name, function) in [("enc", Pair::EncoderUtilization), ("dec", Pair::DecoderUtilization)] {
            reading.engines.extend(nvml.first_of_two(function, handle).map(|percent| (name.into(), share(percent))));
        }
        reading.memory.push(pool(nvml, handle, "vram".into()));
        read_sensors(nvml, handle, reading);
        let instances = mig_instances(nvml, handle, reading);
        let mut processes = processes(nvml, handle, &instances, reading);
        add_samples(nvml, handle, &mut processes, self.sampled_until.entry(device.id.clone()).or_default());
        reading.processes = processes;
    }
}

fn pool(nvml: &Nvml, handle: Handle, name: String) -> Pool {
    let [used, total] = nvml.memory(handle).unwrap_or_default();
    Pool { name, used, total }
}

fn read_sensors(nvml: &Nvml, handle: Handle, reading: &mut Reading) {
    for (name, domain) in CLOCKS {
        let mhz = nvml.selected(Selected::ClockInfo, handle, domain);
        reading.sense(Quantity::Clock, name, mhz.map(|mhz| f64::from(mhz) * 1e6));
    }
    let watts = |function| nvml.number(function, handle).map(|milliwatts| f64::from(milliwatts) / 1000.0);
    reading.sense_if_known(Quantity::Power, "board", watts(Number::PowerUsage));
    reading.sense_if_known(Quantity::PowerLimit, "board", watts(Number::EnforcedPowerLimit));
    reading.sense_if_known(Quantity::Energy, "board", nvml.energy(handle).map(|milli| milli as f64 / 1000.0));
    reading.sense_if_known(Quantity::Temperature, "gpu", nvml.temperature(handle).map(f64::from));
    reading.sense_if_known(Quantity::FanDuty, "fan", nvml.number(Number::FanSpeed, handle).map(f64::from));
    reading.throttle_reasons = nvml.clock_event_reasons(handle).map(|bits| named_bits(bits, &THROTTLE_BITS));
}

fn instance_name((gpu, compute): (u32, u32)) -> String {
    format!("gi{gpu}/ci{compute}")
}

fn mig_instances(nvml: &Nvml, device: Handle, reading: &mut Reading) -> Vec<(Handle, String)> {
    if nvml.first_of_two(Pair::MigMode, device) != Some(1) {
        return Vec::new();
    }
    reading.is_held = true;
    reading.notes.push("Under MIG the driver gives no busy share.".into());
    let instance = |index| {
        let handle = nvml.mig_instance(device, index).ok()?;
        let ids = nvml.number(Number::GpuInstanceId, handle).zip(nvml.number(Number::ComputeInstanceId, handle));
        Some((handle, ids.map_or(format!("mig{index}"), instance_name)))
    };
    let instances: Vec<_> =
        (0..nvml.number(Number::MaxMigDeviceCount, device).unwrap_or(0).min(64)).filter_map(instance).collect();
    reading.instances = instances.iter().map(|(handle, name)| pool(nvml, *handle, name.clone())).collect();
    instances
}

fn processes(nvml: &Nvml, device: Handle, instances: &[(Handle, String)], reading: &mut Reading) -> Vec<ListedProcess> {
    let mut found = BTreeMap::<u32, ListedProcess>::new();
    let mut has_answer = false;
    // Under MIG only a privileged caller gets processes from the whole device.
    let sources = [(device, None)].into_iter().chain(instances.iter().map(|(handle, name)| (*handle, Some(name))));
    for (handle, instance) in sources {
        let lists = ["Compute", "MPSCompute", "Graphics"].map(|kind| nvml.processes(kind, handle));
        has_answer |= lists.iter().any(Option::is_some);
        reading.is_held |= lists[..2].iter().flatten().any(|computing| !computing.is_empty());
        for running in lists.into_iter().flatten().flatten() {
            let process =
                found.entry(running.pid).or_insert(ListedProcess { pid: running.pid, ..ListedProcess::default() });
            process.instance = running.instance.map(instance_name).or(instance.cloned()).or(process.instance.take());
            // Each list that has the process gives all of its memory.
            if let Some(bytes) = running.bytes {
                let known = process.client.regions.entry("vram".into()).or_default();
                *known = bytes.max(*known);
            }
        }
    }
    if !has_answer {
        reading.notes.push("NVML does not list its processes.".into());
    }
    found.into_values().collect()
}

fn add_samples(nvml: &Nvml, device: Handle, processes: &mut [ListedProcess], sampled_until: &mut u64) {
    let mut samples = match nvml.process_samples(device, *sampled_until) {
        Ok(samples) => samples,
        Err(nvml::NOT_FOUND) => Vec::new(),
        Err(_) => return,
    };
    samples.retain(|sample| sample.time > *sampled_until && sample.sm.max(sample.encoder).max(sample.decoder) <= 100);
    *sampled_until = samples.iter().map(|sample| sample.time).max().unwrap_or(*sampled_until);
    for process in processes {
        let own: Vec<_> =
            samples.iter().filter(|sample| sample.pid == process.pid).map(|s| [s.sm, s.encoder, s.decoder]).collect();
        // A process that did nothing has no sample.
        let mean =
            |engine: usize| f64::from(own.iter().map(|shares| shares[engine]).sum::<u32>()) / own.len().max(1) as f64;
        let engines = ["sm", "enc", "dec"].into_iter().enumerate();
        process.client.engines = engines.map(|(engine, name)| (name.into(), Usage::Percent(mean(engine)))).collect();
    }
}
