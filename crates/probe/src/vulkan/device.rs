//! What is kept for a device whose work is followed, and the name that other APIs know it by.

use std::ffi::CStr;
use std::ptr::null;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use gpuscope_ring::Detail;

use super::blocks::Blocks;
use super::buffers::Buffers;
use super::clock::Clock;
use super::dispatch::{Dispatch, ask};
use super::objects::Objects;
use super::timer::Timer;
use super::twins::Twins;
use super::{chain, lock, vk};
use crate::device_key;
use crate::process;

pub struct Device {
    pub key: String,
    pub name: String,
    /// As it was asked for, even while recording is paused: a command buffer may be submitted long after it was made.
    pub detail: Detail,
    /// A forked child must leave the device alone.
    pub generation: u32,
    pub families: Vec<Family>,
    /// lavapipe, asked for a query's result, first waits until it is idle.
    pub stalls_on_reading: bool,
    pub presents: AtomicBool,
    pub objects: Objects,
    pub buffers: Buffers,
    pub blocks: Blocks,
    pub timer: Mutex<Timer>,
    /// Only with `--instrument`.
    pub twins: Option<Box<Twins>>,
    noted: Mutex<Vec<&'static str>>,
}

#[derive(Clone, Copy)]
pub struct Family {
    /// Of its timestamps.
    pub valid_bits: u32,
    /// How many the program has.
    pub queues: u32,
    /// Why its work cannot be timed.
    pub obstacle: Option<&'static str>,
}

pub struct Physical {
    key: String,
    pub properties: vk::PhysicalDeviceProperties,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    families: Vec<vk::QueueFamilyProperties>,
    extensions: Vec<vk::ExtensionProperties>,
}

/// Vulkan's way with lists: once for their length, and again for their elements.
fn list<T: Default + Clone>(fill: impl Fn(*mut u32, *mut T) -> bool) -> Vec<T> {
    let mut count = 0;
    fill(&raw mut count, std::ptr::null_mut());
    let mut elements = vec![T::default(); count as usize];
    fill(&raw mut count, elements.as_mut_ptr());
    elements
}

impl Physical {
    /// # Safety
    ///
    /// `handle` is one of the instance's physical devices.
    pub unsafe fn ask(instance: &Dispatch, handle: u64) -> Self {
        let (properties, memory) = Default::default();
        // SAFETY: the caller's promise, and every output has the type and the room that its function takes.
        unsafe {
            let families = list(|n, to| ask!(instance, vkGetPhysicalDeviceQueueFamilyProperties(handle, n, to)));
            let extensions =
                list(|n, to| ask!(instance, vkEnumerateDeviceExtensionProperties(handle, null::<u8>(), n, to)));
            let mut found = Self { key: String::new(), properties, memory, families, extensions };
            _ = ask!(instance, vkGetPhysicalDeviceProperties(handle, &raw mut found.properties));
            _ = ask!(instance, vkGetPhysicalDeviceMemoryProperties(handle, &raw mut found.memory));

            let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
            let has_pci = found.offers(c"VK_EXT_pci_bus_info");
            let next = if has_pci { (&raw mut pci).cast_const().cast() } else { null() };
            let mut ids = vk::PhysicalDeviceIDProperties { pNext: next, ..Default::default() };
            let mut all = vk::PhysicalDeviceProperties2 { pNext: (&raw mut ids).cast(), ..Default::default() };
            _ = ask!(instance, [instance.properties2](handle, &raw mut all));
            let vk::PhysicalDeviceProperties { vendorID, deviceID, .. } = found.properties;
            found.key = if has_pci {
                device_key::pci([pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction])
            } else {
                device_key::uuid(ids.deviceUUID).unwrap_or_else(|| format!("Vulkan/{vendorID:04x}:{deviceID:04x}"))
            };
            found
        }
    }

    pub fn offers(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|offered| chain::chars(&offered.extensionName) == extension.to_bytes())
    }
}

impl Device {
    /// `calibrator` is the id of the function that reads its clock.
    ///
    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn new(
        found: Physical,
        info: &vk::DeviceCreateInfo,
        detail: Detail,
        calibrator: Option<usize>,
        twins: Option<Box<Twins>>,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (queues, group) = unsafe {
            let group = chain::find::<vk::DeviceGroupDeviceCreateInfo>(info.pNext);
            (chain::array(info.pQueueCreateInfos, info.queueCreateInfoCount), group)
        };
        let family = |(family, index): (&vk::QueueFamilyProperties, u32)| Family {
            valid_bits: family.timestampValidBits,
            queues: queues.iter().filter(|asked| asked.queueFamilyIndex == index).map(|asked| asked.queueCount).sum(),
            obstacle: if group.is_some_and(|group| group.physicalDeviceCount > 1) {
                Some("work on a group of several devices has no times")
            } else if family.timestampValidBits == 0 {
                Some("work on queues without timestamps has no times")
            } else if family.queueFlags & (vk::QUEUE_GRAPHICS_BIT | vk::QUEUE_COMPUTE_BIT) == 0 {
                Some("work on transfer and video queues has no times")
            } else {
                None
            },
        };
        let families: Vec<_> = found.families.iter().zip(0..).map(family).collect();
        let is_software = found.properties.deviceType == vk::PHYSICAL_DEVICE_TYPE_CPU;
        Self {
            key: found.key,
            name: String::from_utf8_lossy(chain::chars(&found.properties.deviceName)).into(),
            detail,
            generation: process::generation(),
            stalls_on_reading: is_software && families.iter().all(|family| family.queues <= 1),
            families,
            presents: AtomicBool::new(false),
            objects: Objects::default(),
            buffers: Buffers::default(),
            blocks: Blocks::new(&found.memory),
            timer: Mutex::new(Timer::new(Clock::new(found.properties.limits.timestampPeriod, calibrator))),
            twins,
            noted: Mutex::default(),
        }
    }

    /// Tells the user, once, why something has no times.
    pub fn note(&self, reason: &'static str) {
        let mut noted = lock(&self.noted);
        if !noted.contains(&reason) {
            noted.push(reason);
            process::report_problem(&format!("on {}, {reason}", self.name));
        }
    }
}

/// A device together with the way to call its driver. It is live for as long as this is.
#[derive(Clone, Copy)]
pub struct Gpu<'a> {
    pub dispatch: &'a Dispatch,
    pub handle: u64,
    pub device: &'a Device,
}

impl<'a> Gpu<'a> {
    #[inline]
    pub fn of(dispatch: &'a Dispatch) -> Option<Self> {
        Some(Self { dispatch, handle: dispatch.handle, device: dispatch.device.as_ref()? })
    }

    pub fn next(self, id: usize) -> usize {
        self.dispatch.next(id)
    }
}
