//! What has to wait until the driver has started: naming the devices, and the flushing thread.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpuscope_api::cuda::device_handle;

use super::flush;
use super::injection::Session;
use super::library::Driver;
use crate::{allocations, device_key};

static IS_DRIVER_READY: AtomicBool = AtomicBool::new(false);
static IS_PREPARED: AtomicBool = AtomicBool::new(false);

pub fn note_driver_ready() {
    IS_DRIVER_READY.store(true, Relaxed);
}

/// True for just one caller. A context shows that the driver is ready, even if CUPTI has not said so.
#[inline]
pub fn is_due(has_context: bool) -> bool {
    !IS_PREPARED.load(Relaxed) && (has_context || IS_DRIVER_READY.load(Relaxed)) && !IS_PREPARED.swap(true, Relaxed)
}

/// Call it at the edge of an outermost call, where the driver holds no lock.
#[cold]
pub fn prepare(session: &'static Session, has_context: bool) {
    let mut count = 0;
    if let Some(driver) = &session.driver {
        // SAFETY: it stores one integer.
        if unsafe { (driver.cuDeviceGetCount)(&mut count) } != 0 && !has_context {
            // Another thread is still within `cuInit`.
            return IS_PREPARED.store(false, Relaxed);
        }
        for (ordinal, (key, name)) in (0..count).filter_map(|it| Some((it as u32, identify(driver, it)?))) {
            allocations::define_owner(device_handle(ordinal), Some((&key, &name)));
        }
    }
    flush::start(session);
}

/// Its key and its name.
fn identify(driver: &Driver, ordinal: i32) -> Option<(String, String)> {
    let mut device = 0;
    // SAFETY: it stores one integer.
    (unsafe { (driver.cuDeviceGet)(&mut device, ordinal) } == 0).then_some(())?;
    let text = |query: unsafe extern "C" fn(*mut u8, i32, i32) -> u32| {
        let mut text = [0u8; 256];
        // SAFETY: the buffer is longer than we say.
        (unsafe { query(text.as_mut_ptr(), 255, device) } == 0).then_some(())?;
        Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
    };
    let pci = || {
        let address = text(driver.cuDeviceGetPCIBusId)?;
        let numbers: Option<Vec<_>> = address.split([':', '.']).map(|it| u32::from_str_radix(it, 16).ok()).collect();
        // A GPU within a system on a chip has zeros, which is the host bridge's place.
        numbers?.try_into().ok().filter(|numbers| *numbers != [0; 4]).map(device_key::pci)
    };
    let uuid = || {
        let mut uuid = [0; 16];
        // SAFETY: a `CUuuid` has this size.
        (unsafe { (driver.cuDeviceGetUuid)(&mut uuid, device) } == 0).then(|| device_key::uuid(uuid))?
    };
    let key = pci().or_else(uuid).unwrap_or_else(|| format!("CUDA/{ordinal}"));
    Some((key, text(driver.cuDeviceGetName).unwrap_or_else(|| format!("CUDA device {ordinal}"))))
}
