//! The report's tables of a replay's draws and shader programs.

use gpuscope_analysis::report::{Cost, Report};

use super::table::Table;
use super::units::{UNKNOWN, count, or_unknown, percent, time};

fn figures<'a>(report: &'a Report) -> impl Fn(&Cost) -> [String; 4] + 'a {
    let all = report.draws.iter().filter_map(|draw| draw.cost.gpu_ns).fold(0, u64::saturating_add);
    move |cost| {
        let share = cost.gpu_ns.and_then(|ns| percent(ns, all)).unwrap_or(UNKNOWN.into());
        [or_unknown(cost.gpu_ns, time), share, or_unknown(cost.cpu_ns, time), or_unknown(cost.pixels, count)]
    }
}

fn program(name: u64, call: Option<u64>) -> String {
    match (name, call) {
        (0, _) => "fixed function".into(),
        (_, Some(call)) => format!("{name}, from call {call}"),
        (_, None) => name.to_string(),
    }
}

pub fn draws(report: &Report) -> Table<'static> {
    let figures = figures(report);
    let rows = report.draws.iter().map(|draw| {
        let program = or_unknown(draw.program, |name| program(name, draw.program_call));
        let place = [draw.name.clone(), program, draw.call.to_string(), or_unknown(draw.frame, |n| n.to_string())];
        [place, figures(&draw.cost)].concat()
    });
    let headings = &["PROGRAM", "CALL", "FRAME", "GPU", "SHARE", "CPU", "PIXELS"];
    Table { title: "DRAW", headings, text_columns: 2, rows: rows.collect() }
}

pub fn programs(report: &Report) -> Table<'static> {
    let figures = figures(report);
    let rows = report.programs.iter().map(|one| {
        let timed =
            if one.timed_draws < one.draws { format!(" ({} timed)", count(one.timed_draws)) } else { String::new() };
        [&[program(one.program, one.program_call), count(one.draws) + &timed][..], &figures(&one.cost)].concat()
    });
    let headings = &["DRAWS", "GPU", "SHARE", "CPU", "PIXELS"];
    Table { title: "PROGRAM", headings, text_columns: 1, rows: rows.collect() }
}
