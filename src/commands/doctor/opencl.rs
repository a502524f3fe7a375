//! Tries OpenCL and the probe, by recording a child that lists the devices. A broken driver takes only the child.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gpuscope_monitor::Snapshot;
use gpuscope_monitor::health::Check;
use gpuscope_monitor::snapshot::{Device, State};
use gpuscope_system::Node;
use gpuscope_trace::Reader;
use rustix::process::{Pid, Signal, kill_process};

use crate::print;

const PATIENCE: Duration = Duration::from_secs(20);
/// Drivers print things too.
const MARK: &str = "gpuscope device: ";

pub fn list_devices() -> Result<()> {
    let names = gpuscope_demo::device_names().map_err(|error| anyhow::anyhow!("{error}"))?;
    print::to_stdout(|out| names.iter().try_for_each(|name| writeln!(out, "{MARK}{name}")))
}

struct Trial {
    status: ExitStatus,
    devices: Vec<String>,
    error: Option<String>,
    was_traced: bool,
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
    let trial = match try_recording() {
        Ok(trial) => trial,
        Err(error) => {
            return untried(&format!("{error:#}"), "See whether `clinfo` works, and whether $TMPDIR can be written.");
        }
    };
    if trial.devices.is_empty() {
        let error =
            trial.error.unwrap_or(format!("an OpenCL driver failed ({}); `clinfo` may tell which", trial.status));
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
    [Check::ok("opencl", trial.devices.join(", ")), probe]
}

fn try_recording() -> Result<Trial> {
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let [recording, log] = ["trial.scope", "log"].map(|name| folder.path().join(name));
    let (program, output) = (std::env::current_exe()?, File::create(&log)?);
    let mut command = Command::new(&program);
    command.args(["record", "-o", "trial.scope"]).arg(&program).arg("opencl-devices").current_dir(&folder);
    // So that the probe and the drivers' caches leave nothing behind.
    command.env("XDG_CACHE_HOME", folder.path()).env_remove("XDG_RUNTIME_DIR");
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()?;
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(10)),
            None => {
                kill_process(Pid::from_child(&child), Signal::TERM)?;
                bail!("an OpenCL driver did not answer within {} seconds", PATIENCE.as_secs());
            }
        }
    };
    let log = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    let after = |prefix| log.lines().filter_map(move |line| line.strip_prefix(prefix)).map(String::from);
    Ok(Trial {
        status,
        devices: after(MARK).collect(),
        error: after("gpuscope: error: ").next(),
        was_traced: Reader::open(&recording).is_ok_and(|reader| !reader.definitions().functions.is_empty()),
    })
}
