//! Everything that reaches the user's screen. Names from programs and files pass through [`Escaped`] or [`json`].

mod allocation;
mod call;
mod comparison;
mod cpu;
pub mod csv;
mod devices;
pub mod diff;
mod draws;
mod escape;
pub mod event;
mod findings;
mod frames;
pub mod json;
mod named;
mod profiles;
mod ranks;
pub mod replay;
pub mod report;
pub mod representative;
pub mod rows;
pub mod stat;
mod system;
mod table;
mod value;
mod verdict;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anyhow::Context;
pub use gpuscope_analysis::units;
use gpuscope_analysis::{Note, signature};
use unicode_width::UnicodeWidthStr;

pub use self::escape::Escaped;
pub use self::table::shorten;

/// For a file or a pipe, and the most that prose is ever given.
const DEFAULT_COLUMNS: usize = 100;

/// How a line of [`error`] begins, for reading a child's.
pub const ERROR: &str = "gpuscope: error: ";

pub type Stdout = BufWriter<StdoutLock<'static>>;

pub fn to_stdout(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).context("cannot write the output")
}

pub fn status(message: impl Display) {
    // In one write, since the traced program shares this stream. If it is closed, there is nobody to tell.
    _ = io::stderr().write_all(format!("gpuscope: {}\n", Escaped(&message.to_string())).as_bytes());
}

pub fn warning(message: impl Display) {
    status(format_args!("warning: {message}"));
}

/// A note of a recording. Where it came from and what tracing cost call for no action, and so are no warnings.
pub fn note(kind: &str, message: &str) {
    match kind {
        "imported" | "hashed_transfers" | "copied_data" | "instrumented" | "stalled" => {
            status(format_args!("note: {message}"))
        }
        _ => warning(message),
    }
}

/// Says if a part of the input could not be read.
pub fn warn_of_file(notes: &[Note]) {
    notes.iter().filter(|note| note.is_about_file()).for_each(|note| warning(&note.message));
}

pub fn error(message: impl Display) {
    status(format_args!("error: {message}"));
}

fn columns() -> usize {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok();
    size.map(|size| size.ws_col.into()).filter(|&columns| columns > 0).unwrap_or(DEFAULT_COLUMNS)
}

pub fn is_colour_wanted() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
        && io::stdout().is_terminal()
}

pub fn is_locale_utf8() -> bool {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
    locale.is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
}

/// A time from the start of the recording. What began before that is at 0.
fn moment(ns: i64) -> String {
    units::time(ns.max(0) as u64)
}

pub fn bold(text: &str) -> String {
    if is_colour_wanted() { format!("\x1b[1m{text}\x1b[0m") } else { text.into() }
}

/// Escapes prose and, on a terminal, breaks it between words. In a pipe it stays one line, for `grep`.
pub fn wrap(text: &str, indent: &str) -> String {
    let columns = if io::stdout().is_terminal() { columns().min(DEFAULT_COLUMNS) } else { usize::MAX };
    let mut lines = Vec::<String>::new();
    for word in Escaped(text).to_string().split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + word.width() < columns => line.extend([" ", word]),
            Some(_) => lines.push(format!("{indent}{word}")),
            None => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
