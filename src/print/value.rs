//! Arguments, results and attributes, as text.

use std::fmt::{self, Display, Write};

use gpuscope_analysis::Names;
use gpuscope_analysis::values::{Fields, Hex, flags, narrow};
use gpuscope_trace::Value;

use super::Escaped;

#[derive(Clone, Copy)]
pub struct Shown<'a>(pub &'a Value, pub &'a Names<'a>);

pub struct Listed<'a>(pub &'a Fields<'a>);

impl Display for Listed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        separated(out, &self.0.entries, |out, (name, value)| {
            write!(out, "{}={}", Escaped(name), Shown(value, self.0.names))
        })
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
            Value::Struct(members) => write!(out, "{{{}}}", Listed(&Fields::of_members(members.clone(), names))),
            Value::Described(forms) => Shown(&forms[0], names).fmt(out),
            Value::Truncated(start) => write!(out, "{}...", Shown(start, names)),
            Value::Unknown => out.write_char('?'),
        }
    }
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
