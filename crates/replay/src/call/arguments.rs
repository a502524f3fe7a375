//! Turns a call's recorded arguments into those that the driver gets. A pointer among them is null, an offset into a
//! bound buffer, or leads to memory of ours that is as long as the call needs.

use gpuscope_api::gl::sizes::{Extent, State, index_bytes};
use gpuscope_api::{Element, Kind, Target};
use gpuscope_trace::{Blobs, Value};

use super::data::Data;
use super::plan::{GlPlan, Pointer, Role};
use crate::context::Context;
use crate::driver::invoke::MAX_PARAMETERS;
use crate::error::{Checked, Fault, fault};
use crate::registry::Object;
use crate::source::{Recorded, elements};

const MAX_OUTPUT_BYTES: u64 = 1 << 30;

pub struct Arguments {
    pub words: [u64; MAX_PARAMETERS],
    /// With the position of the parameter that leads to it. What an array of pointers leads to comes before the array.
    held: Vec<(usize, Data)>,
}

impl Arguments {
    /// Pointers and names are still the recorded ones.
    pub fn new(plan: &GlPlan, call: &Recorded) -> Self {
        let mut words = [0; MAX_PARAMETERS];
        for ((word, parameter), &recorded) in words.iter_mut().zip(&plan.parameters).zip(call.words) {
            *word = parameter.narrow(recorded);
        }
        Self { words, held: Vec::new() }
    }

    pub fn hold(&mut self, position: usize, mut data: Data) {
        self.words[position] = data.address();
        self.held.push((position, data));
    }

    pub fn all(&self, position: usize) -> impl DoubleEndedIterator<Item = &Data> {
        self.held.iter().filter(move |held| held.0 == position).map(|held| &held.1)
    }

    pub fn data(&self, position: usize) -> Option<&Data> {
        self.all(position).next_back()
    }

    /// For what the driver goes on using after the call.
    pub fn take_last(&mut self) -> Option<Data> {
        self.held.pop().map(|(_, data)| data)
    }

    /// The elements of an array of 32-bit integers.
    pub fn integers(&self, position: usize) -> Vec<i32> {
        self.data(position).into_iter().flat_map(|data| data.words(4)).map(|word| word as i32).collect()
    }

    pub fn follow_pointers(
        &mut self,
        plan: &GlPlan,
        call: &Recorded,
        context: &Context,
        blobs: &mut Blobs,
    ) -> Checked<()> {
        let mut follower = Follower { arguments: self, plan, call, blobs, position: 0 };
        for (position, parameter) in plan.parameters.iter().enumerate() {
            follower.position = position;
            match &parameter.pointer {
                Some(pointer) => follower.follow(pointer, context.gl())?,
                None if parameter.element.0 != Kind::Pointer || parameter.object == Some(Object::Sync) => {}
                None => follower.null()?,
            }
        }
        Ok(())
    }
}

/// Bytes as they were recorded.
pub fn bytes(value: &Value, blobs: &mut Blobs) -> Checked<Option<Data>> {
    Ok(match value {
        Value::Bytes(bytes) | Value::Text(bytes) => Some(Data::copied(bytes)),
        Value::Blob(id) => Some(Data::shared(blobs.get(*id).ok_or_else(|| fault!("the file lacks its data"))?)),
        Value::Truncated(_) => return Err(fault!("only the beginning of its data was recorded")),
        _ => None,
    })
}

struct Follower<'a, 'b> {
    arguments: &'a mut Arguments,
    plan: &'a GlPlan,
    call: &'a Recorded<'a>,
    blobs: &'a mut Blobs<'b>,
    position: usize,
}

impl Follower<'_, '_> {
    fn follow(&mut self, pointer: &Pointer, state: &impl State) -> Checked<()> {
        let (position, parameters) = (self.position, self.plan.function.parameters);
        let is_lengths = |target| matches!(target, Target::Sources { lengths: Some(at), .. } if at == position);
        if parameters.iter().any(|parameter| is_lengths(parameter.target)) {
            // Each text has its end instead.
            self.arguments.words[position] = 0;
            return Ok(());
        }
        let (extent, value) = (pointer.rule.extent(&self.arguments.words, state), self.call.data(position));
        let data = match (extent, value) {
            (Extent::Number, None) => return Ok(()),
            (Extent::Number, Some(_)) => return Err(self.fault("has data, but a buffer is bound in its place")),
            (Extent::Bytes(length) | Extent::Kept(length), _) if pointer.rule.is_output => self.room(length)?,
            (_, _) if pointer.rule.is_output => return Err(self.fault("is an output of unknown size")),
            // Its data comes before a draw.
            (Extent::Vertices, None) | (Extent::Bytes(0) | Extent::IndexLists(0), None) => {
                self.arguments.words[position] = 0;
                return Ok(());
            }
            (_, None) if pointer.may_be_null || self.arguments.words[position] != 0 => return self.null(),
            (_, None) => return Err(self.fault("is null, where the call needs data")),
            (Extent::Vertices, Some(value)) => self.input(value, pointer)?,
            (Extent::Bytes(length), Some(value)) => {
                self.input(value, pointer).and_then(|data| self.check(data, length))?
            }
            (Extent::IndexLists(count), Some(value)) => self.index_lists(value, count)?,
            (Extent::Ended, Some(value)) => self.ended(value, pointer)?,
            (Extent::Unknown | Extent::Kept(_), Some(_)) => return Err(self.fault("has a size that cannot be checked")),
        };
        self.arguments.hold(position, data);
        Ok(())
    }

