//! Finds a file's blocks: through the closing index if it is intact, else by a scan that steps over damage.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::block::{BLOCK_HEADER_BYTES, Block, END_BLOCK, FILE_HEADER_BYTES, SYNC};
use crate::codec::table::{decode_rows, table};
use crate::{Integrity, Table};

table! {
    IndexEntry = 2, "index" {
        1 Delta offset: u64,
        2 Bytes header: Vec<u8>,
    }
}

impl From<&Block> for IndexEntry {
    fn from(block: &Block) -> Self {
        Self { offset: block.offset, header: block.header() }
    }
}

const END_BLOCK_BYTES: u64 = BLOCK_HEADER_BYTES as u64 + 8;
const SEARCH_BYTES: usize = 1 << 16;

pub struct Catalog {
    pub blocks: Vec<Block>,
    pub integrity: Integrity,
}

/// The bytes of a recording, as long as it was when it was opened.
pub struct Source {
    pub file: File,
    pub length: u64,
}

impl Source {
    /// A block's payload, if the block is intact. An unreadable sector counts as damage like any other.
    pub fn payload(&self, block: &Block) -> Option<Vec<u8>> {
        let mut bytes = vec![0; block.bytes() as usize];
        self.file.read_exact_at(&mut bytes, block.offset).ok()?;
        let intact = Block::parse(block.offset, &bytes) == Some(*block)
            && crc32fast::hash(&bytes[BLOCK_HEADER_BYTES..]) == block.payload_crc;
        bytes.drain(..BLOCK_HEADER_BYTES);
        intact.then_some(bytes)
    }

    pub fn block_at(&self, offset: u64) -> Option<Block> {
        let mut header = [0; BLOCK_HEADER_BYTES];
        self.file.read_exact_at(&mut header, offset).ok()?;
        Block::parse(offset, &header)
    }

    /// The first intact header that starts in `from..until`, and belongs to `file_id` if that is known.
    pub fn search(&self, mut from: u64, until: u64, file_id: Option<u64>) -> Option<Block> {
        let mut buffer = vec![0; SEARCH_BYTES + SYNC.len() - 1];
        while from < until.min(self.length) {
            let filled = buffer.len().min((self.length - from).try_into().unwrap_or(usize::MAX));
            if self.file.read_exact_at(&mut buffer[..filled], from).is_ok() {
                let markers = buffer[..filled].windows(SYNC.len()).zip(from..).filter(|(bytes, _)| *bytes == SYNC);
                let mut blocks = markers.filter_map(|(_, offset)| self.block_at(offset));
                if let Some(block) = blocks.find(|block| file_id.is_none_or(|id| id == block.file_id)) {
                    return Some(block);
                }
            }
            from += SEARCH_BYTES as u64;
        }
        None
    }

    pub fn catalog(&self, file_id: u64) -> Catalog {
        match self.indexed(file_id) {
            Some(blocks) => Catalog { blocks, integrity: Integrity::default() },
            None => self.scan(file_id),
        }
    }

    fn indexed(&self, file_id: u64) -> Option<Vec<Block>> {
        let end = self.block_at(self.length.checked_sub(END_BLOCK_BYTES)?).filter(|end| end.table == END_BLOCK)?;
        let last_part = self.block_at(u64::from_le_bytes(self.payload(&end)?.try_into().ok()?))?;
        // Gathered from the end backwards. The blocks must tile the file, which also bounds a hostile index.
        let mut blocks = vec![end];
        let prepend = |blocks: &mut Vec<Block>, block: Block| {
            let next = blocks.last()?;
            let fits = block.end() == next.offset && block.sequence.checked_add(1) == Some(next.sequence);
            (fits && block.file_id == file_id).then(|| blocks.push(block))
        };
        prepend(&mut blocks, last_part)?;
        while let Some(&part) = blocks.last().filter(|block| block.table == IndexEntry::ID) {
            if part.rows == 0 {
                return None;
            }
            for entry in decode_rows::<IndexEntry>(&self.payload(&part)?, part.rows).ok()?.iter().rev() {
                prepend(&mut blocks, Block::parse(entry.offset, &entry.header)?)?;
            }
        }
        blocks.reverse();
        (blocks[0].offset == FILE_HEADER_BYTES as u64 && blocks[0].sequence == 0).then_some(blocks)
    }

    fn scan(&self, file_id: u64) -> Catalog {
        let mut blocks = Vec::<Block>::new();
        let mut integrity = Integrity::default();
        let mut covered = FILE_HEADER_BYTES as u64;
        let mut search_from = covered;
        let (mut sequence, mut events) = (0, 0);
        loop {
            let adjacent = self.block_at(covered).filter(|block| block.file_id == file_id && covered >= search_from);
            let Some(block) = adjacent.or_else(|| self.search(search_from, u64::MAX, Some(file_id))) else { break };
            // Bytes may be missing from a block, so its stated end is not trusted in the search for the next.
            search_from = block.offset + 1;
            if u64::from(block.sequence) < sequence {
                continue;
            }
            integrity.damaged_bytes += block.offset.saturating_sub(covered);
            integrity.lost_blocks += u64::from(block.sequence) - sequence;
            integrity.lost_events = integrity.lost_events.saturating_add(block.events_before.saturating_sub(events));
            sequence = u64::from(block.sequence) + 1;
            events = block.events_before.saturating_add(block.events());
            covered = block.end();
            blocks.push(block);
        }
        integrity.damaged_bytes += self.length.saturating_sub(covered);
        integrity.cut_short = blocks.last().is_none_or(|last| last.table != END_BLOCK || last.end() > self.length);
        Catalog { blocks, integrity }
    }
}
