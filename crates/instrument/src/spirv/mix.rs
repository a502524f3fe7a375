//! The class of each instruction, and the floating-point operations in it.

use ::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl, StorageClass};

use super::ids::{Ids, Set};
use super::instruction::Instruction;
use crate::metric::Op as Class;

/// Whether it only gives the code its shape.
pub fn is_scaffolding(it: Instruction) -> bool {
    use Op::*;
    matches!(it.op, Phi | Variable | UntypedVariableKHR | Undef | LoopMerge | SelectionMerge | Unreachable)
        || matches!(it.op, LifetimeStart | LifetimeStop | LoopControlINTEL)
}

pub fn is_atomic(it: Instruction) -> bool {
    use Op::*;
    it.is_between(AtomicLoad, AtomicXor)
        || matches!(it.op, AtomicFlagTestAndSet | AtomicFlagClear | AtomicFMinEXT | AtomicFMaxEXT | AtomicFAddEXT)
}

pub fn reads_image(it: Instruction) -> bool {
    use Op::*;
    it.is_between(ImageSampleImplicitLod, ImageRead)
        || it.is_between(ImageSparseSampleImplicitLod, ImageSparseDrefGather)
        || it.op == ImageSparseRead
}

/// `None` for what no device spends an instruction on: plain jumps, and the variables that become registers.
pub fn class(it: Instruction, ids: &Ids) -> Option<Class> {
    use Op::*;
    Some(match it.op {
        _ if is_scaffolding(it) || it.op == Branch => return None,
        Load | Store => {
            let pointer = it.at(if it.op == Load { 3 } else { 1 });
            let is_plain = ids.definition(pointer).op != InBoundsPtrAccessChain && !is_indexed(ids, pointer);
            match ids.class_of(pointer) {
                Some(StorageClass::Input) => return None,
                Some(StorageClass::Function | StorageClass::Private) if is_plain => return None,
                Some(StorageClass::UniformConstant) if ids.size(ids.pointee(pointer)) == 0 => return None,
                _ => Class::Memory,
            }
        }
        CopyMemory | CopyMemorySized | ImageWrite | GroupAsyncCopy => Class::Memory,
        CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR => Class::Memory,
        _ if reads_image(it) => Class::Memory,
        _ if is_atomic(it) => Class::Atomic,
        SNegate | FNegate | IAdd | FAdd | ISub | FSub | IAddCarry | ISubBorrow => Class::Add,
        IMul | FMul | UMulExtended | SMulExtended | FmaKHR | CooperativeMatrixMulAddKHR => Class::Multiply,
        _ if it.is_between(VectorTimesScalar, Dot) || it.is_between(SDot, SUDotAccSat) => Class::Multiply,
        _ if it.is_between(UDiv, FMod) => Class::Divide,
        _ if it.is_between(ShiftRightLogical, BitCount) => Class::Bitwise,
        _ if it.is_between(Any, FUnordGreaterThanEqual) => Class::Compare,
        _ if it.is_between(ConvertFToU, ConvertUToPtr) => Class::Convert,
        ControlBarrier | MemoryBarrier | MemoryNamedBarrier => Class::Barrier,
        BranchConditional | Switch | Return | ReturnValue => Class::Control,
        FunctionCall => Class::Call,
        _ => match ids.set_of(it) {
            Some(Set::Glsl) => Glsl::from_u32(it.at(4)).map_or(Class::Other, glsl_class),
            Some(Set::OpenCl) => Cl::from_u32(it.at(4)).map_or(Class::Other, opencl_class),
            _ => Class::Other,
        },
    })
}

fn is_indexed(ids: &Ids, pointer: u32) -> bool {
    let chain = ids.definition(pointer);
    chain.is_between(Op::AccessChain, Op::PtrAccessChain)
        && chain.from(4).iter().take(8).any(|&at| ids.constant(at).is_none())
}

fn glsl_class(op: Glsl) -> Class {
    use Glsl::*;
    match op {
        Fma => Class::Multiply,
        FindILsb | FindSMsb | FindUMsb => Class::Bitwise,
        _ if (FMin..=SClamp).contains(&op) || (NMin..=NClamp).contains(&op) => Class::Compare,
        _ if (PackSnorm4x8..=UnpackDouble2x32).contains(&op) => Class::Convert,
        _ => Class::Math,
    }
}

fn opencl_class(op: Cl) -> Class {
    use Cl::*;
    match op {
        s_abs_diff | u_abs_diff | s_sub_sat | u_sub_sat => Class::Add,
        _ if (s_add_sat..=u_rhadd).contains(&op) => Class::Add,
        fma | mad | s_mad_hi | u_mad_hi | s_mad_sat | u_mad_sat | s_mul_hi | u_mul_hi => Class::Multiply,
        _ if (s_mad24..=u_mul24).contains(&op) => Class::Multiply,
        half_divide | native_divide | half_recip | native_recip => Class::Divide,
        clz | ctz | rotate | popcount | bitselect | u_upsample | s_upsample => Class::Bitwise,
        fmax | fmin | fclamp | fmax_common | fmin_common | s_clamp | u_clamp | select => Class::Compare,
        s_max | u_max | s_min | u_min => Class::Compare,
        _ if (vloadn..=vstorea_halfn_r).contains(&op) => Class::Memory,
        shuffle | shuffle2 | printf | prefetch => Class::Other,
        _ => Class::Math,
    }
}

pub fn flops(it: Instruction, class: Class, ids: &Ids) -> u64 {
    let (number, results) = ids.elements(it.at(1));
    if number.op != Op::TypeFloat || it.op == Op::FNegate {
        return 0;
    }
    // Each result is a sum of as many products as the right operand has rows, or the left one elements.
    let products = |vector: u32| (2 * ids.elements(vector).1).saturating_sub(1) * results;
    match (it.op, class) {
        (Op::Dot | Op::VectorTimesMatrix, _) => products(ids.type_of(it.at(3))),
        (Op::MatrixTimesVector, _) => products(ids.type_of(it.at(4))),
        (Op::MatrixTimesMatrix, _) => products(ids.declaration(ids.type_of(it.at(4))).at(2)),
        (Op::ExtInst | Op::FmaKHR, Class::Multiply) => 2 * results,
        (_, Class::Add | Class::Multiply | Class::Divide | Class::Math) => results,
        _ => 0,
    }
}
