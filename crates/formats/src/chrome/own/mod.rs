//! What `gpuscope export --format chrome` writes. Definitions come as whole rows in metadata events, and the other
//! events name them by `owner` and `ref`.

mod events;
mod known;

use gpuscope_trace::{
    Allocation, Blob, ClockSnapshot, Definition, DefinitionVisitor, Definitions, KernelLine, Note, Table, Work,
};

use self::known::Known;
use super::{Dialect, Event};
use crate::damage::Damage;
use crate::json::Stream;
use crate::{ImportError, Output, Result, limits};

/// The first key of the file.
pub const KEY: &str = "gpuscope";
/// The name of the metadata events that hold rows.
pub const ROW: &[u8] = b"gpuscope_row";
const SCHEMA: u32 = 1;

pub struct Own<'w, 'f> {
    writer: &'w mut Output<'f>,
    known: Known,
    /// The times that `ts` and the arguments count from.
    zero: u64,
    start: u64,
    damage: Damage,
}

impl<'w, 'f> Own<'w, 'f> {
    pub fn new(writer: &'w mut Output<'f>) -> Self {
        Self { writer, known: Known::default(), zero: 0, start: 0, damage: Damage::default() }
    }

    fn row(&mut self, event: &Event) -> Option<()> {
        let (table, json) = (event.whole.get("table").string()?, event.args.raw());
        match &*table {
            Work::NAME => self.writer.push(&parse::<Work>(json)?),
            Allocation::NAME => self.writer.push(&parse::<Allocation>(json)?),
            KernelLine::NAME => self.writer.push(&parse::<KernelLine>(json)?),
            Blob::NAME => self.writer.push(&parse::<Blob>(json)?),
            ClockSnapshot::NAME => self.writer.push(&parse::<ClockSnapshot>(json)?),
            _ => {
                self.known.learn(&table, json)?;
                // A table that only a later release knows is skipped.
                let mut definer = Definer { writer: self.writer, table: &table, json, outcome: Some(()) };
                Definitions::default().visit(&mut definer);
                definer.outcome?;
            }
        }
        Some(())
    }
}

fn parse<T: Table>(json: &[u8]) -> Option<T> {
    serde_json::from_slice(json).ok()
}

/// Defines a row in the table that has this name.
struct Definer<'a, 'f> {
    writer: &'a mut Output<'f>,
    table: &'a str,
    json: &'a [u8],
    outcome: Option<()>,
}

impl DefinitionVisitor for Definer<'_, '_> {
    fn table<T: Definition>(&mut self, _: &std::collections::BTreeMap<u32, T>) {
        if T::NAME == self.table {
            self.outcome = parse::<T>(self.json).map(|row| self.writer.define(&row));
        }
    }
}

impl Dialect for Own<'_, '_> {
    fn member(&mut self, key: &str, stream: &mut Stream) -> Result<()> {
        if key != KEY {
            return stream.skip();
        }
        let header = stream.value()?;
        if header.get("schema").integer().is_some_and(|schema: u32| schema > SCHEMA) {
            return Err(ImportError::Unread("an export by a later gpuscope; use that one to read it".into()));
        }
        [self.zero, self.start] = ["zero_ns", "start_ns"].map(|key| header.get(key).integer().unwrap_or(0));
        Ok(())
    }

    fn event(&mut self, event: &Event) -> Result<()> {
        let used = match (event.phase, event.name.raw()) {
            (b"M", ROW) => self.row(event),
            (b"M" | b"s" | b"f", _) => Some(()),
            _ => self.timed(event),
        };
        if used.is_none() {
            self.damage("is not as gpuscope writes it".into());
        }
        if self.known.bytes > limits::NAME_BYTES { Err(ImportError::TooManyNames) } else { Ok(()) }
    }

    fn damage(&mut self, why: String) {
        self.damage.add(|| why);
    }

    fn finish(self, _: u64) -> Result<()> {
        if let Some(note) = self.damage.note() {
            self.writer.define(&Note { id: self.known.next_note, ..note });
        }
        Ok(())
    }
}
