//! Tells a signal for the recorder from one for its whole process group, which the command has had already.
//!
//! Nothing in a signal says which it is. So an idle helper stays in the group with its signals held, and is asked
//! whether it got the same one.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use libc::c_int;

use super::signals;

/// A group's members, or a batch system's processes, get their signals one after another.
const STRAGGLE: Duration = Duration::from_millis(20);
/// Not ours, or `pkill gpuscope` would look like a signal for the whole group.
const NAME: &std::ffi::CStr = c"signal-witness";

/// The helper ends when this is dropped, or when the recorder dies.
pub struct Witness(UnixStream);

impl Witness {
    pub fn spawn() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(STRAGGLE * 50))?;
        // SAFETY: with no flags this is `fork` without a signal at exit, which hides the helper from `wait`. The
        // caller has one thread, so the copy is consistent.
        match unsafe { libc::syscall(libc::SYS_clone, 0usize, 0usize, 0usize, 0usize, 0usize) } {
            0 => {
                drop(ours);
                serve(theirs)
            }
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok(Self(ours)),
        }
    }

    pub fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        self.0.write_all(&[signal as u8]).and_then(|()| self.0.read_exact(&mut answer)).is_ok() && answer == [1]
    }
}

fn serve(mut recorder: UnixStream) -> ! {
    rename();
    // SAFETY: nothing here uses the standard streams, and whoever reads them must not wait for this process.
    (0..3).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let mut signal = [0];
    while recorder.read_exact(&mut signal).is_ok() {
        let got = signals::take([signal[0].into()], STRAGGLE).is_some();
        _ = recorder.write_all(&[got.into()]);
    }
    // SAFETY: it leaves without running the recorder's destructors.
    unsafe { libc::_exit(0) }
}

fn rename() -> Option<()> {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, NAME.as_ptr()) };
    // Fields 48 and 49 bound the command line. The second field ends at the last parenthesis.
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let mut fields = status.rsplit_once(')')?.1.split_whitespace().skip(48 - 3).map(str::parse::<usize>);
    let (start, end) = (fields.next()?.ok()?, fields.next()?.ok()?);
    let length = end.checked_sub(start).filter(|&length| length > NAME.count_bytes())?;
    // SAFETY: the kernel put the command line there, on this process's own stack, and nothing reads it any more.
    let command_line = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
    command_line.fill(0);
    command_line[..NAME.count_bytes()].copy_from_slice(NAME.to_bytes());
    Some(())
}
