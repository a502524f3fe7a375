//! Copies the functions, with their probes, and with the private counters as one more parameter.

use ::spirv::{Capability, FunctionControl, Op, Scope, StorageClass};

use super::access::Address;
use super::builder::Builder;
use super::flow::cases;
use super::instruction::Instruction;
use super::module::Module;
use super::probes::{Probe, Probes};

/// A work-item's array of counters.
#[derive(Clone, Copy)]
pub struct Counters {
    /// Of each.
    pub bits: u32,
    pub array_type: u32,
    /// The variable or parameter in the function that is being written.
    pub id: u32,
}

impl Counters {
    pub fn new(out: &mut Builder, count: u32, bits: u32) -> Self {
        let operands = [out.uint(bits), out.constant(32, count)];
        Self { bits, array_type: out.own_type(Op::TypeArray, &operands), id: 0 }
    }

    pub fn pointer_type(self, out: &mut Builder) -> u32 {
        out.pointer(StorageClass::Function, self.array_type)
    }

    fn pointer(self, out: &mut Builder, counter: u32) -> u32 {
        let (element, index) = (out.uint(self.bits), out.constant(32, counter));
        let pointer = out.pointer(StorageClass::Function, element);
        out.value(Op::InBoundsAccessChain, pointer, &[self.id, index])
    }

    pub fn load(self, out: &mut Builder, counter: u32) -> u32 {
        let pointer = self.pointer(out, counter);
        out.number(Op::Load, self.bits, &[pointer])
    }

    pub fn store(self, out: &mut Builder, counter: u32, value: u32) {
        let pointer = self.pointer(out, counter);
        out.emit(Op::Store, &[pointer, value]);
    }

    fn add(self, out: &mut Builder, counter: u32, amount: u32) {
        let old = self.load(out, counter);
        let new = out.number(Op::IAdd, self.bits, &[old, amount]);
        self.store(out, counter, new);
    }

    fn count_if(self, out: &mut Builder, counter: u32, condition: Option<u32>) {
        let amount = match condition {
            Some(condition) => out.flag(self.bits, condition),
            None => out.constant(self.bits, 1),
        };
        self.add(out, counter, amount);
    }
}

/// `inlined` are the kernels' own functions, which some drivers can only run as part of the entry point.
pub fn write(out: &mut Builder, module: &Module, probes: &Probes, counters: Counters, clock: Scope, inlined: &[usize]) {
    let pointer_type = counters.pointer_type(out);
    for (index, function) in module.functions.iter().enumerate() {
        let (head, counters) = (function.head, Counters { id: out.id(), ..counters });
        if function.blocks.is_empty() {
            out.code.extend(head.words);
        } else {
            let signature = [module.ids.declaration(head.at(4)).from(2), &[pointer_type]].concat();
            let mut control =
                FunctionControl::from_bits_retain(head.at(3)) - FunctionControl::PURE - FunctionControl::CONST;
            if inlined.contains(&index) {
                control = FunctionControl::INLINE;
            }
            let signature = out.type_id(Op::TypeFunction, &signature);
            out.emit(Op::Function, &[head.at(1), head.at(2), control.bits(), signature]);
        }
        function.parameters.iter().for_each(|parameter| out.code.extend(parameter.words));
        if !function.blocks.is_empty() {
            out.emit(Op::FunctionParameter, &[pointer_type, counters.id]);
        }
        let probes = probes.functions.get(&index).map(|probed| &probed.probes);
        for (at, block) in function.blocks.iter().enumerate() {
            out.emit(Op::Label, &[block.label]);
            for (position, step) in block.steps.iter().enumerate() {
                for probe in probes.and_then(|probes| probes.get(&(at, position))).into_iter().flatten() {
                    insert(out, probe, block.last().it, counters, clock);
                }
                match module.callee(step.it) {
                    Some(_) => out.emit(Op::FunctionCall, &[step.it.from(1), &[counters.id]].concat()),
                    None => out.code.extend(step.it.words),
                }
            }
        }
        out.emit(Op::FunctionEnd, &[]);
    }
}

