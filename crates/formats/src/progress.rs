//! A bar on stderr, for a person who would otherwise wait without a sign.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);
const CELLS: usize = 20;

pub struct Progress {
    /// `None` without a terminal.
    due: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    pub fn start() -> Self {
        let is_wanted = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { due: is_wanted.then(|| Instant::now() + DELAY), is_shown: false }
    }

    pub fn show(&mut self, done: u64, total: u64) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            let percent = (u128::from(done.min(total)) * 100 / u128::from(total.max(1))) as usize;
            let bar = "#".repeat(percent * CELLS / 100);
            _ = io::stderr().write_all(format!("\rgpuscope: importing [{bar:CELLS$}] {percent:3}%").as_bytes());
            (self.due, self.is_shown) = (Some(Instant::now() + INTERVAL), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }
}
