//! CPU samples as Perfetto's own profiler writes them, so that its flame graph works.

use gpuscope_analysis::stacks::{FunctionId, Stacks};
use gpuscope_trace::Sample;
use rustc_hash::FxHashMap;

use super::schema::{interned, packet, sample};
use super::wire::Wire;
use crate::draw::Track;

/// Each map gives what has been interned its id.
pub struct Samples<'a> {
    stacks: &'a Stacks<'a>,
    callstacks: FxHashMap<Option<u32>, u64>,
    frames: FxHashMap<Option<(FunctionId, u64)>, u64>,
    mappings: FxHashMap<&'a str, u64>,
    /// The sum of the weights on each CPU.
    counts: FxHashMap<u32, u64>,
}

impl<'a> Samples<'a> {
    pub fn new(stacks: &'a Stacks<'a>) -> Self {
        let (callstacks, frames, mappings, counts) = Default::default();
        Self { stacks, callstacks, frames, mappings, counts }
    }

    pub fn write(&mut self, out: &mut Wire, thread: Track, one: &Sample) {
        let callstack = self.callstacks.get(&one.stack).copied().unwrap_or_else(|| self.callstack(out, one.stack));
        let count = self.counts.entry(one.cpu.unwrap_or(0)).or_default();
        *count = count.saturating_add(one.weight.unwrap_or(0));
        out.packet_at(one.time, packet::PERF_SAMPLE, |out| {
            out.uint(sample::PID, thread.pid).uint(sample::TID, thread.tid).uint(sample::CALLSTACK_IID, callstack);
            one.cpu.into_iter().for_each(|cpu| _ = out.uint(sample::CPU, cpu));
            out.uint(sample::TIMEBASE_COUNT, *count);
        });
    }

    fn callstack(&mut self, out: &mut Wire, stack: Option<u32>) -> u64 {
        let places = stack.into_iter().flat_map(|stack| self.stacks.places(stack));
        let mut frames: Vec<_> = places.map(|place| Some((place.function, place.offset))).collect();
        if frames.is_empty() {
            frames.push(None);
        }
        let frames: Vec<_> = frames.into_iter().rev().map(|frame| self.frame(out, frame)).collect();
        let iid = self.callstacks.len() as u64 + 1;
        out.intern(interned::CALLSTACKS, iid, |out| {
            frames.iter().for_each(|&frame| _ = out.uint(interned::CALLSTACK_FRAMES, frame));
        });
        self.callstacks.insert(stack, iid);
        iid
    }

    fn frame(&mut self, out: &mut Wire, frame: Option<(FunctionId, u64)>) -> u64 {
        if let Some(&iid) = self.frames.get(&frame) {
            return iid;
        }
        let (function, offset) = frame.unzip();
        let mapping = self.mapping(out, function.and_then(|id| self.stacks.module(id)).unwrap_or("[unknown]"));
        let (iid, name) =
            (self.frames.len() as u64 + 1, function.map_or("[unknown]".into(), |id| self.stacks.name(id)));
        out.intern(interned::FUNCTION_NAMES, iid, |out| _ = out.string(interned::TEXT, &name));
        out.intern(interned::FRAMES, iid, |out| {
            out.uint(interned::FRAME_FUNCTION, iid).uint(interned::FRAME_MAPPING, mapping);
            out.uint(interned::FRAME_PC, offset.unwrap_or(0));
        });
        self.frames.insert(frame, iid);
        iid
    }

    fn mapping(&mut self, out: &mut Wire, path: &'a str) -> u64 {
        let next = self.mappings.len() as u64 + 1;
        *self.mappings.entry(path).or_insert_with(|| {
            // Perfetto puts a slash before each part of a path.
            let path = path.strip_prefix('/').unwrap_or(path);
            out.intern(interned::MAPPING_PATHS, next, |out| _ = out.string(interned::TEXT, path));
            out.intern(interned::MAPPINGS, next, |out| _ = out.uint(interned::MAPPING_PATH, next));
            next
        })
    }
}
