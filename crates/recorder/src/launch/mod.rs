//! Starts the command, passes signals on to it, and learns how it ended.

mod child;
mod signals;
mod witness;

use std::io;

use rustix::process::{Resource, Rlimit, getpid, getrlimit, set_child_subreaper, setrlimit};

pub use self::child::{Child, Exit};
pub use self::signals::Signals;

/// Makes the command's orphans our children, and not those of `init`.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// perf needs one for each event and each CPU or thread. Returns the limit as it was, which a command must get back.
pub fn allow_many_descriptors() -> Rlimit {
    let before = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: before.maximum, ..before });
    before
}
