//! How fast each format is written, and in how much memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use super::rig::{Cost, Rig, Workload, output};
use super::{Row, Target, median};

const FORMATS: [&str; 6] = ["perfetto", "chrome", "ctf", "parquet", "folded", "scope"];
const CALLS: Workload = Workload("calls", 3_000_000);
/// Each is a call and a kernel, with an arrow between them.
const LAUNCHES: Workload = Workload("launches", 100_000);
const RANKS: u64 = 12;
/// A round writes 7 GB, and as much again for comparison.
const MAX_ROUNDS: u32 = 3;

pub fn measure(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    let path = |name: &str| rig.folder.path().join(name);
    rig.recorded(CALLS)?;
    fs::rename(path("run.scope"), path("calls.scope"))?;
    rig.recorded(Workload(LAUNCHES.0, RANKS * LAUNCHES.1))?;
    fs::rename(path("run.scope"), path("launches.scope"))?;
    rig.recorded(LAUNCHES)?;
    // Copies, which cover the same time as a job's ranks do.
    let ranks = Vec::from_iter((0..RANKS).map(|rank| format!("{rank}.scope")));
    ranks.iter().try_for_each(|name| fs::copy(path("run.scope"), path(name)).map(drop))?;

    let inputs = [
        ("calls", vec!["calls.scope".into()], CALLS.1),
        ("launches", vec!["launches.scope".into()], 2 * RANKS * LAUNCHES.1),
        ("a job's launches", ranks, 2 * RANKS * LAUNCHES.1),
    ];
    for (what, files, events) in inputs {
        for format in FORMATS {
            let runs = (0..rounds.min(MAX_ROUNDS)).map(|_| export(rig, &files, format)).collect::<Result<Vec<_>>>()?;
            let rate = |seconds: fn(&(Cost, f64)) -> f64| events as f64 / 1e6 / median(runs.iter().map(seconds));
            let title = format!("`{format}` of {what}");
            // Where little is written, the comparison says nothing.
            let plain = Some(rate(|&(_, plain_write_s)| plain_write_s)).filter(|&rate| rate < 20.0);
            row(&format!("{title}, M events/s"), rate(|(cost, _)| cost.seconds), Target::AtLeast(2.0), plain);
            let peak = runs.iter().map(|(cost, _)| cost.megabytes).fold(0.0, f64::max);
            row(&format!("{title}, MB"), peak, Target::AtMost(200.0), None);
        }
    }
    Ok(())
}

/// With the seconds that it takes only to write as many bytes.
fn export(rig: &Rig, files: &[String], format: &str) -> Result<(Cost, f64)> {
    let (_, cost) =
        rig.with_peak(&rig.gpuscope, |it| it.arg("export").args(files).args(["--format", format, "-o", "out"]))?;
    let out = rig.folder.path().join("out");
    let size = output(Command::new("du").arg("-sb").arg(&out))?;
    fs::remove_file(&out).or_else(|_| fs::remove_dir_all(&out))?;
    let plain_write_s = time_plain_write(&out, size.split('\t').next().unwrap_or_default().parse()?)?;
    Ok((cost, plain_write_s))
}

fn time_plain_write(path: &Path, bytes: usize) -> Result<f64> {
    let (chunk, mut file, start) = (vec![1; 1 << 18], File::create(path)?, Instant::now());
    (0..bytes.div_ceil(chunk.len())).try_for_each(|_| file.write_all(&chunk))?;
    let seconds = start.elapsed().as_secs_f64();
    fs::remove_file(path)?;
    Ok(seconds)
}
