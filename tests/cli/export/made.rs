//! A recording that fills every table, with spans that overlap in every way and names that could break a format.

use std::fs::File;

use gpuscope_trace::*;

use crate::support::Sandbox;

pub const ODD: &str = "a\"b\\c\nd\u{1b}[2J\0e;f</x> é核";
pub const PID: u32 = 100;
pub const BOOT_ID: &str = "c9ef0f22-2ef6-4db0-add6-253f79a029e7";
/// The clock of the LTTng trace in the corpus, and a time in it.
pub const CLOCK_OFFSET: u64 = 1_551_795_639_303_138_496;
pub const START: u64 = 517_666_600_000_001;
pub const STEP: u64 = 10_007;

const STRINGS: [&str; 7] = ["scale", ODD, "outer", "crossing", "size", "main", "leaf"];

#[derive(Clone, Copy)]
pub struct Made {
    /// Each has a range, three calls, a kernel and a copy. Some have more.
    pub steps: u64,
    pub start: u64,
    /// Each is on a host of its own, and all have the same pids.
    pub rank: Option<u32>,
    pub has_samples: bool,
}

impl Made {
    pub const SMALL: Self = Self { steps: 200, start: START, rank: None, has_samples: true };

    pub fn sandbox(self) -> Sandbox {
        let sandbox = Sandbox::new();
        self.write(&sandbox, crate::support::FILE);
        sandbox
    }

