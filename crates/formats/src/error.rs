use std::io;

/// Why a trace that was recognised gives nothing. Damage among its events is no error, but a note.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("its conversion needs a temporary file, which failed: {0}; set TMPDIR to a folder with room")]
    Temporary(io::Error),
    #[error("its {packing} data is damaged ({cause}); copy it again from where it was made")]
    Unpacking { packing: &'static str, cause: io::Error },
    #[error("it is a zip archive of {0} traces; unpack it, and name one of them")]
    SeveralTraces(usize),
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
