//! What an export carries besides events, so that reading it again gives the same report.

use gpuscope_analysis::Selection;
use gpuscope_trace::{Definitions, Note, Reader, Recording};

/// All but the notes, and with the filter as rows.
pub fn definitions(reader: &Reader, selection: &Selection) -> Definitions {
    let mut definitions = reader.definitions().clone();
    definitions.notes.clear();
    definitions.excerpts = selection.excerpts().into_iter().map(|excerpt| (excerpt.id, excerpt)).collect();
    // Without this row times count from the first event, which a filter may leave out.
    let recording = definitions
        .recordings
        .entry(0)
        .or_insert_with(|| Recording { start: selection.origin, ..Recording::default() });
    recording.end = selection.end;
    definitions
}

/// The input's own, after those that say how it was damaged. Ask after reading, since damage shows only then.
pub fn notes(reader: &Reader) -> Vec<Note> {
    // What a filter skipped counts too, as it does in `report`.
    reader.blocks().iter().for_each(|block| reader.verify(block));
    let recorded = &reader.definitions().notes;
    let mut about_file = gpuscope_analysis::notes(reader);
    about_file.truncate(about_file.len() - recorded.len());
    let mut lost_events = Some(reader.integrity().lost_events).filter(|&lost| lost > 0);
    let about_file = about_file.into_iter().map(|note| Note {
        kind: note.kind,
        message: note.message,
        lost_events: lost_events.take(),
        ..Note::default()
    });
    about_file.chain(recorded.values().cloned()).zip(0..).map(|(note, id)| Note { id, ..note }).collect()
}
