//! Chooses the frame of a call's stack that the user can act on.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::stacks::{Place, file_name};
use crate::{Names, signature};

/// Where installed libraries and their headers live.
const SYSTEM_FOLDERS: [&str; 7] =
    ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/", "/usr/local/", "/opt/"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Site {
    pub function: Option<String>,
    pub module: Option<String>,
    /// A line of a kernel has none.
    pub offset: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Site {
    pub fn of(stack: u32, names: &Names) -> Option<Self> {
        let (place, stacks) = (Self::place(stack, names)?, &names.stacks);
        Some(Self {
            function: stacks.symbol(place.function).map(String::from),
            module: stacks.module(place.function).map(String::from),
            offset: Some(format!("{:#x}", place.offset)),
            file: place.file.map(String::from),
            line: place.line,
        })
    }

    /// The innermost frame that has a line of the user's own; else the innermost that is not a runtime's.
    pub(super) fn place<'a>(stack: u32, names: &Names<'a>) -> Option<Place<'a>> {
        let stacks = &names.stacks;
        // A runtime that is linked statically, or inlined from its header, shares the program's module.
        let is_runtime = |name: &str| {
            let plain = name.split(['<', '(']).next().and_then(|head| head.rsplit(' ').next()).unwrap_or(name);
            plain.starts_with("__") || names.is_traced(plain)
        };
        let is_installed = |path: &str| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let is_own = |place: &&Place| {
            place.line.is_some()
                && !place.file.is_some_and(|file| is_installed(file) && file.contains("/include/"))
                && !stacks.module(place.function).is_some_and(|path| is_installed(path) && path.contains(".so"))
        };
        // nvcc gives a kernel a host function of the same name and line, which only calls its stub.
        let mut inner = stacks.places(stack).map(|place| (place, stacks.symbol(place.function).unwrap_or_default()));
        let launcher = inner.find_map(|(_, name)| name.strip_prefix("__device_stub__Z")).and_then(|mangled| {
            let (place, name) = inner.find(|(_, name)| !is_runtime(name))?;
            let plain = name.split(['<', '(']).next()?.rsplit([':', ' ']).next()?;
            mangled.contains(&format!("{}{plain}", plain.len())).then_some(place)
        });
        let is_caller =
            |place: &&Place| Some(*place) != launcher && !stacks.symbol(place.function).is_some_and(is_runtime);
        let callers = || stacks.places(stack).filter(is_caller);
        // Nameless frames within a runtime's function are the runtime's too.
        let is_named = |place: &&Place| stacks.symbol(place.function).is_some();
        let is_wrapped = stacks.places(stack).find(is_named).and_then(|place| stacks.symbol(place.function));
        let is_wrapped = is_wrapped.is_some_and(|name| is_runtime(name) && !name.starts_with("__libc"));
        (callers().find(is_own))
            .or_else(|| callers().find(|place| !is_wrapped || is_named(place)))
            .or_else(|| stacks.places(stack).next())
            .copied()
    }
}

impl Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let function = self.function.as_deref().map(signature::function);
        let offset = self.offset.as_deref().unwrap_or_default();
        match (function, self.file.as_deref().zip(self.line), self.module.as_deref()) {
            (Some(function), Some((file, line)), _) => write!(out, "{function} ({}:{line})", file_name(file)),
            (None, Some((file, line)), _) => write!(out, "{}:{line}", file_name(file)),
            (Some(function), None, _) => out.write_str(function),
            (None, None, Some(module)) => write!(out, "{}+{offset}", file_name(module)),
            (None, None, None) => out.write_str(offset),
        }
    }
}
