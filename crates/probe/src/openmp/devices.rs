//! The runtime's devices, by their numbers.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use gpuscope_ring::named::openmp_owner;

use crate::guard::unnoticed;
use crate::{allocations, process};

/// The type of LLVM's devices that are the host's processor.
const HOST_TYPE: &str = "generic-64bit";

pub struct Device {
    kind: OnceLock<String>,
    /// The generation of the process that has told the recorder of it.
    told: AtomicU32,
    /// Its memory comes from an API that is traced too, whose allocations are the ones that count.
    pub has_traced_memory: AtomicBool,
}

static DEVICES: [Device; 256] =
    [const { Device { kind: OnceLock::new(), told: AtomicU32::new(0), has_traced_memory: AtomicBool::new(false) } };
        256];

#[inline]
pub fn get(number: c_int) -> Option<&'static Device> {
    DEVICES.get(number as usize)
}

/// The host has a number too, which changes as devices are found.
#[inline]
pub fn is_device(number: c_int) -> bool {
    get(number).is_some_and(|device| device.kind.get().is_some())
}

/// Whether its copies are over when their callbacks say so.
pub fn is_synchronous(number: c_int) -> bool {
    get(number).and_then(|device| device.kind.get()).is_some_and(|kind| kind == HOST_TYPE)
}

pub fn is_any_known() -> bool {
    DEVICES.iter().any(|device| device.kind.get().is_some() || device.told.load(Relaxed) != 0)
}

#[inline(always)]
pub fn make_known(number: c_int) {
    let generation = process::generation();
    if let Some(device) = get(number).filter(|device| generation == 0 || device.told.load(Relaxed) != generation) {
        tell(number, device);
    }
}

#[cold]
fn tell(number: c_int, device: &Device) {
    unnoticed(|| {
        let name = format!("OpenMP {}", device.kind.get().map_or("device", String::as_str));
        allocations::define_owner(openmp_owner(number as u64), Some((&format!("openmp:{number}"), &name)));
        device.told.store(process::generation(), Relaxed);
    });
}

/// # Safety
///
/// `kind` is null or a C string.
pub unsafe extern "C" fn initialize(number: c_int, kind: *const c_char) {
    // SAFETY: the caller's promise.
    let kind = if kind.is_null() { c"device" } else { unsafe { CStr::from_ptr(kind) } };
    unnoticed(|| get(number).map(|device| device.kind.set(kind.to_string_lossy().into())));
}
