//! `diff` for people: the figures of the whole runs, then what changed in them.

use std::io::{self, Write};

use gpuscope_analysis::diff::{Change, Diff, Figure, Kind, Status, Verdict};

use super::table::Table;
use super::units::{self, UNKNOWN, or_unknown};

const TABLES: [(Kind, &str); 7] = [
    (Kind::Kernel, "KERNEL"),
    (Kind::Transfer, "TRANSFER"),
    (Kind::OtherWork, "OTHER WORK"),
    (Kind::GpuWork, "GPU WORK"),
    (Kind::GpuRange, "RANGE ON THE GPU"),
    (Kind::CpuRange, "RANGE ON THE CPU"),
    (Kind::Call, "CALL"),
];

/// With a `limit` on the rows of a table, it also leaves out those that did not change.
pub fn write(out: &mut impl Write, diff: &Diff, limit: Option<usize>) -> io::Result<()> {
    let is_whole = |change: &&Change| matches!(change.kind, Kind::Total | Kind::Frame);
    let (mut whole, things): (Vec<_>, Vec<_>) = diff.changes.iter().partition(is_whole);
    let (changed, others): (Vec<&Change>, Vec<_>) = things.iter().partition(|change| has_changed(change));
    let unknown = others.iter().filter(|change| change.figure.verdict == Verdict::Unknown).count();
    let counts = [changed.len(), others.len() - unknown, unknown].map(|count| units::count(count as u64));
    writeln!(out, "{} changed, {} within the noise, {} with too few times to tell", counts[0], counts[1], counts[2])?;

    whole.sort_by_key(|&change| (Some(change) != diff.headline.as_ref(), change.metric == "elapsed", change.metric));
    let row = |change: &&Change| [vec![change.metric.into()], figures(&change.figure), vec![verdict(change)]].concat();
    let (headings, rows) = (&["BEFORE", "AFTER", "CHANGE", "VERDICT"], whole.iter().map(row).collect());
    Table { title: "WHOLE RUN", headings, text_columns: 1, rows }.write(out, None)?;

    let all_time: u64 = whole.iter().filter_map(|change| change.figure.before).max().unwrap_or(0);
    // What ran only once may still be where the time went.
    let is_large = |change: &Change| change.figure.verdict == Verdict::Unknown && change.size().0 > all_time / 20;
    let shown: Vec<_> = things.iter().filter(|one| limit.is_none() || has_changed(one) || is_large(one)).collect();
    for (kind, title) in TABLES {
        let rows = shown.iter().filter(|change| change.kind == kind).map(|change| thing(change)).collect();
        let headings = &["BEFORE", "AFTER", "CHANGE", "COUNT", "P50", "VERDICT"];
        Table { title, headings, text_columns: 1, rows }.write(out, limit)?;
    }
    if shown.len() < things.len() {
        writeln!(out, "\n--all shows every row.")?;
    }
    Ok(())
}

pub fn gate(metric: &str, limit_percent: f64, status: Status, change: Option<&Change>) -> String {
    let figure = change.map(|change| change.figure);
    let by = figure.and_then(|figure| figure.change_percent);
    let how = by.map_or("grew from zero".into(), |by| format!("changed by {by:+.2}%"));
    match (status, figure.map(|figure| figure.verdict)) {
        (Status::Passed, _) => format!("passed: {metric} {how}, and the limit is +{limit_percent}%"),
        (_, Some(Verdict::Noise)) => format!(
            "failed: {metric} {how}, above the limit of +{limit_percent}%. That is within the noise of these runs: \
             record longer, or raise the limit"
        ),
        _ => format!("failed: {metric} {how}, above the limit of +{limit_percent}%"),
    }
}

fn has_changed(change: &Change) -> bool {
    change.figure.significant || change.p50.is_some_and(|p50| p50.significant)
}

fn thing(change: &Change) -> Vec<String> {
    let count = match [change.before_count, change.after_count].map(units::count) {
        [before, after] if before == after => before,
        [before, after] => format!("{before} → {after}"),
    };
    let p50 = or_unknown(change.p50.and_then(|p50| p50.change_percent), percent);
    let name = if change.kind == Kind::Transfer { change.name.replace('_', " ") } else { change.name.clone() };
    [vec![name], figures(&change.figure), vec![count, p50, verdict(change)]].concat()
}

fn figures(figure: &Figure) -> Vec<String> {
    let [before, after] = [figure.before, figure.after].map(|time| or_unknown(time, units::time));
    vec![before, after, figure.change_percent.map_or(UNKNOWN.into(), percent)]
}

fn percent(change: f64) -> String {
    if change.abs() < 99.95 { format!("{change:+.1}%") } else { format!("{change:+.0}%") }
}

fn verdict(change: &Change) -> String {
    let word = |verdict| match verdict {
        Verdict::Grew => "grew",
        Verdict::Shrank => "shrank",
        Verdict::Appeared => "appeared",
        Verdict::Vanished => "vanished",
        Verdict::Noise => "noise",
        Verdict::Unknown if change.instrumented_count > 0 => "instrumented",
        Verdict::Unknown => "too few",
    };
    match change.p50.filter(|p50| p50.significant && !change.figure.significant) {
        Some(p50) => format!("P50 {}", word(p50.verdict)),
        None => word(change.figure.verdict).into(),
    }
}
