//! What the categories and members of PyTorch's profiler, Kineto, mean.

use gpuscope_trace::{Counter, Direction, Frame, MemoryKind, Range, Work, WorkKind};

use super::event::{Event, id};
use crate::Result;
use crate::json::{Node, Stream};
use crate::rows::{Correlation, ForeignCall, Id, MemoryEvent, Rows, hash};

#[derive(Default)]
pub struct Kineto {
    /// Whether any event was of its making.
    pub is_seen: bool,
    pub has_steps: bool,
    device_names: Vec<(i64, String)>,
    rank: Option<u32>,
    job: Option<String>,
    trace_name: Option<String>,
}

impl Kineto {
    pub fn member(&mut self, key: &str, stream: &mut Stream, rows: &mut Rows) -> Result<()> {
        match key {
            "deviceProperties" | "computeProperties" => {
                let named = |device: Node| device.get("id").integer().zip(device.get("name").string());
                self.device_names = stream.value()?.elements().filter_map(named).collect();
            }
            "distributedInfo" => {
                let info = stream.value()?;
                self.rank = info.get("rank").integer();
                // The file has no id for the job. This much is the same in all its ranks.
                self.job = info.get("world_size").integer().map(|size: u32| format!("{size} ranks of PyTorch"));
            }
            "baseTimeNanoseconds" => rows.epoch = stream.value()?.integer(),
            "host_name" => rows.known.host = stream.value()?.string(),
            "traceName" => self.trace_name = stream.value()?.string(),
            _ => stream.skip()?,
        }
        Ok(())
    }

    /// These only draw what correlation ids and sequence numbers say.
    #[inline]
    pub fn is_arrow(event: &Event) -> bool {
        matches!(event.phase, b"s" | b"f")
            && matches!(
                event.category.raw(),
                b"ac2g" | b"async_cpu_to_gpu" | b"async_gpu" | b"fwdbwd" | b"forward_backward"
            )
    }

    /// Says whether the event was one of Kineto's.
    pub fn event(&mut self, event: &Event, time: u64, rows: &mut Rows) -> bool {
        // Before PyTorch 1.12 the categories were words that any tool might use.
        let is_old = || !event.args.get("correlation").is_null();
        match (event.phase, event.category.raw()) {
            (b"X", b"cpu_op" | b"user_annotation" | b"python_function" | b"Operator") => {
                self.has_steps |= host_range(event, time, rows);
            }
            (b"X", b"cuda_runtime" | b"cuda_driver" | b"mtia_runtime" | b"xpu_runtime" | b"xpu_driver") => {
                call(event, time, rows);
            }
            (b"X", b"kernel") => work(event, time, WorkKind::KERNEL, rows),
            (b"X", b"gpu_memcpy") => work(event, time, WorkKind::COPY, rows),
            (b"X", b"gpu_memset") => work(event, time, WorkKind::FILL, rows),
            (b"X", b"Runtime") if is_old() => call(event, time, rows),
            (b"X", b"Kernel") if is_old() => work(event, time, WorkKind::KERNEL, rows),
            (b"X", b"Memcpy") if is_old() => work(event, time, WorkKind::COPY, rows),
            (b"X", b"Memset") if is_old() => work(event, time, WorkKind::FILL, rows),
            (b"X", b"gpu_user_annotation" | b"cuda_profiler_range" | b"mtia_ccp_events") => {
                let range = Range { queue: Some(queue(event, rows)), ..range(event, time, rows) };
                rows.push(&range);
            }
            // A wait is no work, and its call is there too.
            (b"X", b"cuda_sync") => rows.leave_out("cuda_sync", 1),
            (b"X", b"overhead") if event.pid.raw() == b"-1" => rows.leave_out("profiler overhead", 1),
            (b"X", b"Trace") if event.pid.raw() == b"Spans" || event.pid.raw() == b"Traces" => {
                rows.cover(time, event.duration());
            }
            (b"i", _) if event.name.raw() == b"[memory]" => memory(event, time, rows),
            (b"i", _) if event.pid.raw() == b"Traces" || event.name.raw() == b"Record Window End" => {}
            _ => return false,
        }
        self.is_seen = true;
        true
    }

