//! The report's frames: their rate, a line of their times, the hitches, and the tables of passes and ranges.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use gpuscope_analysis::Filter;
use gpuscope_analysis::report::{FrameTotals, Hitch, Report, Verdict};

use super::report::clean_row;
use super::table::Table;
use super::units::{count, growth, or_unknown, time};
use super::{DEFAULT_COLUMNS, columns, is_locale_utf8, system, verdict, wrap};

const NARROWEST_EVIDENCE: usize = 24;
/// The least ratio of the highest bar to the lowest.
const FLATTEST: u64 = 4;

pub fn span(frames: &RangeInclusive<u64>) -> String {
    match (frames.start(), *frames.end()) {
        (first, u64::MAX) => format!("frames from {first}"),
        (&first, last) if first == last => format!("frame {first}"),
        (first, last) => format!("frames {first}-{last}"),
    }
}

pub fn write(out: &mut impl Write, report: &Report, filter: &Filter, limit: Option<usize>) -> io::Result<()> {
    // The comparison has said all that there is to say of a single frame.
    let is_told = |frames: &FrameTotals| frames.count == 1 && filter.range.is_none() && report.comparison.is_some();
    let Some(most) = report.frames.first().filter(|frames| !is_told(frames)) else { return Ok(()) };
    let rows = report.frames.iter().map(|frames| {
        let rates = [frames.fps, frames.one_percent_low_fps].map(|fps| or_unknown(fps, rate));
        let times = [frames.p50_ns, frames.p95_ns, frames.p99_ns, frames.max_ns, frames.gpu_p50_ns];
        let all = match frames.instrumented_count {
            0 => count(frames.count),
            slowed => format!("{} ({} instrumented)", count(frames.count), count(slowed)),
        };
        let row = [system::who(frames.process.as_deref(), frames.pid), all].into_iter().chain(rates);
        row.chain(times.map(|ns| or_unknown(ns, time))).collect()
    });
    let headings = &["COUNT", "FPS", "1% LOW", "P50", "P95", "P99", "MAX", "GPU P50"];
    Table { title: "FRAMES OF", headings, text_columns: 1, rows: rows.collect() }.write(out, limit)?;
    sparkline(out, most, report.frames.len() > 1)?;
    hitches(out, report, filter, limit)
}

fn rate(fps: f64) -> String {
    if fps < 99.95 { format!("{fps:.*}", if fps < 9.995 { 2 } else { 1 }) } else { count(fps.round() as u64) }
}

fn sparkline(out: &mut impl Write, frames: &FrameTotals, has_others: bool) -> io::Result<()> {
    let (Some(first), Some(last), Some(max)) = (frames.first_index, frames.last_index, frames.max_ns) else {
        return Ok(());
    };
    if first == last {
        return Ok(());
    }
    let bars: Vec<_> = if is_locale_utf8() { "▁▂▃▄▅▆▇█" } else { "_.-=+*%#" }.chars().collect();
    let each = frames.durations.len().div_ceil(columns().min(DEFAULT_COLUMNS));
    let cells: Vec<_> = frames.durations.chunks(each).filter_map(|cell| cell.iter().copied().max()).collect();
    let least = cells.iter().copied().min().unwrap_or(0).max(1);
    // By ratio, or one loading screen would flatten all else. A steady run's jitter is not blown up to fill the scale.
    let top = max.max(least.saturating_mul(FLATTEST));
    let height = |ns: u64| (ns as f64 / least as f64).ln();
    let bar = |ns| bars[((height(ns) / height(top) * bars.len() as f64) as usize).min(bars.len() - 1)];
    writeln!(out, "{}", String::from_iter(cells.into_iter().map(bar)))?;
    let parts = [
        Some(span(&(first..=last)) + &of(frames.pid.filter(|_| has_others))),
        (each > 1).then(|| format!("worst of each {}", count(each as u64))),
        Some(format!("log scale {} to {}", time(least), time(top))),
        frames.startup_ns.map(|ns| format!("start-up {}", time(ns))),
    ];
    let ending = if frames.hitches.is_empty() { "; no hitches" } else { "" };
    writeln!(out, "{}", wrap(&(Vec::from_iter(parts.into_iter().flatten()).join(", ") + ending), "  "))
}

fn hitches(out: &mut impl Write, report: &Report, filter: &Filter, limit: Option<usize>) -> io::Result<()> {
    // A frame's number says whose it is only if one process presents.
    let owner = |frames: &FrameTotals| frames.pid.filter(|_| report.frames.len() > 1);
    let of_each = report.frames.iter().flat_map(|frames| frames.hitches.iter().map(|hitch| (owner(frames), hitch)));
    let mut all: Vec<_> = of_each.collect();
    all.sort_by_key(|(_, hitch)| Reverse(hitch.growth_ns));
    let Some(&(pid, worst)) = all.first() else { return Ok(()) };
    let name = |(pid, hitch): &(Option<u32>, &Hitch)| format!("frame {}{}", hitch.frame.index, of(*pid));
    let width = limit.map_or(usize::MAX, |limit| {
        let title = if all.len() > limit { format!("HITCH (top {limit} of {})", all.len()) } else { "HITCH".into() };
        let names = all.iter().take(limit).map(name).chain([title]).map(|name| name.len()).max().unwrap_or(0);
        let others = "  99.9 ms  +99.9 ms  recorder  ".len();
        columns().saturating_sub(names + others).max(NARROWEST_EVIDENCE)
    });
    let rows = all.iter().map(|one @ (_, hitch)| {
        vec![
            name(one),
            format!("{:>7}", time(hitch.frame.duration_ns)),
            format!("{:>8}", growth(hitch.growth_ns.try_into().unwrap_or(i64::MAX))),
            verdict::name(hitch.verdict).into(),
            verdict::evidence(hitch.verdict, &hitch.evidence, width),
        ]
    });
    let headings = &["   TIME", "  GROWTH", "VERDICT", "EVIDENCE"];
    Table { title: "HITCH", headings, text_columns: 5, rows: rows.collect() }.write(out, limit)?;
    let pid = pid.or(filter.pid).map(|pid| format!(" --pid {pid}")).unwrap_or_default();
    let is_unnamed = report.cpu.samples.is_none() && all.iter().any(|(_, hitch)| hitch.verdict == Verdict::Cpu);
    let sample = if is_unnamed { "; to name the slow code, record with --sample-cpu" } else { "" };
    writeln!(out, "{}", wrap(&format!("To see what grew, add --frames {}{pid}{sample}", worst.frame.index), "  "))
}

fn of(pid: Option<u32>) -> String {
    pid.map(|pid| format!(" of pid {pid}")).unwrap_or_default()
}

/// A row's name, such as `pass shadows`.
pub fn work_name(kind: &str, name: Option<&str>) -> String {
    name.filter(|name| *name != kind).map_or(kind.into(), |name| format!("{kind} {name}"))
}

/// Batches alone would only repeat the device's row.
pub fn gpu_work(report: &Report) -> Table<'static> {
    let rows = report.gpu_work.iter().filter(|work| work.kind != "batch");
    let rows = rows.map(|work| {
        clean_row(&work_name(work.kind, work.name.as_deref()), work.count, work.instrumented_count, &work.times)
    });
    let headings = &["COUNT", "TOTAL", "P50", "P99", "MAX"];
    Table { title: "GPU WORK", headings, text_columns: 1, rows: rows.collect() }
}
