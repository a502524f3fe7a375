//! The report as text: what went wrong first, then findings, frames, devices, kernels, transfers and calls, and last
//! the insides of instrumented kernels.

use std::cmp::Reverse;
use std::io::{self, Write};

use gpuscope_analysis::Filter;
use gpuscope_analysis::report::{Comparison, Movement, Process, Report, Times, TransferSite, UnfinishedCall};

use super::table::{Table, shorten};
use super::units::{self, UNKNOWN, count, or_unknown, plural, time};
use super::{
    Escaped, bold, columns, comparison, cpu, devices, draws, findings, frames, moment, named, profiles, ranks,
    signature, system, wrap,
};

const SCREEN_LINES: usize = 40;

/// `limit` is the most rows that a table shows.
pub fn write(out: &mut impl Write, report: &Report, filter: &Filter, limit: Option<usize>) -> io::Result<()> {
    screen(out, report, filter, limit)?;
    profiles::write(out, &report.kernel_profiles, limit)
}

fn screen(out: &mut impl Write, report: &Report, filter: &Filter, limit: Option<usize>) -> io::Result<()> {
    let mut text = Vec::new();
    head(&mut text, report, filter, limit)?;
    let usual = [limit, limit, limit.map(|limit| limit.max(10))];
    let Some(top) = limit else { return out.write_all(&text).and_then(|()| tables(out, report, filter, usual)) };
    // Where the screen is too short, the later tables give up rows, and then the leading ones.
    let tighter = [[top, top], [top, 3], [3, 3], [3, 2], [2, 2], [2, 1], [1, 1]];
    let tighter = tighter.map(|[leading, later]| [leading, later, later].map(Some));
    let (has_frames, head_bytes) = (report.comparison.is_some() || !report.frames.is_empty(), text.len());
    for limits in (!has_frames).then_some(usual).into_iter().chain(tighter) {
        text.truncate(head_bytes);
        tables(&mut text, report, filter, limits)?;
        if text.iter().filter(|&&byte| byte == b'\n').count() <= SCREEN_LINES {
            break;
        }
    }
    out.write_all(&text)
}

fn head(out: &mut impl Write, report: &Report, filter: &Filter, limit: Option<usize>) -> io::Result<()> {
    let untitled = if is_of_system_alone(report) { "(the whole system)" } else { "(unknown command)" };
    let title = Escaped(&report.command.as_deref().map_or(untitled.into(), command_line)).to_string();
    writeln!(out, "{}", bold(&shorten(&title, limit.map_or(usize::MAX, |_| columns()))))?;
    writeln!(out, "{}", wrap(&overview(report, filter), "  "))?;
    let unfinished = report.unfinished_calls.iter().map(|call| in_progress(call, report));
    list(out, unfinished.collect(), "unfinished call", limit)?;
    // Every kind of trouble is shown, however many notes another kind has.
    let mut notes = Vec::from_iter(&report.notes);
    notes.sort_by_cached_key(|note| report.notes.iter().position(|first| first.kind == note.kind));
    for notes in notes.chunk_by(|a, b| a.kind == b.kind) {
        let mut lines = Vec::from_iter(notes.iter().map(|note| format!("Note: {}", note.message)));
        // Each rank says the same with figures of its own.
        if limit.is_some() && report.ranks.len() > 1 && notes.len() > 1 && !notes[0].is_about_file() {
            lines = vec![format!("{} (--all shows {} more like it)", lines[0], count(notes.len() as u64 - 1))];
        }
        list(out, lines, "such note", limit)?;
    }
    if report.kernels.iter().any(|kernel| kernel.instrumented_count > 0) {
        let caveat = "Instrumented launches run slower. The times of kernels, frames and ranges leave them out; those of \
                      calls and of the whole run cannot.";
        writeln!(out, "{}", wrap(caveat, "  "))?;
    }
    let is_empty = report.calls.is_empty() && report.devices.is_empty() && report.counters.is_empty();
    let is_empty = is_empty && report.ranges.is_empty() && report.marks.is_empty();
    if is_empty && report.cpu.functions.is_empty() && report.frames.is_empty() && *filter != Filter::default() {
        writeln!(out, "Nothing that was recorded lies in this selection.")?;
    }
    Ok(())
}

