//! The records of ranges and marks, which NVTX and OpenMP's regions share. A program may make little else, so each is one
//! record with its text in it.

use crate::pool::as_bytes;
use crate::record::{Head, Kind};

/// Longer names are cut.
pub const MAX_NAME_BYTES: usize = 4096;
/// The domain of OpenMP's regions. NVTX's count up from 0, its default.
pub const OPENMP_DOMAIN: u16 = u16::MAX;

/// What a [`Kind::Named`] record does. Its words follow the ticks: those listed here, two for the [`Extras`] if it has
/// them, and then its text, padded with zeros.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Push = 1,
    Pop,
    /// Word: the range's id in its process.
    Start,
    /// Word: that id.
    End,
    Mark,
    /// A push. Words: a [`Construct`] and the return address of its call.
    Region,
    NameDomain,
    /// Word: the category.
    NameCategory,
    /// Word: its tid.
    NameThread,
}

/// What a [`Kind::Named`] record says in its head.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Named {
    pub action: Action,
    pub domain: u16,
    /// How many of the thread's ranges in that domain lie around it. A pop ends only a push of its own level.
    pub level: u16,
}

/// 0 stands for no category and no colour.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Extras {
    pub category: u32,
    pub color: u32,
    pub payload: Option<Payload>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Payload {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
}

const ACTION_BITS: u8 = 4;

impl Named {
    #[inline(always)]
    pub(crate) fn head(self, extras: u8, words: usize) -> Head {
        let detail = u32::from(self.domain) | u32::from(self.level) << 16;
        Head::new(Kind::Named, self.action as u8 | extras << ACTION_BITS, words, detail)
    }

    #[inline(always)]
    pub fn from_head(head: Head) -> Option<Self> {
        use Action::*;
        const ACTIONS: [Action; 9] = [Push, Pop, Start, End, Mark, Region, NameDomain, NameCategory, NameThread];
        let action = *ACTIONS.get(usize::from(head.flags() % (1 << ACTION_BITS)).wrapping_sub(1))?;
        Some(Self { action, domain: head.detail() as u16, level: (head.detail() >> 16) as u16 })
    }
}

impl Extras {
    /// A code for the head, which is never 0, and the words.
    #[inline(always)]
    pub(crate) fn to_words(self) -> (u8, [u64; 2]) {
        let (code, payload) = match self.payload {
            None => (1, 0),
            Some(Payload::Unsigned(value)) => (2, value),
            Some(Payload::Signed(value)) => (3, value as u64),
            Some(Payload::Real(value)) => (4, value.to_bits()),
        };
        (code, [u64::from(self.category) | u64::from(self.color) << 32, payload])
    }

    #[inline(always)]
    pub fn are_in(head: Head) -> bool {
        head.flags() >> ACTION_BITS != 0
    }

    /// Takes them off the front of `words`, if the record has them.
    #[inline(always)]
    pub fn take(head: Head, words: &mut &[u64]) -> Option<Self> {
        let code = Some(head.flags() >> ACTION_BITS).filter(|&code| code != 0)?;
        let &[looks, word] = words.split_off(..2)? else { return None };
        let payloads = [Payload::Unsigned(word), Payload::Signed(word as i64), Payload::Real(f64::from_bits(word))];
        let payload = payloads.get(usize::from(code).wrapping_sub(2)).copied();
        Some(Self { category: looks as u32, color: (looks >> 32) as u32, payload })
    }
}

/// Of the words that are left at the end of a record.
pub fn text(words: &[u64]) -> String {
    String::from_utf8_lossy(as_bytes(words).split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// An OpenMP construct that becomes a range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Construct {
    Parallel,
    Teams,
    Target,
    EnterData,
    ExitData,
    Update,
    TargetNowait,
    EnterDataNowait,
    ExitDataNowait,
    UpdateNowait,
}

impl Construct {
    /// As it is written after `#pragma`, by its number.
    pub const SPELLINGS: [&str; 10] = [
        "omp parallel",
        "omp teams",
        "omp target",
        "omp target enter data",
        "omp target exit data",
        "omp target update",
        "omp target nowait",
        "omp target enter data nowait",
        "omp target exit data nowait",
        "omp target update nowait",
    ];
}

/// The handle in [`crate::record::Fact::Owner`] for the OpenMP device of this number. No pointer is so high.
pub fn openmp_owner(device: u64) -> u64 {
    !u64::from(device as u32)
}
