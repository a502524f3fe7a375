//! Gives each piece of device work to the frame that issued it.

use std::ops::Range;

use gpuscope_trace::{Layer, Reader, Work, WorkKind};
use rustc_hash::FxHashMap;

use super::plan::{Lead, Plan, in_order};
use super::profile::{Amount, Profile};
use crate::selection::issued;
use crate::spans::{Spans, span};

pub struct GpuTimes {
    /// By slot: the union of its work, if any was timed.
    pub issued: Vec<Option<u64>>,
    /// By process: when its work ran, around the slots that are in a group.
    pub busy: FxHashMap<u32, Spans>,
}

struct Piece {
    process: u32,
    queue: u32,
    issued: u64,
    times: Option<Range<u64>>,
    what: (WorkKind, Option<u32>),
}

pub fn measure(reader: &Reader, plan: &Plan, profiles: &mut [Profile]) -> GpuTimes {
    let piece = |work: Work| {
        // The other layers hold these again, on a coarser clock.
        let is_the_programs = [Layer::COMMAND, Layer::GROUP].contains(&work.layer);
        let process = reader.definitions().queues.get(&work.queue)?.process.filter(|_| is_the_programs)?;
        let (times, what) = (span(work.start, work.duration), (work.kind, work.name));
        Some(Piece { process, queue: work.queue, issued: issued(&work)?, times, what })
    };
    let on_host = plan.index(|_, lead| !matches!(lead, Lead::Queue(_)));
    let (on_device, grouped) = (plan.index(|_, lead| matches!(lead, Lead::Queue(_))), plan.grouped_times());
    let mut gpu = GpuTimes { issued: vec![None; plan.slots.len()], busy: FxHashMap::default() };
    let mut ends = vec![0; plan.slots.len()];
    in_order(
        reader.blocks_of::<Work>().collect(),
        |block| reader.rows(block).into_iter().filter_map(piece).collect(),
        |piece| (piece.times.as_ref().map_or(0, |times| times.start), ()),
        |Piece { process, queue, issued, times, what }| {
            let ran_in = times.iter().flat_map(|times| {
                on_device.at(process, times.start).filter(|&slot| {
                    plan.slots[slot].lead == Lead::Queue(queue) && times.end <= plan.slots[slot].times.end
                })
            });
            let amount = Amount::one(times.as_ref().map(|times| times.end - times.start));
            for slot in on_host.at(process, issued).chain(ran_in) {
                if let Some(times) = &times {
                    *gpu.issued[slot].get_or_insert(0) += times.end.saturating_sub(times.start.max(ends[slot]));
                    ends[slot] = times.end.max(ends[slot]);
                }
                plan.groups_of(slot)
                    .iter()
                    .for_each(|&group| profiles[group].work.entry(what).or_default().add(amount));
            }
            if let Some(times) = times.filter(|times| grouped.touches(times.start, times.end)) {
                gpu.busy.entry(process).or_default().push(times);
            }
        },
    );
    for (id, slot) in plan.slots.iter().enumerate() {
        for &group in plan.groups_of(id) {
            let profile = &mut profiles[group];
            (profile.slots, profile.duration) = (profile.slots + 1.0, profile.duration + slot.duration() as f64);
            profile.gpu.add(Amount::one(gpu.issued[id]));
            profile.gpu_busy += gpu.busy.get(&slot.process).map_or(0, |busy| busy.covered(&slot.times)) as f64;
        }
    }
    gpu
}
