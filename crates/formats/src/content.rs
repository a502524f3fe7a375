//! What a file holds once it is unpacked, as a stream or as a file.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use crate::progress::Progress;
use crate::unpack::{self, Meter, Unpacked};
use crate::{Ending, ImportError, Result, START_BYTES, limits};

pub struct Content<'a> {
    /// Its first bytes, which reading gives again.
    pub start: Vec<u8>,
    /// Whether the packing was whole. It is known once all has been read.
    pub ending: Ending,
    pub path: &'a Path,
    file: &'a File,
    /// As it is on the disk.
    pub file_bytes: u64,
    unpacked: Unpacked<'a>,
    meter: Meter,
    /// How many bytes have been given out.
    position: u64,
    /// Met while reading the start, and kept until it is known whether this is a trace.
    failure: Option<io::Error>,
    progress: Progress,
}

impl<'a> Content<'a> {
    pub fn open(path: &'a Path, file: &'a File) -> Result<Self> {
        let (meter, mut start) = (Meter::default(), Vec::new());
        let mut unpacked = unpack::unpack(file, &meter)?;
        let failure = (&mut unpacked.bytes).take(START_BYTES).read_to_end(&mut start).err();
        let (file_bytes, progress) = (file.metadata()?.len(), Progress::start());
        let ending = Ending::Whole;
        Ok(Self { start, ending, path, file, file_bytes, unpacked, meter, position: 0, failure, progress })
    }

    /// For formats that are not read in order.
    pub fn file(&mut self) -> Result<File> {
        if self.unpacked.packing.is_none() {
            return Ok(self.file.try_clone()?);
        }
        let file = tempfile::tempfile().map_err(ImportError::Temporary)?;
        self.copy_to(&file)?;
        Ok(file)
    }

    /// For a library that opens files by name. An unpacked copy loses its name when `open` returns.
    pub fn open_by_name<T>(&mut self, open: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if self.unpacked.packing.is_none() {
            return open(self.path);
        }
        let file = tempfile::NamedTempFile::new().map_err(ImportError::Temporary)?;
        self.copy_to(file.as_file())?;
        open(file.path())
    }

    fn copy_to(&mut self, mut file: &File) -> Result<()> {
        let mut buffer = vec![0; 1 << 16];
        loop {
            match self.read(&mut buffer)? {
                0 => return Ok(()),
                count => file.write_all(&buffer[..count]).map_err(ImportError::Temporary)?,
            }
        }
    }
}

/// Its errors turn back into the [`ImportError`] that they hold.
impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match self.start.get(self.position as usize..) {
            Some(mut start @ [_, ..]) => start.read(buffer),
            _ if self.ending == Ending::Cut => Ok(0),
            _ => self.failure.take().map_or_else(|| self.unpacked.bytes.read(buffer), Err),
        };
        let count = match (read, self.unpacked.packing) {
            (Err(cause), Some(_)) if cause.kind() == ErrorKind::UnexpectedEof => {
                self.ending = Ending::Cut;
                0
            }
            (Err(cause), Some(packing)) => return Err(io::Error::other(ImportError::Unpacking { packing, cause })),
            (read, _) => read?,
        };
        self.position += count as u64;
        if self.position > limits::unpacked(self.meter.bytes()) {
            return Err(io::Error::other(ImportError::Bomb));
        }
        self.progress.show(self.meter.bytes(), self.file_bytes);
        Ok(count)
    }
}
