/// What a file is known to lack.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Integrity {
    /// The closing block is absent, so an unknown amount is missing from the end.
    pub cut_short: bool,
    /// Bytes that belong to no intact block.
    pub damaged_bytes: u64,
    /// Blocks that were written and cannot be read, and the events that they held.
    pub lost_blocks: u64,
    pub lost_events: u64,
}

impl Integrity {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            cut_short: self.cut_short || other.cut_short,
            damaged_bytes: self.damaged_bytes.saturating_add(other.damaged_bytes),
            lost_blocks: self.lost_blocks.saturating_add(other.lost_blocks),
            lost_events: self.lost_events.saturating_add(other.lost_events),
        }
    }
}
