//! Takes a trace out of gzip, zstd, zip or Brotli.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::CrcReader;
use flate2::bufread::GzDecoder;
use flate2::read::DeflateDecoder;
use gpuscope_ktrace::ByteOrder;

use crate::{At, ImportError, Result, apitrace, format_of, start};

/// A zip's directory is found in this much of its end, unless it lists far more than a trace.
const ZIP_TAIL_BYTES: u64 = 1 << 20;

type Bytes<'a> = Box<dyn Read + Send + 'a>;

pub struct Unpacked<'a> {
    /// `None` if these are the file's own bytes.
    pub packing: Option<&'static str>,
    pub bytes: Bytes<'a>,
}

/// Counts the bytes that were taken from the file.
#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

struct Metered<'a>(At<'a>, Meter);

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.0.fetch_add(count as u64, Ordering::Relaxed))
    }
}

pub fn unpack<'a>(file: &'a File, meter: &Meter) -> Result<Unpacked<'a>> {
    let whole = Metered(At::new(file, 0), meter.clone());
    let (packing, bytes): (_, Bytes) = match start(At::new(file, 0))[..] {
        [0x1f, 0x8b, ..] => (Some("gzip"), Box::new(Gzip(Some(GzDecoder::new(BufReader::new(whole)))))),
        // The second is a skippable frame, with which pzstd begins.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            (Some("zstd"), Box::new(zstd::Decoder::new(whole)?))
        }
        [b'P', b'K', 3, 4, ..] => match unzip(file, meter)? {
            Some(member) => (Some("zip"), member),
            None => (None, Box::new(whole)),
        },
        // Brotli has no magic, so only what comes out of it tells. This first byte asks for a window of up to 1 GiB.
        [first, ..] if first != 0x11 && apitrace::recognise(&start(brotli(At::new(file, 0)))) => {
            (Some("Brotli"), Box::new(brotli(whole)))
        }
        _ => (None, Box::new(whole)),
    };
    Ok(Unpacked { packing, bytes })
}

fn brotli(input: impl Read) -> impl Read {
    brotli_decompressor::Decompressor::new(Unending(input), 1 << 16)
}

/// For a decoder that reads no further than it needs, and would take a cut for damage.
struct Unending<R>(R);

impl<R: Read> Read for Unending<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}

/// Every member of a file, up to the zeros that a tape or `dd` may have padded it with.
struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(buffer)? {
                0 if !buffer.is_empty() => {
                    let has_more = member.get_mut().fill_buf()?.first().is_some_and(|&byte| byte != 0);
                    self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
                }
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}

/// A member of a zip: where its header is, and its checksum.
type Member = (u64, Option<u32>);

/// `None` if the archive holds no trace.
fn unzip<'a>(file: &'a File, meter: &Meter) -> Result<Option<Bytes<'a>>> {
    let mut tail = Vec::new();
    At::new(file, file.metadata()?.len().saturating_sub(ZIP_TAIL_BYTES)).read_to_end(&mut tail)?;
    // A cut archive has lost its directory, but not its first member.
    let mut members = directory(&tail).unwrap_or(vec![(0, None)]);
    let start_at = |offset| content(file, offset, &Meter::default()).map(start).unwrap_or_default();
    members.retain(|&(offset, _)| format_of(&start_at(offset)).is_some());
    let (offset, checksum) = match members[..] {
        [] => return Ok(None),
        [member] => member,
        _ => return Err(ImportError::SeveralTraces(members.len())),
    };
    Ok(content(file, offset, meter).map(|content| Box::new(Checked(CrcReader::new(content), checksum)) as Bytes))
}

/// Fails at its end if the checksum does.
struct Checked<'a>(CrcReader<Bytes<'a>>, Option<u32>);

impl Read for Checked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.1.is_some_and(|checksum| checksum != self.0.crc().sum()) => {
                Err(io::Error::other("its checksum fails"))
            }
            count => Ok(count),
        }
    }
}

fn directory(tail: &[u8]) -> Option<Vec<Member>> {
    let end = tail.windows(4).rposition(|bytes| bytes == b"PK\x05\x06")?;
    let size = ByteOrder::Little.read(tail, end + 12, 4)? as usize;
    // Zip64 puts two records of its own between the directory and its end.
    let has_zip64 = end >= 76 && tail[end - 76..].starts_with(b"PK\x06\x06");
    let end = if has_zip64 { end - 76 } else { end };
    let (mut entries, mut members) = (&tail[end.checked_sub(size)?..end], Vec::new());
    while entries.starts_with(b"PK\x01\x02") {
        let number = |offset, size| ByteOrder::Little.read(entries, offset, size);
        members.push((number(42, 4)?, Some(number(16, 4)? as u32)));
        entries = entries.get((46 + number(28, 2)? + number(30, 2)? + number(32, 2)?) as usize..)?;
    }
    Some(members).filter(|members| !members.is_empty())
}

/// `None` if the member is neither stored nor deflated.
fn content<'a>(file: &'a File, offset: u64, meter: &Meter) -> Option<Bytes<'a>> {
    let header = start(At::new(file, offset));
    let number = |offset, size| ByteOrder::Little.read(&header, offset, size);
    let data = Metered(At::new(file, offset + 30 + number(26, 2)? + number(28, 2)?), meter.clone());
    match number(8, 2)? {
        // A size of all ones stands for a larger one, which is given elsewhere.
        0 => Some(Box::new(data.take(number(18, 4).filter(|&size| size != u64::from(u32::MAX))?))),
        8 => Some(Box::new(DeflateDecoder::new(data))),
        _ => None,
    }
}
