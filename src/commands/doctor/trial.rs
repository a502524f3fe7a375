//! Records a child that lists an API's devices. A broken driver takes only the child.

use std::fs::{self, File};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gpuscope_trace::Reader;
use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_secs(20);
/// Drivers print things too.
pub const DEVICE: &str = "gpuscope device: ";

pub struct Trial {
    pub status: ExitStatus,
    log: String,
    pub was_traced: bool,
    /// What the probe said of anything that it could not trace.
    pub problem: Option<String>,
}

impl Trial {
    /// `api` is as `--api` spells it, and `driver` as an error does.
    pub fn run(api: &str, driver: &str) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let [recording, log] = ["trial.scope", "log"].map(|name| folder.path().join(name));
        let (program, output) = (std::env::current_exe()?, File::create(&log)?);
        let mut command = Command::new(&program);
        command.args(["record", "--api", api, "-o", "trial.scope"]).arg(&program).arg(format!("{api}-devices"));
        // So that the probe and the drivers' caches leave nothing behind.
        command.env("XDG_CACHE_HOME", folder.path()).env_remove("XDG_RUNTIME_DIR").current_dir(&folder);
        let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()?;
        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(10)),
                None => {
                    kill_process(Pid::from_child(&child), Signal::TERM)?;
                    bail!("{driver} did not answer within {} seconds", PATIENCE.as_secs());
                }
            }
        };
        let reader = Reader::open(&recording).ok();
        let definitions = reader.as_ref().map(Reader::definitions);
        let problem = definitions.and_then(|found| found.notes.values().find(|note| note.kind == "untraced"));
        Ok(Self {
            status,
            log: String::from_utf8_lossy(&fs::read(log)?).into_owned(),
            was_traced: definitions.is_some_and(|found| !found.functions.is_empty()),
            problem: problem.map(|note| note.message.clone()),
        })
    }

    /// The rest of each line of the child's that starts so.
    pub fn lines(&self, prefix: &str) -> Vec<&str> {
        self.log.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
    }

    pub fn error(&self) -> Option<String> {
        self.lines("gpuscope: error: ").first().map(|&error| error.into())
    }
}
