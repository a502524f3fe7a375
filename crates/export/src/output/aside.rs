//! A file or folder under a hidden name beside its target, which goes away unless it is kept.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::OutputError;

const PREFIX: &str = ".gpuscope-";

/// What a signal must remove. Whoever creates or renames files holds the lock, so a signal never comes in between.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn hold_signals() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end. It removes unfinished exports, and from then on no thread can create a file.
pub fn abandon() {
    let unfinished = hold_signals();
    unfinished.iter().for_each(|path| remove(path));
    std::mem::forget(unfinished);
}

pub struct Aside {
    pub path: PathBuf,
    pub target: PathBuf,
    pub may_replace: bool,
}

impl Aside {
    pub fn file(target: PathBuf, may_replace: bool) -> io::Result<(Self, File)> {
        let mut unfinished = hold_signals();
        let (file, path) =
            tempfile::Builder::new().prefix(PREFIX).tempfile_in(parent(&target)).map_err(plain)?.keep()?;
        unfinished.push(path.clone());
        Ok((Self { path, target, may_replace }, file))
    }

    pub fn folder(target: PathBuf, may_replace: bool) -> io::Result<Self> {
        let mut unfinished = hold_signals();
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent(&target));
        let path = folder.map_err(plain)?.keep();
        unfinished.push(path.clone());
        Ok(Self { path, target, may_replace })
    }

    pub fn keep_file(self) -> Result<(), OutputError> {
        let _held = hold_signals();
        let file = TempPath::try_from_path(&self.path)?;
        let kept = if self.may_replace { file.persist(&self.target) } else { file.persist_noclobber(&self.target) };
        kept.map_err(|failed| match failed.error.kind() {
            io::ErrorKind::AlreadyExists => OutputError::Exists,
            _ => failed.error.into(),
        })
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        let mut unfinished = hold_signals();
        remove(&self.path);
        unfinished.retain(|path| *path != self.path);
    }
}

fn parent(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// Without the hidden name, which means nothing to the user.
fn plain(error: io::Error) -> io::Error {
    error.kind().into()
}

fn remove(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}
