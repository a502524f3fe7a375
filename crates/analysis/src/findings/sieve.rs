//! Cuts a block's rows down to steps, on any thread.

use gpuscope_trace::{
    Allocation, Attributes, Call, CallFlags, Class, Definitions, Direction, Layer, MemoryKind, Stall, Thread, Timing,
    Work, WorkKind,
};
use rustc_hash::FxHashMap;

use super::pending::Run;
use super::steps::{Cargo, Content, DeviceWork, HostCall, Memory, Step, What};
use crate::Selection;

/// A call without a class matters only for the time that it takes, and most take none to speak of.
const NOTABLE_CALL_NS: u64 = 10_000;

/// A copy's [`Content::place`] and [`Content::host_address`].
type Ends = (Option<(u64, u64)>, Option<u64>);

pub struct Sieve<'a> {
    selection: &'a Selection,
    classes: FxHashMap<u32, Class>,
    /// To their processes, and whether they are known not to be the main thread.
    threads: FxHashMap<u32, (u32, bool)>,
    /// To their processes and devices.
    queues: FxHashMap<u32, (u32, u32)>,
    /// By the id of an attribute's name: whether it is of the source, and whether it is an offset.
    ends: FxHashMap<u32, (bool, bool)>,
}

impl<'a> Sieve<'a> {
    pub fn new(definitions: &Definitions, selection: &'a Selection) -> Self {
        let threads = definitions.threads.values().filter(|thread| selection.includes_thread(thread.id));
        let queues = definitions.queues.values().filter(|queue| selection.includes_queue(queue.id));
        let is_off_main = |thread: &Thread| {
            let pid = definitions.processes.get(&thread.process).and_then(|process| process.pid);
            thread.tid.zip(pid).is_some_and(|(tid, pid)| tid != u64::from(pid))
        };
        let end = |name: &str| match name {
            "source" | "destination" => Some((name == "source", false)),
            "source_offset" | "destination_offset" => Some((name == "source_offset", true)),
            _ => None,
        };
        Self {
            selection,
            classes: definitions.functions.values().map(|function| (function.id, function.class)).collect(),
            threads: threads.map(|thread| (thread.id, (thread.process, is_off_main(thread)))).collect(),
            queues: queues.filter_map(|queue| Some((queue.id, (queue.process?, queue.device)))).collect(),
            ends: definitions.strings.values().filter_map(|text| Some((text.id, end(&text.text)?))).collect(),
        }
    }

    pub fn calls(&self, calls: &[Call]) -> Run {
        Run::of(
            calls.len(),
            calls.iter().filter_map(|call| {
                let &Call { id, thread, function, site, .. } = call;
                let (start, duration, class) = (call.start?, call.duration?, *self.classes.get(&function)?);
                let matters = class != Class::OTHER || duration >= NOTABLE_CALL_NS;
                let matters = matters && !call.flags.contains(CallFlags::WRAPPER);
                if !matters || call.flags.contains(CallFlags::MADE_UP) || !self.selection.includes_start(call.start) {
                    return None;
                }
                let &(process, is_off_main_thread) = self.threads.get(&thread)?;
                let what = What::Call(HostCall { id, thread, is_off_main_thread, function, class, site });
                Some(Step { start, end: start.saturating_add(duration), process, what })
            }),
        )
    }

