//! Tries OpenCL and the probe.

use std::io::Write;

use anyhow::Result;
use gpuscope_monitor::Snapshot;
use gpuscope_monitor::health::Check;
use gpuscope_monitor::snapshot::{Device, State};
use gpuscope_system::Node;

use super::trial::{DEVICE, Trial};
use crate::print;

pub fn list_devices() -> Result<()> {
    let names = gpuscope_demo::device_names().map_err(|error| anyhow::anyhow!("{error}"))?;
    print::to_stdout(|out| names.iter().try_for_each(|name| writeln!(out, "{DEVICE}{name}")))
}

pub fn checks(root: &Node, snapshot: &Snapshot, may_wake: bool) -> [Check; 2] {
    let untried = |reason: &str, fix: &str| {
        ["opencl", "opencl_probe"].map(|id| Check::limited(id, format!("Not tried: {reason}"), fix))
    };
    if !root.is_local() {
        return untried("it cannot be told from a tree", "Run gpuscope doctor without --root, where the programs run.");
    }
    let is_off = |device: &Device| {
        device.state == State::Asleep || (device.driver == "galcore" && device.busy_percent == Some(0.0))
    };
    if !may_wake && snapshot.devices.iter().any(is_off) {
        return untried("loading OpenCL would wake a sleeping GPU", "gpuscope doctor --wake tries it.");
    }
    let trial = match Trial::run("opencl", "an OpenCL driver") {
        Ok(trial) => trial,
        Err(error) => {
            return untried(&format!("{error:#}"), "See whether `clinfo` works, and whether $TMPDIR can be written.");
        }
    };
    let devices = trial.lines(DEVICE);
    if devices.is_empty() {
        let error =
            trial.error().unwrap_or(format!("an OpenCL driver failed ({}); `clinfo` may tell which", trial.status));
        let (found, fix) = error.split_once("; ").unwrap_or((&error, "Try gpuscope demo."));
        return [
            Check::missing("opencl", found, fix),
            Check::missing("opencl_probe", "There is no OpenCL to attach to", "See the check opencl."),
        ];
    }
    let probe = match trial.was_traced {
        true => Check::ok("opencl_probe", "The probe attaches, so `record` works"),
        false => Check::missing(
            "opencl_probe",
            "This libOpenCL loads no layers, so `record` would see nothing",
            "Install ocl-icd 2.3.0 or later (ocl-icd-libopencl1), and have it come before a vendor's own libOpenCL in \
             LD_LIBRARY_PATH. The vendor's driver must be listed in /etc/OpenCL/vendors.",
        ),
    };
    [Check::ok("opencl", devices.join(", ")), probe]
}
