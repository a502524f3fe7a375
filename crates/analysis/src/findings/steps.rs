//! The rows that findings need, cut down to steps and put in order of their start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gpuscope_trace::{
    Allocation, Call, CallFlags, Class, Definitions, Direction, Layer, MemoryKind, Stall, Thread, Timing, Work,
    WorkKind,
};
use rustc_hash::FxHashMap;

use crate::Selection;

/// A call without a class matters only for the time that it takes, and most take none to speak of.
const NOTABLE_CALL_NS: u64 = 10_000;

pub struct Step {
    pub start: u64,
    pub end: u64,
    pub process: u32,
    pub what: What,
}

pub enum What {
    Allocated(Memory),
    Released(Memory),
    Stall,
    Call(HostCall),
    Work(DeviceWork),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub address: u64,
    pub bytes: u64,
    pub device: Option<u32>,
    pub kind: Option<MemoryKind>,
    /// The one that allocated it, or that released it.
    pub call: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct HostCall {
    pub id: u64,
    pub thread: u32,
    pub is_off_main_thread: bool,
    pub function: u32,
    pub class: Class,
    pub site: Option<u32>,
}

pub struct DeviceWork {
    pub issued: Option<u64>,
    pub queue: u32,
    pub kind: WorkKind,
    pub name: Option<u32>,
    pub is_group: bool,
    /// Work that the filter leaves out still keeps the device busy.
    pub is_selected: bool,
    /// If not, the step is the instant at which it was issued.
    pub is_timed: bool,
    pub is_timed_by_host: bool,
    pub is_instrumented: bool,
    /// It ends a mapping, and one that is not known to have been for reading only.
    pub writes_mapping: bool,
    pub cargo: Option<Cargo>,
    pub content: Option<Box<Content>>,
}

/// What a copy between host and device moves.
#[derive(Clone, Copy)]
pub struct Cargo {
    pub bytes: u64,
    pub is_upload: bool,
    /// Of the host's end.
    pub is_pageable: bool,
    pub is_pinned: bool,
}

#[derive(Clone, Copy)]
pub struct Content {
    pub hash: u64,
    pub device: u32,
    /// A buffer's handle and an offset in it, or 0 and an address.
    pub place: Option<(u64, u64)>,
    pub host_address: Option<u64>,
}

impl Step {
    /// At one instant, memory comes before the call that it names, and a call before its work.
    #[inline]
    fn key(&self) -> (u64, u8) {
        let rank = match self.what {
            What::Released(_) if self.start != self.end => 0,
            What::Allocated(_) => 1,
            What::Released(_) | What::Stall => 2,
            What::Call(_) => 3,
            What::Work(_) => 4,
        };
        (self.start, rank)
    }
}

/// Turns a block's rows into steps, on any thread.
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
        Run::of(
            rows.len(),
            counted.filter_map(|work| {
                let (start, &(process, device)) = (work.time()?, self.queues.get(&work.queue)?);
                let duration = work.start.and(work.duration);
                let end = start.saturating_add(duration.unwrap_or(0));
                self.selection.clip(start..end)?;
                let cargo = Cargo::of(work);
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
                    content: cargo.zip(work.hash).map(|(cargo, hash)| self.content(work, cargo, hash, device).into()),
                });
                Some(Step { start, end, process, what })
            }),
        )
    }

    fn content(&self, work: &Work, cargo: Cargo, hash: u64, device: u32) -> Content {
        let (mut pointer, mut offset, mut host_address) = (None, None, None);
        let mut take = |name, number| {
            let Some(&(is_source, is_offset)) = self.ends.get(&name) else { return };
            match (is_source == cargo.is_upload, is_offset) {
                (true, false) => host_address = Some(number),
                (true, true) => {}
                (false, false) => pointer = Some(number),
                (false, true) => offset = Some(number),
            }
        };
        work.attributes.iter().for_each(|attributes| attributes.each_number(&mut take));
        let place = pointer.map(|pointer| offset.map_or((0, pointer), |offset| (pointer, offset)));
        Content { hash, device, place, host_address }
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

/// One block's steps, in order.
#[derive(Default)]
pub struct Run {
    steps: Vec<Step>,
    taken: usize,
}

impl Run {
    fn of(most: usize, mut steps: impl Iterator<Item = Step>) -> Self {
        let Some(first) = steps.next() else { return Self::default() };
        let mut all = Vec::with_capacity(most);
        all.push(first);
        all.extend(steps);
        if !all.is_sorted_by_key(Step::key) {
            all.sort_by_key(Step::key);
        }
        Self { steps: all, taken: 0 }.trimmed()
    }

    /// So that a few late steps do not hold a whole block's memory.
    fn trimmed(mut self) -> Self {
        if self.steps.len() - self.taken < self.steps.capacity() / 4 {
            self.steps = self.steps.split_off(std::mem::take(&mut self.taken));
            self.steps.shrink_to_fit();
        }
        self
    }

    fn next_key(&self) -> Option<(u64, u8)> {
        self.steps.get(self.taken).map(Step::key)
    }
}

/// The steps that cannot be taken yet, since a block that is still to come may hold earlier ones.
#[derive(Default)]
pub struct Pending(Vec<Run>);

impl Pending {
    pub fn add(&mut self, run: Run) {
        self.0.extend(run.next_key().is_some().then_some(run));
    }

    /// Visits the steps that start before `time`, in order.
    pub fn drain_before(&mut self, time: u64, mut visit: impl FnMut(&Step)) {
        let heads = self.0.iter().enumerate().filter_map(|(index, run)| Some(Reverse((run.next_key()?, index))));
        let mut due: BinaryHeap<_> = heads.collect();
        while let Some(mut first) = due.peek_mut().filter(|first| first.0.0.0 < time) {
            let run = &mut self.0[first.0.1];
            visit(&run.steps[run.taken]);
            run.taken += 1;
            first.0.0 = run.next_key().unwrap_or((u64::MAX, 0));
        }
        self.0 = self.0.drain(..).filter(|run| run.next_key().is_some()).map(Run::trimmed).collect();
    }
}
