//! Puts the files of a job on one clock.

use std::collections::BTreeMap;

use crate::{ClockSnapshot, Reader};

/// What is added to a file's times.
pub struct Alignment {
    pub ns: u64,
    /// It has no wall clock, so it was made to start with the others.
    pub is_guess: bool,
}

/// Files from one boot share a clock, and are not moved against each other. Others are lined up by their wall clocks.
pub fn align(files: &[&Reader]) -> Vec<Alignment> {
    let mut boots = BTreeMap::new();
    let leads: Vec<_> = files
        .iter()
        .map(|file| match (boot(file), wall_clock_lead(file)) {
            (Some(boot), Some(lead)) => Some(*boots.entry(boot).or_insert(lead)),
            (boot, lead) => lead.or_else(|| boots.get(boot?).copied()),
        })
        .collect();
    let wall_starts = files.iter().zip(&leads).filter_map(|(file, lead)| Some(i128::from(start(file)) + (*lead)?));
    let first_start = wall_starts.min().unwrap_or_default();
    let lead_of = |(file, lead): (&&Reader, &Option<i128>)| lead.unwrap_or(first_start - i128::from(start(file)));
    // The file with the least lead stays, and the others move forward, so that no time becomes negative.
    let least = files.iter().zip(&leads).map(lead_of).min().unwrap_or_default();
    let aligned = |file| Alignment { ns: (lead_of(file) - least) as u64, is_guess: file.1.is_none() };
    files.iter().zip(&leads).map(aligned).collect()
}

fn boot(file: &Reader) -> Option<&str> {
    file.definitions().hosts.values().next()?.boot_id.as_deref()
}

/// How far its wall clock is ahead of its own.
fn wall_clock_lead(file: &Reader) -> Option<i128> {
    let first = file.blocks_of::<ClockSnapshot>().flat_map(|block| file.rows::<ClockSnapshot>(block)).next()?;
    Some(i128::from(first.unix_time) - i128::from(first.time))
}

pub fn start(file: &Reader) -> u64 {
    let first_event =
        || file.blocks().iter().filter(|block| block.extent.has_times()).map(|block| block.extent.first_ns).min();
    file.definitions().recordings.get(&0).map(|recording| recording.start).or_else(first_event).unwrap_or(0)
}

/// Or its last event, if it was cut short.
pub fn end(file: &Reader) -> u64 {
    let last_event = || file.blocks().iter().map(|block| block.extent.last_ns).max();
    file.definitions()
        .recordings
        .get(&0)
        .and_then(|recording| recording.end)
        .or_else(last_event)
        .unwrap_or(0)
        .max(start(file))
}
