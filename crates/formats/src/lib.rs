//! Converts other tools' traces to recordings, so that readers know one format. A format is a module, and a line in
//! [`FORMATS`].

#![forbid(unsafe_code)]

pub mod apitrace;
mod at;
mod chrome;
mod classes;
mod content;
mod damage;
mod error;
mod json;
mod limits;
mod number;
mod progress;
mod rocprof;
mod rows;
mod sqlite;
mod text;
mod trace_cmd;
mod unpack;
mod unread;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use gpuscope_trace::Writer;

use self::at::At;
use self::content::Content;
pub use self::error::ImportError;

/// How much of its start a file is recognised by.
const START_BYTES: u64 = 4096;

type Result<T, E = ImportError> = std::result::Result<T, E>;
type Output<'f> = Writer<&'f File>;

/// Whether a file reached its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Whole,
    Cut,
}

struct Format {
    recognise: fn(&[u8]) -> bool,
    convert: fn(&mut Content, &mut Output) -> Result<Ending>,
}

const FORMATS: &[Format] = &[
    Format { recognise: trace_cmd::recognise, convert: trace_cmd::convert },
    Format { recognise: apitrace::recognise, convert: apitrace::convert },
    Format { recognise: sqlite::recognise, convert: sqlite::convert },
    Format { recognise: json::recognise, convert: convert_json },
    Format { recognise: rocprof::csv::recognise, convert: rocprof::csv::convert },
];

/// The trace at `path` as a recording, in a temporary file without a name. `None` if it is in no format known here, or
/// cannot be opened: the reader of recordings has the words for that.
pub fn import(path: &Path) -> Result<Option<File>> {
    // Checked before opening, which would block on a pipe.
    let Some(Ok(file)) = path.is_file().then(|| File::open(path)) else { return Ok(None) };
    let mut content = Content::open(path, &file)?;
    if let Some(what) = unread::closed(&content.start) {
        return Err(ImportError::Unread(what.into()));
    }
    let Some(format) = format_of(&content.start) else { return Ok(None) };
    record(|writer| Ok((format.convert)(&mut content, writer)?.max(content.ending))).map(Some)
}

/// A folder whose files together are one trace, as rocprofv3's CSV files are. `None` for any other path.
pub fn import_folder(path: &Path) -> Result<Option<File>> {
    rocprof::folder::Folder::find(path).map(|folder| record(|writer| folder.convert(writer))).transpose()
}

fn record(convert: impl FnOnce(&mut Output) -> Result<Ending>) -> Result<File> {
    let recording = tempfile::tempfile().map_err(ImportError::Temporary)?;
    let mut writer = Writer::new(&recording).map_err(ImportError::Temporary)?;
    let written = match convert(&mut writer)? {
        Ending::Whole => writer.finish().map(drop),
        // The recording of a cut file gets no end either, which is how readers know.
        Ending::Cut => writer.flush(),
    };
    written.map_err(ImportError::Temporary)?;
    Ok(recording)
}

fn convert_json(content: &mut Content, writer: &mut Output) -> Result<Ending> {
    text::read(content, |text| {
        let stream = &mut json::Stream::new(text);
        let first_key = if stream.enter(b'{')? { stream.key()? } else { None };
        match first_key.as_deref() {
            Some(rocprof::json::KEY) => rocprof::json::convert(stream, writer),
            _ => chrome::convert(first_key, stream, writer),
        }
    })
}

/// For the row of `recordings`. `tool` made the trace.
fn producer(tool: &str) -> String {
    format!("gpuscope {}, from {tool}", env!("CARGO_PKG_VERSION"))
}

fn format_of(start: &[u8]) -> Option<&'static Format> {
    FORMATS.iter().find(|format| (format.recognise)(start))
}

/// As much of the start as can be read.
fn start(input: impl Read) -> Vec<u8> {
    let mut start = Vec::new();
    _ = input.take(START_BYTES).read_to_end(&mut start);
    start
}
