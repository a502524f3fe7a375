//! Copies the API's description into the file, as far as the program uses it.

use gpuscope_api::{self as api, API_SHIFT, APIS, Element, Kind, Status, Target};
use gpuscope_trace::{Class, Enumerator, Function, Parameter, WordKind};
use rustc_hash::FxHashMap;

use crate::journal::Journal;

/// A function that is in the file, with what its calls need close at hand.
#[derive(Clone, Copy)]
pub struct Defined {
    /// Small, so that a call needs one byte.
    pub id: u32,
    pub parameters: u8,
    pub has_status: bool,
    pub has_result_word: bool,
    /// A bit for each parameter that points to an input of untyped bytes.
    pub untyped_inputs: u32,
    /// It sets or uses a GL context's state and gives nothing back, so no other thread can be waiting on it.
    pub is_private: bool,
}

pub struct Functions {
    /// By the `api` crate's ids.
    defined: Vec<Option<Defined>>,
    /// CUDA has several ids for one function, such as those for a thread's default stream.
    by_cuda_name: FxHashMap<(&'static str, usize), Defined>,
    defined_enumerations: Vec<bool>,
    functions: u32,
    parameters: u32,
    enumerators: u32,
}

impl Functions {
    pub fn new() -> Self {
        Self {
            defined: vec![None; APIS.len() << API_SHIFT],
            by_cuda_name: FxHashMap::default(),
            defined_enumerations: vec![false; APIS.len() << API_SHIFT],
            functions: 0,
            parameters: 0,
            enumerators: 0,
        }
    }

    #[inline(always)]
    pub fn defined(&self, index: usize) -> Option<&Defined> {
        self.defined.get(index)?.as_ref()
    }

    pub fn get(&mut self, index: usize, function: &api::Function, journal: &mut Journal) -> Defined {
        self.defined[index].unwrap_or_else(|| match index >> API_SHIFT {
            api::CUDA => self.define_by_name(index, function, journal),
            _ => self.define(index, function, journal),
        })
    }

    #[cold]
    fn define_by_name(&mut self, index: usize, function: &api::Function, journal: &mut Journal) -> Defined {
        let key = (function.name, function.parameters.len());
        let defined = self.by_cuda_name.get(&key).copied().unwrap_or_else(|| self.define(index, function, journal));
        self.by_cuda_name.insert(key, defined);
        *self.defined[index].insert(defined)
    }

    #[cold]
    fn define(&mut self, index: usize, function: &api::Function, journal: &mut Journal) -> Defined {
        let api = &APIS[index >> API_SHIFT];
        let (id, first_parameter) = (self.functions, self.parameters);
        self.functions += 1;
        for parameter in function.parameters {
            self.define_parameter(parameter, journal);
        }
        let has_status = matches!(function.status, Status::Returned | Status::StoredAt(_));
        // A result that is the status is not stored twice.
        let result = function.result.as_ref().filter(|_| function.status != Status::Returned);
        let result = result.map(|result| self.define_parameter(result, journal));
        let statuses =
            api::statuses(index).filter(|_| has_status).map(|statuses| self.define_enumeration(statuses, journal));
        journal.writer.define(&Function {
            id,
            api: api.name.into(),
            name: function.name.into(),
            class: class(function.class),
            parameter_count: function.parameters.len() as u32,
            first_parameter,
            result,
            statuses,
        });
        let is_untyped = |parameter: &api::Parameter| matches!(parameter.target, Target::Bytes { .. });
        let is_private = index >> API_SHIFT == api::GL
            && matches!(function.class, api::Class::Other | api::Class::Launch)
            && !["egl", "glX", "glFlush", "glDelete"].iter().any(|prefix| function.name.starts_with(prefix))
            && result.is_none()
            && !function.parameters.iter().any(|parameter| parameter.target.is_output());
        *self.defined[index].insert(Defined {
            is_private,
            id,
            parameters: function.parameters.len() as u8,
            has_status,
            has_result_word: result.is_some(),
            untyped_inputs: function.parameters.iter().rev().fold(0, |bits, p| bits << 1 | u32::from(is_untyped(p))),
        })
    }

    fn define_parameter(&mut self, parameter: &api::Parameter, journal: &mut Journal) -> u32 {
        let mut kinds = vec![parameter.kind];
        match parameter.target {
            Target::Array { element, .. }
            | Target::Attributes { element, .. }
            | Target::Elements { element, .. }
            | Target::List { element, .. }
            | Target::Output(element)
            | Target::OutputArray { element, .. } => kinds.push(element.0),
            Target::Struct(members) => kinds.extend(members.iter().map(|(_, Element(kind, _))| kind)),
            _ => {}
        }
        for enumeration in kinds.into_iter().filter_map(|kind| word_kind(kind).1) {
            self.define_enumeration(enumeration as usize, journal);
        }
        let (kind, enumeration) = word_kind(parameter.kind);
        let (id, type_name) = (self.parameters, Some(parameter.type_name.into()));
        self.parameters += 1;
        journal.writer.define(&Parameter { id, name: parameter.name.into(), type_name, kind, enumeration });
        id
    }

    pub fn define_enumeration(&mut self, index: usize, journal: &mut Journal) -> u32 {
        let enumeration = index as u32;
        if !std::mem::replace(&mut self.defined_enumerations[index], true) {
            for &(name, value) in api::enumeration(index).map_or(&[][..], |found| found.values) {
                journal.writer.define(&Enumerator { id: self.enumerators, enumeration, name: name.into(), value });
                self.enumerators += 1;
            }
        }
        enumeration
    }
}

/// With the id of its enumeration, which is the `api` crate's.
#[inline]
pub fn word_kind(kind: Kind) -> (WordKind, Option<u32>) {
    match kind {
        Kind::Bool => (WordKind::BOOL, None),
        Kind::Int => (WordKind::INT, None),
        Kind::Uint => (WordKind::UINT, None),
        Kind::Float32 => (WordKind::FLOAT32, None),
        Kind::Float64 => (WordKind::FLOAT64, None),
        Kind::Pointer => (WordKind::POINTER, None),
        Kind::Enum(index) => (WordKind::ENUM, Some(index as u32)),
        Kind::Bitmask(index) => (WordKind::BITMASK, Some(index as u32)),
    }
}

fn class(class: api::Class) -> Class {
    match class {
        api::Class::Other => Class::OTHER,
        api::Class::Launch => Class::LAUNCH,
        api::Class::Transfer => Class::TRANSFER,
        api::Class::Sync => Class::SYNC,
        api::Class::Allocate => Class::ALLOCATE,
        api::Class::Compile => Class::COMPILE,
        api::Class::Present => Class::PRESENT,
    }
}
