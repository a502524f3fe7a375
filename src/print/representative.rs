//! `report --representative` as text.

use std::io::{self, Write};

use gpuscope_analysis::representative::{Check, Chosen, Representative};

use super::table::Table;
use super::units::{self, UNKNOWN, count, or_unknown, percent, plural, time};
use super::{bold, wrap};

pub fn write(out: &mut impl Write, chosen: &Representative) -> io::Result<()> {
    let verb = if chosen.subset.len() == 1 { "stands" } else { "stand" };
    let less = chosen.reduction.map(|times| format!(", with {times:.1} times fewer operations")).unwrap_or_default();
    let (subset, all) = (plural(chosen.subset.len() as u64, "launch"), count(chosen.launches));
    writeln!(out, "{}", bold(&format!("{subset} {verb} for {all}{less}")))?;
    let uncounted = chosen.uncounted_launches;
    let remarks = [
        Some("These are source or IR operations, not machine instructions.".into()),
        chosen.estimated.then(|| "Some counts are estimates, from a sample of the work-items.".into()),
        (uncounted > 0)
            .then(|| format!("The subset does not stand for {} without counts.", plural(uncounted, "more launch"))),
        chosen.limited.then(|| "A larger subset would fit better: --representative=N allows N launches.".into()),
    ];
    remarks.into_iter().flatten().try_for_each(|remark: String| writeln!(out, "{}", wrap(&remark, "  ")))?;
    subset_table(&chosen.subset).write(out, None)?;
    let headings = &["ALL LAUNCHES", "PREDICTED", "ERROR"];
    Table { title: "TOTAL", headings, text_columns: 1, rows: chosen.checks.iter().map(check).collect() }
        .write(out, None)?;
    let absolute = or_unknown(chosen.absolute_error_percent, |error| format!("{error:.2}%"));
    let fitted = format!(
        "The subset was chosen by operations and work-items, and blind to the rest. If no cluster's error cancelled \
         another's, that of the operations would be {absolute}."
    );
    writeln!(out, "{}", wrap(&fitted, ""))?;
    chosen.launches_option.iter().try_for_each(|list| writeln!(out, "\nTo instrument only these: --launches {list}"))
}

fn subset_table(subset: &[Chosen]) -> Table<'static> {
    let stands_for = |one: &Chosen| one.operations.saturating_mul(one.weight);
    let all = subset.iter().map(stands_for).fold(0, u64::saturating_add);
    let has_ranks = subset.iter().any(|one| one.rank.is_some());
    let row = |one: &Chosen| {
        vec![
            one.kernel.clone(),
            or_unknown(if has_ranks { one.rank } else { one.pid }, |number| number.to_string()),
            or_unknown(one.launch, |number| number.to_string()),
            count(one.weight),
            count(one.operations),
            percent(stands_for(one), all).unwrap_or(UNKNOWN.into()),
        ]
    };
    let headings = match has_ranks {
        true => &["RANK", "LAUNCH", "WEIGHT", "OPERATIONS", "STANDS FOR"],
        false => &["PID", "LAUNCH", "WEIGHT", "OPERATIONS", "STANDS FOR"],
    };
    Table { title: "KERNEL", headings, text_columns: 1, rows: subset.iter().map(row).collect() }
}

fn check(check: &Check) -> Vec<String> {
    let show = match check.unit {
        "ns" => time,
        "bytes" => units::bytes,
        _ => count,
    };
    let error = or_unknown(check.error_percent, |error| format!("{error:+.2}%"));
    vec![check.name.replace('_', " "), show(check.measured), show(check.predicted), error]
}
