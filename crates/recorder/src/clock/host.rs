//! Turns the probe's ticks into nanoseconds, along straight lines between readings of both clocks.

use std::collections::VecDeque;

use gpuscope_ring::{Clock, monotonic_ns};

/// Readings kept for records that are published long after they were stamped.
const HISTORY: usize = 1024;
/// A slope has this many bits before the point, which allows for counters down to 250 kHz.
const WHOLE_BITS: u32 = 12;

/// Both clocks at one instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reading {
    pub ticks: u64,
    pub ns: u64,
}

impl Reading {
    pub fn take(clock: Clock) -> Self {
        if clock == Clock::Monotonic {
            let ns = monotonic_ns();
            return Self { ticks: ns, ns };
        }
        // An interrupt may fall into any one attempt.
        let attempts = [(); 3].map(|()| (clock.ticks(), monotonic_ns(), clock.ticks()));
        let tightest = attempts.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        let (before, ns, after) = tightest.unwrap_or_default();
        Self { ticks: before.midpoint(after), ns }
    }
}

#[derive(Clone, Copy)]
struct Line {
    from: Reading,
    ticks: u64,
    /// Nanoseconds per tick, in fixed point.
    slope: u64,
}

impl Line {
    fn between(from: Reading, to: Reading) -> Self {
        let ticks = to.ticks.saturating_sub(from.ticks);
        let slope = (u128::from(to.ns.saturating_sub(from.ns)) << (64 - WHOLE_BITS)).checked_div(ticks.into());
        Self { from, ticks: ticks.min(u64::MAX >> WHOLE_BITS), slope: slope.unwrap_or(0) as u64 }
    }

    /// Times outside the line stay at its ends.
    #[inline(always)]
    fn ns(&self, ticks: u64) -> u64 {
        let elapsed = ticks.saturating_sub(self.from.ticks).min(self.ticks);
        // The result is the product's upper word, which needs no slow shift across two.
        self.from.ns + ((u128::from(elapsed << WHOLE_BITS) * u128::from(self.slope)) >> 64) as u64
    }
}

pub struct HostClock {
    /// The first reading, then the latest ones.
    readings: VecDeque<Reading>,
    latest: Line,
}

impl HostClock {
    pub fn new(first: Reading) -> Self {
        Self { readings: [first].into(), latest: Line::between(first, first) }
    }

    pub fn now(&self) -> Reading {
        self.readings[self.readings.len() - 1]
    }

    /// Extends the mapping up to `reading`.
    pub fn advance(&mut self, reading: Reading) {
        let previous = self.now();
        if reading.ticks < previous.ticks {
            // Some machines restart the counter when they resume.
            self.readings.clear();
        } else if self.readings.len() == HISTORY {
            self.readings.remove(1);
        }
        self.latest = Line::between(*self.readings.back().unwrap_or(&reading), reading);
        self.readings.push_back(reading);
    }

    #[inline(always)]
    pub fn ns(&self, ticks: u64) -> u64 {
        if ticks >= self.latest.from.ticks { self.latest.ns(ticks) } else { self.earlier_ns(ticks) }
    }

    /// At the latest rate.
    pub fn ticks_in(&self, ns: u64) -> u64 {
        (u128::from(ns) << (64 - WHOLE_BITS)).checked_div(self.latest.slope.into()).unwrap_or(0) as u64
    }

    #[cold]
    fn earlier_ns(&self, ticks: u64) -> u64 {
        let next = self.readings.partition_point(|reading| reading.ticks <= ticks).min(self.readings.len() - 1);
        Line::between(self.readings[next.saturating_sub(1)], self.readings[next]).ns(ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(readings: impl IntoIterator<Item = (u64, u64)>) -> HostClock {
        let mut readings = readings.into_iter().map(|(ticks, ns)| Reading { ticks, ns });
        let mut clock = HostClock::new(readings.next().unwrap());
        readings.for_each(|reading| clock.advance(reading));
        clock
    }

    #[test]
    fn a_late_record_is_placed_by_the_rate_of_its_own_time() {
        let clock = clock([(1000, 500), (5000, 1500), (7000, 2500)]);
        assert_eq!([3000, 5000, 6000].map(|ticks| clock.ns(ticks)), [1000, 1500, 2000]);
    }

    #[test]
    fn times_stay_inside_the_recording() {
        let clock = clock([(1000, 500), (5000, 1500), (7000, 2500)]);
        assert_eq!([0, u64::MAX].map(|ticks| clock.ns(ticks)), [500, 2500]);
    }

    #[test]
    fn a_record_older_than_the_history_is_still_placed() {
        let clock = clock((0..5000).map(|step| (step * 4000, step * 1000)));
        assert_eq!((clock.readings.len(), clock.ns(10_000)), (HISTORY, 2500));
    }

    #[test]
    fn the_counter_may_restart() {
        let clock = clock([(9000, 500), (9900, 900), (100, 1000), (300, 1100)]);
        assert_eq!([50, 200].map(|ticks| clock.ns(ticks)), [1000, 1050]);
    }
}
