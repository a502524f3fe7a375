//! Takes a trace out of gzip, zstd or zip. It goes to a temporary file, since formats are not read in order.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use flate2::CrcReader;
use flate2::bufread::GzDecoder;
use flate2::read::DeflateDecoder;
use gpuscope_ktrace::ByteOrder;

use crate::{At, Ending, ImportError, format_of, start};

/// A zip's directory is found in this much of its end, unless it lists far more than a trace.
const ZIP_TAIL_BYTES: u64 = 1 << 20;

/// `None` unless the file is packed and holds a trace, so that nothing else is unpacked in vain.
pub fn unpack(file: &File) -> Result<Option<(File, Ending)>, ImportError> {
    let whole = || At::new(file, 0);
    match start(whole())[..] {
        [0x1f, 0x8b, ..] => copy("gzip", Gzip(Some(GzDecoder::new(BufReader::new(whole()))))),
        // The second is a skippable frame, with which pzstd begins.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            copy("zstd", zstd::Decoder::new(whole())?)
        }
        [b'P', b'K', 3, 4, ..] => unzip(file),
        _ => Ok(None),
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

fn copy(packing: &'static str, mut input: impl Read) -> Result<Option<(File, Ending)>, ImportError> {
    let start = start(&mut input);
    if format_of(&start).is_none() {
        return Ok(None);
    }
    let mut output = tempfile::tempfile().map_err(ImportError::Temporary)?;
    let (mut input, mut buffer) = (start.chain(input), vec![0; 1 << 16]);
    loop {
        match input.read(&mut buffer) {
            Ok(0) => return Ok(Some((output, Ending::Whole))),
            Ok(count) => output.write_all(&buffer[..count]).map_err(ImportError::Temporary)?,
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(Some((output, Ending::Cut))),
            Err(cause) => return Err(ImportError::Unpacking { packing, cause }),
        }
    }
}

/// A member of a zip: where its header is, and its checksum.
type Member = (u64, Option<u32>);

fn unzip(file: &File) -> Result<Option<(File, Ending)>, ImportError> {
    let mut tail = Vec::new();
    At::new(file, file.metadata()?.len().saturating_sub(ZIP_TAIL_BYTES)).read_to_end(&mut tail)?;
    // A cut archive has lost its directory, but not its first member.
    let mut members = directory(&tail).unwrap_or(vec![(0, None)]);
    members.retain(|&(offset, _)| content(file, offset).is_some_and(|content| format_of(&start(content)).is_some()));
    let (offset, checksum) = match members[..] {
        [] => return Ok(None),
        [member] => member,
        _ => return Err(ImportError::SeveralTraces(members.len())),
    };
    let Some(mut content) = content(file, offset).map(CrcReader::new) else { return Ok(None) };
    let unpacked = copy("zip", &mut content)?;
    if checksum.is_some_and(|checksum| checksum != content.crc().sum()) {
        return Err(ImportError::Unpacking { packing: "zip", cause: io::Error::other("its checksum fails") });
    }
    Ok(unpacked)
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
fn content(file: &File, offset: u64) -> Option<Box<dyn Read + '_>> {
    let header = start(At::new(file, offset));
    let number = |offset, size| ByteOrder::Little.read(&header, offset, size);
    let data = At::new(file, offset + 30 + number(26, 2)? + number(28, 2)?);
    match number(8, 2)? {
        // A size of all ones stands for a larger one, which is given elsewhere.
        0 => Some(Box::new(data.take(number(18, 4).filter(|&size| size != u32::MAX.into())?))),
        8 => Some(Box::new(DeflateDecoder::new(data))),
        _ => None,
    }
}
