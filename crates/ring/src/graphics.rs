//! What the recorder asks of the graphics APIs, and the words in which they report a device's time.

/// Fixed before the command starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    /// The first and the last frame that each process records.
    pub frames: [u64; 2],
    pub detail: Detail,
    /// The program runs under callgrind, which should count in those frames only.
    pub callgrind: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { frames: [0, u64::MAX], detail: Detail::Frames, callgrind: false }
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
        [self.frames[0], self.frames[1], self.detail as u64, self.callgrind.into()]
    }

    pub(crate) fn from_words([first, last, detail, callgrind]: [u64; 4]) -> Self {
        let details = [Detail::Frames, Detail::Passes, Detail::Draws];
        let detail = details.into_iter().find(|&known| known as u64 == detail).unwrap_or(Detail::Nothing);
        Self { frames: [first, last], detail, callgrind: callgrind != 0 }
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
