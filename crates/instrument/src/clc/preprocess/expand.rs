//! Expanding macros. A macro's own tokens take the line where it is used, and those of its arguments keep theirs.

use std::mem;

use super::define::{Macro, Part, Piece};
use super::{MOST_DEPTH, Meaning, Preprocessor};
use crate::Refusal;
use crate::clc::lexer::{Kind, Token};

struct Use<'a> {
    name: Token,
    definition: &'a Macro,
    arguments: Vec<Vec<Token>>,
    expanded: Vec<Option<Vec<Token>>>,
}

impl Preprocessor<'_, '_> {
    fn next_raw(&mut self) -> Result<Option<Token>, Refusal> {
        self.end_macros();
        let token = match self.pending.pop() {
            None if self.depth == 0 => self.next_in_file()?,
            token => token,
        };
        Ok(token.map(|token| match token.kind {
            Kind::Name if self.name(token.text).expanding => Token { kind: Kind::Spent, ..token },
            _ => token,
        }))
    }

    fn end_macros(&mut self) {
        while let Some(end) = self.pending.pop_if(|token| token.kind == Kind::MacroEnd) {
            self.name(end.text).expanding = false;
        }
    }

    fn bracket_follows(&mut self) -> bool {
        self.end_macros();
        let in_file = self.open.last().filter(|_| self.depth == 0).and_then(|file| file.tokens.get(file.next));
        self.is(self.pending.last().or(in_file), "(")
    }

    pub(super) fn next_expanded(&mut self) -> Result<Option<Token>, Refusal> {
        loop {
            let token = match self.next_raw()? {
                Some(token) if token.kind == Kind::Name => token,
                other => return Ok(other),
            };
            if self.in_condition && self.text(token) == "defined" {
                return self.defined().map(Some);
            }
            match self.name(token.text).meaning.clone() {
                Meaning::Macro(definition) if definition.parameters.is_none() || self.bracket_follows() => {
                    self.expand(token, &definition)?;
                }
                Meaning::Special => self.special(token)?,
                _ => return Ok(Some(token)),
            }
        }
    }

