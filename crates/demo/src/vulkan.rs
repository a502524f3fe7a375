//! Lists Vulkan's devices, which is all that `doctor` needs of it.

use std::ptr::{null, null_mut};

use crate::error::{Api, Error};
use crate::library::{self, Handle, Unused, functions, list, text};

static VULKAN: Api = Api { name: "Vulkan", files: &["libvulkan.so.1"], packages: "mesa-vulkan-drivers", caveat: "" };

const INCOMPATIBLE_DRIVER: i32 = -9;

/// `VkInstanceCreateInfo`. All but its type is zero.
#[repr(C)]
struct InstanceInfo {
    structure_type: u32,
    rest: [u64; 7],
}

/// `VkPhysicalDeviceProperties`, with room to spare.
#[repr(C)]
struct Properties {
    numbers: [u32; 5],
    name: [u8; 256],
    rest: [u64; 128],
}

functions! {
    Loader of VULKAN {
        vkCreateInstance(*const InstanceInfo, Unused, *mut Handle) -> i32;
        vkEnumeratePhysicalDevices(Handle, *mut u32, *mut Handle) -> i32;
        vkGetPhysicalDeviceProperties(Handle, *mut Properties);
    }
}

pub fn device_names() -> Result<Vec<String>, Error> {
    let (loader, mut instance) = (Loader::find(library::open(&VULKAN)?)?, null_mut());
    // SAFETY: the structs are as large as Vulkan's, `list` has the room that it says, and the handles are the loader's.
    unsafe {
        match (loader.vkCreateInstance)(&InstanceInfo { structure_type: 1, rest: [0; _] }, null(), &mut instance) {
            0 => {}
            INCOMPATIBLE_DRIVER => return Err(Error::NoDevice(&VULKAN)),
            status => return Err(Error::Call("vkCreateInstance", status)),
        }
        let devices = list(|count, out| (loader.vkEnumeratePhysicalDevices)(instance, count, out) >= 0);
        let name = |&device: &Handle| {
            let mut properties = Properties { numbers: [0; _], name: [0; _], rest: [0; _] };
            (loader.vkGetPhysicalDeviceProperties)(device, &mut properties);
            text(&properties.name)
        };
        if devices.is_empty() { Err(Error::NoDevice(&VULKAN)) } else { Ok(devices.iter().map(name).collect()) }
    }
}
