use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gpuscope_analysis::{Selection, is_untimed};
use gpuscope_export::{Destination, Folder, apitrace, chrome, ctf, folded, perfetto, scope};
use gpuscope_trace::Reader;

use crate::input::{self, Input};
use crate::{print, signals};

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
    /// A timeline for ui.perfetto.dev, as protobuf
    Perfetto,
    /// The same timeline as Chrome's JSON, which gpuscope also reads
    Chrome,
    /// A folder like LTTng's, for Trace Compass and babeltrace
    Ctf,
    /// Stacks for a flame graph: CPU samples, or without any, device time
    Folded,
    /// A folder for each table of `query`, for DuckDB, Spark and pandas
    Parquet,
    /// OpenGL calls as a .trace, for apitrace to list or replay
    Apitrace,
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
            Self::Perfetto => Exporter::File(perfetto::write),
            Self::Chrome => Exporter::File(chrome::write),
            Self::Ctf => Exporter::Folder(ctf::write),
            Self::Folded => Exporter::File(folded::write),
            Self::Parquet if details => Exporter::Folder(parquet::<true>),
            Self::Parquet => Exporter::Folder(parquet::<false>),
            Self::Apitrace => Exporter::File(|reader, selection, out| {
                apitrace::write(reader, selection, out).map(|warnings| warnings.iter().for_each(print::warning))
            }),
            Self::Scope => Exporter::File(scope::write),
        }
    }
}

fn parquet<const DETAILS: bool>(reader: &Reader, selection: &Selection, folder: &Folder) -> io::Result<()> {
    let write = || gpuscope_tables::parquet::write(reader, selection, &|name| folder.create(name), DETAILS);
    super::threads().map_err(io::Error::other)?.install(write)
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
    signals::survive_size_limit()?;
    signals::before_ending(gpuscope_export::abandon)?;
    let destination = Destination { path: output, force: *force, inputs: &input.files.inputs };
    let failure = || format!("cannot write {}", output.display());
    let open = || {
        let (reader, selection) = input.open()?;
        if matches!(format, Format::Perfetto | Format::Chrome | Format::Ctf | Format::Folded) && is_untimed(&reader) {
            bail!(
                "the trace has no times, and this format needs them; measure them with: gpuscope replay INPUT --profile \
                 FILE, and export that file"
            );
        }
        Ok((reader, selection))
    };
    // The output comes first, so that a refusal does not wait for a large input.
    let reader = match format.exporter(*details) {
        Exporter::File(write) => {
            let mut out = destination.file(matches!(format, Format::Chrome | Format::Scope)).with_context(failure)?;
            if out.writer.file().is_terminal() && !matches!(format, Format::Folded) {
                bail!("this format is not for a terminal; give -o a file's name, or pipe it into a program");
            }
            let (reader, selection) = open()?;
            // A closed pipe may show only in the flush, and must reach `main` as itself.
            write(&reader, &selection, &mut out.writer).and_then(|()| out.writer.flush()).with_context(failure)?;
            out.keep().with_context(failure)?;
            reader
        }
        Exporter::Folder(write) => {
            let folder = destination.folder().with_context(failure)?;
            let (reader, selection) = open()?;
            write(&reader, &selection, &folder).with_context(failure)?;
            folder.keep().with_context(failure)?;
            reader
        }
    };
    if matches!(format, Format::Folded) && !folded::has_samples(&reader) {
        print::status("there are no CPU samples, so the stacks count nanoseconds of device time");
    }
    print::warn_of_file(&gpuscope_analysis::notes(&reader));
    Ok(())
}
