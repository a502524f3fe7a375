//! What instrumentation counted in a kernel, line by line.

use gpuscope_analysis::kernel_profiles::launch_profile;
use gpuscope_trace::Work;
use serde::Deserialize;

use super::{Answer, Found, Recording, details, json, parse, report};
use crate::index::What;

#[derive(Deserialize)]
struct Question {
    id: String,
    /// Of all the instrumented launches of its kernel.
    all: bool,
}

pub fn answer(recording: &Recording, query: &str) -> Answer {
    let Question { id, all } = parse(query)?;
    let Found(_, slice) = recording.by_id(&id)?;
    let work = matches!(slice.name.what(), What::Work(..)).then(|| details::row::<Work>(recording, &slice)).flatten();
    if !all {
        return json(&work.and_then(|work| launch_profile(recording.reader, work.id)));
    }
    let name = work.map(|_| slice.name.text(recording.names));
    json(&report::whole(recording).kernel_profiles.iter().find(|profile| Some(&*profile.name) == name.as_deref()))
}
