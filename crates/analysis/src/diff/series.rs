//! The durations of one thing in one run, and how far the figures made from them can be trusted.
//!
//! Neighbouring durations are alike, since clocks, caches and load change slowly. So the error of a figure is taken from
//! how it differs between a few long stretches of the run, and not from the count of events, which would make it vanish.

use super::estimate::{Estimate, Interval};
use crate::distribution::{Capacity, Distribution};

/// With fewer, two runs of the same program lie wholly apart too often by chance.
const FEWEST: usize = 5;
const STRETCHES: usize = 8;
/// The two-sided 95% points of Student's t, for the mean of `FEWEST` to twice `STRETCHES` values.
const STUDENT: [f64; 12] = [2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131];

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub exact: Capacity,
    pub sample: usize,
}

#[derive(Default)]
pub struct Series {
    distribution: Distribution,
    count: u64,
    /// Of 2^`doublings` durations each, but the last may have fewer.
    sums: Vec<f64>,
    doublings: u32,
    /// One in 2^`thinnings`, in order, each with how many thinnings it survives.
    sample: Vec<(u64, u32)>,
    thinnings: u32,
}

pub struct Figures {
    pub timed_count: u64,
    pub total: Option<Estimate>,
    pub p50: Option<Estimate>,
    pub p99: Option<Estimate>,
}

impl Series {
    /// In the order in which they happened.
    #[inline]
    pub fn add(&mut self, duration: u64, room: Room) {
        self.distribution.add(duration, room.exact);
        if self.count >> self.doublings == 2 * STRETCHES as u64 {
            self.sums = self.sums.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.doublings += 1;
        }
        match self.sums.get_mut((self.count >> self.doublings) as usize) {
            Some(sum) => *sum += duration as f64,
            None => self.sums.push(duration as f64),
        }
        self.count += 1;
        // As if by chance, since every nth could fall in step with a loop of the program.
        let survives = scramble(self.count).leading_zeros();
        if survives >= self.thinnings {
            self.sample.push((duration, survives));
            if self.sample.len() > room.sample {
                self.thinnings += 1;
                self.sample.retain(|&(_, survives)| survives >= self.thinnings);
            }
        }
    }

    pub fn figures(self) -> Figures {
        let in_order: Vec<_> = self.sample.iter().map(|&(duration, _)| duration).collect();
        let whole_stretches = &self.sums[..(self.count >> self.doublings) as usize];
        let times = self.distribution.times();
        let total = |value: u64| {
            let error = error_of_mean(whole_stretches).map(|error| error * self.count as f64);
            let error = error.map(|error| error / 2f64.powi(self.doublings as i32));
            Estimate::new(value, error.map(|e| Interval { low: (value as f64 - e).max(0.0), high: value as f64 + e }))
        };
        Figures {
            timed_count: self.count,
            total: times.total_ns.map(total),
            p50: times.p50_ns.map(|value| Estimate::new(value, around_quantile(&in_order, 0.5))),
            p99: times.p99_ns.map(|value| Estimate::new(value, around_quantile(&in_order, 0.99))),
        }
    }
}

/// Half the width of its 95% interval.
fn error_of_mean(values: &[f64]) -> Option<f64> {
    let (count, student) = (values.len() as f64, STUDENT.get(values.len().checked_sub(FEWEST)?)?);
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    Some(student * (variance / count).sqrt())
}

/// Woodruff's interval: the error of the share of durations up to the quantile, turned back into durations. It assumes no
/// shape, so it holds with heavy tails and with two modes.
fn around_quantile(in_order: &[u64], share: f64) -> Option<Interval> {
    let count = in_order.len();
    // At least one duration must lie beyond the quantile.
    if count < FEWEST || (count as f64 * (1.0 - share)) < 1.0 {
        return None;
    }
    let mut sorted = in_order.to_vec();
    sorted.sort_unstable();
    let at = |share: f64| sorted[((share * count as f64).ceil() as usize).clamp(1, count) - 1];
    let (quantile, stretches) = (at(share), STRETCHES.min(count));
    let stretch = |index: usize| &in_order[index * count / stretches..(index + 1) * count / stretches];
    let share_in = |part: &[u64]| part.iter().filter(|&&value| value <= quantile).count() as f64 / part.len() as f64;
    let between_stretches = error_of_mean(&Vec::from_iter((0..stretches).map(stretch).map(share_in)))?;
    let if_independent = 1.96 * (share * (1.0 - share) / count as f64).sqrt();
    let error = between_stretches.max(if_independent);
    Some(Interval { low: at(share - error) as f64, high: at(share + error) as f64 })
}

/// The finaliser of SplitMix64.
#[inline]
pub(crate) fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
