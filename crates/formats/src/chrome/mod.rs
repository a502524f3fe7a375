//! Chrome's Trace Event Format: an array of events, bare or as the member `traceEvents` of an object.

mod event;
mod foreign;
mod kineto;
mod own;
mod plain;

use self::event::Event;
use self::foreign::Foreign;
use self::own::Own;
use crate::json::Stream;
use crate::{Ending, ImportError, Output, Result};

/// A way to read meaning into a trace.
trait Dialect {
    /// Takes or skips the value of a member of the outer object, other than the events.
    fn member(&mut self, key: &str, stream: &mut Stream) -> Result<()>;
    fn event(&mut self, event: &Event) -> Result<()>;
    /// An event could not be parsed.
    fn damage(&mut self, why: String);
    /// `events` is how many the file has.
    fn finish(self, events: u64) -> Result<()>;
}

/// The outer object's first key has been read, unless the file is a bare array. It is what tells dialects apart.
pub fn convert(first_key: Option<String>, stream: &mut Stream, writer: &mut Output) -> Result<Ending> {
    match first_key.as_deref() {
        Some(own::KEY) => read(first_key, stream, Own::new(writer)),
        _ => read(first_key, stream, Foreign::new(writer)),
    }
}

fn read(first_key: Option<String>, stream: &mut Stream, mut dialect: impl Dialect) -> Result<Ending> {
    const KEYS_NAMED: usize = 8;
    let (mut key, mut other_keys, mut count) = (first_key, Vec::new(), None);
    if key.is_none() && stream.enter(b'[')? {
        count = Some(events(stream, &mut dialect, true)?);
    }
    while let Some(name) = key {
        if name == "traceEvents" && stream.enter(b'[')? {
            *count.get_or_insert(0) += events(stream, &mut dialect, false)?;
        } else {
            dialect.member(&name, stream)?;
            other_keys.extend((other_keys.len() < KEYS_NAMED).then_some(name));
        }
        key = stream.key()?;
    }
    let count = match (count, stream.ending) {
        (None | Some(0), Ending::Cut) => return Err(ImportError::CutBeforeEvents("JSON")),
        (None, Ending::Whole) => return Err(crate::unread::json(&other_keys)),
        (Some(count), _) => count,
    };
    let ending = stream.finish()?;
    dialect.finish(count)?;
    Ok(ending)
}

/// Gives their number.
fn events(stream: &mut Stream, dialect: &mut impl Dialect, is_bare: bool) -> Result<u64> {
    let (mut count, mut others) = (0, 0);
    // The format lets a bare array go without its closing bracket.
    while !(is_bare && count > 0 && stream.peek()?.is_none()) && stream.has_more()? {
        match stream.value() {
            // Writers end with one of these to be rid of the last comma.
            Ok(node) if node.is_null() || (node.is_object() && node.members().next().is_none()) => {}
            Ok(node) => match Event::of(node) {
                Event { phase: [], .. } => {
                    others += 1;
                    dialect.damage("has no \"ph\"".into());
                }
                event => {
                    count += 1;
                    dialect.event(&event)?;
                }
            },
            Err(ImportError::Syntax { at, near }) => {
                dialect.damage(format!("is not JSON at byte {at}, near {near:?}"));
                stream.recover()?;
                if stream.peek()?.is_none() {
                    stream.ending = Ending::Cut;
                }
            }
            Err(error) => return Err(error),
        }
    }
    if count == 0 && others > 0 { Err(crate::unread::json_array()) } else { Ok(count) }
}
