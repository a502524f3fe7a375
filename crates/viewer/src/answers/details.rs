//! All that the recording holds about one event, and where its arrows lead.

use gpuscope_analysis::findings::Site;
use gpuscope_analysis::stacks::file_name;
use gpuscope_analysis::values::{Fields, Json, Passed};
use gpuscope_analysis::{Names, labels, units};
use gpuscope_trace::{Attributes, Block, Call, Event, Mark, Range, Sample, Value, Work};
use serde::Serialize;

use super::{Answer, ById, Found, Located, Recording, json, outline, parse};
use crate::index::{Place, Slice, What};

/// A graph's launch may lead to thousands of kernels.
const MAX_ARROWS: usize = 200;
const MAX_VALUE_CHARACTERS: usize = 20_000;

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    located: Located,
    name: String,
    sections: Vec<Section>,
    /// The call that caused it.
    cause: Option<Located>,
    /// The work that it caused.
    effects: Vec<Located>,
    effect_count: usize,
}

#[derive(Serialize)]
struct Section {
    title: &'static str,
    fields: Vec<(String, String)>,
}

impl Details {
    fn fact(&mut self, name: &str, value: Option<impl ToString>) {
        self.sections[0].fields.extend(value.map(|value| (name.into(), value.to_string())));
    }

    fn section(&mut self, title: &'static str, fields: impl IntoIterator<Item = (String, String)>) {
        let section = Section { title, fields: fields.into_iter().collect() };
        self.sections.extend((!section.fields.is_empty()).then_some(section));
    }

    fn values(&mut self, title: &'static str, Fields { entries, names }: Fields) {
        self.section(title, entries.iter().map(|(name, value)| (name.to_string(), shown(value, names))));
    }

    fn attributes(&mut self, attributes: &Option<Attributes>, names: &Names) {
        let members = attributes.as_ref().and_then(Attributes::decode).unwrap_or_default();
        self.values("Attributes", Fields::of_members(members, names));
    }

    fn stack(&mut self, title: &'static str, stack: Option<u32>, names: &Names) {
        let places = stack.into_iter().flat_map(|stack| names.stacks.places(stack)).map(|place| {
            let line = place.file.zip(place.line).map(|(file, line)| format!("{}:{line}", file_name(file)));
            let module = names.stacks.module(place.function).map(|path| file_name(path).into());
            (super::short(&names.stacks.name(place.function)), line.or(module).unwrap_or_default())
        });
        self.section(title, places);
    }
}

