use std::io;
use std::path::PathBuf;

/// It ends the replay.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has no OpenGL calls, and only those can be replayed")]
    NoCalls,
    #[error(
        "it was recorded without the data that its calls point to; record it again with: gpuscope record --replayable \
         -- COMMAND"
    )]
    NotReplayable,
    #[error("it has OpenGL calls of several processes: {0}; choose one with --pid")]
    SeveralProcesses(String),
    #[error("it has no OpenGL calls of pid {0}, but of {1}")]
    NoSuchProcess(u32, String),
    #[error("EGL is not installed ({0}); on Debian or Ubuntu, run: sudo apt install libegl1 libgl1-mesa-dri")]
    NoEgl(#[from] libloading::Error),
    #[error(
        "EGL has no driver that works without a display; install your GPU's, or one for the CPU: sudo apt install \
         libegl-mesa0 libgl1-mesa-dri"
    )]
    NoDisplay,
    #[error("the recorder's probe is not loaded; to profile a replay, use --profile")]
    NoProbe,
    #[error("call {call}, {function}: {fault}")]
    Call { call: u64, function: String, fault: Fault },
    #[error("it has no frame {wanted}: {}", frames(*.count))]
    NoSuchFrame { wanted: u64, count: u64 },
    #[error("cannot {verb} {}", .path.display())]
    Image { verb: &'static str, path: PathBuf, source: io::Error },
}

fn frames(count: u64) -> String {
    match count {
        0 => "the program never swapped buffers".into(),
        _ => format!("its last whole frame is {}", count - 1),
    }
}

/// Why one call cannot be made.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub Box<str>);

pub type Checked<T> = Result<T, Fault>;

macro_rules! fault {
    ($($message:tt)+) => { $crate::error::Fault(format!($($message)+).into()) };
}
pub(crate) use fault;
