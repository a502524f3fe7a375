//! Replays in a child process, so that whatever ends it, on any of the driver's threads, the call can be named.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::Relaxed};

use gpuscope_api::gl;

/// The latest call that was begun.
pub struct Position {
    call: AtomicU64,
    /// One more than its index, or zero.
    function: AtomicUsize,
}

static UNWATCHED: Position = Position { call: AtomicU64::new(0), function: AtomicUsize::new(0) };
static POSITION: AtomicPtr<Position> = AtomicPtr::new((&raw const UNWATCHED).cast_mut());

pub fn position() -> &'static Position {
    // SAFETY: it points to a static, or to a mapping that is never removed.
    unsafe { &*POSITION.load(Relaxed) }
}

impl Position {
    #[inline(always)]
    pub fn set(&self, call: u64, function: usize) {
        self.call.store(call, Relaxed);
        self.function.store(function + 1, Relaxed);
    }

    pub fn clear(&self) {
        self.function.store(0, Relaxed);
    }

    pub fn get(&self) -> Option<(u64, &'static str)> {
        let function = self.function.load(Relaxed).checked_sub(1)?;
        Some((self.call.load(Relaxed), gl::function(function)?.name))
    }
}

/// How the child ended.
pub struct Ending {
    pub status: ExitStatus,
    /// The number and function of the latest call, unless the replay had not begun or was over.
    pub call: Option<(u64, &'static str)>,
}

/// Returns `None` in the process that should replay, and later the ending in the one that waited. The caller must have
/// only one thread. Under a debugger there is no child, so that a crash stops where it happens.
pub fn fork() -> io::Result<Option<Ending>> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if status.lines().filter_map(|line| line.strip_prefix("TracerPid:")).any(|pid| pid.trim() != "0") {
        return Ok(None);
    }
    let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: it makes a new mapping, whose zeros are a valid `Position`.
    match unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Position>(), access, sharing, -1, 0) } {
        libc::MAP_FAILED => return Err(io::Error::last_os_error()),
        shared => POSITION.store(shared.cast(), Relaxed),
    }
    // SAFETY: the process has one thread, and the other calls take no pointer but to the status.
    unsafe {
        // If it were ignored, the child's status would be lost.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let parent = libc::getpid();
        let child = libc::fork();
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if libc::getppid() != parent {
                libc::_exit(1);
            }
            // Rust's handlers would let the first of these pass, if it was sent and not caused.
            libc::signal(libc::SIGSEGV, libc::SIG_DFL);
            libc::signal(libc::SIGBUS, libc::SIG_DFL);
            return Ok(None);
        }
        let mut status = 0;
        while child < 0 || libc::waitpid(child, &mut status, 0) < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(Some(Ending { status: ExitStatus::from_raw(status), call: position().get() }))
    }
}

impl Ending {
    /// What went wrong, unless the child has spoken for itself.
    pub fn failure(&self) -> Option<String> {
        const CRASHES: [(i32, &str); 6] = [
            (libc::SIGSEGV, "SIGSEGV"),
            (libc::SIGBUS, "SIGBUS"),
            (libc::SIGABRT, "SIGABRT"),
            (libc::SIGILL, "SIGILL"),
            (libc::SIGFPE, "SIGFPE"),
            (libc::SIGTRAP, "SIGTRAP"),
        ];
        let place = self.call.map(|(call, function)| format!("at call {call}, {function}"));
        let Some(signal) = self.status.signal() else {
            return Some(format!("the replay ended {} ({})", place?, self.status));
        };
        let place = place.unwrap_or("outside any call".into());
        Some(match CRASHES.iter().find(|crash| crash.0 == signal) {
            Some((_, name)) => format!("the driver crashed with {name} {place}; to see where, run this under gdb"),
            None => format!("the replay was ended by signal {signal} {place}"),
        })
    }
}
