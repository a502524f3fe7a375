use std::num::NonZeroUsize;

use anyhow::Result;
use gpuscope_analysis::notes;
use gpuscope_analysis::report::Report;
use gpuscope_analysis::representative::Representative;

use super::threads;
use crate::input::Input;
use crate::{print, time};

/// Rows per table, so that a report fits one screen.
pub const TOP: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Show every row of each table, not only the top ones
    #[arg(long)]
    all: bool,
    /// Print one JSON object, with every row
    #[arg(long)]
    json: bool,
    /// Do not look for what is wasted, which takes up to half of the time
    #[arg(long)]
    no_findings: bool,
    /// Choose a few launches, with weights, that stand for all: at most N, or a tenth. It needs --instrument counts
    #[arg(long, value_name = "N", require_equals = true, value_parser = time::parse_count::<NonZeroUsize>)]
    representative: Option<Option<NonZeroUsize>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ((reader, selection), threads) = (arguments.input.open()?, threads()?);
    let choose = |most: Option<NonZeroUsize>| {
        threads.install(|| Representative::choose(&reader, &selection, most.map(NonZeroUsize::get)))
    };
    let representative = arguments.representative.map(choose).transpose()?;
    if let Some(chosen) = representative.as_ref().filter(|_| !arguments.json) {
        print::warn_of_file(&notes(&reader));
        return print::to_stdout(|out| print::representative::write(out, chosen));
    }
    let summarise = if arguments.no_findings { Report::without_findings } else { Report::new };
    let report = Report { representative, ..threads.install(|| summarise(&reader, &selection)) };
    let filter = arguments.input.filter.checked()?;
    print::warn_of_file(&report.notes);
    print::to_stdout(|out| match arguments.json {
        true => print::json::line(out, &report),
        false => print::report::write(out, &report, &filter, (!arguments.all).then_some(TOP)),
    })
}

pub fn summarise(input: &Input) -> Result<Report> {
    let (reader, selection) = input.open()?;
    Ok(threads()?.install(|| Report::new(&reader, &selection)))
}
