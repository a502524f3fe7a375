//! Arguments, results and attributes, as text and as JSON.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use gpuscope_analysis::Names;
use gpuscope_trace::Value;
use serde::{Serialize, Serializer};

use super::Escaped;

#[derive(Clone, Copy)]
pub struct Shown<'a>(pub &'a Value, pub &'a Names<'a>);

/// Values under their names.
pub struct Fields<'a> {
    pub entries: Vec<(Cow<'a, str>, Value)>,
    pub names: &'a Names<'a>,
}

impl<'a> Fields<'a> {
    /// From values named by rows of `strings`.
    pub fn of_members(members: Vec<(u32, Value)>, names: &'a Names<'a>) -> Self {
        let name = |id| names.string(id).map_or_else(|| format!("#{id}").into(), Cow::from);
        Self { entries: members.into_iter().map(|(id, value)| (name(id), value)).collect(), names }
    }
}

impl Display for Fields<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        separated(out, &self.entries, |out, (name, value)| {
            write!(out, "{}={}", Escaped(name), Shown(value, self.names))
        })
    }
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.entries.iter().map(|(name, value)| (name, Shown(value, self.names))))
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(value, names) = *self;
        match value {
            Value::Null => out.write_str("NULL"),
            Value::Bool(value) => value.fmt(out),
            Value::Int(value) => value.fmt(out),
            Value::Uint(value) => value.fmt(out),
            Value::Float32(value) => value.fmt(out),
            Value::Float64(value) => value.fmt(out),
            Value::Pointer(address) => write!(out, "{address:#x}"),
            Value::Enum(set, value) => match names.enumerator(*set, *value) {
                Some(name) => Escaped(name).fmt(out),
                None => value.fmt(out),
            },
            Value::Bitmask(set, bits) => Escaped(&flags(names, *set, *bits)).fmt(out),
            Value::Blob(id) => write!(out, "blob({id})"),
            Value::Text(text) => write!(out, "{:?}", String::from_utf8_lossy(text)),
            Value::WideText(units) => write!(out, "{:?}", narrow(units)),
            // Read as a number, a kernel argument can be matched with the handle that it holds.
            Value::Bytes(bytes) if matches!(bytes.len(), 1 | 2 | 4 | 8) => {
                write!(out, "&{:#x}", bytes.iter().rev().fold(0u64, |word, &byte| word << 8 | u64::from(byte)))
            }
            Value::Bytes(bytes) => write!(out, "bytes({})", Hex(bytes)),
            Value::Array(elements) => {
                out.write_char('[')?;
                separated(out, elements, |out, element| Shown(element, names).fmt(out))?;
                out.write_char(']')
            }
            Value::Struct(members) => write!(out, "{{{}}}", Fields::of_members(members.clone(), names)),
            Value::Described(forms) => Shown(&forms[0], names).fmt(out),
            Value::Truncated(start) => write!(out, "{}...", Shown(start, names)),
            Value::Unknown => out.write_char('?'),
        }
    }
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(value, names) = *self;
        match value {
            Value::Null | Value::Unknown => out.serialize_none(),
            Value::Bool(value) => value.serialize(out),
            Value::Int(value) => value.serialize(out),
            Value::Uint(value) => value.serialize(out),
            Value::Float32(value) => value.serialize(out),
            Value::Float64(value) => value.serialize(out),
            // As text, since many readers of JSON round large numbers.
            Value::Pointer(_) | Value::Blob(_) => out.collect_str(self),
            Value::Enum(set, value) => match names.enumerator(*set, *value) {
                Some(name) => name.serialize(out),
                None => value.serialize(out),
            },
            Value::Bitmask(set, bits) => flags(names, *set, *bits).serialize(out),
            Value::Text(text) => String::from_utf8_lossy(text).serialize(out),
            Value::WideText(units) => narrow(units).serialize(out),
            Value::Bytes(bytes) => out.collect_str(&Hex(bytes)),
            Value::Array(elements) => out.collect_seq(elements.iter().map(|element| Shown(element, names))),
            Value::Struct(members) => Fields::of_members(members.clone(), names).serialize(out),
            Value::Described(forms) => Shown(&forms[1], names).serialize(out),
            Value::Truncated(start) => out.collect_map([("truncated", Shown(start, names))]),
        }
    }
}

struct Hex<'a>(&'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

fn flags(names: &Names, set: u32, bits: u64) -> String {
    match names.flags(set, bits) {
        (named, 0) if named.is_empty() => "0".into(),
        (named, 0) => named.join("|"),
        (named, rest) => [&named[..], &[&format!("{rest:#x}")]].concat().join("|"),
    }
}

fn narrow(units: &[u32]) -> String {
    units.iter().map(|&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

pub fn separated<T>(
    out: &mut fmt::Formatter,
    items: &[T],
    mut write: impl FnMut(&mut fmt::Formatter, &T) -> fmt::Result,
) -> fmt::Result {
    items.iter().enumerate().try_for_each(|(index, item)| {
        out.write_str(if index == 0 { "" } else { ", " })?;
        write(out, item)
    })
}
