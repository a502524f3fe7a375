//! The members that all events of a Chrome trace may have.

use gpuscope_trace::{Attributes, ValueWriter};

use crate::json::Node;
use crate::number;
use crate::rows::{Id, Known};

/// A longer argument is cut, so that a row stays small.
const ARGUMENT_BYTES: usize = 1 << 16;
/// Deeper values stay JSON text.
const ARGUMENT_LEVELS: u32 = 8;

/// What is absent is null.
#[derive(Default)]
pub struct Event<'a> {
    pub whole: Node<'a>,
    pub phase: &'a [u8],
    pub category: Node<'a>,
    pub name: Node<'a>,
    pub pid: Node<'a>,
    pub tid: Node<'a>,
    pub ts: Node<'a>,
    pub dur: Node<'a>,
    pub args: Node<'a>,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn of(whole: Node<'a>) -> Self {
        let mut event = Self { whole, ..Self::default() };
        for (key, value) in whole.members() {
            match key.raw() {
                b"ph" => event.phase = value.raw(),
                b"cat" => event.category = value,
                b"name" => event.name = value,
                b"pid" => event.pid = value,
                b"tid" => event.tid = value,
                b"ts" => event.ts = value,
                b"dur" => event.dur = value,
                b"args" => event.args = value,
                _ => {}
            }
        }
        event
    }

    /// In nanoseconds.
    pub fn time(&self) -> Option<u64> {
        nanoseconds(self.ts)
    }

    pub fn duration(&self) -> Option<u64> {
        nanoseconds(self.dur)
    }

    /// Its arguments, but for those with these names.
    pub fn attributes(&self, known: &mut Known, is_omitted: impl Fn(&[u8]) -> bool) -> Option<Attributes> {
        let mut list = ValueWriter::default();
        for (key, value) in self.args.members().filter(|(key, value)| !is_omitted(key.raw()) && !value.is_null()) {
            list.key(known.intern(&key.bytes()));
            if value.raw().len() > ARGUMENT_BYTES {
                list.truncated(|start| start.text(&value.raw()[..ARGUMENT_BYTES]));
            } else {
                list.value(&value.value(ARGUMENT_LEVELS, &mut |name| known.intern(name)));
            }
        }
        list.attributes()
    }
}

/// The format counts microseconds. No time is so large that sums of a few would overflow.
fn nanoseconds(node: Node) -> Option<u64> {
    i64::try_from(number::scaled(node.raw(), 3)?).ok()?.try_into().ok()
}

/// `7`, `"7"`, `7.0` and `"0x7"` are one id, and any other text is a name.
#[inline]
pub fn id(node: Node, known: &mut Known) -> Id {
    match node.integer() {
        Some(number) => Id::Number(number),
        None if node.is_null() => Id::Name(known.intern(b"")),
        None => Id::Name(known.intern(&node.bytes())),
    }
}
