//! What a trace describes at its first use, and afterwards names by an id.

use gpuscope_api as api;
use gpuscope_trace::{Class, Enumerator, Function, Module, Parameter, Stack, Symbol, Text, Thread, WordKind};
use rustc_hash::FxHashMap;

use super::Role;
use super::input::{Input, Parsed, Stop};
use super::wire::{NO_OFFSET, frame, tag};
use super::word::Slot;
use crate::rows::ROW_BYTES;
use crate::{ImportError, Output, limits};

/// With the result, as many as a call has words.
const MAX_PARAMETERS: u64 = 63;
const MAX_STACK_FRAMES: u64 = 2048;

/// From the file's ids to ours. Those are small, unless the file is odd.
#[derive(Default)]
pub struct Ids {
    small: Vec<Option<u32>>,
    large: FxHashMap<u64, u32>,
}

impl Ids {
    const SMALL: u64 = 1 << 16;

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<u32> {
        if id < Self::SMALL { *self.small.get(id as usize)? } else { self.large.get(&id).copied() }
    }

    fn insert(&mut self, id: u64, ours: usize) -> u32 {
        if id < Self::SMALL {
            self.small.resize(self.small.len().max(id as usize + 1), None);
            self.small[id as usize] = Some(ours as u32);
        } else {
            self.large.insert(id, ours as u32);
        }
        ours as u32
    }
}

pub struct Signature {
    /// The parameters, then the result.
    pub slots: Vec<Slot>,
    pub ends_frame: bool,
    row: Function,
    names: Vec<String>,
    declared: Option<&'static api::Function>,
}

#[derive(Default)]
pub struct Signatures {
    pub functions: Vec<Signature>,
    pub function_ids: Ids,
    pub thread_ids: Ids,
    pub enumeration_ids: Ids,
    pub bitmask_ids: Ids,
    struct_ids: Ids,
    frame_ids: Ids,
    /// The strings that name each struct's members.
    structs: Vec<std::ops::Range<u32>>,
    /// The value of each enumeration's first name, which in old traces is its only one.
    pub first_values: Vec<i64>,
    frames: Vec<(Option<u32>, u64)>,
    stacks: FxHashMap<(Option<u32>, u32), u32>,
    threads: usize,
    enumerators: u32,
    strings: u32,
    bytes: usize,
}

impl Signatures {
    /// Readers will hold all of it in memory.
    fn charge(&mut self, bytes: usize) -> Parsed<()> {
        self.bytes += ROW_BYTES + bytes;
        if self.bytes > limits::NAME_BYTES { Err(ImportError::TooManyNames.into()) } else { Ok(()) }
    }

    pub fn name(&mut self, input: &mut Input) -> Parsed<String> {
        let name = String::from_utf8_lossy(&input.string()?).into_owned();
        self.charge(name.len()).map(|()| name)
    }

    fn string(&mut self, text: String, writer: &mut Output) -> u32 {
        writer.define(&Text { id: self.strings, text });
        self.strings += 1;
        self.strings - 1
    }

    pub fn thread(&mut self, number: u64, writer: &mut Output) -> Parsed<u32> {
        if let Some(known) = self.thread_ids.get(number) {
            return Ok(known);
        }
        self.charge(0)?;
        let id = self.thread_ids.insert(number, self.threads);
        self.threads += 1;
        writer.define(&Thread { id, process: 0, tid: Some(number), name: None });
        Ok(id)
    }

    pub fn function(&mut self, input: &mut Input) -> Parsed<u32> {
        let id = input.uint()?;
        if let Some(known) = self.function_ids.get(id) {
            return Ok(known);
        }
        let (name, count) = (self.name(input)?, input.uint()?);
        if count > MAX_PARAMETERS {
            return Err(Stop::damage(format!("a function has more than the limit of {MAX_PARAMETERS} parameters")));
        }
        let names = (0..count).map(|_| self.name(input)).collect::<Parsed<Vec<_>>>()?;
        let known = api::gl::index_of(name.bytes()).and_then(api::gl::function);
        let declared = known.filter(|known| known.parameters.len() == names.len());
        let slot = |position| Slot { declared: parameter(declared, position).map(|p| p.kind), ..Slot::default() };
        let role = Role::of(&name);
        let is_gl = ["gl", "egl", "wgl", "CGL", "memcpy", "malloc", "free"].iter().any(|start| name.starts_with(start));
        let row = Function {
            id: self.function_ids.insert(id, self.functions.len()),
            api: if is_gl { "gl" } else { "direct3d" }.into(),
            class: class(known.map(|known| known.class), role),
            name,
            parameter_count: count as u32,
            ..Function::default()
        };
        let slots = (0..=names.len()).map(slot).collect();
        self.functions.push(Signature { slots, ends_frame: role.ends_frame, row, names, declared });
        Ok(self.functions.len() as u32 - 1)
    }

    /// `count` is for old traces, which do not give it.
    pub fn enumeration(&mut self, input: &mut Input, count: Option<u64>, writer: &mut Output) -> Parsed<u32> {
        let id = input.uint()?;
        if let Some(known) = self.enumeration_ids.get(id) {
            return Ok(known);
        }
        let count = count.map_or_else(|| input.uint(), Ok)?;
        let set = self.names(input, count, signed, writer)?;
        Ok(self.enumeration_ids.insert(id, set))
    }

