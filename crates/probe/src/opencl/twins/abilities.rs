//! What a device says that it can do. Only queries that it knows are made: a refused one can reach the program's callback.

use gpuscope_api::opencl::id;
use gpuscope_ring::instrument::Device;

use crate::instrument::Reason;
use crate::opencl::driver::{self, Object, SUCCESS, forward};
use crate::opencl::routes::Route;

const DEVICE_TYPE: u32 = 0x1000;
const DEVICE_TYPE_CPU: u64 = 1 << 1;
const DRIVER_VERSION: u32 = 0x102d;
const DEVICE_PROFILE: u32 = 0x102e;
const DEVICE_VERSION: u32 = 0x102f;
const DEVICE_PARENT_DEVICE: u32 = 0x1042;
const DEVICE_MAX_NUM_SUB_GROUPS: u32 = 0x105c;
const DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR: u32 = 0x1076;
const DEVICE_WARP_SIZE_NV: u32 = 0x4003;
const DEVICE_WAVEFRONT_WIDTH_AMD: u32 = 0x4043;
const CLOCK_SCOPE_DEVICE: u64 = 1 << 0;
const CLOCK_SCOPE_SUB_GROUP: u64 = 1 << 2;
const KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: u32 = 0x2033;

struct About {
    device: Object,
    extensions: String,
    /// Such as `2.1`, which compares well as text.
    version: String,
}

impl About {
    /// # Safety
    ///
    /// `handle` is a live device.
    unsafe fn new(route: &Route, handle: usize) -> Self {
        // SAFETY: the caller's promise.
        let device = unsafe { Object::new(route, id::clGetDeviceInfo, handle) };
        let version = device.text(DEVICE_VERSION).and_then(|text| text.split(' ').nth(1).map(String::from));
        let extensions = device.text(driver::DEVICE_EXTENSIONS).unwrap_or_default();
        Self { device, extensions, version: version.unwrap_or_default() }
    }

    fn has(&self, extension: &str) -> bool {
        self.extensions.split_whitespace().any(|name| name == extension)
    }

    fn number(&self, name: u32) -> u32 {
        self.device.fixed(name).map_or(0, u32::from_ne_bytes)
    }

    fn has_core_subgroups(&self) -> bool {
        *self.version >= *"2.1" && self.number(DEVICE_MAX_NUM_SUB_GROUPS) > 0
    }
}

/// All but the width of its subgroups, which can differ between kernels.
///
/// # Safety
///
/// `handle` is a live device.
pub unsafe fn of(route: &Route, handle: usize) -> Result<Device, Reason> {
    // SAFETY: the caller's promise.
    let about = unsafe { About::new(route, handle) };
    let text = |name| about.device.text(name).unwrap_or_default();
    let platform = about.device.native(driver::DEVICE_PLATFORM).and_then(|platform| {
        // SAFETY: the device keeps its platform alive.
        unsafe { Object::new(route, id::clGetPlatformInfo, platform) }.text(driver::PLATFORM_NAME)
    });
    if platform.as_deref() == Some("Clover") {
        return Err("Mesa's Clover can abort on the atomics that counters need; use rusticl".into());
    }
    let clocks = about.has("cl_khr_kernel_clock").then(|| about.device.fixed(DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR));
    let clocks = clocks.flatten().map_or(0, u64::from_ne_bytes);
    let compiler = [driver::DEVICE_NAME, DEVICE_VERSION, DRIVER_VERSION, driver::DEVICE_EXTENSIONS].map(text);
    Ok(Device {
        name: text(driver::DEVICE_NAME),
        compiler: compiler.join("\n"),
        int64: text(DEVICE_PROFILE) == "FULL_PROFILE" || about.has("cles_khr_int64"),
        atomics64: about.has("cl_khr_int64_base_atomics"),
        device_clock: clocks & CLOCK_SCOPE_DEVICE != 0,
        subgroup_clock: clocks & CLOCK_SCOPE_SUB_GROUP != 0,
        subgroups: about.has("cl_khr_subgroups") || about.has_core_subgroups(),
        simd_width: 0,
    })
}

/// How many of the kernel's work-items run in step, or 0 if the driver does not say.
///
/// # Safety
///
/// The kernel is live, and built for the device.
pub unsafe fn simd_width(route: &Route, kernel: usize, device: usize) -> u32 {
    /// Large enough for any subgroup, and small enough for any device with subgroups.
    const GROUP: usize = 128;
    // SAFETY: the caller's promise.
    let about = unsafe { About::new(route, device) };
    let (mut width, group, size) = (0usize, GROUP, size_of::<usize>());
    if about.has("cl_nv_device_attribute_query") {
        about.number(DEVICE_WARP_SIZE_NV)
    } else if about.has("cl_amd_device_attribute_query") {
        about.number(DEVICE_WAVEFRONT_WIDTH_AMD)
    } else if about.has_core_subgroups() {
        let (name, input, output) = (KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &raw const group, &raw mut width);
        // SAFETY: the handles are the caller's promise, and both pointers are ours.
        let status = unsafe {
            forward!(
                route,
                clGetKernelSubGroupInfo(kernel, device, name, size, input as usize, size, output as usize, 0)
            )
        };
        // PoCL's subgroup is the whole work-group, which says nothing of its vectors.
        if status == Some(SUCCESS) && width < GROUP { width as u32 } else { 0 }
    } else {
        0
    }
}

/// How many counters a work-group may have in all. PoCL keeps them on a thread's stack, and does not check that they fit.
///
/// # Safety
///
/// `handle` is a live device.
pub unsafe fn counters_in_group(route: &Route, handle: usize) -> u64 {
    /// What glibc gives a thread when there is no limit.
    const UNLIMITED_STACK: u64 = 2 << 20;
    // SAFETY: the caller's promise.
    let kind = unsafe { Object::new(route, id::clGetDeviceInfo, handle) }.fixed(DEVICE_TYPE);
    if kind.is_some_and(|kind| u64::from_ne_bytes(kind) & DEVICE_TYPE_CPU == 0) {
        return u64::MAX;
    }
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the output is ours.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit) };
    let stack = if limit.rlim_cur == libc::RLIM_INFINITY { UNLIMITED_STACK } else { limit.rlim_cur };
    // Half is left to the kernel's own variables.
    stack / 2 / size_of::<u64>() as u64
}

/// Whether it takes SPIR-V through the core function, and not only through the extension's.
///
/// # Safety
///
/// `handle` is a live device.
pub unsafe fn has_core_spirv(route: &Route, handle: usize) -> bool {
    // SAFETY: the caller's promise.
    *unsafe { About::new(route, handle) }.version >= *"2.1"
}

/// The device, then those that it is part of.
///
/// # Safety
///
/// `handle` is a live device.
pub unsafe fn lineage(route: &Route, handle: usize) -> Vec<usize> {
    let parent = |&handle: &usize| {
        // SAFETY: a device keeps its parents alive.
        let about = Some(unsafe { About::new(route, handle) }).filter(|about| *about.version >= *"1.2")?;
        about.device.native(DEVICE_PARENT_DEVICE).filter(|&parent| parent != 0 && parent != handle)
    };
    std::iter::successors(Some(handle), parent).collect()
}
