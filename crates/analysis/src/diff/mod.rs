//! What changed between two recordings, and what is only noise. The field names are the keys of `diff --json`.

mod change;
mod estimate;
mod gate;
mod run;
mod series;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gpuscope_trace::Reader;
use serde::Serialize;

pub use self::change::{Change, Figure};
pub use self::estimate::Verdict;
pub use self::gate::{Gate, Metric, Status};
use self::run::Run;
pub(crate) use self::series::scramble;
use crate::{Note, Selection};

pub const USUAL_DRIFT_PERCENT: f64 = 5.0;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub metric: Metric,
    /// The gate's, if there is to be one.
    pub limit_percent: Option<f64>,
    /// By how much whole runs of one program are taken to differ.
    pub drift_percent: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Total,
    Frame,
    Kernel,
    Transfer,
    OtherWork,
    GpuWork,
    GpuRange,
    CpuRange,
    Call,
}

impl Kind {
    fn metric(self) -> &'static str {
        match self {
            Self::Total | Self::Kernel => Metric::KernelTime.name(),
            Self::Frame => Metric::FrameP50.name(),
            Self::Transfer => "transfer-time",
            Self::OtherWork | Self::GpuWork => "work-time",
            Self::GpuRange | Self::CpuRange => "range-time",
            Self::Call => "call-time",
        }
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Diff {
    pub schema: u32,
    pub before: Side,
    pub after: Side,
    /// Of the metric that was asked for, if either run has it.
    pub headline: Option<Change>,
    pub gate: Option<Gate>,
    /// Largest first.
    pub changes: Vec<Change>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Side {
    pub complete: bool,
    pub instrumented_launches: u64,
    pub notes: Vec<Note>,
}

impl Diff {
    pub fn new(inputs: [(&Reader, &Selection); 2], Options { metric, limit_percent, drift_percent }: Options) -> Self {
        let [before, after] = inputs.map(|(reader, selection)| move || Run::read(reader, selection));
        let (before, after) = rayon::join(before, after);
        let runs = [&before, &after];
        let keys: BTreeSet<_> = runs.iter().flat_map(|run| run.things.keys()).collect();
        let of_things = keys.into_iter().map(|key| {
            Change::of_total(
                key.clone(),
                key.kind.metric(),
                runs.map(|run| run.things.get(key).copied()),
                drift_percent,
            )
        });
        let of_runs = Metric::ALL.into_iter().filter_map(|one| one.change(runs, drift_percent));
        let mut changes: Vec<_> = of_things.chain(of_runs).collect();
        changes.sort_by_key(|change| Reverse(change.size()));
        let headline = metric.change(runs, drift_percent);
        let change_percent = headline.as_ref().and_then(|change| change.figure.change_percent);
        let gate = limit_percent.map(|limit| Gate::new(metric, limit, change_percent, runs));
        let [before, after] = [before, after].map(|run| Side {
            complete: run.complete,
            instrumented_launches: run.instrumented_launches(),
            notes: run.notes,
        });
        Self { schema: 1, before, after, headline, gate, changes }
    }
}
