//! Runs commands in short turns. One after another, they would differ by more than what we want to see.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

const TURN: Duration = Duration::from_millis(40);
const LOOK: Duration = Duration::from_millis(2);

/// A command and what it has started.
struct Group(Child);

impl Group {
    /// Returns whether the command has ended.
    fn take_turn(&mut self) -> Result<bool> {
        let (start, pid) = (Instant::now(), Pid::from_child(&self.0));
        kill_process_group(pid, Signal::CONT)?;
        while start.elapsed() < TURN {
            std::thread::sleep(LOOK);
            if let Some(status) = self.0.try_wait()? {
                ensure!(status.success(), "a renderer ended with {status}");
                return Ok(true);
            }
        }
        kill_process_group(pid, Signal::STOP)?;
        Ok(false)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            _ = self.0.wait();
        }
    }
}

/// The time of each one's turns, until it ended.
pub fn seconds_each(mut commands: Vec<Command>) -> Result<Vec<f64>> {
    let mut seconds = vec![0.0; commands.len()];
    let mut groups: Vec<Option<Group>> = commands.iter().map(|_| None).collect();
    let mut left: Vec<_> = (0..commands.len()).collect();
    while !left.is_empty() {
        for index in std::mem::take(&mut left) {
            let start = Instant::now();
            let group = match &mut groups[index] {
                Some(group) => group,
                unstarted => {
                    let quiet = commands[index].stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
                    unstarted.insert(Group(quiet.process_group(0).spawn()?))
                }
            };
            left.extend((!group.take_turn()?).then_some(index));
            seconds[index] += start.elapsed().as_secs_f64();
        }
    }
    Ok(seconds)
}
