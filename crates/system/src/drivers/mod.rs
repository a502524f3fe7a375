//! A module per driver. Each adds what it knows to a [`Reading`], and any driver gets the generic parts.

mod amdgpu;
mod counters;
pub mod galcore;
mod hwmon;
mod intel;
pub mod mali;
pub mod nvidia;
mod soc;

pub use self::amdgpu::gpu_metrics;
use self::counters::Counters;
use self::galcore::Galcore;
use self::nvidia::Nvidia;
use crate::names::PciNames;
use crate::{Device, Node, PowerState, Reading, discover};

/// Figures that cost the device something, and so must be asked for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extras {
    pub galcore_load: bool,
    pub galcore_registers: bool,
    /// xe's PMU, which raises the power that a lightly loaded GPU draws.
    pub xe_counters: bool,
}

pub struct Drivers {
    root: Node,
    names: PciNames,
    counters: Counters,
    pub galcore: Galcore,
    pub nvidia: Nvidia,
}

impl Drivers {
    pub fn new(root: &Node, extras: Extras) -> Self {
        let (galcore, nvidia) = (Galcore::new(root, extras), Nvidia::new(!root.is_saved()));
        let counters = Counters::new(root, extras.xe_counters);
        Self { root: root.clone(), names: PciNames::default(), counters, galcore, nvidia }
    }

    /// Opens the PMUs now, for a caller that is about to give up the capability. It starts no thread.
    pub fn open_counters(&mut self) {
        for device in discover::discover(&self.root, &mut self.names) {
            self.counters.read(&device, false, &mut Reading::default());
        }
    }

    /// The devices that are there now. Those that are asleep or `resting` are left alone.
    pub fn devices(&mut self, is_resting: impl Fn(&Device) -> bool) -> Vec<Device> {
        let mut devices = discover::discover(&self.root, &mut self.names);
        self.galcore.complete(&mut devices);
        self.nvidia.complete(&mut devices, |device| is_resting(device) || device.power().state == PowerState::Asleep);
        devices.sort_by(|a, b| a.id.cmp(&b.id));
        self.counters.keep_only(&devices);
        devices
    }

    /// Unless it `may_touch` the device, it reads only what neither wakes it nor restarts its idle timer.
    pub fn read(&mut self, device: &Device, may_touch: bool) -> Reading {
        let mut reading = Reading::default();
        let touched = device.folder.as_ref().filter(|_| may_touch);
        touched.into_iter().for_each(|folder| hwmon::read(folder, &mut reading));
        match &*device.driver {
            "amdgpu" => amdgpu::read(device, may_touch, &mut reading),
            "i915" | "xe" | "intel_vpu" if may_touch => intel::read(device, &mut reading),
            "nvidia" if may_touch => self.nvidia.read(device, &mut reading),
            "galcore" => self.galcore.read(&mut reading),
            "panfrost" | "panthor" => mali::read(device, &mut reading),
            _ => {}
        }
        if !device.is_pci {
            soc::read(&self.root, device, may_touch, &mut reading);
        }
        self.counters.read(device, may_touch, &mut reading);
        reading
    }
}

impl Device {
    /// Whether reading its sensors keeps it awake. Those of GPUs within an SoC are the kernel's own bookkeeping.
    pub fn is_kept_awake_by_polling(&self) -> bool {
        self.is_pci
    }

    pub fn lacks_tracepoints(&self) -> bool {
        ["nvidia", "galcore"].contains(&&*self.driver)
    }

    /// xe asks the hardware for a client's cycles.
    pub fn is_woken_by_fdinfo(&self) -> bool {
        self.driver == "xe"
    }
}
