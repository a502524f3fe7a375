//! How fast `report` reads a PyTorch trace, beside HolisticTraceAnalysis, and at ten times the size.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::rig::{Cost, Rig, output};
use super::{Options, Row, Target, median};

const FOLDER: &str = "traces/kineto/v100-nccl-216k";
const FILE: &str = "df_index_resolver.json.gz";
const KERNELS: u64 = 19_370;
const PEER: &str = "HolisticTraceAnalysis==0.5.0";
/// Each takes the peer several seconds.
const MAX_ROUNDS: u32 = 5;
/// It times the loading alone, without Python's start and imports.
const LOAD: &str = "import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
analysis = TraceAnalysis(trace_dir=sys.argv[1])
seconds = time.perf_counter() - start
assert sum(len(frame) for frame in analysis.t.traces.values()) > 10_000
print(seconds)";

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    let corpus = std::env::var_os("GPUSCOPE_CORPUS").context("this part needs GPUSCOPE_CORPUS; see CONTRIBUTING.md")?;
    let folder =
        fs::canonicalize(Path::new(&corpus).join(FOLDER)).with_context(|| format!("no {FOLDER} in the corpus"))?;
    let python = (!options.no_peer).then(|| install_peer(rig)).transpose()?;
    let text = output(Command::new("gzip").arg("-dc").arg(folder.join(FILE)))?;
    let files = [(folder.join(FILE), 1), (repeat(rig, &text, 1)?, 1), (repeat(rig, &text, 10)?, 10)];

    let (mut ours, mut theirs) = (files.each_ref().map(|_| Vec::new()), Vec::new());
    for _ in 0..options.rounds.min(MAX_ROUNDS) {
        for ((file, times), costs) in files.iter().zip(&mut ours) {
            costs.push(report(rig, file, KERNELS * times)?);
        }
        theirs.extend(python.as_ref().map(|python| load(rig, python, &folder)).transpose()?);
    }
    let typical = |costs: &[Cost]| Cost {
        seconds: median(costs.iter().map(|cost| cost.seconds)),
        megabytes: median(costs.iter().map(|cost| cost.megabytes)),
    };
    let ([real, once, tenfold], peer) = (ours.map(|costs| typical(&costs)), python.map(|_| typical(&theirs)));
    row("`report` on a PyTorch trace of 216,092 events, s", real.seconds, Target::None, peer.map(|peer| peer.seconds));
    row("Its memory, MB", real.megabytes, Target::None, peer.map(|peer| peer.megabytes));
    if let Some(peer) = peer {
        row("HolisticTraceAnalysis's time / ours", peer.seconds / real.seconds, Target::AtLeast(10.0), None);
        row("Our memory / HolisticTraceAnalysis's", real.megabytes / peer.megabytes, Target::AtMost(0.25), None);
    }
    row("Time at ten times the size / at one", tenfold.seconds / once.seconds, Target::AtMost(12.0), None);
    row("Memory at ten times the size, MB", tenfold.megabytes, Target::AtMost(200.0), None);
    Ok(())
}

/// Gives the environment's Python. It stays in `target`, since installing takes longer than measuring.
fn install_peer(rig: &Rig) -> Result<PathBuf> {
    let environment = rig.sources.join("../../target/bench-python");
    output(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    output(Command::new(environment.join("bin/pip")).args(["install", "--quiet", PEER]))?;
    Ok(environment.join("bin/python"))
}

/// The trace with its events so many times over, each time later and with correlation ids of its own.
fn repeat(rig: &Rig, text: &str, times: u64) -> Result<PathBuf> {
    let (head, rest) = text.split_once("\"traceEvents\": [").context("the trace has no events")?;
    let (events, tail) = rest.rsplit_once(']').context("the trace has no end")?;
    let path = rig.folder.path().join(format!("{times}.json.gz"));
    let mut gzip = Command::new("gzip").arg("-1").stdin(Stdio::piped()).stdout(File::create(&path)?).spawn()?;
    let mut out = gzip.stdin.take().context("no pipe")?;
    write!(out, "{head}\"traceEvents\": [")?;
    for turn in 0..times {
        let events = events.replace("\"ts\": 16697836", &format!("\"ts\": 1669784{turn}"));
        let events = events.replace("\"correlation\": ", &format!("\"correlation\": 1{turn}"));
        write!(out, "{}{events}", if turn == 0 { "" } else { "," })?;
    }
    write!(out, "]{tail}")?;
    drop(out);
    ensure!(gzip.wait()?.success(), "gzip failed");
    Ok(path)
}

fn report(rig: &Rig, file: &Path, kernels: u64) -> Result<Cost> {
    let (printed, cost) = rig.with_peak(&rig.gpuscope, |command| command.args(["report", "--json"]).arg(file))?;
    let report: Value = serde_json::from_str(&printed)?;
    let found: u64 = report["kernels"].as_array().into_iter().flatten().filter_map(|row| row["count"].as_u64()).sum();
    ensure!(report["complete"] == true && found == kernels, "{} gave {found} of {kernels} kernels", file.display());
    Ok(cost)
}

fn load(rig: &Rig, python: &Path, folder: &Path) -> Result<Cost> {
    let (printed, cost) = rig.with_peak(python, |command| command.args(["-c", LOAD]).arg(folder))?;
    Ok(Cost { seconds: printed.lines().last().context("the peer printed nothing")?.parse()?, ..cost })
}
