//! Reads numbers and texts. A size that the file states only limits a read: memory grows with the bytes that come.

use std::io::{self, ErrorKind, Read};

use flate2::read::ZlibDecoder;
use gpuscope_ktrace::ByteOrder;

use crate::ImportError;

/// The largest texts, a format file or the saved names of processes, stay below 1 MiB.
const MAX_TEXT: u64 = 16 << 20;
const MAX_NAME: usize = 4096;

pub type Parsed<T> = Result<T, ImportError>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Zlib,
    Zstd,
}

impl Compression {
    pub fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Zlib => Box::new(ZlibDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
        })
    }
}

pub struct Bytes<R> {
    pub input: R,
    pub order: ByteOrder,
}

impl<R: Read> Bytes<R> {
    pub fn number(&mut self, size: usize) -> Parsed<u64> {
        let mut bytes = [0; 8];
        self.input.read_exact(&mut bytes[..size]).map_err(explain)?;
        Ok(self.order.read(&bytes, 0, size).unwrap_or(0))
    }

    pub fn bytes(&mut self, count: u64) -> Parsed<Vec<u8>> {
        if count > MAX_TEXT {
            return Err(ImportError::Damaged(format!("it gives {count} bytes as the size of a short text")));
        }
        let mut bytes = Vec::new();
        self.input.by_ref().take(count).read_to_end(&mut bytes).map_err(explain)?;
        if bytes.len() as u64 == count { Ok(bytes) } else { Err(ImportError::CutInHeader) }
    }

    pub fn skip(&mut self, count: u64) -> Parsed<()> {
        let skipped = io::copy(&mut self.input.by_ref().take(count), &mut io::sink()).map_err(explain)?;
        if skipped == count { Ok(()) } else { Err(ImportError::CutInHeader) }
    }

    /// A text that follows its 8-byte size.
    pub fn text(&mut self) -> Parsed<String> {
        let size = self.number(8)?;
        Ok(String::from_utf8_lossy(&self.bytes(size)?).into())
    }

    /// A text that ends with a 0.
    pub fn name(&mut self) -> Parsed<String> {
        let mut name = Vec::new();
        while name.len() < MAX_NAME {
            match self.number(1)? {
                0 => return Ok(String::from_utf8_lossy(&name).into()),
                byte => name.push(byte as u8),
            }
        }
        Err(ImportError::Damaged("a name has no end".into()))
    }

    pub fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.name()? == word { Ok(()) } else { Err(ImportError::Damaged(format!("the word {word} is missing"))) }
    }
}

/// Errors that the system did not give come from unpacking.
fn explain(error: io::Error) -> ImportError {
    match error.kind() {
        ErrorKind::UnexpectedEof => ImportError::CutInHeader,
        _ if error.raw_os_error().is_some() => error.into(),
        _ => ImportError::Damaged(format!("a section cannot be unpacked ({error})")),
    }
}
