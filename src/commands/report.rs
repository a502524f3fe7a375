use anyhow::Result;
use gpuscope_analysis::Selection;
use gpuscope_analysis::report::Report;
use gpuscope_trace::Reader;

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
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let report = read(&arguments.input, if arguments.no_findings { Report::without_findings } else { Report::new })?;
    let filter = arguments.input.filter.checked()?;
    report.notes.iter().filter(|note| note.is_about_file()).for_each(|note| print::warning(&note.message));
    print::to_stdout(|out| match arguments.json {
        true => print::json::line(out, &report),
        false => print::report::write(out, &report, &filter, (!arguments.all).then_some(TOP)),
    })
}

pub fn summarise(input: &Input) -> Result<Report> {
    read(input, Report::new)
}

fn read(input: &Input, summarise: fn(&Reader, &Selection) -> Report) -> Result<Report> {
    let (reader, selection) = input.open()?;
    Ok(threads()?.install(|| summarise(&reader, &selection)))
}

pub fn threads() -> Result<rayon::ThreadPool> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?)
}
