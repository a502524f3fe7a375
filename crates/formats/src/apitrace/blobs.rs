//! Stores each distinct blob once.

use std::io::{Read, Seek, Write};

use gpuscope_trace::Blob;
use rustc_hash::FxHashMap;
use twox_hash::XxHash3_128;

use super::input::{Input, Parsed};
use crate::{ImportError, Output};

const PART_BYTES: u64 = 1 << 20;
/// Between this many and twice as many of the latest are remembered, so that memory does not grow with the trace.
const REMEMBERED: usize = 57_000;

#[derive(Default)]
pub struct BlobStore {
    recent: FxHashMap<u128, u64>,
    older: FxHashMap<u128, u64>,
    /// The next one, and a buffer for it.
    row: Blob,
}

impl BlobStore {
    /// Returns its id.
    pub fn read(&mut self, input: &mut Input, total_bytes: u64, writer: &mut Output) -> Parsed<u64> {
        let offsets = || (0..total_bytes).step_by(PART_BYTES as usize);
        let part_bytes = |offset: u64| PART_BYTES.min(total_bytes - offset) as usize;
        // Whether it is new shows only at its end, so a long one waits on disk.
        let spool = (total_bytes > PART_BYTES).then(tempfile::tempfile).transpose();
        let (mut spool, mut hash) = (spool.map_err(ImportError::Temporary)?, 0u128);
        for offset in offsets() {
            self.row.data.clear();
            input.bytes(part_bytes(offset), &mut self.row.data)?;
            let both = [hash, XxHash3_128::oneshot(&self.row.data)].map(u128::to_le_bytes);
            hash = XxHash3_128::oneshot(both.as_flattened());
            spool.iter_mut().try_for_each(|file| file.write_all(&self.row.data)).map_err(ImportError::Temporary)?;
        }
        if let Some(&id) = self.recent.get(&hash) {
            return Ok(id);
        }
        if let Some(&id) = self.older.get(&hash) {
            return Ok(self.remember(hash, id));
        }
        spool.iter_mut().try_for_each(Seek::rewind).map_err(ImportError::Temporary)?;
        for offset in offsets() {
            if let Some(file) = &mut spool {
                self.row.data.resize(part_bytes(offset), 0);
                file.read_exact(&mut self.row.data).map_err(ImportError::Temporary)?;
            }
            (self.row.total_bytes, self.row.offset) = (total_bytes, offset);
            writer.push(&self.row);
        }
        self.row.id += 1;
        Ok(self.remember(hash, self.row.id - 1))
    }

    fn remember(&mut self, hash: u128, id: u64) -> u64 {
        if self.recent.len() == REMEMBERED {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        self.recent.insert(hash, id);
        id
    }
}
