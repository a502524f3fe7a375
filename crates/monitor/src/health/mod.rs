//! What works on this machine, and the fix for what does not. The field names are the keys of `doctor --json`.

mod access;
mod devices;
mod kernel;
mod perf;

use std::time::Duration;

use gpuscope_system::{Extras, Node};
use serde::Serialize;

use crate::{Monitor, Snapshot};

/// Long enough for counters to show a rate.
const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Limited,
    Missing,
}

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub id: String,
    pub status: Status,
    pub found: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn ok(id: &str, found: impl Into<String>) -> Self {
        Self { id: id.into(), status: Status::Ok, found: found.into(), fix: None }
    }

    pub fn limited(id: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { id: id.into(), status: Status::Limited, found: found.into(), fix: Some(fix.into()) }
    }

    pub fn missing(id: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Missing, ..Self::limited(id, found, fix) }
    }
}

/// What the checks look at.
struct Machine<'a> {
    root: &'a Node,
    monitor: Monitor,
    snapshot: Snapshot,
    in_container: bool,
}

impl Machine<'_> {
    fn has_driver(&self, driver: &str) -> bool {
        self.monitor.devices.iter().any(|device| device.driver == driver)
    }
}

/// Samples the machine as `top` would, and checks it. Nothing is woken or written.
pub fn examine(root: &Node) -> (Vec<Check>, Snapshot) {
    let mut monitor = Monitor::new(root, Extras::default());
    if !monitor.sample().devices.is_empty() {
        std::thread::sleep(INTERVAL);
    }
    let snapshot = monitor.sample();
    let marks = [".dockerenv", "run/.containerenv"].iter().any(|mark| root.at(mark).exists());
    let in_container = marks || (root.is_local() && !monitor.processes.shows_host && !access::hides_pids(root));
    let machine = Machine { root, monitor, snapshot, in_container };
    let mut checks = vec![devices::gpus(&machine)];
    checks.extend(devices::each(&machine));
    checks.extend(devices::nvml(&machine));
    checks.extend(devices::galcore(&machine));
    checks.extend(access::device_nodes(&machine));
    checks.extend([access::processes(&machine), access::container(&machine), access::debugfs(&machine)]);
    checks.push(perf::level(&machine));
    checks.extend(
        [perf::gpu_pmus(&machine), perf::kernel_jobs(&machine), perf::i915_tracepoints(&machine)].into_iter().flatten(),
    );
    checks.extend([kernel::configuration(&machine), kernel::clock_source(&machine)]);
    (checks, machine.snapshot)
}
