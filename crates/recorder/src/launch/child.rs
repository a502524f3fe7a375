//! The command's process. It waits at a gate before `exec`, so that the recording can be named after its pid and is
//! ready before its first call.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};

use super::Signals;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(u8),
}

impl Exit {
    /// As a shell reports it.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        }
    }
}

pub struct Child {
    pid: Pid,
    /// Closing the gate unopened ends the child.
    gate: Option<(PipeWriter, PipeReader)>,
    pub exit: Option<Exit>,
    /// Whether any child of ours was still alive at the last look, adopted ones included.
    pub has_living_kin: bool,
}

impl Child {
    /// The calling process must have only one thread.
    pub fn fork(command: &[OsString], environment: &[(&str, OsString)], signals: &Signals) -> io::Result<Self> {
        let (mut gate, opener) = io::pipe()?;
        let (verdict, mut failure) = io::pipe()?;
        let mut process = Command::new(&command[0]);
        process.args(&command[1..]).envs(environment.iter().cloned());
        let inherited = signals.inherited();
        // SAFETY: the closure only makes system calls. With one thread, the child may do anything after `fork`.
        let pid = unsafe {
            process.pre_exec(move || {
                inherited.restore();
                super::restore_descriptor_limit();
                Ok(())
            });
            libc::fork()
        };
        if pid == 0 {
            drop(opener);
            if gate.read_exact(&mut [0]).is_ok() {
                let code = process.exec().raw_os_error().unwrap_or(libc::EINVAL);
                _ = failure.write_all(&code.to_ne_bytes());
            }
            // SAFETY: it leaves without running the parent's destructors.
            unsafe { libc::_exit(127) }
        }
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
        Ok(Self { pid, gate: Some((opener, verdict)), exit: None, has_living_kin: true })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Lets it run the command. The error is that of `exec`.
    pub fn start(&mut self) -> io::Result<()> {
        let Some((mut opener, mut verdict)) = self.gate.take() else { return Ok(()) };
        // If it was killed at the gate, `reap` will say so.
        _ = opener.write_all(&[1]);
        let mut code = [0; 4];
        match verdict.read_exact(&mut code) {
            Ok(()) => Err(io::Error::from_raw_os_error(i32::from_ne_bytes(code))),
            Err(_) => Ok(()),
        }
    }

    /// Collects every child that has ended, and tells of each one's pid.
    pub fn reap(&mut self, mut tell: impl FnMut(u32)) {
        loop {
            let ended = wait(WaitOptions::NOHANG);
            ended.iter().flatten().for_each(|(pid, _)| tell(pid.as_raw_pid() as u32));
            match ended {
                Ok(Some((pid, status))) if pid == self.pid && self.exit.is_none() => {
                    let code = status.exit_status().map(|code| Exit::Code(code as u8));
                    self.exit = code.or(status.terminating_signal().map(|signal| Exit::Signal(signal as u8)));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return,
                Err(_) => return self.has_living_kin = false,
            }
        }
    }
}
