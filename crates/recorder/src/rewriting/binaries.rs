//! What each binary that a program has read was built from. Programs keep their binaries between runs, so we keep this.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gpuscope_instrument::Refusal;
use gpuscope_ring::Wire;
use gpuscope_ring::instrument::{Build, Code, Unit};
use rustc_hash::FxHashMap;

use super::lock;
use crate::cache;

/// In memory, and again on disk, where the oldest files go first.
const MOST_BYTES: usize = 64 << 20;
const UNKNOWN: &str = "its program was made from a binary, and no recording with --instrument has seen its source. Empty \
                       the program's cache of binaries (for pyopencl set PYOPENCL_NO_CACHE=1, and for hashcat remove \
                       its kernels folder), and record again";

pub struct Binaries {
    folder: Option<PathBuf>,
    /// Encoded, by the binary's hash. They serve where the folder cannot be written.
    unsaved: Mutex<FxHashMap<u64, Vec<u8>>>,
}

impl Binaries {
    /// `cache` is where the user's programs keep their caches.
    pub fn below(cache: Option<&Path>) -> Self {
        let folder = cache.and_then(|base| cache::private_folder(base).ok());
        // The encoding is not promised between releases.
        let folder = folder.map(|ours| ours.join(concat!("sources-", env!("CARGO_PKG_VERSION"))));
        Self { folder, unsaved: Mutex::default() }
    }

    /// `build` has been resolved.
    pub fn remember(&self, binary: u64, build: &Build) {
        let bytes = build.encode();
        if self.save(binary, &bytes).is_none() {
            let mut unsaved = lock(&self.unsaved);
            if unsaved.values().map(Vec::len).sum::<usize>() + bytes.len() > MOST_BYTES {
                unsaved.clear();
            }
            unsaved.insert(binary, bytes);
        }
    }

    /// The same build, with each binary replaced by what it was built from.
    pub fn resolve(&self, Build { units, mut link_options }: Build) -> Result<Build, Refusal> {
        let mut resolved = Vec::new();
        for unit in units {
            if let Unit { code: Code::Binary { binary }, .. } = unit {
                let origin = self.recall(binary).ok_or(Refusal::new(UNKNOWN))?;
                link_options = link_options.or(origin.link_options);
                resolved.extend(origin.units);
            } else {
                resolved.push(unit);
            }
        }
        Ok(Build { units: resolved, link_options })
    }

    fn recall(&self, binary: u64) -> Option<Build> {
        let unsaved = lock(&self.unsaved).get(&binary).cloned();
        Build::decode(&unsaved.or_else(|| zstd::decode_all(fs::File::open(self.path(binary)?).ok()?).ok())?)
    }

    fn path(&self, binary: u64) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{binary:016x}")))
    }

    fn save(&self, binary: u64, bytes: &[u8]) -> Option<()> {
        let mut packer = zstd::Encoder::new(Vec::new(), 1).ok()?;
        packer.include_checksum(true).and_then(|()| packer.write_all(bytes)).ok()?;
        cache::write(&self.path(binary)?, &packer.finish().ok()?).ok()?;
        self.prune(MOST_BYTES as u64);
        Some(())
    }

    fn prune(&self, mut room: u64) -> Option<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().next_multiple_of(4096), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(self.folder.as_ref()?).ok()?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        for (_, bytes, path) in files.into_iter().rev() {
            if bytes > room {
                _ = fs::remove_file(path);
            }
            room = room.saturating_sub(bytes);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::{Duration, SystemTime};

    use super::*;

    fn build(code: Code) -> Build {
        Build::of(Unit { code, ..Unit::default() })
    }

    #[test]
    fn the_newest_sources_outlast_a_run_and_a_damaged_one_is_unknown() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Binaries::below(Some(folder.path()));
        let source = |binary| build(Code::Source { text: format!("kernel {binary}").into() });
        for binary in 0..4 {
            open().remember(binary, &source(binary));
            let file = fs::File::open(open().path(binary).unwrap()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(binary)).unwrap();
        }
        open().prune(3 * 4096);
        fs::write(open().path(2).unwrap(), "damaged").unwrap();
        let found = [0, 1, 2, 3].map(|binary| open().resolve(build(Code::Binary { binary })).ok());
        assert_eq!(found, [None, Some(source(1)), None, Some(source(3))]);
    }

    #[test]
    fn a_folder_that_others_can_write_is_neither_believed_nor_written() {
        let (cache, source) = (tempfile::tempdir().unwrap(), build(Code::Source { text: "kernel".into() }));
        let open = || Binaries::below(Some(cache.path()));
        let allow =
            |mode| fs::set_permissions(cache.path().join("gpuscope"), fs::Permissions::from_mode(mode)).unwrap();
        let known = || [1, 2].map(|binary| open().resolve(build(Code::Binary { binary })).is_ok());
        open().remember(1, &source);
        allow(0o777);
        open().remember(2, &source);
        assert_eq!(known(), [false, false]);
        allow(0o700);
        assert_eq!(known(), [true, false]);
    }

    #[test]
    fn without_a_folder_sources_last_for_the_run() {
        let (binaries, source) = (Binaries::below(None), build(Code::Source { text: "kernel".into() }));
        binaries.remember(7, &source);
        assert_eq!(binaries.resolve(build(Code::Binary { binary: 7 })), Ok(source));
    }
}