    /// Three ranks, in the folder `job`.
    pub fn job(self) -> Sandbox {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("job")).unwrap();
        (0..3).for_each(|rank| Self { rank: Some(rank), ..self }.write(&sandbox, &format!("job/{rank}.scope")));
        sandbox
    }

    pub fn write(self, sandbox: &Sandbox, name: &str) {
        let mut writer = Writer::new(File::create(sandbox.path(name)).unwrap()).unwrap();
        self.define(&mut writer);
        for step in 0..self.steps {
            self.step(&mut writer, step);
            if step == self.steps / 2 {
                writer.flush().unwrap();
            }
        }
        let (id, last) = (3 * self.steps, self.start + self.steps * STEP);
        let call =
            Call { id, thread: 1, function: 1, start: Some(last), flags: CallFlags::UNFINISHED, ..Call::default() };
        writer.push_call(&call, &[], &ValueWriter::default());
        writer.push(&Range { thread: Some(2), name: 2, start: Some(self.start + 5), ..Range::default() });
        writer.push(&KernelLine {
            work: 0,
            source: Some(0),
            line: Some(3),
            metric: 3,
            value: 7,
            ..KernelLine::default()
        });
        writer.push(&Blob { id: 0, total_bytes: 6, offset: 0, data: b"kernel".into() });
        writer.finish().unwrap();
    }

    fn define(self, writer: &mut Writer<File>) {
        let (start, end) = (self.start, Some(self.start + (self.steps + 3) * STEP));
        writer.define(&Recording { start, end, command: Some(vec![ODD.into()]), ..Recording::default() });
        let name = self.rank.map_or(ODD.into(), |rank| format!("node{rank}"));
        let boot_id = Some(self.rank.map_or(BOOT_ID.into(), |rank| format!("{rank}{}", &BOOT_ID[1..])));
        writer.define(&Host { name, boot_id, ..Host::default() });
        writer.push(&ClockSnapshot { host: 0, time: start, unix_time: (start + CLOCK_OFFSET) as i64 });
        writer.define(&Device {
            host: Some(0),
            key: "0000:01:00.0".into(),
            name: Some(ODD.into()),
            ..Device::default()
        });
        writer.define(&Device { id: 1, host: Some(0), key: "openmp:0".into(), ..Device::default() });
        writer.define(&Queue { id: 2, device: 1, process: Some(0), ..Queue::default() });
        for (id, program) in [(0, "app"), (1, ODD)] {
            let (host, pid, command, rank) = (Some(0), Some(PID + 100 * id), Some(vec![program.into()]), self.rank);
            writer.define(&Process { id, host, pid, command, rank, start: Some(start), ..Process::default() });
            writer.define(&Queue { id, process: Some(id), handle: Some(7), ..Queue::default() });
        }
        for (id, process, tid, name) in [(0, 0, PID, "app"), (1, 0, PID + 1, ODD), (2, 1, PID + 100, "other")] {
            writer.define(&Thread { id, process, tid: Some(tid.into()), name: Some(name.into()) });
        }
        STRINGS.iter().zip(0..).for_each(|(&text, id)| writer.define(&Text { id, text: text.into() }));
        let functions = [("launch", Class::LAUNCH, 3), (ODD, Class::SYNC, 0), ("upload", Class::TRANSFER, 0)];
        for ((name, class, parameter_count), id) in functions.into_iter().zip(0..) {
            let (api, name) = ("test".into(), name.into());
            writer.define(&Function {
                id,
                api,
                name,
                class,
                parameter_count,
                statuses: Some(0),
                ..Function::default()
            });
        }
        for (id, name, kind) in [(0, "count", WordKind::UINT), (1, "mode", WordKind::ENUM), (2, "text", WordKind::NONE)]
        {
            writer.define(&Parameter { id, name: name.into(), kind, enumeration: Some(0), type_name: None });
        }
        let name = self.rank.map_or("BAD".into(), |rank| format!("BAD_{rank}"));
        writer.define(&Enumerator { id: 0, enumeration: 0, name, value: -5 });
        writer.define(&Window { id: 0, start, end });
        writer.define(&Note { id: 0, kind: "odd".into(), message: ODD.into(), ..Note::default() });
        writer.define(&Module { id: 0, path: "/bin/app".into(), build_id: Some(vec![1, 2]) });
        writer.define(&Source { id: 0, name: "a.cl".into(), blob: Some(0) });
        // `main` calls the odd function, into which `leaf` is inlined.
        writer.define(&Stack { id: 0, caller: None, module: Some(0), offset: 16 });
        writer.define(&Stack { id: 1, caller: Some(0), module: Some(0), offset: 32 });
        for (id, offset, inline_depth, name) in [(0, 16, 0, 5), (1, 32, 0, 1), (2, 32, 1, 6)] {
            // Only `main` has a line, so it is the site of a call from `leaf`.
            let line = (id == 0).then_some(12);
            writer.define(&Symbol { id, module: Some(0), offset, inline_depth, name, line, ..Symbol::default() });
        }
        for (id, name, process) in [(0, "memory_used", Some(0)), (1, ODD, None), (3, "runs", None)] {
            writer.define(&Metric { id, name: name.into(), unit: Some("bytes".into()), device: Some(0), process });
        }
        if self.has_samples {
            writer.define(&Metric { id: 2, name: Sample::CPU_TIME.into(), ..Metric::default() });
        }
    }

    fn step(self, writer: &mut Writer<File>, step: u64) {
        let (id, at) = (3 * step, |ns: u64| Some(self.start + step * STEP + ns));
        let mut values = ValueWriter::default();
        values.argument(2, false).value(&Value::Array(vec![Value::Text(ODD.into()), Value::Enum(0, -5)]));
        let call = |id, thread, function, ns, duration| {
            let (start, duration) = (at(ns), Some(duration));
            Call { id, return_order: Some(id), thread, function, start, duration, status: Some(0), ..Call::default() }
        };
        writer.push_call(
            &Call { site: Some(1), ..call(id, 0, 0, 0, 1001 + step % 13) },
            &[step, -5i64 as u64, 0],
            &values,
        );
        let failed = Call { flags: CallFlags::FAILED, status: Some(-5), ..call(id + 1, 0, 1, 2000, step % 3 * 999) };
        writer.push_call(&failed, &[], &ValueWriter::default());
        writer.push_call(&call(id + 2, 2, 2, 2500, 777), &[], &ValueWriter::default());
        let (first_call, last_call) = (Some(id), Some(id + 1));
        let range = Range {
            thread: Some(0),
            name: 2,
            start: at(0),
            duration: Some(5000),
            first_call,
            last_call,
            ..Range::default()
        };
        writer.push(&range);

        // Kernels outlast their step, and so overlap in part. The last of each ten has no times.
        let mut attributes = ValueWriter::default();
        attributes.key(4).value(&Value::Array(vec![Value::Uint(step), Value::Uint(u64::MAX)]));
        let is_timed = step % 10 != 9;
        let work =
            Work { id: 2 * step, call: Some(id), issued: at(0), timing: Some(Timing::DEVICE), ..Work::default() };
        writer.push(&Work {
            kind: if step % 7 == 6 { WorkKind::COMMUNICATION } else { WorkKind::KERNEL },
            name: Some(step as u32 % 2),
            start: at(1500).filter(|_| is_timed),
            duration: is_timed.then_some(step % 5 * 6001),
            attributes: Some((&attributes).into()),
            ..work.clone()
        });
        writer.push(&Work {
            id: 2 * step + 1,
            queue: 1,
            kind: WorkKind::COPY,
            call: Some(id + 2),
            issued: at(2500),
            start: at(3000),
            duration: Some(15_000),
            bytes: Some(1000),
            direction: Some(Direction::HOST_TO_DEVICE),
            source_memory: Some(MemoryKind::PAGEABLE),
            hash: Some(u64::MAX - step % 4),
            ..work.clone()
        });
        if step == 5 {
            // A runtime's view of both, as OpenMP's is: on a device of its own. No total may count it.
            let (start, duration, timing, layer) = (at(10), Some(900), Some(Timing::HOST), Layer::RUNTIME);
            let seen = Work { queue: 2, name: Some(0), call: None, start, duration, timing, layer, ..work };
            writer.push(&Work { id: 2 * self.steps, kind: WorkKind::KERNEL, ..seen.clone() });
            writer.push(&Work { id: 2 * self.steps + 1, kind: WorkKind::COPY, bytes: Some(5000), ..seen });
        }
        if step.is_multiple_of(10) {
            self.tenth(writer, step / 10, at(0), range);
        }
    }

    fn tenth(self, writer: &mut Writer<File>, index: u64, start: Option<u64>, outer: Range) {
        let (time, first_call) = (start.unwrap(), outer.first_call);
        let last_call = first_call.map(|first| first + 29);
        writer.push(&Frame { process: 0, index, start, duration: Some(10 * STEP), first_call, last_call });
        writer.push(&Range {
            name: 3,
            domain: Some(1),
            start: Some(time + 4000),
            duration: Some(STEP),
            ..outer.clone()
        });
        writer.push(&Range { thread: None, queue: Some(0), name: 1, start: Some(time + 1500), ..outer });
        writer.push(&Mark { thread: Some(1), name: 1, time: start, ..Mark::default() });
        writer.push(&Counter { metric: 0, time, integer: Some((1 << 40) + index as i64), real: None });
        writer.push(&Counter { metric: 1, time, integer: None, real: Some(index as f64 / 3.0) });
        writer.push(&Stall { thread: 1, start: time + 9, duration: 33 });
        // Three are held at once.
        let (bytes, duration) = (Some(4096), Some(25 * STEP));
        writer.push(&Allocation {
            device: Some(0),
            address: index << 12,
            bytes,
            start,
            duration,
            ..Allocation::default()
        });
        for stack in [0, 1, 1].into_iter().filter(|_| self.has_samples) {
            let (time, weight) = (time + u64::from(stack), Some(1000));
            writer.push(&Sample { thread: 0, time, stack: Some(stack), weight, metric: Some(2), cpu: Some(1) });
        }
    }
}
