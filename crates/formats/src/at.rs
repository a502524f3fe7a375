use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

/// Reads a file from a place of its own, so that many can share it.
pub struct At<'a> {
    file: &'a File,
    pub offset: u64,
}

impl<'a> At<'a> {
    pub fn new(file: &'a File, offset: u64) -> Self {
        Self { file, offset }
    }
}

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The kernel calls such an offset invalid, but it is only one more that lies past the end.
        let count = if self.offset >> 62 == 0 { self.file.read_at(buffer, self.offset)? } else { 0 };
        self.offset += count as u64;
        Ok(count)
    }
}
