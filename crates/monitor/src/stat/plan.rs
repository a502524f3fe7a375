//! What is to be counted, looked up once for all runs.

use std::cell::LazyCell;

use gpuscope_system::perf::{BadEvent, Catalog, Event, Selector};
use gpuscope_system::{Device, Node};

use super::{Figure, Scope, Unit};

/// A figure that needs no perf event, and so no permission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Own {
    Duration,
    CpuTime,
    UserTime,
    SystemTime,
    GpuTime,
    GpuMemory,
    GpuBusy,
    GpuClock,
    GpuEnergy,
}

impl Own {
    /// The three with an underscore have perf's names.
    pub const ALL: [(Self, &str, Unit, Scope); 9] = [
        (Self::Duration, "duration_time", Unit::Ns, Scope::Process),
        (Self::CpuTime, "cpu-time", Unit::Ns, Scope::Process),
        (Self::UserTime, "user_time", Unit::Ns, Scope::Process),
        (Self::SystemTime, "system_time", Unit::Ns, Scope::Process),
        (Self::GpuTime, "gpu-time", Unit::Ns, Scope::Process),
        (Self::GpuMemory, "gpu-memory", Unit::Bytes, Scope::Process),
        (Self::GpuBusy, "gpu-busy", Unit::Ns, Scope::Device),
        (Self::GpuClock, "gpu-clock", Unit::Hz, Scope::Device),
        (Self::GpuEnergy, "gpu-energy", Unit::Joules, Scope::Device),
    ];

    pub fn figure(self, device: Option<&str>) -> Figure {
        let (_, name, unit, scope) = Self::ALL[self as usize];
        let figure = Figure::new(name, unit, scope, device);
        Figure { is_level: figure.is_level || [Self::GpuMemory, Self::Duration].contains(&self), ..figure }
    }
}

pub enum Item {
    Own(Own),
    Event { event: Event, device: Option<String>, joins_group: bool },
}

pub struct Plan {
    pub(super) root: Node,
    pub(super) items: Vec<Item>,
    /// The user has named them, so each gets a row.
    pub(super) is_explicit: bool,
}

impl Plan {
    /// With no selectors, it takes our own figures.
    pub fn new(root: &Node, selectors: &[Selector]) -> Result<Self, BadEvent> {
        let defaults = Own::ALL[1..].iter().filter(|_| selectors.is_empty());
        let mut items: Vec<_> = defaults.map(|&(own, ..)| Item::Own(own)).collect();
        // Only a perf event needs them, and finding devices reads the list of PCI names.
        let (catalog, devices) = (LazyCell::new(|| Catalog::new(root)), LazyCell::new(|| Device::in_sysfs(root)));
        for selector in selectors {
            if let Some(&(own, ..)) = Own::ALL.iter().find(|(_, name, ..)| *name == selector.text) {
                items.push(Item::Own(own));
                continue;
            }
            for event in catalog.resolve(selector)? {
                let device = device_of(&event, &catalog, &devices);
                items.push(Item::Event { event, device, joins_group: selector.joins_group });
            }
        }
        Ok(Self { root: root.clone(), items, is_explicit: !selectors.is_empty() })
    }

    pub(super) fn wants_any(&self, wanted: &[Own]) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Own(own) if wanted.contains(own)))
    }
}

pub fn device_of(event: &Event, catalog: &Catalog, devices: &[Device]) -> Option<String> {
    let is_counted = |device: &&Device| {
        catalog.pmu_of(event).is_some_and(|pmu| pmu.belongs_to(device))
            || (event.alias.as_deref() == Some("energy-gpu") && device.is_within_intel_cpu())
    };
    let gpu = devices.iter().find(is_counted).map(|device| device.id.clone());
    gpu.or(event.pmu.clone()).filter(|_| event.is_whole_device())
}

pub fn figure_of(event: &Event, device: Option<&str>) -> Figure {
    let scope = if event.is_whole_device() { Scope::Device } else { Scope::Process };
    Figure::new(&event.name, event.unit.into(), scope, device)
}
