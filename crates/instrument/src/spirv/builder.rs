//! Makes new instructions, and the types and constants that they need.

use std::collections::BTreeSet;

use ::spirv::{Capability, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::ids::Ids;
use super::instruction::MOST_IDS;
use super::module::Module;
use crate::Refusal;

pub struct Builder<'a> {
    pub ids: &'a Ids<'a>,
    pub next_id: u32,
    pub capabilities: BTreeSet<u32>,
    pub extensions: BTreeSet<&'static str>,
    pub annotations: Vec<u32>,
    pub globals: Vec<u32>,
    /// The functions.
    pub code: Vec<u32>,
    /// An instruction came out longer than SPIR-V allows.
    pub has_overflowed: bool,
    /// By opcode and operands. A module may not declare a type twice.
    known: FxHashMap<Vec<u32>, u32>,
}

/// Whether it fits.
pub fn encode(to: &mut Vec<u32>, op: Op, parts: &[&[u32]]) -> bool {
    let length = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
    to.push((length as u32) << 16 | op as u32);
    parts.iter().for_each(|part| to.extend_from_slice(part));
    length <= 0xFFFF
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module) -> Self {
        use Op::*;
        let is_shared = |op| matches!(op, TypeVoid | TypeBool | TypeInt | TypeVector | TypePointer | TypeFunction);
        let types = module.preamble.iter().filter(|it| is_shared(it.op));
        Self {
            ids: &module.ids,
            next_id: module.header[3].max(1),
            capabilities: BTreeSet::new(),
            extensions: BTreeSet::new(),
            annotations: Vec::new(),
            globals: Vec::new(),
            code: Vec::new(),
            has_overflowed: false,
            known: types.map(|it| ([&[it.op as u32], it.from(2)].concat(), it.at(1))).collect(),
        }
    }

    pub fn id(&mut self) -> u32 {
        self.has_overflowed |= self.next_id >= MOST_IDS;
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.has_overflowed { Err(Refusal::new("its SPIR-V would outgrow the format's limits")) } else { Ok(()) }
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as u32);
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        encode(&mut self.annotations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// A type that is ours alone, and so may be decorated.
    pub fn own_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        self.has_overflowed |= !encode(&mut self.globals, op, &[&[id], operands]);
        id
    }

    fn once(&mut self, key: Vec<u32>, make: impl FnOnce(&mut Self) -> u32) -> u32 {
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = make(self);
            self.known.insert(key, id);
            id
        })
    }

    pub fn type_id(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.once([&[op as u32], operands].concat(), |this| this.own_type(op, operands))
    }

    pub fn bool(&mut self) -> u32 {
        self.type_id(Op::TypeBool, &[])
    }

    pub fn uint(&mut self, bits: u32) -> u32 {
        if bits == 64 {
            self.require(Capability::Int64);
        }
        self.type_id(Op::TypeInt, &[bits, 0])
    }

    pub fn vector(&mut self, bits: u32, count: u32) -> u32 {
        let element = self.uint(bits);
        self.type_id(Op::TypeVector, &[element, count])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.type_id(Op::TypePointer, &[class as u32, pointee])
    }

    /// A constant or a variable, apart from any that is like it.
    pub fn own_global(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        encode(&mut self.globals, op, &[&[type_id, id], operands]);
        id
    }

    pub fn global(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        self.once([&[op as u32, type_id], operands].concat(), |this| this.own_global(op, type_id, operands))
    }

    pub fn constant(&mut self, bits: u32, value: u32) -> u32 {
        let type_id = self.uint(bits);
        self.global(Op::Constant, type_id, &[value, 0][..bits as usize / 32])
    }

    /// An instruction without a result.
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        self.has_overflowed |= !encode(&mut self.code, op, &[operands]);
    }

    pub fn value(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.has_overflowed |= !encode(&mut self.code, op, &[&[type_id, id], operands]);
        id
    }

    /// An operation that gives an unsigned integer.
    pub fn number(&mut self, op: Op, bits: u32, operands: &[u32]) -> u32 {
        let type_id = self.uint(bits);
        self.value(op, type_id, operands)
    }

    /// The same, with a constant on its right.
    pub fn with(&mut self, op: Op, bits: u32, left: u32, right: u32) -> u32 {
        let right = self.constant(bits, right);
        self.number(op, bits, &[left, right])
    }

    pub fn test(&mut self, op: Op, operands: &[u32]) -> u32 {
        let type_id = self.bool();
        self.value(op, type_id, operands)
    }

    pub fn is_zero(&mut self, bits: u32, value: u32) -> u32 {
        let zero = self.constant(bits, 0);
        self.test(Op::IEqual, &[value, zero])
    }

    pub fn is_not_zero(&mut self, bits: u32, value: u32) -> u32 {
        let zero = self.constant(bits, 0);
        self.test(Op::INotEqual, &[value, zero])
    }

    /// 1 or 0.
    pub fn flag(&mut self, bits: u32, condition: u32) -> u32 {
        let [one, zero] = [1, 0].map(|value| self.constant(bits, value));
        self.number(Op::Select, bits, &[condition, one, zero])
    }

    /// One of our own integers, at another width.
    pub fn resize(&mut self, value: u32, from: u32, to: u32) -> u32 {
        if from == to { value } else { self.number(Op::UConvert, to, &[value]) }
    }

    /// One of the module's integers, as one of ours.
    pub fn convert(&mut self, value: u32, type_id: u32, bits: u32) -> u32 {
        let declaration = self.ids.declaration(type_id);
        match (declaration.at(2) == bits, declaration.at(3) == 1) {
            (true, false) => value,
            (true, true) => self.number(Op::Bitcast, bits, &[value]),
            (false, false) => self.number(Op::UConvert, bits, &[value]),
            (false, true) => self.number(Op::SConvert, bits, &[value]),
        }
    }

    /// An `if` without an `else`.
    pub fn when(&mut self, condition: u32, body: impl FnOnce(&mut Self)) {
        let (then, after) = (self.id(), self.id());
        self.emit(Op::SelectionMerge, &[after, 0]);
        self.emit(Op::BranchConditional, &[condition, then, after]);
        self.emit(Op::Label, &[then]);
        body(self);
        self.emit(Op::Branch, &[after]);
        self.emit(Op::Label, &[after]);
    }
}
