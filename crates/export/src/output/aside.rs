//! A file or folder under a hidden name beside its target, and the folders that lead there. They go away unless they are kept.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::OutputError;

const PREFIX: &str = ".gpuscope-";

/// What a signal must remove. Whoever creates or renames files holds the lock, so a signal never comes in between.
static UNFINISHED: Mutex<Unfinished> = Mutex::new(Unfinished { hidden: Vec::new(), parents: Vec::new() });

pub struct Unfinished {
    hidden: Vec<PathBuf>,
    parents: Vec<PathBuf>,
}

pub fn hold_signals() -> MutexGuard<'static, Unfinished> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end. It removes unfinished exports, and from then on no thread can create a file.
pub fn abandon() {
    let unfinished = hold_signals();
    unfinished.hidden.iter().for_each(|path| remove(path));
    remove_if_empty(&unfinished.parents);
    std::mem::forget(unfinished);
}

/// The folders that were missing on the way to a target, outermost first. It must be dropped after what lies in them.
#[derive(Default)]
pub struct Parents(Vec<PathBuf>);

impl Parents {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let mut made = Self::default();
        for path in Vec::from_iter(folder.ancestors().take_while(|path| !path.is_dir())).into_iter().rev() {
            let mut unfinished = hold_signals();
            match fs::create_dir(path) {
                // It ends in `..`, or another export has just made it.
                Err(_) if path.is_dir() => continue,
                result => result?,
            }
            unfinished.parents.push(path.into());
            made.0.push(path.into());
        }
        Ok(made)
    }

    pub fn keep(mut self) {
        hold_signals().parents.retain(|path| !self.0.contains(path));
        self.0.clear();
    }
}

impl Drop for Parents {
    fn drop(&mut self) {
        let mut unfinished = hold_signals();
        remove_if_empty(&self.0);
        unfinished.parents.retain(|path| !self.0.contains(path));
    }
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
        unfinished.hidden.push(path.clone());
        Ok((Self { path, target, may_replace }, file))
    }

    pub fn folder(target: PathBuf, may_replace: bool) -> io::Result<Self> {
        let mut unfinished = hold_signals();
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent(&target));
        let path = folder.map_err(plain)?.keep();
        unfinished.hidden.push(path.clone());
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
        unfinished.hidden.retain(|path| *path != self.path);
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

fn remove_if_empty(outermost_first: &[PathBuf]) {
    outermost_first.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
}
