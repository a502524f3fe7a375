//! The new entry point. It runs the old one, and then adds the work-item's counters to the buffer.
//!
//! It has no barrier, no subgroup operation and no loop, so it is right however and whenever the work-item returns.

use ::spirv::{Op, Scope, StorageClass};

use super::bodies::Counters;
use super::buffer::{Buffer, halves};
use super::builder::Builder;
use super::module::{Entry, Module};
use super::position::{BuiltIns, Position};
use super::probes::{Probes, WORK_ITEMS};
use super::slots::Slots;
use crate::Shape;
use crate::plan::{BUNDLE, BUNDLE_STEP, HEADER_BYTES, RECORD_HEAD, SPREAD, header};

/// What all of a module's wrappers have in common.
pub struct Wrappers<'a> {
    pub module: &'a Module<'a>,
    pub probes: &'a Probes,
    pub built_ins: BuiltIns<'a>,
    pub counters: Counters,
    pub atomics64: bool,
    /// For shaders: the constants that will hold the buffer's address, and the scope of its atomics.
    pub address: Option<([u32; 2], Scope)>,
}

pub struct Wrapper<'a> {
    pub entry: &'a Entry<'a>,
    pub id: u32,
    /// The old entry point's, each with the new one's.
    pub parameters: Vec<(u32, u32)>,
    pub built_ins: Vec<u32>,
}

impl<'a> Wrappers<'a> {
    pub fn write(&mut self, out: &mut Builder, entry: &'a Entry<'a>, shape: Shape, slots: &Slots) -> Wrapper<'a> {
        let (function, bits) = (&self.module.functions[entry.function], self.counters.bits);
        let (void, mut types) = (function.head.at(1), Vec::from_iter(function.parameters.iter().map(|it| it.at(1))));
        types.extend(self.address.is_none().then(|| Buffer::parameter_type(out)));
        let signature = out.type_id(Op::TypeFunction, &[&[void], &types[..]].concat());
        let id = out.value(Op::Function, void, &[0, signature]);
        let own: Vec<_> = types.iter().map(|&type_id| out.value(Op::FunctionParameter, type_id, &[])).collect();
        let label = out.id();
        out.emit(Op::Label, &[label]);

        let (pointer, zeros) =
            (self.counters.pointer_type(out), out.global(Op::ConstantNull, self.counters.array_type, &[]));
        let counters =
            Counters { id: out.value(Op::Variable, pointer, &[StorageClass::Function as u32]), ..self.counters };
        out.emit(Op::Store, &[counters.id, zeros]);
        let arguments = [&[function.head.at(2)], &own[..function.parameters.len()], &[counters.id]].concat();
        out.value(Op::FunctionCall, void, &arguments);

        let buffer = match self.address {
            Some((halves, scope)) => Buffer::at(out, halves, bits, self.atomics64, scope),
            None => Buffer::of_parameter(out, own[own.len() - 1], self.atomics64),
        };
        let position = self.built_ins.position(out, entry);
        let has_votes = slots.totals.iter().any(|counter| self.probes.widened.contains(counter));
        let lanes = has_votes.then(|| self.built_ins.subgroup_size(out, entry)).map(|size| out.resize(size, 32, bits));
        let value = |out: &mut Builder, counter: u32| match lanes.filter(|_| self.probes.widened.contains(&counter)) {
            _ if counter == WORK_ITEMS => out.constant(bits, 1),
            Some(lanes) => {
                let issues = counters.load(out, counter - 1);
                out.number(Op::IMul, bits, &[issues, lanes])
            }
            None => counters.load(out, counter),
        };
        let is_counted = is_sampled(out, buffer, position.group, header::GROUP_LIMIT);
        out.when(is_counted, |out| {
            if self.address.is_some() {
                tell_size(out, buffer, &position);
            }
            let totals: Vec<_> = slots.totals.iter().map(|&counter| value(out, counter)).collect();
            add_totals(out, buffer, &position, shape, &totals, bits);
            if !slots.recorded.is_empty() {
                let words: Vec<_> = slots.recorded.iter().map(|&counter| value(out, counter)).collect();
                leave_record(out, buffer, &position, &words, bits);
            }
        });
        out.emit(Op::Return, &[]);
        out.emit(Op::FunctionEnd, &[]);
        let parameters = function.parameters.iter().map(|it| it.at(2)).zip(own).collect();
        Wrapper { entry, id, parameters, built_ins: std::mem::take(&mut self.built_ins.used) }
    }
}

fn is_sampled(out: &mut Builder, buffer: Buffer, number: u32, limit: usize) -> u32 {
    let operands = [out.with(Op::IMul, 32, number, SPREAD), buffer.header(out, limit)];
    out.test(Op::ULessThanEqual, &operands)
}

/// Only the device knows how large an indirect dispatch was.
fn tell_size(out: &mut Builder, buffer: Buffer, &Position { group, groups: [x, y, z], index, size, .. }: &Position) {
    let both = out.number(Op::BitwiseOr, 32, &[group, index]);
    let (is_first, at) = (out.is_zero(32, both), out.constant(32, header::LAUNCHED as u32));
    out.when(is_first, |out| buffer.store(out, at, &[x, y, z, size]));
}

fn add_totals(out: &mut Builder, buffer: Buffer, position: &Position, shape: Shape, totals: &[u32], bits: u32) {
    let mask = buffer.header(out, header::STRIPE_MASK);
    let stripe = out.number(Op::BitwiseAnd, 32, &[position.group, mask]);
    let start = out.with(Op::IMul, 32, stripe, shape.stripe_words());
    for (&total, slot) in totals.iter().zip(HEADER_BYTES as u32 / 8..) {
        let is_needed = out.is_not_zero(bits, total);
        out.when(is_needed, |out| {
            let index = out.with(Op::IAdd, 32, start, slot);
            buffer.add_wide(out, index, total, bits);
        });
    }
}

fn leave_record(out: &mut Builder, buffer: Buffer, position: &Position, words: &[u32], bits: u32) {
    let bundle = out.with(Op::UDiv, 32, position.index, BUNDLE);
    let step = out.with(Op::IMul, 32, bundle, BUNDLE_STEP);
    let number = out.number(Op::IAdd, 32, &[position.group, step]);
    let is_recorded = is_sampled(out, buffer, number, header::RECORD_LIMIT);
    out.when(is_recorded, |out| {
        let [taken, one] = [header::RECORDS_TAKEN as u32, 1].map(|value| out.constant(32, value));
        let (ticket, room) = (buffer.add(out, taken, one), buffer.header(out, header::RECORD_ROOM));
        let has_room = out.test(Op::ULessThan, &[ticket, room]);
        out.when(has_room, |out| {
            let size = RECORD_HEAD + words.len() as u32;
            let operands = [buffer.header(out, header::RECORDS_AT), out.with(Op::IMul, 32, ticket, size)];
            let start = out.number(Op::IAdd, 32, &operands);
            let start = out.with(Op::IMul, 32, start, 2);
            let mut record = vec![position.group, position.size, position.index, position.width];
            record.extend(words.iter().flat_map(|&word| halves(out, word, bits)));
            buffer.store(out, start, &record);
        });
    });
}
