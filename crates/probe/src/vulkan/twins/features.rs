//! Adds to a device's creation what rewritten shaders can use, as far as the device has it.

use std::ffi::CStr;

use gpuscope_ring::instrument::Device;

use crate::instrument::Reason;
use crate::vulkan::chain::{self, Header, Tagged};
use crate::vulkan::create::{VERSION_1_1, lists};
use crate::vulkan::device::Physical;
use crate::vulkan::dispatch::{Dispatch, ask};
use crate::vulkan::generated::{CHAINED, id};
use crate::vulkan::vk::{
    self, PhysicalDeviceBufferDeviceAddressFeatures as Addresses, PhysicalDeviceFeatures2 as Core,
    PhysicalDeviceShaderAtomicInt64Features as Atomics, PhysicalDeviceShaderClockFeaturesKHR as Clocks,
    PhysicalDeviceVulkan12Features as Core12, PhysicalDeviceVulkanMemoryModelFeatures as Model,
};

const VERSION_1_2: u32 = 1 << 22 | 2 << 12;
const ADDRESSES: &CStr = c"VK_KHR_buffer_device_address";
const ATOMICS: &CStr = c"VK_KHR_shader_atomic_int64";
const CLOCKS: &CStr = c"VK_KHR_shader_clock";
const ADDRESS_FUNCTIONS: [usize; 3] = [
    id::vkGetBufferDeviceAddressKHR,
    id::vkGetBufferOpaqueCaptureAddressKHR,
    id::vkGetDeviceMemoryOpaqueCaptureAddressKHR,
];
/// The tag and size of the loader's own struct.
const LOADER_INFO: (i32, usize) = (48, 32);

pub struct Abilities {
    pub device: Device,
    /// The id of the function that gives a buffer's address.
    pub locator: usize,
}

/// It holds what the changed creation points to.
#[derive(Default)]
pub struct Features {
    /// Copies, since the program's structs may lie in memory that cannot be written.
    nodes: Vec<Vec<u64>>,
    pub hidden: Vec<usize>,
}

#[derive(Default)]
struct Offered {
    core: Core,
    addresses: Addresses,
    atomics: Atomics,
    clocks: Clocks,
    model: Model,
    subgroups: vk::PhysicalDeviceSubgroupProperties,
}

impl Offered {
    unsafe fn ask(instance: &Dispatch, handle: u64, has: impl Fn(&CStr) -> bool) -> Self {
        let is_old = instance.properties2 != id::vkGetPhysicalDeviceProperties2;
        let features = if is_old { id::vkGetPhysicalDeviceFeatures2KHR } else { id::vkGetPhysicalDeviceFeatures2 };
        let mut all = Self::default();
        let optional: [(_, *mut u8); 4] = [
            (ADDRESSES, (&raw mut all.addresses).cast()),
            (ATOMICS, (&raw mut all.atomics).cast()),
            (CLOCKS, (&raw mut all.clocks).cast()),
            (c"VK_KHR_vulkan_memory_model", (&raw mut all.model).cast()),
        ];
        let mut properties =
            vk::PhysicalDeviceProperties2 { pNext: (&raw mut all.subgroups).cast(), ..Default::default() };
        // SAFETY: the device is the instance's, and knows each struct in the chains.
        unsafe {
            for (_, node) in optional.into_iter().filter(|(extension, _)| has(extension)) {
                (*node.cast::<Header>()).next = std::mem::replace(&mut all.core.pNext, node);
            }
            _ = ask!(instance, [features](handle, &raw mut all.core));
            _ = ask!(instance, [instance.properties2](handle, &raw mut properties));
        }
        all
    }
}

