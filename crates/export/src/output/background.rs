//! Writes on another thread. Copying into the kernel is a quarter of an export's time.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

const QUEUED_WRITES: usize = 2;

/// An error shows in a later write, or at the latest in `flush`.
pub struct Background {
    file: File,
    worker: Option<Worker>,
}

struct Worker {
    full: SyncSender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
    thread: JoinHandle<io::Result<()>>,
}

impl Background {
    pub fn new(file: File) -> Self {
        Self { file, worker: None }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    fn start(&self) -> io::Result<Worker> {
        let mut file = self.file.try_clone()?;
        let ((full, due), (done, empty)) = (mpsc::sync_channel::<Vec<u8>>(QUEUED_WRITES), mpsc::channel());
        let write = move || due.into_iter().try_for_each(|bytes| file.write_all(&bytes).map(|()| _ = done.send(bytes)));
        Ok(Worker { full, empty, thread: thread::Builder::new().spawn(write)? })
    }
}

impl Write for Background {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let worker = match self.worker.take() {
            Some(worker) => self.worker.insert(worker),
            None if bytes.len() < crate::WRITE_BYTES / 2 => return self.file.write(bytes),
            None => self.worker.insert(self.start()?),
        };
        let mut buffer = worker.empty.try_recv().unwrap_or_default();
        bytes.clone_into(&mut buffer);
        if worker.full.send(buffer).is_err() {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(Worker { full, thread, .. }) = self.worker.take() else { return Ok(()) };
        drop(full);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
