//! Follows device work from the call that submitted it to the driver's report.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use gpuscope_trace::{Device, Layer, Queue, Timing, Work};
use rustc_hash::FxHashMap;

use super::contents::Contents;
use super::counts::{Launches, Slowed};
use super::objects::Shape;
use crate::clock::{Bounds, DeviceClock, Distrust};
use crate::journal::Journal;
use crate::remark::Remark;

/// Bounds the recorder's memory. Work beyond it is written at once, without device times.
const MAX_IN_FLIGHT: usize = 250_000;

/// Work that the driver has yet to report.
pub struct Submission {
    pub shape: Shape,
    pub queue: QueueId,
    pub call: u64,
    pub entered: u64,
    pub returned: u64,
    pub slowed: Option<Slowed>,
}

#[derive(Clone, Copy)]
pub struct QueueId {
    pub queue: u32,
    device: u32,
}

/// One process's use of the devices.
#[derive(Default)]
pub struct Client {
    queues: FxHashMap<u64, QueueId>,
    /// By device. Each process has its own, since a driver may count from when it was opened.
    clocks: BTreeMap<u32, DeviceClock>,
    /// By ticket.
    in_flight: BTreeMap<u64, Box<Submission>>,
    pub contents: Contents,
    pub launches: Launches,
}

impl Client {
    pub fn clock(&mut self, queue: QueueId) -> &mut DeviceClock {
        self.clocks.entry(queue.device).or_default()
    }
}

#[derive(Default)]
pub struct Devices {
    /// Each device's key and name, by id.
    known: Vec<(String, Rc<str>)>,
    queues: u32,
    next_work: u64,
    /// The latest calls that were made for work of another layer, in order, each with that work.
    parents: VecDeque<(u64, u64)>,
    pub commands: u64,
    pub in_flight: usize,
}

impl Devices {
    /// A device is the same through every API and to the kernel. The first to name it does.
    pub fn id(&mut self, key: &str, name: Option<&str>, journal: &mut Journal) -> u32 {
        let id = self.known.iter().position(|(known, _)| known == key).unwrap_or(self.known.len());
        if id == self.known.len() {
            self.known.push((key.into(), name.unwrap_or("an unnamed device").into()));
            let (key, name) = (key.into(), name.map(String::from));
            journal.writer.define(&Device { id: id as u32, host: Some(0), key, name, attributes: None });
        }
        id as u32
    }

    /// Gives it its id.
    pub fn add_queue(&mut self, queue: Queue, journal: &mut Journal) -> u32 {
        journal.writer.define(&Queue { id: self.queues, ..queue });
        self.queues += 1;
        self.queues - 1
    }

    pub fn next_work_id(&mut self) -> u64 {
        self.next_work += 1;
        self.next_work - 1
    }

    /// The work of this call, which has just begun, will be part of `parent`.
    pub fn adopt(&mut self, call: u64, parent: u64) {
        if self.parents.len() == MAX_IN_FLIGHT {
            self.parents.pop_front();
        }
        self.parents.push_back((call, parent));
    }

    pub fn parent_of(&self, call: u64) -> Option<u64> {
        self.parents.binary_search_by_key(&call, |&(call, _)| call).ok().map(|at| self.parents[at].1)
    }

    /// `device` is its key and its name, if the driver gave them.
    pub fn define_queue(
        &mut self,
        client: &mut Client,
        process: u32,
        handle: u64,
        device: Option<(String, String)>,
        journal: &mut Journal,
    ) -> QueueId {
        let (key, name) = device.map_or(("unknown".into(), None), |(key, name)| (key, Some(name)));
        let device = self.id(&key, name.as_deref(), journal);
        let queue = Queue { device, process: Some(process), handle: Some(handle), ..Queue::default() };
        let id = QueueId { queue: self.add_queue(queue, journal), device };
        client.queues.insert(handle, id);
        id
    }

    pub fn queue(&mut self, client: &mut Client, process: u32, handle: u64, journal: &mut Journal) -> QueueId {
        match client.queues.get(&handle) {
            Some(&id) => id,
            None => self.define_queue(client, process, handle, None, journal),
        }
    }

