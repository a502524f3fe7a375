//! The columns of each kind of event, as fields for people to read. What was not measured is left out. The Chrome
//! importer reads these keys back.

mod calls;

use std::cell::RefCell;

use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Allocation, Attributes, Frame, KernelLine, Layer, Mark, Note, Range, Sample, Value, Work};

use self::calls::Calls;
use crate::labels;
use crate::memo::Memo;
use crate::values::{self, Fields, Plain};

pub struct Describer<'a> {
    pub names: &'a Names<'a>,
    selection: &'a Selection,
    pub calls: Calls<'a>,
    /// By the id of the work's name, folded.
    attributes: RefCell<[Memo<Attributes>; 256]>,
}

impl<'a> Describer<'a> {
    pub fn new(names: &'a Names<'a>, selection: &'a Selection) -> Self {
        let attributes = RefCell::new(std::array::from_fn(|_| Memo::default()));
        Self { names, selection, calls: Calls::new(names), attributes }
    }

    pub fn work(&self, out: &mut impl Fields, work: &Work) {
        out.put("id", Plain::Uint(work.id));
        out.number("call", work.call);
        self.time(out, "issued_ns", work.issued);
        self.time(out, "queued_ns", work.queued);
        self.time(out, "submitted_ns", work.submitted);
        out.text("timing", work.timing.map(|timing| timing.name()));
        out.text("layer", (work.layer != Layer::COMMAND).then(|| work.layer.name()));
        out.text("kind", (work.layer == Layer::RUNTIME).then(|| work.kind.name()));
        out.number("parent", work.parent);
        out.number("bytes", work.bytes);
        out.text("direction", work.direction.map(|direction| direction.name()));
        out.text("source_memory", work.source_memory.map(|memory| memory.name()));
        out.text("destination_memory", work.destination_memory.map(|memory| memory.name()));
        work.hash.into_iter().for_each(|hash| out.put("hash", Plain::Pointer(hash)));
        if let Some(attributes) = &work.attributes {
            let memo = &mut self.attributes.borrow_mut()[usize::from(work.name.unwrap_or(0) as u8)];
            if !memo.repeat(out, |known| known == attributes) {
                memo.learn(out, attributes.clone(), |out| self.attributes(out, &work.attributes));
            }
        }
    }

    pub fn allocation(&self, out: &mut impl Fields, allocation: &Allocation) {
        out.put("address", Plain::Pointer(allocation.address));
        out.number("bytes", allocation.bytes);
        out.text("memory", allocation.memory.map(|memory| memory.name()));
        out.number("device", allocation.device);
        out.number("lifetime_ns", allocation.duration);
        out.number("call", allocation.call);
        out.number("release_call", allocation.release_call);
    }

    pub fn range(&self, out: &mut impl Fields, range: &Range) {
        out.text("domain", range.domain.map(|id| labels::string(self.names, id)));
        out.number("thread", range.queue.and(range.thread));
        out.number("first_call", range.first_call);
        out.number("last_call", range.last_call);
        self.attributes(out, &range.attributes);
    }

    pub fn mark(&self, out: &mut impl Fields, mark: &Mark) {
        out.text("domain", mark.domain.map(|id| labels::string(self.names, id)));
        out.number("call", mark.call);
        self.attributes(out, &mark.attributes);
    }

    pub fn frame(&self, out: &mut impl Fields, frame: &Frame) {
        out.put("index", Plain::Uint(frame.index));
        out.number("first_call", frame.first_call);
        out.number("last_call", frame.last_call);
    }

    pub fn sample(&self, out: &mut impl Fields, sample: &Sample) {
        out.number("weight", sample.weight);
        out.number("cpu", sample.cpu);
    }

    pub fn kernel_line(&self, out: &mut impl Fields, line: &KernelLine) {
        let definitions = self.names.definitions;
        out.put("work", Plain::Uint(line.work));
        out.text("file", line.source.and_then(|id| definitions.sources.get(&id)).map(|source| &*source.name));
        out.number("line", line.line);
        out.text("metric", definitions.metrics.get(&line.metric).map(|metric| &*metric.name));
        out.put("value", Plain::Uint(line.value));
        out.number("site", line.site);
        line.sampled_share.into_iter().for_each(|share| out.put("sampled_share", Plain::Real(share)));
    }

    pub fn note(&self, out: &mut impl Fields, note: &Note) {
        out.text("message", Some(&note.message));
        out.number("pid", note.process.and_then(|id| self.names.definitions.processes.get(&id)?.pid));
        out.number("lost_events", note.lost_events);
    }

    /// From the start of the recording, as in `dump`.
    fn time(&self, out: &mut impl Fields, key: &str, time: Option<u64>) {
        time.into_iter().for_each(|time| out.put(key, Plain::Int(self.selection.relative(time))));
    }

    pub fn attributes(&self, out: &mut impl Fields, attributes: &Option<Attributes>) {
        if let Some(members) = attributes.as_ref().and_then(Attributes::decode).filter(|members| !members.is_empty()) {
            values::put(out, "attributes", &Value::Struct(members), self.names);
        }
    }
}
