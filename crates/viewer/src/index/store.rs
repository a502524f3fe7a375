//! The index's bulk, in a temporary file with no name.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};

/// A wide view touches every segment's coarsest levels, so those stay in memory.
const HELD_BYTES: usize = 768;

pub struct Store {
    file: File,
    length: AtomicU64,
}

pub enum Stored {
    Held(Box<[u8]>),
    Written { offset: u64, length: u32 },
}

impl Store {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, length: AtomicU64::new(0) })
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Stored> {
        if bytes.len() <= HELD_BYTES {
            return Ok(Stored::Held(bytes.into()));
        }
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, offset)?;
        Ok(Stored::Written { offset, length: bytes.len() as u32 })
    }

    pub fn get<'a>(&self, stored: &'a Stored) -> Cow<'a, [u8]> {
        match *stored {
            Stored::Held(ref bytes) => Cow::Borrowed(bytes),
            Stored::Written { offset, length } => {
                let mut bytes = vec![0; length as usize];
                self.file.read_exact_at(&mut bytes, offset).expect("the index should read as it was written");
                bytes.into()
            }
        }
    }
}
