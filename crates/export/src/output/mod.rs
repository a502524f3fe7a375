//! Where an export goes. It is written aside and renamed, so that its name holds either all of it or what it held before.

mod aside;
mod background;
mod folder;
mod inputs;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

pub use self::aside::abandon;
use self::aside::{Aside, Parents};
pub use self::background::Background;
pub use self::folder::Folder;
use self::inputs::{Inputs, identity};

#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it exists; add --force to replace it, or give -o another name")]
    Exists,
    #[error("it is the input, or a part of it; give -o another name")]
    IsInput,
    #[error("it would lie in the input folder, and be taken for one of its traces; give -o a name outside it")]
    JoinsInput,
    #[error("the input {0} lies in it; give -o another name")]
    HoldsInput(PathBuf),
    #[error("it is a folder, and this format is one file; give -o a file's name")]
    IsFolder,
    #[error("it is not a folder, and this format is several files; give -o the name of a new folder")]
    IsNoFolder,
    #[error("it is a link to something that does not exist; remove it, or give -o another name")]
    Dangling,
    #[error("it is the current folder, or holds it; give -o the name of a new folder")]
    HoldsCurrentFolder,
    #[error("it holds {0}, which no export wrote, so not even --force replaces it; give -o the name of a new folder")]
    Foreign(PathBuf),
}

/// What the user asked for.
pub struct Destination<'a> {
    pub path: &'a Path,
    pub force: bool,
    /// The files and folders that are read, which nothing may replace.
    pub inputs: &'a [PathBuf],
}

/// One file, a pipe or a device. Dropping it removes what was written aside.
pub struct OutputFile {
    pub writer: Background,
    aside: Option<(Aside, Parents)>,
}

impl Destination<'_> {
    /// `is_trace` is for a format that can be an input again.
    pub fn file(&self, is_trace: bool) -> Result<OutputFile, OutputError> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let found = if self.is_dash() { Some(stdout.metadata()?) } else { self.existing()? };
        match &found {
            Some(found) if found.is_dir() => Err(OutputError::IsFolder),
            Some(found) if found.is_file() && Inputs(self.inputs).include(found) => Err(OutputError::IsInput),
            Some(found) if identity(found) == identity(&stdout.metadata()?) => {
                Ok(OutputFile { writer: Background::new(stdout), aside: None })
            }
            Some(found) if found.file_type().is_fifo() || found.file_type().is_char_device() => {
                Ok(OutputFile { writer: Background::new(OpenOptions::new().write(true).open(self.path)?), aside: None })
            }
            Some(found) if !found.is_file() => Err(io::Error::other("it is a disk or a socket").into()),
            Some(_) if !self.force => Err(OutputError::Exists),
            None if self.path.as_os_str().as_bytes().ends_with(b"/") => Err(OutputError::IsFolder),
            _ => {
                let (target, parents) = self.target(found.is_some())?;
                if is_trace && target.parent().is_some_and(|folder| Inputs(self.inputs).name(folder)) {
                    return Err(OutputError::JoinsInput);
                }
                let (aside, file) = Aside::file(target, found.is_some())?;
                Ok(OutputFile { writer: Background::new(file), aside: Some((aside, parents)) })
            }
        }
    }

    pub fn folder(&self) -> Result<Folder, OutputError> {
        let found = self.existing()?;
        if self.is_dash() || found.as_ref().is_some_and(|found| !found.is_dir()) {
            return Err(OutputError::IsNoFolder);
        }
        let (target, parents) = self.target(found.is_some())?;
        if found.is_some() {
            if let Some(input) = Inputs(self.inputs).below(&target) {
                return Err(OutputError::HoldsInput(input.into()));
            }
            if std::env::current_dir().is_ok_and(|current| current.starts_with(&target)) {
                return Err(OutputError::HoldsCurrentFolder);
            }
        }
        Folder::new(target, parents, self.force)
    }

    fn is_dash(&self) -> bool {
        self.path == Path::new("-")
    }

    fn existing(&self) -> Result<Option<fs::Metadata>, OutputError> {
        match fs::metadata(self.path) {
            Ok(found) => Ok(Some(found)),
            // Without a trailing slash, which would have the link followed.
            Err(_) if self.path.components().as_path().is_symlink() => Err(OutputError::Dangling),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The name that the export gets. A link stays, and what it points at is replaced.
    fn target(&self, exists: bool) -> Result<(PathBuf, Parents), OutputError> {
        if exists {
            return Ok((self.path.canonicalize()?, Parents::default()));
        }
        let path = std::path::absolute(self.path)?;
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        let parents = Parents::create(parent)?;
        let target = parent.canonicalize()?.join(name);
        // A path such as `new/../old` leads somewhere only now that `new` exists.
        if target.symlink_metadata().is_ok() { Err(OutputError::Exists) } else { Ok((target, parents)) }
    }
}

impl OutputFile {
    /// Gives the finished file its name.
    pub fn keep(mut self) -> Result<(), OutputError> {
        self.writer.flush()?;
        if self.aside.is_some() {
            settle(self.writer.file())?;
        }
        let Some((aside, parents)) = self.aside else { return Ok(()) };
        aside.keep_file()?;
        parents.keep();
        Ok(())
    }
}

/// Network file systems report a full disk only when the data is sent. Local ones have done so at the write, and waiting
/// for their disk can take longer than the export.
fn settle(file: &File) -> io::Result<()> {
    /// The magic numbers of ext4, XFS, Btrfs, tmpfs and overlayfs.
    const LOCAL: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630];
    let is_local = rustix::fs::fstatfs(file).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)));
    if is_local { Ok(()) } else { file.sync_data() }
}
