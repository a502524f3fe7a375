//! Names and creates the recording's file, and never harms one that exists.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

/// What `%h`, `%p` and `%r` stand for.
pub struct Names<'a> {
    pub host: &'a str,
    pub pid: u32,
    pub rank: Option<u32>,
}

/// A file that is removed again unless the command starts.
pub struct Output {
    pub path: PathBuf,
    state: State,
}

enum State {
    New(TempPath),
    /// Written beside the file that it will replace.
    Replacing(TempPath, PathBuf),
    Device,
}

impl Output {
    /// The first free name of `PROGRAM.scope`, `PROGRAM.1.scope` and so on, with host and rank in a parallel job.
    pub fn named_after(program: &OsStr, names: &Names) -> Result<(Self, File), Error> {
        let mut stem = Path::new(program).file_name().unwrap_or("gpuscope".as_ref()).to_owned();
        if let Some(rank) = names.rank {
            stem.push(format!(".{}.{rank}", names.host));
        }
        for number in 0u64.. {
            let mut name = stem.clone();
            name.push(if number == 0 { ".scope".into() } else { format!(".{number}.scope") });
            match Self::create(name.into(), false) {
                Err(Error::OutputExists(_) | Error::OutputIsFolder(_)) => {}
                created => return created,
            }
        }
        unreachable!("a folder cannot hold that many files")
    }

    pub fn from_pattern(pattern: &OsStr, names: &Names, force: bool) -> Result<(Self, File), Error> {
        let path = PathBuf::from(expand(pattern, names, |name| std::env::var_os(name))?);
        if path.as_os_str().as_bytes().ends_with(b"/") {
            return Err(Error::OutputIsFolder(path));
        }
        if path == Path::new("-") || is_stdout(&path) {
            return Err(Error::OutputIsStdout(path));
        }
        // A plain file in the way is named better by the attempt to create the output.
        match path.parent().map(fs::create_dir_all) {
            Some(Err(source)) if source.kind() != io::ErrorKind::AlreadyExists => {
                Err(Error::CannotCreate { path, source })
            }
            _ => Self::create(path, force),
        }
    }

    fn create(path: PathBuf, force: bool) -> Result<(Self, File), Error> {
        let created = match fs::metadata(&path).map(|found| found.file_type()) {
            Ok(kind) if kind.is_dir() => return Err(Error::OutputIsFolder(path)),
            // Our signals are held, so waiting for a pipe's reader could not be interrupted.
            Ok(kind) if kind.is_char_device() || kind.is_fifo() => open_device(&path).map(|file| (State::Device, file)),
            Ok(kind) if kind.is_file() && force => replace(&path),
            Err(_) if force && path.is_symlink() => Err(io::Error::other("it is a link to a file that does not exist")),
            _ => OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)
                .and_then(|file| Ok((State::New(TempPath::try_from_path(&path)?), file))),
        };
        match created {
            Ok((state, file)) => Ok((Self { path, state }, file)),
            Err(source) if source.kind() == io::ErrorKind::AlreadyExists && !force => Err(Error::OutputExists(path)),
            Err(source) => Err(Error::CannotCreate { path, source }),
        }
    }

    /// The command has started, so the file is there to stay.
    pub fn keep(self) -> io::Result<()> {
        match self.state {
            State::New(file) => file.keep().map(drop).map_err(io::Error::from),
            State::Replacing(file, old) => file.persist(old).map_err(io::Error::from),
            State::Device => Ok(()),
        }
    }
}

/// Anyone may share `/dev/null`.
fn is_stdout(path: &Path) -> bool {
    let files = [path, "/dev/stdout".as_ref(), "/dev/null".as_ref()];
    let [output, stdout, null] = files.map(|path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino())));
    output.is_some() && output == stdout && output != null
}

fn open_device(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path);
    let has_no_reader = |error: &io::Error| error.raw_os_error() == Some(libc::ENXIO);
    let file =
        file.map_err(
            |error| if has_no_reader(&error) { io::Error::other("start the pipe's reader first") } else { error },
        )?;
    rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::empty())?;
    Ok(file)
}

fn replace(path: &Path) -> io::Result<(State, File)> {
    let old = path.canonicalize()?;
    let aside = tempfile::Builder::new().prefix(".gpuscope-").tempfile_in(old.parent().unwrap_or(&old))?;
    let (file, aside) = aside.into_parts();
    Ok((State::Replacing(aside, old), file))
}

fn expand(pattern: &OsStr, names: &Names, variable: impl Fn(&OsStr) -> Option<OsString>) -> Result<OsString, Error> {
    let refuse = |problem: String| Error::BadPattern { pattern: pattern.into(), problem };
    let (mut rest, mut path) = (pattern.as_bytes(), Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            path.push(byte);
            continue;
        }
        match rest.split_off_first() {
            Some(b'%') => path.push(b'%'),
            Some(b'h') => path.extend(names.host.bytes()),
            Some(b'p') => path.extend(names.pid.to_string().bytes()),
            // A program that runs alone is the only rank of its job.
            Some(b'r') => path.extend(names.rank.unwrap_or(0).to_string().bytes()),
            Some(b'q') => {
                let end = rest.iter().position(|&byte| byte == b'}').filter(|_| rest.starts_with(b"{"));
                let end = end.ok_or_else(|| refuse("%q needs a variable in braces, as in %q{USER}".into()))?;
                let name = OsStr::from_bytes(&rest[1..end]);
                let value = variable(name).ok_or_else(|| refuse(format!("the variable {} is not set", name.display())));
                path.extend(value?.as_bytes());
                rest = &rest[end + 1..];
            }
            _ => return Err(refuse("% must be followed by h, p, r, q{VAR} or %".into())),
        }
    }
    Ok(OsString::from_vec(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(pattern: &str) -> Result<OsString, String> {
        let names = Names { host: "node7", pid: 42, rank: Some(3) };
        expand(pattern.as_ref(), &names, |name| (name == "RUN").then(|| "a%hb".into())).map_err(|e| e.to_string())
    }

    #[test]
    fn patterns_expand_once() {
        assert_eq!(expanded("out/%h-%p.%r.%q{RUN}.100%%.scope").unwrap(), "out/node7-42.3.a%hb.100%.scope");
    }

    #[test]
    fn bad_patterns_name_their_fault() {
        for (pattern, fault) in
            [("%x", "followed by"), ("a%", "followed by"), ("%q{A", "braces"), ("%q{B}", "B is not set")]
        {
            assert!(expanded(pattern).unwrap_err().contains(fault), "{pattern}");
        }
    }
}
