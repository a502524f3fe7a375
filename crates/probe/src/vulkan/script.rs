//! What a command buffer or a submission will do, and where the times of that will be.
//!
//! A command buffer writes the same queries whenever it runs. So each run gets a copy of its script, and before the
//! queries are written again, the times in them are saved and that copy is pointed to the new place.

use std::collections::BTreeSet;
use std::ptr::null;
use std::sync::Arc;

use gpuscope_ring::Span;

use super::blocks::{BLOCK_STAMPS, Block};
use super::device::Gpu;
use super::dispatch::ask;
use super::objects::Name;
use super::twins::{self, Run};
use super::vk;
use crate::graphics::{self, Ticket};

/// The beginning or the end of a span.
#[derive(Clone)]
struct Event {
    span: Span,
    is_end: bool,
    name: Option<Name>,
    /// Its part's index times [`BLOCK_STAMPS`], plus its index in that.
    stamp: Option<u32>,
    /// Of a dispatch, with `--instrument`.
    run: Option<Box<Run>>,
}

/// The timestamps in one block, or the counters of one dispatch.
#[derive(Clone)]
pub struct Part {
    used: u32,
    pub place: Place,
}

#[derive(Clone)]
pub enum Place {
    Queries(Arc<Block>),
    Memory(Arc<Block>),
    /// Empty if they were lost.
    Read(Vec<u64>),
}

#[derive(Default)]
pub struct Script {
    events: Vec<Event>,
    pub parts: Vec<Part>,
    /// The part that the next stamp goes to.
    open: Option<usize>,
}

/// A command buffer that is being recorded, by this thread.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub gpu: Gpu<'a>,
    pub handle: u64,
}

impl Script {
    pub fn begin(&mut self, span: Span, name: Option<Name>, stamp: Option<u32>) {
        self.events.push(Event { span, is_end: false, name, stamp, run: None });
    }

    pub fn end(&mut self, span: Span, stamp: Option<u32>) {
        self.events.push(Event { span, is_end: true, name: None, stamp, run: None });
    }

    /// Says what the dispatch that has just begun runs.
    pub fn explain(&mut self, run: Run) {
        self.events.last_mut().into_iter().for_each(|event| event.run = Some(Box::new(run.clone())));
    }

    /// The commands will copy that many words of 64 bits to the block. Returns the part's index.
    pub fn add_counters(&mut self, block: Arc<Block>, used: u32) -> usize {
        self.parts.push(Part { used, place: Place::Memory(block) });
        self.parts.len() - 1
    }

    /// Its dispatches have been submitted.
    pub fn number_launches(&mut self) {
        self.events.iter_mut().filter_map(|event| event.run.as_mut()).for_each(|run| run.number());
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Has the device note when it has finished all that came before, which holds up nothing that follows. Unless
    /// this `resets` the queries, their submission must.
    pub fn stamp(&mut self, commands: Commands, resets: bool) -> Option<u32> {
        let (gpu, stage) = (commands.gpu, vk::PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT);
        if self.open.is_none_or(|open| self.parts[open].used == BLOCK_STAMPS) {
            let whole = Part { used: BLOCK_STAMPS, place: Place::Queries(gpu.device.blocks.take(gpu)?) };
            resets.then(|| whole.reset(commands));
            self.open = Some(self.parts.len());
            self.parts.push(Part { used: 0, ..whole });
        }
        let (open, part) = (self.open?, &mut self.parts[self.open?]);
        let block = part.block()?;
        // SAFETY: the commands are being recorded, and the query is reset before each run.
        _ = unsafe {
            ask!(gpu, vkCmdWriteTimestamp(commands.handle, stage, block.slab.queries, block.first + part.used))
        };
        part.used += 1;
        Some(open as u32 * BLOCK_STAMPS + part.used - 1)
    }

    /// `other` runs next. Times that it overwrites, and that have not been saved, are lost.
    pub fn append(&mut self, other: &Self) {
        self.overwritten_by(other).for_each(|part| part.place = Place::Read(Vec::new()));
        let base = self.parts.len() as u32 * BLOCK_STAMPS;
        let moved = |event: &Event| {
            let mut event = Event { stamp: event.stamp.map(|stamp| base + stamp), ..event.clone() };
            event.run.iter_mut().for_each(|run| run.move_by(self.parts.len()));
            event
        };
        self.events.extend(other.events.iter().map(moved));
        self.parts.extend_from_slice(&other.parts);
    }

    pub fn overwritten_by<'a>(&'a mut self, other: &Self) -> impl Iterator<Item = &'a mut Part> + use<'a> {
        let blocks = other.parts.iter().filter(|_| !self.parts.is_empty()).filter_map(Part::block);
        let mut blocks: Vec<_> = blocks.map(|block| Arc::as_ptr(block).addr()).collect();
        blocks.sort_unstable();
        let candidates = if blocks.is_empty() { &mut [][..] } else { &mut self.parts[..] };
        let is_written = move |block: &Arc<Block>| blocks.binary_search(&Arc::as_ptr(block).addr()).is_ok();
        candidates.iter_mut().filter(move |part| part.block().is_some_and(&is_written))
    }

