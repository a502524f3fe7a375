//! The system calls.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};

use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};

/// What an event watches.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    /// On any CPU.
    Thread(u32),
    /// Whatever runs there.
    Cpu(u32),
    /// A thread, while it is on that CPU.
    ThreadOn(u32, u32),
}

pub fn open(mut attributes: perf_event_attr, target: Target, leader: Option<&File>) -> io::Result<File> {
    let (pid, cpu) = match target {
        Target::Thread(tid) => (tid as i32, -1),
        Target::Cpu(cpu) => (-1, cpu as i32),
        Target::ThreadOn(tid, cpu) => (tid as i32, cpu as i32),
    };
    attributes.size = size_of::<perf_event_attr>() as u32;
    let leader = leader.map_or(-1, File::as_raw_fd);
    // SAFETY: the attributes are as long as they say. They hold no pointer that the kernel writes through.
    let descriptor = unsafe { perf_event_open(&mut attributes, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC.into()) };
    // SAFETY: the descriptor is new, and nothing else owns it.
    checked(descriptor).map(|descriptor| unsafe { File::from_raw_fd(descriptor) })
}

pub fn switch(event: &File, is_on: bool) -> io::Result<()> {
    let request = if is_on { ioctls::ENABLE } else { ioctls::DISABLE };
    // SAFETY: both take two integers.
    checked(unsafe { request(event.as_raw_fd(), 0) }).map(drop)
}

/// Sends an event's records to the ring of another on the same CPU.
pub fn redirect(event: &File, to: &File) -> io::Result<()> {
    // SAFETY: it takes two integers.
    checked(unsafe { ioctls::SET_OUTPUT(event.as_raw_fd(), to.as_raw_fd()) }).map(drop)
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
