//! The report's frames: their rate, the ones that stand out, and why.
//!
//! The frames' own rows say which are slow and which typical, so calls and samples are read only where those lie.

mod comparison;
mod functions;
mod gpu;
mod growth;
mod hitches;
mod host;
mod plan;
mod profile;
mod running;
mod series;
mod verdict;

use std::cmp::Reverse;

use gpuscope_trace::Reader;
use serde::Serialize;

use self::comparison::Planned;
pub use self::comparison::{Against, Comparison, Subject};
pub use self::growth::Growth;
use self::plan::Plan;
use self::profile::Profile;
use self::running::Periods;
use self::series::Series;
use self::verdict::Judge;
pub use self::verdict::{Cause, Evidence, Verdict};
use crate::selection::Picked;
use crate::slowed::Slowed;
use crate::{Names, Selection};

const SLOWEST: usize = 10;

/// One process's. Only `count` and `startup_ns` cover frame 0, unless there is no other.
#[derive(Debug, PartialEq, Serialize)]
pub struct FrameTotals {
    pub pid: Option<u32>,
    pub host: Option<String>,
    pub rank: Option<u32>,
    pub process: Option<String>,
    pub count: u64,
    /// Those that an instrumented launch held up. No other figure covers them.
    pub instrumented_count: u64,
    pub first_index: Option<u64>,
    pub last_index: Option<u64>,
    pub startup_ns: Option<u64>,
    pub total_ns: Option<u64>,
    pub fps: Option<f64>,
    /// The rate over the slowest hundredth of the frames.
    pub one_percent_low_fps: Option<f64>,
    pub p50_ns: Option<u64>,
    pub p95_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub max_ns: Option<u64>,
    pub gpu_p50_ns: Option<u64>,
    pub slowest: Vec<OneFrame>,
    /// The one that grew most first.
    pub hitches: Vec<Hitch>,
    /// In order, for drawing.
    #[serde(skip)]
    pub durations: Vec<u64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct OneFrame {
    pub index: u64,
    pub start_ns: i64,
    pub duration_ns: u64,
    pub gpu_ns: Option<u64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Hitch {
    #[serde(flatten)]
    pub frame: OneFrame,
    /// Of the frames around it.
    pub median_ns: u64,
    pub growth_ns: u64,
    pub verdict: Verdict,
    pub evidence: Evidence,
}

pub fn summarise(
    reader: &Reader,
    selection: &Selection,
    names: &Names,
    slowed: &Slowed,
) -> (Vec<FrameTotals>, Option<Comparison>) {
    let mut plan = Plan::default();
    let all = Series::read(reader, selection, slowed, &mut plan);
    let planned = selection.picked().and_then(|picked| match picked {
        Picked::Frames(process) => Planned::of_frames(all.iter().find(|one| one.process == *process)?, &mut plan),
        Picked::Instances(instances) => Planned::of_range(instances, &all, selection, names, slowed, &mut plan),
    });
    if all.is_empty() && planned.is_none() {
        return (Vec::new(), None);
    }
    let plan_hitches = |series: &Series| -> Vec<_> {
        let found = series.rated.iter().filter_map(|&at| Some((at, series.hitch(at)?)));
        let mut group = |positions: &[usize]| series.group(positions, &mut plan);
        found.map(|(at, near)| (at, near.median, [group(&[at]), group(&near.typical)])).collect()
    };
    let hitches: Vec<_> = all.iter().map(plan_hitches).collect();

    let mut profiles: Vec<_> = (0..plan.groups).map(|_| Profile::default()).collect();
    let gpu = gpu::measure(reader, &plan, &mut profiles);
    host::measure(reader, &plan, &gpu, &mut profiles);
    profiles.iter_mut().for_each(Profile::average);

    let periods = if plan.groups > 0 { Periods::read(reader) } else { Periods::default() };
    let judge = |process| Judge { names, periods: &periods, process };
    let totals = all.iter().zip(hitches).filter(|(series, _)| series.count > 0).map(|(series, hitches)| {
        let frame = |at: usize| OneFrame {
            index: series.indices[at],
            start_ns: selection.relative(plan.slots[series.first_slot + at].times.start),
            duration_ns: series.durations[at],
            gpu_ns: gpu.issued[series.first_slot + at],
        };
        let judge = judge(series.process);
        let hitch = |(at, median_ns, groups): (usize, u64, [usize; 2])| {
            let (verdict, evidence) = judge.judge(groups.map(|group| &profiles[group]));
            Hitch { frame: frame(at), median_ns, growth_ns: series.durations[at] - median_ns, verdict, evidence }
        };
        FrameTotals::new(series, frame, hitches.into_iter().map(hitch).collect(), names)
    });
    let mut totals: Vec<_> = totals.collect();
    totals.sort_by_key(|frames| Reverse(frames.count));
    let comparison = planned.map(|planned| (judge(planned.first.process), planned));
    (totals, comparison.map(|(judge, planned)| planned.finish(&plan, &profiles, &judge, selection)))
}

impl FrameTotals {
    fn new(series: &Series, frame: impl Fn(usize) -> OneFrame, mut hitches: Vec<Hitch>, names: &Names) -> Self {
        let mut falling = series.rated.clone();
        falling.sort_by_key(|&at| Reverse(series.durations[at]));
        let percentile = |percent: usize| {
            let rank = (falling.len() * percent).div_ceil(100);
            falling.get(falling.len() - rank).map(|&at| series.durations[at])
        };
        let total = |frames: &[usize]| frames.iter().map(|&at| series.durations[at]).reduce(u64::saturating_add);
        let rate = |frames: &[usize]| {
            total(frames).filter(|&ns| ns > 0).map(|ns| (frames.len() as f64 * 1e12 / ns as f64).round() / 1e3)
        };
        hitches.sort_by_key(|hitch| Reverse(hitch.growth_ns));
        let process = names.definitions.processes.get(&series.process);
        Self {
            pid: process.and_then(|process| process.pid),
            host: names.host(process.and_then(|process| process.host)),
            rank: process.and_then(|process| process.rank),
            process: process.and_then(Names::program),
            count: series.count,
            instrumented_count: series.instrumented,
            first_index: series.rated.first().map(|&at| series.indices[at]),
            last_index: series.rated.last().map(|&at| series.indices[at]),
            startup_ns: series.startup_ns,
            total_ns: total(&falling),
            fps: rate(&falling),
            one_percent_low_fps: rate(&falling[..falling.len().div_ceil(100)]),
            p50_ns: percentile(50),
            p95_ns: percentile(95),
            p99_ns: percentile(99),
            max_ns: percentile(100),
            gpu_p50_ns: hitches::median(&mut Vec::from_iter(falling.iter().filter_map(|&at| frame(at).gpu_ns))),
            slowest: falling.iter().take(SLOWEST).map(|&at| frame(at)).collect(),
            hitches,
            durations: series.rated.iter().map(|&at| series.durations[at]).collect(),
        }
    }
}
