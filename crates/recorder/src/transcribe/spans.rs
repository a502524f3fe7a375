//! Device time from a graphics API's timer queries. One call can bring a whole tree of it, long after it returned.

use std::collections::BTreeMap;

use gpuscope_ring::Span;
use gpuscope_trace::{Attributes, Layer, Range, Timing, Value, ValueWriter, Work, WorkKind};

use super::counts::Slowed;
use super::devices::{Client, Devices, QueueId};
use crate::clock::Bounds;
use crate::journal::Journal;
use crate::remark::Remark;

/// Of one process. It bounds the recorder's memory.
const MAX_OPEN: usize = 250_000;

struct Submission {
    queue: QueueId,
    call: u64,
    entered: u64,
    /// The depth and id of each piece of work that a later one may be part of.
    enclosing: Vec<(u64, u64)>,
    /// For the next piece.
    attributes: Option<Attributes>,
}

pub struct Timed {
    pub ticket: u64,
    pub span: Span,
    pub depth: u64,
    pub name: Option<u32>,
    pub stamps: Option<[u64; 2]>,
    pub reported: u64,
    pub slowed: Option<Slowed>,
}

/// One process's submissions that have not been settled, by ticket.
#[derive(Default)]
pub struct Spans(BTreeMap<u64, Submission>);

impl Spans {
    pub fn submit(&mut self, ticket: u64, queue: QueueId, call: u64, entered: u64, journal: &mut Journal) {
        match self.0.len() < MAX_OPEN {
            true => {
                _ = self.0.insert(ticket, Submission { queue, call, entered, enclosing: Vec::new(), attributes: None })
            }
            false => journal.remark(Remark::Backlog { limit: MAX_OPEN }, 1),
        }
    }

    pub fn report(&mut self, timed: Timed, client: &mut Client, devices: &mut Devices, journal: &mut Journal) {
        let Some(Submission { queue, call, entered, enclosing, attributes }) = self.0.get_mut(&timed.ticket) else {
            return;
        };
        let bounds = Bounds { entered: *entered, returned: timed.reported, reported: timed.reported };
        let placed = timed.stamps.map(|stamps| client.clock(*queue).place_span(bounds, stamps)).transpose();
        let placed = placed.map_err(|distrust| devices.distrust(*queue, distrust, journal)).ok().flatten();
        let (start, duration) = placed.unzip();
        let (kind, layer) = match timed.span {
            Span::Batch => (WorkKind::BATCH, Layer::GROUP),
            Span::Pass => (WorkKind::PASS, Layer::GROUP),
            Span::Draw => (WorkKind::DRAW, Layer::COMMAND),
            Span::Dispatch => (WorkKind::KERNEL, Layer::COMMAND),
            Span::Label => {
                let (queue, calls) = (Some(queue.queue), Some(*call));
                let range = |name| Range {
                    queue,
                    name,
                    start,
                    duration,
                    first_call: calls,
                    last_call: calls,
                    ..Range::default()
                };
                return timed
                    .name
                    .filter(|_| start.is_some())
                    .into_iter()
                    .for_each(|name| journal.writer.push(&range(name)));
            }
        };
        enclosing.retain(|&(depth, _)| depth < timed.depth);
        let parent = enclosing.last().map(|&(_, id)| id);
        let timing = timed.slowed.map(|_| Timing::INSTRUMENTED).or(start.map(|_| Timing::DEVICE));
        devices.commands += u64::from(layer == Layer::COMMAND);
        let row = devices.work_of(*queue, *call, *entered);
        timed.slowed.into_iter().for_each(|slowed| client.launches.join(slowed, row.id, journal));
        enclosing.push((timed.depth.min(64), row.id));
        let attributes = attributes.take();
        journal.writer.push(&Work {
            kind,
            layer,
            name: timed.name,
            start,
            duration,
            timing,
            parent,
            attributes,
            ..row
        });
    }

    pub fn describe(&mut self, ticket: u64, keys: &str, figures: &[u64], journal: &mut Journal) {
        let mut list = ValueWriter::default();
        keys.split(' ')
            .zip(figures)
            .for_each(|(key, &figure)| list.key(journal.intern(key)).value(&Value::Uint(figure)));
        self.0.entry(ticket).and_modify(|submission| submission.attributes = Some((&list).into()));
    }

    pub fn settle(&mut self, ticket: u64) {
        self.0.remove(&ticket);
    }

    pub fn is_settled(&self) -> bool {
        self.0.is_empty()
    }

    /// Says what will never be reported.
    pub fn close(self, devices: &Devices, journal: &mut Journal) {
        for submission in self.0.into_values() {
            journal.remark(Remark::UnreportedWork { device: devices.name(submission.queue) }, 1);
        }
    }
}
