//! Holds the recorder's signals back, so that they reach the command exactly once and never cut the file short.

use std::io;
use std::mem::zeroed;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use libc::{c_int, sigset_t};
use rustix::process::{Pid, getpgid, getpgrp};

use super::witness::Witness;

const PASSED_ON: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's start-up code, which ignores SIGPIPE and forgets what it was.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        SIGPIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), Relaxed);
    }
    note
};

/// The signal state that we started with, which the command must start with too.
#[derive(Clone, Copy)]
pub struct Inherited {
    mask: sigset_t,
    ignores_children: bool,
}

impl Inherited {
    pub fn restore(&self) {
        let action = |ignored| if ignored { libc::SIG_IGN } else { libc::SIG_DFL };
        // SAFETY: no handler is installed, and the mask is a valid set.
        unsafe {
            libc::signal(libc::SIGPIPE, action(SIGPIPE_WAS_IGNORED.load(Relaxed)));
            libc::signal(libc::SIGCHLD, action(self.ignores_children));
            libc::sigprocmask(libc::SIG_SETMASK, &self.mask, std::ptr::null_mut());
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Signal {
    number: c_int,
    /// The whole process group got it, as with Ctrl-C.
    reached_group: bool,
}

impl Signal {
    pub fn pass_to(self, pid: Pid) {
        if !(self.reached_group && getpgid(Some(pid)) == Ok(getpgrp())) {
            // SAFETY: it takes two integers.
            unsafe { libc::kill(pid.as_raw_pid(), self.number) };
        }
    }

    pub fn asks_to_stop(self) -> bool {
        match self.number {
            libc::SIGHUP => !is_ignored(libc::SIGHUP),
            number => [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].contains(&number),
        }
    }
}

pub struct Signals {
    inherited: Inherited,
    witness: Witness,
}

impl Signals {
    /// Call it first, and with only one thread: it forks a helper, which inherits whatever is open.
    pub fn hold() -> io::Result<Self> {
        // With SIGXFSZ held, a file past `ulimit -f` is an error like a full disk.
        let held = set(PASSED_ON.into_iter().chain([libc::SIGCHLD, libc::SIGXFSZ]));
        let mut mask = set([]);
        // SAFETY: both sets are valid. While SIGCHLD is ignored, the kernel would discard the command's status.
        let ignores_children = unsafe {
            libc::sigprocmask(libc::SIG_BLOCK, &held, &mut mask);
            libc::signal(libc::SIGCHLD, libc::SIG_DFL) == libc::SIG_IGN
        };
        Ok(Self { inherited: Inherited { mask, ignores_children }, witness: Witness::spawn()? })
    }

    pub fn inherited(&self) -> Inherited {
        self.inherited
    }

    /// Sleeps until a signal comes, a child ends or the time is up.
    pub fn wait(&mut self, timeout: Duration) -> Option<Signal> {
        let number = take(PASSED_ON.into_iter().chain([libc::SIGCHLD]), timeout).filter(|&n| n != libc::SIGCHLD)?;
        Some(Signal { number, reached_group: self.witness.also_got(number) })
    }
}

/// Waits for one of these held signals.
pub(super) fn take(signals: impl IntoIterator<Item = c_int>, timeout: Duration) -> Option<c_int> {
    // SAFETY: a timespec is plain integers, and the call only reads it and the set.
    let number = unsafe {
        let mut time: libc::timespec = zeroed();
        (time.tv_sec, time.tv_nsec) = (timeout.as_secs() as _, timeout.subsec_nanos() as _);
        libc::sigtimedwait(&set(signals), std::ptr::null_mut(), &time)
    };
    (number > 0).then_some(number)
}

fn set(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: a set is plain integers, and the calls write only to it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: an action is plain data, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
