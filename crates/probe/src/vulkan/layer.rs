//! What a Vulkan loader asks of a layer. Only one name is exported, and it is none of Vulkan's, since the library may
//! also have been preloaded.

use std::sync::atomic::Ordering::Relaxed;

use super::dispatch::{Dispatch, Lookup};
use super::generated::{PLANS, entry_point, id};
use super::{chain, plan};
use crate::guard::unnoticed;
use crate::process;

pub const INITIALIZATION_FAILED: i32 = -3;
const INTERFACE_VERSION: u32 = 2;

#[repr(C)]
pub struct Negotiation {
    header: chain::Header,
    version: u32,
    lookups: [Lookup; 3],
}

/// The manifest gives it as `vkNegotiateLoaderLayerInterfaceVersion`. Without a recorder the layer still loads and
/// passes calls on, since a refusal would reach the program's debug callback as an error.
///
/// # Safety
///
/// `negotiation` is the loader's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuscope_negotiate_layer(negotiation: *mut Negotiation) -> i32 {
    // SAFETY: the caller's promise. From version 2 on the struct has the lookups.
    unsafe {
        if (*negotiation).version < INTERFACE_VERSION {
            return INITIALIZATION_FAILED;
        }
        (*negotiation).version = INTERFACE_VERSION;
        (&raw mut (*negotiation).lookups).write([instance_function, device_function, physical_device_function]);
    }
    unnoticed(process::attach);
    0
}

/// Ours stands for a function only if the next layer has it.
fn wrapped(id: usize, next: usize) -> usize {
    if next == 0 { 0 } else { entry_point(id) }
}

unsafe extern "C" fn instance_function(instance: u64, name: *const u8) -> usize {
    // SAFETY: the loader passes a C string, and an instance or null.
    let (text, dispatch) = unsafe { (chain::text(name), Dispatch::of(instance)) };
    match (text, plan::find(text), dispatch) {
        (b"vkGetInstanceProcAddr", ..) => instance_function as Lookup as usize,
        (b"vkGetDeviceProcAddr", ..) => device_function as Lookup as usize,
        (_, Some(id @ (id::vkCreateInstance | id::vkCreateDevice)), _) => entry_point(id),
        (_, Some(id), Some(dispatch)) => wrapped(id, dispatch.next[id].load(Relaxed)),
        // SAFETY: the same arguments.
        (_, None, Some(dispatch)) => unsafe { (dispatch.lookup)(instance, name) },
        (.., None) => 0,
    }
}

unsafe extern "C" fn device_function(device: u64, name: *const u8) -> usize {
    // SAFETY: the loader passes a C string and a device.
    let (text, Some(dispatch)) = (unsafe { (chain::text(name), Dispatch::of(device)) }) else { return 0 };
    if text == b"vkGetDeviceProcAddr" {
        return device_function as Lookup as usize;
    }
    // SAFETY: the same arguments.
    let next = unsafe { (dispatch.lookup)(device, name) };
    match plan::find(text).filter(|&id| PLANS[id].is_of_device && next != 0) {
        Some(id) if dispatch.hidden.contains(&id) => 0,
        Some(id) => {
            dispatch.next[id].store(next, Relaxed);
            entry_point(id)
        }
        None => next,
    }
}

/// The loader asks here for those that are newer than it is.
unsafe extern "C" fn physical_device_function(instance: u64, name: *const u8) -> usize {
    // SAFETY: the loader passes a C string and an instance.
    let (text, Some(dispatch)) = (unsafe { (chain::text(name), Dispatch::of(instance)) }) else { return 0 };
    // SAFETY: the same arguments.
    let next = dispatch.physical_lookup.map_or(0, |lookup| unsafe { lookup(instance, name) });
    let Some(id) = plan::find(text).filter(|&id| !PLANS[id].is_of_device && next != entry_point(id)) else {
        return next;
    };
    _ = dispatch.next[id].compare_exchange(0, next, Relaxed, Relaxed);
    wrapped(id, next)
}
