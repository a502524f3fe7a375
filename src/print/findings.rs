//! The report's findings as text: for each, what was seen and what to do.

use std::io::{self, Write};

use gpuscope_analysis::findings::{Case, Finding};

use super::table::{Table, shorten};
use super::units::{UNKNOWN, or_unknown, time};
use super::{bold, moment, wrap};

const WIDEST_SITE: usize = 60;

/// Without a limit, each finding has its worst cases too.
pub fn write(out: &mut impl Write, findings: &[Finding], limit: Option<usize>) -> io::Result<()> {
    let shown = findings.len().min(limit.unwrap_or(usize::MAX));
    match findings.len() {
        0 => return Ok(()),
        all if all == shown => write!(out, "\n{}", bold("FINDINGS"))?,
        all => write!(out, "\n{}", bold(&format!("FINDINGS (top {shown} of {all})")))?,
    }
    for (index, finding) in findings[..shown].iter().enumerate() {
        if index == 0 || limit.is_none() {
            writeln!(out)?;
        }
        let site = finding.site.as_ref().map(|site| format!(", at {}", shorten(&site.to_string(), WIDEST_SITE)));
        let Finding { kind, cost_ns, message, advice, .. } = finding;
        let cost = cost_ns.map(|ns| format!(" costs {}", time(ns))).unwrap_or_default();
        let seen = format!("{kind}{cost}{}. {message}.", site.unwrap_or_default());
        writeln!(out, "{}\n  {}", wrap(&seen, "  "), wrap(advice, "  "))?;
        if limit.is_none() {
            cases(&finding.worst).write(out, None)?;
        }
    }
    Ok(())
}

fn cases(worst: &[Case]) -> Table<'static> {
    let has_ranks = worst.iter().any(|case| case.rank.is_some());
    let row = |case: &Case| {
        vec![
            case.what.clone(),
            case.site.as_ref().map_or(UNKNOWN.into(), ToString::to_string),
            or_unknown(if has_ranks { case.rank } else { case.pid }, |number| number.to_string()),
            or_unknown(case.start_ns, moment),
            or_unknown(case.cost_ns, time),
        ]
    };
    let headings = if has_ranks { &["SITE", "RANK", "AT", "COST"] } else { &["SITE", "PID", "AT", "COST"] };
    Table { title: "WORST CASE", headings, text_columns: 2, rows: worst.iter().map(row).collect() }
}
