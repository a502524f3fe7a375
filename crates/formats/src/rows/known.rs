//! The definitions of a trace. They are written last, since a file may name a thing after using it.

use std::hash::{Hash, Hasher};

use gpuscope_trace::{Device, Function, Host, Metric, Process, Queue, Text, Thread};
use rustc_hash::{FxHashMap, FxHasher};

use crate::{Output, classes};

/// About what a definition takes in memory, apart from its text.
pub const ROW_BYTES: usize = 128;

/// How a file names a process, thread, device or stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Id {
    Number(i64),
    /// A row of `strings`.
    Name(u32),
}

impl Id {
    fn number<T: TryFrom<i64>>(self) -> Option<T> {
        if let Self::Number(number) = self { number.try_into().ok() } else { None }
    }
}

/// A number for an id that is only ever compared.
pub fn hash(id: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    id.hash(&mut hasher);
    hasher.finish()
}

/// Rows by their id, which counts from 0, and by the file's own key.
pub struct Table<K, T> {
    pub rows: Vec<T>,
    ids: FxHashMap<K, u32>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self { rows: Vec::new(), ids: FxHashMap::default() }
    }
}

impl<K: Hash + Eq, T> Table<K, T> {
    fn id(&mut self, key: K, bytes: &mut usize, new: impl FnOnce(u32) -> T) -> u32 {
        *self.ids.entry(key).or_insert_with(|| {
            *bytes += ROW_BYTES;
            self.rows.push(new(self.rows.len() as u32));
            self.rows.len() as u32 - 1
        })
    }

    pub fn find(&mut self, key: &K) -> Option<&mut T> {
        self.rows.get_mut(*self.ids.get(key)? as usize)
    }
}

#[derive(Default)]
pub struct Known {
    pub host: Option<String>,
    pub processes: Table<Id, Process>,
    /// By the row of the process.
    pub threads: Table<(u32, Id), Thread>,
    pub devices: Table<Id, Device>,
    /// By the rows of the device and the process.
    pub queues: Table<(u32, Option<u32>, Id), Queue>,
    metrics: Table<(u32, Option<u32>, Option<u32>), Metric>,
    functions: Table<u32, Function>,
    strings: Vec<String>,
    string_ids: FxHashMap<Box<[u8]>, u32>,
    /// How much memory they take, with whatever else a format must remember.
    pub bytes: usize,
}

impl Known {
    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> u32 {
        self.string_ids.get(text).copied().unwrap_or_else(|| {
            let id = self.strings.len() as u32;
            self.bytes += ROW_BYTES + 2 * text.len();
            self.strings.push(String::from_utf8_lossy(text).into());
            self.string_ids.insert(text.into(), id);
            id
        })
    }

    pub fn text(&self, id: u32) -> &str {
        &self.strings[id as usize]
    }

    pub fn process(&mut self, pid: Id) -> u32 {
        self.processes.id(pid, &mut self.bytes, |id| {
            let command = name(&self.strings, pid).map(|name| vec![name]);
            Process { id, pid: pid.number(), command, ..Process::default() }
        })
    }

    pub fn thread(&mut self, process: u32, tid: Id) -> u32 {
        // A negative one is the low half of a `pthread_t`.
        let number = tid.number().or_else(|| tid.number().map(|tid: i32| (tid as u32).into()));
        let new = |id| Thread { id, process, tid: number, name: name(&self.strings, tid) };
        self.threads.id((process, tid), &mut self.bytes, new)
    }

    pub fn device(&mut self, index: Id) -> u32 {
        self.devices.id(index, &mut self.bytes, |id| {
            let numbered = || format!("{}{}", Device::NUMBERED, index.number().unwrap_or(0i64));
            let key = name(&self.strings, index).unwrap_or_else(numbered);
            Device { id, key, ..Device::default() }
        })
    }

    /// Without a process it goes to the one that calls for its work.
    pub fn queue(&mut self, device: u32, process: Option<u32>, stream: Id) -> u32 {
        self.queues.id((device, process, stream), &mut self.bytes, |id| {
            let name = name(&self.strings, stream).or_else(|| Some(format!("stream {}", stream.number::<u64>()?)));
            Queue { id, device, process, handle: stream.number(), name }
        })
    }

    pub fn metric(&mut self, name: &[u8], unit: Option<&str>, device: Option<u32>, process: Option<u32>) -> u32 {
        let name = self.intern(name);
        self.metrics.id((name, device, process), &mut self.bytes, |id| Metric {
            id,
            name: self.strings[name as usize].clone(),
            unit: unit.map(String::from),
            device,
            process,
        })
    }

    pub fn function(&mut self, name: &[u8]) -> u32 {
        let name = self.intern(name);
        self.functions.id(name, &mut self.bytes, |id| {
            let name = self.strings[name as usize].clone();
            Function {
                id,
                api: classes::api(&name).into(),
                class: classes::of_name(&name),
                name,
                ..Function::default()
            }
        })
    }

    /// `start` is the recording's.
    pub fn write(self, writer: &mut Output, start: u64) {
        let host = self.host.map(|name| {
            writer.define(&Host { id: 0, name, ..Host::default() });
            0
        });
        self.processes.rows.into_iter().for_each(|row| writer.define(&Process { host, start: Some(start), ..row }));
        self.devices.rows.into_iter().for_each(|row| writer.define(&Device { host, ..row }));
        self.threads.rows.iter().for_each(|row| writer.define(row));
        self.queues.rows.iter().for_each(|row| writer.define(row));
        self.metrics.rows.iter().for_each(|row| writer.define(row));
        self.functions.rows.iter().for_each(|row| writer.define(row));
        self.strings.into_iter().zip(0..).for_each(|(text, id)| writer.define(&Text { id, text }));
    }
}

fn name(strings: &[String], id: Id) -> Option<String> {
    if let Id::Name(name) = id { Some(strings[name as usize].clone()).filter(|name| !name.is_empty()) } else { None }
}
