//! `--callgrind`: runs the command under Valgrind, whose instrumentation the probe switches on for the chosen frames.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::{Error, linkage};

pub struct Callgrind {
    folder: PathBuf,
    /// KCachegrind's dialog lists names that begin so. Each process adds its pid.
    prefix: String,
}

impl Callgrind {
    pub fn find() -> Result<Self, Error> {
        linkage::locate("valgrind".as_ref()).ok_or(Error::NoValgrind)?;
        let folder = std::env::current_dir().map_err(|source| Error::System { action: "find this folder", source })?;
        Ok(Self { folder, prefix: format!("callgrind.out.{}.", std::process::id()) })
    }

    pub fn wrap(&self, command: &[OsString]) -> Vec<OsString> {
        // In full, since a child may start in another folder.
        let path = self.folder.join(&self.prefix);
        let escaped = path.as_os_str().as_bytes().split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
        let output = OsString::from_vec([b"--callgrind-out-file=", &*escaped, b"%p"].concat());
        let options = "valgrind --quiet --tool=callgrind --instr-atstart=no --trace-children=yes";
        options.split(' ').map(OsString::from).chain([output, "--".into()]).chain(command.iter().cloned()).collect()
    }

    /// The files of the processes that reached the frames. Those of all others hold nothing, and are removed.
    pub fn profiles(&self) -> Vec<PathBuf> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let ours = names.filter(|name| name.as_bytes().starts_with(self.prefix.as_bytes())).map(PathBuf::from);
        let (empty, mut profiles): (Vec<_>, Vec<_>) =
            ours.partition(|name| has_counted_nothing(&self.folder.join(name)));
        empty.iter().for_each(|name| _ = fs::remove_file(self.folder.join(name)));
        // That of a process that still runs, or was killed, is there but has no size.
        profiles.retain(|name| fs::metadata(self.folder.join(name)).is_ok_and(|file| file.len() > 0));
        profiles.sort();
        profiles
    }
}

fn has_counted_nothing(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| BufReader::new(file).lines().map_while(Result::ok).any(|line| line == "totals: 0"))
}
