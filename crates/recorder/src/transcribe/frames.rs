//! The `frames`, `ranges` and `marks` tables, and the times in which `--frames` has recording on.

use std::ops::RangeInclusive;

use gpuscope_trace::{Frame, Range};

use crate::journal::Journal;
use crate::remark::Remark;

/// Deeper ones are counted, so that the others still end where they should.
const MAX_RANGE_DEPTH: usize = 256;

/// A time, and the id that the next call gets.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: u64,
    pub next_call: u64,
}

/// When recording is on.
pub struct Schedule {
    /// By `--delay` and `--duration`.
    pub times: std::ops::Range<u64>,
    /// By `--frames`.
    pub frames: Option<RangeInclusive<u64>>,
    /// From when the first process reached the first of those frames, to when the last one finished them.
    reached: Option<std::ops::Range<u64>>,
    within: u32,
    has_passed: bool,
    /// The most frames that a process has presented.
    pub presented: u64,
}

/// One process's frames.
pub struct Frames {
    began: Moment,
    is_within: bool,
}

impl Schedule {
    pub fn new(frames: Option<RangeInclusive<u64>>) -> Self {
        Self { times: u64::MAX..u64::MAX, frames, reached: None, within: 0, has_passed: false, presented: 0 }
    }

    /// When recording has been on. It ends at `u64::MAX` while it still is.
    #[inline]
    pub fn window(&self) -> Option<std::ops::Range<u64>> {
        let frames = if self.frames.is_some() { self.reached.clone()? } else { 0..u64::MAX };
        let start = self.times.start.max(frames.start);
        (start < u64::MAX).then(|| start..self.times.end.min(frames.end).max(start))
    }

    /// For events that the probe does not hold back itself.
    pub fn is_on(&self, time: u64) -> bool {
        self.window().is_some_and(|window| window.contains(&time))
    }

    /// Whether a process has gone past the chosen frames, and no other is within them.
    pub fn is_over(&self) -> bool {
        self.has_passed && self.within == 0
    }

    fn wants(&self, frame: u64) -> bool {
        self.frames.as_ref().is_none_or(|frames| frames.contains(&frame))
    }
}

impl Frames {
    pub fn begin(now: Moment, schedule: &mut Schedule) -> Self {
        let mut frames = Self { began: now, is_within: false };
        frames.set_within(schedule.wants(0), now.time, schedule);
        frames
    }

    /// Only a frame that was recorded whole gets a row.
    pub fn end(&mut self, process: u32, index: u64, now: Moment, schedule: &mut Schedule, journal: &mut Journal) {
        let began = std::mem::replace(&mut self.began, now);
        schedule.presented = schedule.presented.max(index.saturating_add(1));
        if schedule.wants(index) && [began.time, now.time].iter().all(|time| schedule.times.contains(time)) {
            let ((first_call, last_call), duration) = (calls(began, now), now.time.checked_sub(began.time));
            journal.writer.push(&Frame { process, index, start: Some(began.time), duration, first_call, last_call });
        }
        schedule.has_passed |= schedule.frames.as_ref().is_some_and(|frames| index >= *frames.end());
        self.set_within(schedule.wants(index.saturating_add(1)), now.time, schedule);
    }

    pub fn set_within(&mut self, is_within: bool, time: u64, schedule: &mut Schedule) {
        if std::mem::replace(&mut self.is_within, is_within) != is_within {
            schedule.within = if is_within { schedule.within + 1 } else { schedule.within - 1 };
            schedule.reached.get_or_insert(time..time).end = if schedule.within > 0 { u64::MAX } else { time };
        }
    }
}

/// One thread's open ranges, innermost last.
#[derive(Default)]
pub struct Ranges {
    open: Vec<(u32, Moment)>,
    too_deep: u64,
}

impl Ranges {
    pub fn begin(&mut self, name: u32, now: Moment, schedule: &Schedule, journal: &mut Journal) {
        if self.open.len() < MAX_RANGE_DEPTH {
            self.open.push((name, now));
        } else {
            self.too_deep += 1;
            journal.remark(Remark::DeepRanges { limit: MAX_RANGE_DEPTH }, schedule.is_on(now.time).into());
        }
    }

    /// Without a moment, it had not ended when its thread did. `None` if none is open.
    pub fn end(&mut self, now: Option<Moment>) -> Option<Range> {
        if self.too_deep > 0 && now.is_some() {
            self.too_deep -= 1;
            return None;
        }
        let (name, began) = self.open.pop()?;
        let (first_call, last_call) = now.map(|now| calls(began, now)).unwrap_or_default();
        let duration = now.and_then(|now| now.time.checked_sub(began.time));
        Some(Range { name, start: Some(began.time), duration, first_call, last_call, ..Range::default() })
    }
}

#[inline]
pub fn calls(from: Moment, to: Moment) -> (Option<u64>, Option<u64>) {
    (from.next_call < to.next_call).then(|| (from.next_call, to.next_call - 1)).unzip()
}
