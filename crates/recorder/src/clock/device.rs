//! Maps a device's clock onto the host's, from nothing but the work itself.
//!
//! Many drivers cannot read both clocks at once. But a command's queueing stamp lies inside its enqueue call, so each
//! command is a *witness* that bounds the offset. The mapping changes only when a witness forces it to, which keeps
//! the gaps between commands true, and durations are never scaled.

/// Stamps below this are counters or zeros, not times.
const MADE_UP_BELOW: u64 = 1000;
/// How far a device may overstate a span, for its coarse ticks and its rate, before it is disbelieved.
const SLACK_NS: u64 = 20_000;
const SLACK_DIVISOR: u64 = 100;
/// A correction larger than this, plus the slack for the time passed, is a step of the clock and not drift.
const JUMP_NS: u64 = 1_000_000;
/// Drift is measured against the best witness of an earlier epoch, so that it can change over a run.
const EPOCH_NS: u64 = 1_000_000_000;
const MAX_DRIFT: f64 = 0.01;
/// The most that work is moved to stay behind its predecessor.
const NUDGE_NS: u64 = 100_000;

/// What the host saw of one command.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub entered: u64,
    pub returned: u64,
    /// When the driver said that it was done.
    pub reported: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    pub queued: Option<u64>,
    pub submitted: Option<u64>,
    pub start: u64,
    pub duration: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Distrust {
    MadeUp,
    /// It ended before it began, or took longer than the time from its call to its report.
    Impossible,
}

/// The device's clock read `device` at some host time from `earliest` to `latest`.
#[derive(Clone, Copy)]
struct Witness {
    device: u64,
    earliest: u64,
    latest: u64,
}

impl Witness {
    fn width(&self) -> u64 {
        self.latest - self.earliest
    }
}

#[derive(Default)]
pub struct DeviceClock {
    fit: Option<Fit>,
    /// The latest end so far, on the device's clock and on the host's.
    last_end: Option<(u64, u64)>,
}

impl DeviceClock {
    /// `stamps` are the device's times of queueing, submission, start and end.
    pub fn place(&mut self, bounds: Bounds, stamps: [u64; 4]) -> Result<Placement, Distrust> {
        let [queued, submitted, start, end] = stamps;
        if stamps.iter().all(|&stamp| stamp < MADE_UP_BELOW) {
            return Err(Distrust::MadeUp);
        }
        let Bounds { entered, returned, reported } = bounds;
        let longest = with_slack(reported.saturating_sub(entered), SLACK_NS);
        let duration = end.wrapping_sub(start);
        if duration > longest {
            return Err(Distrust::Impossible);
        }
        let latest_start = reported.saturating_sub(duration).max(entered);
        let is_credible = |stamp: u64| (duration..=longest).contains(&end.wrapping_sub(stamp));
        let witness = if is_credible(queued) {
            Witness { device: queued, earliest: entered, latest: returned.max(entered) }
        } else {
            Witness { device: start, earliest: entered, latest: latest_start }
        };
        let fit = self.fit.get_or_insert_with(|| Fit::new(witness, 0.0));
        fit.observe(witness);

        let mut host_start = fit.host(start).clamp(entered, latest_start);
        if let Some((device_end, host_end)) = self.last_end
            && since(start, device_end) >= 0
            && host_end.saturating_sub(host_start) <= NUDGE_NS
        {
            host_start = host_start.max(host_end);
        }
        if self.last_end.is_none_or(|(_, host_end)| host_start + duration >= host_end) {
            self.last_end = Some((end, host_start + duration));
        }
        let before_start = |stamp| is_credible(stamp).then(|| fit.host(stamp).clamp(entered, host_start));
        Ok(Placement { queued: before_start(queued), submitted: before_start(submitted), start: host_start, duration })
    }

    /// The device's clock read `device` at some time within `host`.
    pub fn calibrate(&mut self, device: u64, host: std::ops::RangeInclusive<u64>) {
        let witness = Witness { device, earliest: *host.start(), latest: *host.end().max(host.start()) };
        self.fit.get_or_insert_with(|| Fit::new(witness, 0.0)).observe(witness);
    }

