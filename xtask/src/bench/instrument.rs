//! How much `--instrument counts` slows a kernel, beside Oclgrind, how long a large program takes to rewrite, and
//! how well a subset of launches predicts a run.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde_json::Value;

use super::rig::{Rig, output};
use super::{Options, Row, Target, median};

/// A kernel of `kernels.c`, with how many launches come first and how many are timed.
#[derive(Clone, Copy)]
struct Launches(&'static str, u64, u64);

const LOOPS: Launches = Launches("collatz", 2, 31);
/// The first eight are counted exactly.
const ONE_LINE: Launches = Launches("one_line", 20, 1001);
/// For 1 to 65,536, in 32 bits.
const COLLATZ_STEPS: u64 = 6_763_696;
const ONE_LINE_ITEMS: u64 = 262_144;
const HASHCAT: &str = "hashcat -m 0 -a 0 -D 1 -n 1 -u 1 -T 1 --backend-vector-width 1 --force --quiet --potfile-disable \
                       --self-test-disable ab56b4d92b40713acc5af89985d4b786 words";

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    rig.compile("kernels", &["-lOpenCL"])?;
    let [plain, counted] = compare(rig, options.rounds, LOOPS, &[], (6, COLLATZ_STEPS))?;
    row("Loop-heavy kernel, untraced, ms", plain[0] / 1e6, Target::None, None);
    row("Loop-heavy kernel, with `counts` / untraced", counted[0] / plain[0], Target::AtMost(3.0), None);
    if !options.no_peer {
        let [_, wall] = times(rig.command("oclgrind".as_ref()).arg("--inst-counts"), Launches(LOOPS.0, 0, 1))?;
        row(
            "Its launch under `oclgrind --inst-counts` / with `counts`",
            wall / counted[1],
            Target::AtLeast(200.0),
            None,
        );
    }

    let [plain, sampled] = compare(rig, options.rounds, ONE_LINE, &[], (11, ONE_LINE_ITEMS))?;
    row("One-line kernel, untraced, µs", plain[0] / 1e3, Target::None, None);
    row("One-line kernel, sampled / untraced", sampled[0] / plain[0], Target::AtMost(2.0), None);
    row("The same, from the enqueue to the end of `clFinish`", sampled[1] / plain[1], Target::None, None);
    let [plain, exact] = compare(rig, 1, ONE_LINE, &["--sample-groups", "1"], (11, ONE_LINE_ITEMS))?;
    row("One-line kernel, exact / untraced", exact[0] / plain[0], Target::None, None);

    row("Rewriting hashcat's MD5 program, s", hashcat(rig)?, Target::AtMost(1.0), None);
    subset(rig, options.rounds, row)
}

/// How well the representative launches of one recording predict the kernel time of each of several clean ones.
fn subset(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    rig.compile("phases", &["-lOpenCL"])?;
    let gpuscope = |arguments: &[&str]| output(rig.command(&rig.gpuscope).args(arguments));
    output(record(rig).args(["./phases", "phases"]))?;
    let report: Value = serde_json::from_str(&gpuscope(&["report", "run.scope", "--representative", "--json"])?)?;
    let chosen = &report["representative"];
    let subset = chosen["subset"].as_array().context("there is no subset")?;
    row("Launches chosen of 600, in several phases", subset.len() as f64, Target::AtMost(60.0), None);
    let error = chosen["error_percent"].as_f64().context("the subset has no error")?;
    row("Their error in operations, %", error.abs(), Target::AtMost(1.0), None);

    let (mut totals, mut errors) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        gpuscope(&["record", "--force", "-o", "run.scope", "./phases", "phases"])?;
        let sql = "SELECT duration_ns FROM work WHERE kind = 'kernel' ORDER BY call";
        let times = gpuscope(&["query", "run.scope", "--csv", "--sql", sql])?;
        let times = times.lines().skip(1).map(|line| line.trim().parse()).collect::<Result<Vec<f64>, _>>()?;
        let part = |one: &Value| Some(one["weight"].as_f64()? * times.get(one["launch"].as_u64()? as usize)?);
        let predicted = subset.iter().map(part).sum::<Option<f64>>().context("a chosen launch has no time")?;
        let total: f64 = times.iter().sum();
        totals.push(total);
        errors.push((predicted / total - 1.0).abs() * 100.0);
    }
    totals.sort_by(f64::total_cmp);
    let spread = (totals[totals.len() - 1] - totals[0]) / median(totals.iter().copied()) * 100.0;
    row("Spread of the clean recordings' kernel time, %", spread, Target::None, None);
    row("The subset's error in that time, %", median(errors), Target::AtMost(spread.floor().max(5.0)), None);
    Ok(())
}

