//! One file of a recording.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek};
use std::sync::{Mutex, PoisonError};

use crate::block::{Block, END_BLOCK, FILE_HEADER_BYTES, FORMAT_VERSION, FileHeader, MAGIC, MUST_UNDERSTAND};
use crate::catalog::{Catalog, IndexEntry, Source};
use crate::error::Decoded;
use crate::job::Shift;
use crate::{Definitions, EVENT_TABLES, Integrity, OpenError, Table};

/// How far into a file without our header to look for a block, before calling the file foreign.
const RECOVERY_BYTES: u64 = 1 << 20;
/// The memory of a file's definitions: so much for each of its bytes, beyond a first allowance. No fixed limit would
/// do, since nothing bounds the distinct names and stacks of a long run.
const DEFINITION_GROWTH: u64 = 4096;
const DEFINITION_ALLOWANCE: u64 = 64 << 20;

pub struct Part {
    /// Only among the files of a job.
    pub name: Option<String>,
    pub ranks: Vec<u32>,
    pub(crate) shift: Option<Shift>,
    source: Source,
    catalog: Catalog,
    /// Indices into the catalog.
    unreadable: Mutex<BTreeSet<usize>>,
}

impl Part {
    pub(crate) fn open(mut file: File) -> Result<Self, OpenError> {
        file.rewind()?;
        let source = Source { length: file.metadata()?.len(), file };
        let catalog = catalog(&source)?;
        let essential = |block: &&Block| block.flags & MUST_UNDERSTAND != 0;
        if let Some(block) = catalog.blocks.iter().filter(essential).find(|block| !is_known(block.table)) {
            return Err(OpenError::UnknownBlock(block.table));
        }
        Ok(Self { name: None, ranks: Vec::new(), shift: None, source, catalog, unreadable: Mutex::default() })
    }

    pub(crate) fn joined(self, name: String, ranks: Vec<u32>, shift: Shift) -> Self {
        Self { name: Some(name), ranks, shift: Some(shift), ..self }
    }

    /// A file that is read alone holds every rank.
    pub fn holds(&self, rank: u32) -> bool {
        self.name.is_none() || self.ranks.contains(&rank)
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.catalog.blocks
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

    /// Of the block at this offset.
    pub(crate) fn decode<T>(&self, offset: u64, decode: impl FnOnce(&[u8]) -> Decoded<T>) -> Option<T> {
        let index = self.blocks().binary_search_by_key(&offset, |known| known.offset).ok()?;
        // Blocks that each claimed the rest of the file would have it read once for each.
        let room = self.blocks().get(index + 1).map_or(self.source.length, |next| next.offset);
        let block = Some(&self.blocks()[index]).filter(|block| block.end() <= room);
        let decoded = block.and_then(|block| decode(&self.source.payload(block)?).ok());
        if decoded.is_none() {
            self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).insert(index);
        }
        decoded
    }

    pub(crate) fn read_definitions(&self) -> Result<Definitions, OpenError> {
        let mut copies = BTreeMap::<u32, Vec<&Block>>::new();
        for block in self.blocks() {
            if Definitions::TABLES.iter().any(|table| table.0 == block.table) {
                copies.entry(block.original).or_default().push(block);
            } else if matches!(block.table, END_BLOCK | IndexEntry::ID) {
                self.decode(block.offset, |_| Ok(()));
            }
        }
        // In the order of the originals, since later rows replace earlier ones.
        let limit = self.source.length.saturating_mul(DEFINITION_GROWTH).saturating_add(DEFINITION_ALLOWANCE);
        let (mut definitions, mut room) = (Definitions::default(), Some(limit));
        for copies in copies.values() {
            let mut loaded = false;
            for block in copies {
                let load = |payload: &[u8]| {
                    if loaded { Ok(()) } else { definitions.load(block.table, payload, block.rows, &mut room) }
                };
                loaded |= self.decode(block.offset, load).is_some();
                room.ok_or(OpenError::TooManyDefinitions(limit))?;
            }
        }
        Ok(definitions)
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
    let recognised = !has_magic && !matches!(foreign, OpenError::Foreign(OpenError::OF_NO_KNOWN_KIND));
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
