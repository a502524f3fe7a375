//! What the recorder asks of the probe, and the words in which the graphics APIs report a device's time.

/// Fixed before the command starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    /// The first and the last frame that each process records.
    pub frames: [u64; 2],
    pub detail: Detail,
    /// The program runs under callgrind, which should count in those frames only.
    pub callgrind: bool,
    pub call_sites: bool,
    pub hash_transfers: bool,
    pub replayable: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            frames: [0, u64::MAX],
            detail: Detail::Frames,
            callgrind: false,
            call_sites: false,
            hash_transfers: false,
            replayable: false,
        }
    }
}

/// What is timed on the device. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Nothing,
    Frames,
    Passes,
    Draws,
}

impl Settings {
    pub(crate) fn to_words(self) -> [u64; 4] {
        let switches = [self.callgrind, self.call_sites, self.hash_transfers, self.replayable];
        let switches = switches.into_iter().rfold(0, |bits, is_on| bits << 1 | u64::from(is_on));
        [self.frames[0], self.frames[1], self.detail as u64, switches]
    }

    pub(crate) fn from_words([first, last, detail, switches]: [u64; 4]) -> Self {
        let details = [Detail::Frames, Detail::Passes, Detail::Draws];
        let detail = details.into_iter().find(|&known| known as u64 == detail).unwrap_or(Detail::Nothing);
        let [callgrind, call_sites, hash_transfers, replayable] = [0, 1, 2, 3].map(|bit| switches >> bit & 1 == 1);
        Self { frames: [first, last], detail, callgrind, call_sites, hash_transfers, replayable }
    }
}

/// A stretch of a device's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// A command buffer, or all of a frame's commands where there are none.
    Batch = 1,
    Pass,
    Draw,
    Dispatch,
    /// Between the program's own labels.
    Label,
}

impl Span {
    pub fn from_word(word: u64) -> Option<Self> {
        [Self::Batch, Self::Pass, Self::Draw, Self::Dispatch, Self::Label].into_iter().find(|&span| span as u64 == word)
    }
}
