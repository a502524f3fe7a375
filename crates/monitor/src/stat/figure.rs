//! What was counted. The field names are the keys of `stat --json`.

use gpuscope_system::perf;
use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Serialize)]
pub struct Tally {
    pub schema: u32,
    /// When it was taken, from the start of the run.
    pub time_ns: u64,
    pub elapsed_ns: u64,
    pub elapsed_spread: Option<Spread>,
    pub runs: usize,
    pub events: Vec<Figure>,
    pub notes: Vec<Note>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Note {
    pub kind: &'static str,
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Figure {
    pub name: String,
    #[serde(serialize_with = "optional_number")]
    pub value: Option<f64>,
    pub unit: Unit,
    pub scope: Scope,
    /// A GPU's id, or for a counter of some other part, its PMU.
    pub device: Option<String>,
    /// The share of the time in which it was counted.
    #[serde(serialize_with = "optional_number")]
    pub running_percent: Option<f64>,
    pub accuracy: Accuracy,
    pub user_space_only: bool,
    pub spread: Option<Spread>,
    /// A peak or a mean, which has no rate.
    #[serde(skip)]
    pub is_level: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Ns,
    Bytes,
    Hz,
    Joules,
    #[default]
    Count,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The command and its descendants.
    #[default]
    Process,
    /// Whoever used it.
    Device,
}

/// From the best to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Accuracy {
    #[default]
    Exact,
    LowerBound,
    Estimate,
}

/// Over the runs that had a value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spread {
    pub runs: usize,
    /// Of one run, not of the mean.
    pub stddev: f64,
    #[serde(serialize_with = "number")]
    pub min: f64,
    #[serde(serialize_with = "number")]
    pub max: f64,
}

impl Figure {
    pub(super) fn new(name: &str, unit: Unit, scope: Scope, device: Option<&str>) -> Self {
        Self {
            name: name.into(),
            unit,
            scope,
            device: device.map(String::from),
            is_level: unit == Unit::Hz,
            ..Self::default()
        }
    }

    /// `coverage` is the share of the time that the value stands for.
    pub(super) fn with(self, value: Option<f64>, coverage: f64, accuracy: Accuracy) -> Self {
        let steps = if self.unit == Unit::Joules { 1e6 } else { 1.0 };
        let running_percent = value.map(|_| (coverage.min(1.0) * 1e4).round() / 100.0);
        Self { value: value.map(|value| (value * steps).round() / steps), running_percent, accuracy, ..self }
    }
}

impl From<perf::Unit> for Unit {
    fn from(unit: perf::Unit) -> Self {
        match unit {
            perf::Unit::Count => Self::Count,
            perf::Unit::Nanoseconds => Self::Ns,
            perf::Unit::Bytes => Self::Bytes,
            perf::Unit::Joules => Self::Joules,
            perf::Unit::Cycles | perf::Unit::HertzPerRead => Self::Hz,
        }
    }
}

/// Without `.0`, so that a count is an integer to any reader.
fn number<S: Serializer>(&value: &f64, out: S) -> Result<S::Ok, S::Error> {
    if value == (value as u64) as f64 { out.serialize_u64(value as u64) } else { out.serialize_f64(value) }
}

fn optional_number<S: Serializer>(value: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => number(value, out),
        None => out.serialize_none(),
    }
}
