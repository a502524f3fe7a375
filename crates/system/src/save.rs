//! Writes what was read from a tree as a tree of its own, with the links that led there.

use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::tree::{Node, Seen};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Marks a saved tree, whose devices are not those of this machine's libraries.
const MARKER: &str = "doctor.json";

impl Node {
    /// Saves every file that was read below this remembering root, and `checks` beside them. Returns how many.
    pub fn save(&self, folder: &Path, checks: &[u8]) -> io::Result<usize> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join(MARKER), checks)?;
        let mut files = 0;
        for (path, seen) in self.seen() {
            let followed = if matches!(seen, Seen::Link) { path.parent().unwrap_or(&path) } else { &path };
            let Some(place) = self.copy_links(followed, folder)? else { continue };
            match seen {
                Seen::Folder => fs::create_dir_all(folder.join(place))?,
                Seen::Link => self.copy_link(&place.join(path.file_name().unwrap_or_default()), folder)?,
                Seen::File(bytes) => {
                    fs::create_dir_all(folder.join(place.parent().unwrap_or(&place)))?;
                    fs::write(folder.join(place), without_serial_numbers(&bytes))?;
                    files += 1;
                }
            }
        }
        Ok(files)
    }

    pub fn is_saved(&self) -> bool {
        !self.is_local() && self.at(MARKER).exists()
    }

    /// Whether it is a saved tree whose owner could not see every process.
    pub(crate) fn was_saved_in_part(&self) -> bool {
        self.is_saved() && self.at(MARKER).text().is_some_and(|text| text.contains(r#""processes_complete": false"#))
    }

    /// Copies the links on the way to `path`, and returns where they lead. `None` if that is outside the tree.
    fn copy_links(&self, path: &Path, folder: &Path) -> io::Result<Option<PathBuf>> {
        let (mut done, mut rest) = (PathBuf::new(), path.to_owned());
        let mut links = 0;
        loop {
            let mut components = rest.components();
            match components.next() {
                None => return Ok(Some(done)),
                Some(Component::Normal(name)) => done.push(name),
                Some(Component::CurDir) => {}
                Some(Component::ParentDir) if done.pop() => {}
                Some(_) => return Ok(None),
            }
            rest = components.as_path().to_owned();
            if let Ok(target) = fs::read_link(self.at(&done).path()) {
                links += 1;
                if links > MAX_LINKS || target.is_absolute() {
                    return Ok(None);
                }
                self.copy_link(&done, folder)?;
                done.pop();
                rest = target.join(rest);
            }
        }
    }

    fn copy_link(&self, path: &Path, folder: &Path) -> io::Result<()> {
        // Its process may have ended since.
        let Ok(target) = fs::read_link(self.at(path).path()) else { return Ok(()) };
        fs::create_dir_all(folder.join(path.parent().unwrap_or(path)))?;
        match symlink(target, folder.join(path)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            result => result,
        }
    }
}

/// KFD lists them among a device's properties.
fn without_serial_numbers(file: &[u8]) -> Vec<u8> {
    let is_serial = |line: &[u8]| line.starts_with(b"unique_id ") || line.starts_with(b"hive_id ");
    file.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_serial(line)).flatten().copied().collect()
}