/// As text, since a page would round large numbers.
fn shown(value: &Value, names: &Names) -> String {
    let text = match serde_json::to_value(Json(value, names)).unwrap_or_default() {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    match text.char_indices().nth(MAX_VALUE_CHARACTERS) {
        Some((cut, _)) => format!("{}… (gpuscope dump has the rest)", &text[..cut]),
        None => text,
    }
}

pub fn answer(recording: &Recording, query: &str) -> Answer {
    let found @ Found(lane, slice) = recording.by_id(&parse::<ById>(query)?.id)?;
    let (names, place) = (recording.names, recording.index.track_of(lane).place);
    let mut details = Details {
        located: recording.located(found),
        name: slice.name.text(names).into(),
        sections: vec![Section { title: "", fields: Vec::new() }],
        cause: None,
        effects: Vec::new(),
        effect_count: 0,
    };
    details.fact("Process", outline::process(names, place).map(|process| labels::process(names, process.id)));
    match place {
        Place::Thread(_) | Place::Samples(_) => details.fact("Thread", Some(outline::title(names, place).0)),
        Place::Queue(queue, _) | Place::QueueRanges(queue) => {
            details.fact("Device", names.device_of_queue(queue).map(|device| labels::device(names, device.id)));
            details.fact("Queue", Some(labels::own_queue(names, queue)));
        }
        _ => {}
    }
    let domain = |id: Option<u32>| id.map(|id| labels::string(names, id));
    match slice.name.what() {
        What::Call => of_call(recording, &slice, &mut details),
        What::Work(..) => row(recording, &slice).into_iter().for_each(|work| of_work(recording, &work, &mut details)),
        What::Range => row(recording, &slice).into_iter().for_each(|range: Range| {
            details.fact("Domain", domain(range.domain));
            details.attributes(&range.attributes, names);
        }),
        What::Mark => row(recording, &slice).into_iter().for_each(|mark: Mark| {
            details.fact("Domain", domain(mark.domain));
            details.attributes(&mark.attributes, names);
        }),
        What::Function => {
            details.fact("Samples", slice.amount.map(units::count));
            details.stack("Stack of its first sample", row(recording, &slice).and_then(|one: Sample| one.stack), names);
        }
        What::Frame | What::Stall => {}
    }
    json(&details)
}

pub fn row<T: Event>(Recording { reader, .. }: &Recording, slice: &Slice) -> Option<T> {
    let (block, row) = slice.block_and_row();
    reader.rows(&reader.blocks()[block]).into_iter().nth(row)
}

fn of_call(recording: &Recording, slice: &Slice, details: &mut Details) {
    let (Recording { reader, names, .. }, (block, row)) = (recording, slice.block_and_row());
    let (calls, arguments) = reader.calls_with_arguments(&reader.blocks()[block]);
    let Some(call) = calls.get(row) else { return };
    let Passed { arguments, outputs, result } = Passed::new(call, arguments.get(row).unwrap_or_default(), names);
    details.fact("Call", Some(format!("#{}", call.id)));
    details.fact("API", names.api(call.function));
    details.fact("Result", result.map(|result| shown(&result, names)));
    details.fact("Status", names.status_of(call));
    details.fact("Called from", call.site.and_then(|stack| Site::of(stack, names)));
    details.values("Arguments", arguments);
    details.values("Outputs", outputs);
    details.stack("Call stack", call.site, names);
    let work = naming(recording, call.id, |work: &Work| work.call);
    let mut work =
        Vec::from_iter(work.filter_map(|(source, it)| Some((it.start?, Place::Queue(it.queue, it.layer), source))));
    work.sort_unstable();
    details.effect_count = work.len();
    details.effects = work.into_iter().take(MAX_ARROWS).filter_map(|end| locate(recording, end)).collect();
}

fn of_work(recording: &Recording, work: &Work, details: &mut Details) {
    let since = |time: Option<u64>| Some(units::time(work.start?.checked_sub(time?)?));
    details.fact("Started after its call began", since(work.issued));
    details.fact("Waited in the queue", since(work.queued));
    details.fact("Bytes", work.bytes.map(|bytes| format!("{} ({})", units::bytes(bytes), units::count(bytes))));
    let rate =
        |(bytes, ns): (u64, u64)| u64::try_from((u128::from(bytes) * 1_000_000_000).checked_div(ns.into())?).ok();
    let rate = work.bytes.zip(work.duration).filter(|_| work.direction.is_some()).and_then(rate);
    details.fact("Bandwidth", rate.map(|rate| units::bytes(rate) + "/s"));
    details.fact("From", work.source_memory.map(|memory| format!("{} memory", memory.name())));
    details.fact("To", work.destination_memory.map(|memory| format!("{} memory", memory.name())));
    details.fact("Content hash", work.hash.map(|hash| format!("{hash:#018x}")));
    details.fact("Times", work.timing.map(|timing| timing.name()));
    details.attributes(&work.attributes, recording.names);
    let call = work.call.and_then(|id| naming(recording, id, |call: &Call| Some(call.id)).next());
    details.cause =
        call.and_then(|(source, call)| locate(recording, (call.start?, Place::Thread(call.thread), source)));
}

/// The rows that name a call, each with its source.
fn naming<T: Event>(recording: &Recording, call: u64, id: fn(&T) -> Option<u64>) -> impl Iterator<Item = (u64, T)> {
    let may_name =
        move |block: &Block| block.table == T::ID && (block.extent.first_call..=block.extent.last_call).contains(&call);
    let blocks = recording.reader.blocks().iter().enumerate().filter(move |(_, block)| may_name(block));
    blocks.flat_map(move |(at, block)| {
        let rows = recording.reader.rows::<T>(block).into_iter().enumerate();
        rows.filter(move |(_, row)| id(row) == Some(call)).map(move |(row, it)| (Slice::source(at, row), it))
    })
}

fn locate(recording: &Recording, (start, place, source): (u64, Place, u64)) -> Option<Located> {
    let found = |lane| Some(Found(lane, recording.index.find(lane, start, source)?));
    recording.index.lanes_at(place).find_map(found).map(|found| recording.located(found))
}
