use std::io;

use crate::FORMAT_VERSION;

/// Why a file cannot be read at all. Damage within a recording is no error: see [`crate::Integrity`].
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is a folder; name one .scope file in it")]
    Folder,
    #[error("it is a pipe or a device; save the recording to a file first")]
    NotAFile,
    #[error("the file is empty")]
    Empty,
    #[error("the file was cut short inside its header, after {0} bytes, and holds no data")]
    CutInHeader(u64),
    #[error("the file's header is damaged, and no intact block follows it")]
    Unrecoverable,
    #[error("it is not a gpuscope recording{0}")]
    Foreign(&'static str),
    #[error("it has format version {0}, and this gpuscope reads up to {FORMAT_VERSION}; use a newer gpuscope")]
    TooNew(u32),
    #[error("it holds blocks of type {0}, which this gpuscope cannot read and must not skip; use a newer gpuscope")]
    UnknownBlock(u16),
    #[error(
        "its names, threads and stacks take more than {} MiB, which is the limit for a file of its size, and more \
         than gpuscope writes; copy or record it again",
        .0 >> 20
    )]
    TooManyDefinitions(u64),
}

impl OpenError {
    pub(crate) const OF_NO_KNOWN_KIND: &str = ", nor a trace that it reads: Chrome or PyTorch JSON, Nsight Systems' SQLite, rocprofv3, RPD, apitrace or trace-cmd";

    /// Names what a file that is not ours appears to be.
    pub(crate) fn foreign(start: &[u8]) -> Self {
        let text = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start();
        Self::Foreign(match start {
            [0x1f, 0x8b, ..] => " (it is compressed with gzip; unpack it first)",
            [0x28, 0xb5, 0x2f, 0xfd, ..] => " (it is compressed with zstd; unpack it first)",
            [0xfd, b'7', b'z', b'X', b'Z', ..] => " (it is compressed with xz; unpack it first)",
            [b'P', b'K', 3, 4, ..] => " (it is a zip archive; unpack it first)",
            [0x7f, b'E', b'L', b'F', ..] => " (it is a program; to record it, run: gpuscope record -- PROGRAM)",
            _ if start.starts_with(b"\x89SCOPE") => " any more: a transfer in text mode changed its line ends",
            _ if start.starts_with(b"SQLite format 3") => " (it is an SQLite database)",
            _ if start.starts_with(b"PERFILE2") => " (it is a perf.data file)",
            _ if matches!(text, [b'{' | b'[', ..]) => " (it looks like JSON)",
            _ => Self::OF_NO_KNOWN_KIND,
        })
    }
}

/// Bytes that passed their checksum but break the format's rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed;

pub type Decoded<T> = Result<T, Malformed>;
