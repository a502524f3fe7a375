//! Other profilers' traces as INPUT.

mod chrome;
mod corpus;
mod forms;
mod limits;
mod nsight;
mod rocprof;

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::Value;

use crate::support::{FILE, Sandbox, column, rows};

/// The name says nothing of the format.
fn holding(bytes: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, bytes);
    sandbox
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(crate::support::source("traces").join(name)).unwrap()
}

/// Everything that the file gives.
fn result(sandbox: &Sandbox) -> (Value, String) {
    (sandbox.report(), sandbox.gpuscope(&["dump", "--json", FILE]).succeeded())
}

#[track_caller]
fn note<'a>(report: &'a Value, kind: &str) -> &'a str {
    let notes = rows(report, "notes");
    let found = notes.iter().find(|note| note["kind"] == kind).and_then(|note| note["message"].as_str());
    found.unwrap_or_else(|| panic!("no {kind} in {}", column(notes, "kind")))
}

/// The values under `keys` of each row.
fn table(rows: &[Value], keys: &str) -> Value {
    rows.iter().map(|row| crate::support::figures(row, keys)).collect()
}

fn open(sandbox: &Sandbox) -> gpuscope_trace::Reader {
    gpuscope_trace::Reader::from_file(gpuscope_formats::import(&sandbox.path(FILE)).unwrap().unwrap()).unwrap()
}

fn all<T: gpuscope_trace::Event>(reader: &gpuscope_trace::Reader) -> Vec<T> {
    reader.blocks_of::<T>().flat_map(|block| reader.rows::<T>(block)).collect()
}
