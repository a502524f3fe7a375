//! Joins the chain of layers when an instance or a device is made.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;

use gpuscope_ring::{Detail, State};

use super::call::Invoke;
use super::chain::{self, Header, Tagged};
use super::device::{Device, Physical};
use super::dispatch::{Dispatch, Lookup};
use super::generated::{PLANS, id};
use super::layer::INITIALIZATION_FAILED;
use super::vk;
use crate::guard::unnoticed;
use crate::process;

const VERSION_1_1: u32 = 1 << 22 | 1 << 12;
/// What Vulkan 1.0 needs before it tells a device's address and UUID.
const IDENTIFYING: [&CStr; 2] = [c"VK_KHR_get_physical_device_properties2", c"VK_KHR_external_memory_capabilities"];
const CALIBRATING: [(&CStr, usize); 2] = [
    (c"VK_KHR_calibrated_timestamps", id::vkGetCalibratedTimestampsKHR),
    (c"VK_EXT_calibrated_timestamps", id::vkGetCalibratedTimestampsEXT),
];

/// The loader's struct in a creation's chain: 47 for an instance, 48 for a device.
#[repr(C)]
struct LoaderInfo<const TAG: i32> {
    header: Header,
    /// 0 if it lists the layers.
    function: i32,
    layers: Cell<*const Layer>,
}

#[repr(C)]
struct Layer {
    next: *const Layer,
    instance_lookup: Lookup,
    /// For physical devices' functions, or for a device's.
    other_lookup: Option<Lookup>,
}

impl<const TAG: i32> Tagged for LoaderInfo<TAG> {
    const TAG: i32 = TAG;
}

/// Takes the next layer off the loader's list, as each layer must.
unsafe fn next_layer<'a, const TAG: i32>(chain: *const u8) -> Option<&'a Layer> {
    // SAFETY: the chain is a creation's, and the loader's list lasts as long as that.
    unsafe {
        let info = chain::all::<LoaderInfo<TAG>>(chain).find(|info| info.function == 0)?;
        info.layers.get().as_ref().inspect(|layer| info.layers.set(layer.next))
    }
}

fn detail() -> Detail {
    process::ring().filter(|ring| ring.state() != State::Stopped).map_or(Detail::Nothing, |ring| ring.settings.detail)
}

/// The elements are C strings.
unsafe fn lists(extensions: &[*const u8], wanted: &CStr) -> bool {
    // SAFETY: the caller's promise.
    extensions.iter().any(|&name| unsafe { chain::text(name) } == wanted.to_bytes())
}

/// # Safety
///
/// The arguments are those of `vkCreateInstance`, from the loader.
pub unsafe fn instance(words: &[u64], invoke: Invoke) -> u64 {
    // SAFETY: the caller's promise. The copy differs by extensions, and the loader drops those that a driver lacks.
    unsafe {
        let mut info = *(words[0] as *const vk::InstanceCreateInfo);
        let Some(layer) = next_layer::<47>(info.pNext) else { return INITIALIZATION_FAILED as u64 };
        let is_old = info.pApplicationInfo.as_ref().is_none_or(|application| application.apiVersion < VERSION_1_1);
        let mut extensions = chain::array(info.ppEnabledExtensionNames, info.enabledExtensionCount).to_vec();
        for name in IDENTIFYING.iter().filter(|_| is_old && detail() != Detail::Nothing) {
            extensions.extend((!lists(&extensions, name)).then_some(name.as_ptr().cast()));
        }
        (info.ppEnabledExtensionNames, info.enabledExtensionCount) = (extensions.as_ptr(), extensions.len() as u32);
        let result = match (layer.instance_lookup)(0, c"vkCreateInstance".as_ptr().cast()) {
            0 => INITIALIZATION_FAILED as u64,
            next => invoke(next, &[&raw const info as u64, words[1], words[2]]),
        };
        if result == 0 {
            let mut dispatch = Dispatch::new(*(words[2] as *const u64), layer.instance_lookup);
            dispatch.physical_lookup = layer.other_lookup;
            dispatch.properties2 =
                if is_old { id::vkGetPhysicalDeviceProperties2KHR } else { id::vkGetPhysicalDeviceProperties2 };
            // It must be now: later the loader answers with the top of the chain, which leads back to us.
            for (next, plan) in dispatch.next.iter().zip(&PLANS) {
                next.store((dispatch.lookup)(dispatch.handle, plan.name().as_ptr()), Relaxed);
            }
            dispatch.register();
        }
        result
    }
}

/// # Safety
///
/// The arguments are those of `vkCreateDevice`, from the loader.
pub unsafe fn device(instance: &Dispatch, words: &[u64], pass_on: &dyn Fn(&[u64]) -> u64) -> u64 {
    // SAFETY: the caller's promise. The copy differs by an extension that the device offers.
    unsafe {
        let (mut info, detail) = (*(words[1] as *const vk::DeviceCreateInfo), detail());
        let Some(lookup) = next_layer::<48>(info.pNext).and_then(|layer| layer.other_lookup) else {
            return INITIALIZATION_FAILED as u64;
        };
        let physical = unnoticed(|| (detail != Detail::Nothing).then(|| Physical::ask(instance, words[0]))).flatten();
        let mut extensions = chain::array(info.ppEnabledExtensionNames, info.enabledExtensionCount).to_vec();
        let enabled = CALIBRATING.iter().find(|(name, _)| lists(&extensions, name));
        let offered = CALIBRATING.iter().find(|(name, _)| physical.as_ref().is_some_and(|found| found.offers(name)));
        let added = offered.filter(|_| enabled.is_none());
        extensions.extend(added.map(|(name, _)| name.as_ptr().cast()));
        (info.ppEnabledExtensionNames, info.enabledExtensionCount) = (extensions.as_ptr(), extensions.len() as u32);
        let result = pass_on(&[words[0], &raw const info as u64, words[2], words[3]]);
        if result == 0 {
            let mut dispatch = Dispatch::new(*(words[3] as *const u64), lookup);
            (dispatch.instance, dispatch.hidden) = (instance.shared(), added.map(|&(_, id)| id));
            let calibrator = enabled.or(added).map(|&(_, id)| id);
            dispatch.device = physical.and_then(|found| unnoticed(|| Device::new(found, &info, detail, calibrator)));
            dispatch.register();
        }
        result
    }
}
