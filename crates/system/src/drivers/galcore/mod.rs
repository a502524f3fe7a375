//! Vivante's vendor driver, on NXP's i.MX. `dump_trigger` is never read: that would dump the GPU to the kernel's log.

mod files;
#[allow(unsafe_code)]
mod ioctl;
mod registers;

use self::files::CoreInfo;
pub use self::ioctl::is_checked_release;
use self::registers::Sampler;
use crate::{Core, Device, Extras, Node, Quantity, Reading, Usage};

/// What the harmless stand-in for load is called.
pub const POWERED_ON: &str = "powered_on_time";
const DRIVER_FOLDER: &str = "sys/bus/platform/drivers/galcore";

pub struct Galcore {
    root: Node,
    extras: Extras,
    /// Started at the first reading, if it was asked for.
    sampler: Option<Result<Sampler, String>>,
}

impl Galcore {
    pub(super) fn new(root: &Node, extras: Extras) -> Self {
        Self { root: root.clone(), extras, sampler: None }
    }

    /// The folder with the driver's statistics, if we can read it. Built without debugfs, it uses the device's.
    pub fn statistics(&self) -> Option<Node> {
        let devices = self.root.at(DRIVER_FOLDER).children();
        let has_files =
            |folder: &Node| ["info", "meminfo", "idle", "clients"].iter().any(|file| folder.join(file).exists());
        [self.root.at("sys/kernel/debug/gc")].into_iter().chain(devices).find(has_files)
    }

    /// Such as `6.4.11.p2.745085`.
    pub fn release(&self) -> Option<String> {
        Some(self.statistics()?.join("version").text()?.split_whitespace().next()?.into())
    }

    pub fn parameter(&self, name: &str) -> Option<u64> {
        self.root.at("sys/module/galcore/parameters").join(name).number()
    }

    fn cores(&self) -> Vec<CoreInfo> {
        self.statistics()
            .and_then(|folder| folder.join("info").text())
            .map(|info| files::cores(&info))
            .unwrap_or_default()
    }

    /// The driver is one device, whatever DRM nodes it has added.
    pub(super) fn complete(&self, devices: &mut Vec<Device>) {
        let nodes: Vec<_> = devices.extract_if(.., |device| device.driver == "galcore").collect();
        let is_loaded = ["sys/module/galcore", DRIVER_FOLDER].iter().any(|path| self.root.at(path).exists());
        if is_loaded || !nodes.is_empty() || self.statistics().is_some() {
            let model = self.cores().first().map(|core| format!("Vivante {}", core.model()));
            devices.push(Device {
                id: "galcore".into(),
                driver: "galcore".into(),
                name: Some(model.unwrap_or("Vivante".into())),
                nodes: nodes.into_iter().flat_map(|device| device.nodes).collect(),
                ..Device::default()
            });
        }
    }

    pub(super) fn read(&mut self, reading: &mut Reading) {
        let (folder, cores) = (self.statistics(), self.cores());
        let text = |name: &str| folder.as_ref()?.join(name).text();
        if folder.is_none() {
            reading.notes.push("Load and memory are in debugfs, which takes root; see gpuscope doctor.".into());
        }
        reading.cores = cores.iter().map(|core| Core { name: core.name.clone(), model: core.description() }).collect();
        reading.memory = text("meminfo").map(|meminfo| files::pools(&meminfo)).unwrap_or_default();
        // 5.0 has no `vidmem`. Its `database` is long, and reading it clears an idle time that nothing else uses.
        let has_vidmem = folder.as_ref().is_some_and(|folder| folder.join("vidmem").exists());
        let memory = text(if has_vidmem { "vidmem" } else { "database" });
        reading.processes = files::processes(&text("clients").unwrap_or_default(), &memory.unwrap_or_default());
        reading.processes.retain(|process| self.sampler.is_none() || process.pid != std::process::id());

        let loads = self.extras.galcore_load.then(|| text("load").map(|load| files::loads(&load)).unwrap_or_default());
        self.read_load(&cores, loads, || text("idle"), reading);
        if self.extras.galcore_load {
            files::measured_clocks(&text("clk").unwrap_or_default(), &cores, reading);
        }
        let governor = ["gpu_govern", "gpu_mode"].iter().find_map(|file| self.root.at(DRIVER_FOLDER).join(file).text());
        governor.into_iter().for_each(|modes| files::governor(&modes, reading));
        reading.promote(Quantity::Clock, "core");
        if self.extras.galcore_registers {
            let release = self.release();
            match self.sampler.get_or_insert_with(|| Sampler::start(&self.root, release.as_deref(), cores.first())) {
                Ok(sampler) => sampler.take(reading),
                Err(reason) => reading.notes.push(format!("Registers cannot be read: {reason}.")),
            }
        }
    }

    fn read_load(
        &self,
        cores: &[CoreInfo],
        loads: Option<Vec<(u32, Usage)>>,
        idle: impl Fn() -> Option<String>,
        reading: &mut Reading,
    ) {
        reading.engines = cores.iter().map(|core| (core.name.clone(), Usage::Unknown)).collect();
        match loads {
            Some(loads) if !loads.is_empty() => {
                for (index, load) in loads {
                    match cores.iter().position(|core| core.index == index) {
                        Some(place) => reading.engines[place].1 = load,
                        None => reading.engines.push((format!("core{index}"), load)),
                    }
                }
                return reading.notes.push("The driver's load wraps around above about 43% at 1 GHz.".into());
            }
            Some(_) => reading.notes.push("The true load needs release 6.4.11 and a core that counts cycles.".into()),
            None => {}
        }
        if self.parameter("powerManagement") == Some(0) {
            reading.notes.push("With powerManagement=0 the GPU is always on, so powered-on time shows no load.".into());
        } else if let Some(idle) = idle() {
            reading.busy = Some((files::powered_on(&idle), POWERED_ON));
            reading.notes.push("Busy is only the time that the first core was powered on.".into());
        }
    }
}
