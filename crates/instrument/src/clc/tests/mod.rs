//! What needs no device. `tests/cli/opencl_c` runs rewritten kernels.

mod bad_input;
mod hashcat;
mod preprocessor;

use std::io::Write;
use std::process::{Command, Stdio};

use super::lexer::{Symbols, lex};
use super::sources::Sources;
use super::{Macros, Query, Request, Stop, Unit, prepare};
use crate::{Device, Options, Refusal, Rewritten, Tools};

/// All that our imagined driver defines.
const DRIVER: [&str; 3] = ["__OPENCL_VERSION__=120", "cl_khr_fp64=1", "DRIVERS_SUM=(1+2)"];

/// Gives a compiler's output.
fn compile(command: &mut Command, source: &str) -> String {
    let command = command.arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("scripts/test installs the compiler");
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The tokens that the system's own preprocessor gives, without pragmas.
fn their_tokens(source: &str, options: &str) -> Vec<String> {
    let mut cc = Command::new("cc");
    cc.args(["-E", "-P", "-undef", "-nostdinc", "-w", "-x", "c"])
        .args(DRIVER.map(|definition| format!("-D{definition}")));
    let text = compile(cc.args(options.split_whitespace()), source);
    let text: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("#pragma")).collect();
    let mut symbols = Symbols::default();
    lex(&text.join("\n"), &mut symbols).iter().map(|token| symbols[token.text].into()).collect()
}

/// What the query's kernel would copy: the strings of its array.
fn answer(query: &Query) -> Vec<u8> {
    let tokens = their_tokens(&query.source, "");
    let strings = tokens.iter().filter_map(|token| token.strip_prefix('"')?.strip_suffix('"'));
    strings.collect::<String>().replace("\\n", "\n").into()
}

#[derive(Default)]
struct Case<'a> {
    source: &'a str,
    options: &'a str,
    files: &'a [(&'a str, &'a str)],
    headers: &'a [(String, String)],
}

impl<'a> Case<'a> {
    fn of(source: &'a str) -> Self {
        Self { source, ..Self::default() }
    }

    /// Also gives how many questions the driver was asked.
    fn answered<T>(&self, tools: Tools, attempt: impl Fn(&Request) -> Result<T, Stop>) -> (Result<T, Refusal>, usize) {
        let read = |path: &str| match self.files.iter().find(|file| file.0 == path) {
            Some(file) => Some(file.1.into()),
            None => path.starts_with(hashcat::FOLDER).then(|| std::fs::read_to_string(path).ok())?,
        };
        let units = &[Unit { name: "k.cl", source: self.source, build_options: self.options, headers: self.headers }];
        let options = Options { tools, device: Device { int64: true, ..Device::default() }, wanted: &|_| true };
        let (mut macros, mut asked) = (Macros::default(), 0);
        loop {
            match attempt(&Request { units, options, macros: &macros, read: &read }) {
                Ok(done) => return (Ok(done), asked),
                Err(Stop::Refused(refusal)) => return (Err(refusal), asked),
                Err(Stop::Ask(query)) => macros.learn(&query, &answer(&query)).unwrap(),
            }
            asked += 1;
        }
    }

    fn preprocessed(&self) -> (Result<Vec<String>, Refusal>, usize) {
        self.answered(Tools::default(), |request| {
            let mut sources = Sources::default();
            let tokens = prepare(&request.units[0], request, &mut sources)?.source.tokens;
            Ok(tokens.iter().map(|token| sources.symbols[token.text].into()).collect())
        })
    }

    fn rewritten(&self, tools: Tools) -> Result<Rewritten<Vec<String>>, Refusal> {
        self.answered(tools, super::rewrite).0
    }
}