/// The limits are for findings and the tables of frames, for most others, and for that of functions.
fn tables(out: &mut impl Write, report: &Report, filter: &Filter, limits: [Option<usize>; 3]) -> io::Result<()> {
    let [leading, limit, functions] = limits;
    findings::write(out, &report.findings, leading)?;
    draws::draws(report).write(out, limit.map(|limit| limit.max(5)))?;
    draws::programs(report).write(out, limit.map(|limit| limit.max(3)))?;
    report.comparison.iter().try_for_each(|one| comparison::write(out, one, filter, leading))?;
    frames::write(out, report, filter, leading)?;
    // A comparison of all that is selected has given three of the tables already, in a better order.
    let is_told = limit.is_some() && report.comparison.as_ref().is_some_and(Comparison::is_of_all);
    let (is_of_job, longer) = (report.ranks.len() > 1, limit.map(|limit| limit.max(8)));
    ranks::table(report, longer).write(out, longer)?;
    devices::busy(report).write(out, if is_of_job { limit } else { longer })?;
    if !is_of_job || limit.is_none() {
        devices::split(report).write(out, limit)?;
        devices::memory(report).write(out, limit)?;
    }
    if !is_told && (report.draws.is_empty() || limit.is_none()) {
        frames::gpu_work(report).write(out, limit)?;
    }
    named::ranges(report).write(out, limit)?;
    named::marks(report).write(out, limit)?;
    kernels(report, limit.is_some()).write(out, limit)?;
    transfers(report).write(out, limit)?;
    transfer_sites(report).write(out, limit)?;
    if report.devices.iter().any(|device| device.host_timed) || !report.transfer_sites.is_empty() {
        writeln!(out, "* Timed on the host, not by the device.")?;
    }
    system::jobs(report).write(out, limit)?;
    system::counters(report).write(out, limit.map(|limit| limit.max(8)))?;
    if !is_told {
        calls(report).write(out, limit)?;
        cpu::functions(&report.cpu).write(out, functions)?;
    }
    failures(report).write(out, limit)?;
    let processes = processes(report);
    // The table of ranks has listed them, and there is more to say only if one ended badly.
    let is_listed = is_of_job
        && limit.is_some()
        && report.processes.iter().all(|it| it.signal.is_none() && it.exit_code <= Some(0));
    if processes.rows.len() > 1 && !is_listed { processes.write(out, limit) } else { Ok(()) }
}

fn list(out: &mut impl Write, items: Vec<String>, noun: &str, limit: Option<usize>) -> io::Result<()> {
    let shown = limit.unwrap_or(usize::MAX);
    items.iter().take(shown).try_for_each(|item| writeln!(out, "{}", wrap(item, "  ")))?;
    match items.len().saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(out, "  and {}; --all shows them", plural(more as u64, &format!("more {noun}"))),
    }
}

fn is_of_system_alone(report: &Report) -> bool {
    let has_no_gpu = report.notes.iter().any(|note| note.kind == "no_gpu");
    report.calls.is_empty() && (has_no_gpu || !report.jobs.is_empty() || !report.counters.is_empty())
}

