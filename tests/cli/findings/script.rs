//! Writes the recording of a made-up program on a device with in-order queues. Times are in microseconds.

use std::fs::File;

use gpuscope_trace::*;
use serde_json::Value as Json;

use crate::support::{FILE, Sandbox};

pub const START: u64 = 5_000_000_000;
pub const US: u64 = 1000;
pub const MB: u64 = 1_000_000;
/// A launch or transfer call takes 2 µs, and its work starts 5 µs after the call began, if its queue is free.
const CALL: u64 = 2;
const LATENCY: u64 = 5;
/// From the end of the work to the return of the call that waited for it.
const WAKE: u64 = 3;

const FUNCTIONS: [(&str, Class); 10] = [
    ("launch", Class::LAUNCH),
    ("copy", Class::TRANSFER),
    ("wait", Class::SYNC),
    ("inner_wait", Class::SYNC),
    ("allocate", Class::ALLOCATE),
    ("release", Class::OTHER),
    ("compile", Class::COMPILE),
    ("link", Class::COMPILE),
    ("present", Class::PRESENT),
    ("query", Class::OTHER),
];

/// A copy between a host array and a buffer.
#[derive(Clone, Copy)]
pub struct Moving {
    pub bytes: u64,
    pub duration: u64,
    pub hash: Option<u64>,
    pub buffer: u64,
    pub offset: u64,
    pub host: Option<MemoryKind>,
    pub blocks: bool,
}

/// 1 MB in 100 µs, which does not block.
pub const LARGE: Moving =
    Moving { bytes: MB, duration: 100, hash: None, buffer: 0x100, offset: 0, host: None, blocks: false };

impl Moving {
    pub fn of(self, hash: u64) -> Self {
        Self { hash: Some(hash), ..self }
    }
}

/// Pids 100 and 200 each have threads and queues that are numbered as they are, and 2 more.
pub struct Script {
    pub writer: Writer<File>,
    pub now: u64,
    pub process: u32,
    pub thread: u32,
    pub queue: u32,
    pub site: Option<u32>,
    /// What all work has, unless it says otherwise.
    pub template: Work,
    /// When each queue is free.
    pub free: [u64; 4],
    /// The id of the next call, and of its work.
    pub calls: u64,
    texts: Vec<String>,
}

pub fn record(play: impl FnOnce(&mut Script)) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut writer = Writer::new(File::create(sandbox.path(FILE)).unwrap()).unwrap();
    writer.define(&Device { key: "gpu".into(), ..Device::default() });
    for id in 0..2 {
        writer.define(&Process { id, pid: Some(100 * (id + 1)), ..Process::default() });
        for each in [id, id + 2] {
            writer.define(&Thread { id: each, process: id, ..Thread::default() });
            writer.define(&Queue { id: each, process: Some(id), ..Queue::default() });
        }
    }
    for (id, (name, class)) in (0..).zip(FUNCTIONS) {
        writer.define(&Function { id, name: name.into(), class, ..Function::default() });
    }
    let template = Work { timing: Some(Timing::DEVICE), ..Work::default() };
    let (free, texts) = ([0; 4], Vec::new());
    let mut script =
        Script { writer, now: 0, process: 0, thread: 0, queue: 0, site: None, template, free, calls: 0, texts };
    play(&mut script);
    let end = script.free.into_iter().fold(script.now, u64::max);
    script.writer.define(&Recording { start: START, end: Some(at(end)), ..Recording::default() });
    script.writer.finish().unwrap();
    sandbox
}

pub fn report(play: impl FnOnce(&mut Script)) -> Json {
    record(play).report()
}

/// Of a loop with this many turns.
pub fn looped(turns: u64, mut turn: impl FnMut(&mut Script, u64) -> &mut Script) -> Json {
    report(|script| _ = script.repeat(turns, &mut turn))
}

pub fn at(us: u64) -> u64 {
    START + us * US
}

impl Script {
    pub fn repeat(&mut self, turns: u64, mut turn: impl FnMut(&mut Self, u64) -> &mut Self) -> &mut Self {
        (0..turns).fold(self, |script, index| turn(script, index))
    }

    /// Starts the other process, from time 0.
    pub fn second_process(&mut self) -> &mut Self {
        (self.process, self.thread, self.queue, self.now) = (1, 1, 1, 0);
        self
    }

    pub fn with_ranks(&mut self) -> &mut Self {
        (0..2).for_each(|id| {
            self.writer.define(&Process { id, pid: Some(100 * (id + 1)), rank: Some(id), ..Process::default() })
        });
        self
    }

    pub fn on_queue(&mut self, queue: u32) -> &mut Self {
        self.queue = queue;
        self
    }

    pub fn text(&mut self, text: &str) -> u32 {
        let id = self.texts.iter().position(|known| known == text).unwrap_or(self.texts.len());
        if id == self.texts.len() {
            self.texts.push(text.into());
            self.writer.define(&Text { id: id as u32, text: text.into() });
        }
        id as u32
    }

