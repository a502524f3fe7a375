//! Spreads spans over lanes, since viewers drop or cut a span that partly overlaps another on its track.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Spans must come in order of their start, the longer first.
#[derive(Default)]
pub struct Lanes {
    /// If lane 0 lets spans nest: the ends of those that are open in it, outermost first.
    nest: Option<Vec<u64>>,
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Lanes {
    /// Trace processors give up on deeper stacks.
    const MAX_DEPTH: usize = 250;

    pub fn nesting() -> Self {
        Self { nest: Some(Vec::new()), ..Self::default() }
    }

    /// The lowest lane with room.
    #[inline]
    pub fn place(&mut self, start: u64, end: u64) -> usize {
        if let Some(open) = &mut self.nest {
            while open.pop_if(|outer| *outer <= start).is_some() {}
            if open.last().is_none_or(|&outer| end <= outer) && open.len() < Self::MAX_DEPTH {
                open.push(end);
                return 0;
            }
        }
        while let Some(&Reverse((_, lane))) = self.busy.peek().filter(|busy| busy.0.0 <= start) {
            self.busy.pop();
            self.free.push(Reverse(lane));
        }
        let lane = self.free.pop().map_or(self.busy.len() + usize::from(self.nest.is_some()), |free| free.0);
        self.busy.push(Reverse((end, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_nest_where_they_can_and_take_the_lowest_free_lane_otherwise() {
        let spans = [(0, 100), (10, 20), (15, 30), (16, 25), (20, 40), (26, 110), (100, 101)];
        let place = |mut lanes: Lanes| spans.map(|(start, end)| lanes.place(start, end));
        assert_eq!(place(Lanes::nesting()), [0, 0, 1, 2, 0, 2, 0]);
        assert_eq!(place(Lanes::default()), [0, 1, 2, 3, 1, 3, 0]);
    }
}