impl Features {
    /// If it fails, the creation means what it meant.
    ///
    /// # Safety
    ///
    /// `info` and `extensions` are valid for the instance's physical device `handle`, which `found` describes.
    pub unsafe fn enable(
        &mut self,
        instance: &Dispatch,
        handle: u64,
        found: &Physical,
        info: &mut vk::DeviceCreateInfo,
        extensions: &mut Vec<*const u8>,
    ) -> Result<Abilities, Reason> {
        let version = instance.version.min(found.properties.apiVersion);
        let is_core = |extension: &CStr| version >= VERSION_1_2 && extension != CLOCKS;
        if version < VERSION_1_1 {
            return Err("the device lacks Vulkan 1.1".into());
        }
        // SAFETY: the caller's promise.
        let Offered { core, addresses, atomics, clocks, model, subgroups } =
            unsafe { Offered::ask(instance, handle, |extension| is_core(extension) || found.offers(extension)) };
        if addresses.bufferDeviceAddress == 0 {
            return Err("the device lacks the feature bufferDeviceAddress".into());
        }
        // SAFETY: as above.
        if unsafe { lists(extensions, c"VK_EXT_buffer_device_address") } {
            return Err("the program uses VK_EXT_buffer_device_address, which rules out its successor".into());
        }
        // SAFETY: as above.
        unsafe { self.copy_chain(info) }?;

        let (int64, atomics64) =
            (core.features.shaderInt64, core.features.shaderInt64 & atomics.shaderBufferInt64Atomics);
        if let Some(own) = self.find::<Core>() {
            own.features.shaderInt64 |= int64;
        } else {
            // SAFETY: as above.
            let own = unsafe { info.pEnabledFeatures.as_ref() }.copied().unwrap_or_default();
            self.node::<Core>(info).features = vk::PhysicalDeviceFeatures { shaderInt64: int64, ..own };
            info.pEnabledFeatures = std::ptr::null();
        }
        // Vulkan forbids the single structs beside the one that has them all. With the memory model on, atomics at the
        // device's scope need a feature of their own.
        if let Some(own) = self.find::<Core12>() {
            own.bufferDeviceAddress = 1;
            own.shaderBufferInt64Atomics |= atomics64;
            own.vulkanMemoryModelDeviceScope |= own.vulkanMemoryModel & model.vulkanMemoryModelDeviceScope;
        } else {
            self.node::<Addresses>(info).bufferDeviceAddress = 1;
            if atomics64 != 0 {
                self.node::<Atomics>(info).shaderBufferInt64Atomics = 1;
            }
            if let Some(own) = self.find::<Model>() {
                own.vulkanMemoryModelDeviceScope |= own.vulkanMemoryModel & model.vulkanMemoryModelDeviceScope;
            }
        }
        let has_clock = clocks.shaderDeviceClock | clocks.shaderSubgroupClock != 0;
        if has_clock {
            let own = self.node::<Clocks>(info);
            *own = Clocks { pNext: own.pNext, ..clocks };
        }
        for (extension, is_used) in [(ADDRESSES, true), (ATOMICS, atomics64 != 0), (CLOCKS, has_clock)] {
            // SAFETY: as above.
            if is_used && !is_core(extension) && !unsafe { lists(extensions, extension) } {
                extensions.push(extension.as_ptr().cast());
                self.hidden.extend(ADDRESS_FUNCTIONS.iter().filter(|_| extension == ADDRESSES));
            }
        }

        let votes = vk::SUBGROUP_FEATURE_BASIC_BIT | vk::SUBGROUP_FEATURE_VOTE_BIT;
        let device = Device {
            name: String::from_utf8_lossy(chain::chars(&found.properties.deviceName)).into(),
            compiler: String::new(),
            int64: int64 != 0,
            atomics64: atomics64 != 0,
            device_clock: clocks.shaderDeviceClock != 0,
            subgroup_clock: clocks.shaderSubgroupClock != 0,
            subgroups: subgroups.supportedOperations & votes == votes
                && subgroups.supportedStages & vk::SHADER_STAGE_COMPUTE_BIT != 0,
            simd_width: subgroups.subgroupSize,
        };
        let locator = if is_core(ADDRESSES) { id::vkGetBufferDeviceAddress } else { id::vkGetBufferDeviceAddressKHR };
        Ok(Abilities { device, locator })
    }

    /// Up to the last struct that we may change.
    unsafe fn copy_chain(&mut self, info: &mut vk::DeviceCreateInfo) -> Result<(), Reason> {
        const OURS: [i32; 6] = [Core::TAG, Core12::TAG, Addresses::TAG, Atomics::TAG, Clocks::TAG, Model::TAG];
        // SAFETY: the chain is the creation's.
        let nodes: Vec<_> = unsafe { chain::nodes(info.pNext) }.collect();
        let Some(last) = nodes.iter().rposition(|(_, tag)| OURS.contains(tag)) else { return Ok(()) };
        let mut next = nodes.get(last + 1).map_or(std::ptr::null(), |&(node, _)| node);
        for &(node, tag) in nodes[..=last].iter().rev() {
            let known = CHAINED.iter().find(|known| known.0 == tag as u32).map(|known| known.1.into());
            let size = known.or((tag == LOADER_INFO.0).then_some(LOADER_INFO.1));
            let size = size.ok_or_else(|| format!("the device was made with a struct of the unknown type {tag}"))?;
            // SAFETY: the tag says how large the node is.
            next = unsafe { self.keep(node, size, next) };
        }
        info.pNext = next;
        Ok(())
    }

    unsafe fn keep(&mut self, node: *const u8, size: usize, next: *const u8) -> *const u8 {
        let mut copy = vec![0u64; size.div_ceil(8)];
        // SAFETY: the node has that size, and the copy has room.
        unsafe { copy.as_mut_ptr().cast::<u8>().copy_from(node, size) };
        copy[1] = next as u64;
        let first = copy.as_mut_ptr();
        self.nodes.push(copy);
        first.cast()
    }

    fn find<T: Tagged>(&mut self) -> Option<&mut T> {
        let node = self.nodes.iter_mut().find(|node| node[0] as i32 == T::TAG)?;
        // SAFETY: the tag says what the node is.
        Some(unsafe { &mut *node.as_mut_ptr().cast() })
    }

    /// The program's, or else a new one at the chain's start.
    fn node<T: Tagged + Default>(&mut self, info: &mut vk::DeviceCreateInfo) -> &mut T {
        if self.find::<T>().is_none() {
            let new = T::default();
            // SAFETY: it has that size.
            info.pNext = unsafe { self.keep((&raw const new).cast(), size_of::<T>(), info.pNext) };
        }
        self.find().expect("it has just been added")
    }
}
