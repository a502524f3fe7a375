//! Arguments, results and attributes under their names, and their one form in JSON.

use std::borrow::Cow;
use std::fmt::{self, Display};

use gpuscope_trace::{Arguments, Call, Value};
use serde::{Serialize, Serializer};

use crate::Names;

#[derive(Clone, Copy)]
pub struct Json<'a>(pub &'a Value, pub &'a Names<'a>);

/// What a call was given and what it gave back, under its parameters' names.
pub struct Passed<'a> {
    pub arguments: Fields<'a>,
    /// What the call wrote through its pointers.
    pub outputs: Fields<'a>,
    pub result: Option<Value>,
}

impl<'a> Passed<'a> {
    pub fn new(call: &Call, Arguments { words, values }: Arguments, names: &'a Names<'a>) -> Self {
        let function = names.function(call.function);
        let parameter = |position: usize| names.parameter(function?, position as u32);
        let name = |position| parameter(position).map_or_else(|| format!("#{position}").into(), |p| Cow::from(&p.name));
        let from_word = |(position, word)| match parameter(position) {
            Some(parameter) => (name(position), Value::from_word(word, parameter.kind, parameter.enumeration)),
            None => (name(position), Value::Uint(word)),
        };
        let mut entries: Vec<_> = words.into_iter().enumerate().map(from_word).collect();
        let parameters = function.map_or(entries.len(), |function| function.parameter_count as usize);
        let mut result = entries.drain(parameters.min(entries.len())..).next().map(|(_, value)| value);
        let mut outputs = Vec::new();
        for (position, is_output, value) in values {
            match (position as usize, is_output) {
                (position, _) if position == parameters => result = Some(value),
                (position, true) => outputs.push((name(position), value)),
                (position, false) if position < entries.len() => entries[position].1 = value,
                (position, false) => entries.push((name(position), value)),
            }
        }
        Self { arguments: Fields { entries, names }, outputs: Fields { entries: outputs, names }, result }
    }
}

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

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.entries.iter().map(|(name, value)| (name, Json(value, self.names))))
    }
}

impl Serialize for Json<'_> {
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
            Value::Pointer(address) => out.collect_str(&format_args!("{address:#x}")),
            Value::Blob(id) => out.collect_str(&format_args!("blob({id})")),
            Value::Enum(set, value) => match names.enumerator(*set, *value) {
                Some(name) => name.serialize(out),
                None => value.serialize(out),
            },
            Value::Bitmask(set, bits) => flags(names, *set, *bits).serialize(out),
            Value::Text(text) => String::from_utf8_lossy(text).serialize(out),
            Value::WideText(units) => narrow(units).serialize(out),
            Value::Bytes(bytes) => out.collect_str(&Hex(bytes)),
            Value::Array(elements) => out.collect_seq(elements.iter().map(|element| Json(element, names))),
            Value::Struct(members) => Fields::of_members(members.clone(), names).serialize(out),
            Value::Described(forms) => Json(&forms[1], names).serialize(out),
            Value::Truncated(start) => out.collect_map([("truncated", Json(start, names))]),
        }
    }
}

pub struct Hex<'a>(pub &'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

pub fn flags(names: &Names, set: u32, bits: u64) -> String {
    match names.flags(set, bits) {
        (named, 0) if named.is_empty() => "0".into(),
        (named, 0) => named.join("|"),
        (named, rest) => [&named[..], &[&format!("{rest:#x}")]].concat().join("|"),
    }
}

pub fn narrow(units: &[u32]) -> String {
    units.iter().map(|&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
