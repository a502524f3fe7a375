//! The report's table of a job's ranks.

use std::cmp::Reverse;

use gpuscope_analysis::report::{Rank, Report};

use super::table::Table;
use super::units::{self, UNKNOWN, count, or_unknown, time};

/// Where not all fit, those that stand out come first.
pub fn table(report: &Report, limit: Option<usize>) -> Table<'static> {
    let mut ranks: Vec<_> = report.ranks.iter().filter(|_| report.ranks.len() > 1).collect();
    if limit.is_some_and(|limit| ranks.len() > limit) {
        ranks.sort_by_key(|rank| Reverse((rank.straggler, remark(rank).is_some(), rank.split.compute_ns)));
    }
    let communicates = ranks.iter().any(|rank| rank.split.communication_ns > Some(0));
    let has_hosts = ranks.iter().any(|rank| rank.host.is_some());
    let row = |rank: &Rank| {
        let name = format!("{}{}", rank.rank, remark(rank).map(|remark| format!(" ({remark})")).unwrap_or_default());
        let communication = communicates.then_some(rank.split.communication_ns);
        let times = [Some(rank.split.compute_ns), communication, Some(rank.split.copy_ns), Some(rank.idle_ns)];
        let host = has_hosts.then(|| rank.host.clone().unwrap_or(UNKNOWN.into()));
        let start = [Some(name), host, Some(count(rank.kernels))].into_iter().flatten();
        let times = times.into_iter().flatten().map(|ns| or_unknown(ns, time));
        start.chain(times).chain([or_unknown(rank.transfer_bytes, units::bytes)]).collect()
    };
    let headings: &[_] = match communicates {
        true => &["HOST", "KERNELS", "COMPUTE", "COMMUNICATION", "COPIES", "IDLE", "COPIED"],
        false => &["HOST", "KERNELS", "COMPUTE", "COPIES", "IDLE", "COPIED"],
    };
    let (headings, text_columns) = if has_hosts { (headings, 2) } else { (&headings[1..], 1) };
    Table { title: "RANK", headings, text_columns, rows: ranks.into_iter().map(row).collect() }
}

fn remark(rank: &Rank) -> Option<&'static str> {
    let is_idle = rank.kernels == 0 && rank.span_ns.is_none();
    let is_slowed = rank.instrumented_ns > Some(0);
    let remarks = [
        (rank.straggler, "straggler"),
        (!rank.complete, "incomplete"),
        (is_idle, "no work"),
        (is_slowed, "instrumented"),
    ];
    remarks.into_iter().find_map(|(applies, remark)| applies.then_some(remark))
}