    /// For work that has only a start and an end. Returns its start and its duration.
    pub fn place_span(&mut self, bounds: Bounds, [start, end]: [u64; 2]) -> Result<(u64, u64), Distrust> {
        // A stamp after the end is not believed.
        let unknown = end.wrapping_add(1);
        self.place(bounds, [unknown, unknown, start, end]).map(|placed| (placed.start, placed.duration))
    }
}

/// A straight line through `anchor`.
struct Fit {
    /// A device time and its host time.
    anchor: (u64, u64),
    /// Host nanoseconds per device nanosecond, less one.
    drift: f64,
    reference: Witness,
    epoch_best: Witness,
    epoch_start: u64,
    last_seen: u64,
}

impl Fit {
    fn new(witness: Witness, drift: f64) -> Self {
        Self {
            anchor: (witness.device, witness.earliest),
            drift,
            reference: witness,
            epoch_best: witness,
            epoch_start: witness.earliest,
            last_seen: witness.earliest,
        }
    }

    fn host(&self, device: u64) -> u64 {
        let elapsed = since(device, self.anchor.0);
        self.anchor.1.saturating_add_signed(elapsed.saturating_add((elapsed as f64 * self.drift) as i64))
    }

    fn observe(&mut self, witness: Witness) {
        let predicted = self.host(witness.device);
        let host = predicted.clamp(witness.earliest, witness.latest);
        let unobserved = witness.earliest.abs_diff(std::mem::replace(&mut self.last_seen, witness.earliest));
        if host.abs_diff(predicted) > JUMP_NS + unobserved / SLACK_DIVISOR {
            *self = Self::new(witness, self.drift);
            return;
        }
        if host != predicted {
            self.anchor = (witness.device, host);
            self.limit_drift(witness);
        }
        if witness.earliest.saturating_sub(self.epoch_start) >= EPOCH_NS {
            self.reference = std::mem::replace(&mut self.epoch_best, witness);
            self.epoch_start = witness.earliest;
        } else if witness.width() < self.epoch_best.width() {
            self.epoch_best = witness;
        }
    }

    /// Moves the drift just far enough to agree with both `witness` and the reference.
    fn limit_drift(&mut self, witness: Witness) {
        let elapsed = since(witness.device, self.reference.device);
        // Over a short baseline, a coarse device tick would pass for drift.
        if elapsed >= EPOCH_NS as i64 / 10 {
            let drift = |later: u64, earlier: u64| since(later, earlier) as f64 / elapsed as f64 - 1.0;
            let lowest = drift(witness.earliest, self.reference.latest);
            let highest = drift(witness.latest, self.reference.earliest);
            self.drift = self.drift.max(lowest).min(highest).clamp(-MAX_DRIFT, MAX_DRIFT);
        }
    }
}

fn since(later: u64, earlier: u64) -> i64 {
    later.wrapping_sub(earlier) as i64
}

