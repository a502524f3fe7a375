//! The peer: LTTng-UST with a blocking channel, so that it loses nothing either.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::rig::{Rig, Run, Workload, ns_each, output};

const SESSION: &str = "gpuscope-bench";

pub struct Lttng<'a> {
    rig: &'a Rig,
    layer: PathBuf,
    /// Root's daemon is shared by the machine, so if one runs already, ours ends at once and that one serves.
    daemon: Child,
}

impl<'a> Lttng<'a> {
    pub fn start(rig: &'a Rig) -> Result<Self> {
        let layer = rig.compile("lttng_layer", &["-shared", "-fPIC", "-llttng-ust", "-Wl,-z,nodelete"])?;
        let mut daemon = Command::new("lttng-sessiond");
        daemon.arg("--no-kernel").env("LTTNG_HOME", rig.folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let peer = Self { rig, layer, daemon: daemon.spawn().context("cannot run lttng-sessiond; try --no-peer")? };
        for _ in 0..100 {
            std::thread::sleep(Duration::from_millis(50));
            if peer.control("list").is_ok() {
                break;
            }
        }
        Ok(peer)
    }

    pub fn traced(&self, workload: Workload) -> Result<Run> {
        let trace = self.rig.folder.path().join("trace");
        output(self.client().args(["create", SESSION, "--output"]).arg(&trace))?;
        let ns_each = self.run(workload);
        self.control(&format!("destroy {SESSION}"))?;
        let file_bytes = size(&trace)?;
        fs::remove_dir_all(trace)?;
        ensure!(file_bytes > workload.1, "LTTng recorded only {file_bytes} bytes");
        Ok(Run { ns_each: ns_each?, file_bytes })
    }

    fn run(&self, workload: Workload) -> Result<f64> {
        self.control(&format!("enable-channel -s {SESSION} -u --subbuf-size=4M --blocking-timeout=inf calls"))?;
        self.control(&format!("add-context -s {SESSION} -u -c calls -t vpid -t vtid"))?;
        self.control(&format!("enable-event -s {SESSION} -u -c calls bench:*"))?;
        self.control(&format!("start {SESSION}"))?;
        let mut program = self.rig.workload(workload);
        program.env("LTTNG_HOME", self.rig.folder.path()).env("LTTNG_UST_ALLOW_BLOCKING", "1");
        ns_each(program.env("OPENCL_LAYERS", &self.layer))
    }

    fn control(&self, arguments: &str) -> Result<String> {
        output(self.client().args(arguments.split(' ')))
    }

    fn client(&self) -> Command {
        let mut command = Command::new("lttng");
        command.arg("--no-sessiond").env("LTTNG_HOME", self.rig.folder.path());
        command
    }
}

impl Drop for Lttng<'_> {
    fn drop(&mut self) {
        // Not `Child::kill`, whose SIGKILL would leave the daemon's own children running.
        if let Ok(None) = self.daemon.try_wait() {
            _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&self.daemon),
                rustix::process::Signal::TERM,
            );
            _ = self.daemon.wait();
        }
    }
}

fn size(path: &Path) -> Result<u64> {
    if path.is_dir() { fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum() } else { Ok(path.metadata()?.len()) }
}
