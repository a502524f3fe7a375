//! The definitions that are needed to turn names in events back into ids.

use gpuscope_trace::{Function, Note, Parameter, Table, Text};
use rustc_hash::FxHashMap;

use super::parse;
use crate::Output;

#[derive(Default)]
pub struct Known {
    /// The size of all definitions, which a reader will hold in memory.
    pub bytes: usize,
    pub next_note: u32,
    next_string: u32,
    strings: FxHashMap<Vec<u8>, u32>,
    /// By id: the first parameter, and how many there are.
    functions: FxHashMap<u32, (u32, u32)>,
    parameters: FxHashMap<u32, String>,
}

impl Known {
    pub fn learn(&mut self, table: &str, json: &[u8]) -> Option<()> {
        self.bytes += json.len();
        match table {
            Text::NAME => {
                let Text { id, text } = parse(json)?;
                self.next_string = self.next_string.max(id.saturating_add(1));
                self.strings.entry(text.into()).or_insert(id);
            }
            Function::NAME => {
                let function: Function = parse(json)?;
                self.functions.insert(function.id, (function.first_parameter, function.parameter_count));
            }
            Parameter::NAME => {
                let Parameter { id, name, .. } = parse(json)?;
                self.parameters.insert(id, name);
            }
            Note::NAME => self.next_note = self.next_note.max(parse::<Note>(json)?.id.saturating_add(1)),
            _ => {}
        }
        Some(())
    }

    pub fn intern(&mut self, text: &[u8], writer: &mut Output) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.next_string;
        (self.next_string, self.bytes) = (id.saturating_add(1), self.bytes + text.len() + crate::rows::ROW_BYTES);
        self.strings.insert(text.into(), id);
        writer.define(&Text { id, text: String::from_utf8_lossy(text).into() });
        id
    }

    /// The position after its parameters.
    pub fn result(&self, function: u32) -> Option<u32> {
        self.functions.get(&function).map(|&(_, count)| count)
    }

    /// `likely` is tried first, since arguments come in order.
    pub fn position(&self, function: u32, name: &[u8], likely: u32) -> Option<u32> {
        const MAX_PARAMETERS: u32 = 64;
        let &(first, count) = self.functions.get(&function)?;
        let name_at = |position: u32| Some(self.parameters.get(&first.checked_add(position)?)?.as_bytes());
        [likely].into_iter().chain(0..count.min(MAX_PARAMETERS)).find(|&at| at < count && name_at(at) == Some(name))
    }
}
