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
use super::twins::{Features, Twins};
use super::vk;
use crate::guard::unnoticed;
use crate::{instrument, process};

pub const VERSION_1_1: u32 = 1 << 22 | 1 << 12;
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
    let least = if instrument::is_on() { Detail::Frames } else { Detail::Nothing };
    let ring = process::ring().filter(|ring| ring.state() != State::Stopped);
    ring.map_or(Detail::Nothing, |ring| ring.settings.detail.max(least))
}

/// The elements are C strings.
pub unsafe fn lists(extensions: &[*const u8], wanted: &CStr) -> bool {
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
        let mut application = info.pApplicationInfo.as_ref().copied().unwrap_or_default();
        let is_old = application.apiVersion < VERSION_1_1;
        // Rewritten shaders need it, and it takes nothing away.
        if is_old && instrument::is_on() {
            application.apiVersion = VERSION_1_1;
            info.pApplicationInfo = &raw const application;
        }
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
            (dispatch.physical_lookup, dispatch.version) = (layer.other_lookup, application.apiVersion);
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
    // SAFETY: the caller's promise. The copy differs by extensions and features that the device offers.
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
        let mut features = Features::default();
        let enable = |found| unnoticed(|| features.enable(instance, words[0], found, &mut info, &mut extensions));
        let abilities = physical.as_ref().filter(|_| instrument::is_on()).and_then(enable);
        (info.ppEnabledExtensionNames, info.enabledExtensionCount) = (extensions.as_ptr(), extensions.len() as u32);
        let result = pass_on(&[words[0], &raw const info as u64, words[2], words[3]]);
        if result == 0 {
            let mut dispatch = Dispatch::new(*(words[3] as *const u64), lookup);
            (dispatch.instance, dispatch.hidden) = (instance.shared(), std::mem::take(&mut features.hidden));
            dispatch.hidden.extend(added.map(|&(_, id)| id));
            let calibrator = enabled.or(added).map(|&(_, id)| id);
            let twins = physical.as_ref().zip(abilities).map(|(found, able)| Box::new(Twins::new(&found.memory, able)));
            let follow = |found| unnoticed(|| Device::new(found, &info, detail, calibrator, twins));
            dispatch.device = physical.and_then(follow);
            dispatch.register();
        }
        result
    }
}
