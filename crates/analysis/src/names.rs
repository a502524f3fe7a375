//! Follows the ids in events to their definitions. Any of them may be missing from a damaged file.

use std::borrow::Cow;

use gpuscope_trace::{Call, Definitions, Device, Function, Metric, Parameter, Process, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::stacks::Stacks;

pub struct Names<'a> {
    pub definitions: &'a Definitions,
    enumerators: FxHashMap<(u32, i64), &'a str>,
    traced: FxHashSet<&'a str>,
    pub stacks: Stacks<'a>,
}

impl<'a> Names<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        // In reverse, so that the lowest id names a value.
        let enumerators = definitions.enumerators.values().rev();
        let enumerators = enumerators.map(|e| ((e.enumeration, e.value), e.name.as_str())).collect();
        let traced = definitions.functions.values().map(|function| function.name.as_str()).collect();
        Self { definitions, enumerators, traced, stacks: Stacks::new(definitions) }
    }

    pub fn string(&self, id: u32) -> Option<&'a str> {
        self.definitions.strings.get(&id).map(|text| text.text.as_str())
    }

    pub fn function(&self, id: u32) -> Option<&'a Function> {
        self.definitions.functions.get(&id)
    }

    pub fn function_name(&self, id: u32) -> Cow<'a, str> {
        self.function(id).map_or_else(|| format!("(function {id})").into(), |function| function.name.as_str().into())
    }

    /// Whether an API function of the recording has this name.
    pub fn is_traced(&self, name: &str) -> bool {
        self.traced.contains(name)
    }

    pub fn api(&self, function: u32) -> Option<&'a str> {
        self.function(function).map(|function| function.api.as_str())
    }

    /// The description of a function's word at `position`: a parameter, or after them its result.
    pub fn parameter(&self, function: &Function, position: u32) -> Option<&'a Parameter> {
        let id = match position.cmp(&function.parameter_count) {
            std::cmp::Ordering::Less => function.first_parameter.checked_add(position),
            std::cmp::Ordering::Equal => function.result,
            std::cmp::Ordering::Greater => None,
        };
        self.definitions.parameters.get(&id?)
    }

    pub fn enumerator(&self, enumeration: u32, value: i64) -> Option<&'a str> {
        self.enumerators.get(&(enumeration, value)).copied()
    }

    /// The names of the bits that are set, and the bits that have none.
    pub fn flags(&self, enumeration: u32, bits: u64) -> (Vec<&'a str>, u64) {
        if let Some(name) = self.enumerator(enumeration, bits as i64) {
            return (vec![name], 0);
        }
        let (mut names, mut unnamed) = (Vec::new(), 0);
        for bit in (0..u64::BITS).map(|shift| 1 << shift).filter(|bit| bits & bit != 0) {
            match self.enumerator(enumeration, bit as i64) {
                Some(name) => names.push(name),
                None => unnamed |= bit,
            }
        }
        (names, unnamed)
    }

    pub fn status(&self, function: u32, status: i64) -> Option<&'a str> {
        self.enumerator(self.function(function)?.statuses?, status)
    }

    pub fn status_of(&self, call: &Call) -> Option<&'a str> {
        self.status(call.function, call.status?)
    }

    pub fn thread(&self, id: u32) -> Option<&'a Thread> {
        self.definitions.threads.get(&id)
    }

    pub fn process_of_thread(&self, thread: u32) -> Option<&'a Process> {
        self.definitions.processes.get(&self.thread(thread)?.process)
    }

    pub fn process_of_queue(&self, queue: u32) -> Option<&'a Process> {
        self.definitions.processes.get(&self.definitions.queues.get(&queue)?.process?)
    }

    pub fn sole_rank_of_device(&self, device: u32) -> Option<u32> {
        let queues = self.definitions.queues.values().filter(|queue| queue.device == device);
        let mut ranks = queues.filter_map(|queue| self.process_of_queue(queue.id)?.rank);
        ranks.next().filter(|&first| ranks.all(|rank| rank == first))
    }

    pub fn device_of_queue(&self, queue: u32) -> Option<&'a Device> {
        self.definitions.devices.get(&self.definitions.queues.get(&queue)?.device)
    }

    pub fn owners(&self, metric: &Metric) -> (Option<&'a Device>, Option<&'a Process>) {
        let Definitions { devices, processes, .. } = self.definitions;
        (metric.device.and_then(|id| devices.get(&id)), metric.process.and_then(|id| processes.get(&id)))
    }

    /// Its program's name, without the folder.
    pub fn program(process: &Process) -> Option<String> {
        // Of a process that was only seen from outside there is just the name, which may hold slashes.
        let first = process.command.as_ref()?.first()?;
        Some(first.rsplit_once('/').filter(|_| process.start.is_some()).map_or(&**first, |(_, name)| name).into())
    }

    pub fn host(&self, id: Option<u32>) -> Option<String> {
        self.definitions.hosts.get(&id?).map(|host| host.name.clone())
    }
}