fn with_slack(span: u64, fixed: u64) -> u64 {
    span.saturating_add(span / SLACK_DIVISOR + fixed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BOOT: u64 = 5_000_000_000;
    const CALL_NS: u64 = 3000;

    /// A command whose true times are known: queued 1 µs into its call, and reported 8 µs after its end.
    fn place(clock: &mut DeviceClock, device: impl Fn(u64) -> u64, times: [u64; 3]) -> Result<Placement, Distrust> {
        let [entered, start, end] = times;
        let bounds = Bounds { entered, returned: entered + CALL_NS, reported: end + 8000 };
        clock.place(bounds, [entered + 1000, entered + 2000, start, end].map(device))
    }

    fn drifting(offset: u64, ppm: i64) -> impl Fn(u64) -> u64 + Copy {
        move |host| host.wrapping_add_signed(host as i64 * ppm / 1_000_000).wrapping_add(offset)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn skewed_and_drifting_clocks_are_followed_to_within_the_call(
            offset in prop_oneof![any::<u64>(), Just((BOOT + 1_000_000_000).wrapping_neg())],
            ppm in -500i64..500,
            gaps in proptest::collection::vec(0u64..20_000_000, 300),
        ) {
            let (mut clock, device, mut now) = (DeviceClock::default(), drifting(offset, ppm), BOOT);
            for gap in gaps {
                let (start, end) = (now + 10_000, now + 60_000);
                let placed = place(&mut clock, device, [now, start, end]).unwrap();
                prop_assert!(placed.start.abs_diff(start) <= CALL_NS, "{placed:?} is not at {start}");
                prop_assert_eq!(placed.duration, device(end).wrapping_sub(device(start)));
                now = end + 10_000 + gap;
            }
        }

        #[test]
        fn whatever_the_stamps_work_never_starts_before_its_call(
            stamps in proptest::collection::vec(any::<[u64; 3]>(), 1..20),
            duration in 0u64..100_000,
        ) {
            let mut clock = DeviceClock::default();
            for (index, [queued, submitted, start]) in (0..).zip(stamps) {
                let entered = BOOT + index * 1_000_000;
                let bounds = Bounds { entered, returned: entered + CALL_NS, reported: entered + 200_000 };
                let placed = clock.place(bounds, [queued, submitted, start, start.wrapping_add(duration)]).unwrap();
                prop_assert!(placed.start >= entered && placed.start + placed.duration <= bounds.reported);
            }
        }
    }

    #[test]
    fn learned_drift_places_work_that_waited_long() {
        for ppm in [-200, 200] {
            let (mut clock, device) = (DeviceClock::default(), drifting(77, ppm));
            for now in (BOOT..BOOT + 3_000_000_000).step_by(1_000_000) {
                place(&mut clock, device, [now, now + 5000, now + 9000]).unwrap();
            }
            // Without drift it would be 400 µs off. The report comes too late to help.
            let (entered, start) = (BOOT + 3_000_000_000, BOOT + 5_000_000_000);
            let bounds = Bounds { entered, returned: entered + CALL_NS, reported: start + 10_000_000 };
            let placed = clock.place(bounds, [entered + 1000, entered + 2000, start, start + 1000].map(device));
            assert!(placed.unwrap().start.abs_diff(start) < 20_000, "{placed:?} is not at {start}");
        }
    }

    #[test]
    fn a_narrow_counter_may_wrap() {
        let mut clock = DeviceClock::default();
        let mut straddling = 0;
        for now in (BOOT..BOOT + 9_000_000_000).step_by(1_000_000) {
            match place(&mut clock, |host| host as u32 as u64, [now, now + 5000, now + 990_000]) {
                Ok(placed) => assert!(placed.start.abs_diff(now + 5000) <= CALL_NS),
                Err(_) => straddling += 1,
            }
        }
        assert_eq!(straddling, 2, "only the commands that ran across a wrap lose their times");
    }

    #[test]
    fn work_in_order_on_the_device_stays_in_order() {
        let (mut clock, device) = (DeviceClock::default(), drifting(9, 900));
        let mut previous_end = 0;
        for start in (BOOT..).step_by(1_000_000).take(50) {
            let placed = place(&mut clock, device, [start - 500_000, start, start + 1_000_000]).unwrap();
            assert!(placed.start >= previous_end);
            previous_end = placed.start + placed.duration;
        }
    }

    #[test]
    fn overlapping_work_keeps_its_own_ends() {
        let (mut clock, device) = (DeviceClock::default(), drifting(9, 0));
        let first = place(&mut clock, device, [BOOT, BOOT + 10_000, BOOT + 50_000]).unwrap();
        let second = place(&mut clock, device, [BOOT + 4000, BOOT + 20_000, BOOT + 70_000]).unwrap();
        assert_eq!((second.start - first.start, second.duration), (10_000, 50_000));
    }

    #[test]
    fn bad_stamps_are_refused() {
        let bounds = Bounds { entered: BOOT, returned: BOOT + 10, reported: BOOT + 1_000_000 };
        let place = |stamps| DeviceClock::default().place(bounds, stamps);
        assert_eq!(place([0, 1, 2, 3]), Err(Distrust::MadeUp));
        assert_eq!(place([BOOT, BOOT, BOOT + 9, BOOT + 8]), Err(Distrust::Impossible));
        assert_eq!(place([BOOT, BOOT, BOOT, BOOT + 2_000_000]), Err(Distrust::Impossible));
        let without_queueing = Placement { queued: None, submitted: None, start: BOOT, duration: 5 };
        assert_eq!(place([0, 0, BOOT * 3, BOOT * 3 + 5]), Ok(without_queueing));
    }
}
