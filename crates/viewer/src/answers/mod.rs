//! The page's questions. `page/types.js` describes the answers. Times count from the start of the recording.

mod activity;
mod details;
mod draw;
mod flame;
mod frames;
mod locate;
mod outline;
mod report;
mod search;
mod source;

use std::ops::Range;
use std::sync::OnceLock;

use gpuscope_analysis::report::Report;
use gpuscope_analysis::{Names, Selection, signature};
use gpuscope_trace::Reader;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::index::{Index, Name, Slice};
use crate::{Refusal, Reply};

type Answer = Result<Reply, Refusal>;
type Route = fn(&Recording, &str) -> Answer;

const QUICK: &[(&str, Route)] = &[
    ("outline", outline::answer),
    ("draw", draw::answer),
    ("frames", frames::strip),
    ("frame", frames::one),
    ("pick", locate::pick),
    ("step", locate::step),
    ("event", details::answer),
    ("matches", search::matches),
    ("next", search::next),
    ("longest", search::longest),
];
const SLOW: &[(&str, Route)] = &[
    ("report", report::answer),
    ("flame", flame::answer),
    ("source", source::answer),
    ("busy", activity::busy),
    ("movement", activity::movement),
];

/// With whether it is slow.
pub fn find(route: &str) -> Option<(Route, bool)> {
    let name = route.strip_prefix("api/")?;
    let among = |routes: &[(&str, Route)], is_slow| Some((routes.iter().find(|(its, _)| *its == name)?.1, is_slow));
    among(QUICK, false).or_else(|| among(SLOW, true))
}

pub struct Recording<'a> {
    pub reader: &'a Reader,
    pub selection: &'a Selection,
    pub names: &'a Names<'a>,
    pub index: &'a Index,
    /// Of the whole.
    pub report: &'a OnceLock<Report>,
}

/// A slice in its lane.
#[derive(Clone, Copy)]
struct Found(usize, Slice);

/// A name as the page draws it.
#[derive(Serialize)]
struct Label {
    text: String,
    kind: String,
    caveat: Option<&'static str>,
}

/// Where a slice is, and what it is called.
#[derive(Serialize)]
struct Located {
    id: String,
    lane: usize,
    start: i64,
    duration: u64,
    #[serde(flatten)]
    label: Label,
}

/// No label needs more, and a name may have thousands.
const LABEL_CHARACTERS: usize = 160;

impl Recording<'_> {
    fn absolute(&self, time: i64) -> u64 {
        self.selection.origin.saturating_add_signed(time)
    }

    /// All of the recording where an end is not given.
    fn times(&self, from: Option<i64>, to: Option<i64>) -> Range<u64> {
        let from = from.map_or(*self.index.extent.start(), |time| self.absolute(time)).min(u64::MAX - 1);
        from..to.map_or(self.index.extent.end().saturating_add(1), |time| self.absolute(time)).max(from + 1)
    }

    fn lane(&self, lane: usize) -> Result<usize, Refusal> {
        (lane < self.index.lanes.len()).then_some(lane).ok_or_else(|| bad(format_args!("there is no lane {lane}")))
    }

    fn label(&self, name: Name) -> Label {
        Label { text: short(&name.text(self.names)), kind: name.kind(self.names).into(), caveat: name.caveat() }
    }

    fn located(&self, Found(lane, slice): Found) -> Located {
        let start = self.selection.relative(slice.start);
        let id = format!("{lane}.{start}.{}", slice.source);
        Located { id, lane, start, duration: slice.duration, label: self.label(slice.name) }
    }

    fn reply_with(&self, found: Option<Found>) -> Answer {
        json(&found.map(|found| self.located(found)))
    }

    /// Ids are in addresses, and so may be of another recording.
    fn by_id(&self, id: &str) -> Result<Found, Refusal> {
        let find = || {
            let mut parts = id.split('.');
            let (lane, start) = (self.lane(parts.next()?.parse().ok()?).ok()?, parts.next()?.parse().ok()?);
            Some(Found(lane, self.index.find(lane, self.absolute(start), parts.next()?.parse().ok()?)?))
        };
        find().ok_or_else(|| bad("this recording has no such event"))
    }
}

fn short(name: &str) -> String {
    signature::brief(name).chars().take(LABEL_CHARACTERS).collect()
}

fn bad(why: impl ToString) -> Refusal {
    Refusal::BadQuestion(why.to_string())
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Refusal> {
    serde_urlencoded::from_str(query).map_err(bad)
}

pub fn json(answer: &impl Serialize) -> Answer {
    let body = serde_json::to_vec(answer).expect("answers have only text as keys");
    Ok(Reply { content_type: "application/json", body: body.into() })
}

#[derive(Deserialize)]
struct ById {
    id: String,
}
