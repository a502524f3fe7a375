//! An open 64-bit ELF file. It is read and never mapped: a mapped file that someone truncates would kill the recorder.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use object::elf::{self, CompressionHeader64, FileHeader64};
use object::read::elf::{CompressionHeader, FileHeader, ProgramHeader, SectionHeader};
use object::{NativeEndian, ReadCache};

pub const ENDIAN: NativeEndian = NativeEndian;
/// A header can claim any size.
const MAX_SECTION_BYTES: u64 = 1 << 30;

pub struct Elf {
    file: File,
    /// As it was opened.
    pub status: Metadata,
    pub build_id: Option<Vec<u8>>,
    pub entry: u64,
    /// Each executable segment's place in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    pub sections: Vec<Section>,
}

pub struct Section {
    name: Box<[u8]>,
    pub addresses: Range<u64>,
    offset: u64,
    is_compressed: bool,
    /// A debug file has only the headers of code and data.
    is_present: bool,
}

/// Opens only a plain file, since a path from a program may lead to a pipe or a device.
pub fn open_plain(path: &Path) -> Option<File> {
    fs::metadata(path).ok().filter(Metadata::is_file)?;
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()
}

impl Elf {
    pub fn open(path: &Path) -> Option<Self> {
        Self::read(open_plain(path)?)
    }

    pub fn read(file: File) -> Option<Self> {
        let (status, cache) = (file.metadata().ok()?, ReadCache::new(file));
        let header = FileHeader64::<NativeEndian>::parse(&cache).ok().filter(|header| header.endian().is_ok())?;
        let is_code = |segment: &&elf::ProgramHeader64<_>| {
            segment.p_type(ENDIAN) == elf::PT_LOAD && segment.p_flags(ENDIAN).contains(elf::PF_X)
        };
        let segments = header.program_headers(ENDIAN, &cache).ok()?.iter().filter(is_code).map(|segment| {
            let (offset, bytes) = segment.file_range(ENDIAN);
            (offset..offset.saturating_add(bytes), segment.p_vaddr(ENDIAN))
        });
        let table = header.sections(ENDIAN, &cache).unwrap_or_default();
        let mut notes = table.iter().filter_map(|section| section.notes(ENDIAN, &cache).ok()?).flatten().flatten();
        let build_id = notes.find(|note| note.name() == b"GNU" && note.n_type(ENDIAN) == elf::NT_GNU_BUILD_ID);
        let sections = table.iter().map(|section| Section {
            name: table.section_name(ENDIAN, section).unwrap_or_default().into(),
            addresses: section.sh_addr(ENDIAN)..section.sh_addr(ENDIAN).saturating_add(section.sh_size(ENDIAN)),
            offset: section.sh_offset(ENDIAN),
            is_compressed: section.sh_flags(ENDIAN).contains(elf::SHF_COMPRESSED),
            is_present: section.sh_type(ENDIAN) != elf::SHT_NOBITS,
        });
        let (build_id, segments, sections) =
            (build_id.map(|id| id.desc().into()), segments.collect(), sections.collect());
        let entry = header.e_entry(ENDIAN);
        Some(Self { file: cache.into_inner(), status, build_id, entry, segments, sections })
    }

    /// It can be overwritten while it is open.
    pub fn is_unchanged(&self) -> bool {
        let state = |status: &Metadata| (status.len(), status.modified().ok());
        self.file.metadata().is_ok_and(|now| state(&now) == state(&self.status))
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (place, address) = self.segments.iter().find(|(place, _)| place.contains(&offset))?;
        address.checked_add(offset - place.start)
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.is_present && *section.name == *name.as_bytes())
    }

    /// Once unpacked.
    pub fn size(&self, name: &str) -> Option<u64> {
        let section = self.section(name)?;
        let stored = section.addresses.end - section.addresses.start;
        if section.is_compressed { self.packing(section).map(|header| header.ch_size(ENDIAN)) } else { Some(stored) }
    }

    /// Unpacked. `None` also if the file has changed.
    pub fn data(&self, name: &str) -> Option<Vec<u8>> {
        let (section, size) = (self.section(name)?, self.size(name).filter(|&size| size <= MAX_SECTION_BYTES)?);
        let stored = self.bytes(section.offset, section.addresses.end - section.addresses.start)?;
        if !section.is_compressed {
            return Some(stored);
        }
        let (packed, mut data) = (stored.get(size_of::<CompressionHeader64<NativeEndian>>()..)?, Vec::new());
        let unpacker: Box<dyn Read> = match self.packing(section)?.ch_type(ENDIAN) {
            elf::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
            elf::ELFCOMPRESS_ZSTD => Box::new(zstd::Decoder::with_buffer(packed).ok()?),
            _ => return None,
        };
        data.try_reserve_exact(size as usize).ok()?;
        unpacker.take(size).read_to_end(&mut data).ok().map(|_| data)
    }

    /// As `.gnu_debuglink` has it.
    pub fn checksum(&self) -> Option<u32> {
        const PART: u64 = 1 << 20;
        let (mut sum, length) = (flate2::Crc::new(), self.status.len());
        for offset in (0..length).step_by(PART as usize) {
            sum.update(&self.bytes(offset, PART.min(length - offset))?);
        }
        Some(sum.sum())
    }

    fn packing(&self, section: &Section) -> Option<CompressionHeader64<NativeEndian>> {
        let bytes = self.bytes(section.offset, size_of::<CompressionHeader64<NativeEndian>>() as u64)?;
        object::pod::from_bytes(&bytes).ok().map(|(header, _)| *header)
    }

    fn bytes(&self, offset: u64, count: u64) -> Option<Vec<u8>> {
        (count <= MAX_SECTION_BYTES && offset.checked_add(count)? <= self.status.len()).then_some(())?;
        let mut bytes = vec![0; count as usize];
        self.file.read_exact_at(&mut bytes, offset).ok()?;
        self.is_unchanged().then_some(bytes)
    }
}
