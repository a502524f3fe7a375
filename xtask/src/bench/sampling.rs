//! What a sample of `top` costs among many processes, beside a sweep of every descriptor.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::symlink;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::rig::{Rig, peak_megabytes};
use super::{Row, Target, median};

/// A child that is spoken to by lines, and killed at the end.
struct Talker(Child, Lines<BufReader<ChildStdout>>);

impl Talker {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        Ok(Self(child, lines))
    }

    fn line(&mut self) -> Result<String> {
        Ok(self.1.next().context("a child ended early")??)
    }

    /// The time that all its threads have run.
    fn cpu_time(&self) -> Result<Duration> {
        let of_thread = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
        };
        Ok(Duration::from_nanos(
            fs::read_dir(format!("/proc/{}/task", self.0.id()))?.flatten().filter_map(of_thread).sum(),
        ))
    }
}

impl Drop for Talker {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn measure(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    rig.compile("crowd", &[])?;
    let mut crowd = Command::new("unshare");
    crowd.args(["--map-root-user", "--mount", "sh"]).arg(rig.sources.join("sampling.sh")).current_dir(&rig.folder);
    let mut crowd = Talker::start(&mut crowd)?;
    crowd.line()?;

    // The real /proc, and a card whose node the crowd can open.
    let root = rig.folder.path().join("root");
    fs::create_dir_all(root.join("sys/class/drm/renderD128/device"))?;
    symlink("/proc", root.join("proc"))?;
    let mut top = Talker::start(Command::new(&rig.gpuscope).args(["top", "--json", "--root"]).arg(&root))?;
    top.line()?;

    let (mut sweeps, mut samples, mut delays) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..rounds {
        let start = Instant::now();
        Command::new("sh").args(["-c", "grep -rs drm-driver /proc/*/fdinfo"]).output()?;
        sweeps.push(start.elapsed().as_secs_f64() * 1e3);
        // Past any sample that the sweep held up.
        (0..=start.elapsed().as_secs()).try_for_each(|_| top.line().map(drop))?;
        let before = top.cpu_time()?;
        top.line()?;
        samples.push((top.cpu_time()? - before).as_secs_f64() * 1e3);

        // Straight after a sample, which is the worst moment.
        let start = Instant::now();
        writeln!(crowd.0.stdin.as_ref().context("no pipe")?)?;
        crowd.line()?;
        let counted = format!("in use by {} process", round + 1);
        while !top.line()?.contains(&counted) && start.elapsed() < Duration::from_secs(10) {}
        delays.push(start.elapsed().as_secs_f64());
    }
    let (sweep, sample) = (median(sweeps), median(samples));
    row("Sweep of 50,000 descriptors with grep, ms", sweep, Target::None, None);
    row("Sample of `top`, ms of CPU", sample, Target::None, None);
    row("Sample / sweep", sample / sweep, Target::AtMost(0.1), None);
    row("Until a new client shows, s", delays.into_iter().fold(0.0, f64::max), Target::AtMost(3.0), None);
    row("Memory of `top`, MB", peak_megabytes(top.0.id()).context("top has ended")?, Target::AtMost(20.0), None);
    Ok(())
}
