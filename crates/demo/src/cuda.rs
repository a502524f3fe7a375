//! Starts NVIDIA's driver, which is all that `doctor` needs of CUDA.

use std::ffi::CStr;

use libloading::Library;

const MOST_DEVICES: i32 = 64;

/// The names of the devices, or `cuInit`'s status. `None` if there is no driver.
pub fn device_names() -> Option<Result<Vec<String>, i32>> {
    // SAFETY: the signatures are those of `cuda.h`, a name has more room than we say, and the library stays loaded.
    unsafe {
        let driver = Box::leak(Box::new(Library::new("libcuda.so.1").ok()?));
        let start = driver.get::<unsafe extern "C" fn(u32) -> i32>(b"cuInit").ok()?;
        let get = driver.get::<unsafe extern "C" fn(*mut i32, i32) -> i32>(b"cuDeviceGet").ok()?;
        let get_name = driver.get::<unsafe extern "C" fn(*mut u8, i32, i32) -> i32>(b"cuDeviceGetName").ok()?;
        let name = |ordinal| {
            let (mut device, mut name) = (0, [0u8; 256]);
            (get(&mut device, ordinal) == 0 && get_name(name.as_mut_ptr(), 255, device) == 0).then_some(())?;
            Some(CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
        };
        Some(match start(0) {
            0 => Ok((0..MOST_DEVICES).map_while(name).collect()),
            status => Err(status),
        })
    }
}
