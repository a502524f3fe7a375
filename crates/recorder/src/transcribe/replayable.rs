//! `--replayable`: the data that comes apart from a GL call's records, and the calls that the probe makes up.

use gpuscope_api::gl::sizes::element_of;
use gpuscope_api::{self as api, API_SHIFT, Element, Kind, Target};
use gpuscope_ring::argument::{Argument, Hash, RECENT_BLOBS, Shape, recent_place};
use gpuscope_ring::{Attached, Record};
use gpuscope_trace::{Blob, Call, CallFlags, Value, ValueWriter};
use rustc_hash::FxHashMap;

use super::arguments::{Arguments, array, integer, is_signed, scalar};
use super::{Stream, Transcriber};
use crate::journal::Journal;
use crate::remark::Remark;

/// Two tables of so many blobs are remembered, so that memory does not grow with the recording.
const REMEMBERED_BLOBS: usize = 114_688;
/// Of the texts and arrays of one call, which must fit a block with their tags.
const MAX_HELD_BYTES: u64 = 24 << 20;

/// The blobs that are in the file, by their hashes.
#[derive(Default)]
pub struct Blobs {
    newer: FxHashMap<Hash, u64>,
    older: FxHashMap<Hash, u64>,
}

impl Blobs {
    fn find(&mut self, hash: Hash) -> Option<u64> {
        self.newer.get(&hash).copied().or_else(|| self.older.get(&hash).copied().inspect(|&id| self.insert(hash, id)))
    }

    fn insert(&mut self, hash: Hash, id: u64) {
        if self.newer.len() == REMEMBERED_BLOBS {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(hash, id);
    }
}

struct Item {
    argument: Argument,
    received: u64,
    content: Content,
}

enum Content {
    Held(Vec<u8>),
    /// Its parts go to the file as they come.
    NewBlob(u64),
    KnownBlob(u64),
    TooLong,
}

/// What a thread has sent for its next call.
#[derive(Default)]
pub struct Prepared {
    items: Vec<Item>,
    held_bytes: u64,
    /// The ids of the blobs that the probe does not send again.
    recent: Vec<Option<u64>>,
}

impl Prepared {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn begin(&mut self, words: &[u64], data: Attached, blobs: &mut Blobs, journal: &mut Journal) -> Option<()> {
        let argument = Argument::from_words(words)?;
        let content = match argument.shape {
            Shape::RecentBlob(hash) => Content::KnownBlob((*self.recent.get(recent_place(hash))?)?),
            Shape::Blob(hash) => {
                let known = blobs.find(hash);
                self.recent.resize(RECENT_BLOBS, None);
                let id = *self.recent[recent_place(hash)].insert(known.unwrap_or_else(|| journal.next_blob_id()));
                known.map_or(Content::NewBlob(id), Content::KnownBlob)
            }
            _ => {
                self.held_bytes = self.held_bytes.saturating_add(argument.bytes).saturating_add(1);
                if self.held_bytes > MAX_HELD_BYTES { Content::TooLong } else { Content::Held(Vec::new()) }
            }
        };
        // One that is too long stands for all that follow it.
        self.items.pop_if(|last| matches!((&last.content, &content), (Content::TooLong, Content::TooLong)));
        self.items.push(Item { argument, received: 0, content });
        if data.is_empty() { Some(()) } else { self.add_part(data, blobs, journal) }
    }

