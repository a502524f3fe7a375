use std::io;

use crate::limits;

/// Why a trace that was recognised gives nothing. Damage among its events is no error, but a note.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Io(io::Error),
    #[error("its conversion needs a temporary file, which failed: {0}; set TMPDIR to a folder with room")]
    Temporary(io::Error),
    #[error("its {packing} data is damaged ({cause}); copy it again from where it was made")]
    Unpacking { packing: &'static str, cause: io::Error },
    #[error("it is a zip archive of {0} traces; unpack it, and name one of them")]
    SeveralTraces(usize),
    #[error(
        "it unpacks to more than {} times its size, which is past the limit for packed input; if you trust it, unpack \
         it yourself and name the result",
        limits::GROWTH
    )]
    Bomb,
    #[error("its JSON is nested past the limit of {} levels, at byte {at}; no trace needs that", limits::DEPTH)]
    TooDeep { at: u64 },
    #[error(
        "it has an event, string or line at byte {at} that is longer than the limit of {} MiB; remove that one",
        limits::ITEM_BYTES >> 20
    )]
    TooLong { at: u64 },
    #[error(
        "its distinct names, threads and open spans take more than the limit of {} MiB; profile a shorter time",
        limits::NAME_BYTES >> 20
    )]
    TooManyNames,
    #[error("its JSON is damaged at byte {at}, near {near:?}; mend that place, or export it again")]
    Syntax { at: u64, near: String },
    #[error("it holds a second JSON document at byte {at}; give each trace a file of its own")]
    SecondDocument { at: u64 },
    #[error("it is {0} that ends before its first event; copy or export it again")]
    CutBeforeEvents(&'static str),
    #[error("it is an SQLite database that was cut short, at {found} of {expected} bytes; copy or export it again")]
    CutDatabase { found: u64, expected: u64 },
    #[error("it is an SQLite database that cannot be read ({0}); copy or export it again")]
    Database(#[from] rusqlite::Error),
    #[error("it is an SQLite database in whose table {0} many rows have the same id; copy or export it again")]
    RepeatedIds(String),
    #[error(
        "a spreadsheet has rounded its numbers: line {line} has {found} under {column}, and the other digits are gone; \
         give the file that rocprofv3 wrote"
    )]
    Rounded { line: u64, column: String, found: String },
    #[error("it holds CSV files of more than one run, such as {0}; give each run a folder of its own")]
    SeveralRuns(String),
    #[error("{0}: {1}")]
    InFolder(String, Box<Self>),
    /// What it is, and what to do about it.
    #[error("it is {0}")]
    Unread(String),
    #[error(
        "it is a trace-cmd file whose pages come to more than {} times its size, which is past the limit; if you trust \
         it, convert it with: trace-cmd convert --compression none -i FILE -o NEW",
        limits::GROWTH
    )]
    TooManyPages,
    #[error("it is a trace-cmd file that ends inside its header, before any event; copy or record it again")]
    CutInHeader,
    #[error("it is a trace-cmd file whose header is damaged: {0}; copy or record it again")]
    Damaged(String),
    #[error(
        "it is a trace-cmd file of version {0:?}, and gpuscope reads 6 and 7; convert it with: trace-cmd convert \
         --file-version 6 -i FILE -o NEW"
    )]
    Version(String),
    #[error(
        "it is a trace-cmd file compressed with {0:?}, and gpuscope reads zlib and zstd; convert it with: trace-cmd \
         convert --compression none -i FILE -o NEW"
    )]
    Compression(String),
    #[error("it is an apitrace file of version {0}, and gpuscope reads 6 and earlier; look for a later gpuscope")]
    ApitraceVersion(u64),
    #[error("it is an apitrace file that is damaged before its first call: {0}; copy or record it again")]
    DamagedBeforeCalls(String),
    #[error("it holds the text of a latency tracer, and no events; record again without trace-cmd's -p")]
    Latency,
    #[error(
        "its trace clock is {0:?}, which does not count nanoseconds, and the file does not give its rate; record again \
         with: trace-cmd record -C mono"
    )]
    Clock(String),
    #[error("its buffers use different clocks, {0:?} and {1:?}; record again, with -C mono after each -B")]
    MixedClocks(String, String),
}

impl From<io::Error> for ImportError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}
