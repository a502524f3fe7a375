//! Follows allocations, by the arguments of the calls that make, map and free them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use gpuscope_api::cuda::cupti::{self, placement};
use gpuscope_api::cuda::{Role, device_handle};
use gpuscope_ring::MemoryKind;

use super::activity;
use super::call::{self, Call};
use super::injection::{Session, is_forked};
use crate::{allocations, hash};

struct Regions {
    /// The handle of the memory that is mapped at each address.
    mapped: BTreeMap<u64, u64>,
    /// The size of each managed allocation, if transfers are hashed.
    managed: BTreeMap<u64, u64>,
}

static REGIONS: Mutex<Regions> = Mutex::new(Regions { mapped: BTreeMap::new(), managed: BTreeMap::new() });

fn regions() -> Option<MutexGuard<'static, Regions>> {
    (!is_forked()).then(|| REGIONS.lock().ok())?
}

/// # Safety
///
/// The call has just succeeded.
pub unsafe fn note_success(session: &Session, call: &Call) -> Option<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match call.description.role {
            Role::AllocatesDevice if !is_captured(call) => note_birth(session, call, MemoryKind::Device),
            Role::AllocatesPinned => note_birth(session, call, MemoryKind::Pinned),
            Role::AllocatesManaged => {
                call::as_ours(|| activity::start_migrations(&session.cupti));
                note_birth(session, call, MemoryKind::Managed)
            }
            // Many programs release the handle at once, and the memory lives until it is unmapped.
            Role::Maps => {
                let handle = call.argument(&["handle"])?;
                regions()?.mapped.insert(call.argument(&["ptr"])?, handle);
                allocations::retained(handle);
                Some(())
            }
            Role::RetainsHandle => output(call.argument(&["handle"])?).map(allocations::retained),
            _ => None,
        }
    }
}

/// # Safety
///
/// The call has just succeeded.
unsafe fn note_birth(session: &Session, call: &Call, memory: MemoryKind) -> Option<()> {
    // SAFETY: the driver has just written a pointer or a size there.
    let output = |pointer| unsafe { output(pointer) };
    let address = output(*call.arguments.first()?).filter(|&address| address != 0)?;
    let rows = || output(call.argument(&["pitch", "pPitch"])?)?.checked_mul(call.argument(&["height", "Height"])?);
    let bytes = call.argument(&["size", "bytesize"]).or_else(rows);
    let (memory, ordinal) = match call.argument(&["prop"]).filter(|&properties| properties != 0) {
        Some(properties) => {
            // SAFETY: the driver has just read this `CUmemAllocationProp`.
            let properties = unsafe { std::slice::from_raw_parts(properties as *const u8, placement::BYTES) };
            match placement::KIND.read(properties)? as u32 {
                cupti::PLACE_DEVICE => (memory, placement::DEVICE.read(properties).map(|ordinal| ordinal as u32)),
                _ => (MemoryKind::Pinned, None),
            }
        }
        None if memory == MemoryKind::Pinned => (memory, None),
        None => (memory, current_device(session, call)),
    };
    allocations::born(address, bytes, memory, device_handle(ordinal.unwrap_or(u32::MAX)));
    if memory == MemoryKind::Managed && hash::is_wanted() {
        regions()?.managed.insert(address, bytes?);
    }
    Some(())
}

/// Call it before the driver runs.
pub fn release(call: &Call) -> Option<()> {
    let address = *call.arguments.first().filter(|&&address| address != 0)?;
    if call.description.role == Role::Unmaps {
        let span = address..address.saturating_add(call.argument(&["size"])?);
        let unmapped = Vec::from_iter(regions()?.mapped.extract_if(span, |_, _| true));
        unmapped.into_iter().for_each(|(_, handle)| allocations::released(handle));
    } else {
        allocations::released(address);
        if hash::is_wanted() {
            regions()?.managed.remove(&address);
        }
    }
    Some(())
}

/// Known only if transfers are hashed.
pub fn is_managed(address: u64) -> bool {
    let holds = |(start, &bytes): (&u64, &u64)| address - start < bytes;
    regions().is_some_and(|regions| regions.managed.range(..=address).next_back().is_some_and(holds))
}

fn current_device(session: &Session, call: &Call) -> Option<u32> {
    let mut ordinal = 0;
    // SAFETY: the context is this thread's current one, and the function is meant for callbacks.
    (call.context != 0 && unsafe { (session.cupti.cuptiGetDeviceId)(call.context, &mut ordinal) } == 0)
        .then_some(ordinal)
}

/// # Safety
///
/// `pointer` is null, or the driver has just written a word there.
unsafe fn output(pointer: u64) -> Option<u64> {
    // SAFETY: the caller's promise.
    (pointer != 0).then(|| unsafe { (pointer as *const u64).read_unaligned() })
}

/// Then it makes a node of a graph, and no memory yet.
fn is_captured(call: &Call) -> bool {
    call::is_capturing() && call.description.function.name.ends_with("Async")
}
