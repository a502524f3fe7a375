//! Files in memory, and the tar archive of them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::output;

#[derive(Clone, Default)]
pub struct Tree(pub BTreeMap<String, File>);

#[derive(Clone)]
pub struct File {
    pub content: Vec<u8>,
    mode: u32,
}

impl Tree {
    pub fn add(&mut self, path: &str, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), File { content: content.into(), mode: 0o644 });
    }

    pub fn add_program(&mut self, path: &str, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), File { content: content.into(), mode: 0o755 });
    }

    /// Adds a file, or a folder with all that it holds.
    pub fn copy(&mut self, source: &Path, path: &str) -> Result<()> {
        if !source.is_dir() {
            self.add(path, fs::read(source).with_context(|| format!("cannot read {}", source.display()))?);
            return Ok(());
        }
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            self.copy(&entry.path(), &format!("{path}/{}", entry.file_name().display()))?;
        }
        Ok(())
    }

    pub fn under(self, folder: &str) -> Self {
        Self(self.0.into_iter().map(|(path, file)| (format!("{folder}/{path}"), file)).collect())
    }

    /// A `.tar.gz` of the folder `top`. It does not depend on the user or the umask, nor on the time where
    /// `SOURCE_DATE_EPOCH` is set.
    pub fn archive(&self, top: &str) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        for (path, file) in &self.0 {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().context("a file has no name")?)?;
            fs::write(&path, &file.content)?;
            fs::set_permissions(&path, Permissions::from_mode(file.mode))?;
        }
        let mut tar = Command::new("tar");
        tar.args(["--create", "--file=-", "--use-compress-program=gzip -9n", "--format=gnu", "--sort=name"]);
        tar.args(["--owner=root:0", "--group=root:0", "--mode=u=rwX,go=rX,a-s"]);
        tar.args(std::env::var("SOURCE_DATE_EPOCH").map(|seconds| format!("--mtime=@{seconds}")));
        output(tar.arg(top).current_dir(&folder))
    }
}
