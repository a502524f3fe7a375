//! Which of the program's functions grew, by their samples.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::profile::{Amount, Pair};
use super::verdict::whole;
use crate::stacks::{FunctionId, Stacks, file_name};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Culprit {
    /// The innermost function that, with its callees, has most of the growth in samples.
    pub function: Option<String>,
    pub function_ns: Option<i64>,
    /// If that is in a library, the program's own function that led there.
    pub caller: Option<String>,
}

/// Each is of the slow frame, then of the median one.
#[derive(Default)]
pub struct Shares {
    pub own: [Amount; 2],
    pub with_callees: [Amount; 2],
}

pub fn tally(samples: [&FxHashMap<Option<u32>, Amount>; 2], stacks: &Stacks) -> BTreeMap<FunctionId, Shares> {
    let (mut all, mut seen) = (BTreeMap::<_, Shares>::new(), FxHashSet::default());
    for (side, samples) in samples.into_iter().enumerate() {
        for (stack, amount) in samples.iter().filter_map(|(stack, amount)| Some(((*stack)?, *amount))) {
            // Recursion counts once.
            seen.clear();
            for (depth, function) in stacks.functions(stack).filter(|function| seen.insert(*function)).enumerate() {
                let shares = all.entry(function).or_default();
                shares.with_callees[side].add(amount);
                if depth == 0 {
                    shares.own[side].add(amount);
                }
            }
        }
    }
    all
}

pub fn culprit(pair: Pair, stacks: &Stacks, program: Option<&str>) -> Culprit {
    let samples = pair.map(|profile| &profile.own_samples);
    let [slow, median] = samples.map(|samples| samples.values().map(|amount| amount.count).sum::<f64>());
    let shares = tally(samples, stacks);
    let has_most = |function: &FunctionId| {
        let [now, usually] = shares[function].with_callees;
        slow > median && now.count - usually.count > (slow - median) / 2.0
    };
    let paths = samples[0].iter().filter_map(|(stack, amount)| {
        let path: Vec<_> = stacks.functions((*stack)?).skip_while(|function| !has_most(function)).collect();
        Some((path.len(), amount.count.to_bits(), path))
    });
    let path = paths.max().map(|(.., path)| path).unwrap_or_default();
    let Some(&function) = path.first() else { return Culprit::default() };
    let is_ours = |function: &&FunctionId| program.is_some() && stacks.module(**function).map(file_name) == program;
    let caller = path.iter().find(is_ours).filter(|caller| **caller != function && has_most(caller));
    let [now, usually] = shares[&function].with_callees.map(Amount::time);
    Culprit {
        function: Some(stacks.name(function).into()),
        function_ns: now.zip(usually).map(|(now, usually)| whole(now - usually)),
        caller: caller.map(|&caller| stacks.name(caller).into()),
    }
}
