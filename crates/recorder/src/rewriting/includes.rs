//! The files that a program includes, as its driver found them. A twin made from other text would give other results.
//!
//! A program is rewritten at its first launch, when its headers may have been changed or removed. So those that can be
//! found without a preprocessor are copied at its build, and any other must be older than that.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use gpuscope_instrument::Refusal;
use gpuscope_ring::instrument::{Build, Code, Unit};
use rustc_hash::FxHashSet;

use super::lock;

const LARGEST_BYTES: u64 = 32 << 20;
/// Of all copies. Later builds must do without.
const MOST_BYTES: usize = 64 << 20;
const MOST_FILES_OF_A_BUILD: usize = 4096;

/// A file's text, and the Unix times between which it is known to have had that.
struct Version {
    text: String,
    since: u64,
    until: u64,
}

impl Version {
    /// `None` if there is no such file.
    fn read(path: &Path) -> Option<Result<Self, String>> {
        path.is_file().then_some(())?;
        let file = std::fs::OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
        let mut bytes = Vec::new();
        (&file).take(LARGEST_BYTES + 1).read_to_end(&mut bytes).ok()?;
        if bytes.len() as u64 > LARGEST_BYTES {
            return Some(Err(format!("{} is larger than {} MiB", path.display(), LARGEST_BYTES >> 20)));
        }
        let metadata = file.metadata().ok()?;
        let since = (metadata.ctime().max(0) as u64).saturating_mul(1_000_000_000) + metadata.ctime_nsec() as u64;
        Some(Ok(Self { text: String::from_utf8_lossy(&bytes).into_owned(), since, until: u64::MAX }))
    }

    fn held_at(&self, time: u64) -> bool {
        (self.since..=self.until).contains(&time)
    }
}

/// With the size of their texts.
#[derive(Default)]
pub struct Copies(Mutex<(BTreeMap<PathBuf, Vec<Version>>, usize)>);

impl Copies {
    /// Of whatever an `#include` with a plain name could mean, in a unit that has just been compiled.
    pub fn take(&self, unit: &Unit) {
        let Code::Source { text } = &unit.code else { return };
        let own = folder_of(unit);
        let searched = Vec::from_iter(include_folders(&unit.options).map(|folder| own.join(folder)));
        let candidates = |text: &str, beside: &Path| -> Vec<_> {
            let folders = || searched.iter().map(PathBuf::as_path).chain([own, beside]);
            included_names(text).flat_map(|name| folders().map(move |folder| folder.join(name))).collect()
        };
        let texts = unit.headers.iter().map(|(_, header)| header).chain([text]);
        let mut due: Vec<_> = texts.flat_map(|text| candidates(&String::from_utf8_lossy(text), own)).collect();
        let mut seen = FxHashSet::default();
        while let Some(path) = due.pop().filter(|_| seen.len() < MOST_FILES_OF_A_BUILD) {
            if seen.insert(path.clone())
                && let Some(Ok(version)) = Version::read(&path)
                && version.held_at(unit.compiled_at)
            {
                due.extend(candidates(&version.text, path.parent().unwrap_or(own)));
                self.keep(path, Version { until: unit.compiled_at, ..version });
            }
        }
    }

    fn keep(&self, path: PathBuf, version: Version) {
        let (files, bytes) = &mut *lock(&self.0);
        let is_same = |known: &&mut Version| known.since == version.since && known.text == version.text;
        if let Some(known) = files.get_mut(&path).into_iter().flatten().find(is_same) {
            known.until = known.until.max(version.until);
        } else if *bytes + version.text.len() <= MOST_BYTES {
            *bytes += version.text.len();
            files.entry(path).or_default().push(version);
        }
    }

    fn at(&self, path: &Path, time: u64) -> Option<String> {
        lock(&self.0).0.get(path)?.iter().find(|version| version.held_at(time)).map(|version| version.text.clone())
    }
}

/// The text of a file that SPIR-V names. A module can name any file, so only what looks like source is taken.
pub fn named_source(unit: &Unit, name: &str) -> Option<String> {
    const ENDINGS: &str = "cl clcpp c cc cpp cxx h hh hpp hxx comp glsl hlsl hlsli slang wgsl";
    let path = folder_of(unit).join(name);
    ENDINGS.split(' ').find(|&ending| path.extension() == Some(ending.as_ref()))?;
    Some(Version::read(&path)?.ok()?.text)
}

fn folder_of(unit: &Unit) -> &Path {
    Path::new(OsStr::from_bytes(&unit.folder))
}

fn include_folders(options: &str) -> impl Iterator<Item = &str> {
    let after_flags = options.split("-I").skip(1).map(str::trim_start);
    after_flags.filter_map(|rest| rest.strip_prefix('"').map_or(rest.split(' ').next(), |rest| rest.split('"').next()))
}

fn included_names(text: &str) -> impl Iterator<Item = &str> {
    let directives =
        text.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include"));
    directives.filter_map(|rest| rest.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next())
}

/// For one build.
pub struct Includes<'a> {
    units: &'a [Unit],
    copies: &'a Copies,
    doubt: OnceLock<String>,
}

impl<'a> Includes<'a> {
    pub fn of(build: &'a Build, copies: &'a Copies) -> Self {
        Self { units: &build.units, copies, doubt: OnceLock::new() }
    }

    /// The rewriter does not say which unit wants it, so the units must not disagree.
    pub fn read(&self, name: &str) -> Option<String> {
        let found = Vec::from_iter(self.units.iter().filter_map(|unit| self.read_for(unit, name)));
        let mut texts = found.iter().flatten();
        let doubt = match texts.next() {
            Some(text) if texts.all(|other| other == text) => return Some(text.clone()),
            Some(_) => format!("its parts were compiled with different texts of {name}"),
            None => found.into_iter().find_map(Result::err)?,
        };
        _ = self.doubt.set(doubt);
        None
    }

    fn read_for(&self, unit: &Unit, name: &str) -> Option<Result<String, String>> {
        let path = folder_of(unit).join(name);
        let unchanged = |version: Version| match version.held_at(unit.compiled_at) {
            true => Ok(version.text),
            false => Err(format!("{} has changed since the program was built", path.display())),
        };
        self.copies.at(&path, unit.compiled_at).map(Ok).or_else(|| Some(Version::read(&path)?.and_then(unchanged)))
    }

    /// After the last read.
    pub fn check(&self) -> Result<(), Refusal> {
        self.doubt.get().map_or(Ok(()), |doubt| Err(Refusal::new(doubt)))
    }
}
