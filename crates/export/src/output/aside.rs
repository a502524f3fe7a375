//! A file or folder under a hidden name beside its target, which goes away unless it is kept.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tempfile::TempPath;

use super::OutputError;

const PREFIX: &str = ".gpuscope-";

/// What a signal must remove. Whoever creates or renames files holds the lock, so a signal never comes in between.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn hold_signals() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process removes unfinished exports first.
pub fn remove_on_signals() -> io::Result<()> {
    // What `nohup` or a shell made us ignore stays ignored.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let is_wanted = |signal: &i32| ignored.unwrap_or(0) >> (signal - 1) & 1 == 0;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ].into_iter().filter(is_wanted))?;
    let watch = move || {
        // Past the limit on a file's size the write fails too, and its error says more than the signal.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let unfinished = hold_signals();
            unfinished.iter().for_each(|path| remove(path));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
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
