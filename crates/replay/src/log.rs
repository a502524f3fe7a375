//! Tells of the calls that went wrong. A program may make the same mistake in every frame, so each is told once.

use rustc_hash::FxHashSet;

use crate::Event;
use crate::error::Fault;

const MAX_WARNINGS: usize = 100;

pub struct Log<'a> {
    tell: &'a mut dyn FnMut(Event),
    told: FxHashSet<String>,
    pub skipped: u64,
    /// The warnings that were repeats, or past the limit.
    pub untold: u64,
}

impl<'a> Log<'a> {
    pub fn new(tell: &'a mut dyn FnMut(Event)) -> Self {
        Self { tell, told: FxHashSet::default(), skipped: 0, untold: 0 }
    }

    pub fn tell(&mut self, event: Event) {
        (self.tell)(event);
    }

    pub fn warn(&mut self, call: u64, function: &str, message: &str) {
        if self.told.len() < MAX_WARNINGS && self.told.insert(format!("{function} {message}")) {
            self.tell(Event::Warning { call, function, message });
        } else {
            self.untold += 1;
        }
    }

    pub fn skip(&mut self, call: u64, function: &str, fault: &Fault) {
        self.skipped += 1;
        self.warn(call, function, &format!("{fault}; skipped"));
    }
}
