//! The births of buffers, images and shared memory.

use gpuscope_api::opencl::id;
use gpuscope_api::{Effect, Function};
use gpuscope_ring::{MemoryKind, State};

use super::driver::Object;
use super::routes::Route;
use super::{contents, device, work};
use crate::guard::unnoticed;
use crate::{allocations, process};

const CONTEXT_DEVICES: u32 = 0x1081;
const MEM_FLAGS: u32 = 0x1101;
const MEM_SIZE: u32 = 0x1102;
const MEM_ASSOCIATED_MEMOBJECT: u32 = 0x1107;
const MEM_ALLOC_HOST_PTR: u64 = 1 << 4;

/// # Safety
///
/// The function allocates, and has just succeeded with these arguments.
#[inline(never)]
pub unsafe fn note_birth(route: &Route, function: &Function, arguments: &[u64], result: u64) {
    if process::state() == State::Stopped {
        return;
    }
    unnoticed(|| {
        let (bytes, memory) = match function.argument("size", arguments) {
            Some(bytes) if function.name.contains("Alloc") => (Some(bytes), kind_of_pointer(function)),
            // SAFETY: the other functions give a memory object, which the program does not have yet.
            _ => describe(unsafe { Object::new(route, id::clGetMemObjectInfo, result as usize) }, function)?,
        };
        if let Effect::Allocates { size } = function.effect {
            contents::note_region(result, arguments[size]);
        }
        let context = *arguments.first()?;
        work::once_for(context as usize, || {
            // SAFETY: every such function takes its context first, which keeps its devices alive.
            let device = unsafe { only_device(route, context as usize).and_then(|only| device::identify(route, only)) };
            allocations::define_owner(context, device.as_ref().map(|(key, name)| (&**key, &**name)));
        });
        allocations::born(result, bytes, memory, context);
        Some(())
    });
}

fn kind_of_pointer(function: &Function) -> MemoryKind {
    match function.name {
        "clHostMemAllocINTEL" => MemoryKind::Pinned,
        "clDeviceMemAllocINTEL" => MemoryKind::Device,
        _ => MemoryKind::Managed,
    }
}

/// `None` for an image that is only a view of another object.
fn describe(object: Object, function: &Function) -> Option<(Option<u64>, MemoryKind)> {
    let may_be_view = function.parameters.iter().any(|parameter| parameter.name == "image_desc");
    if may_be_view && object.native(MEM_ASSOCIATED_MEMOBJECT).is_some_and(|other| other != 0) {
        return None;
    }
    let is_on_host = object.fixed(MEM_FLAGS).is_some_and(|flags| u64::from_ne_bytes(flags) & MEM_ALLOC_HOST_PTR != 0);
    let bytes = object.native(MEM_SIZE).filter(|&bytes| bytes > 0).map(|bytes| bytes as u64);
    Some((bytes, if is_on_host { MemoryKind::Pinned } else { MemoryKind::Device }))
}

/// # Safety
///
/// `context` is live.
unsafe fn only_device(route: &Route, context: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    let devices = unsafe { Object::new(route, id::clGetContextInfo, context) }.bytes(CONTEXT_DEVICES)?;
    devices.try_into().ok().map(usize::from_ne_bytes)
}
