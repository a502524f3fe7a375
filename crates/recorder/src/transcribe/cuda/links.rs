//! The latest calls that may have caused work, by correlation id. One id can come with any number of records.

use gpuscope_ring::cuda::Due;
use rustc_hash::FxHashMap;

/// At least this many are remembered, and at most twice as many. A device's queues hold far fewer.
const GENERATION: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Link {
    pub call: u64,
    pub entered: u64,
    /// The call's own id, which differs for that of a driver's call within it.
    pub own: u32,
    pub due: Due,
}

#[derive(Default)]
pub struct Links {
    /// The newer first.
    generations: [FxHashMap<u32, Link>; 2],
    /// By [`Due`], how many were forgotten before their work had come.
    forgotten: [u64; 3],
}

impl Links {
    pub fn add(&mut self, correlation: u32, link: Link) {
        if self.generations[0].len() >= GENERATION {
            self.generations.swap(0, 1);
            self.generations[0].drain().for_each(|(_, old)| self.forgotten[old.due as usize] += 1);
        }
        self.generations[0].insert(correlation, link);
    }

    /// Notes that the call's work is no longer due.
    pub fn meet(&mut self, correlation: u32) -> Option<Link> {
        let link = *self.find(correlation)?;
        self.find(link.own).into_iter().for_each(|own| own.due = Due::No);
        Some(link)
    }

    pub fn is_empty(&self) -> bool {
        self.generations[0].is_empty()
    }

    pub fn count(&self, due: Due) -> u64 {
        let remembered = self.generations.iter().flat_map(FxHashMap::values).filter(|link| link.due == due);
        remembered.count() as u64 + self.forgotten[due as usize]
    }

    fn find(&mut self, correlation: u32) -> Option<&mut Link> {
        self.generations.iter_mut().find_map(|links| links.get_mut(&correlation))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_calls_are_forgotten_and_their_missing_work_still_counts() {
        let (mut links, calls) = (Links::default(), 2 * GENERATION as u32 + 10);
        for own in 1..=calls {
            links.add(own, Link { call: own.into(), entered: 0, own, due: Due::Surely });
            if own % 2 == 0 {
                links.meet(own);
            }
        }
        assert_eq!(links.count(Due::Surely), u64::from(calls / 2));
        let mut call_of = |correlation| links.meet(correlation).map(|link| link.call);
        assert_eq!([call_of(1), call_of(GENERATION as u32 + 1)], [None, Some(GENERATION as u64 + 1)]);
    }
}
