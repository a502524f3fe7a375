//! Findings, on real programs and on recordings whose every figure is chosen here.

mod filters;
mod gaps;
mod gromacs;
mod host;
mod memory;
mod others;
pub mod script;
mod text;
mod transfers;
mod twins;

use serde_json::Value;

use crate::support::{number, rows};

fn kinds(report: &Value) -> Vec<&str> {
    rows(report, "findings").iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let findings = rows(report, "findings");
    findings.iter().find(|finding| finding["kind"] == kind).unwrap_or_else(|| panic!("no {kind} in {findings:#?}"))
}

/// Each finding's kind, count and cost in microseconds.
fn costs(report: &Value) -> Vec<(&str, u64, f64)> {
    let figures = rows(report, "findings").iter().map(|one| (number(&one["count"]), number(&one["cost_ns"])));
    kinds(report).into_iter().zip(figures).map(|(kind, (count, ns))| (kind, count, ns as f64 / 1000.0)).collect()
}

#[track_caller]
fn assert_tidy(report: &Value) {
    assert!(kinds(report).is_empty(), "{:#}", report["findings"]);
}
