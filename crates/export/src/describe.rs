//! The columns of each kind of event, as fields for people to read. What was not measured is left out. The Chrome
//! importer reads these keys back.

use std::borrow::Cow;

use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{
    Allocation, ArgumentBlock, Attributes, Call, CallFlags, Frame, KernelLine, Layer, Mark, Note, Parameter, Range,
    Sample, Value, Work,
};
use rustc_hash::FxHashMap;

use crate::labels;
use crate::values::{self, Fields, Nest, Plain};

/// A call has at most this many words.
const MAX_PARAMETERS: u32 = 64;

struct Signature<'a> {
    api: &'a str,
    name: &'a str,
    parameters: Vec<Option<&'a Parameter>>,
    result: Option<&'a Parameter>,
}

pub struct Describer<'a> {
    pub names: &'a Names<'a>,
    selection: &'a Selection,
    signatures: FxHashMap<u32, Signature<'a>>,
}

impl<'a> Describer<'a> {
    pub fn new(names: &'a Names<'a>, selection: &'a Selection) -> Self {
        let signatures = names.definitions.functions.values().map(|function| {
            let positions = 0..function.parameter_count.min(MAX_PARAMETERS);
            let parameters = positions.map(|position| names.parameter(function, position)).collect();
            let result = names.parameter(function, function.parameter_count);
            (function.id, Signature { api: &function.api, name: &function.name, parameters, result })
        });
        Self { names, selection, signatures: signatures.collect() }
    }

    pub fn function(&self, id: u32) -> Cow<'a, str> {
        self.signatures.get(&id).map_or_else(|| self.names.function_name(id), |signature| signature.name.into())
    }

    pub fn call(&self, out: &mut impl Fields, call: &Call, arguments: (&ArgumentBlock, usize)) {
        let signature = self.signatures.get(&call.function);
        out.put("id", Plain::Uint(call.id));
        out.text("api", signature.map(|signature| signature.api));
        out.number("return_order", call.return_order.filter(|&order| order != call.id));
        if let Some(status) = call.status {
            out.put("status", Plain::Int(status));
        }
        if call.flags != CallFlags::default() {
            CallFlags::NAMED.iter().for_each(|(flag, name)| out.flag(name, call.flags.contains(*flag)));
            out.text("error", self.names.status_of(call).filter(|_| call.flags.contains(CallFlags::FAILED)));
        }
        if let Some(site) = call.site {
            out.nest("site", Nest::Object, |out| self.site(out, site));
        }
        self.arguments(out, signature, arguments);
    }

    fn site(&self, out: &mut impl Fields, stack: u32) {
        out.number("stack", Some(stack));
        if let Some(place) = self.names.stacks.places(stack).next() {
            out.text("function", Some(&self.names.stacks.name(place.function)));
            out.text("file", place.file);
            out.number("line", place.line);
        }
    }

    fn arguments(&self, out: &mut impl Fields, signature: Option<&Signature>, (block, row): (&ArgumentBlock, usize)) {
        let (words, encoded) = block.encoded(row);
        let values = if encoded.is_empty() { Vec::new() } else { block.values(row).unwrap_or_default() };
        let count = signature.map_or(words.len(), |signature| signature.parameters.len());
        let parameter = |position: usize| *signature?.parameters.get(position)?;
        let name = |position| parameter(position).map_or_else(|| format!("#{position}").into(), |p| Cow::from(&p.name));
        let find = |key: usize| values.iter().find(|entry| entry.0 as usize == key).map(|entry| &entry.1);
        let from_word = |word: u64, parameter: Option<&Parameter>| {
            parameter.map_or(Value::Uint(word), |known| Value::from_word(word, known.kind, known.enumeration))
        };
        if count > 0 && !(words.is_empty() && values.is_empty()) {
            out.nest("arguments", Nest::Object, |out| {
                for position in 0..count {
                    match (find(position << 1), words.get(position)) {
                        (Some(value), _) => values::put(out, &name(position), value, self.names),
                        (None, Some(&word)) => {
                            values::put(out, &name(position), &from_word(word, parameter(position)), self.names);
                        }
                        (None, None) => {}
                    }
                }
            });
        }
        let outputs = || values.iter().filter(|(key, _)| key & 1 == 1 && *key as usize >> 1 != count);
        if outputs().next().is_some() {
            out.nest("outputs", Nest::Object, |out| {
                outputs().for_each(|(key, value)| values::put(out, &name(*key as usize >> 1), value, self.names));
            });
        }
        let word = words.get(count).map(|&word| from_word(word, signature.and_then(|signature| signature.result)));
        if let Some(result) = find(count << 1).or(find(count << 1 | 1)).or(word.as_ref()) {
            values::put(out, "result", result, self.names);
        }
    }

    pub fn work(&self, out: &mut impl Fields, work: &Work) {
        out.put("id", Plain::Uint(work.id));
        out.number("call", work.call);
        self.time(out, "issued_ns", work.issued);
        self.time(out, "queued_ns", work.queued);
        self.time(out, "submitted_ns", work.submitted);
        out.text("timing", work.timing.map(|timing| timing.name()));
        out.text("layer", (work.layer != Layer::COMMAND).then(|| work.layer.name()));
        out.number("parent", work.parent);
        out.number("bytes", work.bytes);
        out.text("direction", work.direction.map(|direction| direction.name()));
        out.text("source_memory", work.source_memory.map(|memory| memory.name()));
        out.text("destination_memory", work.destination_memory.map(|memory| memory.name()));
        work.hash.into_iter().for_each(|hash| out.put("hash", Plain::Pointer(hash)));
        self.attributes(out, &work.attributes);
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
