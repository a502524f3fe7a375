//! The data behind a call's own pointers, where the ordinary record would leave it out or cut it.

use gpuscope_api::gl::sizes::{Extent, Rule, index_bytes};
use gpuscope_api::{Count, Function, Target};
use gpuscope_ring::argument::Shape;

use super::super::hooks::Call;
use super::super::pages::Checked;
use super::send::{self, PAGE};
use super::state::Driver;
use crate::memory::Memory;

const NATIVE: usize = size_of::<usize>();

#[derive(Clone, Copy)]
enum Need {
    /// The ordinary record has it, unless it is long. With the position of its count, and the bytes of each.
    IfLong {
        count: usize,
        each: usize,
        shape: Shape,
    },
    Sources {
        count: usize,
        lengths: Option<usize>,
    },
    ByRule(Rule),
}

struct Pointer {
    position: usize,
    need: Need,
    /// It has its value only after the call.
    is_late: bool,
}

pub struct Pointers(Box<[Pointer]>);

impl Pointer {
    fn of(function: &Function, position: usize) -> Option<Self> {
        let (rule, target) = (Rule::of(function, position)?, function.parameters[position].target);
        let need = match target {
            Target::Sources { count, lengths } => Need::Sources { count, lengths },
            Target::SizedText { length, .. } => Need::IfLong { count: length, each: 1, shape: Shape::Text },
            Target::Elements { count: Count::Times(count, factor), .. } if rule.is_plain(target) => {
                Need::IfLong { count, each: factor * usize::from(rule.width), shape: Shape::Elements(rule.width) }
            }
            _ if rule.is_plain(target) => return None,
            // A replay does not need answers, and has a window system of its own.
            Target::Opaque if rule.is_output && !rule.is_kept() => return None,
            _ if ["egl", "glX"].iter().any(|prefix| function.name.starts_with(prefix)) => return None,
            _ => Need::ByRule(rule),
        };
        Some(Self { position, need, is_late: rule.is_output && matches!(need, Need::IfLong { .. }) })
    }

    /// Within one page an array is short, and can be read whole or not at all.
    #[inline]
    fn is_short(&self, arguments: &[u64]) -> bool {
        let Need::IfLong { count, each, .. } = self.need else { return false };
        let count = (arguments[count] as i64).clamp(0, PAGE as i64 + 1) as usize;
        arguments[self.position] as usize % PAGE + count * each <= PAGE
    }

    /// Whether the ordinary record must leave it alone.
    fn send(&self, call: &Call, driver: Option<&Driver>) -> bool {
        let (position, address) = (self.position, call.arguments[self.position] as usize);
        if address == 0 || self.is_short(call.arguments) {
            return false;
        }
        let whole = |shape, bytes: u64| {
            // GL is about to read it, so the page need not be asked about each time.
            let short = (bytes <= PAGE as u64).then(|| Checked::now().bytes(address, bytes as usize)).flatten();
            let bytes = short.or_else(|| send::read_or_patch(call, address, bytes));
            bytes.map(|bytes| send::argument(position, false, shape, &bytes))
        };
        let rule = match self.need {
            Need::IfLong { count, each, shape } => {
                whole(shape, call.arguments[count].saturating_mul(each as u64));
                return true;
            }
            Need::Sources { count, lengths } => return send_sources(call, position, count, lengths),
            Need::ByRule(rule) => rule,
        };
        let Some(driver) = driver else {
            send::note(call, "was called without a context of GLX or EGL, so its data is not recorded");
            return false;
        };
        // As apitrace has them.
        let is_typed = rule.width > 1 || call.plan.function.name == "glPolygonStipple";
        let shape = if is_typed { Shape::Elements(rule.width) } else { Shape::Bytes };
        match rule.extent(call.arguments, driver) {
            Extent::Bytes(_) if rule.is_output => return false,
            Extent::Bytes(bytes) | Extent::Kept(bytes) => _ = whole(shape, bytes),
            Extent::IndexLists(count) => _ = send_index_lists(call, position, count),
            Extent::Unknown => {
                let name = call.plan.function.parameters[position].name;
                send::note(call, &format!("has a `{name}` of unknown size, which is not recorded"));
            }
            Extent::Vertices => send::argument(position, false, Shape::Unread(address as u64), &[]),
            Extent::Number | Extent::Ended => {}
        }
        true
    }
}

impl Pointers {
    pub fn of(function: &Function) -> Self {
        Self((0..function.parameters.len()).filter_map(|position| Pointer::of(function, position)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn are_short(&self, call: &Call) -> bool {
        self.0.iter().all(|pointer| pointer.is_short(call.arguments))
    }

    /// This and the next give a bit for each parameter that they have dealt with.
    pub fn send_inputs(&self, call: &Call, driver: Option<&Driver>) -> u32 {
        self.send(call, driver, false)
    }

    pub fn send_outputs(&self, call: &Call) -> u32 {
        self.send(call, None, true)
    }

    fn send(&self, call: &Call, driver: Option<&Driver>, is_late: bool) -> u32 {
        let sent = self.0.iter().filter(|pointer| pointer.is_late == is_late && pointer.send(call, driver));
        sent.fold(0, |bits, pointer| bits | 1 << pointer.position)
    }
}

/// The elements of an array that the call points to, with their signs. `None`, with a note, if it is not there.
pub fn numbers(call: &Call, position: usize, count: u64, width: usize) -> Option<Vec<i64>> {
    let length = usize::try_from(count).ok()?.checked_mul(width)?;
    let Some(bytes) = send::read(call.arguments[position] as usize, length) else {
        send::note(call, send::UNREADABLE);
        return None;
    };
    let number = |bytes: &[u8]| match bytes.try_into() {
        Ok(bytes) => i32::from_ne_bytes(bytes).into(),
        Err(_) => bytes.try_into().map_or(0, i64::from_ne_bytes),
    };
    Some(bytes.chunks_exact(width).map(number).collect())
}

fn send_sources(call: &Call, position: usize, count: usize, lengths: Option<usize>) -> bool {
    let Some(count) = call.count(count).filter(|&count| count > 0) else { return false };
    let lengths = lengths.filter(|&at| call.arguments[at] != 0).and_then(|at| numbers(call, at, count, 4));
    for (index, address) in numbers(call, position, count, NATIVE).into_iter().flatten().enumerate() {
        let stated = lengths.as_ref().and_then(|lengths| usize::try_from(lengths[index]).ok());
        let length = stated.or_else(|| Checked::now().text_length(address as usize, usize::MAX));
        let text = send::read_or_patch(call, address as usize, length.unwrap_or(1) as u64);
        send::argument(position, true, Shape::Text, &text.unwrap_or_default());
    }
    true
}

fn send_index_lists(call: &Call, position: usize, lists: u64) -> Option<()> {
    let width = index_bytes(call.named("type")? as u32).unwrap_or(0) as u64;
    let counts = numbers(call, call.position("count")?, lists, 4)?;
    for (address, count) in numbers(call, position, lists, NATIVE)?.into_iter().zip(counts) {
        let indices = send::read_or_patch(call, address as usize, count.max(0) as u64 * width);
        send::argument(position, true, Shape::Bytes, &indices.unwrap_or_default());
    }
    Some(())
}
