//! Functions, calls and GPU work beside the median's, with what grew most first.

use std::collections::BTreeMap;

use serde::Serialize;

use super::functions::{self, Shares};
use super::profile::{Amount, Pair};
use super::verdict::whole;
use crate::Names;

#[derive(Debug, PartialEq, Serialize)]
pub struct Growth {
    pub count: f64,
    pub median_count: f64,
    pub total_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub growth_ns: Option<i64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct FunctionGrowth {
    pub name: String,
    pub module: Option<String>,
    /// Of its own samples.
    #[serde(flatten)]
    pub growth: Growth,
    pub with_callees: Growth,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct CallGrowth {
    pub api: Option<String>,
    pub name: String,
    #[serde(flatten)]
    pub growth: Growth,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct WorkGrowth {
    pub kind: &'static str,
    pub name: Option<String>,
    #[serde(flatten)]
    pub growth: Growth,
}

impl Growth {
    fn new(amounts: [Amount; 2]) -> Self {
        let [count, median_count] = amounts.map(|amount| (amount.count * 1e3).round() / 1e3);
        let [now, usually] = amounts.map(Amount::time);
        let [total_ns, median_ns] = [now, usually].map(|ns| ns.map(|ns| ns.round() as u64));
        Self { count, median_count, total_ns, median_ns, growth_ns: now.zip(usually).map(|(a, b)| whole(a - b)) }
    }

    /// Sorts the greatest first: by time, and what has none by count.
    fn rank(&self) -> impl Ord + use<> {
        std::cmp::Reverse((self.growth_ns.unwrap_or(0), whole((self.count - self.median_count) * 1e3)))
    }
}

fn by_growth<K: Ord>(sides: [impl Iterator<Item = (K, Amount)>; 2]) -> impl Iterator<Item = (K, Growth)> {
    let mut all = BTreeMap::<K, [Amount; 2]>::new();
    for (side, amounts) in sides.into_iter().enumerate() {
        amounts.for_each(|(key, amount)| all.entry(key).or_default()[side].add(amount));
    }
    let mut all: Vec<_> = all.into_iter().map(|(key, amounts)| (key, Growth::new(amounts))).collect();
    all.sort_by_key(|(_, growth)| growth.rank());
    all.into_iter()
}

pub fn of_functions(pair: Pair, names: &Names) -> Vec<FunctionGrowth> {
    let stacks = &names.stacks;
    let row = |(function, Shares { own, with_callees })| FunctionGrowth {
        name: stacks.name(function).into(),
        module: stacks.module(function).map(String::from),
        growth: Growth::new(own),
        with_callees: Growth::new(with_callees),
    };
    let mut all: Vec<_> = functions::tally(pair.map(|profile| &profile.samples), stacks).into_iter().map(row).collect();
    all.sort_by_key(|function| (function.growth.rank(), function.with_callees.rank()));
    all
}

pub fn of_calls(pair: Pair, names: &Names) -> Vec<CallGrowth> {
    let all = by_growth(pair.map(|profile| profile.calls.iter().map(|(id, amount)| (*id, *amount))));
    let name = |id| names.function_name(id).into();
    all.map(|(id, growth)| CallGrowth { api: names.api(id).map(String::from), name: name(id), growth }).collect()
}

pub fn of_work(pair: Pair, names: &Names) -> Vec<WorkGrowth> {
    let text = |name: Option<u32>| names.string(name?);
    let all = by_growth(pair.map(|one| one.work.iter().map(|(&(kind, name), amount)| ((kind, text(name)), *amount))));
    all.map(|((kind, name), growth)| WorkGrowth { kind: kind.name(), name: name.map(String::from), growth }).collect()
}
