//! Decides what one function counts, and the text that makes it do so.
//!
//! Only a few places get a counter: the first arm of a branch, a loop's body, a label. Every other count is a [`Sum`] of
//! those and of the function's [`ENTRY`], so code that runs straight through costs nothing.

mod expressions;
mod memory;
mod statements;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lexer::Symbol;
use super::runtime::{CALLED, WORDS};
use super::syntax::{Body, Parser};
use crate::metric::{Metric, Op};
use crate::{Place, Refusal, Sum, Tool, Tools};

/// In a function's sums, how often it was entered. Its own words count from 1.
pub const ENTRY: u32 = 0;
/// Every work-item holds all the words of its kernel.
pub const MOST_WORDS: u32 = 4096;
/// In one function, for addresses and histories. Later sites go without.
const MOST_NOTES: u32 = 128;
/// A count of more terms gets a counter of its own.
const MOST_TERMS: usize = 16;

/// Text to put around some tokens. Of two around the same tokens, the earlier goes outside.
pub struct Wrap {
    pub span: Range<usize>,
    pub open: String,
    pub close: String,
}

/// What tells whether neighbouring work-items meet at their nth visit to a place.
#[derive(Clone)]
pub enum Pace {
    /// It is passed once in each call.
    Caller,
    /// It is passed once in each trip of a loop with these entries.
    Loop(Sum),
    Loose,
}

pub enum Choice {
    Plain,
    /// With the word that holds the first outcomes.
    Remembered(u32, Pace),
    /// The test of a loop with these entries.
    Exit(Sum),
    Switch,
}

pub enum Site {
    Block(Sum),
    /// Unless it is a `switch`, the ways are true and false.
    Branch {
        ways: Vec<Sum>,
        choice: Choice,
    },
    Loop {
        entries: Sum,
        trips: Sum,
    },
    /// Of global memory.
    Access {
        count: Sum,
        bytes: Sum,
        loads: bool,
        stores: bool,
        address: Option<u32>,
    },
    Region {
        cycles: u32,
        passes: Sum,
        last: usize,
    },
}

pub struct Call {
    pub name: Symbol,
    pub count: Sum,
    pub pace: Pace,
}

pub struct Line {
    /// The lowest is the line's first statement, or failing that its first operation.
    pub rank: (bool, usize),
    pub count: Sum,
}

#[derive(Default)]
pub struct Counted {
    pub words: u32,
    pub wraps: Vec<Wrap>,
    /// New spellings, by token.
    pub replaced: FxHashMap<usize, String>,
    /// By inclusion and line.
    pub lines: FxHashMap<(u32, u32), Line>,
    pub totals: FxHashMap<(Place, Metric), Sum>,
    /// Each with its token.
    pub sites: Vec<(usize, Site)>,
    pub calls: Vec<Call>,
    pub has_loops: bool,
    /// Some arithmetic may or may not be floating point.
    pub doubts_types: bool,
}

pub struct Subject<'a> {
    pub parser: &'a Parser<'a>,
    pub body: &'a Body,
    /// Which function of the program it is.
    pub index: usize,
    pub is_kernel: bool,
    pub tools: Tools,
    /// For a name that the program defines, whether it is a kernel's.
    pub defined: &'a dyn Fn(Symbol) -> Option<bool>,
}

/// A loop or `switch`, and the jumps that have been made in it.
#[derive(Default)]
struct Enclosing {
    breaks: Sum,
    /// `None` in a `switch`.
    continues: Option<Sum>,
    /// How often the `switch` went straight to each of its labels.
    cases: Vec<Sum>,
    has_default: bool,
}

struct Counter<'a> {
    subject: &'a Subject<'a>,
    out: Counted,
    /// How often the place that we have reached is run.
    now: Sum,
    pace: Pace,
    starts_block: bool,
    enclosing: Vec<Enclosing>,
    /// How many jumps have been passed after which work-items fall out of step, in a loop and outside any.
    skips: usize,
    returns: usize,
    labels: Vec<Symbol>,
    regions: Vec<u32>,
    in_expression: bool,
    notes: u32,
    /// The bytes of source that have been copied into wraps.
    copied: usize,
    failure: Option<Refusal>,
}

