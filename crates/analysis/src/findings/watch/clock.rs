/// How much time a union of spans has covered. The spans come in order of their start.
#[derive(Default, Clone, Copy)]
pub struct Clock {
    pub covered: u64,
    pub until: u64,
}

impl Clock {
    #[inline]
    pub fn add(&mut self, start: u64, end: u64) {
        self.covered += end.saturating_sub(start.max(self.until));
        self.until = self.until.max(end);
    }

    /// No span so far may start after `time`, and none that is to come before it.
    #[inline]
    pub fn at(&self, time: u64) -> u64 {
        self.covered.saturating_sub(self.until.saturating_sub(time))
    }
}
