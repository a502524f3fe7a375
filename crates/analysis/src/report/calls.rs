//! The report's tables of API calls.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Call, CallFlags};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::distribution::{Capacity, Distribution, Times};
use crate::{Names, Selection};

#[derive(Debug, PartialEq, Serialize)]
pub struct CallTotals {
    pub api: Option<String>,
    pub name: String,
    pub count: u64,
    pub errors: u64,
    #[serde(flatten)]
    pub times: Times,
}

/// The calls of one function that failed in one way.
#[derive(Debug, PartialEq, Serialize)]
pub struct Failure {
    pub api: Option<String>,
    pub name: String,
    pub error: Option<String>,
    pub code: Option<i64>,
    pub count: u64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct UnfinishedCall {
    pub api: Option<String>,
    pub name: String,
    pub pid: Option<u32>,
    pub tid: Option<u64>,
    pub start_ns: Option<i64>,
    /// If not, the process was still running when the recording ended.
    pub process_ended: bool,
}

pub struct Summary {
    pub totals: Vec<CallTotals>,
    pub failures: Vec<Failure>,
    pub unfinished: Vec<UnfinishedCall>,
}

#[derive(Default)]
struct Function {
    count: u64,
    durations: Distribution,
    /// By status.
    failures: BTreeMap<Option<i64>, u64>,
}

#[derive(Default)]
pub struct Tally {
    functions: FxHashMap<u32, Function>,
    unfinished: Vec<Call>,
}

impl Tally {
    pub fn of(calls: &[Call], selection: &Selection, capacity: Capacity) -> Self {
        let mut tally = Self::default();
        for call in calls.iter().filter(|call| selection.includes_call(call)) {
            if call.flags.contains(CallFlags::MADE_UP) {
                continue;
            }
            let function = tally.functions.entry(call.function).or_default();
            function.count += 1;
            if let Some(duration) = call.duration.filter(|_| !call.flags.contains(CallFlags::WRAPPER)) {
                function.durations.add(duration, capacity);
            }
            if call.flags.contains(CallFlags::FAILED) {
                *function.failures.entry(call.status).or_default() += 1;
            }
            if call.flags.contains(CallFlags::UNFINISHED) {
                tally.unfinished.push(call.clone());
            }
        }
        tally
    }

    pub fn merge(&mut self, other: Self, capacity: Capacity) {
        for (id, theirs) in other.functions {
            let ours = self.functions.entry(id).or_default();
            ours.count += theirs.count;
            ours.durations.merge(theirs.durations, capacity);
            theirs.failures.into_iter().for_each(|(status, count)| *ours.failures.entry(status).or_default() += count);
        }
        self.unfinished.extend(other.unfinished);
    }

    pub fn summarise(self, selection: &Selection, names: &Names) -> Summary {
        let Self { functions, mut unfinished } = self;
        let (mut totals, mut failures) = (Vec::new(), Vec::new());
        for (id, function) in BTreeMap::from_iter(functions) {
            let (api, name) = (names.api(id).map(String::from), names.function_name(id).into_owned());
            for (&code, &count) in &function.failures {
                let error = code.and_then(|code| names.status(id, code)).map(String::from);
                failures.push(Failure { api: api.clone(), name: name.clone(), error, code, count });
            }
            let errors = function.failures.values().sum();
            totals.push(CallTotals { api, name, count: function.count, errors, times: function.durations.times() });
        }
        totals.sort_by_key(|function| Reverse((function.times.total_ns, function.count)));
        failures.sort_by_key(|failure| Reverse(failure.count));
        unfinished.sort_by_key(|call| Reverse(call.id));
        Summary {
            totals,
            failures,
            unfinished: unfinished.iter().map(|call| describe(call, selection, names)).collect(),
        }
    }
}

fn describe(call: &Call, selection: &Selection, names: &Names) -> UnfinishedCall {
    let process = names.process_of_thread(call.thread);
    UnfinishedCall {
        api: names.api(call.function).map(String::from),
        name: names.function_name(call.function).into_owned(),
        pid: process.and_then(|process| process.pid),
        tid: names.thread(call.thread).and_then(|thread| thread.tid),
        start_ns: call.start.map(|start| selection.relative(start)),
        process_ended: process.is_some_and(|process| process.end.is_some()),
    }
}