pub fn count(subject: &Subject) -> Result<Counted, Refusal> {
    let mut counter = Counter {
        subject,
        out: Counted::default(),
        now: Sum::of(ENTRY),
        pace: Pace::Caller,
        starts_block: true,
        enclosing: Vec::new(),
        skips: 0,
        returns: 0,
        labels: Vec::new(),
        regions: Vec::new(),
        in_expression: false,
        notes: 0,
        copied: 0,
        failure: None,
    };
    counter.pass_words_on();
    counter.statement(subject.body.statements.len() - 1, true);
    counter.failure.map_or(Ok(counter.out), Err)
}

fn plus(a: &Sum, b: &Sum, factor: i64) -> Sum {
    let mut sum = a.clone();
    sum.add(b, factor);
    sum
}

impl Counter<'_> {
    fn pass_words_on(&mut self) {
        let Subject { parser, body, defined, .. } = self.subject;
        for &at in &body.calls {
            let Some(is_kernel) = defined(parser.tokens[at].text) else { continue };
            if is_kernel {
                self.out.replaced.insert(at, format!("{CALLED}{}", parser.text(at)));
            }
            self.out.replaced.insert(at + 1, format!("({WORDS}{}", if parser.text(at + 2) == ")" { "" } else { "," }));
        }
    }

    fn uses(&self, tool: Tool) -> bool {
        self.subject.tools.has(tool)
    }

    fn fail(&mut self, at: usize, what: &str) {
        self.failure.get_or_insert_with(|| self.subject.parser.refusal(at, what));
    }

    /// A new word, and its name in the source.
    fn word(&mut self, at: usize) -> (u32, String) {
        self.out.words += 1;
        if self.out.words > MOST_WORDS {
            self.fail(at, &format!("is in a function that needs more than {MOST_WORDS} counters"));
        }
        (self.out.words, self.name_of(self.out.words))
    }

    fn name_of(&self, word: u32) -> String {
        super::runtime::word(self.subject.index, word)
    }

    fn note(&mut self, at: usize) -> Option<(u32, String)> {
        self.notes += 1;
        (self.notes <= MOST_NOTES).then(|| self.word(at))
    }

    fn wrap(&mut self, span: &Range<usize>, open: impl Into<String>, close: impl Into<String>) {
        self.out.wraps.push(Wrap { span: span.clone(), open: open.into(), close: close.into() });
    }

    fn site(&mut self, at: usize, site: Site) {
        self.out.sites.push((at, site));
    }

    fn line(&mut self, at: usize, is_statement: bool) {
        let (token, rank) = (self.subject.parser.tokens[at], (!is_statement, at));
        if self.out.lines.get(&(token.inclusion, token.line)).is_none_or(|line| rank < line.rank) {
            self.out.lines.insert((token.inclusion, token.line), Line { rank, count: self.now.clone() });
        }
    }

    fn total(&mut self, at: usize, metric: Metric) -> &mut Sum {
        let parser = self.subject.parser;
        self.out.totals.entry((parser.sources.place(parser.tokens[at]), metric)).or_default()
    }

    /// Adds `times` for each execution of the place that we have reached.
    fn tally(&mut self, at: usize, metric: Metric, times: u32) {
        let now = std::mem::take(&mut self.now);
        self.total(at, metric).add(&now, times.into());
        self.now = now;
    }

    fn operation(&mut self, at: usize, op: Op) {
        if self.uses(Tool::Counts) {
            self.line(at, false);
            self.tally(at, Metric::Ops(op), 1);
        }
    }

    /// Visits code that only some work-items run, `count` times in all, and gives the count at its end.
    fn arm(&mut self, count: Sum, visit: impl FnOnce(&mut Self)) -> Sum {
        let (pace, skips, returns) = (std::mem::replace(&mut self.pace, Pace::Loose), self.skips, self.returns);
        self.now = count;
        visit(self);
        let left_early = matches!(pace, Pace::Caller) && self.returns > returns;
        self.pace = if self.skips > skips || left_early { Pace::Loose } else { pace };
        self.now.clone()
    }
}
