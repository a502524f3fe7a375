//! C's preprocessor, with clang's extensions. The driver's macros are asked for where `#if` tests them, and are left for
//! the driver to expand anywhere else.

mod condition;
mod define;
mod directives;
mod expand;
mod include;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::define::Macro;
use super::build_options::{BuildOptions, Setting};
use super::lexer::{Kind, Symbol, Token, lex};
use super::macros::Driver;
use super::sources::Sources;
use super::{Request, Unit};
use crate::Refusal;

/// Tokens read or made on the way, and tokens let out. hashcat's largest kernels need a third of each.
const MOST_STEPS: usize = 16 << 20;
const MOST_TOKENS: usize = 4 << 20;
/// Of the files that are read, and again of the tokens let out, since one of those may be very long.
const MOST_SOURCE_BYTES: usize = 64 << 20;
/// Of includes, of macros in arguments, and of brackets in `#if`.
const MOST_DEPTH: usize = 200;

/// The specification defines these, and the parser must see through them.
const KERNEL_EXEC: &str =
    "(X, T) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(T)))";

#[derive(Default)]
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// The text after `#pragma`, with the index of the token that follows it.
    pub pragmas: Vec<(usize, String)>,
    /// Macros that the driver would otherwise expand in our output.
    pub undefined: BTreeSet<String>,
}

#[derive(Clone, Default)]
enum Meaning {
    /// The program has said nothing of this name, so it may be one of the driver's macros.
    #[default]
    Open,
    Undefined,
    Macro(Rc<Macro>),
    /// `__LINE__` and the like.
    Special,
}

#[derive(Clone, Default)]
struct Name {
    meaning: Meaning,
    expanding: bool,
}

struct OpenFile {
    tokens: Rc<[Token]>,
    next: usize,
    inclusion: u32,
    /// What `#line` adds to `__LINE__`. Reports keep the physical lines.
    line_shift: i64,
    /// For each `#if` that is open, whether one of its groups has been taken.
    conditions: Vec<bool>,
}

struct Preprocessor<'a, 'd> {
    sources: &'a mut Sources,
    driver: &'a mut Driver<'d>,
    unit: &'a Unit<'a>,
    options: &'a BuildOptions,
    read: &'a dyn Fn(&str) -> Option<String>,
    names: Vec<Name>,
    pushed: FxHashMap<Symbol, Vec<Meaning>>,
    open: Vec<OpenFile>,
    found: FxHashMap<String, Option<u32>>,
    lexed: FxHashMap<u32, Rc<[Token]>>,
    once: FxHashSet<u32>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token>,
    /// While above 0, the input ends with `pending`.
    depth: usize,
    in_condition: bool,
    steps: usize,
    bytes: usize,
    counter: u32,
    /// The last token read from a file.
    here: Token,
    out: Preprocessed,
}

pub fn preprocess(
    unit: &Unit,
    options: &BuildOptions,
    request: &Request,
    sources: &mut Sources,
    driver: &mut Driver,
) -> Result<Preprocessed, Refusal> {
    let file = sources.add(unit.name, unit.source);
    let (text, inclusion) = (sources.symbols.intern(""), sources.inclusions.len() as u32);
    let mut state = Preprocessor {
        sources,
        driver,
        unit,
        options,
        read: request.read,
        names: Vec::new(),
        pushed: FxHashMap::default(),
        open: Vec::new(),
        found: FxHashMap::default(),
        lexed: FxHashMap::default(),
        once: FxHashSet::default(),
        pending: Vec::new(),
        depth: 0,
        in_condition: false,
        steps: 0,
        bytes: 0,
        counter: 0,
        here: Token { text, kind: Kind::Mark, after_space: true, starts_line: false, inclusion, line: 1 },
        out: Preprocessed::default(),
    };
    state.enter(file)?;
    state.predefine()?;
    let mut bytes = 0;
    while let Some(token) = state.next_expanded()? {
        bytes += state.text(token).len();
        if bytes > MOST_SOURCE_BYTES {
            return Err(state.refusal(&format!("expands to more than {} MiB", MOST_SOURCE_BYTES >> 20)));
        }
        if state.out.tokens.len() == MOST_TOKENS {
            return Err(state.refusal(&format!("expands to more than {MOST_TOKENS} tokens")));
        }
        state.out.tokens.push(Token { kind: if token.kind == Kind::Spent { Kind::Name } else { token.kind }, ..token });
    }
    Ok(state.out)
}

impl Preprocessor<'_, '_> {
    fn predefine(&mut self) -> Result<(), Refusal> {
        for special in ["__LINE__", "__COUNTER__", "_Pragma"] {
            let symbol = self.sources.symbols.intern(special);
            self.name(symbol).meaning = Meaning::Special;
        }
        for name in ["__kernel_exec", "kernel_exec"] {
            self.define_text(&format!("{name}{KERNEL_EXEC}"))?;
        }
        for setting in &self.options.settings {
            let name = match setting {
                Setting::Define(text) => self.define_text(text)?,
                Setting::AskFor(name) => {
                    let value = self.driver.ask(name).unwrap_or_default();
                    self.define_text(&format!("{name} {value}"))?
                }
                Setting::Undefine(name) => {
                    let symbol = self.sources.symbols.intern(name);
                    self.name(symbol).meaning = Meaning::Undefined;
                    symbol
                }
                Setting::Include(_) => return Err(Refusal::new("the build option -include is not supported")),
            };
            self.out.undefined.insert(self.sources.symbols[name].into());
        }
        Ok(())
    }

    fn define_text(&mut self, text: &str) -> Result<Symbol, Refusal> {
        let tokens = self.lex(text)?;
        self.define(&tokens)
    }

    /// Tokens that stand where we are.
    fn lex(&mut self, text: &str) -> Result<Vec<Token>, Refusal> {
        self.spend(text.len())?;
        let Token { inclusion, line, .. } = self.here;
        let tokens = lex(text, &mut self.sources.symbols);
        Ok(tokens.into_iter().map(|token| Token { inclusion, line, starts_line: false, ..token }).collect())
    }

    fn name(&mut self, symbol: Symbol) -> &mut Name {
        if self.names.len() <= symbol.0 as usize {
            self.names.resize(symbol.0 as usize + 1, Name::default());
        }
        &mut self.names[symbol.0 as usize]
    }

    fn text(&self, token: Token) -> &str {
        &self.sources.symbols[token.text]
    }

    fn is(&self, token: Option<&Token>, text: &str) -> bool {
        token.is_some_and(|&token| self.text(token) == text)
    }

    fn refusal(&self, what: &str) -> Refusal {
        self.sources.refusal(self.here, what)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.steps += steps;
        if self.steps > MOST_STEPS { Err(self.refusal("takes too long to expand")) } else { Ok(()) }
    }

    /// Spelling costs by the byte, since one token may be very long.
    fn spell(&mut self, tokens: &[Token]) -> Result<String, Refusal> {
        self.spend(tokens.iter().map(|&token| self.text(token).len()).sum())?;
        Ok(super::lexer::spell(tokens, &self.sources.symbols))
    }
}
