//! The chosen frames or range beside the median, as text.

use std::io::{self, Write};

use gpuscope_analysis::Filter;
use gpuscope_analysis::report::{Against, Comparison, Growth, Subject};

use super::frames::work_name;
use super::table::Table;
use super::units::{count, growth, or_unknown, plural, time};
use super::{bold, moment, verdict, wrap};

pub fn write(out: &mut impl Write, comparison: &Comparison, filter: &Filter, limit: Option<usize>) -> io::Result<()> {
    writeln!(out, "\n{}", wrap(&headline(comparison, filter), "  "))?;
    if let Some((verdict, evidence)) = comparison.verdict.zip(comparison.evidence.as_ref()) {
        let line = format!("Verdict: {}: {}", verdict::name(verdict), verdict::evidence(verdict, evidence, usize::MAX));
        writeln!(out, "{}", bold(&wrap(&line, "  ")))?;
    }
    // Every caller grows with its callee, and those from `_start` down would fill the table.
    let blamed = comparison.evidence.iter().flat_map(|one| [&one.culprit.function, &one.culprit.caller]).flatten();
    let functions = comparison.functions.iter().filter(|function| {
        let has_samples = function.growth.count + function.growth.median_count > 0.0;
        has_samples || limit.is_none() || blamed.clone().any(|name| *name == function.name)
    });
    let functions = functions.map(|function| {
        let mut row = row(function.name.clone(), &function.growth);
        row.insert(2, grown(&function.with_callees));
        row
    });
    let headings = &["GROWTH", "WITH CALLEES", "TIME", "MEDIAN", "SAMPLES", "MEDIAN"];
    Table { title: "FUNCTION", headings, text_columns: 1, rows: functions.collect() }.write(out, limit)?;
    let headings = &["GROWTH", "TIME", "MEDIAN", "COUNT", "MEDIAN"];
    let rows = comparison.calls.iter().map(|call| row(call.name.clone(), &call.growth)).collect();
    Table { title: "CALL", headings, text_columns: 1, rows }.write(out, limit)?;
    let rows = comparison.gpu_work.iter().map(|work| row(work_name(work.kind, work.name.as_deref()), &work.growth));
    Table { title: "GPU WORK", headings, text_columns: 1, rows: rows.collect() }.write(out, limit)?;
    if comparison.is_of_all() { Ok(()) } else { writeln!(out, "\nOver all {}:", plural(comparison.count, "instance")) }
}

fn headline(comparison: &Comparison, filter: &Filter) -> String {
    let &Comparison { index, count, duration_ns, median_ns, growth_ns, .. } = comparison;
    let (took, start) = (time(duration_ns), moment(comparison.start_ns));
    let subject = match (filter.range.as_ref().filter(|_| comparison.subject == Subject::Range), count) {
        (None, 1) => format!("Frame {index}, at {start}, took {took}"),
        (None, _) => format!("{} from frame {index} on took {took} on average", plural(count, "frame")),
        (Some(name), 1) => format!("'{name}', at {start}, took {took}"),
        (Some(name), _) => format!("The slowest of {} of '{name}', at {start}, took {took}", plural(count, "instance")),
    };
    let baseline = match comparison.baseline {
        Against::MedianFrame => "the median frame",
        Against::NearbyFrames => "the median frame around it",
        Against::MedianInstance => "the median instance",
    };
    let (difference, way) = (time(growth_ns.unsigned_abs()), if growth_ns < 0 { "less" } else { "more" });
    format!("{subject}: {difference} {way} than {baseline} ({}).", time(median_ns))
}

fn row(name: String, figures: &Growth) -> Vec<String> {
    let times = [figures.total_ns, figures.median_ns].map(|ns| or_unknown(ns, time));
    let start = [name, grown(figures)];
    start.into_iter().chain(times).chain([figures.count, figures.median_count].map(mean)).collect()
}

/// What has no times can still have grown in number.
fn grown(figures: &Growth) -> String {
    let more = figures.count - figures.median_count;
    figures.growth_ns.map_or_else(|| format!("{}{}", if more < 0.0 { "-" } else { "+" }, mean(more.abs())), growth)
}

fn mean(number: f64) -> String {
    match number {
        _ if number >= 100.0 || number.fract() == 0.0 => count(number.round() as u64),
        ..1.0 => format!("{number:.2}"),
        _ => format!("{number:.1}"),
    }
}
