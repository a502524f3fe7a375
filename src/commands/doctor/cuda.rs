//! Tries CUDA under the probe, which then looks for libcupti as it does in any program.

use std::io::Write;

use anyhow::{Result, bail};
use gpuscope_monitor::Snapshot;
use gpuscope_monitor::health::Check;
use gpuscope_monitor::snapshot::State;
use gpuscope_system::Node;

use super::trial::{Api, DEVICE, Trial};
use crate::print;

const ID: &str = "cupti";
const LIBRARY: &str = "gpuscope libcupti: ";

/// It also prints which libcupti the probe has loaded.
pub fn device_names() -> Result<Vec<String>> {
    let names = match gpuscope_demo::cuda::device_names() {
        Some(Ok(names)) => names,
        Some(Err(status)) => bail!("CUDA does not start: cuInit gives error {status}"),
        None => return Ok(Vec::new()),
    };
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let library = maps.lines().filter_map(|line| line.get(line.find('/')?..)).find(|path| path.contains("/libcupti"));
    print::to_stdout(|out| library.iter().try_for_each(|path| writeln!(out, "{LIBRARY}{path}")))?;
    Ok(names)
}

/// `None` on a machine without NVIDIA's driver.
pub fn check(root: &Node, snapshot: &Snapshot, may_wake: bool) -> Option<Check> {
    let mut devices = snapshot.devices.iter().filter(|device| device.driver == "nvidia");
    let has_device = devices.clone().next().is_some();
    if !root.is_local() {
        let fix = "Run gpuscope doctor without --root, where the programs run.";
        return has_device.then(|| Check::limited(ID, "Not tried: it cannot be told from a tree", fix));
    }
    if !may_wake && devices.any(|device| device.state == State::Asleep) {
        let fix = "gpuscope doctor --wake tries it.";
        return Some(Check::limited(ID, "Not tried: starting CUDA would wake a sleeping GPU", fix));
    }
    let trial = match Trial::run(Api::Cuda, "NVIDIA's driver") {
        Ok(trial) => trial,
        Err(error) => {
            let fix = "See whether `nvidia-smi` works, and whether $TMPDIR can be written.";
            return has_device.then(|| Check::limited(ID, format!("Not tried: {error:#}"), fix));
        }
    };
    Some(match (trial.ran.lines(DEVICE).join(", "), &trial.problem) {
        (names, _) if names.is_empty() && trial.ran.status.success() => {
            let fix = "Install the driver's libcuda.so.1, or give the container the capability `compute`.";
            return has_device.then(|| Check::missing(ID, "There is no CUDA to attach to", fix));
        }
        (names, _) if names.is_empty() => {
            let found = trial.ran.error().unwrap_or(format!("NVIDIA's driver failed ({})", trial.ran.status));
            Check::missing(ID, found, "See whether `nvidia-smi` works, and what CUDA_VISIBLE_DEVICES holds.")
        }
        (_, Some(problem)) => {
            let problem = problem.trim_start_matches("Not everything was traced: ");
            let (found, fix) =
                problem.rsplit_once(". ").unwrap_or((problem, "Set GPUSCOPE_CUPTI to another libcupti."));
            if trial.was_traced { Check::limited(ID, found, fix) } else { Check::missing(ID, found, fix) }
        }
        (names, None) if trial.was_traced => {
            let library = trial.ran.lines(LIBRARY).first().copied().unwrap_or("libcupti");
            Check::ok(ID, format!("{library} serves {names}, so `record` sees CUDA"))
        }
        (_, None) => Check::missing(
            ID,
            "The driver did not load the probe, or CUPTI passed on no call",
            "Use a driver for CUDA 11.8 or later, and set GPUSCOPE_CUPTI to a libcupti of its release.",
        ),
    })
}