    /// Tells the recorder of every span. Parts that have not been read give no times.
    pub fn report(&self, ticket: Ticket, mut nanoseconds: impl FnMut(u64) -> u64) {
        let mut time = |stamp: Option<u32>| match &self.parts[(stamp? / BLOCK_STAMPS) as usize].place {
            Place::Read(ticks) => ticks.get((stamp? % BLOCK_STAMPS) as usize).map(|&ticks| nanoseconds(ticks)),
            _ => None,
        };
        // Labels nest among themselves, but may cross passes and command buffers.
        let (mut spans, mut work, mut labels, mut slowed) = (Vec::new(), Vec::new(), Vec::new(), BTreeSet::new());
        for event in &self.events {
            let open = if event.span == Span::Label { &mut labels } else { &mut work };
            if !event.is_end {
                if event.run.as_ref().is_some_and(|run| run.is_slowed()) {
                    slowed.extend(open.iter().copied());
                }
                spans.push((event, open.len() as u32, time(event.stamp), None));
                open.push(spans.len() - 1);
            } else if let Some(at) = open.iter().rposition(|&begun| spans[begun].0.span == event.span) {
                spans[open[at]].3 = time(event.stamp);
                open.truncate(at);
            }
        }
        for (at, (event, depth, start, end)) in spans.into_iter().enumerate() {
            let name = event.name.as_deref().unwrap_or_default();
            match &event.run {
                Some(run) => run.report(name, &self.parts),
                None if slowed.contains(&at) => twins::mark_slowed(),
                None => {}
            }
            graphics::report(ticket, event.span, depth, name, start.zip(end).map(Into::into));
        }
        graphics::settle(ticket);
    }
}

impl Part {
    fn block(&self) -> Option<&Arc<Block>> {
        match &self.place {
            Place::Queries(block) | Place::Memory(block) => Some(block),
            Place::Read(_) => None,
        }
    }

    /// `commands` are outside a render pass.
    pub fn reset(&self, commands: Commands) {
        if let Place::Queries(block) = &self.place {
            // SAFETY: the commands are being recorded, and the queries are ours.
            _ = unsafe {
                ask!(commands.gpu, vkCmdResetQueryPool(commands.handle, block.slab.queries, block.first, self.used))
            };
        }
    }

    /// Has the device copy the times to a block of their own. `commands` are outside a render pass, and follow the
    /// writes on the same queue. Returns the old block, which must be kept until they have run.
    pub fn save(&mut self, Commands { gpu, handle }: Commands) -> Option<Arc<Block>> {
        let from = self.block()?.clone();
        let old = std::mem::replace(&mut self.place, Place::Read(Vec::new()));
        let to = match &gpu.device.twins {
            Some(twins) if self.used > BLOCK_STAMPS => twins.results.take(gpu, self.used)?,
            _ => gpu.device.blocks.take(gpu)?,
        };
        let [source, target, size] = [from.first, to.first, self.used].map(|stamps| u64::from(stamps) * 8);
        let (flags, buffer) = (vk::QUERY_RESULT_64_BIT | vk::QUERY_RESULT_WAIT_BIT, to.slab.buffer);
        let region = vk::BufferCopy { srcOffset: source, dstOffset: target, size };
        let barrier = vk::MemoryBarrier {
            srcAccessMask: vk::ACCESS_TRANSFER_WRITE_BIT,
            dstAccessMask: vk::ACCESS_HOST_READ_BIT | vk::ACCESS_TRANSFER_READ_BIT | vk::ACCESS_TRANSFER_WRITE_BIT,
            ..Default::default()
        };
        let (stage, none) = (vk::PIPELINE_STAGE_TRANSFER_BIT, null::<u8>());
        let later = stage | vk::PIPELINE_STAGE_HOST_BIT;
        // SAFETY: the commands are being recorded, both blocks are ours, and every query that is used gets written.
        unsafe {
            _ = match (old, from.slab.queries) {
                (Place::Queries(_), pool) => {
                    ask!(gpu, vkCmdCopyQueryPoolResults(handle, pool, from.first, self.used, buffer, target, 8, flags))
                }
                _ => ask!(gpu, vkCmdCopyBuffer(handle, from.slab.buffer, buffer, 1, &raw const region)),
            };
            _ = ask!(gpu, vkCmdPipelineBarrier(handle, stage, later, 0, 1, &raw const barrier, 0, none, 0, none));
        }
        self.place = Place::Memory(to);
        Some(from)
    }

    /// The commands that write it have finished.
    pub fn read(&mut self, gpu: Gpu) {
        let mut ticks = vec![0u64; self.used as usize];
        let (to, bytes, flags) = (ticks.as_mut_ptr(), u64::from(self.used) * 8, vk::QUERY_RESULT_64_BIT);
        let is_read = match &self.place {
            // SAFETY: the queries are ours, and there is room for them.
            Place::Queries(block) => unsafe {
                let (pool, first) = (block.slab.queries, block.first);
                ask!(gpu, vkGetQueryPoolResults(gpu.handle, pool, first, self.used, bytes, to, 8, flags))
            },
            Place::Memory(block) => {
                // SAFETY: the slab is mapped for as long as the device lives.
                unsafe { to.copy_from((block.slab.mapped as *const u64).add(block.first as usize), ticks.len()) };
                true
            }
            Place::Read(_) => return,
        };
        if !is_read {
            gpu.device.note("the driver did not give the timestamps of some finished work");
            ticks.clear();
        }
        self.place = Place::Read(ticks);
    }
}