    pub fn submit(&mut self, client: &mut Client, ticket: u64, submission: Submission, journal: &mut Journal) {
        if self.in_flight >= MAX_IN_FLIGHT {
            journal.remark(Remark::Backlog { limit: MAX_IN_FLIGHT }, 1);
            let row = self.row(submission, &mut client.launches, journal);
            client.contents.write(ticket, row, journal);
        } else if client.in_flight.insert(ticket, Box::new(submission)).is_none() {
            self.in_flight += 1;
        }
    }

    pub fn complete(&mut self, client: &mut Client, report: Report, journal: &mut Journal) {
        let Some(submission) = client.in_flight.remove(&report.ticket) else { return };
        self.in_flight -= 1;
        let bounds = Bounds { entered: submission.entered, returned: submission.returned, reported: report.time };
        let queue = submission.queue;
        let mut row = self.row(*submission, &mut client.launches, journal);
        let device = || self.name(queue);
        match report.stamps.map(|stamps| client.clock(queue).place(bounds, stamps)) {
            Some(Ok(placed)) => {
                (row.queued, row.submitted) = (placed.queued, placed.submitted);
                (row.start, row.duration) = (Some(placed.start), Some(placed.duration));
                row.timing = row.timing.or(Some(Timing::DEVICE));
            }
            Some(Err(distrust)) => self.distrust(queue, distrust, journal),
            None if report.failed => journal.remark(Remark::FailedWork { device: device() }, 1),
            None => journal.remark(Remark::NoTimes { device: device() }, 1),
        }
        client.contents.write(report.ticket, row, journal);
    }

    /// Writes the work that will never be reported.
    pub fn close(&mut self, mut client: Client, journal: &mut Journal) {
        self.in_flight -= client.in_flight.len();
        for (ticket, submission) in client.in_flight {
            journal.remark(Remark::UnreportedWork { device: self.name(submission.queue) }, 1);
            client.contents.write(ticket, self.row(*submission, &mut client.launches, journal), journal);
        }
        client.launches.close(journal);
        client.contents.close(journal);
    }

    pub fn name(&self, queue: QueueId) -> Rc<str> {
        self.name_of(queue.device)
    }

    pub fn name_of(&self, device: u32) -> Rc<str> {
        self.known[device as usize].1.clone()
    }

    pub fn key_of(&self, device: u32) -> &str {
        &self.known[device as usize].0
    }

    pub fn distrust(&self, queue: QueueId, distrust: Distrust, journal: &mut Journal) {
        let device = self.name(queue);
        match distrust {
            Distrust::MadeUp => journal.remark(Remark::MadeUpTimes { device }, 1),
            Distrust::Impossible => journal.remark(Remark::ImpossibleTimes { device }, 1),
        }
    }

    /// What all work has that a call caused.
    pub fn work_of(&mut self, queue: QueueId, call: u64, entered: u64) -> Work {
        let parent = self.parent_of(call);
        Work {
            id: self.next_work_id(),
            queue: queue.queue,
            call: Some(call),
            issued: Some(entered),
            parent,
            ..Work::default()
        }
    }

    fn row(&mut self, submission: Submission, launches: &mut Launches, journal: &mut Journal) -> Work {
        let Submission { shape, queue, call, entered, slowed, .. } = submission;
        let row = self.work_of(queue, call, entered);
        slowed.into_iter().for_each(|slowed| launches.join(slowed, row.id, journal));
        self.commands += 1;
        Work {
            kind: shape.kind,
            name: shape.name,
            layer: Layer::COMMAND,
            bytes: shape.bytes,
            direction: shape.direction,
            source_memory: shape.source_memory,
            destination_memory: shape.destination_memory,
            attributes: shape.attributes,
            timing: slowed.map(|_| Timing::INSTRUMENTED),
            ..row
        }
    }
}

/// The driver's word that some work is over.
pub struct Report {
    pub ticket: u64,
    pub time: u64,
    pub failed: bool,
    pub stamps: Option<[u64; 4]>,
}
