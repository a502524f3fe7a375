//! Turns counters into rates.

use std::collections::HashMap;
use std::time::Instant;

use gpuscope_system::{Elapsed, Quantity, Total, Usage};

/// What it means when a counter goes down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepBack {
    /// A client's counters may do so for a while. The highest value holds until they pass it.
    Hold,
    /// A device's were reset, so the interval has no rate.
    Reset,
}

#[derive(Clone, Copy)]
struct Mark {
    count: u64,
    elapsed: u64,
    at: Instant,
}

/// The previous value of each counter, by name.
#[derive(Default, Clone)]
pub struct Meters(HashMap<String, Mark>);

impl Meters {
    pub fn percent(&mut self, name: &str, usage: Usage, at: Instant, step_back: StepBack) -> Option<f64> {
        let (busy, elapsed, capacity) = match usage {
            Usage::Unknown => return None,
            Usage::Percent(percent) => return Some(percent),
            Usage::Counter { busy, elapsed, capacity } => (busy, elapsed, capacity),
        };
        let own_elapsed = if let Elapsed::Counter(count) = elapsed { count } else { 0 };
        let (before, now) = self.advance(name, Mark { count: busy, elapsed: own_elapsed, at }, step_back)?;
        let passed = match elapsed {
            Elapsed::PerSecond(rate) => (now.at - before.at).as_secs_f64() * rate as f64,
            Elapsed::Counter(_) => now.elapsed.checked_sub(before.elapsed)? as f64,
        };
        (passed > 0.0).then(|| (now.count - before.count) as f64 * 100.0 / passed / f64::from(capacity))
    }

    pub fn per_second(&mut self, name: &str, count: u64, at: Instant) -> Option<f64> {
        let (before, now) = self.advance(name, Mark { count, elapsed: 0, at }, StepBack::Reset)?;
        (now.at > before.at).then(|| (now.count - before.count) as f64 / (now.at - before.at).as_secs_f64())
    }

    /// How much a total grew each second, by its own clock.
    pub fn growth(&mut self, total: &Total, at: Instant) -> Option<f64> {
        // Marks are whole numbers, and joules are large.
        let steps = if total.quantity == Quantity::Power { 1e6 } else { 1.0 };
        let mark = Mark { count: (total.value? * steps).round() as u64, elapsed: total.ns, at };
        let (before, now) = self.advance(&format!("{:?} {}", total.quantity, total.name), mark, StepBack::Reset)?;
        let ns = now.elapsed.checked_sub(before.elapsed).filter(|&ns| ns > 0)?;
        Some((now.count - before.count) as f64 / steps * 1e9 / ns as f64)
    }

    /// Says that a counter that has not been seen yet stood at 0 then.
    pub fn start_at_zero(&mut self, name: &str, at: Instant) {
        self.0.entry(name.into()).or_insert(Mark { count: 0, elapsed: 0, at });
    }

    fn advance(&mut self, name: &str, mut now: Mark, step_back: StepBack) -> Option<(Mark, Mark)> {
        let Some(mark) = self.0.get_mut(name) else {
            self.0.insert(name.into(), now);
            return None;
        };
        if step_back == StepBack::Hold {
            now.count = now.count.max(mark.count);
        }
        let before = std::mem::replace(mark, now);
        (now.count >= before.count).then_some((before, now))
    }
}
