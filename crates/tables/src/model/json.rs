//! The columns that hold JSON, in the form that `dump --json` has.

use gpuscope_analysis::values::{Fields, Json, Passed};
use gpuscope_trace::{Attributes, Call};
use serde::Serialize;

use crate::source::Source;
use crate::table::Row;

pub fn text(value: &impl Serialize) -> Option<String> {
    serde_json::to_string(value).ok()
}

pub fn attributes(attributes: &Option<Attributes>, source: &Source) -> Option<String> {
    object(&Fields::of_members(attributes.as_ref()?.decode()?, &source.names))
}

pub fn inputs(call: &Row<Call>) -> Option<String> {
    object(&passed(call)?.arguments)
}

pub fn outputs(call: &Row<Call>) -> Option<String> {
    object(&passed(call)?.outputs)
}

pub fn result(call: &Row<Call>) -> Option<String> {
    text(&Json(&passed(call)?.result?, &call.source.names))
}

fn passed<'a>(call: &Row<'a, Call>) -> Option<Passed<'a>> {
    Some(Passed::new(call.it, call.arguments()?, &call.source.names))
}

fn object(fields: &Fields) -> Option<String> {
    if fields.entries.is_empty() { None } else { text(fields) }
}
