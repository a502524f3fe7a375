//! Counts the events that cannot be used, which make a recording incomplete.

use gpuscope_trace::Note;

/// How many there are, and what is wrong with the first.
#[derive(Default)]
pub struct Damage(Option<(u64, String)>);

impl Damage {
    /// `why` completes "The first".
    pub fn add(&mut self, why: impl FnOnce() -> String) {
        self.0.get_or_insert_with(|| (0, why())).0 += 1;
    }

    pub fn note(&self) -> Option<Note> {
        let (count, first) = self.0.as_ref()?;
        let message = format!("The file is damaged: {count} of its events cannot be used. The first {first}.");
        Some(Note { kind: "damaged".into(), message, lost_events: Some(*count), ..Note::default() })
    }
}
