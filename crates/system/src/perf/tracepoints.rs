//! Tracepoints on every CPU, as one stream in order of time. They are on only while our descriptors are open.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use perf_event_open_sys::bindings::{
    PERF_FORMAT_LOST, PERF_RECORD_LOST, PERF_RECORD_SAMPLE, PERF_SAMPLE_RAW, PERF_SAMPLE_TID, PERF_SAMPLE_TIME,
    PERF_TYPE_TRACEPOINT, perf_event_attr,
};

use super::pmu::online_cpus;
use super::ring::Ring;
use super::sys::{self, Target};

/// What an ordinary user may lock for each CPU. It holds about 5,000 events.
const RING_BYTES: usize = 512 << 10;

pub enum Traced<'a> {
    /// The ids are those of our pid namespace, and 0 for a task outside it.
    Event { time: u64, pid: u32, tid: u32, raw: &'a [u8] },
    /// A ring was full here.
    Gap,
}

struct Cpu {
    ring: Ring,
    events: Vec<File>,
    /// Of its latest record.
    time: u64,
}

#[derive(Default)]
pub struct Tracepoints {
    cpus: Vec<Cpu>,
    /// The records that are held back, since another CPU may yet bring earlier ones, and the time and place of each.
    held: Vec<u8>,
    order: Vec<(u64, Range<usize>)>,
    reported_lost: u64,
    /// What our time namespace adds to the kernel's clock.
    offset_ns: i64,
}

impl Tracepoints {
    /// They start switched off. Times are `CLOCK_MONOTONIC`.
    pub fn open(ids: &[u16]) -> io::Result<Self> {
        let open_cpu = |cpu| -> io::Result<Option<Cpu>> {
            let events = ids.iter().map(|&id| open_event(id, cpu)).collect::<io::Result<Vec<_>>>()?;
            let Some((first, others)) = events.split_first() else { return Ok(None) };
            // Another profiler of this user may have taken the allowance.
            let smaller = |_| Ring::map(first, (RING_BYTES / 8).max(rustix::param::page_size()));
            let ring = Ring::map(first, RING_BYTES).or_else(smaller);
            let ring = ring.map_err(|_| io::Error::other("too little memory may be locked; raise `ulimit -l`"))?;
            others.iter().try_for_each(|event| sys::redirect(event, first))?;
            Ok(Some(Cpu { ring, events, time: 0 }))
        };
        let cpus = online_cpus().into_iter().filter_map(|cpu| open_cpu(cpu).transpose()).collect::<io::Result<_>>()?;
        Ok(Self { cpus, offset_ns: time_offset().unwrap_or(0), ..Self::default() })
    }

    pub fn switch(&self, is_on: bool) -> io::Result<()> {
        self.events().try_for_each(|event| sys::switch(event, is_on))
    }

    /// Empties the rings, and hands over what happened before `horizon`.
    pub fn drain(&mut self, horizon: u64, mut visit: impl FnMut(Traced)) {
        for cpu in &mut self.cpus {
            let mut start = self.held.len();
            cpu.ring.take(&mut self.held);
            while let Some(size) = field(&self.held, start + 6).map(u16::from_ne_bytes).filter(|&size| size >= 8) {
                let place = start..self.held.len().min(start + usize::from(size));
                start = place.end;
                // A gap begins right after the record before it.
                if let Some(Traced::Event { time, .. }) = parse(&self.held[place.clone()], self.offset_ns) {
                    cpu.time = time;
                }
                self.order.push((cpu.time, place));
            }
        }
        self.order.sort_by_key(|(time, _)| *time);
        let due = self.order.partition_point(|(time, _)| *time < horizon);
        for (_, place) in self.order.drain(..due) {
            let Some(traced) = parse(&self.held[place.clone()], self.offset_ns) else { continue };
            if matches!(traced, Traced::Gap) {
                self.reported_lost += field(&self.held[place], 16).map_or(0, u64::from_ne_bytes);
            }
            visit(traced);
        }
        let mut kept = Vec::new();
        for (_, place) in &mut self.order {
            kept.extend(&self.held[place.clone()]);
            *place = kept.len() - place.len()..kept.len();
        }
        self.held = kept;
    }

    /// A ring reports a loss only with the next record that fits. Since Linux 6.0 the events can be asked.
    pub fn lost(&self) -> u64 {
        self.reported_lost.max(self.events().map(lost_by).sum())
    }

    fn events(&self) -> impl Iterator<Item = &File> {
        self.cpus.iter().flat_map(|cpu| &cpu.events)
    }
}

fn open_event(id: u16, cpu: u32) -> io::Result<File> {
    let mut attributes = perf_event_attr {
        type_: PERF_TYPE_TRACEPOINT,
        config: id.into(),
        sample_type: (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW).into(),
        clockid: libc::CLOCK_MONOTONIC,
        ..perf_event_attr::default()
    };
    attributes.sample_period = 1;
    attributes.set_use_clockid(1);
    attributes.set_disabled(1);
    let open = |read_format: u32| {
        sys::open(perf_event_attr { read_format: read_format.into(), ..attributes }, Target::Cpu(cpu), None)
    };
    open(PERF_FORMAT_LOST).or_else(|_| open(0))
}

/// 0 unless it was opened with `PERF_FORMAT_LOST`.
pub(super) fn lost_by(mut event: &File) -> u64 {
    let mut words = [[0; 8]; 2];
    event.read(words.as_flattened_mut()).map_or(0, |_| u64::from_ne_bytes(words[1]))
}

pub(super) fn time_offset() -> Option<i64> {
    let offsets = std::fs::read_to_string("/proc/self/timens_offsets").ok()?;
    let mut numbers = offsets.strip_prefix("monotonic")?.split_whitespace().map(str::parse::<i64>);
    numbers.next()?.ok()?.checked_mul(1_000_000_000)?.checked_add(numbers.next()?.ok()?)
}

fn parse(record: &[u8], offset_ns: i64) -> Option<Traced<'_>> {
    let word = |offset| field(record, offset).map(u32::from_ne_bytes);
    match word(0)? {
        PERF_RECORD_LOST => Some(Traced::Gap),
        PERF_RECORD_SAMPLE => {
            let (time, raw) = (u64::from_ne_bytes(field(record, 16)?), record.get(28..28 + word(24)? as usize)?);
            Some(Traced::Event { time: time.saturating_add_signed(offset_ns), pid: word(8)?, tid: word(12)?, raw })
        }
        _ => None,
    }
}

pub(super) fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