fn overview(report: &Report, filter: &Filter) -> String {
    let movements = report.transfers.iter().map(|t| &t.movement).chain(report.other_work.iter().map(|w| &w.movement));
    let commands = movements.map(|movement| movement.count).chain(report.kernels.iter().map(|kernel| kernel.count));
    let draws = report.gpu_work.iter().filter(|work| work.kind == "draw").map(|work| work.count);
    let (commands, is_graphics) = (
        commands.chain(draws).sum(),
        !(report.frames.is_empty() && report.gpu_work.is_empty() && report.ranges.is_empty()),
    );
    // The first process is the command's own, and after `exec` a later row has its pid and its fate.
    let pid = report.processes.first().and_then(|process| process.pid);
    let fate = report.processes.iter().rev().filter(|process| process.pid == pid).find_map(fate);
    // A command that outlived the recording has no fate in it.
    let window = report.windows.first().and_then(|window| match (window.start_ns, window.end_ns) {
        (start, Some(end)) if start == end => Some("ended before recording began".into()),
        (start, Some(end)) if fate.is_none() || report.elapsed_ns > Some(end as u64) => {
            Some(format!("recorded from {} to {}", moment(start), moment(end)))
        }
        (start, _) => (start > 0).then(|| format!("recorded from {}", moment(start))),
    });
    let (is_of_system, jobs) = (is_of_system_alone(report), report.jobs.iter().map(|jobs| jobs.count).sum());
    let named = [
        (report.ranges.iter().map(|range| range.count).sum(), "range"),
        (report.marks.iter().map(|mark| mark.count).sum(), "mark"),
    ];
    let [ranges, marks] =
        named.map(|(count, noun)| (count > 0 && report.calls.is_empty()).then(|| plural(count, noun)));
    let has_other = report.cpu.samples.is_some() || (commands == 0 && (ranges.is_some() || marks.is_some()));
    let has_calls = !is_of_system && (!report.calls.is_empty() || !has_other);
    let parts = [
        report.elapsed_ns.map(time),
        (report.ranks.len() > 1).then(|| plural(report.ranks.len() as u64, "rank")),
        fate.filter(|_| report.ranks.len() <= 1),
        window,
        has_calls.then(|| plural(report.calls.iter().map(|function| function.count).sum(), "call")),
        (has_calls && (commands > 0 || !is_graphics)).then(|| plural(commands, "device command")),
        ranges,
        marks,
        (jobs > 0 || is_of_system).then(|| plural(jobs, "GPU job")),
        cpu::overview(&report.cpu),
    ];
    let selection = [
        filter.range.as_ref().map(|name| format!(" in range '{name}'")),
        filter.frames.as_ref().map(|span| format!(" in {}", frames::span(span))),
        filter.pid.map(|pid| format!(" in pid {pid}")),
        filter.from_ns.map(|from| format!(" from {}", time(from))),
        filter.to_ns.map(|to| format!(" before {}", time(to))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ") + &selection.into_iter().flatten().collect::<String>()
}

fn fate(process: &Process) -> Option<String> {
    const SIGNALS: [&str; 15] = [
        "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM",
        "TERM",
    ];
    let killed = process.signal.map(|signal| match SIGNALS.get((signal as usize).wrapping_sub(1)) {
        Some(name) => format!("killed by SIG{name}"),
        None => format!("killed by signal {signal}"),
    });
    killed.or(process.exit_code.map(|code| format!("exit code {code}")))
}

fn in_progress(call: &UnfinishedCall, report: &Report) -> String {
    let pid = or_unknown(call.pid, |pid| pid.to_string());
    let killed = report.processes.iter().find(|process| process.pid == call.pid && process.signal.is_some());
    let ending = match (call.process_ended, killed.and_then(fate)) {
        (true, Some(killed)) => format!("pid {pid} was {killed}"),
        (true, None) => format!("pid {pid} ended"),
        (false, _) => "the recording ended".into(),
    };
    let thread = call.tid.map(|tid| format!(", on thread {tid}")).unwrap_or_default();
    let since = call.start_ns.map(|start| format!(", since {}", moment(start))).unwrap_or_default();
    format!("In progress when {ending}: {}{thread}{since}", call.name)
}

/// Says so if a row's times cover only some of its events.
pub fn counted(events: u64, timed: u64) -> String {
    if (1..events).contains(&timed) { format!("{} ({} timed)", count(events), count(timed)) } else { count(events) }
}

pub fn timed_row(name: &str, events: u64, times: &Times) -> Vec<String> {
    let figures = [times.total_ns, times.p50_ns, times.p99_ns, times.max_ns].map(|ns| or_unknown(ns, time));
    [name.into(), counted(events, times.timed_count)].into_iter().chain(figures).collect()
}

/// Says so if the times leave out events that were instrumented, or that waited for such a launch.
pub fn clean_row(name: &str, events: u64, instrumented: u64, times: &Times) -> Vec<String> {
    let mut row = timed_row(name, events, times);
    if instrumented > 0 {
        let untimed = events.saturating_sub(instrumented + times.timed_count);
        let timed = if untimed > 0 { format!(", {} timed", count(times.timed_count)) } else { String::new() };
        row[1] = format!("{} ({} instrumented{timed})", count(events), count(instrumented));
    }
    row
}

/// The star leads to the line that says that times were measured on the host.
pub fn starred(name: String, is_host_timed: bool) -> String {
    if is_host_timed { name + " *" } else { name }
}

fn kernels(report: &Report, is_brief: bool) -> Table<'static> {
    let name = |name: &str| if is_brief { signature::brief(name) } else { name.into() };
    let rows = report
        .kernels
        .iter()
        .map(|kernel| {
            let name = starred(name(&kernel.name), kernel.host_timed_count > 0);
            clean_row(&name, kernel.count, kernel.instrumented_count, &kernel.times)
        })
        .collect();
    Table { title: "KERNEL", headings: &["LAUNCHES", "TOTAL", "P50", "P99", "MAX"], text_columns: 1, rows }
}

fn calls(report: &Report) -> Table<'static> {
    let rows = report.calls.iter().map(|function| timed_row(&function.name, function.count, &function.times)).collect();
    Table { title: "CALL", headings: &["COUNT", "TOTAL", "P50", "P99", "MAX"], text_columns: 1, rows }
}

