//! `--replayable`: data of any size for the thread's next GL call, or the one in progress. It comes in
//! [`crate::record::Fact::Argument`] and the parts that follow, so the recorder never has to hold a blob whole.

/// Of each part but the last.
pub const PART_BYTES: usize = 128 << 10;
/// Both ends remember so many of a stream's blobs, each in the place that its hash gives, and those do not cross again.
pub const RECENT_BLOBS: usize = 4096;

pub type Hash = [u64; 2];

pub fn recent_place(hash: Hash) -> usize {
    hash[0] as usize % RECENT_BLOBS
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Bytes,
    Text,
    /// Of the parameter's type, and of this width.
    Elements(u8),
    Blob(Hash),
    /// Its bytes do not follow.
    RecentBlob(Hash),
    /// An address that a replay must not use. No bytes follow.
    Unread(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Argument {
    pub position: u8,
    /// It is one of several that make an array.
    pub is_listed: bool,
    pub shape: Shape,
    pub bytes: u64,
}

impl Argument {
    pub fn to_words(self) -> [u64; 4] {
        let (code, [low, high]) = match self.shape {
            Shape::Bytes => (0, [0; 2]),
            Shape::Text => (1, [0; 2]),
            Shape::Elements(width) => (2, [width.into(), 0]),
            Shape::Blob(hash) => (3, hash),
            Shape::RecentBlob(hash) => (4, hash),
            Shape::Unread(address) => (5, [address, 0]),
        };
        [u64::from(self.position) | u64::from(self.is_listed) << 8 | code << 16, self.bytes, low, high]
    }

    pub fn from_words(words: &[u64]) -> Option<Self> {
        let &[first, bytes, low, high] = words else { return None };
        let hash = [low, high];
        let shapes = [
            Shape::Bytes,
            Shape::Text,
            Shape::Elements(low as u8),
            Shape::Blob(hash),
            Shape::RecentBlob(hash),
            Shape::Unread(low),
        ];
        let shape = *shapes.get(usize::try_from(first >> 16).ok()?)?;
        Some(Self { position: first as u8, is_listed: first >> 8 & 1 == 1, shape, bytes })
    }
}