    pub fn add_part(&mut self, data: Attached, blobs: &mut Blobs, journal: &mut Journal) -> Option<()> {
        let (item, part) = (self.items.last_mut()?, data.at(0)?.bytes());
        let (offset, total_bytes) = (item.received, item.argument.bytes);
        item.received = Some(offset + part.len() as u64).filter(|&received| received <= total_bytes)?;
        match (&mut item.content, item.argument.shape) {
            (Content::Held(bytes), _) => bytes.extend_from_slice(&part),
            (&mut Content::NewBlob(id), Shape::Blob(hash)) => {
                journal.writer.push(&Blob { id, total_bytes, offset, data: part.into_owned() });
                // Only now may other calls refer to it: this process may yet be killed halfway.
                if item.received == total_bytes {
                    blobs.insert(hash, id);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Adds what has been sent to a call's values. A call of another API, within the GL call, gets none of it.
    pub fn encode(&mut self, index: usize, function: &api::Function, values: &mut ValueWriter, journal: &mut Journal) {
        if self.is_empty() || index >> API_SHIFT != api::GL {
            return;
        }
        if std::mem::take(&mut self.held_bytes) > MAX_HELD_BYTES {
            let reason = format!("has more than {} MiB of text and arrays, which are cut", MAX_HELD_BYTES >> 20);
            journal.remark(Remark::Unfaithful { function: function.name, reason }, 1);
        }
        for items in self.items.chunk_by(|one, next| one.argument.position == next.argument.position) {
            let Argument { position, is_listed, .. } = items[0].argument;
            let Some(parameter) = function.parameters.get(usize::from(position)) else { continue };
            let out = values.argument(position.into(), parameter.target.is_output());
            if is_listed {
                out.array(|out| items.iter().for_each(|item| item.encode(parameter, out)));
            } else {
                items[0].encode(parameter, out);
            }
        }
        self.items.clear();
    }
}

impl Item {
    fn encode(&self, parameter: &api::Parameter, out: &mut ValueWriter) {
        let (bytes, width) = match (&self.content, self.argument.shape) {
            (&Content::NewBlob(id) | &Content::KnownBlob(id), _) => return out.value(&Value::Blob(id)),
            // apitrace would look for it among the mapped buffers, and abort.
            (_, Shape::Unread(address)) => {
                return out.value(&Value::Described(Box::new([Value::Pointer(address), Value::Null])));
            }
            (Content::TooLong, _) => return out.truncated(|out| out.bytes(&[])),
            (Content::Held(bytes), Shape::Elements(width @ 1..=8)) => (bytes, width.into()),
            (Content::Held(bytes), Shape::Text) => return out.text(bytes),
            (Content::Held(bytes), _) => return out.bytes(bytes),
        };
        let kind = match parameter.target {
            Target::Output(Element(kind, _)) => return out.value(&scalar(bytes, kind)),
            Target::Elements { element: Element(kind, _), .. } => kind,
            _ => element_of(parameter.type_name).map_or(Kind::Uint, |Element(kind, _)| kind),
        };
        array(out, kind, bytes.chunks_exact(width).map(|element| integer(element, is_signed(kind))));
    }
}

pub fn gl_function(index: u64) -> Option<(usize, &'static api::Function)> {
    let index = usize::try_from(index).ok().filter(|index| index >> API_SHIFT == api::GL)?;
    Some((index, api::function(index)?))
}

impl Transcriber {
    pub(super) fn made_up(&mut self, stream: &mut Stream, record: Record) -> Option<()> {
        let (&index, words) = record.words.split_first()?;
        let (index, described) = gl_function(index)?;
        let (words, result) = words.split_at_checked(described.parameters.len())?;
        (result.len() == usize::from(described.result.is_some())).then_some(())?;
        let (thread, function) = (self.thread(stream), self.functions.get(index, described, &mut self.journal));
        let (mut id, mut start) = (self.calls_entered, self.clock.ns(record.ticks));
        // What could be known only once a GL call had returned takes that call's place, and the call follows it.
        if let Some(open) = stream.open.last_mut().filter(|open| open.function >> API_SHIFT == api::GL) {
            (id, start) = (std::mem::replace(&mut open.id, id), open.start);
        }
        let call = Call {
            id,
            return_order: Some(self.calls_returned),
            thread,
            function: function.id,
            start: Some(start),
            duration: Some(0),
            flags: CallFlags::MADE_UP,
            ..Call::default()
        };
        self.calls_entered += 1;
        self.calls_returned += 1;
        self.calls_made_up += 1;
        let arguments =
            Arguments { function: described, words, result: result.first().copied(), data: Attached::default() };
        let (words, values) = self.encoder.encode(&arguments, &mut self.journal);
        stream.prepared.encode(index, described, values, &mut self.journal);
        self.journal.writer.push_call(&call, words, values);
        Some(())
    }
}
