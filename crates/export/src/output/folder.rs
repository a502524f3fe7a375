//! An export of several files. It lists them in a hidden file, so that `--force` deletes only what an export wrote.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::OutputError;
use super::aside::{Aside, Parents, hold_signals};

/// Spark, babeltrace and Trace Compass pass over hidden files.
const LIST: &str = ".gpuscope-export";

/// Dropping it removes what was written.
pub struct Folder {
    aside: Aside,
    parents: Parents,
    files: Mutex<Vec<String>>,
}

impl Folder {
    pub(super) fn new(target: PathBuf, parents: Parents, force: bool) -> Result<Self, OutputError> {
        check(&target, force)?;
        Ok(Self { aside: Aside::folder(target, force)?, parents, files: Mutex::default() })
    }

    /// A new private file at a relative path such as `calls/rank=0/part-0.parquet`, with the folders that lead to it.
    pub fn create(&self, name: &str) -> io::Result<File> {
        if name.contains('\n') || !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("{name:?} cannot name a file of an export")));
        }
        let path = self.aside.path.join(name);
        let _held = hold_signals();
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(&path))?;
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        self.files.lock().unwrap_or_else(PoisonError::into_inner).push(name.into());
        Ok(file)
    }

    /// Gives the finished folder its name.
    pub fn keep(self) -> Result<(), OutputError> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner).clone();
        files.push(LIST.into());
        self.create(LIST)?.write_all((files.join("\n") + "\n").as_bytes())?;
        files.iter().try_for_each(|name| super::settle(&File::open(self.aside.path.join(name))?))?;
        self.rename()?;
        self.parents.keep();
        Ok(())
    }

    fn rename(&self) -> Result<(), OutputError> {
        let Aside { path, target, may_replace } = &self.aside;
        // Again, since the export may have taken minutes.
        if !check(target, *may_replace)? {
            let _held = hold_signals();
            return Ok(fs::rename(path, target)?);
        }
        let old = Aside::folder(target.clone(), false)?;
        let _held = hold_signals();
        fs::rename(target, &old.path)?;
        Ok(fs::rename(path, target).inspect_err(|_| _ = fs::rename(&old.path, target))?)
    }
}

/// Whether an earlier export is in the way, and may be replaced.
fn check(target: &Path, force: bool) -> Result<bool, OutputError> {
    if !target.exists() || fs::read_dir(target)?.next().is_none() {
        return Ok(false);
    }
    let list = target.join(LIST);
    let list = if list.is_file() { fs::read_to_string(list)? } else { String::new() };
    let written: BTreeSet<_> = list.lines().flat_map(|name| Path::new(name).ancestors()).collect();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(target.join(&folder))? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            if !written.contains(name.as_path()) {
                return Err(OutputError::Foreign(name));
            }
            folders.extend(entry.file_type()?.is_dir().then_some(name));
        }
    }
    if force { Ok(true) } else { Err(OutputError::Exists) }
}
