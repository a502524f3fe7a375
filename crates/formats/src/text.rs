//! A text file as UTF-8, whatever its byte-order mark says it is.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver};

use crate::{Content, Result};

const CHUNK_BYTES: u64 = 1 << 18;
const CHUNKS_AHEAD: usize = 4;

/// Another thread reads and unpacks, ahead of `parse`.
pub fn read<T>(content: &mut Content, parse: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
    let mut decoder = Decoder::default();
    let produce = move || {
        loop {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
            let read = content.take(CHUNK_BYTES).read_to_end(&mut chunk);
            let is_last = !matches!(read, Ok(1..));
            if sender.send(read.map(|_| decoder.decode(chunk))).is_err() || is_last {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, produce)?;
        parse(&mut Received { chunks, chunk: Cursor::default() })
    })
}

/// The text that a file's first bytes hold.
pub fn start(bytes: &[u8]) -> Vec<u8> {
    Decoder::default().decode(bytes.into())
}

struct Received {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Received {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let Ok(chunk) = self.chunks.recv() else { return Ok(0) };
            self.chunk = Cursor::new(chunk?);
        }
        self.chunk.read(buffer)
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

#[derive(Default)]
struct Decoder {
    encoding: Option<Encoding>,
    /// The first half of a pair whose second is in the next chunk.
    surrogate: Option<u16>,
}

impl Decoder {
    /// Only the last chunk may be of odd length.
    fn decode(&mut self, mut chunk: Vec<u8>) -> Vec<u8> {
        let encoding = self.encoding.get_or_insert_with(|| {
            let (mark, encoding) = match chunk[..] {
                [0xef, 0xbb, 0xbf, ..] => (3, Encoding::Utf8),
                [0xff, 0xfe, ..] => (2, Encoding::Utf16(u16::from_le_bytes)),
                [0xfe, 0xff, ..] => (2, Encoding::Utf16(u16::from_be_bytes)),
                _ => (0, Encoding::Utf8),
            };
            chunk.drain(..mark);
            encoding
        });
        let Encoding::Utf16(unit) = *encoding else { return chunk };
        let units = chunk.as_chunks().0.iter().copied().map(unit);
        let mut units: Vec<_> = self.surrogate.take().into_iter().chain(units).collect();
        self.surrogate = units.pop_if(|unit| (0xd800..0xdc00).contains(unit));
        String::from_utf16_lossy(&units).into_bytes()
    }
}
