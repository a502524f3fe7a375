//! Names a device in the way that other APIs and the operating system do.

use gpuscope_api::opencl::id;

use super::driver::{self, Object};
use super::routes::Route;
use crate::device_key;

const DEVICE_VERSION: u32 = 0x102f;
const DEVICE_PARENT_DEVICE: u32 = 0x1042;
const DEVICE_UUID_KHR: u32 = 0x106a;
const DEVICE_PCI_BUS_INFO_KHR: u32 = 0x410f;
const DEVICE_TOPOLOGY_AMD: u32 = 0x4037;
const TOPOLOGY_TYPE_PCIE_AMD: u32 = 1;

/// The key and the name of the device that a queue feeds.
///
/// # Safety
///
/// `queue` is a live queue.
pub unsafe fn of_queue(route: &Route, queue: usize) -> Option<(String, String)> {
    // SAFETY: the queue keeps its device alive.
    unsafe { identify(route, Object::new(route, id::clGetCommandQueueInfo, queue).native(driver::QUEUE_DEVICE)?) }
}

/// A device's key and name.
///
/// # Safety
///
/// `handle` is a live device.
pub unsafe fn identify(route: &Route, mut handle: usize) -> Option<(String, String)> {
    // SAFETY: the device keeps its parents and its platform alive.
    let object = |query, handle| unsafe { Object::new(route, query, handle) };
    let mut device = object(id::clGetDeviceInfo, handle);
    // Only queries that the device knows are made: a refused one can reach the program's error callback.
    let version = device.text(DEVICE_VERSION)?;
    let has_subdevices = !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1");
    while has_subdevices && let Some(parent) = device.native(DEVICE_PARENT_DEVICE).filter(|&p| p != 0 && p != handle) {
        (handle, device) = (parent, object(id::clGetDeviceInfo, parent));
    }
    let key = hardware_key(device).or_else(|| {
        let platform = device.native(driver::DEVICE_PLATFORM)?;
        // SAFETY: as above.
        let index = unsafe { driver::devices(route, platform) }?.iter().position(|&other| other == handle);
        Some(format!("{}/{}", object(id::clGetPlatformInfo, platform).text(driver::PLATFORM_NAME)?, index.unwrap_or(0)))
    });
    Some((key?, device.text(driver::DEVICE_NAME)?))
}

/// # Safety
///
/// `queue` is a live queue.
pub unsafe fn platform_name(route: &Route, queue: usize) -> Option<String> {
    // SAFETY: the queue keeps its device and that device's platform alive.
    let object = |query, handle| unsafe { Object::new(route, query, handle) };
    let device = object(id::clGetCommandQueueInfo, queue).native(driver::QUEUE_DEVICE)?;
    let platform = object(id::clGetDeviceInfo, device).native(driver::DEVICE_PLATFORM)?;
    object(id::clGetPlatformInfo, platform).text(driver::PLATFORM_NAME)
}

/// The PCI address, else the UUID.
fn hardware_key(device: Object) -> Option<String> {
    let extensions = device.text(driver::DEVICE_EXTENSIONS)?;
    let has = |wanted| extensions.split_whitespace().any(|name| name == wanted).then_some(device);
    let standard = || {
        let fields = has("cl_khr_pci_bus_info")?.fixed::<16>(DEVICE_PCI_BUS_INFO_KHR)?;
        Some(device_key::pci(std::array::from_fn(|index| u32::from_ne_bytes(fields.as_chunks().0[index]))))
    };
    let amd = || {
        let topology = has("cl_amd_device_attribute_query")?.fixed::<24>(DEVICE_TOPOLOGY_AMD)?;
        let [.., bus, slot, function] = topology.map(u32::from);
        topology.starts_with(&TOPOLOGY_TYPE_PCIE_AMD.to_ne_bytes()).then(|| device_key::pci([0, bus, slot, function]))
    };
    let uuid = || device_key::uuid(has("cl_khr_device_uuid")?.fixed(DEVICE_UUID_KHR)?);
    standard().or_else(amd).or_else(uuid)
}
