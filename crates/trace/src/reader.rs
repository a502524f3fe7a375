//! Reads a recording, or as much of it as is intact. The files of a job's ranks read as one.

use std::fs::{self, File};
use std::path::Path;

use crate::codec::table::{decode_rows, visit_rows};
use crate::error::Decoded;
use crate::job::Shifted;
use crate::part::Part;
use crate::{ArgumentBlock, Block, Call, Definitions, Event, Integrity, OpenError, Table};

/// An open recording. Blocks can be read from many threads at once.
///
/// A block that turns out to be damaged reads as empty and is counted, so ask for [`Reader::integrity`] last.
pub struct Reader {
    pub(crate) parts: Vec<Part>,
    /// With the times and ids of the whole.
    pub(crate) blocks: Vec<Block>,
    pub(crate) definitions: Definitions,
    /// A file of the job could not be opened.
    pub(crate) lacks_part: bool,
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
    pub fn from_file(file: File) -> Result<Self, OpenError> {
        let part = Part::open(file)?;
        Ok(Self {
            definitions: part.read_definitions()?,
            blocks: part.blocks().into(),
            parts: vec![part],
            lacks_part: false,
        })
    }

    pub fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    /// Every block that was found, in file order.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn blocks_of<T: Event>(&self) -> impl Iterator<Item = &Block> {
        self.blocks().iter().filter(|block| block.table == T::ID)
    }

    pub fn rows<T: Event>(&self, block: &Block) -> Vec<T> {
        assert_eq!(block.table, T::ID, "the block is not of table {}", T::NAME);
        let mut rows = self.decode(block, |payload| decode_rows(payload, block.rows)).unwrap_or_default();
        self.shift(block, &mut rows);
        rows
    }

    /// Spares the memory of [`Reader::rows`]. If the block is damaged it says `false`, and what was visited is void.
    #[inline]
    pub fn visit<T: Event>(&self, block: &Block, mut visit: impl FnMut(&T)) -> bool {
        assert_eq!(block.table, T::ID, "the block is not of table {}", T::NAME);
        let shifted = |mut row: T| {
            self.shift(block, std::slice::from_mut(&mut row));
            visit(&row)
        };
        self.decode(block, |payload| visit_rows(payload, block.rows, shifted)).is_some()
    }

    pub fn calls_with_arguments(&self, block: &Block) -> (Vec<Call>, ArgumentBlock) {
        assert_eq!(block.table, Call::ID, "the block holds no calls");
        let decoded = self.decode(block, |payload| {
            let calls = decode_rows(payload, block.rows)?;
            let arguments = ArgumentBlock::decode(payload, &calls)?;
            Ok((calls, arguments))
        });
        let (mut calls, mut arguments) = decoded.unwrap_or_default();
        self.shift(block, &mut calls);
        arguments.shift = self.parts[block.part].shift.as_ref().map(|shift| shift.values);
        (calls, arguments)
    }

    /// Checks a block's checksums without decoding it, so that [`Reader::integrity`] speaks for it too.
    pub fn verify(&self, block: &Block) {
        self.decode(block, |_| Ok(()));
    }

    /// What is missing, as far as the files' framing and the blocks read so far show.
    pub fn integrity(&self) -> Integrity {
        self.parts
            .iter()
            .map(Part::integrity)
            .fold(Integrity { cut_short: self.lacks_part, ..Integrity::default() }, Integrity::and)
    }

    /// Its files.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub(crate) fn decode<T>(&self, block: &Block, decode: impl FnOnce(&[u8]) -> Decoded<T>) -> Option<T> {
        self.parts[block.part].decode(block.offset, decode)
    }

    fn shift<T: Shifted>(&self, block: &Block, rows: &mut [T]) {
        if let Some(shift) = &self.parts[block.part].shift {
            rows.iter_mut().for_each(|row| row.shift(shift));
        }
    }
}
