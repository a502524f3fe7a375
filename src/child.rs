//! Runs a child that loads drivers, which may crash, hang or print.

use std::io::{Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use crate::print;

const PATIENCE: Duration = Duration::from_secs(20);

/// A child that has ended, with all that it printed.
pub struct Logged {
    pub status: ExitStatus,
    log: String,
}

impl Logged {
    /// `driver` is as an error names it.
    pub fn run(command: &mut Command, driver: &str) -> Result<Self> {
        let mut output = tempfile::tempfile().context("cannot create a temporary file")?;
        let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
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
        let mut log = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut log)?;
        Ok(Self { status, log: String::from_utf8_lossy(&log).into_owned() })
    }

    /// The rest of each line that starts so.
    pub fn lines(&self, prefix: &str) -> Vec<&str> {
        self.log.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
    }

    pub fn error(&self) -> Option<String> {
        self.lines(print::ERROR).first().map(|&error| error.into())
    }
}