    pub fn work(&self, rows: &[Work]) -> Run {
        let counted = rows.iter().filter(|work| [Layer::COMMAND, Layer::GROUP].contains(&work.layer));
        // A loop's copies have the same ends each time, so those of the last download and upload are kept.
        let (mut contents, mut last) = (Vec::new(), [None::<(&Attributes, Ends)>; 2]);
        let run = Run::of(
            rows.len(),
            counted.filter_map(|work| {
                let (start, &(process, device)) = (work.time()?, self.queues.get(&work.queue)?);
                let duration = work.start.and(work.duration);
                let end = start.saturating_add(duration.unwrap_or(0));
                self.selection.clip(start..end)?;
                let cargo = Cargo::of(work);
                let content = cargo.zip(work.hash).map(|(Cargo { is_upload, .. }, hash)| {
                    let (place, host_address) = work.attributes.as_ref().map_or((None, None), |attributes| {
                        let last = &mut last[usize::from(is_upload)];
                        last.take_if(|last| last.0 != attributes);
                        last.get_or_insert_with(|| (attributes, self.ends(attributes, is_upload))).1
                    });
                    contents.reserve_exact(rows.len() - contents.len());
                    contents.push(Content { hash, device, place, host_address });
                    contents.len() as u32 - 1
                });
                let what = What::Work(DeviceWork {
                    issued: work.issued.or(work.queued),
                    queue: work.queue,
                    kind: work.kind,
                    name: work.name,
                    is_group: work.layer == Layer::GROUP,
                    is_selected: self.selection.includes_work(work),
                    is_timed: duration.is_some(),
                    is_timed_by_host: matches!(work.timing, Some(Timing::HOST | Timing::ESTIMATED)),
                    is_instrumented: work.is_instrumented(),
                    writes_mapping: work.kind == WorkKind::UNMAP && (work.direction.is_some() || work.bytes.is_none()),
                    cargo,
                    content,
                });
                Some(Step { start, end, process, what })
            }),
        );
        run.with_contents(contents)
    }

    fn ends(&self, attributes: &Attributes, is_upload: bool) -> Ends {
        let (mut pointer, mut offset, mut host_address) = (None, None, None);
        attributes.each_number(|name, number| {
            let Some(&(is_source, is_offset)) = self.ends.get(&name) else { return };
            match (is_source == is_upload, is_offset) {
                (true, false) => host_address = Some(number),
                (true, true) => {}
                (false, false) => pointer = Some(number),
                (false, true) => offset = Some(number),
            }
        });
        (pointer.map(|pointer| offset.map_or((0, pointer), |offset| (pointer, offset))), host_address)
    }

    pub fn allocations(&self, rows: &[Allocation]) -> Run {
        let ours = rows.iter().filter(|row| self.selection.includes_process_id(row.process));
        let steps = ours.filter_map(|row| {
            let &Allocation { process, device, address, memory: kind, call, .. } = row;
            let (start, memory) = (row.start?, Memory { address, bytes: row.bytes?, device, kind, call });
            // A release's `end` is its allocation's time, so that it never comes first.
            let release = row.duration.map(|duration| Step {
                start: start.saturating_add(duration),
                end: start,
                process,
                what: What::Released(Memory { call: row.release_call, ..memory }),
            });
            Some([Step { start, end: start, process, what: What::Allocated(memory) }].into_iter().chain(release))
        });
        Run::of(2 * rows.len(), steps.flatten().filter(|step| self.selection.includes_start(Some(step.start))))
    }

    pub fn stalls(&self, rows: &[Stall]) -> Run {
        Run::of(
            rows.len(),
            rows.iter().filter_map(|&Stall { thread, start, duration }| {
                let &(process, _) = self.threads.get(&thread)?;
                Some(Step { start, end: start.saturating_add(duration), process, what: What::Stall })
            }),
        )
    }
}

impl Cargo {
    fn of(work: &Work) -> Option<Self> {
        let (is_upload, host) = match (work.kind, work.direction?) {
            (WorkKind::COPY, Direction::HOST_TO_DEVICE) => (true, work.source_memory),
            (WorkKind::COPY, Direction::DEVICE_TO_HOST) => (false, work.destination_memory),
            _ => return None,
        };
        let [is_pageable, is_pinned] = [MemoryKind::PAGEABLE, MemoryKind::PINNED].map(|kind| host == Some(kind));
        Some(Self { bytes: work.bytes?, is_upload, is_pageable, is_pinned })
    }
}
