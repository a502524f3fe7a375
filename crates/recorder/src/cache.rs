//! The folder for what outlasts a recording, which other recorders may be using at the same time.

use std::env;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Where this user's programs keep their caches.
pub fn base() -> Option<PathBuf> {
    folder_in("XDG_CACHE_HOME").or_else(|| Some(folder_in("HOME")?.join(".cache")))
}

pub fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Ours below `base`, if only this user can change it: what it holds is run in the program.
pub fn private_folder(base: &Path) -> io::Result<PathBuf> {
    let (folder, user) = (base.join("gpuscope"), rustix::process::geteuid().as_raw());
    // Under sudo the home may be another user's, who must not find root's files in it.
    if folder.ancestors().find_map(|path| fs::metadata(path).ok()).is_none_or(|nearest| nearest.uid() != user) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    create_folder(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    if is_private { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Makes the file and its folder. It appears whole, and whoever has an older one open keeps that.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Ok(write_aside(path, bytes)?.persist(path).map(drop)?)
}

/// Under a name that begins as the file's, so that one left behind is cleaned up with its kind.
pub fn write_aside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    create_folder(folder)?;
    let mut aside = NamedTempFile::with_prefix_in(name, folder)?;
    aside.write_all(bytes)?;
    Ok(aside)
}

fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
