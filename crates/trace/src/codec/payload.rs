//! A block's payload: a sequence of columns, each compressed alone so that a reader unpacks only those it needs.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io;

use zstd::zstd_safe::{CParameter, ParamSwitch};

use super::column::{ColumnReader, ColumnWriter, Encoding};
use super::varint;
use crate::block::MAX_PAYLOAD_BYTES;
use crate::error::{Decoded, Malformed};

const STORED: u64 = 0;
const ZSTD: u64 = 1;
/// The recorder compresses while the program runs, and higher levels gain little on delta-coded columns.
const ZSTD_LEVEL: i32 = 1;
/// Times are noise, in which a search for matches is slow and finds little. This level all but skips the search.
const ZSTD_LEVEL_FOR_TIMES: i32 = -1000;
const TIME_COLUMNS: &[&str] = &["start", "duration", "issued", "queued", "submitted", "time"];

thread_local! {
    /// Making one takes longer than unpacking a small column.
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// How a column is written.
#[derive(Clone, Copy)]
pub struct Layout {
    id: u16,
    pub encoding: Encoding,
    level: i32,
}

impl Layout {
    pub fn new((id, encoding): (u16, Encoding), name: &str) -> Self {
        Self { id, encoding, level: if TIME_COLUMNS.contains(&name) { ZSTD_LEVEL_FOR_TIMES } else { ZSTD_LEVEL } }
    }
}

pub struct Packer {
    compressor: zstd::bulk::Compressor<'static>,
    raw: Vec<u8>,
    compressed: Vec<u8>,
}

impl Packer {
    pub fn new() -> io::Result<Self> {
        let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
        compressor.set_parameter(CParameter::LiteralCompressionMode(ParamSwitch::Enable))?;
        Ok(Self { compressor, raw: Vec::new(), compressed: Vec::new() })
    }

    /// Empties `columns` into a payload.
    pub fn pack(&mut self, layout: &[Layout], columns: &mut [ColumnWriter]) -> io::Result<Vec<u8>> {
        let mut payload = Vec::new();
        let mut unpacked_bytes = 0;
        for (&Layout { id, encoding, level }, column) in layout.iter().zip(columns) {
            column.drain_into(&mut self.raw);
            if self.raw.is_empty() {
                continue;
            }
            self.compressor.set_parameter(CParameter::CompressionLevel(level))?;
            self.compressed.clear();
            self.compressed.reserve(zstd::zstd_safe::compress_bound(self.raw.len()));
            self.compressor.compress_to_buffer(&self.raw, &mut self.compressed)?;
            let (compression, data) =
                if self.compressed.len() < self.raw.len() { (ZSTD, &self.compressed) } else { (STORED, &self.raw) };
            for field in [id.into(), encoding as u64, compression, self.raw.len() as u64] {
                varint::put(&mut payload, field);
            }
            varint::put_bytes(&mut payload, data);
            unpacked_bytes += self.raw.len();
        }
        if unpacked_bytes.max(payload.len()) > MAX_PAYLOAD_BYTES {
            return Err(io::Error::other("a row is larger than the format's limit of 64 MiB"));
        }
        Ok(payload)
    }
}

/// The wanted columns of one block, decompressed, in the order they were asked for.
pub struct Columns<'a>(Vec<Option<(Encoding, Cow<'a, [u8]>)>>);

impl<'a> Columns<'a> {
    pub fn unpack(mut payload: &'a [u8], wanted: &[(u16, Encoding)]) -> Decoded<Self> {
        let mut columns = vec![None; wanted.len()];
        let mut budget = MAX_PAYLOAD_BYTES;
        while !payload.is_empty() {
            let id = varint::take(&mut payload)?;
            let encoding = varint::take(&mut payload)?;
            let compression = varint::take(&mut payload)?;
            let raw_bytes = varint::take_as(&mut payload)?;
            let data = varint::take_bytes(&mut payload)?;
            let Some(place) = wanted.iter().position(|&(wanted, _)| u64::from(wanted) == id) else { continue };
            budget = budget.checked_sub(raw_bytes).ok_or(Malformed)?;
            let raw = match compression {
                STORED => Cow::Borrowed(data),
                ZSTD => Cow::Owned(
                    DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(data, raw_bytes)).map_err(|_| Malformed)?,
                ),
                _ => return Err(Malformed),
            };
            if raw.len() != raw_bytes {
                return Err(Malformed);
            }
            columns[place] = Some((Encoding::from_code(encoding).ok_or(Malformed)?, raw));
        }
        Ok(Self(columns))
    }

    pub fn readers(&self) -> Decoded<Vec<ColumnReader<'_>>> {
        self.0
            .iter()
            .map(|column| match column {
                Some((encoding, raw)) => ColumnReader::new(*encoding, raw),
                None => Ok(ColumnReader::absent()),
            })
            .collect()
    }
}
