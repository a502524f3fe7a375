use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use gpuscope_analysis::diff::{Diff, Gate, Metric, Options, Status, USUAL_DRIFT_PERCENT};
use gpuscope_analysis::{Filter, Selection};
use gpuscope_trace::Reader;

use super::TRIPPED;
use crate::input::{self, FilterArguments};
use crate::print;

/// Rows per table.
const TOP: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// The baseline: a .scope file, another tool's trace, or a folder of a job's ranks
    before: PathBuf,
    /// What to compare with it
    after: PathBuf,
    #[command(flatten)]
    filter: FilterArguments,
    /// The figure that leads the comparison, and that --fail-above tests
    #[arg(long, value_name = "NAME", default_value = Metric::KernelTime.name(), value_parser = metrics())]
    metric: Metric,
    /// Exit with 3 if the metric grew by more than this, and with 1 if that cannot be told
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
    /// How far apart two runs of the same program lie on this machine; a smaller change is called noise
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value_t = USUAL_DRIFT_PERCENT)]
    drift: f64,
    /// Show every row, those within the noise too
    #[arg(long)]
    all: bool,
    /// Print one JSON object, with every row
    #[arg(long)]
    json: bool,
}

fn metrics() -> impl TypedValueParser<Value = Metric> {
    let named = |name: String| Metric::ALL.into_iter().find(|metric| metric.name() == name).ok_or("no such metric");
    PossibleValuesParser::new(Metric::ALL.map(Metric::name)).try_map(named)
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("give a number from 0 up, such as 10 or 2.5")
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let filter = arguments.filter.checked()?;
    if arguments.metric == Metric::Elapsed && filter != Filter::default() {
        let message = "--metric elapsed is of the whole recording; leave out the filter, or choose another metric";
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message).into());
    }
    let (before, after) = (open(&arguments.before, &filter)?, open(&arguments.after, &filter)?);
    let inputs = [&before, &after].map(|(reader, selection)| (reader, selection));
    let options =
        Options { metric: arguments.metric, limit_percent: arguments.fail_above, drift_percent: arguments.drift };
    let diff = Diff::new(inputs, options);
    for (side, path) in [(&diff.before, &arguments.before), (&diff.after, &arguments.after)] {
        // If events were lost, any of the notes may say why.
        for note in side.notes.iter().filter(|_| !side.complete) {
            print::warning(format_args!("{}: {}", path.display(), note.message));
        }
        if side.instrumented_launches > 0 {
            let (path, launches) =
                (path.display(), print::units::plural(side.instrumented_launches, "instrumented launch"));
            print::warning(format_args!("{path}: the times leave out {launches}, and whatever waited for one"));
        }
    }
    let printed = print::to_stdout(|out| match arguments.json {
        true => print::json::line(out, &diff),
        false => print::diff::write(out, &diff, (!arguments.all).then_some(TOP)),
    });
    // A closed pipe must not open the gate.
    let is_closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    printed.or_else(|error| if error.downcast_ref().is_some_and(is_closed) { Ok(()) } else { Err(error) })?;
    let Some(Gate { metric, limit_percent, status, reason, .. }) = &diff.gate else { return Ok(ExitCode::SUCCESS) };
    if let Some(reason) = reason {
        bail!("cannot tell whether {metric} grew: {reason}");
    }
    print::status(print::diff::gate(metric, *limit_percent, *status, diff.headline.as_ref()));
    Ok(if *status == Status::Passed { ExitCode::SUCCESS } else { TRIPPED.into() })
}

fn open(path: &Path, filter: &Filter) -> Result<(Reader, Selection)> {
    let reader = input::read(path)?;
    let selection = Selection::new(&reader, filter).with_context(|| format!("cannot filter {}", path.display()))?;
    Ok((reader, selection))
}
