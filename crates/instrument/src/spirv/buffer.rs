//! Reads and writes the launch's buffer, which is an argument in OpenCL and lies at a fixed address in Vulkan.

use ::spirv::{Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};

use super::builder::{Builder, encode};

#[derive(Clone, Copy)]
pub struct Buffer {
    /// Pointers to it as words of 32 bits, and of 64 if the device has atomics for those.
    narrow: u32,
    wide: Option<u32>,
    class: StorageClass,
    scope: Scope,
}

impl Buffer {
    pub fn parameter_type(out: &mut Builder) -> u32 {
        let word = out.uint(32);
        out.pointer(StorageClass::CrossWorkgroup, word)
    }

    pub fn of_parameter(out: &mut Builder, narrow: u32, atomics64: bool) -> Self {
        let class = StorageClass::CrossWorkgroup;
        let wide = atomics64.then(|| {
            let word = out.uint(64);
            let pointer = out.pointer(class, word);
            out.value(Op::Bitcast, pointer, &[narrow])
        });
        Self { narrow, wide, class, scope: Scope::Device }
    }

    /// `halves` are the constants that will hold the address.
    pub fn at(out: &mut Builder, halves: [u32; 2], bits: u32, atomics64: bool, scope: Scope) -> Self {
        out.require(Capability::PhysicalStorageBufferAddresses);
        out.extensions.insert("SPV_KHR_physical_storage_buffer");
        let (class, pair) = (StorageClass::PhysicalStorageBuffer, out.vector(32, 2));
        let mut address = (Op::Bitcast, out.global(Op::ConstantComposite, pair, &halves));
        // Older drivers know only this way.
        if bits == 64 {
            address = (Op::ConvertUToPtr, out.number(Op::Bitcast, 64, &[address.1]));
        }
        let mut view = |bits: u32| {
            let word = out.uint(bits);
            let words = out.own_type(Op::TypeRuntimeArray, &[word]);
            let block = out.own_type(Op::TypeStruct, &[words]);
            out.decorate(words, Decoration::ArrayStride, &[bits / 8]);
            out.decorate(block, Decoration::Block, &[]);
            encode(&mut out.annotations, Op::MemberDecorate, &[&[block, 0, Decoration::Offset as u32, 0]]);
            let pointer = out.pointer(class, block);
            out.value(address.0, pointer, &[address.1])
        };
        Self { narrow: view(32), wide: atomics64.then(|| view(64)), class, scope }
    }

    fn pointer(self, out: &mut Builder, base: u32, bits: u32, index: u32) -> u32 {
        let word = out.uint(bits);
        let pointer = out.pointer(self.class, word);
        if self.class == StorageClass::CrossWorkgroup {
            return out.value(Op::InBoundsPtrAccessChain, pointer, &[base, index]);
        }
        let member = out.constant(32, 0);
        out.value(Op::AccessChain, pointer, &[base, member, index])
    }

    pub fn header(self, out: &mut Builder, word: usize) -> u32 {
        let index = out.constant(32, word as u32);
        let pointer = self.pointer(out, self.narrow, 32, index);
        out.number(Op::Load, 32, &[pointer, MemoryAccess::ALIGNED.bits(), 4])
    }

    /// Writes words of 32 bits from the index `first` on.
    pub fn store(self, out: &mut Builder, first: u32, values: &[u32]) {
        for (&value, offset) in values.iter().zip(0..) {
            let index = out.with(Op::IAdd, 32, first, offset);
            let pointer = self.pointer(out, self.narrow, 32, index);
            out.emit(Op::Store, &[pointer, value, MemoryAccess::ALIGNED.bits(), 4]);
        }
    }

    fn atomic_add(self, out: &mut Builder, base: u32, bits: u32, index: u32, amount: u32) -> u32 {
        let pointer = self.pointer(out, base, bits, index);
        let [scope, semantics] = [self.scope as u32, MemorySemantics::RELAXED.bits()].map(|it| out.constant(32, it));
        out.number(Op::AtomicIAdd, bits, &[pointer, scope, semantics, amount])
    }

    /// Adds to a word of 32 bits, and gives what it held.
    pub fn add(self, out: &mut Builder, index: u32, amount: u32) -> u32 {
        self.atomic_add(out, self.narrow, 32, index, amount)
    }

    /// Adds a counter of that many bits to a word of 64.
    pub fn add_wide(self, out: &mut Builder, index: u32, amount: u32, bits: u32) {
        if let Some(wide) = self.wide {
            out.require(Capability::Int64Atomics);
            self.atomic_add(out, wide, 64, index, amount);
            return;
        }
        let ([low, high], index) = (halves(out, amount, bits), out.with(Op::IMul, 32, index, 2));
        let old = self.add(out, index, low);
        let new = out.number(Op::IAdd, 32, &[old, low]);
        let has_wrapped = out.test(Op::ULessThan, &[new, old]);
        let carry = out.flag(32, has_wrapped);
        let high = out.number(Op::IAdd, 32, &[high, carry]);
        let is_needed = out.is_not_zero(32, high);
        out.when(is_needed, |out| {
            let index = out.with(Op::IAdd, 32, index, 1);
            self.add(out, index, high);
        });
    }
}

pub fn halves(out: &mut Builder, value: u32, bits: u32) -> [u32; 2] {
    if bits == 32 {
        return [value, out.constant(32, 0)];
    }
    [value, out.with(Op::ShiftRightLogical, 64, value, 32)].map(|half| out.resize(half, 64, 32))
}