/// The median times without and with `counts`. Each launch must have run `line` that often.
fn compare(
    rig: &Rig,
    rounds: u32,
    launches: Launches,
    options: &[&str],
    (line, count): (u32, u64),
) -> Result<[[f64; 2]; 2]> {
    let (mut plain, mut counted) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        plain.push(times(&mut rig.command("env".as_ref()), launches)?);
        counted.push(times(record(rig).args(options), launches)?);
        let found = count_rows(rig, &format!("name = 'executions' AND line = {line} AND value = {count}"))?;
        ensure!(found == launches.1 + launches.2, "only {found} launches of {} have the right count", launches.0);
    }
    Ok([plain, counted].map(|runs| [0, 1].map(|clock| median(runs.iter().map(|run| run[clock])))))
}

fn record(rig: &Rig) -> Command {
    let mut command = rig.command(&rig.gpuscope);
    command.args(["record", "--force", "-o", "run.scope", "--instrument", "counts"]);
    command
}

/// On the device and on the wall clock.
fn times(launcher: &mut Command, Launches(kernel, warm, count): Launches) -> Result<[f64; 2]> {
    let printed = output(launcher.args(["./kernels", kernel, &warm.to_string(), &count.to_string()]))?;
    // Oclgrind prints its counts there too.
    let figures =
        |line: &str| line.split_once(' ').and_then(|(device, wall)| device.parse().ok().zip(wall.parse().ok()));
    printed.lines().rev().find_map(figures).map(Into::into).context("the kernel's times were not printed")
}

fn count_rows(rig: &Rig, condition: &str) -> Result<u64> {
    let sql = format!("SELECT count(*) FROM kernel_lines WHERE {condition}");
    let found = output(rig.command(&rig.gpuscope).args(["query", "run.scope", "--csv", "--sql", &sql]))?;
    Ok(found.lines().last().unwrap_or_default().parse()?)
}

/// All the CPU time of the recorder's own threads, of which rewriting is the most.
fn hashcat(rig: &Rig) -> Result<f64> {
    let home = rig.folder.path();
    fs::write(home.join("words"), "abc\nabcde\n")?;
    let mut command = record(rig);
    command.args(["--kernel", "^m00000", "--"]).args(HASHCAT.split(' ')).env("HOME", home).env("XDG_CACHE_HOME", home);
    // The driver would otherwise compile for minutes.
    command.env("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable").env("POCL_WORK_GROUP_METHOD", "loops");
    let mut recorder = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    waitid(WaitId::Pid(Pid::from_child(&recorder)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
    let status = fs::read_to_string(format!("/proc/{}/stat", recorder.id()))?;
    let fields = status.rsplit_once(") ").context("/proc has no times")?.1.split(' ');
    let ticks: u64 = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
    ensure!(recorder.wait()?.success(), "hashcat did not find its word; see docs/performance.md");
    ensure!(count_rows(rig, "name = 'tool_counts'")? > 0, "hashcat's kernel was not instrumented");
    Ok(ticks as f64 / rustix::param::clock_ticks_per_second() as f64)
}
