//! Version 7: sections in any order, which may be compressed, and a chain of options that says where they are.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Read};

use super::bytes::{Bytes, Compression, Parsed};
use super::header::{BUFFER, Extent, Header, MAX_EXTENTS};
use crate::{At, ImportError};

// A section has the id of the option that points to it.
const OPTIONS: u64 = 0;
const PAGE_LAYOUT: u64 = 16;
const FTRACE_FORMATS: u64 = 17;
const EVENT_FORMATS: u64 = 18;
const THREAD_NAMES: u64 = 21;
const LATENCY_TEXT: u64 = 22;
const SECTION_HEADER_BYTES: u64 = 16;
/// For all compressed sections of the header. Most of that is the formats of a kernel's events, a few MiB.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

struct Section {
    id: u64,
    compression: Option<Compression>,
    /// Of its content.
    offset: u64,
    size: u64,
}

struct Sections<'a> {
    file: &'a File,
    compression: Option<Compression>,
    header: Header,
    /// Where the sections that describe the events are, by id.
    parts: BTreeMap<u64, u64>,
    /// Where the buffers are that an option describes.
    buffers: BTreeSet<u64>,
    unpacked_bytes: u64,
}

pub fn read(header: Header, file: &File, mut rest: Bytes<At>) -> Parsed<Header> {
    let compression = match rest.name()?.as_str() {
        "none" => None,
        "zlib" => Some(Compression::Zlib),
        "zstd" => Some(Compression::Zstd),
        other => return Err(ImportError::Compression(other.into())),
    };
    let (_library_version, first_options) = (rest.name()?, rest.number(8)?);
    let (parts, buffers) = Default::default();
    let mut sections = Sections { file, compression, header, parts, buffers, unpacked_bytes: 0 };
    match sections.follow_options(first_options) {
        // trace-cmd fills in the place of the next options only once it has written them.
        Ok(()) if !sections.buffers.is_empty() => {}
        Ok(()) | Err(ImportError::CutInHeader) => sections.walk(rest.input.offset)?,
        Err(error) => return Err(error),
    }
    sections.read_parts()
}

