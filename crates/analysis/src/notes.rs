//! What a reader must be told before trusting a recording's figures.

use gpuscope_trace::{Part, Reader};
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Note {
    pub kind: String,
    pub message: String,
}

impl Note {
    /// Whether it is about the file, not about the run that was recorded.
    pub fn is_about_file(&self) -> bool {
        ["cut_short", "damaged", "unreadable_file"].contains(&self.kind.as_str())
    }
}

/// How many events are known to be missing, from the file or from the recording.
pub fn lost_events(reader: &Reader) -> u64 {
    let recorded_losses = reader.definitions().notes.values().filter_map(|note| note.lost_events);
    recorded_losses.fold(reader.integrity().lost_events, u64::saturating_add)
}

/// Whether the file is whole and nothing was lost. Ask after every block was read or verified.
pub fn is_complete(reader: &Reader) -> bool {
    let has_stopped_early = reader.definitions().notes.values().any(|note| note.kind == "tracing_stopped");
    // An export of a partial file is whole itself, and says so in a note.
    let was_partial = notes(reader).iter().any(Note::is_about_file);
    reader.integrity().is_whole() && lost_events(reader) == 0 && !has_stopped_early && !was_partial
}

/// The state of the file, then the notes in it. Ask after reading, since damage shows only then.
pub fn notes(reader: &Reader) -> Vec<Note> {
    let mut notes: Vec<_> = reader.parts().iter().flat_map(state).collect();
    let recorded = reader.definitions().notes.values();
    notes.extend(recorded.map(|note| Note { kind: note.kind.clone(), message: note.message.clone() }));
    notes
}

fn state(part: &Part) -> Vec<Note> {
    let (integrity, mut notes) = (part.integrity(), Vec::new());
    let file = match (&part.name, &part.ranks[..]) {
        (Some(name), [rank]) => format!("Rank {rank}'s file, {name},"),
        (Some(name), _) => format!("The file {name}"),
        (None, _) => "The file".into(),
    };
    if integrity.cut_short {
        let message = format!(
            "{file} has no end: it is still being written, its recorder was killed or ran out of space, or \
                       it was copied in part. Whatever came after its last intact block is missing."
        );
        notes.push(Note { kind: "cut_short".into(), message });
    }
    // A cut leaves part of a block, which is no further damage.
    if integrity.lost_blocks > u64::from(integrity.cut_short) || (integrity.damaged_bytes > 0 && !integrity.cut_short) {
        let loss = match integrity.lost_events {
            0 => "No event is known to be lost".into(),
            events => format!("{events} events are lost, and the figures leave them out"),
        };
        let message = format!("{file} is damaged: {} bytes cannot be read. {loss}.", integrity.damaged_bytes);
        notes.push(Note { kind: "damaged".into(), message });
    }
    notes
}
