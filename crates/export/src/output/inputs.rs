//! Tells whether an output would land on an input, whatever links lead to either.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// How far below an input folder a job's ranks may lie.
const DEPTH: usize = 3;

pub struct Inputs<'a>(pub &'a [PathBuf]);

pub fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

impl Inputs<'_> {
    pub fn include(&self, file: &Metadata) -> bool {
        let is_same = |path: &Path| fs::metadata(path).is_ok_and(|found| identity(&found) == identity(file));
        self.0.iter().any(|input| any_part(input, DEPTH, &is_same))
    }

    /// Whether this folder is one of them.
    pub fn name(&self, folder: &Path) -> bool {
        self.0.iter().any(|input| input.canonicalize().is_ok_and(|input| input == folder))
    }

    /// An input that lies in this folder, or has a link to something that does.
    pub fn below(&self, folder: &Path) -> Option<&Path> {
        let folder = identity(&fs::metadata(folder).ok()?);
        let is_folder = |path: &Path| fs::metadata(path).is_ok_and(|found| identity(&found) == folder);
        let is_below = |path: &Path| path.canonicalize().is_ok_and(|path| path.ancestors().any(is_folder));
        self.0.iter().map(PathBuf::as_path).find(|input| any_part(input, 1, &is_below))
    }
}

fn any_part(path: &Path, depth: usize, test: &impl Fn(&Path) -> bool) -> bool {
    let entries = || fs::read_dir(path).into_iter().flatten().flatten();
    test(path) || depth > 0 && entries().any(|entry| any_part(&entry.path(), depth - 1, test))
}