    pub fn bitmask(&mut self, input: &mut Input, writer: &mut Output) -> Parsed<u32> {
        let id = input.uint()?;
        if let Some(known) = self.bitmask_ids.get(id) {
            return Ok(known);
        }
        let count = input.uint()?;
        let set = self.names(input, count, |input| Ok(input.uint()? as i64), writer)?;
        Ok(self.bitmask_ids.insert(id, set))
    }

    fn names(
        &mut self,
        input: &mut Input,
        count: u64,
        value: fn(&mut Input) -> Parsed<i64>,
        writer: &mut Output,
    ) -> Parsed<usize> {
        self.charge(0)?;
        let (set, mut first) = (self.first_values.len(), None);
        for _ in 0..count {
            let (name, value) = (self.name(input)?, value(input)?);
            writer.define(&Enumerator { id: self.enumerators, enumeration: set as u32, name, value });
            self.enumerators += 1;
            first.get_or_insert(value);
        }
        self.first_values.push(first.unwrap_or(0));
        Ok(set)
    }

    /// The names of its members.
    pub fn structure(&mut self, input: &mut Input, writer: &mut Output) -> Parsed<std::ops::Range<u32>> {
        let id = input.uint()?;
        if let Some(known) = self.struct_ids.get(id) {
            return Ok(self.structs[known as usize].clone());
        }
        self.name(input)?;
        let first = self.strings;
        for _ in 0..input.uint()? {
            let name = self.name(input)?;
            self.string(name, writer);
        }
        self.struct_ids.insert(id, self.structs.len());
        self.structs.push(first..self.strings);
        Ok(first..self.strings)
    }

    pub fn backtrace(&mut self, input: &mut Input, writer: &mut Output) -> Parsed<Option<u32>> {
        let count = input.uint()?;
        if count > MAX_STACK_FRAMES {
            return Err(Stop::damage(format!("a backtrace has more than the limit of {MAX_STACK_FRAMES} frames")));
        }
        let frames = (0..count).map(|_| self.frame(input, writer)).collect::<Parsed<Vec<_>>>()?;
        frames.into_iter().rev().try_fold(None, |caller, frame| {
            let next = self.stacks.len() as u32;
            let id = *self.stacks.entry((caller, frame)).or_insert(next);
            if id == next {
                let (module, offset) = self.frames[frame as usize];
                writer.define(&Stack { id, caller, module, offset });
                self.charge(0)?;
            }
            Ok(Some(id))
        })
    }

    /// Its offset counts from its function if it has one, and so is no address. A row of `modules` of its own keeps
    /// each frame's name apart from the others'.
    fn frame(&mut self, input: &mut Input, writer: &mut Output) -> Parsed<u32> {
        let id = input.uint()?;
        if let Some(known) = self.frame_ids.get(id) {
            return Ok(known);
        }
        let (mut path, mut name, mut file, mut line, mut offset) = (None, None, None, None, NO_OFFSET);
        loop {
            match input.byte()? {
                frame::END => break,
                frame::MODULE => path = Some(self.name(input)?),
                frame::FUNCTION => name = Some(self.name(input)?),
                frame::FILE => file = Some(self.name(input)?),
                frame::LINE => line = i32::try_from(input.uint()?).ok().map(|line| line as u32),
                frame::OFFSET => offset = input.uint()?,
                other => return Err(Stop::damage(format!("a backtrace has a field of the unknown kind {other}"))),
            }
        }
        self.charge(0)?;
        let id = self.frame_ids.insert(id, self.frames.len());
        writer.define(&Module { id, path: path.unwrap_or("?".into()), build_id: None });
        if name.is_some() || file.is_some() {
            let (name, file) = (self.string(name.unwrap_or_default(), writer), file.map(|f| self.string(f, writer)));
            writer.define(&Symbol { id, module: Some(id), offset, inline_depth: 0, name, file, line });
        }
        self.frames.push((Some(id), offset));
        Ok(id)
    }

    /// Last, since only the calls tell what their parameters hold.
    pub fn write_functions(self, writer: &mut Output) {
        let mut first_parameter = 0;
        for Signature { slots, row, names, declared, .. } in self.functions {
            let has_result = slots[names.len()].kind != WordKind::NONE;
            let names = names.into_iter().chain(has_result.then(String::new));
            for (position, (name, Slot { kind, enumeration, .. })) in names.zip(slots).enumerate() {
                let type_name = parameter(declared, position).map(|declared| declared.type_name.into());
                let enumeration = [WordKind::ENUM, WordKind::BITMASK].contains(&kind).then_some(enumeration);
                writer.define(&Parameter { id: first_parameter + position as u32, name, type_name, kind, enumeration });
            }
            let after = first_parameter + row.parameter_count;
            writer.define(&Function { first_parameter, result: has_result.then_some(after), ..row });
            first_parameter = after + u32::from(has_result);
        }
    }
}

#[inline]
pub fn signed(input: &mut Input) -> Parsed<i64> {
    match input.byte()? {
        tag::NEGATIVE => Ok((input.uint()? as i64).wrapping_neg()),
        tag::UINT => Ok(input.uint()? as i64),
        other => Err(Stop::damage(format!("an enumerator has a value of kind {other}, which is no integer"))),
    }
}

fn parameter(function: Option<&'static api::Function>, position: usize) -> Option<&'static api::Parameter> {
    function?.parameters.iter().chain(&function?.result).nth(position)
}

fn class(known: Option<api::Class>, role: Role) -> Class {
    match known {
        _ if role.ends_frame => Class::PRESENT,
        None if role.draws => Class::LAUNCH,
        None | Some(api::Class::Present) => Class::OTHER,
        Some(class) => crate::classes::of(class),
    }
}
