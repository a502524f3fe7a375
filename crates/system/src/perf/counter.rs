//! An open event. It counts for as long as it exists, so nothing stays switched on when we die.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Sub;

use super::Event;
use super::sys::{self, Target};

/// Whom a per-task event follows. Their later threads and children are followed too.
#[derive(Debug, Clone, Copy)]
pub enum Tasks<'a> {
    /// A process that has yet to `exec`, from then on.
    Starting(u32),
    Threads(&'a [u32]),
}

/// Totals since the event was opened, or the difference of two such.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Count {
    pub raw: u64,
    pub enabled_ns: u64,
    /// Less than that, if events take turns on too few counters.
    pub running_ns: u64,
}

impl Count {
    /// The share of the time in which it counted.
    pub fn coverage(self) -> f64 {
        if self.running_ns >= self.enabled_ns { 1.0 } else { self.running_ns as f64 / self.enabled_ns as f64 }
    }
}

impl Sub for Count {
    type Output = Self;

    fn sub(self, before: Self) -> Self {
        Self {
            raw: self.raw.saturating_sub(before.raw),
            enabled_ns: self.enabled_ns.saturating_sub(before.enabled_ns),
            running_ns: self.running_ns.saturating_sub(before.running_ns),
        }
    }
}

pub struct Counter {
    scale: f64,
    is_whole_device: bool,
    /// For each part of the event, a descriptor for each CPU or thread.
    parts: Vec<Vec<File>>,
}

impl Counter {
    pub fn whole_device(event: &Event) -> io::Result<Self> {
        Self::open(event, Tasks::Threads(&[]), None)
    }

    /// It joins the group of `leader` where the kernel allows that, which it never does across a task and a device.
    pub fn open(event: &Event, tasks: Tasks, leader: Option<&Self>) -> io::Result<Self> {
        let mut parts = Vec::new();
        for (index, part) in event.parts.iter().enumerate() {
            let mut attributes = event.attributes(part);
            attributes.set_inherit(part.cpus.is_none().into());
            let targets = match (&part.cpus, tasks) {
                (Some(cpus), _) => cpus.iter().copied().map(Target::Cpu).collect(),
                (None, Tasks::Threads(threads)) => threads.iter().copied().map(Target::Thread).collect(),
                (None, Tasks::Starting(pid)) => {
                    attributes.set_disabled(1);
                    attributes.set_enable_on_exec(1);
                    vec![Target::Thread(pid)]
                }
            };
            let mut files = Vec::new();
            for (place, target) in targets.into_iter().enumerate() {
                let leader = leader.and_then(|leader| leader.parts.get(index)?.get(place));
                let grouped = leader.and_then(|leader| sys::open(attributes, target, Some(leader)).ok());
                match grouped.map_or_else(|| sys::open(attributes, target, None), Ok) {
                    // A thread may end before we get to it.
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                    opened => files.push(opened?),
                }
            }
            parts.push(files);
        }
        match parts.iter().any(Vec::is_empty) {
            true => Err(io::Error::from_raw_os_error(libc::ESRCH)),
            false => Ok(Self { scale: event.scale, is_whole_device: event.is_whole_device(), parts }),
        }
    }

    pub fn read(&self) -> io::Result<Count> {
        let (mut total, mut files) = (Count::default(), 0);
        for (index, part) in self.parts.iter().enumerate() {
            for mut file in part {
                let mut words = [[0; 8]; 3];
                file.read_exact(words.as_flattened_mut())?;
                let [raw, enabled, running] = words.map(u64::from_ne_bytes);
                total.raw = total.raw.wrapping_add(raw);
                // A task is on one kind of core at a time, so the parts share its time between them.
                total.enabled_ns += if index == 0 || self.is_whole_device { enabled } else { 0 };
                total.running_ns += running;
                files += 1;
            }
        }
        let at_once = if self.is_whole_device { files } else { 1 };
        Ok(Count { enabled_ns: total.enabled_ns / at_once, running_ns: total.running_ns / at_once, ..total })
    }

    /// In the event's unit, and made up to the whole time. `None` if it never got a turn.
    pub fn value(&self, count: Count) -> Option<f64> {
        (count.coverage() > 0.0).then(|| count.raw as f64 * self.scale / count.coverage())
    }

    /// The value since it was opened.
    pub fn total(&self) -> Option<f64> {
        self.value(self.read().ok()?)
    }
}
