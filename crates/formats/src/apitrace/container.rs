//! Takes the events out of apitrace's own packing: chunks of raw Snappy, each after its length.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};

use snap::Error::{CopyRead, HeaderMismatch, Literal};

use super::input::{Parsed, Stop};
use super::wire::{CHUNK_BYTES, SNAPPY_MAGIC, take_uint};
use crate::{Content, ImportError, Result};

const CHUNKS_AHEAD: usize = 2;
/// apitrace's chunks have 1 MiB, but its format does not say so.
const MAX_CHUNK_BYTES: usize = 16 * CHUNK_BYTES;

pub type Chunks = Receiver<Parsed<Vec<u8>>>;

/// Text that begins like the magic has no zero where a chunk's length must have one.
pub fn is_snappy(start: &[u8]) -> bool {
    match start.strip_prefix(SNAPPY_MAGIC) {
        Some([_, _, _, 0, rest @ ..]) => take_uint(&mut &*rest).is_none_or(|bytes| bytes <= MAX_CHUNK_BYTES as u64),
        rest => rest.is_some_and(<[u8]>::is_empty),
    }
}

/// Another thread unpacks, ahead of `parse`.
pub fn read<T>(content: &mut Content, parse: impl FnOnce(Chunks) -> Result<T>) -> Result<T> {
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
    let produce = move || {
        let send = |chunk: Vec<u8>| sender.send(Ok(chunk)).is_ok();
        let read = if is_snappy(&content.start) { read_snappy(content, send) } else { read_plain(content, send) };
        read.unwrap_or_else(|stop| _ = sender.send(Err(stop)));
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, produce)?;
        parse(chunks)
    })
}

fn read_plain(content: &mut Content, send: impl Fn(Vec<u8>) -> bool) -> Parsed<()> {
    loop {
        let mut chunk = Vec::new();
        // What came before a failure is good.
        let read = fill(content, CHUNK_BYTES / 4, &mut chunk);
        if chunk.is_empty() || !send(chunk) || read.is_err() {
            return read;
        }
    }
}

fn read_snappy(content: &mut Content, send: impl Fn(Vec<u8>) -> bool) -> Parsed<()> {
    let mut packed = Vec::new();
    fill(content, SNAPPY_MAGIC.len(), &mut packed)?;
    loop {
        fill(content, 4, &mut packed)?;
        let length = match packed[..] {
            [] | [0, 0, 0, 0] => return Ok(()),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => return Err(Stop::Cut),
        };
        let too_large = || Stop::damage("a Snappy chunk is larger than the limit of 16 MiB");
        if length > MAX_CHUNK_BYTES {
            return Err(too_large());
        }
        fill(content, length, &mut packed)?;
        let is_cut = packed.len() < length;
        let mut chunk = match snap::raw::decompress_len(&packed) {
            Ok(bytes) if bytes <= MAX_CHUNK_BYTES => vec![0; bytes],
            _ => return Err(if is_cut { Stop::Cut } else { too_large() }),
        };
        if is_cut {
            let intact = unpack_start(&packed, &mut chunk);
            chunk.truncate(intact);
            send(chunk);
            return Err(Stop::Cut);
        }
        // With no checksum there is no telling where the damage begins, so none of the chunk is used.
        let unpacked = snap::raw::Decoder::new().decompress(&packed, &mut chunk);
        unpacked.map_err(|_| Stop::damage("a Snappy chunk cannot be unpacked"))?;
        if !send(chunk) {
            return Ok(());
        }
    }
}

/// How many bytes the start of a chunk gives. The decoder's errors tell how far it came.
fn unpack_start(mut packed: &[u8], chunk: &mut [u8]) -> usize {
    /// What the decoder reports as the length of a literal whose length is itself cut.
    const LENGTH_BYTES: u64 = 4;
    loop {
        match snap::raw::Decoder::new().decompress(packed, chunk) {
            Ok(bytes) => return bytes,
            Err(HeaderMismatch { got_len, .. }) => return got_len as usize,
            Err(Literal { len, src_len, dst_len }) => {
                let done = chunk.len() - dst_len as usize;
                let rest = if len == LENGTH_BYTES || len > dst_len { 0 } else { src_len as usize };
                chunk[done..][..rest].copy_from_slice(&packed[packed.len() - rest..]);
                return done + rest;
            }
            Err(CopyRead { src_len, .. }) => packed = &packed[..packed.len() - 1 - src_len as usize],
            Err(_) => return 0,
        }
    }
}

fn fill(content: &mut Content, bytes: usize, buffer: &mut Vec<u8>) -> Parsed<()> {
    buffer.clear();
    buffer.reserve(bytes);
    content.take(bytes as u64).read_to_end(buffer).map(drop).map_err(|error: io::Error| match error.into() {
        ImportError::Unpacking { packing, cause } => Stop::damage(format!("its {packing} data is bad ({cause})")),
        error => error.into(),
    })
}
