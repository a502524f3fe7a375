//! Where a work-item lies in its launch, from the built-in variables.

use std::collections::BTreeMap;

use ::spirv::{AddressingModel, BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::builder::Builder;
use super::instruction::Instruction;
use super::module::{Entry, Module};

/// Reads built-ins for one entry point after another. Each value is an unsigned integer of 32 bits.
pub struct BuiltIns<'a> {
    module: &'a Module<'a>,
    /// Variables and constants that are decorated as built-ins, the module's and ours.
    known: BTreeMap<u32, Vec<u32>>,
    /// The variables that the entry point has read, which its interface must list.
    pub used: Vec<u32>,
    /// What `size_t` has.
    index_bits: u32,
}

pub struct Position {
    pub group: u32,
    pub groups: [u32; 3],
    /// In its group.
    pub index: u32,
    pub size: u32,
    pub width: u32,
}

impl<'a> BuiltIns<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        let mut known = BTreeMap::<_, Vec<_>>::new();
        for it in module.preamble.iter().filter(|it| it.op == Op::Decorate && it.at(2) == Decoration::BuiltIn as u32) {
            known.entry(it.at(3)).or_default().push(it.at(1));
        }
        let is_wide = module.declares(Op::MemoryModel, 1, AddressingModel::Physical64 as u32);
        Self { module, known, used: Vec::new(), index_bits: if is_wide { 64 } else { 32 } }
    }

    fn read<const N: usize>(&mut self, out: &mut Builder, entry: &Entry, built_in: BuiltIn) -> [u32; N] {
        let (ids, known) = (&self.module.ids, self.known.entry(built_in as u32).or_default());
        let own_type = if N == 1 { out.uint(32) } else { out.vector(self.index_bits, N as u32) };
        let listed = entry.interface().iter().find(|id| known.iter().take(64).any(|own| own == *id));
        let variable = listed.or(known.first()).copied().unwrap_or_else(|| {
            let pointer = out.pointer(StorageClass::Input, own_type);
            let variable = out.own_global(Op::Variable, pointer, &[StorageClass::Input as u32]);
            out.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
            known.push(variable);
            variable
        });
        self.used.push(variable);
        let theirs = Some(ids.pointee(variable)).filter(|&type_id| type_id != 0);
        let value = out.value(Op::Load, theirs.unwrap_or(own_type), &[variable]);
        std::array::from_fn(|axis| match (theirs, N) {
            (None, 1) => value,
            (None, _) => {
                let part = out.number(Op::CompositeExtract, self.index_bits, &[value, axis as u32]);
                out.resize(part, self.index_bits, 32)
            }
            (Some(type_id), 1) => out.convert(value, type_id, 32),
            (Some(type_id), _) => part(out, value, type_id, axis),
        })
    }

    pub fn subgroup_size(&mut self, out: &mut Builder, entry: &Entry) -> u32 {
        self.read::<1>(out, entry, BuiltIn::SubgroupSize)[0]
    }

    /// A shader's size is a constant with that built-in, or else an execution mode.
    fn size_constant(&self) -> Option<u32> {
        self.known.get(&(BuiltIn::WorkgroupSize as u32))?.first().copied()
    }

    fn size_mode(&self, entry: &Entry) -> Instruction<'a> {
        let modes = [(Op::ExecutionMode, ExecutionMode::LocalSize), (Op::ExecutionModeId, ExecutionMode::LocalSizeId)];
        let is_size = |it: &&Instruction| modes.iter().any(|&(op, mode)| it.op == op && it.at(2) == mode as u32);
        let mut sizes = self.module.preamble.iter().filter(is_size);
        sizes.find(|it| it.at(1) == entry.declaration.at(2)).copied().unwrap_or(Instruction::NONE)
    }

    /// How many invocations a shader's group has, unless that takes arithmetic on specialisation constants.
    pub fn fixed_size(&self, entry: &Entry) -> Option<u64> {
        let (ids, mode) = (&self.module.ids, self.size_mode(entry));
        let axis = |axis: usize| match self.size_constant() {
            Some(constant) => ids.constant(ids.definition(constant).at(3 + axis)),
            None if mode.op == Op::ExecutionMode => Some(mode.at(3 + axis).into()),
            None => ids.constant(mode.at(3 + axis)),
        };
        axis(0)?.checked_mul(axis(1)?)?.checked_mul(axis(2)?)
    }

    fn sizes(&mut self, out: &mut Builder, entry: &Entry) -> [u32; 3] {
        if !self.module.is_shader {
            return self.read(out, entry, BuiltIn::WorkgroupSize);
        }
        let (ids, mode) = (&self.module.ids, self.size_mode(entry));
        std::array::from_fn(|axis| match (self.size_constant(), mode.at(3 + axis)) {
            (Some(constant), _) => part(out, constant, ids.type_of(constant), axis),
            (None, size) if mode.op == Op::ExecutionModeId => out.convert(size, ids.type_of(size), 32),
            (None, size) => out.constant(32, size),
        })
    }

    pub fn position(&mut self, out: &mut Builder, entry: &Entry) -> Position {
        let (group, groups) =
            (self.read(out, entry, BuiltIn::WorkgroupId), self.read(out, entry, BuiltIn::NumWorkgroups));
        let (item, sizes) = (self.read(out, entry, BuiltIn::LocalInvocationId), self.sizes(out, entry));
        let area = out.number(Op::IMul, 32, &sizes[..2]);
        let size = out.number(Op::IMul, 32, &[area, sizes[2]]);
        Position { group: linear(out, group, groups), groups, index: linear(out, item, sizes), size, width: sizes[0] }
    }
}

fn part(out: &mut Builder, vector: u32, type_id: u32, axis: usize) -> u32 {
    let element = out.ids.declaration(type_id).at(2);
    let part = out.value(Op::CompositeExtract, element, &[vector, axis as u32]);
    out.convert(part, element, 32)
}

fn linear(out: &mut Builder, [x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u32 {
    [(height, y), (width, x)].into_iter().fold(z, |outer, (size, inner)| {
        let start = out.number(Op::IMul, 32, &[outer, size]);
        out.number(Op::IAdd, 32, &[start, inner])
    })
}
