//! Records a child that lists an API's devices. A broken driver takes only the child.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use gpuscope_monitor::Snapshot;
use gpuscope_monitor::snapshot::{Device, State};
use gpuscope_system::Node;
use gpuscope_trace::Reader;

use crate::child::Logged;
use crate::print;

/// Drivers print things too.
pub const DEVICE: &str = "gpuscope device: ";

/// They are spelled as for `--api`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Api {
    Opencl,
    Gl,
    Vulkan,
    Cuda,
}

/// What the child does.
pub fn list_devices(api: Api) -> Result<()> {
    let names = match api {
        Api::Opencl => gpuscope_demo::opencl::device_names()?,
        Api::Gl => gpuscope_demo::egl::device_names()?,
        Api::Vulkan => gpuscope_demo::vulkan::device_names()?,
        Api::Cuda => super::cuda::device_names()?,
    };
    print::to_stdout(|out| names.iter().try_for_each(|name| writeln!(out, "{DEVICE}{name}")))
}

/// Why an API that loads every vendor's driver is not to be tried, and the fix.
pub fn obstacle(api: &str, root: &Node, snapshot: &Snapshot, may_wake: bool) -> Option<(String, &'static str)> {
    if !root.is_local() {
        let fix = "Run gpuscope doctor without --root, where the programs run.";
        return Some(("it cannot be told from a tree".into(), fix));
    }
    let is_off = |device: &Device| {
        device.state == State::Asleep || (device.driver == "galcore" && device.busy_percent == Some(0.0))
    };
    (!may_wake && snapshot.devices.iter().any(is_off))
        .then(|| (format!("loading {api} would wake a sleeping GPU"), "gpuscope doctor --wake tries it."))
}

pub struct Trial {
    pub ran: Logged,
    pub was_traced: bool,
    /// What the probe said of anything that it could not trace.
    pub problem: Option<String>,
}

impl Trial {
    /// `driver` is as an error names it.
    pub fn run(api: Api, driver: &str) -> Result<Self> {
        let api = api.to_possible_value().context("the API has no name")?;
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let program = std::env::current_exe()?;
        let mut command = Command::new(&program);
        command.args(["record", "--api", api.get_name(), "-o", "trial.scope"]);
        command.arg(&program).args(["list-devices", api.get_name()]);
        // So that the probe and the drivers' caches leave nothing behind.
        command.env("XDG_CACHE_HOME", folder.path()).env_remove("XDG_RUNTIME_DIR").current_dir(&folder);
        let ran = Logged::run(&mut command, driver)?;
        let reader = Reader::open(&folder.path().join("trial.scope")).ok();
        let definitions = reader.as_ref().map(Reader::definitions);
        let problem = definitions.and_then(|found| found.notes.values().find(|note| note.kind == "untraced"));
        Ok(Self {
            ran,
            was_traced: definitions.is_some_and(|found| !found.functions.is_empty()),
            problem: problem.map(|note| note.message.clone()),
        })
    }

    /// Of a child that listed no device: what was found, and the fix. `tool` is the API's own for listing them.
    pub fn failure(&self, tool: &str) -> (String, String) {
        let error = self.ran.error().unwrap_or(format!("a driver failed ({})", self.ran.status));
        match error.rsplit_once("; ") {
            Some((found, fix)) => (found.into(), fix.into()),
            None => (error, format!("`{tool}` may tell more.")),
        }
    }
}
