//! Device time as stacks: the program, the ranges and calls in which work was issued, the groups that it ran in, then
//! the work.

use std::io;

use gpuscope_analysis::rows::Event;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Call, Layer, Range, Reader, Work};
use rustc_hash::FxHashMap;

use super::Lines;
use crate::labels;
use crate::sweep::{self, Arrows, Item};

/// More spans than this that are open on one thread or queue are no stack, and the rest are left out of it.
const MAX_OPEN: usize = 256;

/// A frame's name. Ids are quicker to compare than text, and equal lines are merged at the end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Frame {
    Program(Option<u32>),
    Function(u32),
    Named(u32),
    Unnamed(&'static str),
    /// With the id of its name, or else its kind.
    Instrumented(Option<u32>, &'static str),
}

/// A stack is the index of its innermost frame.
#[derive(Default)]
struct Tree {
    nodes: Vec<(Option<usize>, Frame)>,
    ids: FxHashMap<(Option<usize>, Frame), usize>,
}

impl Tree {
    fn child(&mut self, parent: Option<usize>, frame: Frame) -> usize {
        *self.ids.entry((parent, frame)).or_insert_with(|| {
            self.nodes.push((parent, frame));
            self.nodes.len() - 1
        })
    }

    /// Innermost first.
    fn frames(&self, stack: usize) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(stack), |&node| self.nodes[node].0).map(|node| self.nodes[node].1)
    }
}

/// The spans that are open on each thread or queue, outermost first, with their ends.
struct Open<T>(FxHashMap<u32, Vec<(u64, T)>>);

impl<T> Open<T> {
    fn at(&mut self, owner: u32, time: u64) -> &mut Vec<(u64, T)> {
        let open = self.0.entry(owner).or_default();
        open.retain(|(end, _)| *end > time);
        open
    }

    fn push(&mut self, owner: u32, time: u64, duration: Option<u64>, what: T) {
        let open = self.at(owner, time);
        if open.len() < MAX_OPEN {
            open.push((time.saturating_add(duration.unwrap_or(u64::MAX)), what));
        }
    }
}

struct Folder<'a> {
    names: &'a Names<'a>,
    tree: Tree,
    on_threads: Open<Frame>,
    queue_ranges: Open<u32>,
    groups: Open<usize>,
    /// By arrow: the stack of the call.
    issued: FxHashMap<u64, usize>,
    /// By queue, tier and stack: the time that no work inside it accounts for.
    own_ns: FxHashMap<(u32, u32, usize), i128>,
}

pub fn add_time(reader: &Reader, selection: &Selection, names: &Names, lines: &mut Lines) -> io::Result<()> {
    let (tree, issued, own_ns, threads, ranges, groups) = Default::default();
    let (on_threads, queue_ranges, groups) = (Open(threads), Open(ranges), Open(groups));
    let mut folder = Folder { names, tree, on_threads, queue_ranges, groups, issued, own_ns };
    sweep::visit(reader, selection, Arrows::Wanted, |time, item| {
        match item {
            Item::Event(Event::Range(range), _) if range.start.is_some() => folder.range(time, range),
            Item::Event(Event::Call(call, _), arrows) => folder.call(time, call, arrows),
            Item::Event(Event::Work(work), arrows) => folder.work(time, work, arrows.first().copied()),
            _ => {}
        }
        Ok(())
    })?;
    folder.finish(lines);
    Ok(())
}

impl Folder<'_> {
    fn range(&mut self, time: u64, range: &Range) {
        match (range.queue, range.thread) {
            (Some(queue), _) => self.queue_ranges.push(queue, time, range.duration, range.name),
            (None, Some(thread)) => self.on_threads.push(thread, time, range.duration, Frame::Named(range.name)),
            (None, None) => {}
        }
    }

    fn call(&mut self, time: u64, call: &Call, arrows: &[u64]) {
        if !arrows.is_empty() {
            let program = Frame::Program(self.names.thread(call.thread).map(|thread| thread.process));
            let outer = self.on_threads.at(call.thread, time).iter().map(|(_, frame)| *frame);
            let root = self.tree.child(None, program);
            let frames = outer.chain([Frame::Function(call.function)]);
            let stack = frames.fold(root, |stack, frame| self.tree.child(Some(stack), frame));
            self.issued.extend(arrows.iter().map(|&arrow| (arrow, stack)));
        }
        self.on_threads.push(call.thread, time, call.duration.or(Some(0)), Frame::Function(call.function));
    }

    fn work(&mut self, time: u64, work: &Work, arrow: Option<u64>) {
        let issuer = arrow.and_then(|arrow| self.issued.remove(&arrow));
        // The API below a runtime has the same work, on a device of another name.
        let Some(duration) = work.duration.filter(|_| work.layer != Layer::RUNTIME) else { return };
        // Commands and their groups are one account of the device's time, and the system's jobs are another.
        let tier = if work.layer == Layer::GROUP { Layer::COMMAND } else { work.layer }.0;
        let is_placed = tier == Layer::COMMAND.0 && work.start.is_some();
        let end = time.saturating_add(duration);
        let group = self.groups.at(work.queue, time).iter().rfind(|group| is_placed && group.0 >= end).map(|g| g.1);
        if let Some(group) = group {
            *self.own_ns.entry((work.queue, tier, group)).or_default() -= i128::from(duration);
        }
        let program = || Frame::Program(self.names.process_of_queue(work.queue).map(|process| process.id));
        let mut stack = group.or(issuer).unwrap_or_else(|| self.tree.child(None, program()));
        for &(_, name) in self.queue_ranges.at(work.queue, time).iter().filter(|range| range.0 >= end) {
            // The device's copy of a range on the host adds nothing.
            let is_same = |frame| matches!(frame, Frame::Named(id) if self.names.string(id) == self.names.string(name));
            if !self.tree.frames(stack).any(is_same) {
                stack = self.tree.child(Some(stack), Frame::Named(name));
            }
        }
        let frame = match work.is_instrumented() {
            true => Frame::Instrumented(work.name, labels::unnamed_work(work)),
            false => work.name.map_or_else(|| Frame::Unnamed(labels::unnamed_work(work)), Frame::Named),
        };
        let stack = self.tree.child(Some(stack), frame);
        *self.own_ns.entry((work.queue, tier, stack)).or_default() += i128::from(duration);
        if is_placed && work.layer == Layer::GROUP {
            self.groups.push(work.queue, time, Some(duration), stack);
        }
    }

    fn finish(self, lines: &mut Lines) {
        let names = self.names;
        let device = |queue| names.device_of_queue(queue).map(|device| device.id);
        let mut tiers = FxHashMap::<_, u32>::default();
        for &(queue, tier, _) in self.own_ns.keys() {
            tiers.entry(device(queue)).and_modify(|best| *best = tier.min(*best)).or_insert(tier);
        }
        for (&(queue, tier, stack), &ns) in &self.own_ns {
            if ns > 0 && tiers[&device(queue)] == tier {
                let frames = self.tree.frames(stack).map(|frame| match frame {
                    Frame::Program(process) => labels::program(names, process).into(),
                    Frame::Function(id) => names.function_name(id),
                    Frame::Named(id) => labels::string(names, id).into(),
                    Frame::Unnamed(name) => name.into(),
                    Frame::Instrumented(id, kind) => {
                        labels::instrumented(id.map_or(kind, |id| labels::string(names, id))).into()
                    }
                });
                lines.add(Vec::from_iter(frames).iter().rev().map(|frame| &**frame), ns.try_into().unwrap_or(u64::MAX));
            }
        }
    }
}
