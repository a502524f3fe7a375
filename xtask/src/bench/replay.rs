//! How fast a replay is, beside apitrace's, and whether its memory grows with the trace.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::gl::Xvfb;
use super::rig::{Rig, output};
use super::{Options, Row, Target, median};

const FILES: [&str; 2] = ["run.scope", "run.trace"];
/// A mode of `replay.c`, what it makes, how many of those in a frame, and its counts.
const SIZES: [(&str, &str, u64, [u64; 2]); 2] =
    [("calls", "calls", 10_000, [1_000_000, 10_000_000]), ("uploads", "uploads of 256 KiB", 100, [400, 4000])];

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    rig.compile("replay", &["-lEGL", "-lGL"])?;
    record(rig, "calls", 1_000_000)?;
    let xvfb = (!options.no_peer).then(Xvfb::start).transpose()?;
    if xvfb.is_some() {
        // Both then read what apitrace itself wrote.
        std::fs::remove_file(rig.folder.path().join(FILES[1]))?;
        output(
            rig.command("apitrace".as_ref())
                .args(["trace", "-a", "egl", "-o", FILES[1], "./replay", "calls", "1000000"]),
        )?;
    }
    let (mut ours, mut theirs) = ([Vec::new(), Vec::new()], Vec::new());
    for _ in 0..options.rounds {
        for (file, seconds) in FILES.into_iter().zip(&mut ours) {
            let start = Instant::now();
            check(&output(rig.command(&rig.gpuscope).args(["replay", file]))?, 100)?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        if let Some(xvfb) = &xvfb {
            let start = Instant::now();
            output(rig.command("eglretrace".as_ref()).args(["--benchmark", FILES[1]]).env("DISPLAY", &xvfb.display))?;
            theirs.push(start.elapsed().as_secs_f64());
        }
    }
    let theirs = (!theirs.is_empty()).then(|| median(theirs));
    for (file, seconds) in FILES.into_iter().zip(ours.map(median)) {
        row(&format!("`replay {file}`, 1 M calls, ms"), seconds * 1e3, Target::None, theirs.map(|theirs| theirs * 1e3));
        theirs.inspect(|theirs| {
            row(&format!("`replay {file}`, times as fast"), theirs / seconds, Target::AtLeast(3.0), None)
        });
    }

    for (mode, noun, each_frame, counts) in SIZES {
        let mut peaks = Vec::new();
        for count in counts {
            record(rig, mode, count)?;
            for file in FILES {
                let (printed, cost) = rig.with_peak(&rig.gpuscope, |command| command.args(["replay", file]))?;
                check(&printed, count / each_frame)?;
                row(&format!("`replay {file}`, {count} {noun}, MB"), cost.megabytes, Target::None, None);
                peaks.push(cost.megabytes);
            }
        }
        let growth = (peaks[2] / peaks[0]).max(peaks[3] / peaks[1]);
        row(&format!("Memory for ten times the {noun}, times as much"), growth, Target::AtMost(1.2), None);
    }
    Ok(())
}

/// Into both files.
fn record(rig: &Rig, mode: &str, count: u64) -> Result<()> {
    let record = ["record", "--replayable", "--force", "-o", FILES[0], "./replay", mode, &count.to_string()];
    output(rig.command(&rig.gpuscope).args(record))?;
    output(rig.command(&rig.gpuscope).args(["export", FILES[0], "--format", "apitrace", "--force", "-o", FILES[1]]))
        .map(drop)
}

fn check(printed: &str, frames: u64) -> Result<()> {
    ensure!(printed.replace(',', "").starts_with(&format!("Replayed {frames} frames")), "replay printed: {printed}");
    Ok(())
}
