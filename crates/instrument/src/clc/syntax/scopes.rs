//! What each name means at one place in the source.

use rustc_hash::FxHashMap;

use super::types::Type;
use crate::clc::lexer::Symbol;

#[derive(Clone, Copy)]
pub enum Binding {
    Typedef(Type),
    Variable(Type),
    /// A variable that keeps its value between launches. The rewritten program would have a second copy.
    Lasting,
    Enumerator,
    /// With what it returns.
    Function(Type),
    /// A struct or union. Those have names of their own.
    Tag(Type),
}

type Key = (Symbol, bool);

#[derive(Default)]
pub struct Scopes {
    bindings: FxHashMap<Key, (Binding, usize)>,
    hidden: Vec<(Key, Option<(Binding, usize)>)>,
    /// Where the innermost scope begins in `hidden`.
    start: usize,
}

/// The scope around the current one.
pub struct Mark(usize, usize);

impl Scopes {
    pub fn bind(&mut self, name: Symbol, binding: Binding) {
        let key = (name, matches!(binding, Binding::Tag(_)));
        let hidden = self.bindings.insert(key, (binding, self.hidden.len()));
        self.hidden.push((key, hidden));
    }

    pub fn get(&self, name: Symbol) -> Option<Binding> {
        self.bindings.get(&(name, false)).map(|found| found.0)
    }

    pub fn tag(&self, name: Symbol, in_this_scope: bool) -> Option<Type> {
        match *self.bindings.get(&(name, true))? {
            (Binding::Tag(ty), at) if at >= self.start || !in_this_scope => Some(ty),
            _ => None,
        }
    }

    pub fn mark(&mut self) -> Mark {
        Mark(std::mem::replace(&mut self.start, self.hidden.len()), self.hidden.len())
    }

    pub fn leave(&mut self, Mark(start, length): Mark) {
        for (key, hidden) in self.hidden.drain(length..).rev() {
            match hidden {
                Some(binding) => self.bindings.insert(key, binding),
                None => self.bindings.remove(&key),
            };
        }
        self.start = start;
    }
}
