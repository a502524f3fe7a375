//! Tries OpenCL and the probe.

use gpuscope_monitor::Snapshot;
use gpuscope_monitor::health::Check;
use gpuscope_system::Node;

use super::trial::{Api, DEVICE, Trial, obstacle};

pub fn checks(root: &Node, snapshot: &Snapshot, may_wake: bool) -> [Check; 2] {
    let untried = |reason: &str, fix: &str| {
        ["opencl", "opencl_probe"].map(|id| Check::limited(id, format!("Not tried: {reason}"), fix))
    };
    if let Some((reason, fix)) = obstacle("OpenCL", root, snapshot, may_wake) {
        return untried(&reason, fix);
    }
    let trial = match Trial::run(Api::Opencl, "an OpenCL driver") {
        Ok(trial) => trial,
        Err(error) => {
            return untried(&format!("{error:#}"), "See whether `clinfo` works, and whether $TMPDIR can be written.");
        }
    };
    let devices = trial.ran.lines(DEVICE);
    if devices.is_empty() {
        let (found, fix) = trial.failure("clinfo");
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
