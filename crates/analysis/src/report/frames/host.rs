//! Follows the threads through the frames that are compared: their calls, and their samples between calls.

use std::cmp::Reverse;

use gpuscope_trace::{Block, Call, CallFlags, Class, Reader, Sample, Stall, Table};
use rustc_hash::FxHashMap;

use super::gpu::GpuTimes;
use super::plan::{Lead, Plan, Slot, in_order};
use super::profile::{Amount, Profile, add_all};
use super::running::cpu_clock;
use crate::spans::Spans;

/// The classes of calls in which a thread may wait for the GPU.
pub const WAITS: [Class; 3] = [Class::LAUNCH, Class::SYNC, Class::PRESENT];

struct Step {
    slot: usize,
    thread: u32,
    start: u64,
    duration: Option<u64>,
    what: What,
}

#[derive(Clone, Copy)]
enum What {
    Call(u32, Class),
    /// With its stack. Its duration is the CPU time that it stands for.
    Sample(Option<u32>),
    Stall,
}

/// A slot whose end has not come. Which of its threads leads is known only then.
#[derive(Default)]
struct Open {
    threads: FxHashMap<u32, Walk>,
    /// How far from the slot's end the nearest present ended, and its thread.
    presenter: Option<(u64, u32)>,
    calls: FxHashMap<u32, Amount>,
    samples: FxHashMap<Option<u32>, Amount>,
}

#[derive(Default)]
struct Walk {
    /// The latest outermost call's function and class, and its end.
    outer: (u32, Class),
    outer_end: u64,
    compile_end: u64,
    in_calls: FxHashMap<u32, f64>,
    waited_for_gpu: f64,
    stalled: f64,
    samples: FxHashMap<Option<u32>, Amount>,
}

pub fn measure(reader: &Reader, plan: &Plan, gpu: &GpuTimes, profiles: &mut [Profile]) {
    let definitions = reader.definitions();
    let index = plan.index(|slot, lead| plan.groups_of.contains_key(&slot) && !matches!(lead, Lead::Queue(_)));
    let times = plan.grouped_times();
    let processes: FxHashMap<_, _> = definitions.threads.values().map(|thread| (thread.id, thread.process)).collect();
    let classes: FxHashMap<_, _> = definitions.functions.values().map(|one| (one.id, one.class)).collect();
    let clock = cpu_clock(reader);
    let decode = |block: &Block| {
        let mut steps = Vec::new();
        let mut add = |thread, start, duration, what| {
            let slots = processes.get(&thread).into_iter().flat_map(|&process| index.at(process, start));
            steps.extend(slots.map(|slot| Step { slot, thread, start, duration, what }));
        };
        match block.table {
            Call::ID => {
                for call in reader.rows::<Call>(block).iter().filter(|call| !call.flags.contains(CallFlags::MADE_UP)) {
                    if let Some(start) = call.start.filter(|&start| times.contains(start)) {
                        let class = classes.get(&call.function).copied().unwrap_or_default();
                        add(call.thread, start, call.duration, What::Call(call.function, class));
                    }
                }
            }
            Sample::ID => reader.rows::<Sample>(block).iter().for_each(|one| {
                let ns = one.weight.filter(|_| clock.is_some() && one.metric == clock);
                add(one.thread, one.time, ns, What::Sample(one.stack));
            }),
            _ => reader.rows::<Stall>(block).iter().for_each(|s| add(s.thread, s.start, Some(s.duration), What::Stall)),
        }
        steps
    };
    let is_wanted = |block: &&Block| {
        [Call::ID, Sample::ID, Stall::ID].contains(&block.table)
            && times.touches(block.extent.first_ns, block.extent.last_ns)
    };
    let mut open = Vec::<(usize, Open)>::new();
    let mut close = |(slot, open): (usize, Open)| {
        plan.groups_of(slot).iter().for_each(|&group| open.add_to(&mut profiles[group], plan.slots[slot].lead));
    };
    // A call comes before those within it, and before a sample at its first instant.
    let key = |step: &Step| (step.start, Reverse(step.duration.filter(|_| matches!(step.what, What::Call(..)))));
    in_order(reader.blocks().iter().filter(is_wanted).collect(), decode, key, |step| {
        let position = open.iter().position(|(slot, _)| *slot == step.slot).unwrap_or_else(|| {
            open.extract_if(.., |(slot, _)| plan.slots[*slot].times.end <= step.start).for_each(&mut close);
            open.push((step.slot, Open::default()));
            open.len() - 1
        });
        open[position].1.take(&step, &plan.slots[step.slot], gpu);
    });
    open.into_iter().for_each(close);
}

impl Open {
    fn take(&mut self, step: &Step, slot: &Slot, gpu: &GpuTimes) {
        let (walk, amount) = (self.threads.entry(step.thread).or_default(), Amount::one(step.duration));
        let end = step.start.saturating_add(step.duration.unwrap_or(0));
        match step.what {
            What::Call(function, class) => {
                self.calls.entry(function).or_default().add(amount);
                if class == Class::PRESENT {
                    let this = (end.abs_diff(slot.times.end), step.thread);
                    self.presenter = Some(self.presenter.map_or(this, |nearest| nearest.min(this)));
                }
                let busy = WAITS.contains(&class).then(|| gpu.busy.get(&slot.process)).flatten();
                walk.call((function, class), step.start, end.min(slot.times.end), busy);
            }
            What::Sample(stack) => {
                self.samples.entry(stack).or_default().add(amount);
                if step.start >= walk.outer_end {
                    walk.samples.entry(stack).or_default().add(amount);
                }
            }
            What::Stall => walk.stalled += amount.ns,
        }
    }

    fn add_to(&self, profile: &mut Profile, lead: Lead) {
        add_all(&mut profile.calls, &self.calls);
        add_all(&mut profile.samples, &self.samples);
        let thread = if let Lead::Thread(thread) = lead { Some(thread) } else { self.presenter.map(|(_, id)| id) };
        profile.has_thread |= thread.is_some();
        if let Some(walk) = thread.and_then(|thread| self.threads.get(&thread)) {
            walk.in_calls.iter().for_each(|(function, ns)| *profile.in_calls.entry(*function).or_default() += ns);
            add_all(&mut profile.own_samples, &walk.samples);
            profile.waited_for_gpu += walk.waited_for_gpu;
            profile.stalled += walk.stalled;
        }
    }
}

impl Walk {
    /// Time goes to the call that the program made, unless a compile within it says better where it went.
    fn call(&mut self, (function, class): (u32, Class), start: u64, end: u64, busy: Option<&Spans>) {
        if end > self.outer_end {
            let times = start.max(self.outer_end)..end;
            *self.in_calls.entry(function).or_default() += (times.end - times.start) as f64;
            self.waited_for_gpu += busy.map_or(0, |busy| busy.covered(&times)) as f64;
            (self.outer, self.outer_end) = ((function, class), end);
        } else if class == Class::COMPILE && self.outer.1 != Class::COMPILE && start >= self.compile_end {
            *self.in_calls.entry(function).or_default() += (end - start) as f64;
            *self.in_calls.entry(self.outer.0).or_default() -= (end - start) as f64;
            self.compile_end = end;
        }
    }
}
