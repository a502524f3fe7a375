//! Puts a command buffer of ours before and after each of the program's. They take the times of the whole, and make
//! the queries inside it ready to be written.

use std::sync::{Arc, Mutex, Once};

use gpuscope_ring::{Detail, Span, State};

use super::buffers::Buffer;
use super::clock::Clock;
use super::device::Gpu;
use super::dispatch::{Dispatch, ask};
use super::lane::{Flight, Job, Lane};
use super::script::{Commands, Place, Script};
use super::{lock, vk};
use crate::guard::unnoticed;
use crate::{graphics, instrument, process, tickets};

pub struct Timer {
    clock: Clock,
    lanes: Vec<Lane>,
}

/// One of the batches in a call.
pub struct Batch {
    pub buffers: Vec<u64>,
    /// Another struct has an entry for each of its buffers, so none can be added.
    pub is_closed: bool,
}

/// A command buffer of ours, in the order of submission.
pub struct Insertion {
    pub batch: usize,
    /// How many of the program's buffers come before it. `None` for a batch of its own, before that one.
    pub after: Option<usize>,
    pub handle: u64,
}

/// What we add to one call.
#[derive(Default)]
pub struct Addition {
    pub insertions: Vec<Insertion>,
    pub flight: Flight,
    script: Script,
    lane: usize,
    is_wanted: bool,
}

type Member = (u64, Arc<Mutex<Buffer>>);

impl Timer {
    pub fn new(clock: Clock) -> Self {
        Self { clock, lanes: Vec::new() }
    }

    pub fn collect(&mut self, gpu: Gpu, is_routine: bool) {
        let lanes = self.lanes.iter_mut().filter(|lane| !lane.is_submitting);
        lanes.for_each(|lane| lane.collect(gpu, &mut self.clock, is_routine));
    }

    pub fn destroy(&mut self, gpu: Gpu) {
        self.lanes.drain(..).for_each(|lane| lane.destroy(gpu, &mut self.clock));
        gpu.device.blocks.destroy(gpu);
        gpu.device.twins.iter().for_each(|twins| twins.destroy(gpu));
    }

    /// Before the program's call, which [`Self::finish`] must follow unless this gives `None`.
    pub fn prepare(&mut self, gpu: Gpu, queue: u64, batches: &[Batch]) -> Option<Addition> {
        self.collect(gpu, true);
        let member = |&handle: &u64| Some((handle, gpu.device.buffers.get(handle)?));
        let members = batches.iter().map(|batch| batch.buffers.iter().map(member).collect());
        let members: Vec<Vec<Member>> = members.collect::<Option<_>>()?;
        let lane = self.lanes.iter().position(|lane| lane.queue == queue).or_else(|| {
            self.lanes.push(Lane::new(queue, lock(&members.iter().flatten().next()?.1).pool.family));
            graphics::define_queue(queue, &gpu.device.key, &gpu.device.name);
            watch_exit();
            Some(self.lanes.len() - 1)
        })?;
        let is_counting = gpu.device.twins.is_some() && process::state() == State::Recording;
        let is_wanted = is_counting || graphics::detail() != Detail::Nothing;
        let mut addition = Addition { lane, is_wanted, ..Addition::default() };
        addition.flight.fence = self.lanes[lane].fence(gpu)?;
        if gpu.device.stalls_on_reading {
            self.save_finished(gpu, &mut addition);
        }
        for (index, (batch, members)) in batches.iter().zip(&members).enumerate() {
            // Nothing may come between a suspended render pass and its resumption, so such buffers are timed as one.
            let (mut first, mut is_suspended) = (0, false);
            for (member, end) in members.iter().zip(1..) {
                is_suspended = lock(&member.1).recording.is_suspended.unwrap_or(is_suspended);
                if end == members.len() || !is_suspended && !batch.is_closed {
                    let places = if batch.is_closed { [None; 2] } else { [Some(first), Some(end)] };
                    self.surround(gpu, &mut addition, &members[first..end], index, places);
                    first = end;
                }
            }
        }
        let lane = &mut self.lanes[lane];
        lane.is_submitting = true;
        // With a fence after every submission, no flights means an idle queue.
        if addition.insertions.is_empty() && (lane.jobs.is_empty() || !gpu.device.stalls_on_reading) {
            lane.recycle(std::mem::take(&mut addition.flight));
        } else if addition.is_wanted {
            self.clock.calibrate(gpu, queue, gpu.device.families[lane.family as usize].valid_bits);
        }
        Some(addition)
    }

    /// Where reading finished queries would wait for the work behind them, the device copies them out instead.
    fn save_finished(&mut self, gpu: Gpu, addition: &mut Addition) -> Option<()> {
        let lane = &mut self.lanes[addition.lane];
        lane.jobs.iter().find(|job| job.needs <= lane.landed)?;
        let (commands, flight) = (lane.begin(gpu, &mut addition.flight)?, lane.next_flight());
        for job in lane.jobs.iter_mut().filter(|job| job.needs <= lane.landed) {
            for part in job.script.parts.iter_mut().filter(|part| matches!(part.place, Place::Queries(_))) {
                addition.flight.blocks.extend(part.save(commands));
                job.needs = flight;
            }
        }
        addition.insert(commands, 0, None);
        Some(())
    }

