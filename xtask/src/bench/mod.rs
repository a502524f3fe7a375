//! Measures gpuscope against its targets, beside an untraced run and a peer. `docs/performance.md` has the method.

mod apitrace;
mod binary;
mod capture;
mod crowded;
mod export;
mod findings;
mod gl;
mod hashing;
mod import;
mod instrument;
mod lttng;
mod offload;
mod profiles;
mod replay;
mod rig;
mod sampling;
mod soak;
mod turns;
mod view;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};

use self::lttng::Lttng;
use self::rig::{Rig, Run, Workload};

const CALLS: Workload = Workload("calls", 10_000_000);
const MANY_CALLS: Workload = Workload("calls", 100_000_000);
const LAUNCHES: Workload = Workload("launches", 200_000);
const FLOOR: Workload = Workload("floor", 10_000_000);
/// More commands in flight than the recorder follows.
const BACKLOG: Workload = Workload("backlog", 400_000);

#[derive(clap::Args)]
pub struct Options {
    /// How many times each variant runs
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Leave out the other tools that it is measured against
    #[arg(long)]
    no_peer: bool,
    /// Run only this part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Measure this gpuscope, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Record,
    Top,
    Gl,
    Capture,
    Offload,
    Hashing,
    Instrument,
    Findings,
    Profiles,
    Import,
    Apitrace,
    Export,
    View,
    Replay,
    Binary,
    /// Takes ten minutes, and so runs only when it is named
    Soak,
}

enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

pub fn run(root: &Path, options: &Options) -> Result<()> {
    let rig = Rig::build(root, options.binary.as_deref())?;
    println!("| Measure | gpuscope | Target | Met | Peer |\n|---|---|---|---|---|");
    let mut missed = 0;
    let mut row = |measure: &str, ours: f64, target: Target, theirs: Option<f64>| {
        let (target, met) = match target {
            Target::AtMost(limit) => (format!("at most {limit}"), Some(ours <= limit)),
            Target::AtLeast(limit) => (format!("at least {limit}"), Some(ours >= limit)),
            Target::None => (String::new(), None),
        };
        missed += u32::from(met == Some(false));
        let met = met.map_or("", |met| if met { "yes" } else { "NO" });
        let theirs = theirs.map(|figure| format!("{figure:.2}")).unwrap_or_default();
        println!("| {measure} | {ours:.2} | {target} | {met} | {theirs} |");
    };
    let wants = |part| options.only.is_none_or(|only| only == part);
    if wants(Part::Record) {
        recording(&rig, options, &mut row)?;
    }
    if wants(Part::Top) {
        sampling::measure(&rig, options.rounds, &mut row)?;
    }
    if wants(Part::Gl) {
        gl::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Capture) {
        capture::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Offload) {
        offload::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Hashing) {
        hashing::measure(&rig, options.rounds, &mut row)?;
    }
    if wants(Part::Instrument) {
        instrument::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Findings) {
        findings::measure(&rig, options.rounds, &mut row)?;
    }
    if wants(Part::Profiles) {
        profiles::measure(&rig, options.rounds, &mut row)?;
    }
    if wants(Part::Import) {
        import::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Apitrace) {
        apitrace::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Export) {
        export::measure(&rig, options.rounds, &mut row)?;
    }
    if wants(Part::View) {
        view::measure(root, &rig, options.rounds, &mut row)?;
    }
    if wants(Part::Replay) {
        replay::measure(&rig, options, &mut row)?;
    }
    if wants(Part::Binary) {
        binary::measure(&rig, &mut row)?;
    }
    if options.only == Some(Part::Soak) {
        soak::measure(&rig, &mut row)?;
    }
    ensure!(missed == 0, "{missed} of the targets were missed");
    Ok(())
}

/// Prints a measure, our figure, its target and the peer's figure.
type Row<'a> = &'a mut dyn FnMut(&str, f64, Target, Option<f64>);

fn recording(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    let peer = (!options.no_peer).then(|| Lttng::start(rig)).transpose()?;
    let calls = Series::interleaved(rig, peer.as_ref(), CALLS, options.rounds)?;
    let floor = median(calls.floor.iter().map(|run| run.ns_each));
    row("Floor: two cycle-counter reads, ns", floor, Target::None, None);
    let (ours, theirs) = calls.compare(|traced, plain| traced - plain);
    row("Added per cheap call, ns", ours, Target::None, theirs);
    row("Added per cheap call, in floors", ours / floor, Target::AtMost(1.5), theirs.map(|ns| ns / floor));
    let bytes = |runs: &[Run]| median(runs.iter().map(|run| run.file_bytes as f64 / CALLS.1 as f64));
    row(
        "File bytes per cheap call",
        bytes(&calls.ours),
        Target::AtMost(4.0),
        peer.as_ref().map(|_| bytes(&calls.peer)),
    );

    let launches = Series::interleaved(rig, peer.as_ref(), LAUNCHES, options.rounds)?;
    row("Tiny launch, untraced, ns", median(launches.plain.iter().map(|run| run.ns_each)), Target::None, None);
    let (ours, theirs) = launches.compare(|traced, plain| traced / plain);
    row("Tiny launches, traced / untraced", ours, Target::AtMost(1.3), theirs);

    for workload in [CALLS, MANY_CALLS] {
        let calls = format!("{} M calls", workload.1 / 1_000_000);
        row(&format!("Recorder on {calls}, MB"), rig.recorder_megabytes(workload)?, Target::AtMost(100.0), None);
        let (seconds, megabytes) = time_report(rig, options.rounds)?;
        row(&format!("`report` on {calls}, M calls/s"), workload.1 as f64 / 1e6 / seconds, Target::AtLeast(20.0), None);
        row(&format!("`report` on {calls}, MB"), megabytes, Target::AtMost(200.0), None);
    }
    row("Recorder with 400,000 commands in flight, MB", rig.recorder_megabytes(BACKLOG)?, Target::AtMost(100.0), None);
    Ok(())
}

#[derive(Default)]
struct Series {
    floor: Vec<Run>,
    plain: Vec<Run>,
    ours: Vec<Run>,
    peer: Vec<Run>,
}

impl Series {
    /// Each round runs every variant, so that a slow spell of the machine falls on all alike.
    fn interleaved(rig: &Rig, peer: Option<&Lttng>, workload: Workload, rounds: u32) -> Result<Self> {
        let mut series = Self::default();
        for _ in 0..rounds {
            series.floor.push(rig.untraced(FLOOR)?);
            series.plain.push(rig.untraced(workload)?);
            series.ours.push(rig.recorded(workload)?);
            series.peer.extend(peer.map(|peer| peer.traced(workload)).transpose()?);
        }
        Ok(series)
    }

    /// Our median time and the peer's, each against the untraced median.
    fn compare(&self, against: impl Fn(f64, f64) -> f64) -> (f64, Option<f64>) {
        let time = |runs: &[Run]| median(runs.iter().map(|run| run.ns_each));
        let figure = |runs| against(time(runs), time(&self.plain));
        (figure(&self.ours), (!self.peer.is_empty()).then(|| figure(&self.peer)))
    }
}

/// The median seconds and the peak megabytes of a report on the latest recording.
fn time_report(rig: &Rig, rounds: u32) -> Result<(f64, f64)> {
    let (mut seconds, mut peak) = (Vec::new(), 0.0);
    for _ in 0..rounds {
        let start = Instant::now();
        peak = rig.report_megabytes()?.max(peak);
        seconds.push(start.elapsed().as_secs_f64());
    }
    Ok((median(seconds), peak))
}

fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}
