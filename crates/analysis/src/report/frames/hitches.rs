//! Which frames stand out, and which stand for the median. `docs/frames.md` gives the rule to users.

/// A frame is judged among this many around it, so that a slower scene or a drift is no hitch.
const NEIGHBOURHOOD: usize = 61;
/// A whole refresh at 250 Hz. Nobody sees less, however many times the median it is.
const FLOOR_NS: u64 = 4_000_000;
/// In median absolute deviations, so that the ordinary frames of a jittery program do not count.
const DEVIATIONS: u64 = 5;
/// Enough for a few samples a frame to give a stable mean.
const MOST_TYPICAL: usize = 1000;

/// What something is compared with.
pub struct Baseline {
    pub median: u64,
    /// The positions of the third of the durations that is nearest the median.
    pub typical: Vec<usize>,
}

impl Baseline {
    pub fn of(durations: &[u64], among: std::ops::Range<usize>) -> Option<Self> {
        let median = median(&mut durations[among.clone()].to_vec())?;
        let mut typical: Vec<_> = among.collect();
        // Equal ones are taken from all over the run, not from its beginning, where caches are cold.
        typical.sort_by_key(|&at| (durations[at].abs_diff(median), at.reverse_bits()));
        typical.truncate(typical.len().div_ceil(3).min(MOST_TYPICAL));
        Some(Self { median, typical })
    }

    /// Of its neighbours, if the frame at this position is a hitch.
    pub fn of_hitch(durations: &[u64], at: usize) -> Option<Self> {
        let duration = Some(durations[at]).filter(|&ns| ns >= FLOOR_NS)?;
        let end = (at.saturating_sub(NEIGHBOURHOOD / 2) + NEIGHBOURHOOD).min(durations.len());
        let among = end.saturating_sub(NEIGHBOURHOOD)..end;
        let mut near = durations[among.clone()].to_vec();
        let middle = median(&mut near)?;
        let growth = duration.checked_sub(middle).filter(|&growth| growth >= FLOOR_NS.max(middle / 2))?;
        near.iter_mut().for_each(|ns| *ns = ns.abs_diff(middle));
        (growth > median(&mut near)?.saturating_mul(DEVIATIONS)).then(|| Self::of(durations, among))?
    }
}

/// By nearest rank.
pub fn median(values: &mut [u64]) -> Option<u64> {
    Some(*values.select_nth_unstable(values.len().checked_sub(1)? / 2).1)
}