    pub fn finish(self, rows: &mut Rows) {
        for (index, name) in self.device_names {
            rows.known.devices.find(&Id::Number(index)).into_iter().for_each(|device| device.name = Some(name.clone()));
        }
        // A rank needs a process, and a trace of the device alone names none.
        if self.rank.is_some() && rows.known.processes.rows.is_empty() {
            let unnamed = Id::Name(rows.known.intern(b""));
            rows.main_process = Some(rows.known.process(unnamed));
        }
        for process in &mut rows.known.processes.rows {
            (process.rank, process.job) = (self.rank, self.job.clone());
        }
        let pid = rows.main_process.and_then(|id| rows.known.processes.rows[id as usize].pid);
        let named_host = self.trace_name.zip(pid).and_then(|(name, pid)| host_in(&name, pid));
        rows.known.host = rows.known.host.take().or(named_host);
    }
}

/// `tensorboard_trace_handler` names its files `HOST_PID.TIME.pt.trace.json`.
fn host_in(path: &str, pid: u32) -> Option<String> {
    let (stem, _) = path.rsplit('/').next()?.rsplit_once(".pt.trace.json")?;
    Some(stem.rsplit_once('.')?.0.strip_suffix(&format!("_{pid}"))?.into())
}

/// Arguments that have columns, or that only tie events together.
fn is_bookkeeping(name: &[u8]) -> bool {
    matches!(
        name,
        b"External id"
            | b"external id"
            | b"Ev Idx"
            | b"Record function id"
            | b"Fwd thread id"
            | b"Trace name"
            | b"Trace iteration"
            | b"Python id"
            | b"Python parent id"
            | b"Python module id"
            | b"Python thread"
            | b"correlation"
            | b"device"
            | b"context"
            | b"stream"
            | b"queued"
            | b"kind"
            | b"bytes"
            | b"memory bandwidth (GB/s)"
    )
}

fn process(event: &Event, rows: &mut Rows) -> u32 {
    match (id(event.pid, &mut rows.known), rows.main_process) {
        // Python's threads that ran no operator have no ids.
        (Id::Number(0), Some(main)) => main,
        (pid, _) => {
            let process = rows.known.process(pid);
            rows.main_process.get_or_insert(process);
            process
        }
    }
}

fn thread(event: &Event, rows: &mut Rows) -> u32 {
    let (process, tid) = (process(event, rows), id(event.tid, &mut rows.known));
    rows.known.thread(process, tid)
}

/// On a device's tracks the pid is the device, and the tid the stream.
fn queue(event: &Event, rows: &mut Rows) -> u32 {
    let [device, stream] = [("device", event.pid), ("stream", event.tid)].map(|(name, track)| {
        id(Some(event.args.get(name)).filter(|given| !given.is_null()).unwrap_or(track), &mut rows.known)
    });
    let device = rows.known.device(device);
    rows.known.queue(device, None, stream)
}

fn correlation(event: &Event) -> Correlation {
    let id = Some(event.args.get("correlation")).filter(|id| !id.is_null())?;
    Some((0, id.integer().unwrap_or_else(|| hash(id.raw()))))
}

fn range(event: &Event, time: u64, rows: &mut Rows) -> Range {
    Range {
        name: rows.known.intern(&event.name.bytes()),
        domain: Some(rows.known.intern(event.category.raw())),
        start: Some(time),
        duration: event.duration(),
        attributes: event.attributes(&mut rows.known, is_bookkeeping),
        ..Range::default()
    }
}

/// A step is also a frame of that number, so that `--frames` chooses it and slow ones are explained. Says whether
/// it was one.
fn host_range(event: &Event, time: u64, rows: &mut Rows) -> bool {
    let range = Range { thread: Some(thread(event, rows)), ..range(event, time, rows) };
    rows.push(&range);
    let step = event.name.raw().strip_prefix(b"ProfilerStep#");
    let Some(index) = step.and_then(|number| str::from_utf8(number).ok()?.parse().ok()) else { return false };
    let process = process(event, rows);
    rows.push(&Frame { process, index, start: range.start, duration: range.duration, ..Frame::default() });
    true
}

