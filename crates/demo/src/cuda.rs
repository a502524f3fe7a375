//! Starts NVIDIA's driver, which is all that `doctor` needs of CUDA.

use crate::error::{Api, Error};
use crate::library::{self, functions, text};

static CUDA: Api = Api { name: "CUDA", files: &["libcuda.so.1"], packages: "libcuda1", caveat: "" };

const MOST_DEVICES: i32 = 64;

functions! {
    Driver of CUDA {
        cuInit(u32) -> i32;
        cuDeviceGet(*mut i32, i32) -> i32;
        cuDeviceGetName(*mut u8, i32, i32) -> i32;
    }
}

/// The names of the devices, or `cuInit`'s status. `None` if there is no driver.
pub fn device_names() -> Option<Result<Vec<String>, i32>> {
    let driver = library::open(&CUDA).and_then(Driver::find).ok()?;
    // SAFETY: a device is one integer, and a name has more room than we say.
    unsafe {
        let name = |ordinal| {
            let (mut device, mut name) = (0, [0u8; 256]);
            let is_found = (driver.cuDeviceGet)(&mut device, ordinal) == 0;
            (is_found && (driver.cuDeviceGetName)(name.as_mut_ptr(), 255, device) == 0).then(|| text(&name))
        };
        Some(match (driver.cuInit)(0) {
            0 => Ok((0..MOST_DEVICES).map_while(name).collect()),
            status => Err(status),
        })
    }
}
