//! Any other tool's Chrome trace: what PyTorch's profiler gives a meaning has it, and the rest is plain.

use super::kineto::Kineto;
use super::plain::Plain;
use super::{Dialect, Event, own};
use crate::json::Stream;
use crate::rows::{Rows, UNIX_TIMES};
use crate::{Output, Result, unread};

pub struct Foreign<'w, 'f> {
    rows: Rows<'w, 'f>,
    kineto: Kineto,
    plain: Plain,
}

impl<'w, 'f> Foreign<'w, 'f> {
    pub fn new(writer: &'w mut Output<'f>) -> Self {
        Self { rows: Rows::new(writer), kineto: Kineto::default(), plain: Plain::default() }
    }
}

impl Dialect for Foreign<'_, '_> {
    fn member(&mut self, key: &str, stream: &mut Stream) -> Result<()> {
        if ["samples", "systemTraceEvents"].contains(&key) {
            self.rows.leave_out(&format!("lists of {key}"), 1);
        }
        self.kineto.member(key, stream, &mut self.rows)
    }

    fn event(&mut self, event: &Event) -> Result<()> {
        match event.phase {
            // Read as another tool's, it would lose its calls and most of its work.
            b"M" if event.name.raw() == own::ROW => return Err(unread::rewritten_export()),
            b"M" => self.plain.metadata(event, &mut self.rows),
            _ if Kineto::is_arrow(event) => {}
            _ => match event.time() {
                Some(time) if self.kineto.event(event, time, &mut self.rows) => {}
                Some(time) => self.plain.event(event, time, &mut self.rows),
                None => self.rows.damage(|| match event.ts.string() {
                    Some(text) => format!("has the \"ts\" {text:.40}, which is not a time of 0 or more microseconds"),
                    None => "has no \"ts\"".into(),
                }),
            },
        }
        self.rows.check()
    }

    fn damage(&mut self, why: String) {
        self.rows.damage(|| why);
    }

    fn finish(mut self, events: u64) -> Result<()> {
        let (tool, what) = if self.kineto.is_seen { ("PyTorch", "a PyTorch") } else { ("Chrome JSON", "a Chrome") };
        if self.rows.start().is_some_and(|start| start >= UNIX_TIMES) {
            self.rows.epoch = Some(0);
        }
        let steps = if self.kineto.has_steps { ". Its steps count as frames" } else { "" };
        self.plain.finish(&mut self.rows);
        self.kineto.finish(&mut self.rows);
        self.rows.finish(tool, &format!("{what} trace with {events} events{steps}"))
    }
}
