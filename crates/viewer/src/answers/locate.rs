//! Finds the slice under the pointer, or the one beside another.

use serde::Deserialize;

use super::{Answer, Found, Recording, parse};
use crate::index::Run;

#[derive(Deserialize)]
struct Pick {
    lane: usize,
    time: i64,
    shift: u32,
    /// How many buckets the pointer may miss by. Without a limit, the nearest is taken.
    slack: Option<u8>,
}

/// Of those that share a bucket it is the one that was drawn.
pub fn pick(recording: &Recording, query: &str) -> Answer {
    let Pick { lane, time, shift, slack } = parse(query)?;
    let (lane, time, index) = (recording.lane(lane)?, recording.absolute(time), recording.index);
    let distance = |run: &Run| run.start.saturating_sub(time).max(time.saturating_sub(run.end));
    let near = match slack {
        Some(slack) => {
            let slack = 2u64.saturating_pow(shift).saturating_mul(slack.into());
            index.lanes[lane].series.buckets(
                &index.store,
                time.saturating_sub(slack)..=time.saturating_add(slack),
                shift,
            )
        }
        None => index.backwards(lane, time).take(1).chain(index.onwards(lane, time).take(1)).map(Run::of).collect(),
    };
    recording.reply_with(near.iter().rev().min_by_key(|run| distance(run)).map(|run| Found(lane, run.longest)))
}

#[derive(Deserialize)]
struct Step {
    id: String,
    back: bool,
}

pub fn step(recording: &Recording, query: &str) -> Answer {
    let Step { id, back } = parse(query)?;
    let Found(lane, slice) = recording.by_id(&id)?;
    let next = match back {
        true => recording.index.backwards(lane, slice.start).skip_while(|other| *other != slice).nth(1),
        false => recording.index.onwards(lane, slice.start).skip_while(|other| *other != slice).nth(1),
    };
    recording.reply_with(next.map(|next| Found(lane, next)))
}
