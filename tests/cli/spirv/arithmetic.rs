//! What `flow.comp` and `flow.cl` must count, worked out on the host.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Launch;

const LIMIT: u32 = 1000;

/// How often each mark is passed.
#[derive(Default)]
pub struct Passes(BTreeMap<&'static str, u64>);

/// Whether each number on the way to 1 is odd.
fn parities(start: u32) -> Vec<bool> {
    let next = |&n: &u32| Some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    std::iter::successors(Some(start), next).take_while(|&n| n != 1).map(|n| n % 2 == 1).collect()
}

impl Passes {
    pub fn of(ids: Range<u32>) -> Self {
        let mut passes = Self::default();
        for id in ids {
            passes.pass("begin local barrier limit");
            passes.collatz(id + 1);
            if id < LIMIT {
                passes.pass("wander same strided scattered unit atomic");
                passes.wander(id, parities((id ^ 63) + 1).len() as u32);
            }
        }
        passes
    }

    pub fn get(&self, mark: &str) -> u64 {
        self.0.get(mark).copied().unwrap_or(0)
    }

    fn pass(&mut self, marks: &'static str) {
        marks.split(' ').for_each(|mark| *self.0.entry(mark).or_default() += 1);
    }

    fn collatz(&mut self, start: u32) {
        self.pass("collatz while");
        parities(start).into_iter().for_each(|odd| self.pass(if odd { "parity odd step" } else { "parity even step" }));
    }

    fn wander(&mut self, mut id: u32, x: u32) {
        self.pass(
            ["switch zero one", "switch one", "switch default", "switch three", "switch default"][id as usize % 5],
        );
        let mut x = [(x + 3) * 5, x * 5, x ^ 7, x, x ^ 7][id as usize % 5];
        if id % 5 == 3 {
            return;
        }
        self.pass("for");
        for i in 0..id % 7 {
            self.pass(if i == 2 { "skip" } else { "skip stop" });
            if i == 4 {
                self.collatz(2);
            }
            match i {
                2 => continue,
                4 if x > 1 => break,
                _ => x += i,
            }
            self.pass("add");
        }
        while {
            self.pass("do");
            id /= 4;
            id > 0
        } {}
    }

    /// For code that is not optimised.
    #[track_caller]
    pub fn assert_counts(&self, launch: &Launch) {
        let executions = self.0.keys().map(|&mark| (mark, launch.get(mark, "executions")));
        assert_eq!(BTreeMap::from_iter(executions), self.0);
        assert_eq!(launch.totals.get(&("never".into(), "executions".into())), Some(&0));
        let figures = [
            ("while", "loop_entries", "while"),
            ("while", "loop_trips", "step"),
            ("for", "loop_entries", "for"),
            ("for", "loop_trips", "skip"),
            ("parity", "branch_true", "odd"),
            ("parity", "branch_false", "even"),
            ("odd", "block_executions", "odd"),
            ("odd", "ops_multiply", "odd"),
            ("odd", "ops_add", "odd"),
            ("even", "ops_bitwise", "even"),
            ("do", "ops_divide", "do"),
            ("barrier", "ops_barrier", "barrier"),
            ("atomic", "ops_atomic", "atomic"),
            ("wander", "ops_call", "wander"),
        ];
        for (mark, metric, equal) in figures {
            assert_eq!(launch.get(mark, metric), self.get(equal), "{metric} at {mark}");
        }
        assert_eq!(launch.all("loop_trips"), self.get("step") + self.get("skip") + self.get("do"));
        assert_eq!([launch.all("flops"), launch.all("work_items")], [2 * self.get("atomic"), self.get("begin")]);
    }

    #[track_caller]
    pub fn assert_memory(&self, launch: &Launch) {
        let (all, kept) = (self.get("begin"), self.get("wander"));
        let spaces = [
            "global_loads",
            "global_load_bytes",
            "global_stores",
            "global_store_bytes",
            "local_loads",
            "local_store_bytes",
        ];
        assert_eq!(spaces.map(|metric| launch.all(metric)), [4 * kept, 16 * kept, 2 * kept, 8 * kept, kept, 4 * all]);
        let strides = [("same", "zero"), ("unit", "unit"), ("strided", "fixed"), ("scattered", "irregular")];
        assert_eq!(strides.map(|(mark, kind)| launch.get(mark, &format!("stride_{kind}"))), [kept; 4]);
        assert_eq!(launch.get("strided", "stride_bytes"), 16);
    }
}

/// For lanes in step, on the Collatz numbers from `starts`: the trips that SIMD groups make, and in how many of those
/// the loop's test and the parity split them.
pub fn in_step(starts: impl Iterator<Item = Vec<u32>>) -> [u64; 3] {
    let mut figures = [0; 3];
    for group in starts {
        let lanes: Vec<_> = group.into_iter().map(parities).collect();
        for trip in 0..lanes.iter().map(Vec::len).max().unwrap_or(0) {
            let has = |parity| lanes.iter().any(|lane| lane.get(trip) == Some(&parity));
            let found = [true, lanes.iter().any(|lane| lane.len() == trip), has(true) && has(false)];
            figures.iter_mut().zip(found).for_each(|(figure, is_so)| *figure += u64::from(is_so));
        }
    }
    figures
}

/// The numbers that each SIMD group of that width starts from, in a launch whose first call is the only one.
pub fn groups(ids: Range<u32>, width: u32) -> impl Iterator<Item = Vec<u32>> {
    ids.step_by(width as usize).map(move |first| Vec::from_iter(first + 1..=first + width))
}
