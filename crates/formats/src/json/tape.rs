//! Parses one value into a flat list of places in its text.

use crate::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Object,
    Array,
    /// Its place is between the quotes.
    Text,
    EscapedText,
    /// A number, `true`, `null`, `NaN` or any other bare word.
    Word,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// How many tokens it takes, with those inside it. An object holds keys and values in turn.
    pub length: u32,
}

pub enum Stop {
    /// The text ends inside the value.
    Short,
    Syntax(usize),
    TooDeep(usize),
}

/// Gives the length of the value with which `text` begins.
pub fn parse(text: &[u8], tokens: &mut Vec<Token>) -> Result<usize, Stop> {
    tokens.clear();
    value(text, 0, tokens, 0)
}

#[inline(always)]
fn value(text: &[u8], at: usize, tokens: &mut Vec<Token>, depth: usize) -> Result<usize, Stop> {
    match text.get(at).ok_or(Stop::Short)? {
        b'"' => string(text, at + 1, tokens),
        b'{' | b'[' => container(text, at, tokens, depth + 1),
        _ => word(text, at, tokens),
    }
}

fn container(text: &[u8], start: usize, tokens: &mut Vec<Token>, depth: usize) -> Result<usize, Stop> {
    if depth > limits::DEPTH {
        return Err(Stop::TooDeep(start));
    }
    let (kind, close) = if text[start] == b'{' { (Kind::Object, b'}') } else { (Kind::Array, b']') };
    let (first, mut at) = (tokens.len(), start + 1);
    push(tokens, kind, start, start);
    loop {
        let byte = pass(text, &mut at, is_separator)?;
        if byte == close {
            tokens[first] = Token { end: at as u32 + 1, length: (tokens.len() - first) as u32, ..tokens[first] };
            return Ok(at + 1);
        }
        if kind == Kind::Object {
            if byte != b'"' {
                return Err(Stop::Syntax(at));
            }
            at = string(text, at + 1, tokens)?;
            if pass(text, &mut at, is_space)? != b':' {
                return Err(Stop::Syntax(at));
            }
            at += 1;
            // Some releases of PyTorch write nothing at all for an empty value.
            if matches!(pass(text, &mut at, is_space)?, b',' | b'}') {
                push(tokens, Kind::Word, at, at);
                continue;
            }
        }
        at = value(text, at, tokens, depth)?;
    }
}

#[inline(always)]
fn string(text: &[u8], start: usize, tokens: &mut Vec<Token>) -> Result<usize, Stop> {
    let (mut at, mut kind) = (start, Kind::Text);
    loop {
        at += quote_or_backslash(text.get(at..).ok_or(Stop::Short)?).ok_or(Stop::Short)?;
        if text[at] == b'"' {
            push(tokens, kind, start, at);
            return Ok(at + 1);
        }
        (at, kind) = (at + 2, Kind::EscapedText);
    }
}

/// Most strings end within 16 bytes, too soon for a call of `memchr` to pay.
#[inline(always)]
fn quote_or_backslash(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let words = text.first_chunk::<16>().map_or(&[][..], |start| start.as_chunks::<8>().0);
    for (index, &word) in words.iter().enumerate() {
        let equal = |byte: u8| {
            let difference = u64::from_le_bytes(word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = equal(b'"') | equal(b'\\');
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr2(b'"', b'\\', text)
}

#[inline(always)]
fn word(text: &[u8], start: usize, tokens: &mut Vec<Token>) -> Result<usize, Stop> {
    const IS_IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
            byte += 1;
        }
        table
    };
    let mut at = start;
    pass(text, &mut at, |byte| IS_IN_WORD[usize::from(byte)])?;
    if at == start {
        return Err(Stop::Syntax(at));
    }
    push(tokens, Kind::Word, start, at);
    Ok(at)
}

/// Moves to the first byte that is not to be passed, and gives it.
#[inline(always)]
fn pass(text: &[u8], at: &mut usize, is_passed: impl Fn(u8) -> bool) -> Result<u8, Stop> {
    loop {
        match *text.get(*at).ok_or(Stop::Short)? {
            byte if is_passed(byte) => *at += 1,
            byte => return Ok(byte),
        }
    }
}

#[inline(always)]
fn push(tokens: &mut Vec<Token>, kind: Kind, start: usize, end: usize) {
    tokens.push(Token { kind, start: start as u32, end: end as u32, length: 1 });
}

/// The zeros that a crash leaves at the end of a file count too.
#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    byte <= b' '
}

#[inline(always)]
pub fn is_separator(byte: u8) -> bool {
    is_space(byte) || byte == b','
}