fn transfers(report: &Report) -> Table<'static> {
    let copies = report.transfers.iter().map(|transfer| (transfer.direction, &transfer.movement));
    let mut all: Vec<_> = copies.chain(report.other_work.iter().map(|work| (work.kind, &work.movement))).collect();
    all.sort_by_key(|(_, movement)| Reverse((movement.total_ns, movement.bytes)));
    let rows = all.into_iter().map(|(name, movement)| moved_row(name.replace('_', " "), movement)).collect();
    Table { title: "TRANSFER", headings: &["COUNT", "TOTAL", "BYTES", "BANDWIDTH"], text_columns: 1, rows }
}

fn transfer_sites(report: &Report) -> Table<'static> {
    let rows = report.transfer_sites.iter().map(|TransferSite { site, transfer }| {
        let mut row = moved_row(site.clone(), &transfer.movement);
        row.insert(1, transfer.direction.replace('_', " "));
        row.pop();
        row
    });
    let headings = &["DIRECTION", "COUNT", "TOTAL", "BYTES"];
    Table { title: "TRANSFER AT", headings, text_columns: 2, rows: rows.collect() }
}

fn moved_row(name: String, movement: &Movement) -> Vec<String> {
    vec![
        starred(name, movement.host_timed_count > 0),
        counted(movement.count, movement.timed_count),
        or_unknown(movement.total_ns, time),
        or_unknown(movement.bytes, units::bytes),
        or_unknown(movement.bytes_per_second, |rate| units::bytes(rate) + "/s"),
    ]
}

fn failures(report: &Report) -> Table<'static> {
    let rows = report.failures.iter().map(|failure| {
        let error = failure.error.clone().or(failure.code.map(|code| format!("status {code}")));
        vec![failure.name.clone(), error.unwrap_or("returned null".into()), count(failure.count)]
    });
    Table { title: "FAILED CALL", headings: &["ERROR", "COUNT"], text_columns: 2, rows: rows.collect() }
}

fn processes(report: &Report) -> Table<'static> {
    let mut processes: Vec<_> = report.processes.iter().filter(|process| !process.bystander).collect();
    // Samples bring every helper process, and tell nothing of how it ended.
    let is_plain =
        |process: &Process| process.exit_code == Some(0) || (report.cpu.samples.is_some() && fate(process).is_none());
    processes.sort_by_key(|process| is_plain(process));
    let rows = processes.into_iter().map(|process| {
        let pid = or_unknown(process.pid, |pid| pid.to_string());
        vec![command_line(&process.command), pid, fate(process).unwrap_or(UNKNOWN.into())]
    });
    Table { title: "PROCESS", headings: &["PID", "END"], text_columns: 1, rows: rows.collect() }
}

/// As it could be typed.
pub fn command_line(words: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+%@".contains(c));
    let quote =
        |word: &String| if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
