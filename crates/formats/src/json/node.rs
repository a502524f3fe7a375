//! A value that has been parsed.

use std::borrow::Cow;

use gpuscope_trace::Value;

use super::tape::{Kind, Token};
use crate::number;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) text: &'a [u8],
    /// Its own token, then those inside it.
    pub(super) tokens: &'a [Token],
}

impl Default for Node<'_> {
    fn default() -> Self {
        Self::ABSENT
    }
}

impl<'a> Node<'a> {
    const ABSENT: Self = Self { text: b"", tokens: &[Token { kind: Kind::Word, start: 0, end: 0, length: 1 }] };

    fn kind(self) -> Kind {
        self.tokens[0].kind
    }

    /// As it stands in the file, without a string's quotes.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        &self.text[self.tokens[0].start as usize..self.tokens[0].end as usize]
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Word && matches!(self.raw(), b"" | b"null")
    }

    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    /// Without escapes. It need not be UTF-8.
    #[inline]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        if self.kind() == Kind::EscapedText { unescape(self.raw()).into() } else { self.raw().into() }
    }

    /// `None` if it is null or empty.
    pub fn string(self) -> Option<String> {
        (!self.is_null() && !self.raw().is_empty()).then(|| String::from_utf8_lossy(&self.bytes()).into())
    }

    /// Also from a string.
    pub fn integer<T: TryFrom<i128>>(self) -> Option<T> {
        number::integer(self.raw())?.try_into().ok()
    }

    pub fn real(self) -> Option<f64> {
        str::from_utf8(self.raw()).ok()?.trim().parse().ok()
    }

    #[inline]
    fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.tokens[1..];
        std::iter::from_fn(move || {
            let tokens = rest.split_off(..rest.first()?.length as usize)?;
            Some(Self { text: self.text, tokens })
        })
    }

    /// None unless it is an array.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        if self.kind() == Kind::Array { self } else { Self::ABSENT }.children()
    }

    /// None unless it is an object.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = if self.is_object() { self } else { Self::ABSENT }.children();
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// Null if there is no such member.
    #[inline]
    pub fn get(self, name: &str) -> Self {
        self.members().find(|(key, _)| key.raw() == name.as_bytes()).map_or(Self::ABSENT, |(_, value)| value)
    }

    /// As an attribute. What is nested deeper than `levels` stays JSON text.
    pub fn value(self, levels: u32, intern: &mut impl FnMut(&[u8]) -> u32) -> Value {
        match self.kind() {
            Kind::Array if levels > 0 => {
                Value::Array(self.elements().map(|one| one.value(levels - 1, intern)).collect())
            }
            Kind::Object if levels > 0 => {
                let members =
                    self.members().map(|(key, value)| (intern(&key.bytes()), value.value(levels - 1, intern)));
                Value::Struct(members.collect())
            }
            Kind::Word => self.word(),
            _ => Value::Text(self.bytes().into()),
        }
    }

    fn word(self) -> Value {
        let is_digits = self.raw().iter().all(|&byte| byte.is_ascii_digit() || byte == b'-');
        let whole = || self.integer().map(Value::Uint).or_else(|| self.integer().map(Value::Int));
        match self.raw() {
            b"" | b"null" => Value::Null,
            word @ (b"true" | b"false") => Value::Bool(word == b"true"),
            word => (is_digits.then(whole).flatten())
                .or_else(|| self.real().map(Value::Float64))
                .unwrap_or_else(|| Value::Text(word.into())),
        }
    }
}

/// A backslash that begins no escape stays, since Windows paths are written that way.
#[cold]
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let unit = |text: &[u8]| u16::from_str_radix(str::from_utf8(text.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16).ok();
    let mut plain = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let units: Vec<_> = text.chunks(6).map_while(unit).collect();
        if !units.is_empty() {
            plain.extend(String::from_utf16_lossy(&units).bytes());
            text = &text[units.len() * 6..];
            continue;
        }
        let escape = text.get(1).filter(|_| first == b'\\').and_then(|&byte| memchr::memchr(byte, b"\"\\/bfnrt"));
        plain.push(escape.map_or(first, |index| b"\"\\/\x08\x0c\n\r\t"[index]));
        text = &text[1 + usize::from(escape.is_some())..];
    }
    plain
}
