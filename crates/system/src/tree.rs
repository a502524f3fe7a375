//! Files below a root, which is `/`, the host's tree in a container, or a saved one. Any of them may be missing.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

/// The largest real file, galcore's `database`, is far below this.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// What was found at a path.
#[derive(Debug, Clone)]
pub(crate) enum Seen {
    File(Vec<u8>),
    Link,
    Folder,
}

#[derive(Debug)]
struct Root {
    path: PathBuf,
    /// Kept only for [`Node::save`].
    seen: Option<Mutex<BTreeMap<PathBuf, Seen>>>,
}

/// A file or folder that need not exist.
#[derive(Debug, Clone)]
pub struct Node {
    root: Arc<Root>,
    path: PathBuf,
}

impl Node {
    pub fn root(path: impl Into<PathBuf>) -> Self {
        Self::new(Root { path: path.into(), seen: None })
    }

    /// A root that remembers everything that is read below it.
    pub fn remembering_root(path: impl Into<PathBuf>) -> Self {
        Self::new(Root { path: path.into(), seen: Some(Mutex::default()) })
    }

    fn new(root: Root) -> Self {
        Self { path: root.path.clone(), root: Arc::new(root) }
    }

    pub fn join(&self, relative: impl AsRef<Path>) -> Self {
        Self { root: self.root.clone(), path: self.path.join(relative) }
    }

    /// Another node of the same tree, by its path from the root.
    pub fn at(&self, relative: impl AsRef<Path>) -> Self {
        Self { root: self.root.clone(), path: self.root.path.join(relative) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path on the machine that the tree belongs to.
    pub fn own_path(&self) -> PathBuf {
        Path::new("/").join(self.path.strip_prefix(&self.root.path).unwrap_or(&self.path))
    }

    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Whether the tree is this process's own view of the machine.
    pub fn is_local(&self) -> bool {
        self.root.path == Path::new("/")
    }

    pub fn is_procfs(&self) -> bool {
        rustix::fs::statfs(&self.path).is_ok_and(|found| found.f_type == rustix::fs::PROC_SUPER_MAGIC)
    }

    pub fn is_sysfs(&self) -> bool {
        const SYSFS_MAGIC: rustix::fs::FsWord = 0x6265_6572;
        rustix::fs::statfs(&self.path).is_ok_and(|found| found.f_type == SYSFS_MAGIC)
    }

    pub fn exists(&self) -> bool {
        let found = fs::metadata(&self.path);
        if found.as_ref().is_ok_and(|found| found.is_dir()) {
            self.remember(|| Seen::Folder);
        }
        found.is_ok()
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.peek().inspect(|bytes| self.remember(|| Seen::File(bytes.clone())))
    }

    /// For what is not to be in a saved tree. It is empty if the file cannot be read.
    pub fn unsaved_text(&self) -> String {
        String::from_utf8_lossy(&self.peek().unwrap_or_default()).into_owned()
    }

    fn peek(&self) -> io::Result<Vec<u8>> {
        // A saved tree may hold anything, such as a pipe.
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(&self.path)?;
        // One read must get a whole attribute: each further one may ask the hardware again.
        let mut bytes = vec![0; 4096];
        let length = (&file).read(&mut bytes)?;
        bytes.truncate(length);
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(bytes)
    }

    /// Trimmed, and `None` if that leaves nothing.
    pub fn text(&self) -> Option<String> {
        let bytes = self.read().ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_matches(|c: char| c.is_ascii_whitespace() || ['\0', '\u{feff}'].contains(&c));
        (!text.is_empty()).then(|| text.into())
    }

    pub fn number<T: FromStr>(&self) -> Option<T> {
        self.text()?.parse().ok()
    }

    /// The value of a `KEY=value` line.
    pub fn property(&self, key: &str) -> Option<String> {
        self.text()?.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).map(String::from)
    }

    /// The value of a `Key: value` line, as in a process's `status`. The file is not saved.
    pub fn field(&self, key: &str) -> Option<String> {
        self.unsaved_text().lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().into()))
    }

    /// A link's text. It may dangle.
    pub fn link(&self) -> Option<PathBuf> {
        fs::read_link(&self.path).ok().inspect(|_| self.remember(|| Seen::Link))
    }

    /// In natural order: `card2` comes before `card10`.
    pub fn children(&self) -> Vec<Self> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut children: Vec<_> = entries.map(|entry| self.join(entry.file_name())).collect();
        children.sort_by_cached_key(|child| (child.name().len(), child.path.clone()));
        children
    }

    /// The children whose name is `prefix` and a number.
    pub fn numbered(&self, prefix: &str) -> Vec<Self> {
        let is_match = |child: &Self| child.name().strip_prefix(prefix).is_some_and(|n| n.parse::<u32>().is_ok());
        self.children().into_iter().filter(is_match).collect()
    }

    fn remember(&self, what: impl FnOnce() -> Seen) {
        if let Some(seen) = &self.root.seen
            && let Ok(relative) = self.path.strip_prefix(&self.root.path)
        {
            seen.lock().unwrap_or_else(PoisonError::into_inner).insert(relative.into(), what());
        }
    }

    pub(crate) fn seen(&self) -> BTreeMap<PathBuf, Seen> {
        self.root.seen.iter().flat_map(|seen| seen.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }
}