    fn surround(&mut self, gpu: Gpu, addition: &mut Addition, group: &[Member], batch: usize, at: [Option<usize>; 2]) {
        let closure = at[0].is_none().then_some("batches with device masks have no times of their own");
        let obstacle = lock(&group[0].1).pool.obstacle.or(closure);
        obstacle.filter(|_| addition.is_wanted).into_iter().for_each(|reason| gpu.device.note(reason));
        let is_timed = addition.is_wanted && obstacle.is_none();
        // Those are written even when nothing is recorded, so they must be reset.
        let has_queries = group.iter().any(|(_, buffer)| !lock(buffer).recording.script.parts.is_empty());
        let lane = &mut self.lanes[addition.lane];
        let mut start = None;
        if let Some(before) = (is_timed || has_queries).then(|| lane.begin(gpu, &mut addition.flight)).flatten() {
            group.iter().for_each(|(_, buffer)| self.make_room(before, addition, &lock(buffer).recording.script));
            start = is_timed.then(|| addition.script.stamp(before, true)).flatten();
            addition.insert(before, batch, at[0]);
        }
        if addition.is_wanted {
            let name = gpu.device.objects.get(vk::OBJECT_TYPE_COMMAND_BUFFER, group[0].0).name();
            addition.script.begin(Span::Batch, name, start);
            group.iter().for_each(|(_, buffer)| addition.script.append(&lock(buffer).recording.script));
            let after = start.and_then(|_| self.lanes[addition.lane].begin(gpu, &mut addition.flight));
            let end = after.and_then(|after| addition.script.stamp(after, true));
            addition.script.end(Span::Batch, end);
            after.into_iter().for_each(|after| addition.insert(after, batch, at[1]));
        }
    }

    /// Saves the times of earlier runs that `script` would overwrite, and resets its queries.
    fn make_room(&mut self, commands: Commands, addition: &mut Addition, script: &Script) {
        for (index, lane) in self.lanes.iter_mut().enumerate().filter(|_| !script.parts.is_empty()) {
            let flight = lane.next_flight();
            for job in &mut lane.jobs {
                for part in job.script.overwritten_by(script) {
                    if index == addition.lane {
                        addition.flight.blocks.extend(part.save(commands));
                        job.needs = flight;
                    } else {
                        // A buffer that may run on two queues at once has no queries, so that run is over.
                        part.read(commands.gpu);
                    }
                }
            }
        }
        addition.script.overwritten_by(script).for_each(|part| addition.flight.blocks.extend(part.save(commands)));
        script.parts.iter().for_each(|part| part.reset(commands));
    }

    /// After the program's call, and before its return is recorded.
    pub fn finish(&mut self, addition: Addition, is_submitted: bool, has_fence: bool) {
        let Addition { flight, mut script, lane, .. } = addition;
        let (lane, is_followed) = (&mut self.lanes[lane], has_fence && is_submitted);
        let needs = lane.next_flight();
        lane.is_submitting = false;
        match flight.fence {
            0 => {}
            _ if is_followed => lane.flights.push_back(flight),
            // Without a fence there is no telling when its buffers are free again.
            _ if is_submitted => std::mem::forget(flight),
            _ => lane.recycle(flight),
        }
        if !is_followed {
            lane.give_up(needs);
        }
        if is_submitted && !script.is_empty() {
            let ticket = graphics::submit(lane.queue);
            instrument::is_on().then(|| script.number_launches());
            if is_followed {
                tickets::issue();
                lane.jobs.push_back(Job { ticket, script, needs });
            } else {
                script.report(ticket, |ticks| ticks);
            }
        }
    }
}

impl Addition {
    fn insert(&mut self, commands: Commands, batch: usize, after: Option<usize>) {
        // SAFETY: the buffer is ours, and has been begun.
        let is_valid = unsafe { ask!(commands.gpu, vkEndCommandBuffer(commands.handle)) };
        assert!(is_valid, "without it the program's own buffers would be timed wrongly");
        self.insertions.push(Insertion { batch, after, handle: commands.handle });
    }
}

/// For programs that end without destroying their device. It is registered late, so that it runs before the
/// destructors of the driver and of the layers below.
fn watch_exit() {
    extern "C" fn at_exit() {
        let collect = |dispatch: &Dispatch| {
            let Some(gpu) = Gpu::of(dispatch).filter(|gpu| gpu.device.generation == process::generation()) else {
                return;
            };
            gpu.device.timer.try_lock().into_iter().for_each(|mut timer| timer.collect(gpu, false));
        };
        unnoticed(|| tickets::await_late_reports(|| Dispatch::visit_all(collect)));
    }
    static WATCHED: Once = Once::new();
    // SAFETY: the handler stays loaded, since the library is linked with `nodelete`.
    WATCHED.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}
