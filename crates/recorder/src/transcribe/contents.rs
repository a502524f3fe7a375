//! Joins a copy with the hash of its content, whichever comes first.

use std::collections::BTreeMap;

use gpuscope_trace::{Attributes, Direction, Value, ValueWriter, Work};

use crate::journal::Journal;

/// Of one process. It bounds the recorder's memory.
const MAX_WAITING: usize = 250_000;

#[derive(Clone, Copy)]
pub struct Content {
    pub hash: u64,
    pub host: u64,
    /// An address, or a buffer's handle.
    pub device: u64,
    pub offset: u64,
}

impl Content {
    pub fn add_to(self, copy: &mut Work, journal: &mut Journal) {
        let (host, device, offset) = match copy.direction {
            Some(Direction::HOST_TO_DEVICE) => ("source", "destination", "destination_offset"),
            Some(Direction::DEVICE_TO_HOST) => ("destination", "source", "source_offset"),
            _ => return,
        };
        let mut list = ValueWriter::default();
        for (name, value) in copy.attributes.iter().flat_map(|attributes| attributes.decode()).flatten() {
            list.key(name).value(&value);
        }
        list.key(journal.intern(host)).value(&Value::Pointer(self.host));
        list.key(journal.intern(device)).value(&Value::Pointer(self.device));
        list.key(journal.intern(offset)).value(&Value::Uint(self.offset));
        (copy.hash, copy.attributes) = (Some(self.hash), Some(Attributes::from(&list)));
    }
}

enum Half {
    Neither,
    Content(Content),
    Copy(Box<Work>),
}

/// One process's copies that lack a half, by ticket.
#[derive(Default)]
pub struct Contents(BTreeMap<u64, Half>);

impl Contents {
    pub fn expect(&mut self, ticket: u64) {
        self.keep(ticket, Half::Neither);
    }

    /// `None` if it could not be hashed.
    pub fn tell(&mut self, ticket: u64, content: Option<Content>, journal: &mut Journal) {
        match (self.0.remove(&ticket), content) {
            (Some(Half::Copy(copy)), _) => write(*copy, content, journal),
            (_, Some(content)) => self.keep(ticket, Half::Content(content)),
            (_, None) => {}
        }
    }

    /// Writes any work, unless its content is still due.
    #[inline]
    pub fn write(&mut self, ticket: u64, work: Work, journal: &mut Journal) {
        match self.0.remove(&ticket) {
            Some(Half::Neither) => self.keep(ticket, Half::Copy(work.into())),
            Some(Half::Content(content)) => write(work, Some(content), journal),
            _ => write(work, None, journal),
        }
    }

    pub fn close(self, journal: &mut Journal) {
        for half in self.0.into_values() {
            if let Half::Copy(copy) = half {
                write(*copy, None, journal);
            }
        }
    }

    fn keep(&mut self, ticket: u64, half: Half) {
        if self.0.len() < MAX_WAITING {
            self.0.insert(ticket, half);
        }
    }
}

#[inline]
fn write(mut work: Work, content: Option<Content>, journal: &mut Journal) {
    content.into_iter().for_each(|content| content.add_to(&mut work, journal));
    journal.writer.push(&work);
}
