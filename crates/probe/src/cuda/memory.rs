//! Follows allocations, by the arguments of the calls that make and free them.

use gpuscope_api::cuda::{Role, device_handle};
use gpuscope_ring::MemoryKind;

use super::activity;
use super::call::{self, Call};
use super::injection::Session;
use crate::allocations;

/// # Safety
///
/// The call has just succeeded.
pub unsafe fn note_allocation(session: &Session, call: &Call) -> Option<()> {
    let memory = match call.description.role {
        Role::AllocatesDevice if !is_captured(call) => MemoryKind::Device,
        Role::AllocatesPinned => MemoryKind::Pinned,
        Role::AllocatesManaged => MemoryKind::Managed,
        _ => return None,
    };
    if memory == MemoryKind::Managed {
        call::as_ours(|| activity::start_migrations(&session.cupti));
    }
    // SAFETY: the driver has just written a pointer or a size there.
    let output = |pointer: u64| (pointer != 0).then(|| unsafe { (pointer as *const u64).read_unaligned() });
    let address = output(*call.arguments.first()?).filter(|&address| address != 0)?;
    let rows = || output(call.argument(&["pitch", "pPitch"])?)?.checked_mul(call.argument(&["height", "Height"])?);
    let mut ordinal = 0;
    let is_on_device = memory != MemoryKind::Pinned
        && call.context != 0
        // SAFETY: the context is this thread's current one, and the function is meant for callbacks.
        && unsafe { (session.cupti.cuptiGetDeviceId)(call.context, &mut ordinal) } == 0;
    let owner = device_handle(if is_on_device { ordinal } else { u32::MAX });
    allocations::born(address, call.argument(&["size", "bytesize"]).or_else(rows), memory, owner);
    Some(())
}

pub fn release(call: &Call) {
    if let Some(&address) = call.arguments.first().filter(|&&address| address != 0) {
        allocations::released(address);
    }
}

/// Then it makes a node of a graph, and no memory yet.
fn is_captured(call: &Call) -> bool {
    call::is_capturing() && call.description.function.name.ends_with("Async")
}
