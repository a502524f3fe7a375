//! Writes the recording of a made-up game, step by step. Times are in microseconds.

use std::fs::File;

use gpuscope_trace::*;

use crate::support::{FILE, Sandbox};

pub const START: u64 = 5_000_000_000;
pub const US: u64 = 1000;
pub const MS: u64 = 1_000_000;

const FUNCTIONS: [(&str, Class); 9] = [
    ("state", Class::OTHER),
    ("draw", Class::LAUNCH),
    ("upload", Class::TRANSFER),
    ("finish", Class::SYNC),
    ("allocate", Class::ALLOCATE),
    ("link", Class::COMPILE),
    ("swap", Class::PRESENT),
    ("acquire", Class::PRESENT),
    ("inner_wait", Class::SYNC),
];
/// Each with its caller, and its module: the game or a library.
const CODE: [(&str, Option<u32>, u32); 5] =
    [("main", None, 0), ("update", Some(0), 0), ("stall", Some(0), 0), ("clock", Some(2), 1), ("driver", Some(0), 1)];

/// Pids 100 and 200 each have a queue, and threads that are numbered as they are and 2 more.
pub struct Game {
    pub writer: Writer<File>,
    pub now: u64,
    pub process: u32,
    pub thread: u32,
    pub index: u64,
    /// One sample for each millisecond that a thread runs.
    pub is_sampled: bool,
    pub samples_cycles: bool,
    began: (u64, u64),
    calls: u64,
    strings: u32,
}

pub fn record(play: impl FnOnce(&mut Game)) -> Sandbox {
    record_named("", play)
}

/// `prefix` begins every name.
pub fn record_named(prefix: &str, play: impl FnOnce(&mut Game)) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut writer = Writer::new(File::create(sandbox.path(FILE)).unwrap()).unwrap();
    let command = Some(vec![format!("./{prefix}game")]);
    writer.define(&Recording { start: START, command: command.clone(), ..Recording::default() });
    writer.define(&Device { key: "gpu".into(), ..Device::default() });
    for id in 0..2 {
        let (pid, command) = (Some(100 * (id + 1)), command.clone());
        writer.define(&Process { id, pid, command, start: Some(START), ..Process::default() });
        [id, id + 2].iter().for_each(|&thread| writer.define(&Thread { id: thread, process: id, ..Thread::default() }));
        writer.define(&Queue { id, process: Some(id), ..Queue::default() });
        writer.define(&Module {
            id,
            path: format!("/bin/{prefix}{}", ["game", "libc.so"][id as usize]),
            build_id: None,
        });
    }
    for (id, (name, class)) in (0..).zip(FUNCTIONS) {
        writer.define(&Function { id, name: format!("{prefix}{name}"), class, ..Function::default() });
    }
    for (id, (name, caller, module)) in (0..).zip(CODE) {
        let (module, offset) = (Some(module), id.into());
        writer.define(&Text { id, text: format!("{prefix}{name}") });
        writer.define(&Stack { id, caller, module, offset });
        writer.define(&Symbol { id, module, offset, name: id, ..Symbol::default() });
    }
    let strings = CODE.len() as u32;
    let mut game = Game {
        writer,
        now: 0,
        process: 0,
        thread: 0,
        index: 0,
        is_sampled: false,
        samples_cycles: false,
        began: (0, 0),
        calls: 0,
        strings,
    };
    play(&mut game);
    if game.is_sampled {
        let name = if game.samples_cycles { "sampled_cycles" } else { Sample::CPU_TIME };
        game.writer.define(&Metric { name: name.into(), ..Metric::default() });
    }
    game.writer.finish().unwrap();
    sandbox
}

pub fn at(us: u64) -> Option<u64> {
    Some(START + us * US)
}

impl Game {
    /// Goes back to the start, as the second process.
    pub fn second_process(&mut self) {
        (self.process, self.thread, self.index, self.now, self.began) = (1, 1, 0, 0, (0, self.calls));
    }

    pub fn sleep(&mut self, us: u64) -> &mut Self {
        self.now += us;
        self
    }

