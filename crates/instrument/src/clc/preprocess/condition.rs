//! The value of an `#if`.

use super::{MOST_DEPTH, Meaning, Preprocessor};
use crate::Refusal;
use crate::clc::lexer::{Kind, Symbols, Token};
use crate::clc::syntax::precedence;

impl Preprocessor<'_, '_> {
    pub(super) fn condition(&mut self, line: &[Token]) -> Result<bool, Refusal> {
        self.in_condition = true;
        let expanded = self.expand_all(line)?;
        self.in_condition = false;
        let tokens = self.with_the_drivers_macros(&expanded)?;
        let mut reader = Reader { rest: &tokens, symbols: &self.sources.symbols, depth: 0 };
        match reader.conditional() {
            Some(value) if reader.rest.is_empty() => Ok(value.bits != 0),
            // The driver's answer may yet make sense of it.
            _ if self.driver.is_guessing() => Ok(false),
            _ => Err(self.refusal("has an #if that could not be worked out")),
        }
    }

    fn with_the_drivers_macros(&mut self, mut rest: &[Token]) -> Result<Vec<Token>, Refusal> {
        let mut tokens = Vec::new();
        while let Some(&token) = rest.split_off_first() {
            if token.kind != Kind::Name || !matches!(self.name(token.text).meaning, Meaning::Open) {
                tokens.push(token);
                continue;
            }
            let name = self.spell(&[token])?;
            let is_test = name.starts_with("__has_") && self.is(rest.first(), "(");
            let value = match is_test.then(|| self.bracketed(&mut rest)).flatten() {
                Some(operand) if name == "__has_include" => self.find(operand)?.map(|_| "1".into()),
                Some(&[operand]) if operand.kind == Kind::Name => {
                    let operand = self.spell(&[operand])?;
                    self.driver.ask(&format!("{name}({operand})"))
                }
                Some(_) => return Err(self.refusal(&format!("has a malformed {name}"))),
                None if name == "true" => Some("1".into()),
                None => self.driver.ask(&name),
            };
            tokens.extend(self.lex(value.as_deref().unwrap_or("0"))?);
        }
        Ok(tokens)
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let bits = match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    bits.ok().map(|bits| Value { bits, unsigned: text.contains('u') || (bits as i64) < 0 })
}

fn character(text: &str) -> Option<Value> {
    let inner = &text[1..text.len() - 1];
    let byte = match *inner.as_bytes() {
        [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&inner[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inner[1..], 8).ok()?,
        [b'\\', letter] => 7 + b"abtnvfr".iter().position(|&known| known == letter)? as u8,
        _ => return None,
    };
    Some(Value { bits: byte as i8 as u64, unsigned: false })
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let unsigned = left.unsigned || (right.unsigned && !matches!(operator, "<<" | ">>"));
    let wide = |value: Value| if unsigned { i128::from(value.bits) } else { i128::from(value.bits as i64) };
    let (a, b) = (wide(left), wide(right));
    let result = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        // The driver has accepted this source, so a division by 0 is in an operand that does not count.
        "/" => a.checked_div(b).unwrap_or(0),
        "%" => a.checked_rem(b).unwrap_or(0),
        "<<" => a << right.bits.min(64),
        ">>" => a >> right.bits.min(64),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<" => return (a < b).into(),
        ">" => return (a > b).into(),
        "<=" => return (a <= b).into(),
        ">=" => return (a >= b).into(),
        "==" => return (a == b).into(),
        "!=" => return (a != b).into(),
        "&&" => return (a != 0 && b != 0).into(),
        _ => return (a != 0 || b != 0).into(),
    };
    Value { bits: result as u64, unsigned }
}

struct Reader<'a> {
    rest: &'a [Token],
    symbols: &'a Symbols,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> &'a str {
        self.rest.first().map_or("", |token| &self.symbols[token.text])
    }

    fn eat(&mut self, text: &str) -> bool {
        self.peek() == text && self.rest.split_off_first().is_some()
    }

    fn nested(&mut self, read: fn(&mut Self) -> Option<Value>) -> Option<Value> {
        self.depth += 1;
        let value = if self.depth > MOST_DEPTH { None } else { read(self) };
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Option<Value> {
        let test = self.binary(1)?;
        if !self.eat("?") {
            return Some(test);
        }
        let yes = self.nested(Self::conditional).filter(|_| self.eat(":"))?;
        let no = self.nested(Self::conditional)?;
        Some(Value { bits: if test.bits != 0 { yes.bits } else { no.bits }, unsigned: yes.unsigned || no.unsigned })
    }

    fn binary(&mut self, least: u8) -> Option<Value> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.peek()).filter(|&level| level >= least) {
            let operator = self.peek();
            self.rest.split_off_first();
            left = apply(operator, left, self.binary(level + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Value> {
        let text = self.peek();
        match (self.rest.split_off_first()?.kind, text) {
            (Kind::Number, _) => number(text),
            (Kind::Character, _) => character(text),
            (Kind::Name | Kind::Spent, _) => Some(false.into()),
            (_, "(") => self.nested(Self::conditional).filter(|_| self.eat(")")),
            (_, "+") => self.nested(Self::unary),
            (_, "-") => self.nested(Self::unary).map(|value| Value { bits: value.bits.wrapping_neg(), ..value }),
            (_, "~") => self.nested(Self::unary).map(|value| Value { bits: !value.bits, ..value }),
            (_, "!") => self.nested(Self::unary).map(|value| (value.bits == 0).into()),
            _ => None,
        }
    }
}
