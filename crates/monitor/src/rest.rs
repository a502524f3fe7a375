//! Lets an idle device fall asleep. Each read of its sensors restarts its idle timer, so they must pause.
//!
//! If it stays awake through a pause, something else holds it, and pausing only costs figures. So each such pause is
//! followed by a longer time of ordinary reading.

use std::time::{Duration, Instant};

use gpuscope_system::{Power, PowerState};

/// Beyond the device's own delay.
const MARGIN: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Rest {
    until: Option<Instant>,
    not_before: Option<Instant>,
    failures: u32,
}

impl Rest {
    pub fn is_on(&self, now: Instant) -> bool {
        self.until.is_some_and(|until| now < until)
    }

    /// There is a sign of work.
    pub fn end(&mut self) {
        self.until = None;
    }

    /// Whatever held the device awake may be gone, so the next pause need not wait.
    pub fn lose_user(&mut self) {
        (self.not_before, self.failures) = (None, 0);
    }

    /// Call after each reading.
    pub fn update(&mut self, power: Power, is_idle: bool, now: Instant) {
        if power.state == PowerState::Asleep {
            *self = Self::default();
        } else if self.until.take_if(|until| *until <= now).is_some() {
            self.not_before = Some(now + LONGEST_RETRY.min(FIRST_RETRY * (1 << self.failures.min(8))));
            self.failures += 1;
        } else if is_idle && self.until.is_none() && self.not_before.is_none_or(|at| at <= now) {
            self.until = power.sleeps_after.and_then(|delay| now.checked_add(delay + MARGIN));
        }
    }
}