impl<'a> Sections<'a> {
    fn at(&self, offset: u64) -> Bytes<At<'a>> {
        Bytes { input: At::new(self.file, offset), order: self.header.order }
    }

    fn section(&self, offset: u64) -> Parsed<Section> {
        let mut bytes = self.at(offset);
        let (id, flags, _name, size) = (bytes.number(2)?, bytes.number(2)?, bytes.number(4)?, bytes.number(8)?);
        let compression = self.compression.filter(|_| flags & 1 != 0);
        Ok(Section { id, compression, offset: offset + SECTION_HEADER_BYTES, size })
    }

    fn open(&mut self, offset: u64, id: u64) -> Parsed<Bytes<BufReader<Box<dyn Read + 'a>>>> {
        let section = self.section(offset)?;
        if section.id != id {
            return Err(ImportError::Damaged(format!("section {id} is not at byte {offset}")));
        }
        let mut bytes = self.at(section.offset);
        let content = match section.compression {
            Some(compression) => {
                let (packed, unpacked) = (bytes.number(4)?, bytes.number(4)?);
                self.unpacked_bytes += unpacked;
                if self.unpacked_bytes > MAX_UNPACKED_BYTES {
                    let mib = MAX_UNPACKED_BYTES >> 20;
                    return Err(ImportError::Damaged(format!("it unpacks to more than the limit of {mib} MiB")));
                }
                Box::new(compression.decoder(bytes.input.take(packed))?.take(unpacked)) as Box<dyn Read>
            }
            None => Box::new(bytes.input.take(section.size)),
        };
        Ok(Bytes { input: BufReader::new(content), order: self.header.order })
    }

    fn follow_options(&mut self, mut next: u64) -> Parsed<()> {
        let mut visited = BTreeSet::new();
        while next != 0 && visited.insert(next) {
            let mut bytes = self.open(next, OPTIONS)?;
            next = loop {
                let (id, size) = (bytes.number(2)?, bytes.number(4)?);
                let data = bytes.bytes(size)?;
                let mut option = Bytes { input: &data[..], order: self.header.order };
                match id {
                    OPTIONS => break option.number(8)?,
                    BUFFER => self.read_buffer(&mut option)?,
                    LATENCY_TEXT => return Err(ImportError::Latency),
                    PAGE_LAYOUT | FTRACE_FORMATS | EVENT_FORMATS | THREAD_NAMES => {
                        self.parts.insert(id, option.number(8)?);
                    }
                    _ => self.header.read_option(id, &data),
                }
            };
        }
        Ok(())
    }

    fn read_buffer(&mut self, option: &mut Bytes<&[u8]>) -> Parsed<()> {
        let (place, _name, clock, page_size) = (option.number(8)?, option.name()?, option.name()?, option.number(4)?);
        let (buffer, compression, known) =
            (self.buffers.len(), self.section(place)?.compression, self.header.extents.len());
        self.buffers.insert(place);
        for _ in 0..option.number(4)? {
            let (_cpu, offset, size) = (option.number(4)?, option.number(8)?, option.number(8)?);
            self.header.add_extent(Extent { buffer, offset, size, page_size, compression })?;
        }
        self.header.clocks.extend((self.header.extents.len() > known && !clock.is_empty()).then_some(clock));
        Ok(())
    }

    /// The options that list the CPUs come last, so a cut file has lost them. But its sections lie end to end.
    fn walk(&mut self, mut place: u64) -> Parsed<()> {
        self.header.is_cut = true;
        while let Ok(section) = self.section(place) {
            // Its size, too, is filled in last.
            let end = if section.size == 0 { u64::MAX } else { section.offset.saturating_add(section.size) };
            match section.id {
                BUFFER if self.buffers.len() < MAX_EXTENTS && self.buffers.insert(place) => {
                    self.find_cpus(&section, end)?
                }
                PAGE_LAYOUT | FTRACE_FORMATS | EVENT_FORMATS | THREAD_NAMES => _ = self.parts.insert(section.id, place),
                _ => {}
            }
            place = end;
        }
        Ok(())
    }

    /// Each CPU's data begins at a multiple of the page size.
    fn find_cpus(&mut self, section: &Section, end: u64) -> Parsed<()> {
        let (buffer, page_size, compression) =
            (self.buffers.len() - 1, self.header.page_size.max(1), section.compression);
        let (mut offset, end) = (section.offset.next_multiple_of(page_size), end.min(self.file.metadata()?.len()));
        while offset < end {
            let mut next = offset;
            // An error is the end of the file, which the reading of the events meets again.
            let found = match compression {
                Some(_) => self.pass_chunks(&mut next, end),
                None => self.pass_pages(&mut next, page_size, end),
            };
            let next = if found.is_ok() { next } else { end.next_multiple_of(page_size) };
            self.header.add_extent(Extent { buffer, offset, size: next - offset, page_size, compression })?;
            offset = next.next_multiple_of(page_size);
        }
        Ok(())
    }

    fn pass_chunks(&self, place: &mut u64, end: u64) -> Parsed<()> {
        let count = self.at(*place).number(4)?;
        *place += 4;
        for _ in 0..count {
            if *place >= end {
                return Err(ImportError::CutInHeader);
            }
            *place += 8 + self.at(*place).number(4)?;
        }
        Ok(())
    }

    /// The next CPU's pages begin where time goes back. If it does not, the two are one stream in time anyway.
    fn pass_pages(&self, place: &mut u64, page_size: u64, end: u64) -> Parsed<()> {
        let mut last = 0;
        while *place < end {
            let time = self.at(*place).number(8)?;
            if time < last {
                break;
            }
            (last, *place) = (time, *place + page_size);
        }
        Ok(())
    }

    fn read_parts(mut self) -> Parsed<Header> {
        if !self.parts.contains_key(&PAGE_LAYOUT) || self.header.is_cut && self.header.extents.is_empty() {
            let damaged = ImportError::Damaged("its pages have no layout".into());
            return Err(if self.header.is_cut { ImportError::CutInHeader } else { damaged });
        }
        for (id, offset) in std::mem::take(&mut self.parts) {
            let bytes = &mut self.open(offset, id)?;
            match id {
                PAGE_LAYOUT => self.header.read_page_layout(bytes)?,
                FTRACE_FORMATS => self.header.read_system("ftrace", bytes)?,
                EVENT_FORMATS => self.header.read_systems(bytes)?,
                _ => self.header.read_thread_names(bytes)?,
            }
        }
        Ok(self.header)
    }
}
