use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {}: {}", .program.display(), launch_problem(.program, .source))]
    Launch { program: OsString, source: io::Error },
    #[error("cannot use the output name {}: {problem}", .pattern.display())]
    BadPattern { pattern: OsString, problem: String },
    #[error("{} exists; add --force to replace it, or choose another name with -o", .0.display())]
    OutputExists(PathBuf),
    #[error("{} is a folder; give -o the name of a file in it", .0.display())]
    OutputIsFolder(PathBuf),
    #[error("{} is the command's own output too; give -o the name of a file", .0.display())]
    OutputIsStdout(PathBuf),
    #[error("cannot create {}: {source}; choose another place with -o", .path.display())]
    CannotCreate { path: PathBuf, source: io::Error },
    #[error(
        "cannot write {}: {source}. Recording has stopped and the program runs on; what was written is readable. {}",
        .path.display(),
        if .source.kind() == io::ErrorKind::BrokenPipe { "Its reader has gone" } else { "Make room, or choose another place with -o" }
    )]
    CannotWrite { path: PathBuf, source: io::Error },
    #[error(
        "cannot unpack the probe: {0}; set XDG_CACHE_HOME to a folder where programs can be written and run, with \
         no space or colon in its path"
    )]
    Unpack(#[source] io::Error),
    #[error("--callgrind needs Valgrind, which is not on the PATH; on Debian or Ubuntu: sudo apt install valgrind")]
    NoValgrind,
    #[error(transparent)]
    NotRunning(#[from] gpuscope_system::processes::NotRunning),
    #[error("cannot {action}: {source}")]
    System { action: &'static str, source: io::Error },
}

impl Error {
    /// As a shell's for a command that cannot be run, and otherwise the status of a wrapper that failed.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Launch { source, .. } if source.kind() == io::ErrorKind::NotFound => 127,
            Self::Launch { .. } => 126,
            _ => 125,
        }
    }
}

fn launch_problem(program: &OsString, source: &io::Error) -> String {
    let (is_path, here) = (program.as_encoded_bytes().contains(&b'/'), std::path::Path::new(program));
    match source.kind() {
        io::ErrorKind::NotFound if is_path && here.exists() => "its interpreter or dynamic loader was not found".into(),
        io::ErrorKind::NotFound if here.is_file() => {
            format!("command not found; did you mean ./{}?", program.display())
        }
        io::ErrorKind::NotFound if !is_path => "command not found".into(),
        io::ErrorKind::PermissionDenied if here.is_dir() => "it is a folder".into(),
        io::ErrorKind::PermissionDenied => "permission denied; is it executable?".into(),
        _ => source.to_string(),
    }
}
