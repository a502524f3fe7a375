//! A figure with its uncertainty, and what can be said of two of them.

use serde::Serialize;

use super::Kind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: u64,
    /// `None` if there were too few events to tell.
    pub interval: Option<Interval>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Grew,
    Shrank,
    Appeared,
    Vanished,
    Noise,
    /// There were too few events, or too few with times.
    Unknown,
}

impl Verdict {
    pub fn is_significant(self) -> bool {
        !matches!(self, Self::Noise | Self::Unknown)
    }
}

/// How much whole runs are taken to differ with no change to the program. No single run can show it.
#[derive(Debug, Clone, Copy)]
pub struct Drift {
    pub share: f64,
    /// For each event.
    pub ns: f64,
}

impl Drift {
    pub fn of(kind: Kind, percent: f64) -> Self {
        match kind {
            // The host's times also depend on where code and data happen to lie, and on the cores that threads get.
            Kind::Call | Kind::CpuRange => Self { share: (percent + 10.0) / 100.0, ns: 2000.0 },
            _ => Self { share: percent / 100.0, ns: 250.0 },
        }
    }

    pub fn for_sum_of(self, count: u64) -> Self {
        Self { ns: self.ns * count as f64, ..self }
    }

    pub fn for_counts(self) -> Self {
        Self { ns: 0.0, ..self }
    }

    /// The largest value that does not yet differ from this one.
    fn above(self, value: f64) -> f64 {
        value * (1.0 + self.share) + self.ns
    }

    /// Two figures differ if their intervals lie further apart than runs drift.
    pub fn judge(self, before: Estimate, after: Estimate) -> Verdict {
        match before.interval.zip(after.interval) {
            None => Verdict::Unknown,
            Some((before, after)) if after.low > self.above(before.high) => Verdict::Grew,
            Some((before, after)) if before.low > self.above(after.high) => Verdict::Shrank,
            Some(_) => Verdict::Noise,
        }
    }
}

impl Estimate {
    pub fn new(value: u64, interval: Option<Interval>) -> Self {
        // An interval that comes from a sample may miss the figure that comes from all events.
        let holding = |Interval { low, high }| Interval { low: low.min(value as f64), high: high.max(value as f64) };
        Self { value, interval: interval.map(holding) }
    }

    pub fn exact(value: u64) -> Self {
        Self { value, interval: Some(Interval { low: value as f64, high: value as f64 }) }
    }

    pub fn times(self, count: u64) -> Self {
        let scaled = |Interval { low, high }| Interval { low: low * count as f64, high: high * count as f64 };
        Self { value: self.value.saturating_mul(count), interval: self.interval.map(scaled) }
    }

    /// The errors add up in full, since what slows one kernel may slow all. A part without an interval may be off by a
    /// factor of two, and if such parts are most of the sum, it has none either.
    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        let (mut value, mut unsure, mut all) = (None, 0.0, Interval { low: 0.0, high: 0.0 });
        for part in parts {
            value = Some(part.value.saturating_add(value.unwrap_or(0)));
            let Interval { low, high } = part.interval.unwrap_or_else(|| {
                unsure += part.value as f64;
                Interval { low: part.value as f64 / 2.0, high: part.value as f64 * 2.0 }
            });
            all = Interval { low: all.low + low, high: all.high + high };
        }
        value.map(|value| Self { value, interval: (unsure <= value as f64 / 2.0).then_some(all) })
    }
}
