//! How fast each format is written, and in how much memory.

use std::fs;

use anyhow::{Context, Result};

use super::rig::{Rig, Workload, megabytes, output};
use super::{Row, Target, median};

const FORMATS: [&str; 5] = ["perfetto", "chrome", "ctf", "folded", "scope"];
const CALLS: Workload = Workload("calls", 3_000_000);
/// Each is a call and a kernel, with an arrow between them.
const LAUNCHES: Workload = Workload("launches", 100_000);
const RANKS: u64 = 12;
/// A round writes 3 GB.
const MAX_ROUNDS: u32 = 3;

pub fn measure(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    let path = |name: &str| rig.folder.path().join(name);
    rig.recorded(CALLS)?;
    fs::rename(path("run.scope"), path("calls.scope"))?;
    rig.recorded(LAUNCHES)?;
    // Copies, which cover the same time as a job's ranks do.
    let ranks = Vec::from_iter((0..RANKS).map(|rank| format!("{rank}.scope")));
    ranks.iter().try_for_each(|name| fs::copy(path("run.scope"), path(name)).map(drop))?;

    let inputs = [("calls", vec!["calls.scope".into()], CALLS.1), ("a job's launches", ranks, 2 * RANKS * LAUNCHES.1)];
    for (what, files, events) in inputs {
        for format in FORMATS {
            let runs = (0..rounds.min(MAX_ROUNDS)).map(|_| export(rig, &files, format)).collect::<Result<Vec<_>>>()?;
            let rate = |seconds: fn(&Cost) -> f64| events as f64 / 1e6 / median(runs.iter().map(seconds));
            let title = format!("`{format}` of {what}");
            row(&format!("{title}, M events per CPU second"), rate(|run| run.cpu_s), Target::None, None);
            row(&format!("{title}, M events/s"), rate(|run| run.wall_s), Target::AtLeast(2.0), None);
            let peak = runs.iter().map(|run| run.megabytes).fold(0.0, f64::max);
            row(&format!("{title}, MB"), peak, Target::AtMost(200.0), None);
        }
    }
    Ok(())
}

struct Cost {
    wall_s: f64,
    cpu_s: f64,
    megabytes: f64,
}

fn export(rig: &Rig, files: &[String], format: &str) -> Result<Cost> {
    let mut time = rig.command("time".as_ref());
    time.args(["-f", "%e %U %S %M", "-o", "cost"]).arg(&rig.gpuscope).arg("export").args(files);
    output(time.args(["--format", format, "-o", "out"]))?;
    let out = rig.folder.path().join("out");
    fs::remove_file(&out).or_else(|_| fs::remove_dir_all(&out))?;
    let cost = fs::read_to_string(rig.folder.path().join("cost"))?;
    let figures: Vec<f64> = cost.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let [wall_s, user_s, system_s, kib] = figures[..].try_into().context("`time` printed something else")?;
    Ok(Cost { wall_s, cpu_s: user_s + system_s, megabytes: megabytes(kib as u64) })
}
