//! Copies what a call's pointers lead to into the ring, as raw structs. Each pointer that is not null gives one item,
//! depth first, and the recorder retraces that walk to give them their meaning.

use gpuscope_ring::Producer;

use super::generated::{CHAINED, LINKS};
use super::plan::{Count, Link, Plan};
use crate::memory::{Doubtful, Memory, Vouched};

/// For all that lies behind one parameter.
const DATA_BYTES: usize = 64 << 10;
/// What an item costs besides, so that empty ones and endless chains run out too.
const ITEM_BYTES: usize = 16;
const HEADER_BYTES: u16 = 16;
const INCOMPLETE: i32 = 5;
const SUBOPTIMAL: i32 = 1_000_001_003;

struct Walk<'a, M> {
    producer: &'a mut Producer,
    memory: M,
    position: u8,
    /// In an output, the pointers other than `pNext` are not the program's to vouch for.
    is_output: bool,
    /// `None` once something has been cut.
    budget: Option<usize>,
}

/// # Safety
///
/// The call has just returned `status` for these arguments.
pub unsafe fn record(producer: &mut Producer, plan: &Plan, words: &[u64], status: i32) {
    // SAFETY: words are also bytes. The driver has accepted what the links lead to, unless the call failed.
    let (bytes, vouched) = unsafe { (words.align_to().1, Vouched::new()) };
    for link in links(plan.links) {
        let position = (link.1 / 8) as u8;
        let (is_output, budget) = (plan.outputs >> position & 1 == 1, Some(DATA_BYTES));
        if is_output && !matches!(status, 0 | INCOMPLETE | SUBOPTIMAL) {
            continue;
        }
        match status {
            0.. => Walk { producer, memory: vouched, position, is_output, budget }.follow(link, bytes),
            _ => Walk { producer, memory: Doubtful, position, is_output, budget }.follow(link, bytes),
        };
    }
}

fn links([first, end]: [u16; 2]) -> &'static [Link] {
    &LINKS[first.into()..end.into()]
}

fn wide(bytes: &[u8], at: u16) -> Option<usize> {
    Some(usize::from_ne_bytes(*bytes.get(at.into()..)?.first_chunk()?))
}

fn narrow(bytes: &[u8], at: u16) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(at.into()..)?.first_chunk()?) as usize)
}

impl<M: Memory> Walk<'_, M> {
    /// `None` ends the parameter's walk, and the recorder then shows the remaining pointers as addresses.
    fn follow(&mut self, &Link(base, offset, count, size, inner): &Link, outer: &[u8]) -> Option<()> {
        let outer = outer.get(base.into()..)?;
        let address = wide(outer, offset)?;
        let count = match count {
            _ if address == 0 => return Some(()),
            Count::Chain => return self.chain(address),
            Count::Text => self.memory.text_length(address, DATA_BYTES + 1)?,
            Count::Fixed(count) => count.into(),
            Count::Narrow(at) => narrow(outer, at)?,
            Count::Wide(at) => wide(outer, at)?,
            Count::Behind(at, offset) => self.memory.integer(wide(outer, at)?.wrapping_add(offset.into()), 4)? as usize,
            Count::Guarded(at, selector, values) => {
                let is_valid = values.checked_shr(narrow(outer, selector)? as u32).is_some_and(|bits| bits & 1 == 1);
                if is_valid { narrow(outer, at)? } else { 0 }
            }
        };
        self.elements(address, count, size.into(), inner)
    }

    fn elements(&mut self, address: usize, count: usize, size: usize, inner: [u16; 2]) -> Option<()> {
        let budget = self.budget?;
        let kept = if count.saturating_mul(size) <= budget { count } else { budget / size };
        // With no elements the address may be anything.
        let bytes = if kept == 0 { Default::default() } else { self.memory.bytes(address, kept * size)? };
        self.producer.data(self.position, 1, &bytes, kept < count);
        self.budget = (kept == count).then(|| budget.saturating_sub(bytes.len() + ITEM_BYTES));
        for element in bytes.chunks_exact(size).take_while(|_| inner[0] != inner[1]) {
            for link in links(inner) {
                if !self.is_output || link.2 == Count::Chain {
                    self.follow(link, element)?;
                }
            }
        }
        Some(())
    }

    fn chain(&mut self, mut address: usize) -> Option<()> {
        while address != 0 {
            let header = self.memory.bytes(address, HEADER_BYTES.into())?;
            let known = CHAINED.binary_search_by_key(&(narrow(&header, 0)? as u32), |&(tag, ..)| tag);
            let (_, size, inner) = known.map_or((0, HEADER_BYTES, [0, 0]), |index| CHAINED[index]);
            self.elements(address, 1, size.into(), inner)?;
            address = wide(&header, 8)?;
        }
        Some(())
    }
}
