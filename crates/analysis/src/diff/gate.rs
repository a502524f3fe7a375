//! The figures of a whole run, and the regression gate on one of them.

use serde::Serialize;

use super::Kind;
use super::change::Change;
use super::estimate::Estimate;
use super::run::{Key, Run, Thing};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    KernelTime,
    FrameP50,
    FrameP99,
    Elapsed,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Gate {
    pub metric: &'static str,
    pub limit_percent: f64,
    pub change_percent: Option<f64>,
    pub status: Status,
    /// Why there is no answer.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Tripped,
    Unanswered,
}

impl Metric {
    pub const ALL: [Self; 4] = [Self::KernelTime, Self::FrameP50, Self::FrameP99, Self::Elapsed];

    pub fn name(self) -> &'static str {
        match self {
            Self::KernelTime => "kernel-time",
            Self::FrameP50 => "frame-p50",
            Self::FrameP99 => "frame-p99",
            Self::Elapsed => "elapsed",
        }
    }

    fn thing(self, run: &Run) -> Option<Thing> {
        match self {
            Self::KernelTime => run.all_kernels(),
            Self::FrameP50 | Self::FrameP99 => run.frames.as_ref().map(|(_, frames)| *frames),
            Self::Elapsed => {
                let instrumented_count = run.instrumented_launches().min(1);
                let total = run.elapsed_ns.filter(|_| instrumented_count == 0).map(|ns| Estimate::new(ns, None));
                let timed_count = total.is_some().into();
                Some(Thing { count: 1, timed_count, instrumented_count, total, ..Thing::default() })
            }
        }
    }

    /// `None` if neither run has it.
    pub(super) fn change(self, runs: [&Run; 2], drift_percent: f64) -> Option<Change> {
        let (things, metric) = (runs.map(|run| self.thing(run)), self.name());
        let key = |kind, name: &str| Key { kind, name: name.into(), api: None };
        let program = runs.iter().rev().find_map(|run| run.frames.as_ref()?.0.as_deref());
        let frames = key(Kind::Frame, program.unwrap_or("frames"));
        let of_figure = |key, figure: fn(Thing) -> _| Change::of_figure(key, metric, things, figure, drift_percent);
        things.iter().any(Option::is_some).then(|| match self {
            Self::KernelTime => Change::of_total(key(Kind::Total, "all kernels"), metric, things, drift_percent),
            Self::FrameP50 => of_figure(frames, |thing| thing.p50),
            Self::FrameP99 => of_figure(frames, |thing| thing.p99),
            Self::Elapsed => of_figure(key(Kind::Total, "elapsed"), |thing| thing.total),
        })
    }

    /// Why this run's figure cannot be relied on.
    fn flaw(self, run: &Run, side: &str) -> Option<String> {
        let events = match self {
            Self::KernelTime => "kernel launches",
            Self::FrameP50 | Self::FrameP99 => "frames",
            Self::Elapsed => "times",
        };
        if !run.complete {
            return Some(format!("{side} could be read only in part, or lost events; record it again"));
        }
        let is_usable = |metric: &Self| metric.thing(run).is_some_and(|thing| thing.is_timed());
        let choices: Vec<_> = Self::ALL.into_iter().filter(is_usable).map(Self::name).collect();
        let advice =
            if choices.is_empty() { String::new() } else { format!("; try --metric {}", choices.join(" or ")) };
        match self.thing(run) {
            Some(thing) if thing.is_timed() => None,
            Some(thing) if thing.instrumented_count > 0 => Some(format!(
                "instrumented launches leave {side} without a clean time for it; record it again without --instrument"
            )),
            Some(Thing { count, timed_count, .. }) if self != Self::Elapsed => {
                Some(format!("only {timed_count} of the {count} {events} of {side} have a clean time{advice}"))
            }
            _ => Some(format!("{side} has no {events}{advice}")),
        }
    }
}

impl Gate {
    /// It goes by the figure alone: the limit is the user's allowance for noise.
    pub(super) fn new(metric: Metric, limit_percent: f64, change_percent: Option<f64>, runs: [&Run; 2]) -> Self {
        let reason = runs.into_iter().zip(["BEFORE", "AFTER"]).find_map(|(run, side)| metric.flaw(run, side));
        let [before, after] = runs.map(|run| run.ranks.max(1));
        let reason = reason.or_else(|| {
            (after < before)
                .then(|| format!("BEFORE has {before} ranks and AFTER only {after}; give the same ranks of each"))
        });
        let status = match change_percent {
            _ if reason.is_some() => Status::Unanswered,
            Some(percent) if percent <= limit_percent => Status::Passed,
            // With no percentage, it grew from zero.
            _ => Status::Tripped,
        };
        Self { metric: metric.name(), limit_percent, change_percent, status, reason }
    }
}