    pub fn run(&mut self, function: &str, us: u64) -> &mut Self {
        let stack = CODE.iter().position(|code| code.0 == function).map(|id| id as u32);
        for time in (self.now..self.now + us).step_by(1000).filter(|_| self.is_sampled).filter_map(at) {
            self.writer.push(&Sample {
                thread: self.thread,
                time,
                stack,
                weight: Some(MS),
                metric: Some(0),
                cpu: None,
            });
        }
        self.sleep(us)
    }

    /// A call that starts now, without the time passing, so that others can lie within it.
    pub fn enter(&mut self, name: &str, us: u64) -> &mut Self {
        let function = FUNCTIONS.iter().position(|function| function.0 == name).unwrap() as u32;
        let (id, thread, start, duration) = (self.calls, self.thread, at(self.now), Some(us * US));
        let call = Call { id, thread, function, start, duration, ..Call::default() };
        self.writer.push_call(&call, &[], &ValueWriter::default());
        self.calls += 1;
        self
    }

    pub fn call(&mut self, name: &str, us: u64) -> &mut Self {
        self.enter(name, us).sleep(us)
    }

    fn string(&mut self, text: &str) -> u32 {
        self.strings += 1;
        self.writer.define(&Text { id: self.strings, text: text.into() });
        self.strings
    }

    /// Issued now, to start after `delay`.
    pub fn work(&mut self, kind: WorkKind, name: Option<&str>, delay: u64, us: Option<u64>) -> &mut Self {
        let layer = if [WorkKind::BATCH, WorkKind::PASS].contains(&kind) { Layer::GROUP } else { Layer::COMMAND };
        let (queue, name, issued) = (self.process, name.map(|name| self.string(name)), at(self.now));
        let (start, duration) = (us.and(at(self.now + delay)), us.map(|us| us * US));
        self.writer.push(&Work { queue, kind, layer, name, issued, start, duration, ..Work::default() });
        self
    }

    pub fn batch(&mut self, delay: u64, us: u64) -> &mut Self {
        self.work(WorkKind::BATCH, None, delay, Some(us))
    }

    pub fn range(&mut self, name: &str, within: impl FnOnce(&mut Self)) -> &mut Self {
        let (name, start, first_call) = (self.string(name), self.now, Some(self.calls));
        within(self);
        let (thread, duration, last_call) =
            (Some(self.thread), Some((self.now - start) * US), self.calls.checked_sub(1));
        self.writer.push(&Range {
            thread,
            name,
            start: at(start),
            duration,
            first_call,
            last_call,
            ..Range::default()
        });
        self
    }

    /// A range on the queue, which the next call submits.
    pub fn label(&mut self, name: &str, delay: u64, us: u64) -> &mut Self {
        let (queue, name, call) = (Some(self.process), self.string(name), Some(self.calls));
        let (start, duration) = (at(self.now + delay), Some(us * US));
        self.writer.push(&Range {
            queue,
            name,
            start,
            duration,
            first_call: call,
            last_call: call,
            ..Range::default()
        });
        self
    }

    /// Ends the frame.
    pub fn swap(&mut self, us: u64) {
        self.call("swap", us);
        let (start, first_call) = std::mem::replace(&mut self.began, (self.now, self.calls));
        let (process, index, duration) = (self.process, self.index, Some((self.now - start) * US));
        let (start, first_call, last_call) = (at(start), Some(first_call), Some(self.calls - 1));
        self.writer.push(&Frame { process, index, start, duration, first_call, last_call });
        self.index += 1;
    }

    /// 10 ms, of which the GPU works for 3.
    pub fn usual(&mut self) {
        self.run("update", 4000).batch(0, 3000).call("draw", 1000).swap(5000);
    }

    /// 100 usual frames, but for number 41.
    pub fn with_41(&mut self, slow: impl FnOnce(&mut Self)) {
        (0..41).for_each(|_| self.usual());
        slow(self);
        (42..100).for_each(|_| self.usual());
    }

    /// Frames that only present.
    pub fn frames(&mut self, durations: impl IntoIterator<Item = u64>) {
        durations.into_iter().for_each(|us| self.swap(us));
    }
}
