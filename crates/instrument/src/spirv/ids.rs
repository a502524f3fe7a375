//! What each id stands for: its definition, type, size, value and decorations.

use ::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::instruction::Instruction;

/// An extended instruction set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Set {
    Glsl,
    OpenCl,
    /// `NonSemantic.Shader.DebugInfo`, which may give lines.
    ShaderDebug,
    /// It describes the module as it was, so it is left out.
    Stale,
    Other,
}

#[derive(Default)]
pub struct Ids<'a> {
    types: FxHashMap<u32, Instruction<'a>>,
    values: FxHashMap<u32, Instruction<'a>>,
    sizes: FxHashMap<u32, u64>,
    /// With the first operand, or 0.
    decorations: FxHashMap<(u32, u32), u32>,
    names: FxHashMap<u32, Instruction<'a>>,
    sets: FxHashMap<u32, Set>,
    specialized: FxHashMap<u32, u64>,
}

impl<'a> Ids<'a> {
    pub fn new(instructions: &[Instruction<'a>], specialization: &[(u32, u64)]) -> Self {
        let mut ids = Self { specialized: specialization.iter().copied().collect(), ..Self::default() };
        for &it in instructions {
            match it.op {
                Op::Name => _ = ids.names.insert(it.at(1), it),
                Op::Decorate => _ = ids.decorations.insert((it.at(1), it.at(2)), it.at(3)),
                Op::ExtInstImport => _ = ids.sets.insert(it.at(1), set(&it.text(2))),
                Op::TypeForwardPointer => _ = ids.sizes.insert(it.at(1), 8),
                op if op.is_type() => {
                    ids.sizes.insert(it.at(1), ids.measure(it));
                    ids.types.insert(it.at(1), it);
                }
                op if op.is_annotation() || op.is_debug() => {}
                // Only a result's type stands there, so this holds for unknown instructions too.
                _ if ids.types.contains_key(&it.at(1)) && it.at(2) != 0 => _ = ids.values.insert(it.at(2), it),
                _ => {}
            }
        }
        ids
    }

    fn measure(&self, it: Instruction) -> u64 {
        match it.op {
            Op::TypeBool => 4,
            Op::TypeInt | Op::TypeFloat => u64::from(it.at(2).div_ceil(8)),
            Op::TypeVector | Op::TypeMatrix => self.size(it.at(2)).saturating_mul(it.at(3).into()),
            Op::TypeArray => self.size(it.at(2)).saturating_mul(self.constant(it.at(3)).unwrap_or(0)),
            Op::TypeStruct => it.from(2).iter().map(|&member| self.size(member)).fold(0, u64::saturating_add),
            Op::TypePointer | Op::TypeUntypedPointerKHR => 8,
            _ => 0,
        }
    }

    /// A type's bytes of data, without padding. 0 for a handle.
    pub fn size(&self, type_id: u32) -> u64 {
        self.sizes.get(&type_id).copied().unwrap_or(0)
    }

    pub fn declaration(&self, type_id: u32) -> Instruction<'a> {
        self.types.get(&type_id).copied().unwrap_or(Instruction::NONE)
    }

    pub fn definition(&self, value: u32) -> Instruction<'a> {
        self.values.get(&value).copied().unwrap_or(Instruction::NONE)
    }

    pub fn type_of(&self, value: u32) -> u32 {
        self.definition(value).at(1)
    }

    pub fn class_of(&self, pointer: u32) -> Option<StorageClass> {
        let declaration = self.declaration(self.type_of(pointer));
        let is_pointer = matches!(declaration.op, Op::TypePointer | Op::TypeUntypedPointerKHR);
        is_pointer.then(|| StorageClass::from_u32(declaration.at(2)))?
    }

    pub fn pointee(&self, pointer: u32) -> u32 {
        self.declaration(self.type_of(pointer)).at(3)
    }

    /// The type of a vector's or matrix's numbers, and how many it has.
    pub fn elements(&self, mut type_id: u32) -> (Instruction<'a>, u64) {
        let mut count = 1u64;
        for op in [Op::TypeMatrix, Op::TypeVector] {
            let declaration = self.declaration(type_id);
            if declaration.op == op {
                (type_id, count) = (declaration.at(2), count * u64::from(declaration.at(3).min(16)));
            }
        }
        (self.declaration(type_id), count)
    }

    /// An integer's value, once it is specialised.
    pub fn constant(&self, value: u32) -> Option<u64> {
        let it = self.definition(value);
        let own = u64::from(it.at(4)) << 32 | u64::from(it.at(3));
        match it.op {
            Op::ConstantNull => Some(0),
            Op::Constant => Some(own),
            Op::SpecConstant => {
                let given = self.decoration(value, Decoration::SpecId).and_then(|id| self.specialized.get(&id));
                Some(given.copied().unwrap_or(own))
            }
            _ => None,
        }
    }

    pub fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, decoration as u32)).copied()
    }

    pub fn name(&self, id: u32) -> Option<String> {
        self.names.get(&id).map(|it| it.text(2)).filter(|name| !name.is_empty())
    }

    pub fn set(&self, import: u32) -> Option<Set> {
        self.sets.get(&import).copied()
    }

    /// The set that an extended instruction is from.
    pub fn set_of(&self, it: Instruction) -> Option<Set> {
        matches!(it.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR).then(|| self.set(it.at(3)))?
    }
}

fn set(name: &str) -> Set {
    match name {
        "GLSL.std.450" => Set::Glsl,
        "OpenCL.std" => Set::OpenCl,
        "NonSemantic.DebugPrintf" => Set::Other,
        "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => Set::Stale,
        _ if name.starts_with("NonSemantic.Shader.DebugInfo") => Set::ShaderDebug,
        _ if name.starts_with("NonSemantic.") => Set::Stale,
        _ => Set::Other,
    }
}
