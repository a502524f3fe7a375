//! `#define`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Meaning, Preprocessor};
use crate::Refusal;
use crate::clc::lexer::{Kind, Symbol, Token};

pub struct Macro {
    /// `None` for a macro without brackets.
    pub parameters: Option<usize>,
    pub variadic: bool,
    pub body: Vec<Part>,
}

pub struct Part {
    pub piece: Piece,
    pub after_space: bool,
    /// `##` joins it to the part before.
    pub pasted: bool,
}

pub enum Piece {
    Token(Token),
    Argument(usize),
    Quoted(usize),
    /// `__VA_OPT__`
    Optional(Vec<Part>),
}

impl Preprocessor<'_, '_> {
    pub(super) fn define(&mut self, line: &[Token]) -> Result<Symbol, Refusal> {
        let malformed = |state: &Self| state.refusal("has a malformed #define");
        let Some((name, mut rest)) = line.split_first().filter(|(name, _)| name.kind == Kind::Name) else {
            return Err(malformed(self));
        };
        let (mut parameters, mut variadic) = (None, false);
        if self.is(rest.first(), "(") && !rest[0].after_space {
            let end = rest.iter().position(|&token| self.text(token) == ")").ok_or_else(|| malformed(self))?;
            let unnamed = self.sources.symbols.intern("__VA_ARGS__");
            let mut names = FxHashMap::default();
            for parameter in rest[1..end].split(|&token| self.text(token) == ",").filter(|_| end > 1) {
                variadic = self.is(parameter.last(), "...");
                let name = match (parameter, variadic) {
                    ([_], true) => unnamed,
                    ([name], false) | ([name, _], true) if name.kind == Kind::Name => name.text,
                    _ => return Err(malformed(self)),
                };
                if names.insert(name, names.len()).is_some() {
                    return Err(malformed(self));
                }
            }
            (parameters, rest) = (Some(names), &rest[end + 1..]);
        }
        let body = self.parts(rest, parameters.as_ref(), variadic).ok_or_else(|| malformed(self))?;
        let parameters = parameters.map(|names| names.len());
        self.name(name.text).meaning = Meaning::Macro(Rc::new(Macro { parameters, variadic, body }));
        Ok(name.text)
    }

    fn parts(&self, mut rest: &[Token], names: Option<&FxHashMap<Symbol, usize>>, optional: bool) -> Option<Vec<Part>> {
        let parameter = |token: &Token| names?.get(&token.text).copied();
        let (mut parts, mut pasted) = (Vec::new(), false);
        while let Some(&token) = rest.split_off_first() {
            let piece = match self.text(token) {
                "##" if parts.is_empty() || rest.is_empty() => return None,
                "##" => {
                    pasted = true;
                    continue;
                }
                "#" if names.is_some() => Piece::Quoted(parameter(rest.split_off_first()?)?),
                "__VA_OPT__" if optional => Piece::Optional(self.parts(self.bracketed(&mut rest)?, names, false)?),
                _ => parameter(&token).map_or(Piece::Token(Token { starts_line: false, ..token }), Piece::Argument),
            };
            parts.push(Part { piece, after_space: token.after_space, pasted: std::mem::take(&mut pasted) });
        }
        Some(parts)
    }

    /// Takes the brackets that `rest` begins with, and gives what is in them.
    pub(super) fn bracketed<'t>(&self, rest: &mut &'t [Token]) -> Option<&'t [Token]> {
        let mut depth = 0;
        let end = rest.iter().position(|&token| {
            depth += i64::from(self.text(token) == "(") - i64::from(self.text(token) == ")");
            depth <= 0
        })?;
        rest.split_off(..=end)?.get(1..end)
    }
}
