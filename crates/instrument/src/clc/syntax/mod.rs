//! A parser of OpenCL C that knows the types of expressions. It is lenient, since the driver has accepted the source,
//! and reads a function's body only when asked to.

mod builtins;
mod declarations;
mod expressions;
mod scopes;
mod specifiers;
mod statements;
mod tree;
mod types;

use std::ops::Range;

pub use builtins::{Builtin, Touch};
pub use expressions::precedence;
pub use tree::{Action, Body, Expression, ExpressionId, Form, Function, Label, StatementId};
pub use types::{Form as TypeForm, Type, Types};

use self::scopes::{Binding, Scopes};
use super::lexer::{Kind, Symbol, Token};
use super::sources::Sources;
use crate::Refusal;

/// Of statements, brackets and operators within each other. Whatever walks the tree needs [`STACK_BYTES`].
const MOST_DEPTH: u32 = 4000;
pub const STACK_BYTES: usize = 128 << 20;

pub struct Parser<'a> {
    pub tokens: &'a [Token],
    pub sources: &'a Sources,
    pub types: Types,
    scopes: Scopes,
    at: usize,
    depth: u32,
    body: Body,
    /// How many labels and `goto`s have been read, and how many of the innermost `switch`'s cases.
    jumps: usize,
    cases: usize,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a [Token], sources: &'a Sources, generic: bool) -> Self {
        let (types, scopes, body) = (Types { generic, ..Types::default() }, Scopes::default(), Body::default());
        Self { tokens, sources, types, scopes, at: 0, depth: 0, body, jumps: 0, cases: 0 }
    }

    /// Reads everything but the functions' bodies.
    pub fn functions(&mut self) -> Result<Vec<Function>, Refusal> {
        let mut functions = Vec::new();
        while self.at < self.tokens.len() {
            functions.extend(self.outer_declaration()?);
        }
        Ok(functions)
    }

    pub fn body(&mut self, function: &Function) -> Result<Body, Refusal> {
        (self.at, self.depth, self.body) = (function.body.as_ref().map_or(0, |body| body.start), 0, Body::default());
        let outer = self.scopes.mark();
        for &(name, ty) in &function.arguments {
            self.scopes.bind(name, Binding::Variable(ty));
        }
        let result = self.statement();
        self.scopes.leave(outer);
        result.map(|_| std::mem::take(&mut self.body))
    }

    pub fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| &self.sources.symbols[token.text])
    }

    pub fn refusal(&self, at: usize, what: &str) -> Refusal {
        self.sources.refusal(self.tokens[at.min(self.tokens.len() - 1)], what)
    }

    fn peek(&self) -> &'a str {
        self.text(self.at)
    }

    fn name_at(&self, at: usize) -> Option<Symbol> {
        self.tokens.get(at).filter(|token| token.kind == Kind::Name).map(|token| token.text)
    }

    fn unexpected(&self, wanted: &str) -> Refusal {
        let found = if self.at < self.tokens.len() { format!("`{}`", self.peek()) } else { "its end".into() };
        self.refusal(self.at, &format!("has {found} where {wanted} was expected"))
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), Refusal> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Result<Symbol, Refusal> {
        let name = self.name_at(self.at).ok_or_else(|| self.unexpected("a name"))?;
        self.at += 1;
        Ok(name)
    }

    /// Passes one token, or a bracket with all that it holds.
    fn skip(&mut self) -> Result<Range<usize>, Refusal> {
        let (start, mut depth) = (self.at, 0);
        loop {
            match self.peek().as_bytes() {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" if depth > 0 => depth -= 1,
                b"" | b")" | b"]" | b"}" => return Err(self.refusal(start, "has a bracket without its partner")),
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Ok(start..self.at);
            }
        }
    }

    fn skip_until(&mut self, ends: &[&str]) -> Result<Range<usize>, Refusal> {
        let start = self.at;
        while !ends.contains(&self.peek()) {
            self.skip()?;
        }
        Ok(start..self.at)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<T, Refusal> {
        if self.depth == MOST_DEPTH {
            return Err(self.refusal(self.at, "is nested too deeply"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
