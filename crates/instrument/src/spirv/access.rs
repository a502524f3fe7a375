//! What an instruction reads from memory and writes to it.

use ::spirv::{Decoration, Op, OpenclStd100Op as Cl, StorageClass};

use super::ids::{Ids, Set};
use super::instruction::Instruction;
use super::mix::{is_atomic, reads_image};
use crate::metric::Space;

const MOST_LINKS: usize = 32;
/// How far apart the buffers of an array of descriptors are taken to be.
const DESCRIPTOR_STRIDE: u32 = 1 << 24;

pub struct Access {
    pub space: Space,
    pub loads: bool,
    pub stores: bool,
    pub size: Size,
    /// Of a global access, where that can be told.
    pub address: Option<Address>,
}

#[derive(Clone, Copy)]
pub enum Size {
    Fixed(u64),
    /// The id of a number of bytes.
    Variable(u32),
}

/// Only the distance between two work-items' addresses matters, so what is the same for all is left out.
#[derive(Clone, Default)]
pub struct Address {
    /// If it is physical.
    pub pointer: Option<u32>,
    /// The ids of indices, each with its stride in bytes.
    pub indices: Vec<(u32, u32)>,
}

pub fn of(it: Instruction, ids: &Ids) -> Vec<Access> {
    let through = |pointer: u32, loads: bool, stores: bool, size: Size| {
        let space = space(ids, pointer)?;
        let address = (space == Space::Global).then(|| address(ids, pointer)).flatten();
        Some(Access { space, loads, stores, size, address })
    };
    let sized = |type_id| Size::Fixed(ids.size(type_id));
    let texel = |loads, size| Some(Access { space: Space::Image, loads, stores: !loads, size, address: None });
    let found = match it.op {
        Op::Load | Op::AtomicLoad => [through(it.at(3), true, false, sized(it.at(1))), None],
        Op::Store => [through(it.at(1), false, true, sized(ids.type_of(it.at(2)))), None],
        Op::AtomicStore | Op::AtomicFlagClear => [through(it.at(1), false, true, sized(ids.pointee(it.at(1)))), None],
        _ if is_atomic(it) => [through(it.at(3), true, true, sized(it.at(1))), None],
        Op::CopyMemory | Op::CopyMemorySized => {
            let size = match it.op {
                Op::CopyMemory => sized(ids.pointee(it.at(1))),
                _ => ids.constant(it.at(3)).map_or(Size::Variable(it.at(3)), Size::Fixed),
            };
            [through(it.at(2), true, false, size), through(it.at(1), false, true, size)]
        }
        Op::ImageWrite => [texel(false, sized(ids.type_of(it.at(3)))), None],
        _ if reads_image(it) => [texel(true, sized(it.at(1))), None],
        _ => {
            let found = vector_access(it, ids).and_then(|(offset, loads, size, stride)| {
                let mut access = through(it.at(offset + 1), loads, !loads, Size::Fixed(size))?;
                access.address.iter_mut().for_each(|address| address.indices.push((it.at(offset), stride as u32)));
                Some(access)
            });
            [found, None]
        }
    };
    // Images and samplers are loaded too, as handles.
    found.into_iter().flatten().filter(|access| !matches!(access.size, Size::Fixed(0))).collect()
}

/// For `vload` and `vstore`: where the offset stands, whether it loads, its bytes, and the offset's stride.
fn vector_access(it: Instruction, ids: &Ids) -> Option<(usize, bool, u64, u64)> {
    let op = Cl::from_u32(it.at(4)).filter(|_| ids.set_of(it) == Some(Set::OpenCl))?;
    let (offset, loads, data) = match op {
        Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn => (5, true, it.at(1)),
        _ if (Cl::vstoren..=Cl::vstorea_halfn_r).contains(&op) => (6, false, ids.type_of(it.at(5))),
        _ => return None,
    };
    let (count, element) = (ids.elements(data).1, ids.size(ids.pointee(it.at(offset + 1))).min(8));
    let stride = if op >= Cl::vloada_halfn { count.next_power_of_two() } else { count };
    Some((offset, loads, count * element, stride * element))
}

/// A pointer's definition, then that of the pointer that it was made from, and so on.
fn lineage<'a>(ids: &Ids<'a>, pointer: u32) -> impl Iterator<Item = Instruction<'a>> {
    use Op::*;
    let base = |it: &Instruction| match it.op {
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => Some(ids.definition(it.at(3))),
        CopyObject | Bitcast | PtrCastToGeneric => Some(ids.definition(it.at(3))),
        _ => None,
    };
    std::iter::successors(Some(ids.definition(pointer)), base).take(MOST_LINKS)
}

pub fn root(ids: &Ids, pointer: u32) -> u32 {
    lineage(ids, pointer).last().map_or(pointer, |it| it.at(2))
}

/// `None` for private memory, most of which becomes registers.
fn space(ids: &Ids, pointer: u32) -> Option<Space> {
    use StorageClass::*;
    let mut classes = lineage(ids, pointer).map_while(|it| ids.class_of(it.at(2)));
    match classes.find(|&class| class != Generic).or(ids.class_of(pointer))? {
        CrossWorkgroup | StorageBuffer | PhysicalStorageBuffer => Some(Space::Global),
        // That is how storage buffers were declared before SPIR-V 1.3.
        Uniform if is_buffer_block(ids, ids.pointee(root(ids, pointer))) => Some(Space::Global),
        Uniform | UniformConstant | PushConstant => Some(Space::Constant),
        Workgroup => Some(Space::Local),
        Generic => Some(Space::Generic),
        Image => Some(Space::Image),
        _ => None,
    }
}

fn is_buffer_block(ids: &Ids, type_id: u32) -> bool {
    let declaration = ids.declaration(type_id);
    let is_array = matches!(declaration.op, Op::TypeArray | Op::TypeRuntimeArray);
    ids.decoration(if is_array { declaration.at(2) } else { type_id }, Decoration::BufferBlock).is_some()
}

/// A shader's pointers have no address, so its offset is worked out from the indices.
fn address(ids: &Ids, pointer: u32) -> Option<Address> {
    if !matches!(ids.class_of(pointer)?, StorageClass::Uniform | StorageClass::StorageBuffer) {
        return Some(Address { pointer: Some(pointer), indices: Vec::new() });
    }
    let mut address = Address::default();
    for link in lineage(ids, pointer) {
        match link.op {
            Op::Variable => return Some(address),
            Op::CopyObject => continue,
            Op::AccessChain | Op::InBoundsAccessChain if link.words.len() < MOST_LINKS => {}
            _ => return None,
        }
        let mut outer = ids.declaration(ids.pointee(link.at(3)));
        for &index in link.from(4) {
            let (inner, stride) = match outer.op {
                Op::TypeStruct => (*outer.from(2).get(ids.constant(index)? as usize)?, 0),
                Op::TypeVector | Op::TypeMatrix => (outer.at(2), ids.size(outer.at(2)) as u32),
                _ => (outer.at(2), ids.decoration(outer.at(1), Decoration::ArrayStride).unwrap_or(DESCRIPTOR_STRIDE)),
            };
            address.indices.extend(ids.constant(index).is_none().then_some((index, stride)));
            outer = ids.declaration(inner);
        }
    }
    None
}