    /// Expands tokens as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Result<Vec<Token>, Refusal> {
        if self.depth == MOST_DEPTH {
            return Err(self.refusal("nests macros too deeply"));
        }
        let outer = mem::replace(&mut self.pending, tokens.iter().rev().copied().collect());
        self.depth += 1;
        let mut expanded = Vec::with_capacity(tokens.len());
        while let Some(token) = self.next_expanded()? {
            expanded.push(token);
        }
        self.depth -= 1;
        self.pending = outer;
        Ok(expanded)
    }

    fn defined(&mut self) -> Result<Token, Refusal> {
        let bracketed = self.bracket_follows() && self.next_raw()?.is_some();
        let name = self.next_raw()?;
        let close = if bracketed { self.next_raw()? } else { None };
        match name {
            Some(name) if !bracketed || self.is(close.as_ref(), ")") => {
                let value = if self.is_defined(name) { "1" } else { "0" };
                Ok(Token { text: self.sources.symbols.intern(value), kind: Kind::Number, ..name })
            }
            _ => Err(self.refusal("has a malformed `defined`")),
        }
    }

    fn special(&mut self, name: Token) -> Result<(), Refusal> {
        let value = match self.text(name) {
            "__LINE__" => i64::from(name.line) + self.open.last().map_or(0, |file| file.line_shift),
            "__COUNTER__" => {
                self.counter += 1;
                i64::from(self.counter) - 1
            }
            // In an argument it waits until it has reached its place.
            _ if self.depth > 0 => {
                self.pending.push(Token { kind: Kind::Spent, ..name });
                return Ok(());
            }
            _ => return self.pragma_operator(),
        };
        let text = self.sources.symbols.intern(&value.to_string());
        self.pending.push(Token { text, kind: Kind::Number, ..name });
        Ok(())
    }

    fn pragma_operator(&mut self) -> Result<(), Refusal> {
        let operand = if self.bracket_follows() { self.arguments(1, false)?.concat() } else { Vec::new() };
        match self.expand_all(&operand)?[..] {
            [text] if text.kind == Kind::Text => {
                let text = self.text(text);
                let line = self.lex(&text[1..text.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\"))?;
                self.pragma(&line)
            }
            _ => Err(self.refusal("has a malformed _Pragma")),
        }
    }

    fn arguments(&mut self, count: usize, variadic: bool) -> Result<Vec<Vec<Token>>, Refusal> {
        self.next_raw()?;
        let (mut arguments, mut argument, mut depth) = (Vec::with_capacity(count), Vec::new(), 0);
        loop {
            let token = self.next_raw()?.ok_or_else(|| self.refusal("leaves a macro's arguments open"))?;
            match self.text(token) {
                "(" => depth += 1,
                ")" if depth == 0 => break,
                ")" => depth -= 1,
                "," if depth == 0 && !(variadic && arguments.len() + 1 == count) => {
                    arguments.push(mem::take(&mut argument));
                    continue;
                }
                _ => {}
            }
            argument.push(token);
        }
        if count > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        if variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            return Err(self.refusal(&format!("gives {} arguments to a macro that takes {count}", arguments.len())));
        }
        self.spend(arguments.iter().map(Vec::len).sum())?;
        Ok(arguments)
    }

    fn expand(&mut self, name: Token, definition: &Macro) -> Result<(), Refusal> {
        let arguments = match definition.parameters {
            Some(count) => self.arguments(count, definition.variadic)?,
            None => Vec::new(),
        };
        let mut used = Use { name, definition, expanded: vec![None; arguments.len()], arguments };
        let mut tokens = self.substitute(&definition.body, &mut used)?;
        if let Some(first) = tokens.first_mut() {
            first.after_space = name.after_space;
        }
        self.name(name.text).expanding = true;
        self.pending.push(Token { kind: Kind::MacroEnd, ..name });
        self.pending.extend(tokens.iter().rev());
        self.spend(1)
    }

    fn substitute(&mut self, parts: &[Part], used: &mut Use) -> Result<Vec<Token>, Refusal> {
        let Token { inclusion, line, .. } = used.name;
        let mut out: Vec<Token> = Vec::with_capacity(parts.len());
        // Where the parts that are being pasted together begin.
        let mut chain = 0;
        for (at, part) in parts.iter().enumerate() {
            let start = out.len();
            chain = if part.pasted { chain } else { start };
            let mut pasted = part.pasted && start > chain;
            match part.piece {
                Piece::Token(token) => out.push(Token { inclusion, line, ..token }),
                Piece::Quoted(index) => out.push(self.quote(&used.arguments[index], used.name)?),
                Piece::Argument(index) if part.pasted || parts.get(at + 1).is_some_and(|next| next.pasted) => {
                    let is_rest = used.definition.variadic && index + 1 == used.arguments.len();
                    // `, ## __VA_ARGS__` pastes nothing, and drops the comma if nothing follows.
                    if pasted && is_rest && self.is(out.last(), ",") {
                        pasted = false;
                        out.pop_if(|_| used.arguments[index].is_empty());
                    }
                    out.extend(&used.arguments[index]);
                }
                Piece::Argument(index) => out.extend(self.expanded(used, index)?),
                Piece::Optional(ref parts) => {
                    if !self.expanded(used, used.arguments.len() - 1)?.is_empty() {
                        out.extend(self.substitute(parts, used)?);
                    }
                }
            }
            self.spend(out.len().saturating_sub(start).max(1))?;
            if start < out.len() && pasted {
                let right = out.remove(start);
                out[start - 1] = self.paste(out[start - 1], right)?;
            } else if start < out.len() && !part.pasted {
                out[start].after_space = part.after_space;
            }
        }
        Ok(out)
    }

    fn expanded<'u>(&mut self, used: &'u mut Use, index: usize) -> Result<&'u [Token], Refusal> {
        if used.expanded[index].is_none() {
            let mut tokens = self.expand_all(&used.arguments[index])?;
            for token in tokens.iter_mut().filter(|token| token.kind == Kind::Spent) {
                if matches!(self.name(token.text).meaning, Meaning::Special) {
                    token.kind = Kind::Name;
                }
            }
            used.expanded[index] = Some(tokens);
        }
        Ok(used.expanded[index].as_deref().unwrap_or_default())
    }

    fn quote(&mut self, tokens: &[Token], place: Token) -> Result<Token, Refusal> {
        let text = format!("\"{}\"", self.spell(tokens)?.replace('\\', "\\\\").replace('"', "\\\""));
        Ok(Token { text: self.sources.symbols.intern(&text), kind: Kind::Text, ..place })
    }

    fn paste(&mut self, left: Token, right: Token) -> Result<Token, Refusal> {
        let text = format!("{}{}", self.text(left), self.text(right));
        match self.lex(&text)?[..] {
            [Token { text, kind, .. }] => Ok(Token { text, kind, ..left }),
            _ => Err(self.refusal(&format!("pastes `{text}`, which is not one token"))),
        }
    }
}
