//! Slices, instants and counters as the rows that they were drawn from.

use gpuscope_trace::{
    Allocation, Attributes, Call, CallFlags, Counter, Direction, Frame, Layer, Mark, MemoryKind, Range, Sample, Stall,
    Timing, Value, ValueWriter, Work, WorkKind,
};

use super::{Event, Own};
use crate::json::Node;

/// As deep as the export nests values.
const LEVELS: u32 = 10;

/// A name that only a later release knows gets a code that has none here.
fn code<T: Copy>(node: Node, named: &[(T, &str)], unknown: fn(u32) -> T) -> Option<T> {
    let known = named.iter().find(|(_, name)| name.as_bytes() == node.raw());
    (!node.is_null()).then(|| known.map_or(unknown(u32::MAX), |(code, _)| *code))
}

fn is_set(node: Node) -> bool {
    node.raw() == b"true"
}

impl Own<'_, '_> {
    /// `None` if it lacks what its kind of row needs.
    pub(super) fn timed(&mut self, event: &Event) -> Option<()> {
        let (args, time) = (event.args, self.zero.checked_add(event.time()?)?);
        let [owner, definition] = ["owner", "ref"].map(|key| event.whole.get(key).integer::<u32>());
        let (start, duration) = match event.phase {
            b"X" => (Some(time), Some(event.duration()?)),
            _ if is_set(args.get("untimed")) => (None, args.get("duration_ns").integer()),
            _ => (Some(time), None),
        };
        let number = |key| args.get(key).integer::<u64>();
        match event.category.raw() {
            b"call" => {
                self.call(args, Call { thread: owner?, function: definition?, start, duration, ..Call::default() })?
            }
            category @ (b"range" | b"device_range") => {
                let (thread, queue) =
                    if category == b"range" { (owner, None) } else { (args.get("thread").integer(), Some(owner?)) };
                let (domain, attributes) = (self.domain(args), self.attributes(args));
                let (name, first_call, last_call) = (definition?, number("first_call"), number("last_call"));
                self.writer.push(&Range {
                    thread,
                    queue,
                    name,
                    domain,
                    start,
                    duration,
                    first_call,
                    last_call,
                    attributes,
                });
            }
            b"mark" => {
                let (name, domain, attributes) = (definition?, self.domain(args), self.attributes(args));
                self.writer.push(&Mark { thread: owner, name, domain, time: start, call: number("call"), attributes });
            }
            b"frame" => {
                let (index, first_call, last_call) = (number("index")?, number("first_call"), number("last_call"));
                self.writer.push(&Frame { process: owner?, index, start, duration, first_call, last_call });
            }
            b"allocation" => self.writer.push(&Allocation {
                process: owner?,
                device: args.get("device").integer(),
                address: number("address")?,
                bytes: number("bytes"),
                memory: code(args.get("memory"), MemoryKind::NAMED, MemoryKind),
                start,
                duration: number("lifetime_ns"),
                call: number("call"),
                release_call: number("release_call"),
            }),
            b"sample" => {
                let (stack, cpu) = (event.whole.get("sf").integer(), args.get("cpu").integer());
                self.writer.push(&Sample {
                    thread: owner?,
                    time,
                    stack,
                    weight: number("weight"),
                    metric: definition,
                    cpu,
                });
            }
            b"stall" => self.writer.push(&Stall { thread: owner?, start: time, duration: duration? }),
            b"counter" if definition.is_some() => {
                let (_, value) = args.members().next()?;
                let is_whole = value.raw().iter().all(|&byte| byte.is_ascii_digit() || byte == b'-');
                let integer = value.integer().filter(|_| is_whole);
                let real = if integer.is_none() { Some(value.real()?) } else { None };
                self.writer.push(&Counter { metric: definition?, time, integer, real });
            }
            // These only show what other rows hold.
            b"counter" | b"window" | b"note" => {}
            _ => {
                // A runtime's work has its layer for a category.
                let kind = Some(args.get("kind")).filter(|kind| !kind.is_null()).unwrap_or(event.category);
                let kind = code(kind, WorkKind::NAMED, WorkKind)?;
                self.work(args, Work { queue: owner?, kind, name: definition, start, duration, ..Work::default() })?;
            }
        }
        Some(())
    }

    /// The arguments come back as the viewer shows them: an enumerator as text.
    fn call(&mut self, args: Node, call: Call) -> Option<()> {
        let id = args.get("id").integer()?;
        let flags = CallFlags::NAMED.iter().filter(|(_, name)| is_set(args.get(name)));
        let flags = CallFlags(flags.fold(0, |bits, (flag, _)| bits | flag.0));
        let returned = (!flags.contains(CallFlags::UNFINISHED)).then_some(id);
        let return_order = args.get("return_order").integer().or(returned);
        let (status, site) = (args.get("status").integer(), args.get("site").get("stack").integer());
        let mut values = ValueWriter::default();
        for (key, is_output) in [("arguments", false), ("outputs", true)] {
            for ((name, value), likely) in args.get(key).members().zip(0..) {
                if let Some(position) = self.known.position(call.function, &name.bytes(), likely) {
                    values.argument(position, is_output).value(&self.value(value));
                }
            }
        }
        let result = args.members().find(|(key, _)| key.raw() == b"result");
        if let Some(((_, result), position)) = result.zip(self.known.result(call.function)) {
            values.argument(position, true).value(&self.value(result));
        }
        self.writer.push_call(&Call { id, return_order, flags, status, site, ..call }, &[], &values);
        Some(())
    }

    fn work(&mut self, args: Node, work: Work) -> Option<()> {
        let attributes = self.attributes(args);
        let number = |key| args.get(key).integer::<u64>();
        let time = |key| args.get(key).integer().map(|ns| self.start.wrapping_add_signed(ns));
        let memory = |key| code(args.get(key), MemoryKind::NAMED, MemoryKind);
        let work = Work {
            id: number("id")?,
            call: number("call"),
            issued: time("issued_ns"),
            queued: time("queued_ns"),
            submitted: time("submitted_ns"),
            timing: code(args.get("timing"), Timing::NAMED, Timing),
            layer: code(args.get("layer"), Layer::NAMED, Layer).unwrap_or(Layer::COMMAND),
            parent: number("parent"),
            bytes: number("bytes"),
            direction: code(args.get("direction"), Direction::NAMED, Direction),
            source_memory: memory("source_memory"),
            destination_memory: memory("destination_memory"),
            hash: number("hash"),
            attributes,
            ..work
        };
        self.writer.push(&work);
        Some(())
    }

    fn domain(&mut self, args: Node) -> Option<u32> {
        let domain = args.get("domain");
        (!domain.is_null()).then(|| self.known.intern(&domain.bytes(), self.writer))
    }

    fn attributes(&mut self, args: Node) -> Option<Attributes> {
        let mut list = ValueWriter::default();
        for (name, value) in args.get("attributes").members() {
            list.key(self.known.intern(&name.bytes(), self.writer)).value(&self.value(value));
        }
        list.attributes()
    }

    fn value(&mut self, node: Node) -> Value {
        match node.raw().starts_with(b"0x").then(|| node.integer()).flatten() {
            Some(address) => Value::Pointer(address),
            None => node.value(LEVELS, &mut |name| self.known.intern(name, self.writer)),
        }
    }
}