    fn fault(&self, problem: impl std::fmt::Display) -> Fault {
        fault!("`{}` {problem}", self.plan.function.parameters[self.position].name)
    }

    fn null(&self) -> Checked<()> {
        match self.arguments.words[self.position] {
            0 => Ok(()),
            address => Err(self.fault(format_args!("is the bare address {address:#x}, where the call needs data"))),
        }
    }

    /// A negative one is an error that the driver reports.
    fn count(&self, position: usize) -> u64 {
        (self.arguments.words[position] as i64).max(0) as u64
    }

    fn check(&self, data: Data, needed: u64) -> Checked<Data> {
        match data.bytes().len() as u64 {
            found if found < needed => Err(self.fault(format_args!("has {found} bytes, but the call needs {needed}"))),
            _ => Ok(data),
        }
    }

    fn room(&self, length: u64) -> Checked<Data> {
        if self.plan.role == Role::Create {
            let names = self.call.integers(self.position).len() as u64;
            if names * 4 < length {
                return Err(self.fault(format_args!("has room for {names} of the {} names", length / 4)));
            }
        }
        match length {
            ..=MAX_OUTPUT_BYTES => Ok(Data::zeros(length as usize)),
            _ => Err(self.fault(format_args!("needs room for {length} bytes, over the limit of 1 GiB"))),
        }
    }

    fn input(&mut self, value: &Value, pointer: &Pointer) -> Checked<Data> {
        let typed = || Data::of_values(elements(value), pointer.element?);
        let data =
            bytes(value, self.blobs)?.or_else(typed).ok_or_else(|| self.fault("holds the wrong kind of value"))?;
        // The rule counts the bytes of an untyped pointer, but here each is an element.
        match pointer.element.map_or(1, Element::bytes) {
            width if width == pointer.rule.width.into() => Ok(data),
            _ => Err(self.fault("has a size that cannot be checked")),
        }
    }

    /// With a zero byte after it.
    fn text(&mut self, value: &Value) -> Checked<Data> {
        match bytes(value, self.blobs)? {
            Some(Data::Shared(bytes)) => Ok(Data::copied(&bytes)),
            own => own.ok_or_else(|| self.fault("holds no text")),
        }
    }

    fn ended(&mut self, value: &Value, pointer: &Pointer) -> Checked<Data> {
        match self.plan.function.parameters[self.position].target {
            Target::SizedText { length, .. } => self.text(value).and_then(|text| self.check(text, self.count(length))),
            Target::Sources { count, lengths } => {
                let lengths = lengths.map(|at| self.call.integers(at)).unwrap_or_default();
                self.pointers(value, self.count(count), |this, at, value| {
                    let text = this.text(value)?;
                    match lengths.get(at).and_then(|&length| u32::try_from(length as i32).ok()) {
                        Some(length) => Ok(Data::copied(&this.check(text, length.into())?.bytes()[..length as usize])),
                        None => Ok(text),
                    }
                })
            }
            // The padding ends it.
            Target::Attributes { .. } => Ok(Data::copied(self.input(value, pointer)?.bytes())),
            _ => self.text(value),
        }
    }

    fn index_lists(&mut self, value: &Value, count: u64) -> Checked<Data> {
        let Role::Draw(Some(draw)) = self.plan.role else {
            return Err(self.fault("has a size that cannot be checked"));
        };
        let width = draw.kind.and_then(|at| index_bytes(self.arguments.words[at] as u32));
        let width = width.ok_or_else(|| self.fault("is of no type of index"))? as u64;
        let counts = draw.count.map(|at| self.arguments.integers(at)).unwrap_or_default();
        self.pointers(value, count, |this, at, value| {
            let needed = counts.get(at).map_or(u64::MAX, |&count| count.max(0) as u64 * width);
            let list = bytes(value, this.blobs)?.unwrap_or_else(|| Data::zeros(0));
            this.check(list, needed)
        })
    }

    /// An array of `count` pointers to what `each` makes of the value's elements.
    fn pointers(
        &mut self,
        value: &Value,
        count: u64,
        each: impl Fn(&mut Self, usize, &Value) -> Checked<Data>,
    ) -> Checked<Data> {
        let (values, mut addresses) = (elements(value), Vec::new());
        let short = || self.fault(format_args!("has {} elements, but the call needs {count}", values.len()));
        for (at, value) in values.get(..count as usize).ok_or_else(short)?.iter().enumerate() {
            let data = each(self, at, value)?;
            self.arguments.hold(self.position, data);
            addresses.extend(self.arguments.words[self.position].to_ne_bytes());
        }
        Ok(Data::copied(&addresses))
    }
}
