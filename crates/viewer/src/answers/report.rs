//! The figures of `gpuscope report`, for the whole, a span or a frame.

use gpuscope_analysis::report::Report;
use gpuscope_analysis::{Filter, Selection};
use serde::Deserialize;
use serde_json::Value;

use super::{Answer, Found, Recording, bad, json, parse, short};
use crate::Refusal;
use crate::index::{Place, What};

/// The page shows fewer, and a table may have a row for each event.
const MAX_ROWS: usize = 500;

#[derive(Deserialize)]
struct Question {
    from: Option<i64>,
    to: Option<i64>,
    /// A frame's id.
    frame: Option<String>,
}

pub fn answer(recording: &Recording, query: &str) -> Answer {
    let Question { from, to, frame } = parse(query)?;
    let filter = match frame {
        Some(id) => of_frames(recording, &[recording.by_id(&id)?])?,
        None => {
            let [from_ns, to_ns] = [from.filter(|&from| from > 0), to].map(|time| time.map(|ns| ns.max(0) as u64));
            Filter { from_ns, to_ns, ..Filter::default() }
        }
    };
    let mut report = match filter == Filter::default() {
        true => serde_json::to_value(whole(recording)),
        false => serde_json::to_value(filtered(recording, &filter)?),
    }
    .expect("a report is JSON");
    for profile in report["kernel_profiles"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        profile.retain(|key, _| key != "files" && key != "lines");
    }
    abridge(&mut report);
    json(&report)
}

pub fn whole<'a>(recording: &Recording<'a>) -> &'a Report {
    recording.report.get_or_init(|| Report::new(recording.reader, recording.selection))
}

pub fn filtered(recording: &Recording, filter: &Filter) -> Result<Report, Refusal> {
    Ok(Report::without_findings(recording.reader, &Selection::new(recording.reader, filter).map_err(bad)?))
}

/// They are of one process, and in order.
pub fn of_frames(recording: &Recording, frames: &[Found]) -> Result<Filter, Refusal> {
    let (&Found(lane, first), &Found(_, last)) =
        frames.first().zip(frames.last()).ok_or_else(|| bad("no frame lies in the span"))?;
    let (Place::Frames(process), What::Frame) = (recording.index.track_of(lane).place, first.name.what()) else {
        return Err(bad("that is no frame"));
    };
    // With one process the filter's pid would only leave out its helpers' rows, which `report --frames` has.
    let is_usual = super::outline::presenters(recording).first().is_some_and(|usual| usual.process == process);
    let pid = recording.names.definitions.processes.get(&process).and_then(|process| process.pid).filter(|_| !is_usual);
    Ok(Filter { frames: Some(first.name.id()..=last.name.id()), pid, process: Some(process), ..Filter::default() })
}

/// Cuts each table short, saying how long it was, and gives each name its label.
fn abridge(value: &mut Value) {
    match value {
        Value::Array(rows) => rows.iter_mut().for_each(abridge),
        Value::Object(members) => {
            let (mut label, mut lengths) = (None, serde_json::Map::new());
            for (key, member) in members.iter_mut() {
                match member {
                    Value::Array(rows) if rows.len() > MAX_ROWS => {
                        lengths.insert(key.clone(), rows.len().into());
                        rows.truncate(MAX_ROWS);
                    }
                    Value::String(name) if key == "name" => label = Some(short(name)),
                    _ => {}
                }
                abridge(member);
            }
            members.extend(label.map(|label| ("label".into(), label.into())));
            members.extend((!lengths.is_empty()).then(|| ("lengths".into(), lengths.into())));
        }
        _ => {}
    }
}
