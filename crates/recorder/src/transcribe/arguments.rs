//! Gives the bytes behind a call's pointers their types.

use gpuscope_api::opencl::ENUMERATIONS;
use gpuscope_api::{Element, Function, Kind, Target};
use gpuscope_trace::{Value, ValueWriter};

use super::data::{self, Data, Item};
use super::functions::word_kind;
use crate::journal::Journal;

/// The registry does not say what type a query's answer has, so its name and size must.
const TEXT_ANSWERS: &[&str] = &[
    "_NAME",
    "_NAMES",
    "_VENDOR",
    "_PROFILE",
    "_EXTENSIONS",
    "_LOG",
    "_OPTIONS",
    "_SOURCE",
    "_ATTRIBUTES",
    "_KERNELS",
    "_VERSION",
    "_VERSION_PASSED",
    "_SUFFIX_KHR",
];
const HANDLE_ANSWERS: &[&str] =
    &["_PLATFORM", "_DEVICE", "_DEVICES", "_CONTEXT", "_QUEUE", "_PROGRAM", "_MEMOBJECT", "_HOST_PTR", "_BINARIES"];
const SIZE_ANSWERS: &[&str] = &["_SIZES", "_WORK_GROUP_SIZE", "_GLOBAL_WORK_SIZE"];

pub struct Arguments<'a> {
    pub function: &'static Function,
    pub words: &'a [u64],
    pub data: &'a Data,
}

impl Arguments<'_> {
    #[inline(always)]
    pub fn encode(&self, out: &mut ValueWriter, journal: &mut Journal) {
        for items in self.data.parameters() {
            let position = items[0].position;
            let Some(parameter) = self.function.parameters.get(usize::from(position)) else { continue };
            out.argument(position.into(), parameter.target.is_output());
            match (parameter.target, items) {
                (Target::Bytes { .. }, [item]) if !item.truncated => out.bytes(self.data.bytes(item)),
                (target, _) if items.iter().any(|item| item.truncated) => {
                    out.truncated(|out| self.encode_target(target, items, out, journal));
                }
                (target, _) => self.encode_target(target, items, out, journal),
            }
        }
    }

    #[inline(never)]
    fn encode_target(&self, target: Target, items: &[Item], out: &mut ValueWriter, journal: &mut Journal) {
        let (item, bytes) = (&items[0], self.data.bytes(&items[0]));
        let elements = |kind| self.data.integers(item, is_signed(kind));
        match target {
            Target::Opaque | Target::Bytes { .. } => out.bytes(bytes),
            Target::Text => out.text(bytes),
            Target::Texts { .. } => out.array(|out| items.iter().for_each(|item| out.text(self.data.bytes(item)))),
            Target::Triple => array(out, Kind::Uint, elements(Kind::Uint)),
            Target::Array { element: Element(kind, _), .. } | Target::OutputArray { element: Element(kind, _), .. } => {
                array(out, kind, elements(kind));
            }
            Target::Output(Element(kind, _)) => out.value(&scalar(bytes, kind)),
            Target::List { element: Element(keys, _), step } => out.array(|out| {
                for (index, word) in elements(Kind::Uint).enumerate() {
                    let is_key = index % step == 0 && word != 0;
                    out.value(&typed(word, if is_key { keys } else { number_or_handle(word) }));
                }
            }),
            Target::Struct(members) => {
                let member = |(&(name, Element(kind, _)), item): (&(&str, _), _)| {
                    (journal.intern(name), scalar(self.data.bytes(item), kind))
                };
                out.value(&Value::Struct(members.iter().zip(items).map(member).collect()));
            }
            Target::Answer { name, .. } => answer(self.query_name(name).unwrap_or_default(), bytes, out),
        }
    }

    fn query_name(&self, position: usize) -> Option<&'static str> {
        let Kind::Enum(set) = self.function.parameters[position].kind else { return None };
        let named = ENUMERATIONS[set].values.iter().find(|(_, value)| *value as u64 == self.words[position]);
        named.map(|(name, _)| *name)
    }
}

fn answer(query: &str, bytes: &[u8], out: &mut ValueWriter) {
    let is_one_of = |endings: &[&str]| endings.iter().any(|ending| query.ends_with(ending));
    let is_text = is_one_of(TEXT_ANSWERS) && !query.contains("NUMERIC_") && !query.contains("_WITH_");
    let is_text = is_text && !query.contains("_NUM_");
    let kind = match query {
        "CL_EVENT_COMMAND_EXECUTION_STATUS" | "CL_PROGRAM_BUILD_STATUS" => Kind::Int,
        _ if is_one_of(HANDLE_ANSWERS) && !query.contains("_NUM_") => Kind::Pointer,
        _ => Kind::Uint,
    };
    let is_list = (kind == Kind::Pointer || is_one_of(SIZE_ANSWERS)) && bytes.len().is_multiple_of(8);
    match bytes {
        [text @ .., 0] if is_text => out.text(text),
        _ if matches!(bytes.len(), 4 | 8) => out.value(&scalar(bytes, kind)),
        _ if is_list => array(out, kind, bytes.chunks(8).map(|bytes| data::integer(bytes, false))),
        _ => out.bytes(bytes),
    }
}

pub fn array(out: &mut ValueWriter, kind: Kind, words: impl Iterator<Item = u64>) {
    out.array(|out| words.for_each(|word| out.value(&typed(word, kind))));
}

fn scalar(bytes: &[u8], kind: Kind) -> Value {
    typed(data::integer(bytes, is_signed(kind)), kind)
}

#[inline]
fn typed(word: u64, kind: Kind) -> Value {
    let (kind, enumeration) = word_kind(kind);
    Value::from_word(word, kind, enumeration)
}

fn is_signed(kind: Kind) -> bool {
    matches!(kind, Kind::Int | Kind::Enum(_))
}

/// Only decides how a property's value is printed.
fn number_or_handle(word: u64) -> Kind {
    if word > u32::MAX.into() { Kind::Pointer } else { Kind::Uint }
}

#[cfg(test)]
mod tests {
    use gpuscope_trace::Attributes;

    use super::*;

    fn decoded(query: &str, bytes: &[u8]) -> Value {
        let mut out = ValueWriter::default();
        answer(query, bytes, out.key(0));
        Attributes::from(&out).decode().unwrap().remove(0).1
    }

    #[test]
    fn answers_get_the_types_that_the_specification_gives_them() {
        assert_eq!(decoded("CL_DEVICE_NAME", b"gfx\0"), Value::Text(b"gfx".into()));
        assert_eq!(decoded("CL_DEVICE_NUMERIC_VERSION", &0xc0_0000u32.to_ne_bytes()), Value::Uint(0xc0_0000));
        assert_eq!(decoded("CL_PROGRAM_NUM_KERNELS", &65u64.to_ne_bytes()), Value::Uint(65));
        assert_eq!(decoded("CL_CONTEXT_NUM_DEVICES", &2u32.to_ne_bytes()), Value::Uint(2));
        assert_eq!(decoded("CL_QUEUE_DEVICE", &0x7000u64.to_ne_bytes()), Value::Pointer(0x7000));
        assert_eq!(decoded("CL_PROGRAM_BUILD_STATUS", &(-2i32).to_ne_bytes()), Value::Int(-2));
        let sizes = [4u64, 5, 6].map(u64::to_ne_bytes).concat();
        assert_eq!(decoded("CL_DEVICE_MAX_WORK_ITEM_SIZES", &sizes), Value::Array([4, 5, 6].map(Value::Uint).into()));
        assert_eq!(decoded("", b"abc"), Value::Bytes(b"abc".into()));
    }
}
