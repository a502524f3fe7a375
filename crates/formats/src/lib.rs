//! Converts other tools' traces to recordings, so that readers know one format. A format is a module, and a line in
//! [`FORMATS`].

#![forbid(unsafe_code)]

mod at;
mod error;
mod ids;
mod trace_cmd;
mod unpack;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use gpuscope_trace::Writer;

use self::at::At;
pub use self::error::ImportError;

/// How much of its start a file is recognised by.
const START_BYTES: u64 = 64;

/// Whether a file reached its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    Whole,
    Cut,
}

struct Format {
    recognise: fn(&[u8]) -> bool,
    convert: fn(&File, &mut Writer<&File>) -> Result<Ending, ImportError>,
}

const FORMATS: &[Format] = &[Format { recognise: trace_cmd::recognise, convert: trace_cmd::convert }];

/// The trace at `path` as a recording, in a temporary file without a name. `None` if it is in no format known here, or
/// cannot be opened: the reader of recordings has the words for that.
pub fn import(path: &Path) -> Result<Option<File>, ImportError> {
    // Checked before opening, which would block on a pipe.
    let Some(Ok(file)) = path.is_file().then(|| File::open(path)) else { return Ok(None) };
    let (file, packing) = unpack::unpack(&file)?.unwrap_or((file, Ending::Whole));
    let Some(format) = format_of(&start(At::new(&file, 0))) else { return Ok(None) };
    let recording = tempfile::tempfile().map_err(ImportError::Temporary)?;
    let mut writer = Writer::new(&recording).map_err(ImportError::Temporary)?;
    let written = match ((format.convert)(&file, &mut writer)?, packing) {
        (Ending::Whole, Ending::Whole) => writer.finish().map(drop),
        // The recording of a cut file gets no end either, which is how readers know.
        _ => writer.flush(),
    };
    written.map_err(ImportError::Temporary)?;
    Ok(Some(recording))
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
