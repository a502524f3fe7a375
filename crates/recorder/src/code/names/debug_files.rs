//! Finds debug information that is kept apart from its program, where `gdb` would. Nothing is downloaded.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::cache;
use crate::code::elf::Elf;
use crate::code::modules::below;

const FOLDER: &str = "/usr/lib/debug";

/// By its build id, or by the name in `.gnu_debuglink`.
pub fn find(elf: &Elf, path: &Path, root: &Path) -> Option<(Elf, PathBuf)> {
    let (link, folder) = (elf.data(".gnu_debuglink").unwrap_or_default(), path.parent()?);
    let folders = [folder.into(), folder.join(".debug"), below(FOLDER.as_ref(), folder)];
    let linked = split(&link).into_iter().flat_map(|(name, _)| folders.iter().map(move |folder| folder.join(name)));
    let belongs = |debug: &Elf| match (&elf.build_id, &debug.build_id) {
        (Some(ours), Some(theirs)) => ours == theirs,
        _ => link.last_chunk().is_some_and(|&sum| debug.checksum() == Some(u32::from_ne_bytes(sum))),
    };
    let tells_more = |debug: &Elf| debug.section(".debug_info").or(debug.section(".symtab")).is_some();
    let paths = elf.build_id.iter().flat_map(|id| by_build_id(id)).chain(linked.filter(|linked| linked != path));
    first(paths, root, |debug| tells_more(debug) && belongs(debug))
}

/// The file into which `dwz` has moved what a package's debug files share.
pub fn find_shared(debug: &Elf, path: &Path, root: &Path) -> Option<Elf> {
    let link = debug.data(".gnu_debugaltlink")?;
    let (name, id) = split(&link)?;
    let paths = by_build_id(id).chain([path.canonicalize().ok()?.parent()?.join(name)]);
    first(paths, root, |shared| shared.build_id.as_deref() == Some(id)).map(|(shared, _)| shared)
}

fn split(link: &[u8]) -> Option<(&OsStr, &[u8])> {
    let end = link.iter().position(|&byte| byte == 0)?;
    Some((OsStr::from_bytes(&link[..end]), &link[end + 1..]))
}

/// In a distribution's package, or among what `debuginfod-find` and `gdb` have fetched.
fn by_build_id(id: &[u8]) -> impl Iterator<Item = PathBuf> + use<> {
    let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let packaged = hex.split_at_checked(2).map(|(head, rest)| format!("{FOLDER}/.build-id/{head}/{rest}.debug").into());
    packaged.into_iter().chain(cache::base().map(|cache| cache.join(format!("debuginfod_client/{hex}/debuginfo"))))
}

/// Looks among our own files, and then among the program's, which may be in a container.
fn first(paths: impl Iterator<Item = PathBuf>, root: &Path, fits: impl Fn(&Elf) -> bool) -> Option<(Elf, PathBuf)> {
    let mut paths = paths.flat_map(|path| [path.clone(), below(root, &path)]);
    paths.find_map(|path| Some((Elf::open(&path).filter(&fits)?, path)))
}
