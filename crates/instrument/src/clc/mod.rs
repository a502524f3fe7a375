//! OpenCL C in, OpenCL C out.

mod macros;

pub use macros::{Macros, Query};

use crate::{Options, Refusal, Rewritten};

/// One source, as `clBuildProgram` or `clCompileProgram` got it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unit<'a> {
    /// What the source is called in reports.
    pub name: &'a str,
    pub source: &'a str,
    pub build_options: &'a str,
    /// The names and texts of `clCompileProgram`'s headers.
    pub headers: &'a [(String, String)],
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// More than one if they are linked.
    pub units: &'a [Unit<'a>],
    pub options: Options<'a>,
    pub macros: &'a Macros,
    /// The text of a file, by a path that may be relative to the program's folder. `None` if there is no such file.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Clone, Debug)]
pub enum Stop {
    /// Run this, give the answer to [`Macros::learn`], and try again.
    Ask(Query),
    Refused(Refusal),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// Gives a source for each unit. It needs no headers, and is built with the unit's own options.
pub fn rewrite(_request: &Request) -> Result<Rewritten<Vec<String>>, Stop> {
    Err(Refusal::new("OpenCL C cannot be rewritten yet").into())
}
