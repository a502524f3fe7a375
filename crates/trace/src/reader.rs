//! Reads a recording, or as much of it as is intact.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::block::{Block, END_BLOCK, FILE_HEADER_BYTES, FORMAT_VERSION, FileHeader, MAGIC, MUST_UNDERSTAND};
use crate::catalog::{Catalog, IndexEntry, Source};
use crate::codec::table::decode_rows;
use crate::error::Decoded;
use crate::{ArgumentBlock, Call, Definitions, EVENT_TABLES, Event, Integrity, OpenError, Table};

/// How far into a file without our header to look for a block, before calling the file foreign.
const RECOVERY_BYTES: u64 = 1 << 20;

/// An open recording. Blocks can be read from many threads at once.
///
/// A block that turns out to be damaged reads as empty and is counted, so ask for [`Reader::integrity`] last.
pub struct Reader {
    source: Source,
    catalog: Catalog,
    definitions: Definitions,
    /// Indices into the catalog.
    unreadable: Mutex<BTreeSet<usize>>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        // Checked before opening, which would block on a pipe.
        match fs::metadata(path)?.file_type() {
            kind if kind.is_dir() => return Err(OpenError::Folder),
            kind if !kind.is_file() => return Err(OpenError::NotAFile),
            _ => {}
        }
        Self::from_file(File::open(path)?)
    }

    /// For a plain file that may have no name, such as one that was just converted from another format.
    pub fn from_file(mut file: File) -> Result<Self, OpenError> {
        file.rewind()?;
        let source = Source { length: file.metadata()?.len(), file };
        let catalog = catalog(&source)?;
        let essential = |block: &&Block| block.flags & MUST_UNDERSTAND != 0;
        if let Some(block) = catalog.blocks.iter().filter(essential).find(|block| !is_known(block.table)) {
            return Err(OpenError::UnknownBlock(block.table));
        }
        let mut reader = Self { source, catalog, definitions: Definitions::default(), unreadable: Mutex::default() };
        reader.definitions = reader.read_definitions();
        Ok(reader)
    }

    pub fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    /// Every block that was found, in file order.
    pub fn blocks(&self) -> &[Block] {
        &self.catalog.blocks
    }

    pub fn blocks_of<T: Event>(&self) -> impl Iterator<Item = &Block> {
        self.blocks().iter().filter(|block| block.table == T::ID)
    }

    pub fn rows<T: Event>(&self, block: &Block) -> Vec<T> {
        assert_eq!(block.table, T::ID, "the block is not of table {}", T::NAME);
        self.decode(block, |payload| decode_rows(payload, block.rows)).unwrap_or_default()
    }

    pub fn calls_with_arguments(&self, block: &Block) -> (Vec<Call>, ArgumentBlock) {
        assert_eq!(block.table, Call::ID, "the block holds no calls");
        let decoded = self.decode(block, |payload| {
            let calls = decode_rows(payload, block.rows)?;
            let arguments = ArgumentBlock::decode(payload, &calls)?;
            Ok((calls, arguments))
        });
        decoded.unwrap_or_default()
    }

    /// Checks a block's checksums without decoding it, so that [`Reader::integrity`] speaks for it too.
    pub fn verify(&self, block: &Block) {
        self.decode(block, |_| Ok(()));
    }

    /// What is missing, as far as the file's framing and the blocks read so far show.
    pub fn integrity(&self) -> Integrity {
        let mut integrity = self.catalog.integrity;
        for &index in self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let block = &self.catalog.blocks[index];
            integrity.damaged_bytes += block.end().min(self.source.length).saturating_sub(block.offset);
            integrity.lost_blocks += 1;
            integrity.lost_events = integrity.lost_events.saturating_add(block.events());
        }
        integrity
    }

    fn decode<T>(&self, block: &Block, decode: impl FnOnce(&[u8]) -> Decoded<T>) -> Option<T> {
        let decoded = self.source.payload(block).and_then(|payload| decode(&payload).ok());
        if decoded.is_none()
            && let Ok(index) = self.catalog.blocks.binary_search_by_key(&block.offset, |known| known.offset)
        {
            self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).insert(index);
        }
        decoded
    }

    fn read_definitions(&self) -> Definitions {
        let mut copies = BTreeMap::<u32, Vec<&Block>>::new();
        for block in self.blocks() {
            if Definitions::TABLES.iter().any(|table| table.0 == block.table) {
                copies.entry(block.original).or_default().push(block);
            } else if matches!(block.table, END_BLOCK | IndexEntry::ID) {
                self.verify(block);
            }
        }
        // In the order of the originals, since later rows replace earlier ones.
        let mut definitions = Definitions::default();
        for copies in copies.values() {
            let mut loaded = false;
            for block in copies {
                let load =
                    |payload: &[u8]| if loaded { Ok(()) } else { definitions.load(block.table, payload, block.rows) };
                loaded |= self.decode(block, load).is_some();
            }
        }
        definitions
    }
}

fn is_known(table: u16) -> bool {
    matches!(table, END_BLOCK | IndexEntry::ID)
        || Definitions::TABLES.iter().chain(EVENT_TABLES).any(|known| known.0 == table)
}

fn catalog(source: &Source) -> Result<Catalog, OpenError> {
    let mut start = Vec::new();
    (&source.file).take(64).read_to_end(&mut start)?;
    if let Some(header) = FileHeader::parse(&start) {
        return match header.version {
            ..=FORMAT_VERSION => Ok(source.catalog(header.file_id)),
            version => Err(OpenError::TooNew(version)),
        };
    }
    if start.is_empty() {
        return Err(OpenError::Empty);
    }
    let has_magic = start.iter().zip(MAGIC).all(|(found, expected)| *found == expected);
    if has_magic && start.len() < FILE_HEADER_BYTES {
        return Err(OpenError::CutInHeader(source.length));
    }
    // An archive can hold a recording's bytes as they are, and should be named for what it is.
    let foreign = OpenError::foreign(&start);
    let recognised = !has_magic && !matches!(foreign, OpenError::Foreign(""));
    let first = source.block_at(FILE_HEADER_BYTES as u64);
    match first.or_else(|| if recognised { None } else { source.search(0, RECOVERY_BYTES, None) }) {
        Some(block) => {
            let mut catalog = source.catalog(block.file_id);
            catalog.integrity.damaged_bytes += FILE_HEADER_BYTES as u64;
            Ok(catalog)
        }
        None if has_magic => Err(OpenError::Unrecoverable),
        None => Err(foreign),
    }
}
