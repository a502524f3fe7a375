use std::num::NonZeroUsize;

use anyhow::Result;
use gpuscope_analysis::report::Report;
use gpuscope_analysis::representative::Representative;
use gpuscope_analysis::{Note, notes};

use crate::input::Input;
use crate::print;

/// Rows per table, so that a report fits one screen.
pub const TOP: usize = 5;
/// Each thread holds a decoded block, and more of them gain little.
const MAX_THREADS: usize = 8;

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
    #[arg(long, value_name = "N", require_equals = true)]
    representative: Option<Option<NonZeroUsize>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ((reader, selection), threads) = (arguments.input.open()?, threads()?);
    let choose = |most: Option<NonZeroUsize>| {
        threads.install(|| Representative::choose(&reader, &selection, most.map(NonZeroUsize::get)))
    };
    let representative = arguments.representative.map(choose).transpose()?;
    if let Some(chosen) = representative.as_ref().filter(|_| !arguments.json) {
        warn(&notes(&reader));
        return print::to_stdout(|out| print::representative::write(out, chosen));
    }
    let summarise = if arguments.no_findings { Report::without_findings } else { Report::new };
    let report = Report { representative, ..threads.install(|| summarise(&reader, &selection)) };
    let filter = arguments.input.filter.checked()?;
    warn(&report.notes);
    print::to_stdout(|out| match arguments.json {
        true => print::json::line(out, &report),
        false => print::report::write(out, &report, &filter, (!arguments.all).then_some(TOP)),
    })
}

fn warn(notes: &[Note]) {
    notes.iter().filter(|note| note.is_about_file()).for_each(|note| print::warning(&note.message));
}

pub fn summarise(input: &Input) -> Result<Report> {
    let (reader, selection) = input.open()?;
    Ok(threads()?.install(|| Report::new(&reader, &selection)))
}

pub fn threads() -> Result<rayon::ThreadPool> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?)
}
