//! Rewrites programs of OpenCL C, and keeps what each compiler has said of its macros.

use std::hash::BuildHasher;
use std::sync::Mutex;

use gpuscope_instrument::clc::{self, Macros, Query, Stop};
use gpuscope_instrument::{Options, Refusal, Rewritten};
use gpuscope_ring::instrument::{Build, Code, Reply, Unit};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::includes::{Copies, Includes};
use super::{Step, lock};

#[derive(Default)]
pub struct Sources {
    state: Mutex<State>,
    pub copies: Copies,
}

#[derive(Default)]
struct State {
    /// By compiler.
    macros: FxHashMap<String, Macros>,
    /// Those that await an answer, by number, each with its compiler.
    questions: FxHashMap<u64, (String, Query)>,
    asked: u64,
    /// The number in each source's name, by a hash of its text.
    numbers: FxHashMap<u64, usize>,
}

impl Sources {
    pub fn learn(&self, question: u64, answer: &[u8]) -> Result<(), Refusal> {
        let mut state = lock(&self.state);
        let (compiler, query) = state.questions.remove(&question).ok_or(Refusal::new("an answer had no question"))?;
        state.macros.entry(compiler).or_default().learn(&query, answer)
    }

    pub fn rewrite(&self, build: &Build, compiler: &str, options: Options) -> Result<Step, Refusal> {
        let texts: Vec<_> = build.units.iter().map(|unit| self.texts(unit)).collect();
        let units = build.units.iter().zip(&texts);
        let units: Vec<_> = units
            .map(|(unit, (name, source, headers))| clc::Unit { name, source, build_options: &unit.options, headers })
            .collect();
        let macros = lock(&self.state).macros.get(compiler).cloned().unwrap_or_default();
        let includes = Includes::of(build, &self.copies);
        let result =
            clc::rewrite(&clc::Request { units: &units, options, macros: &macros, read: &|path| includes.read(path) });
        includes.check()?;
        match result {
            Ok(Rewritten { code, .. }) if code.iter().any(|text| text.contains(char::REPLACEMENT_CHARACTER)) => {
                Err(Refusal::new("its source is not UTF-8, outside comments"))
            }
            Ok(Rewritten { code, files, kernels, refused }) => {
                let units = code.into_iter().zip(&build.units).map(|(text, unit)| quiet(text, &unit.options)).collect();
                let code = Build { units, link_options: build.link_options.clone() };
                Ok(Step::Done(Rewritten { code, files, kernels, refused }))
            }
            Err(Stop::Refused(refusal)) => Err(refusal),
            Err(Stop::Ask(query)) => Ok(Step::Ask(self.ask(compiler, query))),
        }
    }

    /// Its name, its source and its headers.
    fn texts(&self, unit: &Unit) -> (String, String, Vec<(String, String)>) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let source = if let Code::Source { text: source } = &unit.code { text(source) } else { String::new() };
        let numbers = &mut lock(&self.state).numbers;
        let next = numbers.len() + 1;
        let name = format!("program-{}.cl", numbers.entry(FxBuildHasher.hash_one(&source)).or_insert(next));
        (name, source, unit.headers.iter().map(|(name, header)| (name.clone(), text(header))).collect())
    }

    fn ask(&self, compiler: &str, query: Query) -> Reply {
        let (mut state, source) = (lock(&self.state), quiet(query.source.clone(), &query.build_options));
        state.asked += 1;
        let question = state.asked;
        state.questions.insert(question, (compiler.into(), query));
        Reply::Ask { question, source, kernel: Query::KERNEL.into(), bytes: Query::BYTES as u64 }
    }
}

/// Without warnings, which some drivers count aloud on the program's stderr, and which `-Werror` would make fatal.
fn quiet(text: String, options: &str) -> Unit {
    Unit { code: Code::Source { text: text.into() }, options: format!("{options} -w").trim().into(), ..Unit::default() }
}
