//! The jobs that have begun and are not yet given out.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::lanes::Lanes;
use crate::pending::{Key, Pending};
use crate::ring::Ring;
use crate::{Job, Sink, Timing, Totals};

/// Bounds memory. Beyond it the oldest job is given out without an end.
pub const MAX_PENDING: usize = 1 << 15;
/// A job has one key from the scheduler and one from its driver. Only garbage gives it many.
const MAX_KEYS: usize = 4;

/// A source takes a job out, works on it, and puts it back.
#[derive(Default)]
pub struct Jobs {
    by_age: BTreeMap<u64, Box<Pending>>,
    by_key: FxHashMap<Key, u64>,
    /// The job of each task's latest event. A driver and the scheduler report one step one after the other in one task,
    /// and often nothing else connects their keys.
    by_task: FxHashMap<u32, u64>,
    lanes: Lanes,
    next_id: u64,
    pub totals: Totals,
}

impl Jobs {
    pub fn begin(&mut self, ring: Ring) -> Box<Pending> {
        self.next_id += 1;
        Box::new(Pending { id: self.next_id, ring, ..Pending::default() })
    }

    pub fn take(&mut self, key: Key) -> Option<Box<Pending>> {
        self.by_age.remove(self.by_key.get(&key)?)
    }

    /// The job of the task's previous event, if it `fits`.
    pub fn take_latest(&mut self, task: u32, fits: impl FnOnce(&Pending) -> bool) -> Option<Box<Pending>> {
        let id = self.by_task.remove(&task)?;
        fits(self.by_age.get(&id)?).then(|| self.by_age.remove(&id))?
    }

    pub fn set_latest(&mut self, task: u32, pending: &Pending) {
        if self.by_task.len() >= MAX_PENDING {
            self.by_task.clear();
        }
        self.by_task.insert(task, pending.id);
    }

    /// A job that had the key before is over, though its end was not seen.
    pub fn add_key(&mut self, pending: &mut Pending, key: Key, sink: &mut dyn Sink) {
        if let Some(earlier) = self.take(key) {
            self.give_out(earlier, sink);
        }
        if !pending.keys.contains(&key) && pending.keys.len() < MAX_KEYS {
            pending.keys.push(key);
            self.by_key.insert(key, pending.id);
        }
    }

    /// Makes one job of two records: `early` has its queueing, and `late` what came after.
    pub fn merge(&mut self, early: &Pending, late: &mut Pending, sink: &mut dyn Sink) {
        (late.job.queued, late.job.thread) = (early.job.queued, early.job.thread);
        late.awaits_duration |= early.awaits_duration;
        for &key in &early.keys {
            self.by_key.remove(&key);
            self.add_key(late, key, sink);
        }
    }

    pub fn hand_over(&mut self, pending: &mut Pending, time: u64, sink: &mut dyn Sink) {
        pending.is_tentative = false;
        if pending.job.submitted.is_none() {
            pending.locate_by_driver(sink);
            pending.job.submitted = Some(time);
            pending.turn = Some(self.lanes.take_turn(pending));
        }
    }

    /// Of several reports of one end, the first is the nearest.
    pub fn end(&mut self, pending: &mut Pending, time: u64, sink: &mut dyn Sink) {
        pending.is_tentative = false;
        let ready = pending.job.submitted.or(pending.job.queued).filter(|&ready| ready <= time);
        if let Some(ready) = ready.filter(|_| pending.job.end.is_none() && !pending.has_failed) {
            pending.locate_by_driver(sink);
            let (start, timing) = self.lanes.start(pending, ready, time);
            (pending.job.start, pending.job.end, pending.job.timing) = (Some(start), Some(time), Some(timing));
        }
    }

    /// Keeps the job if more is to be heard of it, and else gives it out.
    pub fn put(&mut self, pending: Box<Pending>, sink: &mut dyn Sink) {
        let is_over = pending.job.end.is_some() || pending.has_failed;
        if is_over && !pending.awaits_scheduler && !pending.awaits_duration {
            return self.give_out(pending, sink);
        }
        self.by_age.insert(pending.id, pending);
        if self.by_age.len() > MAX_PENDING
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.release(*oldest, |totals| &mut totals.evicted, sink);
        }
    }

    pub fn gap(&mut self, sink: &mut dyn Sink) {
        self.by_task.clear();
        self.lanes.skip_turn();
        // The end of a running job would bear only its address. One that has yet to run can still prove itself then.
        let is_lost = |_: &u64, pending: &mut Box<Pending>| {
            (pending.is_doubtful, pending.has_engine) = (true, false);
            pending.job.submitted.is_some() && pending.keys.iter().all(|key| matches!(key, Key::Pointer(_)))
        };
        let lost: Vec<_> = self.by_age.extract_if(.., is_lost).collect();
        lost.into_iter().for_each(|(_, pending)| self.give_out(pending, sink));
    }

    /// As [`Jobs::take`], for an event that has nothing but the key to show that it means this job.
    pub fn take_certain(&mut self, key: Key, sink: &mut dyn Sink) -> Option<Box<Pending>> {
        let mut pending = self.take(key)?;
        if !(pending.is_doubtful && matches!(key, Key::Pointer(_))) {
            return Some(pending);
        }
        self.by_key.remove(&key);
        pending.keys.retain(|&other| other != key);
        pending.awaits_scheduler = false;
        if pending.keys.is_empty() {
            self.give_out(pending, sink)
        } else {
            self.put(pending, sink)
        }
        None
    }

    pub fn finish(mut self, sink: &mut dyn Sink) -> Totals {
        std::mem::take(&mut self.by_age).into_values().for_each(|pending| self.give_out(pending, sink));
        self.totals
    }

    pub fn give_out(&mut self, pending: Box<Pending>, sink: &mut dyn Sink) {
        self.release(*pending, |totals| &mut totals.unfinished, sink);
    }

    /// `endless` is the count that a job without an end adds to.
    fn release(&mut self, mut pending: Pending, endless: fn(&mut Totals) -> &mut u64, sink: &mut dyn Sink) {
        pending.keys.iter().for_each(|key| _ = self.by_key.remove(key));
        if pending.is_tentative {
            return;
        }
        pending.locate_by_driver(sink);
        let Pending { job, ring, has_failed, .. } = pending;
        self.totals.jobs += 1;
        self.totals.without_beginning += u64::from(job.queued.is_none());
        match job.timing {
            None if has_failed => self.totals.failed += 1,
            None => *endless(&mut self.totals) += 1,
            Some(timing) => self.totals.estimated += u64::from(timing == Timing::Estimated),
        }
        sink.job(Job { ring: ring.name, ..job });
    }
}