fn call(event: &Event, start: u64, rows: &mut Rows) {
    let call = ForeignCall {
        thread: thread(event, rows),
        function: rows.known.function(&event.name.bytes()),
        start,
        duration: event.duration(),
        correlation: correlation(event),
        bytes: event.args.get("size").integer(),
        ..ForeignCall::default()
    };
    rows.call(call);
}

fn work(event: &Event, time: u64, kind: WorkKind, rows: &mut Rows) {
    let Some(duration) = event.duration() else {
        let dur = event.dur.string().unwrap_or("none".into());
        return rows.damage(|| format!("is GPU work whose \"dur\" is {dur:.40}"));
    };
    let name = rows.known.intern(&event.name.bytes());
    let mut work = Work {
        queue: queue(event, rows),
        kind,
        name: Some(name).filter(|&name| !rows.known.text(name).is_empty()),
        start: Some(time),
        duration: Some(duration),
        attributes: event.attributes(&mut rows.known, is_bookkeeping),
        ..Work::default()
    };
    if kind != WorkKind::KERNEL {
        describe_movement(&mut work, rows.known.text(name), event.args.get("bytes").integer());
    }
    rows.work(&work, correlation(event));
}

/// The names are `Memcpy HtoD (Pageable -> Device)` and `Memset (Device)`.
fn describe_movement(work: &mut Work, name: &str, bytes: Option<u64>) {
    let memory = |kind: &str| match kind {
        "Pageable" => Some(MemoryKind::PAGEABLE),
        "Pinned" => Some(MemoryKind::PINNED),
        "Device" | "Array" | "Device Static" => Some(MemoryKind::DEVICE),
        "Managed" | "Managed Static" => Some(MemoryKind::MANAGED),
        _ => None,
    };
    let kinds = name.split_once('(').map_or("", |(_, kinds)| kinds.trim_end_matches(')'));
    let (source, destination) = kinds.split_once(" -> ").unwrap_or(("", kinds));
    (work.bytes, work.source_memory, work.destination_memory) = (bytes, memory(source), memory(destination));
    // Arrays (A) and peers (P) are devices' memory too.
    work.direction = match name.split(' ').nth(1).unwrap_or("") {
        "HtoD" | "HtoA" | "H2D" | "M2D" => Some(Direction::HOST_TO_DEVICE),
        "DtoH" | "AtoH" | "D2H" | "D2M" => Some(Direction::DEVICE_TO_HOST),
        "DtoD" | "AtoA" | "AtoD" | "DtoA" | "PtoP" | "D2D" => Some(Direction::DEVICE_TO_DEVICE),
        "HtoH" | "H2H" => Some(Direction::HOST_TO_HOST),
        _ => None,
    };
}

/// What PyTorch's allocator gave out or took back, which is mostly memory that it had from the driver already.
fn memory(event: &Event, time: u64, rows: &mut Rows) {
    const CPU: i64 = 0;
    let number = |name| event.args.get(name).integer::<i64>();
    let Some(index) = number("Device Id").filter(|_| number("Device Type") != Some(CPU)) else {
        return rows.leave_out("memory events of the host", 1);
    };
    let (process, device) = (process(event, rows), rows.known.device(Id::Number(index)));
    if let Some((address, bytes)) = number("Addr").zip(number("Bytes")) {
        rows.memory(MemoryEvent { process, device, address: address as u64, time, bytes: bytes.try_into().ok() });
    }
    for (name, metric) in [("Total Allocated", "memory_allocated"), ("Total Reserved", "memory_reserved")] {
        if let integer @ Some(_) = number(name) {
            let metric = rows.known.metric(metric.as_bytes(), Some("bytes"), Some(device), Some(process));
            rows.push(&Counter { metric, time, integer, real: None });
        }
    }
}
