//! Starts the command, passes signals on to it, and learns how it ended.

mod child;
mod signals;
mod witness;

use std::io;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getpid, getrlimit, set_child_subreaper, setrlimit};

pub use self::child::{Child, Exit};
pub use self::signals::Signals;

/// Makes the command's orphans our children, and not those of `init`.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// As this process got it, if it has been raised since.
static DESCRIPTOR_LIMIT: OnceLock<Rlimit> = OnceLock::new();

/// perf needs one for each event and each CPU or thread. A command still starts with the old limit.
pub fn allow_many_descriptors() {
    let before = *DESCRIPTOR_LIMIT.get_or_init(|| getrlimit(Resource::Nofile));
    _ = setrlimit(Resource::Nofile, Rlimit { current: before.maximum, ..before });
}

fn restore_descriptor_limit() {
    _ = DESCRIPTOR_LIMIT.get().map(|&limit| setrlimit(Resource::Nofile, limit));
}
