//! Reading behind a GL call's pointers. GL does not say whether it read them itself, so they may lead anywhere.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::memory::{Doubtful, Memory};
use crate::process;

const PAGE: usize = 4096;
/// An age lasts 2^28 ticks: a tenth of a second at 2.7 GHz, and some seconds on the slowest counters.
const AGE_SHIFT: u32 = 28;
const ENTRIES: usize = 8192;

/// Pages that the kernel could read, each with the age in which it did.
static READABLE: [AtomicU64; ENTRIES] = [const { AtomicU64::new(0) }; ENTRIES];

/// A system call for every matrix would cost ten times the rest, so the kernel is asked about a page only now and then.
/// To crash here, a program must pass memory to GL, unmap it, and at once pass it again in a call that fails.
#[derive(Clone, Copy)]
pub struct Checked {
    /// `None` asks the kernel every time.
    age: Option<u64>,
}

impl Checked {
    pub const ALWAYS: Self = Self { age: None };

    #[inline(always)]
    pub fn lately(ticks: u64) -> Self {
        Self { age: Some(ticks >> AGE_SHIFT) }
    }

    pub fn now() -> Self {
        process::ring().map_or(Self::ALWAYS, |ring| Self::lately(ring.clock.ticks()))
    }

    #[inline(always)]
    fn has(age: u64, page: usize) -> bool {
        let (entry, wanted) = (&READABLE[page % ENTRIES], (page as u64) << 12 | age & 0x7ff | 0x800);
        entry.load(Relaxed) == wanted || Self::ask(page).inspect(|()| entry.store(wanted, Relaxed)).is_some()
    }

    #[cold]
    fn ask(page: usize) -> Option<()> {
        Doubtful.bytes(page * PAGE, 1).map(drop)
    }
}

impl Memory for Checked {
    #[inline(always)]
    fn bytes<'a>(self, address: usize, length: usize) -> Option<Cow<'a, [u8]>> {
        let Some(age) = self.age else { return Doubtful.bytes(address, length) };
        // GL may stop short of a stated count even when it succeeds, so it need not have read the later pages.
        let (first, last) = (address / PAGE, address.checked_add(length.max(1) - 1)? / PAGE);
        let is_there = Self::has(age, first) && (first + 1..=last).all(|page| Self::ask(page).is_some());
        // SAFETY: the pages could be read a moment ago, and the program has just offered them to the driver.
        is_there.then(|| Cow::Borrowed(unsafe { std::slice::from_raw_parts(address as *const u8, length) }))
    }

    fn text_length(self, address: usize, limit: usize) -> Option<usize> {
        let Some(age) = self.age else { return Doubtful.text_length(address, limit) };
        let mut length = 0;
        while length < limit {
            let next = address.checked_add(length).filter(|next| Self::has(age, next / PAGE))?;
            let room = (PAGE - next % PAGE).min(limit - length);
            // SAFETY: as above, and the search stays in that page.
            let found = unsafe { libc::strnlen(next as *const _, room) };
            length += found;
            if found < room {
                break;
            }
        }
        Some(length)
    }
}
