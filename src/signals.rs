//! Putting things in order before a signal ends the process.

use std::sync::Arc;
use std::{io, process, thread};

use gpuscope_system::Node;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// `tidy` runs on a thread of its own, since the others may be stuck in a driver or a full pipe.
pub fn before_ending(tidy: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // As under `nohup`.
    let ignored = Node::root("/proc/self/status").field("SigIgn").and_then(|bits| u64::from_str_radix(&bits, 16).ok());
    let is_heeded = |signal: &i32| ignored.unwrap_or(0) >> (signal - 1) & 1 == 0;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(is_heeded))?;
    let wait = move || {
        let Some(signal) = signals.forever().next() else { return };
        tidy();
        // A container's first process cannot die of its own signal.
        if process::id() != 1 {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        process::exit(128 + signal);
    };
    thread::Builder::new().spawn(wait).map(drop)
}

/// Past the limit on a file's size the write fails too, and its error says more than the signal.
pub fn survive_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}
