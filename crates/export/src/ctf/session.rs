//! The traces of all hosts. A stream must be in order of time, so an event that ends a span waits here for its turn.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::io;

use gpuscope_analysis::Names;
use gpuscope_analysis::rows::all;
use gpuscope_trace::{ClockSnapshot, Host, Reader};

use super::events::{Event, Payload};
use super::metadata::host_name;
use super::stream::Stream;
use crate::Folder;
use crate::labels::without_nul;

/// As long as LTTng's, with the NUL.
const PROCNAME_BYTES: usize = 17;

/// Whose an event is: its host's stream, and its `vpid`, `vtid` and `procname` as they are written.
#[derive(Clone, Copy)]
pub struct Context {
    stream: usize,
    bytes: [u8; 8 + PROCNAME_BYTES],
}

pub struct Session<'a> {
    names: &'a Names<'a>,
    streams: Vec<Stream>,
    stream_of_host: BTreeMap<u32, usize>,
    /// The time, then the later span first since it lies inside, then its slot.
    due: BinaryHeap<Reverse<(u64, Reverse<u64>, usize)>>,
    slots: Vec<(Event, usize, Vec<u8>)>,
    free_slots: Vec<usize>,
    spans: u64,
}

impl<'a> Session<'a> {
    pub fn create(folder: &Folder, reader: &Reader, names: &'a Names<'a>) -> io::Result<Self> {
        // The earliest, since LTTng too compares the clocks once, at the start.
        let mut snapshots = BTreeMap::<u32, (u64, i64)>::new();
        for ClockSnapshot { host, time, unix_time } in all(reader) {
            snapshots
                .entry(host)
                .and_modify(|first| *first = (time, unix_time).min(*first))
                .or_insert((time, unix_time));
        }
        let hosts = &names.definitions.hosts;
        let (mut streams, mut taken) = (Vec::new(), BTreeSet::new());
        for host in hosts.values().map(Some).chain(hosts.is_empty().then_some(None)) {
            let mut name = host_name(host);
            while !taken.insert(name.clone()) {
                name = format!("{name}.{}", streams.len());
            }
            let path = if hosts.len() > 1 { format!("{name}/ust") } else { "ust".into() };
            // Joined hosts share one timeline, so another's snapshot serves one that has none.
            let snapshot = host.and_then(|host| snapshots.get(&host.id)).or(snapshots.values().next());
            let offset = snapshot.map_or(0, |&(time, unix_time)| unix_time.saturating_sub_unsigned(time));
            // Its times were moved to the job's timeline, so they are no longer those of its boot.
            let host =
                host.map(|host| Host { boot_id: host.boot_id.clone().filter(|_| hosts.len() == 1), ..host.clone() });
            streams.push(Stream::create(folder, path, host.as_ref(), offset)?);
        }
        let (due, slots, free_slots) = Default::default();
        let stream_of_host = hosts.keys().copied().zip(0..).collect();
        Ok(Self { names, streams, stream_of_host, due, slots, free_slots, spans: 0 })
    }

    /// What is not known is -1. Without a process, it is the host's.
    pub fn context(&self, host: Option<u32>, process: Option<u32>, thread: Option<u32>) -> Context {
        let thread = thread.and_then(|id| self.names.thread(id));
        let process = process.or(thread.map(|thread| thread.process));
        let process = process.and_then(|id| self.names.definitions.processes.get(&id));
        let host = host.or(process.and_then(|process| process.host));
        let id = |id: Option<u64>| id.and_then(|id| i32::try_from(id).ok()).unwrap_or(-1).to_le_bytes();
        let name =
            thread.and_then(|thread| thread.name.clone()).or_else(|| Names::program(process?)).unwrap_or_default();
        let name = without_nul(&name);
        let name = &name.as_bytes()[..name.floor_char_boundary(PROCNAME_BYTES - 1)];
        let mut bytes = [0; _];
        bytes[..4].copy_from_slice(&id(process.and_then(|process| process.pid).map(u64::from)));
        bytes[4..8].copy_from_slice(&id(thread.and_then(|thread| thread.tid)));
        bytes[8..][..name.len()].copy_from_slice(name);
        Context { stream: host.and_then(|host| self.stream_of_host.get(&host)).copied().unwrap_or(0), bytes }
    }

    #[inline(always)]
    pub fn event(&mut self, event: Event, context: &Context, time: u64, payload: impl Payload) -> io::Result<()> {
        self.end_until(time)?;
        self.streams[context.stream].event(event, time, |out| {
            out.extend_from_slice(&context.bytes);
            payload.put(out);
        })
    }

    /// An event that is written when its time comes.
    #[inline(always)]
    pub fn later(&mut self, event: Event, context: &Context, time: u64, payload: impl Payload) {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push((event, 0, Vec::new()));
            self.slots.len() - 1
        });
        let (kept, stream, body) = &mut self.slots[slot];
        (*kept, *stream) = (event, context.stream);
        body.clear();
        body.extend_from_slice(&context.bytes);
        payload.put(body);
        self.spans += 1;
        self.due.push(Reverse((time, Reverse(self.spans), slot)));
    }

    fn end_until(&mut self, until: u64) -> io::Result<()> {
        while let Some(&Reverse((time, _, slot))) = self.due.peek().filter(|due| due.0.0 <= until) {
            self.due.pop();
            let (event, stream, body) = &self.slots[slot];
            self.streams[*stream].event(*event, time, |out| out.extend_from_slice(body))?;
            self.free_slots.push(slot);
        }
        Ok(())
    }

    pub fn finish(mut self, folder: &Folder) -> io::Result<()> {
        self.end_until(u64::MAX)?;
        self.streams.into_iter().try_for_each(|stream| stream.finish(folder))
    }
}
