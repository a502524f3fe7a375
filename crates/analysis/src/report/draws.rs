//! The draws and shader programs of a recording that `replay --profile` made, by their numbers in the replayed trace.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{DrawKeys, Reader, Work};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::distribution::sum_of_known;
use crate::rows::{self, Timed};
use crate::{Names, Selection};

#[derive(Debug, PartialEq, Serialize)]
pub struct DrawTotals {
    pub call: u64,
    pub frame: Option<u64>,
    pub name: String,
    /// 0 for the fixed functions, and `None` for a clear or a copy.
    pub program: Option<u64>,
    /// The call that made it, since names are used again.
    pub program_call: Option<u64>,
    /// How often it was replayed. The figures are means over those times, without the first if there are others.
    pub count: u64,
    #[serde(flatten)]
    pub cost: Cost,
}

/// Its cost is the sum of its draws' figures.
#[derive(Debug, PartialEq, Serialize)]
pub struct ProgramTotals {
    pub program: u64,
    pub program_call: Option<u64>,
    pub draws: u64,
    pub timed_draws: u64,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize)]
pub struct Cost {
    pub gpu_ns: Option<u64>,
    pub cpu_ns: Option<u64>,
    pub pixels: Option<u64>,
}

impl Cost {
    fn add(&mut self, other: Self) {
        self.gpu_ns = sum_of_known(self.gpu_ns, other.gpu_ns);
        self.cpu_ns = sum_of_known(self.cpu_ns, other.cpu_ns);
        self.pixels = sum_of_known(self.pixels, other.pixels);
    }

    fn rank(&self) -> impl Ord + use<> {
        Reverse((self.gpu_ns, self.cpu_ns))
    }
}

#[derive(Default)]
struct Tally {
    name: Option<u32>,
    /// Its frame, program, and that program's call.
    place: [Option<u64>; 3],
    count: u64,
    /// The sums are those of its first pass, in which a driver may compile a shader.
    is_cold: bool,
    /// Of its GPU time, CPU time and pixels: the sum, and how many it is of.
    sums: [(u64, u64); 3],
}

/// Both by falling GPU time.
pub fn summarise(reader: &Reader, selection: &Selection, names: &Names) -> (Vec<DrawTotals>, Vec<ProgramTotals>) {
    const KEYS: [&str; 6] = [
        DrawKeys::CALL,
        DrawKeys::FRAME,
        DrawKeys::PROGRAM,
        DrawKeys::PROGRAM_CALL,
        DrawKeys::CPU_NS,
        DrawKeys::PIXELS,
    ];
    let strings = reader.definitions().strings.values();
    let keys: FxHashMap<_, _> =
        strings.filter_map(|row| Some((row.id, KEYS.iter().position(|key| *key == row.text)?))).collect();
    if !keys.values().any(|&place| KEYS[place] == DrawKeys::CALL) {
        return Default::default();
    }
    let (mut tallies, mut seen) = (BTreeMap::<u64, Tally>::new(), FxHashSet::default());
    for work in rows::all::<Work>(reader) {
        let (Some(attributes), mut figures) = (&work.attributes, [None; KEYS.len()]) else { continue };
        attributes.each_number(|key, number| _ = keys.get(&key).map(|&place| figures[place] = Some(number)));
        let [Some(call), frame, program, program_call, cpu_ns, pixels] = figures else { continue };
        // A replay writes its passes in order.
        let is_cold = seen.insert(call);
        if !work.is_selected(selection) {
            continue;
        }
        let first = || Tally { name: work.name, place: [frame, program, program_call], ..Tally::default() };
        let tally = tallies.entry(call).or_insert_with(first);
        tally.count += 1;
        if std::mem::replace(&mut tally.is_cold, is_cold) {
            tally.sums = Default::default();
        }
        for (sum, figure) in tally.sums.iter_mut().zip([work.duration, cpu_ns, pixels]) {
            *sum = figure.map_or(*sum, |figure| (sum.0.saturating_add(figure), sum.1 + 1));
        }
    }
    let totals = |(call, Tally { name, place: [frame, program, program_call], count, sums, .. })| {
        let [gpu_ns, cpu_ns, pixels] = sums.map(|(sum, count)| sum.checked_div(count));
        let name = name.and_then(|id| names.string(id)).and_then(|name| name.split(' ').next()).unwrap_or_default();
        DrawTotals {
            call,
            frame,
            name: name.into(),
            program,
            program_call,
            count,
            cost: Cost { gpu_ns, cpu_ns, pixels },
        }
    };
    let mut draws = Vec::from_iter(tallies.into_iter().map(totals));
    draws.sort_by_key(|draw| draw.cost.rank());
    let programs = programs(&draws);
    (draws, programs)
}

fn programs(draws: &[DrawTotals]) -> Vec<ProgramTotals> {
    let mut all = BTreeMap::new();
    for &DrawTotals { program, program_call, cost, .. } in draws {
        let Some(program) = program else { continue };
        let unused = ProgramTotals { program, program_call, draws: 0, timed_draws: 0, cost: Cost::default() };
        let totals = all.entry((program_call, program)).or_insert(unused);
        totals.draws += 1;
        totals.timed_draws += u64::from(cost.gpu_ns.is_some());
        totals.cost.add(cost);
    }
    let mut programs = Vec::from_iter(all.into_values());
    programs.sort_by_key(|program| program.cost.rank());
    programs
}
