//! The notes that an export carries: the input's own, after those that say how it was damaged.

use gpuscope_trace::{Note, Reader};

/// Ask after reading, since damage shows only then.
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
