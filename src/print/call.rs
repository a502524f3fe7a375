//! A call's line in `dump`. The field names are the keys of `dump --json`.

use std::borrow::Cow;
use std::fmt::{self, Display};

use gpuscope_analysis::findings::Site;
use gpuscope_analysis::values::{Fields, Json, Passed};
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Arguments, Call, CallFlags, Value};
use serde::{Serialize, Serializer};

use super::Escaped;
use super::cpu::Stack;
use super::event::thread_ids;
use super::value::{Shown, separated};

#[derive(Serialize)]
pub struct CallLine<'a> {
    id: u64,
    pub pid: Option<u32>,
    pub tid: Option<u64>,
    pub start_ns: Option<i64>,
    pub duration_ns: Option<u64>,
    api: Option<&'a str>,
    name: Cow<'a, str>,
    arguments: Fields<'a>,
    /// What the call wrote through its pointers.
    outputs: Fields<'a>,
    #[serde(serialize_with = "serialize_result")]
    result: Option<(Value, &'a Names<'a>)>,
    status: Option<i64>,
    status_name: Option<&'a str>,
    failed: bool,
    unfinished: bool,
    /// Calls to another API within it did its work.
    wrapper: bool,
    /// A tool added it for a replay.
    made_up: bool,
    site: Option<Site>,
    /// Where `site` was chosen from.
    stack: Option<Stack<'a>>,
}

impl<'a> CallLine<'a> {
    pub fn new(call: &Call, arguments: Arguments, names: &'a Names<'a>, selection: &Selection) -> Self {
        let Passed { arguments, outputs, result } = Passed::new(call, arguments, names);
        let (pid, tid) = thread_ids(call.thread, names);
        Self {
            id: call.id,
            pid,
            tid,
            start_ns: call.start.map(|start| selection.relative(start)),
            duration_ns: call.duration,
            api: names.api(call.function),
            name: names.function_name(call.function),
            arguments,
            outputs,
            result: result.map(|result| (result, names)),
            status: call.status,
            status_name: names.status_of(call),
            failed: call.flags.contains(CallFlags::FAILED),
            unfinished: call.flags.contains(CallFlags::UNFINISHED),
            wrapper: call.flags.contains(CallFlags::WRAPPER),
            made_up: call.flags.contains(CallFlags::MADE_UP),
            site: call.site.and_then(|stack| Site::of(stack, names)),
            stack: call.site.map(|stack| Stack::new(Some(stack), &names.stacks)),
        }
    }
}

impl Display for CallLine<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names = self.arguments.names;
        write!(out, "#{} {}(", self.id, Escaped(&self.name))?;
        separated(out, &self.arguments.entries, |out, (name, value)| {
            match self.outputs.entries.iter().find(|(output, _)| output == name) {
                Some((_, written)) => write!(out, "{}=>{}", Escaped(name), Shown(written, names)),
                None => write!(out, "{}={}", Escaped(name), Shown(value, names)),
            }
        })?;
        let status =
            self.status_name.map(|name| Escaped(name).to_string()).or(self.status.map(|code| code.to_string()));
        match (&self.result, status) {
            _ if self.unfinished => out.write_str(") unfinished"),
            (Some((result, _)), Some(status)) if self.failed => write!(out, ") = {} ({status})", Shown(result, names)),
            (Some((result, _)), _) => write!(out, ") = {}", Shown(result, names)),
            (None, Some(status)) => write!(out, ") = {status}"),
            (None, None) => out.write_str(")"),
        }?;
        out.write_str(if self.made_up { " made up" } else { "" })?;
        self.site.iter().try_for_each(|site| write!(out, " at {}", Escaped(&site.to_string())))
    }
}

fn serialize_result<S: Serializer>(result: &Option<(Value, &Names)>, out: S) -> Result<S::Ok, S::Error> {
    result.as_ref().map(|(value, names)| Json(value, names)).serialize(out)
}
