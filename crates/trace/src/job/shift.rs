//! Moves one file's ids and times to their place among those of the job's other files.

use std::collections::BTreeMap;

use crate::model::*;
use crate::{Extent, Value};

/// What is added to each kind of id, or what each becomes where files share rows. Sums wrap, since a damaged file may
/// hold any number.
#[derive(Debug, Default)]
pub struct Shift {
    pub time: u64,
    pub calls: u64,
    pub hosts: BTreeMap<u32, u32>,
    pub devices: BTreeMap<u32, u32>,
    pub functions: BTreeMap<u32, u32>,
    pub processes: u32,
    pub threads: u32,
    pub queues: u32,
    pub parameters: u32,
    pub enumerators: u32,
    pub modules: u32,
    pub stacks: u32,
    pub symbols: u32,
    pub sources: u32,
    pub metrics: u32,
    pub values: ValueShift,
}

/// The part of it that reaches into values, which are decoded only on demand.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ValueShift {
    pub strings: u32,
    pub enumerations: u32,
    /// Which file it is, of how many.
    pub place: [u32; 2],
}

impl ValueShift {
    /// The largest id of work or of a blob is not known in advance, so the files take turns at them.
    fn interleave(self, id: &mut u64) {
        *id = id.wrapping_mul(self.place[1].into()).wrapping_add(self.place[0].into());
    }

    pub fn list(self, list: &mut [(u32, Value)]) {
        for (name, value) in list {
            add(name, self.strings);
            self.value(value);
        }
    }

    pub fn value(self, value: &mut Value) {
        match value {
            Value::Enum(set, _) | Value::Bitmask(set, _) => add(set, self.enumerations),
            Value::Blob(id) => self.interleave(id),
            Value::Array(elements) => elements.iter_mut().for_each(|element| self.value(element)),
            Value::Struct(members) => self.list(members),
            Value::Described(pair) => pair.iter_mut().for_each(|half| self.value(half)),
            Value::Truncated(start) => self.value(start),
            _ => {}
        }
    }
}

fn add(id: &mut u32, amount: u32) {
    *id = id.wrapping_add(amount);
}

/// An id without a definition stays without one.
fn map(id: &mut u32, places: &BTreeMap<u32, u32>) {
    *id = places.get(id).copied().unwrap_or(u32::MAX);
}

/// A method for each kind of column.
impl Shift {
    fn time(&self, time: &mut u64) {
        *time = time.wrapping_add(self.time);
    }

    fn call(&self, id: &mut u64) {
        *id = id.wrapping_add(self.calls);
    }

    fn work(&self, id: &mut u64) {
        self.values.interleave(id);
    }

    fn blob(&self, id: &mut u64) {
        self.values.interleave(id);
    }

    fn host(&self, id: &mut u32) {
        map(id, &self.hosts);
    }

    fn device(&self, id: &mut u32) {
        map(id, &self.devices);
    }

    fn function(&self, id: &mut u32) {
        map(id, &self.functions);
    }

    fn attributes(&self, attributes: &mut Attributes) {
        attributes.shift = Some(self.values);
    }

    pub fn extent(&self, extent: &mut Extent) {
        if extent.has_times() {
            self.time(&mut extent.first_ns);
            self.time(&mut extent.last_ns);
        }
        if extent.first_call <= extent.last_call {
            self.call(&mut extent.first_call);
            self.call(&mut extent.last_call);
        }
    }
}

macro_rules! added {
    ($($kind:ident: $($field:ident).+,)+) => {
        impl Shift {
            $(fn $kind(&self, id: &mut u32) {
                add(id, self.$($field).+);
            })+
        }
    };
}

added! {
    process: processes,
    thread: threads,
    queue: queues,
    parameter: parameters,
    enumerator: enumerators,
    module: modules,
    stack: stacks,
    symbol: symbols,
    source: sources,
    metric: metrics,
    string: values.strings,
    enumeration: values.enumerations,
}

/// A row that holds ids or times.
pub trait Shifted {
    #[doc(hidden)]
    fn shift(&mut self, shift: &Shift);
}

/// A column's value, which may be null.
trait Slot<T> {
    fn slot(&mut self) -> Option<&mut T>;
}

impl<T> Slot<T> for T {
    fn slot(&mut self) -> Option<&mut T> {
        Some(self)
    }
}

impl<T> Slot<T> for Option<T> {
    fn slot(&mut self) -> Option<&mut T> {
        self.as_mut()
    }
}

/// Every column is listed, those after the `;` as staying put, so that a new one cannot be forgotten.
macro_rules! shifted {
    ($($row:ident { $($column:ident: $kind:ident),*; $($fixed:ident)* })+) => {$(
        impl Shifted for $row {
            #[inline]
            fn shift(&mut self, shift: &Shift) {
                let Self { $($column,)* $($fixed: _,)* } = self;
                $(if let Some(value) = Slot::slot($column) {
                    shift.$kind(value);
                })*
            }
        }
    )+};
}

shifted! {
    Call { id: call, return_order: call, thread: thread, function: function, start: time, site: stack; duration flags status }
    Work {
        id: work, queue: queue, name: string, call: call, issued: time, queued: time, submitted: time, start: time,
        parent: work, attributes: attributes;
        kind duration timing layer bytes direction source_memory destination_memory hash
    }
    Allocation { process: process, device: device, start: time, call: call, release_call: call; address bytes memory duration }
    Range {
        thread: thread, queue: queue, name: string, domain: string, start: time, first_call: call, last_call: call,
        attributes: attributes;
        duration
    }
    Mark { thread: thread, name: string, domain: string, time: time, call: call, attributes: attributes; }
    Frame { process: process, start: time, first_call: call, last_call: call; index duration }
    Counter { metric: metric, time: time; integer real }
    Sample { thread: thread, time: time, stack: stack, metric: metric; weight cpu }
    KernelLine { work: work, source: source, metric: metric; line value sampled_share site }
    Blob { id: blob; total_bytes offset data }
    Stall { thread: thread, start: time; duration }
    ClockSnapshot { host: host, time: time; unix_time }

    Recording { start: time, end: time; id producer command }
    Host { id: host; name boot_id kernel architecture }
    Process { id: process, host: host, start: time, end: time; pid parent_pid command job rank exit_code signal properties }
    Thread { id: thread, process: process; tid name }
    Device { id: device, host: host, attributes: attributes; key name }
    Queue { id: queue, device: device, process: process; handle name }
    Text { id: string; text }
    Function {
        id: function, first_parameter: parameter, result: parameter, statuses: enumeration;
        api name class parameter_count
    }
    Parameter { id: parameter, enumeration: enumeration; name type_name kind }
    Enumerator { id: enumerator, enumeration: enumeration; name value }
    Window { start: time, end: time; id }
    Note { process: process; id kind message lost_events }
    Module { id: module; path build_id }
    Stack { id: stack, caller: stack, module: module; offset }
    Symbol { id: symbol, module: module, name: string, file: string; offset inline_depth line }
    Source { id: source, blob: blob; name }
    Metric { id: metric, device: device, process: process; name unit }
}
