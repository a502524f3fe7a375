//! The tables of a kernel's loops, branches, far-flung accesses and timed regions.

use std::cmp::Reverse;

use gpuscope_analysis::kernel_profiles::{Branch, Code, KernelProfile, Loop, Region, Strides};

use super::lines::place;
use super::{counted, decimal, mark};
use crate::print::table::Table;
use crate::print::units::{UNKNOWN, bytes, count, or_unknown, percent};

pub fn tables(profile: &KernelProfile) -> [Table<'static>; 4] {
    [loops(profile), branches(profile), strided(profile), regions(profile)]
}

/// By falling size, without those of none. Several of one line are numbered.
fn rows<T, const N: usize>(
    profile: &KernelProfile,
    of: impl Fn(&Code) -> &[T],
    size: impl Fn(&T) -> [u64; N],
    cells: impl Fn(&T) -> Vec<String>,
) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for (line, code) in profile.code() {
        for (site, number) in of(code).iter().zip(1..).filter(|(site, _)| size(site) != [0; N]) {
            let number = if of(code).len() > 1 { format!(" #{number}") } else { String::new() };
            all.push((size(site), [vec![place(profile, line) + &number], cells(site)].concat()));
        }
    }
    all.sort_by_key(|&(size, _)| Reverse(size));
    all.into_iter().map(|(_, row)| row).collect()
}

fn mean(profile: &KernelProfile, tool: &str, sum: u64, number: u64) -> String {
    or_unknown((number > 0).then(|| sum as f64 / number as f64), |mean| mark(profile, tool).to_owned() + &decimal(mean))
}

fn loops(profile: &KernelProfile) -> Table<'static> {
    let cells = |one: &Loop| {
        let [entries, trips] = [one.entries, one.trips].map(|number| counted(profile, "counts", Some(number)));
        vec![entries, trips, mean(profile, "counts", one.trips, one.entries)]
    };
    let rows = rows(profile, |code| &code.sites.loops, |one| [one.trips, one.entries], cells);
    Table { title: "LOOP", headings: &["ENTRIES", "TRIPS", "TRIPS EACH"], text_columns: 1, rows }
}

fn branches(profile: &KernelProfile) -> Table<'static> {
    let (has_counts, has_lanes) = (profile.tool("counts").is_some(), profile.tool("lanes").is_some());
    let reached = |one: &Branch| Some(one.true_count?.saturating_add(one.false_count?));
    let cells = |one: &Branch| {
        let share = one.true_count.zip(reached(one)).and_then(|(part, all)| percent(part, all));
        let outcomes = [counted(profile, "counts", reached(one)), share.unwrap_or(UNKNOWN.into())];
        let of_all = one.divergent_count.zip(one.subgroup_count).and_then(|(part, all)| percent(part, all));
        let of_all = of_all.map(|share| format!(" ({share})")).unwrap_or_default();
        let diverged = counted(profile, "lanes", one.divergent_count) + &of_all;
        outcomes.into_iter().filter(|_| has_counts).chain(has_lanes.then_some(diverged)).collect()
    };
    let size = |one: &Branch| [one.divergent_count, reached(one)].map(Option::unwrap_or_default);
    let headings: &[_] = match profile.divergent_branches_is_lower_bound {
        true => &["COUNT", "TRUE", "DIVERGED AT LEAST"],
        false => &["COUNT", "TRUE", "DIVERGED"],
    };
    let headings = &headings[if has_counts { 0 } else { 2 }..if has_lanes { 3 } else { 2 }];
    Table { title: "BRANCH", headings, text_columns: 1, rows: rows(profile, |code| &code.sites.branches, size, cells) }
}

fn strided(profile: &KernelProfile) -> Table<'static> {
    let cells = |strides: &Strides| {
        let [fixed, irregular] = [strides.fixed, strides.irregular].map(|it| counted(profile, "memory", Some(it)));
        vec![fixed, or_unknown(strides.fixed_bytes, bytes), irregular]
    };
    let rows = rows(profile, |code| code.figures.strides.as_slice(), |strides| [strides.scattered()], cells);
    Table { title: "ACCESS", headings: &["STRIDED", "STRIDE", "SCATTERED"], text_columns: 1, rows }
}

fn regions(profile: &KernelProfile) -> Table<'static> {
    let cells = |one: &Region| {
        let share = profile.cycles.and_then(|all| percent(one.cycles, all)).unwrap_or(UNKNOWN.into());
        let passes = counted(profile, "latency", Some(one.count));
        vec![or_unknown(one.last_line, count), passes, mean(profile, "latency", one.cycles, one.count), share]
    };
    let rows = rows(profile, |code| &code.sites.regions, |one| [one.cycles], cells);
    Table { title: "REGION", headings: &["TO LINE", "PASSES", "CYCLES EACH", "SHARE"], text_columns: 1, rows }
}