    /// Defines a stack from its functions and their lines in `app.c`, outermost first. Its id is its innermost frame's.
    pub fn stack(&mut self, first_id: u32, frames: &[(&str, Option<u32>)]) -> Option<u32> {
        self.writer.define(&Module { path: "/home/app".into(), ..Module::default() });
        (first_id..).zip(frames).fold(None, |caller, (id, &(name, line))| {
            let (module, offset, name, file) = (Some(0), id.into(), self.text(name), line.map(|_| self.text("app.c")));
            self.writer.define(&Stack { id, caller, module, offset });
            self.writer.define(&Symbol { id, module, offset, name, file, line, inline_depth: 0 });
            Some(id)
        })
    }

    /// The program's own code.
    pub fn think(&mut self, duration: u64) -> &mut Self {
        self.now += duration;
        self
    }

    pub fn call(&mut self, name: &str, duration: u64) -> &mut Self {
        let function = FUNCTIONS.iter().position(|(known, _)| *known == name).unwrap() as u32;
        let (start, id, thread, site) = (Some(at(self.now)), self.calls, self.thread, self.site);
        let call = Call { id, thread, function, start, duration: Some(duration * US), site, ..Call::default() };
        self.writer.push_call(&call, &[], &ValueWriter::default());
        self.calls += 1;
        self.think(duration)
    }

    /// A call that makes another, from 1 µs after its start to 1 µs before its end.
    pub fn nested(&mut self, outer: &str, inner: &str, duration: u64) -> &mut Self {
        self.call(outer, duration).now -= duration - 1;
        self.call(inner, duration - 2).think(1)
    }

    pub fn stall(&mut self, duration: u64) -> &mut Self {
        self.writer.push(&Stall { thread: self.thread, start: at(self.now), duration: duration * US });
        self.think(duration)
    }

    pub fn range(&mut self, name: &str, inside: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let (name, start) = (self.text(name), self.now);
        let duration = Some((inside(self).now - start) * US);
        self.writer.push(&Range {
            thread: Some(self.thread),
            name,
            start: Some(at(start)),
            duration,
            ..Range::default()
        });
        self
    }

    /// The next call causes it. Returns when it ends.
    fn work(&mut self, work: Work, duration: u64) -> u64 {
        let start = self.free[self.queue as usize].max(self.now + LATENCY);
        self.free[self.queue as usize] = start + duration;
        let (call, issued) = (Some(self.calls), Some(at(self.now)));
        let (start_ns, duration_ns) = work.timing.map(|_| (at(start), duration * US)).unzip();
        let (id, queue) = (self.calls, self.queue);
        self.writer.push(&Work { id, queue, call, issued, start: start_ns, duration: duration_ns, ..work });
        start + duration
    }

    pub fn launch(&mut self, name: &str, duration: u64) -> &mut Self {
        let (kind, name) = (WorkKind::of_kernel(name), Some(self.text(name)));
        self.work(Work { kind, name, ..self.template.clone() }, duration);
        self.call("launch", CALL)
    }

    pub fn kernel(&mut self, duration: u64) -> &mut Self {
        self.launch("step", duration)
    }

    pub fn until_woken(&self) -> u64 {
        let ours = [self.process, self.process + 2].map(|queue| self.free[queue as usize]);
        ours.into_iter().fold(self.now, u64::max) + WAKE - self.now
    }

    pub fn wait(&mut self) -> &mut Self {
        self.call("wait", self.until_woken())
    }

    pub fn upload(&mut self, moving: Moving) -> &mut Self {
        let work = Work { source_memory: moving.host, ..self.template.clone() };
        self.copy(work, Direction::HOST_TO_DEVICE, ["source", "destination", "destination_offset"], moving)
    }

    pub fn download(&mut self, moving: Moving) -> &mut Self {
        let work = Work { destination_memory: moving.host, ..self.template.clone() };
        self.copy(work, Direction::DEVICE_TO_HOST, ["destination", "source", "source_offset"], moving)
    }

    fn copy(&mut self, work: Work, direction: Direction, keys: [&str; 3], moving: Moving) -> &mut Self {
        let mut list = ValueWriter::default();
        let values = [Value::Pointer(0x7000), Value::Pointer(moving.buffer), Value::Uint(moving.offset)];
        keys.iter().zip(values).for_each(|(key, value)| list.key(self.text(key)).value(&value));
        let (bytes, direction, attributes) = (Some(moving.bytes), Some(direction), Some(Attributes::from(&list)));
        let work = Work { kind: WorkKind::COPY, bytes, direction, hash: moving.hash, attributes, ..work };
        let end = self.work(work, moving.duration);
        self.call("copy", if moving.blocks { end + WAKE - self.now } else { CALL })
    }

    /// Allocating takes 300 µs and releasing 200. The memory lives from the end of one to the start of the other.
    pub fn with_memory(&mut self, address: u64, bytes: u64, inside: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let (call, start) = (Some(self.calls), self.call("allocate", 300).now);
        let duration = Some((inside(self).now - start) * US);
        let (process, bytes, start, release_call) = (self.process, Some(bytes), Some(at(start)), Some(self.calls));
        let (device, memory) = (Some(0), Some(MemoryKind::DEVICE));
        self.writer.push(&Allocation { process, device, address, bytes, memory, start, duration, call, release_call });
        self.call("release", 200)
    }
}
