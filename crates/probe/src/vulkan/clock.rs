//! Turns a device's timestamps into nanoseconds that do not wrap.

use std::time::{Duration, Instant};

use super::device::Gpu;
use super::dispatch::ask;
use super::vk;
use crate::graphics;

const CALIBRATION_INTERVAL: Duration = Duration::from_millis(100);
const FRACTION_BITS: u32 = 32;

pub struct Clock {
    /// Nanoseconds per tick, in fixed point: a float would round ticks that count from boot.
    period: u128,
    /// The latest ticks, with the bits that the device does not keep.
    latest: Option<u64>,
    calibrator: Option<usize>,
    calibrated: Option<Instant>,
}

impl Clock {
    pub fn new(period: f32, calibrator: Option<usize>) -> Self {
        let period = (f64::from(period) * (1u64 << FRACTION_BITS) as f64) as u128;
        Self { period, latest: None, calibrator, calibrated: None }
    }

    /// Of the times that end in these bits, it takes the one nearest to the latest.
    pub fn nanoseconds(&mut self, ticks: u64, valid_bits: u32) -> u64 {
        let spare = 64 - valid_bits.clamp(1, 64);
        // A turn to start with, so that a slightly earlier stamp is not negative.
        let latest = self.latest.unwrap_or((ticks << spare >> spare) | 1u64.checked_shl(valid_bits).unwrap_or(0));
        let ticks = latest.wrapping_add_signed((ticks.wrapping_sub(latest) << spare) as i64 >> spare);
        self.latest = Some(ticks);
        (u128::from(ticks).wrapping_mul(self.period) >> FRACTION_BITS) as u64
    }

    /// Now and then, ties it to the host's clock.
    pub fn calibrate(&mut self, gpu: Gpu, queue: u64, valid_bits: u32) -> Option<()> {
        let id = self.calibrator.filter(|_| self.calibrated.is_none_or(|at| at.elapsed() >= CALIBRATION_INTERVAL))?;
        self.calibrated = Some(Instant::now());
        graphics::calibrate(queue, || {
            // The default domain is the device's.
            let (info, mut ticks, mut deviation) = (vk::CalibratedTimestampInfoKHR::default(), 0u64, 0u64);
            // SAFETY: the extension is enabled, and there is room for one timestamp.
            let is_read =
                unsafe { ask!(gpu, [id](gpu.handle, 1, &raw const info, &raw mut ticks, &raw mut deviation)) };
            is_read.then(|| self.nanoseconds(ticks, valid_bits))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_counter_is_followed_across_its_wrap_in_both_directions() {
        let mut clock = Clock::new(2.5, None);
        let times = [(1 << 36) - 40, 0xf << 60 | 60, (1 << 36) - 80].map(|ticks| clock.nanoseconds(ticks, 36));
        assert_eq!([times[1] - times[0], times[0] - times[2]], [250, 100]);
        let mut clock = Clock::new(1.0, None);
        assert_eq!([clock.nanoseconds(8, 36), clock.nanoseconds((1 << 36) - 2, 36)], [(1 << 36) + 8, (1 << 36) - 2]);
    }

    #[test]
    fn large_ticks_keep_their_last_digits() {
        assert_eq!(Clock::new(1.0, None).nanoseconds((1 << 62) + 1, 64), (1 << 62) + 1);
    }
}
