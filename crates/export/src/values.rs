//! Arguments and attributes as trees of plain values, which each format encodes in its own way.

use gpuscope_analysis::Names;
use gpuscope_analysis::values::{Hex, narrow};
use gpuscope_trace::Value;

/// A viewer shows a value in a side panel, so more than this is only weight.
const MAX_TEXT: usize = 4096;
const MAX_ELEMENTS: usize = 256;
const MAX_DEPTH: u32 = 8;
const MORE: &str = "...";

#[derive(Clone, Copy)]
pub enum Plain<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Real(f64),
    Pointer(u64),
    Text(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nest {
    Object,
    /// Its elements' keys are not written.
    Array,
}

pub trait Fields: Sized {
    /// All that was written. A field's bytes can stand again in any object at the same depth.
    fn bytes(&mut self) -> &mut Vec<u8>;
    fn put(&mut self, key: &str, value: Plain);
    fn nest(&mut self, key: &str, nest: Nest, content: impl FnOnce(&mut Self));

    #[inline(always)]
    fn number(&mut self, key: &str, value: Option<impl Into<u64>>) {
        if let Some(value) = value {
            self.put(key, Plain::Uint(value.into()));
        }
    }

    #[inline(always)]
    fn text(&mut self, key: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.put(key, Plain::Text(value));
        }
    }

    #[inline(always)]
    fn flag(&mut self, key: &str, is_set: bool) {
        if is_set {
            self.put(key, Plain::Bool(true));
        }
    }
}

#[inline]
pub fn put(out: &mut impl Fields, key: &str, value: &Value, names: &Names) {
    Walk { names, elements_left: MAX_ELEMENTS }.put(out, key, value, 0);
}

struct Walk<'a> {
    names: &'a Names<'a>,
    elements_left: usize,
}

impl Walk<'_> {
    fn put(&mut self, out: &mut impl Fields, key: &str, value: &Value, depth: u32) {
        let names = self.names;
        self.elements_left = self.elements_left.saturating_sub(1);
        match value {
            Value::Null | Value::Unknown => out.put(key, Plain::Null),
            Value::Bool(value) => out.put(key, Plain::Bool(*value)),
            Value::Int(value) => out.put(key, Plain::Int(*value)),
            Value::Uint(value) => out.put(key, Plain::Uint(*value)),
            Value::Float32(value) => out.put(key, Plain::Real((*value).into())),
            Value::Float64(value) => out.put(key, Plain::Real(*value)),
            Value::Pointer(address) => out.put(key, Plain::Pointer(*address)),
            Value::Enum(set, value) => {
                out.put(key, names.enumerator(*set, *value).map_or(Plain::Int(*value), Plain::Text))
            }
            Value::Bitmask(set, bits) => match names.flags(*set, *bits) {
                (named, _) if named.is_empty() => out.put(key, Plain::Uint(*bits)),
                (named, 0) => text(out, key, &named.join("|")),
                (named, rest) => text(out, key, &format!("{}|{rest:#x}", named.join("|"))),
            },
            Value::Blob(id) => text(out, key, &format!("blob({id})")),
            Value::Text(bytes) => text(out, key, &String::from_utf8_lossy(bytes)),
            Value::WideText(units) => text(out, key, &narrow(units)),
            // Read as a number, a kernel argument can be matched with the handle that it holds.
            Value::Bytes(bytes) if matches!(bytes.len(), 1 | 2 | 4 | 8) => {
                out.put(key, Plain::Pointer(bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))));
            }
            Value::Bytes(bytes) => text(out, key, &Hex(&bytes[..bytes.len().min(MAX_TEXT)]).to_string()),
            _ if depth >= MAX_DEPTH => out.put(key, Plain::Text(MORE)),
            Value::Array(elements) => {
                out.nest(key, Nest::Array, |out| self.put_all(out, elements.iter().map(|one| ("", one)), depth));
            }
            Value::Struct(members) => out.nest(key, Nest::Object, |out| {
                self.put_all(out, members.iter().map(|(id, one)| (crate::labels::string(names, *id), one)), depth);
            }),
            Value::Described(forms) => self.put(out, key, &forms[0], depth + 1),
            Value::Truncated(start) => out.nest(key, Nest::Object, |out| self.put(out, "truncated", start, depth + 1)),
        }
    }

    fn put_all<'v>(&mut self, out: &mut impl Fields, entries: impl Iterator<Item = (&'v str, &'v Value)>, depth: u32) {
        for (key, value) in entries {
            if self.elements_left == 0 {
                return out.put(MORE, Plain::Text(MORE));
            }
            self.put(out, key, value, depth + 1);
        }
    }
}

fn text(out: &mut impl Fields, key: &str, text: &str) {
    match text.len() {
        ..=MAX_TEXT => out.put(key, Plain::Text(text)),
        _ => out.put(key, Plain::Text(&[&text[..text.floor_char_boundary(MAX_TEXT)], MORE].concat())),
    }
}
