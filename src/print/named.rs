//! The report's tables of what the program named: ranges and marks.

use gpuscope_analysis::report::Report;

use super::report::clean_row;
use super::table::Table;
use super::units::{UNKNOWN, count, or_unknown};

/// Namesakes are looked for in this many rows.
const COMPARED: usize = 1000;

/// With its domain, if the name is used in several.
fn label<'a>(name: &str, domain: Option<&str>, all: impl Iterator<Item = (&'a String, &'a Option<String>)>) -> String {
    let shown = if name.is_empty() { UNKNOWN } else { name };
    let mut namesakes = all.filter(|(other, _)| *other == name);
    match domain {
        Some(domain) if namesakes.any(|(_, other)| other.as_deref() != Some(domain)) => format!("{shown} ({domain})"),
        _ => shown.into(),
    }
}

pub fn ranges(report: &Report) -> Table<'static> {
    let all = || report.ranges.iter().take(COMPARED).map(|range| (&range.name, &range.domain));
    let rows = report.ranges.iter().map(|range| {
        let name = label(&range.name, range.domain.as_deref(), all());
        let mut row = clean_row(&name, range.count, range.instrumented_count, &range.times);
        row.insert(1, range.on.into());
        row
    });
    let headings = &["ON", "COUNT", "TOTAL", "P50", "P99", "MAX"];
    Table { title: "RANGE", headings, text_columns: 2, rows: rows.collect() }
}

pub fn marks(report: &Report) -> Table<'static> {
    let all = || report.marks.iter().take(COMPARED).map(|mark| (&mark.name, &mark.domain));
    let rows = report.marks.iter().map(|mark| {
        let [first, last] = [mark.first_ns, mark.last_ns].map(|ns| or_unknown(ns, super::moment));
        vec![label(&mark.name, mark.domain.as_deref(), all()), count(mark.count), first, last]
    });
    Table { title: "MARK", headings: &["COUNT", "FIRST", "LAST"], text_columns: 1, rows: rows.collect() }
}
