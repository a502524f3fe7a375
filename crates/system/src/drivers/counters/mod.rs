//! Figures from perf PMUs, for users who may count a whole device. Others get what sysfs and fdinfo give.

mod i915;
mod platform;
mod xe;

use std::collections::BTreeMap;

use self::i915::I915;
use self::platform::Platform;
use self::xe::Xe;
use crate::perf::{Counter, Pmu};
use crate::{Device, Node, Reading};

enum Own {
    I915(I915),
    Xe(Xe),
}

pub struct Counters {
    root: Node,
    may_hold_awake: bool,
    /// By device.
    own: BTreeMap<String, Option<Own>>,
    platform: Option<Platform>,
}

impl Counters {
    pub fn new(root: &Node, may_hold_awake: bool) -> Self {
        Self { root: root.clone(), may_hold_awake, own: BTreeMap::new(), platform: None }
    }

    /// An open event keeps its driver's module loaded.
    pub fn keep_only(&mut self, devices: &[Device]) {
        self.own.retain(|id, _| devices.iter().any(|device| device.id == *id));
    }

    pub fn read(&mut self, device: &Device, may_touch: bool, reading: &mut Reading) {
        let pmus = || Pmu::all(&self.root).into_iter().filter(Pmu::is_of_this_kernel);
        let own = self.own.entry(device.id.clone()).or_insert_with(|| {
            let pmu = || pmus().find(|pmu| pmu.belongs_to(device));
            match &*device.driver {
                "i915" => I915::open(&pmu()?).map(Own::I915),
                "xe" if self.may_hold_awake => pmu().map(Xe::new).map(Own::Xe),
                _ => None,
            }
        });
        match own {
            Some(Own::I915(i915)) => i915.read(reading),
            Some(Own::Xe(xe)) => xe.read(may_touch, reading),
            None => {}
        }
        if device.is_within_intel_cpu() || !device.is_pci {
            let platform = self.platform.get_or_insert_with(|| Platform::open(&self.root, &pmus().collect::<Vec<_>>()));
            platform.read(device, reading);
        }
    }
}

fn open(pmu: &Pmu, terms: &str) -> Option<Counter> {
    Counter::whole_device(&pmu.event(terms).ok()?).ok()
}
