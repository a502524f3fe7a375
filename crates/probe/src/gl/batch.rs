//! One frame's commands on one context, from their submission until the recorder knows their times.

use std::collections::BTreeSet;

use std::sync::{Arc, Mutex};

use gpuscope_ring::Span;

use super::queries::Queries;
use crate::graphics::{self, Ticket};

/// The batches of all threads that have not been reported.
static UNREPORTED: Mutex<BTreeSet<Ticket>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Copy, PartialEq)]
pub enum Stamp {
    Asked(u32),
    Known(u64),
    Missing,
}

pub struct Part {
    pub span: Span,
    pub depth: u32,
    pub name: Option<Arc<str>>,
    pub stamps: [Stamp; 2],
}

pub struct Batch {
    ticket: Ticket,
    /// In the order of their beginnings. The first is the whole.
    pub parts: Vec<Part>,
}

impl Batch {
    pub fn submit(queue: u64) -> Self {
        let ticket = graphics::submit(queue);
        UNREPORTED.lock().map(|mut all| all.insert(ticket)).ok();
        Self { ticket, parts: Vec::new() }
    }

    pub fn stamps(&mut self) -> impl Iterator<Item = &mut Stamp> {
        self.parts.iter_mut().flat_map(|part| &mut part.stamps)
    }

    /// Takes the results, unless that would wait. The end of the whole comes last, so it is asked about first.
    pub fn read(&mut self, queries: &mut Queries) -> bool {
        let is_ready = |stamp: &Stamp| !matches!(*stamp, Stamp::Asked(name) if !queries.is_ready(name));
        if !self.parts.iter().flat_map(|part| part.stamps.iter().rev()).all(is_ready) {
            return false;
        }
        for stamp in self.stamps() {
            if let Stamp::Asked(name) = *stamp {
                *stamp = queries.take(name).map_or(Stamp::Missing, Stamp::Known);
            }
        }
        true
    }

    /// `mask` has the bits of the device's clock. Without it the times are not to be trusted.
    pub fn report(self, mask: Option<u64>) {
        if !UNREPORTED.lock().is_ok_and(|mut all| all.remove(&self.ticket)) {
            return;
        }
        for Part { span, depth, name, stamps } in &self.parts {
            let times = match (mask, *stamps) {
                (Some(mask), [Stamp::Known(start), Stamp::Known(end)]) => {
                    Some([start, start.wrapping_add(end.wrapping_sub(start) & mask)])
                }
                _ => None,
            };
            graphics::report(self.ticket, *span, *depth, name.as_deref().unwrap_or_default().as_bytes(), times);
        }
        graphics::settle(self.ticket);
    }
}

/// At `exit`, for the contexts that this thread cannot use: their last batches are counted, without times.
pub fn abandon_all() {
    // In a forked child the lock may be held for good.
    for ticket in UNREPORTED.try_lock().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default() {
        graphics::report(ticket, Span::Batch, 0, &[], None);
        graphics::settle(ticket);
    }
}
