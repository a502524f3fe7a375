use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gpuscope_analysis::Selection;
use gpuscope_export::{Destination, Folder, scope};
use gpuscope_trace::Reader;

use crate::input::{self, Input};
use crate::print;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// What to write
    #[arg(long)]
    format: Format,
    /// The file or folder to write, or - for stdout
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Replace the file, or the folder of an earlier export
    #[arg(long)]
    force: bool,
    /// For parquet: add the arguments of calls, attributes, and the data of blobs
    #[arg(long)]
    details: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A folder for each table of `query`, for DuckDB, Spark and pandas
    Parquet,
    /// A recording of only what is selected, or of several inputs as one
    Scope,
}

enum Exporter {
    File(fn(&Reader, &Selection, &mut dyn Write) -> io::Result<()>),
    Folder(fn(&Reader, &Selection, &Folder) -> io::Result<()>),
}

impl Format {
    fn exporter(self, details: bool) -> Exporter {
        match self {
            Self::Parquet if details => Exporter::Folder(parquet::<true>),
            Self::Parquet => Exporter::Folder(parquet::<false>),
            Self::Scope => Exporter::File(scope::write),
        }
    }
}

fn parquet<const DETAILS: bool>(reader: &Reader, selection: &Selection, folder: &Folder) -> io::Result<()> {
    let write = || gpuscope_tables::parquet::write(reader, selection, &|name| folder.create(name), DETAILS);
    super::report::threads().map_err(io::Error::other)?.install(write)
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    if arguments.input.files.inputs.is_empty() {
        arguments.input.files.inputs.push(input::newest_recording()?);
    }
    let Arguments { input, format, output, force, details } = &arguments;
    input.filter.checked()?;
    if *details && !matches!(format, Format::Parquet) {
        let kind = clap::error::ErrorKind::ArgumentConflict;
        return Err(clap::Error::raw(kind, "--details is only for --format parquet").into());
    }
    gpuscope_export::remove_on_signals()?;
    let destination = Destination { path: output, force: *force, inputs: &input.files.inputs };
    let failure = || format!("cannot write {}", output.display());
    // The output comes first, so that a refusal does not wait for a large input.
    let reader = match format.exporter(*details) {
        Exporter::File(write) => {
            let mut out = destination.file().with_context(failure)?;
            if out.file.is_terminal() {
                bail!("an export is not for a terminal; give -o a file's name, or pipe it into a program");
            }
            let (reader, selection) = input.open()?;
            write(&reader, &selection, &mut out.file).with_context(failure)?;
            out.keep().with_context(failure)?;
            reader
        }
        Exporter::Folder(write) => {
            let folder = destination.folder().with_context(failure)?;
            let (reader, selection) = input.open()?;
            write(&reader, &selection, &folder).with_context(failure)?;
            folder.keep().with_context(failure)?;
            reader
        }
    };
    let notes = gpuscope_analysis::notes(&reader);
    notes.iter().filter(|note| note.is_about_file()).for_each(|note| print::warning(&note.message));
    Ok(())
}