fn insert(out: &mut Builder, probe: &Probe, last: Instruction, counters: Counters, clock: Scope) {
    let bits = counters.bits;
    match *probe {
        Probe::Pass(counter, label) => {
            let condition = label.map(|label| goes_to(out, last, label));
            counters.count_if(out, counter, condition);
        }
        Probe::Issue(issues, divergences) => {
            let leads = ask_subgroup(out, Op::GroupNonUniformElect, &[]);
            counters.count_if(out, issues, Some(leads));
            let Some(divergences) = divergences else { return };
            out.require(Capability::GroupNonUniformVote);
            let way = if last.op == Op::Switch { next_label(out, last) } else { last.at(1) };
            let agree = ask_subgroup(out, Op::GroupNonUniformAllEqual, &[way]);
            let both = [out.test(Op::LogicalNot, &[agree]), leads];
            let both = out.test(Op::LogicalAnd, &both);
            counters.count_if(out, divergences, Some(both));
        }
        Probe::Outcome(counter) => {
            let old = counters.load(out, counter);
            let (is_first, top) = (out.is_zero(bits, old), out.with(Op::ShiftRightLogical, bits, old, bits - 1));
            let operands = [old, out.flag(bits, is_first)];
            let started = out.number(Op::BitwiseOr, bits, &operands);
            let operands = [out.with(Op::ShiftLeftLogical, bits, started, 1), out.flag(bits, last.at(1))];
            let operands = [out.is_zero(bits, top), out.number(Op::BitwiseOr, bits, &operands), old];
            let new = out.number(Op::Select, bits, &operands);
            counters.store(out, counter, new);
        }
        Probe::Bytes(counter, size) => {
            let amount = out.convert(size, out.ids.type_of(size), bits);
            counters.add(out, counter, amount);
        }
        Probe::Address(counter, ref address) => {
            let (old, new) = (counters.load(out, counter), locate(out, address, bits));
            let is_first = out.is_zero(bits, old);
            let kept = out.number(Op::Select, bits, &[is_first, new, old]);
            counters.store(out, counter, kept);
        }
        Probe::Start(counter, label) => {
            let mut now = read_clock(out, clock, bits);
            if let Some(label) = label {
                let operands = [goes_to(out, last, label), now, out.constant(bits, 0)];
                now = out.number(Op::Select, bits, &operands);
            }
            counters.store(out, counter + 1, now);
        }
        Probe::Stop(counter) => {
            let (now, start, zero) =
                (read_clock(out, clock, bits), counters.load(out, counter + 1), out.constant(bits, 0));
            let operands = [out.is_zero(bits, start), zero, out.number(Op::ISub, bits, &[now, start])];
            let elapsed = out.number(Op::Select, bits, &operands);
            counters.add(out, counter, elapsed);
            counters.store(out, counter + 1, zero);
        }
    }
}

fn goes_to(out: &mut Builder, last: Instruction, label: u32) -> u32 {
    match last.op {
        Op::Switch => {
            let operands = [next_label(out, last), out.constant(32, label)];
            out.test(Op::IEqual, &operands)
        }
        _ if last.at(2) == label => last.at(1),
        _ => out.test(Op::LogicalNot, &[last.at(1)]),
    }
}

/// The label that a switch will go to, as a number.
fn next_label(out: &mut Builder, switch: Instruction) -> u32 {
    let (selector, mut next) = (switch.at(1), out.constant(32, switch.at(2)));
    for (value, label) in cases(out.ids, switch) {
        // A switch with thousands of cases and edges would go on for long.
        if out.has_overflowed {
            break;
        }
        let value = out.global(Op::Constant, out.ids.type_of(selector), value);
        let operands = [out.test(Op::IEqual, &[selector, value]), out.constant(32, label), next];
        next = out.number(Op::Select, 32, &operands);
    }
    next
}

fn ask_subgroup(out: &mut Builder, op: Op, operands: &[u32]) -> u32 {
    out.require(Capability::GroupNonUniform);
    let scope = out.constant(32, Scope::Subgroup as u32);
    out.test(op, &[&[scope], operands].concat())
}

/// Without 64-bit integers it is the lower half of what `op` gives.
fn wide_number(out: &mut Builder, op: Op, operand: u32, bits: u32) -> u32 {
    if bits == 64 {
        return out.number(op, 64, &[operand]);
    }
    let pair = out.vector(32, 2);
    let halves = out.value(op, pair, &[operand]);
    out.number(Op::CompositeExtract, 32, &[halves, 0])
}

fn read_clock(out: &mut Builder, scope: Scope, bits: u32) -> u32 {
    out.require(Capability::ShaderClockKHR);
    out.extensions.insert("SPV_KHR_shader_clock");
    let scope = out.constant(32, scope as u32);
    wide_number(out, Op::ReadClockKHR, scope, bits)
}

/// Never 0, which stands for no access.
fn locate(out: &mut Builder, address: &Address, bits: u32) -> u32 {
    let is_shaders = |pointer| out.ids.class_of(pointer) == Some(StorageClass::PhysicalStorageBuffer);
    let mut sum = match address.pointer {
        Some(pointer) if bits == 32 && is_shaders(pointer) => wide_number(out, Op::Bitcast, pointer, bits),
        Some(pointer) => out.number(Op::ConvertPtrToU, bits, &[pointer]),
        None => out.constant(bits, 0),
    };
    for &(index, stride) in &address.indices {
        let index = out.convert(index, out.ids.type_of(index), bits);
        let offset = out.with(Op::IMul, bits, index, stride);
        sum = out.number(Op::IAdd, bits, &[sum, offset]);
    }
    out.with(Op::IAdd, bits, sum, 1)
}
