//! Gives the bytes behind a call's pointers their types.

use gpuscope_api::{Element, Function, Kind, Target};
use gpuscope_ring::{Attached, Item};
use gpuscope_trace::{Value, ValueWriter};

use super::answers::Answers;
use super::functions::word_kind;
use super::structs::Structs;
use crate::journal::Journal;

pub struct Arguments<'a> {
    pub function: &'static Function,
    /// One for each parameter.
    pub words: &'a [u64],
    pub result: Option<u64>,
    pub data: Attached<'a>,
}

#[derive(Default)]
pub struct Encoder {
    words: Vec<u64>,
    values: ValueWriter,
    answers: Answers,
    pub structs: Structs,
}

impl Encoder {
    /// The call's words and values, as the file holds them.
    pub fn encode(&mut self, call: &Arguments, journal: &mut Journal) -> (&[u64], &mut ValueWriter) {
        self.words.clear();
        self.words.extend(call.words.iter().chain(&call.result));
        self.values.clear();
        let mut data = call.data;
        while let Some(item) = data.next() {
            if usize::from(item.piece.position) < call.words.len() {
                data = self.encode_parameter(call, item, data, journal);
            } else if usize::from(item.piece.position) == call.words.len() && call.result.is_some() {
                self.values.argument(item.piece.position.into(), true).text(&item.bytes());
            }
        }
        (&self.words, &mut self.values)
    }

    /// Encodes `first` with the items in `data` that belong to the same parameter, and returns the others.
    fn encode_parameter<'a>(
        &mut self,
        call: &Arguments,
        first: Item<'a>,
        mut data: Attached<'a>,
        journal: &mut Journal,
    ) -> Attached<'a> {
        let position = first.piece.position;
        let items = [first].into_iter().chain(data.take_while(move |item| item.piece.position == position));
        items.clone().skip(1).for_each(|_| _ = data.next());
        let (target, bytes) = (call.function.parameters[usize::from(position)].target, &*first.bytes());
        let elements = |kind| integers(&first, bytes, is_signed(kind));
        let is_truncated = items.clone().any(|item| item.truncated);
        let encode = |out: &mut ValueWriter| match target {
            Target::Opaque | Target::Bytes { .. } => out.bytes(bytes),
            Target::Text | Target::SizedText { .. } | Target::OutputText { .. } => out.text(bytes),
            Target::Texts { .. } | Target::Sources { .. } => {
                out.array(|out| items.for_each(|item| out.text(&item.bytes())))
            }
            Target::Elements { element: Element(Kind::Float32, _), .. } => out.floats(bytes.as_chunks().0),
            Target::Triple => array(out, Kind::Uint, elements(Kind::Uint)),
            Target::Array { element: Element(kind, _), .. }
            | Target::Elements { element: Element(kind, _), .. }
            | Target::OutputArray { element: Element(kind, _), .. } => {
                array(out, kind, elements(kind));
            }
            Target::Output(Element(kind, _)) => out.value(&scalar(bytes, kind)),
            Target::List { element: Element(keys, _), step } => out.array(|out| {
                for (index, word) in elements(Kind::Uint).enumerate() {
                    let is_key = index % step == 0 && word != 0;
                    out.value(&typed(word, if is_key { keys } else { number_or_handle(word) }));
                }
            }),
            Target::Attributes { element: Element(keys, _), lone, .. } => out.array(|out| {
                let mut next_key = 0;
                for (index, word) in elements(Kind::Int).enumerate() {
                    out.value(&typed(word, if index == next_key { keys } else { Kind::Int }));
                    next_key += if index == next_key { Target::attribute_step(lone, word) } else { 0 };
                }
            }),
            Target::Struct(members) => {
                let member = |(&(name, Element(kind, _)), item): (&(&str, _), Item)| {
                    (journal.intern(name), scalar(&item.bytes(), kind))
                };
                out.value(&Value::Struct(members.iter().zip(items).map(member).collect()));
            }
            Target::Typed { index, is_output } => {
                let address = call.words[usize::from(position)];
                out.value(&self.structs.decode((index, is_output), &mut { items }, address, journal));
            }
            Target::Answer { name, .. } => {
                self.answers.to(call.function.parameters[name].kind, call.words[name]).encode(bytes, out);
            }
        };
        let out = self.values.argument(position.into(), target.is_output());
        if is_truncated {
            out.truncated(encode)
        } else {
            encode(out)
        }
        data
    }
}

/// The elements of an item with these bytes.
pub fn integers<'a>(item: &Item, bytes: &'a [u8], signed: bool) -> impl Iterator<Item = u64> + use<'a> {
    bytes.chunks_exact(item.piece.width.max(1).into()).map(move |element| integer(element, signed))
}

#[inline]
pub fn integer(bytes: &[u8], signed: bool) -> u64 {
    match (bytes.try_into(), bytes.try_into()) {
        (Ok(bytes), _) => u64::from_le_bytes(bytes),
        (_, Ok(bytes)) if signed => i32::from_le_bytes(bytes) as u64,
        (_, Ok(bytes)) => u32::from_le_bytes(bytes).into(),
        _ if signed && bytes.len() == 1 => bytes[0] as i8 as u64,
        _ if signed && bytes.len() == 2 => i16::from_le_bytes([bytes[0], bytes[1]]) as u64,
        _ => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

pub fn array(out: &mut ValueWriter, kind: Kind, words: impl Iterator<Item = u64>) {
    out.array(|out| words.for_each(|word| out.value(&typed(word, kind))));
}

pub fn scalar(bytes: &[u8], kind: Kind) -> Value {
    typed(integer(bytes, is_signed(kind)), kind)
}

#[inline]
fn typed(word: u64, kind: Kind) -> Value {
    let (kind, enumeration) = word_kind(kind);
    Value::from_word(word, kind, enumeration)
}

pub fn is_signed(kind: Kind) -> bool {
    matches!(kind, Kind::Int | Kind::Enum(_))
}

/// Only decides how a property's value is printed.
fn number_or_handle(word: u64) -> Kind {
    if word > u32::MAX.into() { Kind::Pointer } else { Kind::Uint }
}
