//! The probe's own calls to the driver. They go below the layer, so they are not recorded.

use std::mem::transmute;

use gpuscope_api::opencl::id;

use super::generated;
use super::routes::Route;

pub const SUCCESS: i32 = 0;

pub const PLATFORM_NAME: u32 = 0x0902;
pub const DEVICE_NAME: u32 = 0x102b;
pub const DEVICE_EXTENSIONS: u32 = 0x1030;
pub const DEVICE_PLATFORM: u32 = 0x1031;
pub const QUEUE_DEVICE: u32 = 0x1091;
pub const QUEUE_PROPERTIES: u32 = 0x1093;
pub const QUEUE_PROPERTIES_ARRAY: u32 = 0x1098;
pub const IMAGE_ELEMENT_SIZE: u32 = 0x1111;
pub const KERNEL_FUNCTION_NAME: u32 = 0x1190;
pub const EVENT_COMMAND_QUEUE: u32 = 0x11d0;
pub const EVENT_STATUS: u32 = 0x11d3;
/// Queued, submitted, started and ended.
pub const PROFILING_TIMES: [u32; 4] = [0x1280, 0x1281, 0x1282, 0x1283];

const COMPLETE: i32 = 0;
const DEVICE_TYPE_ALL: u64 = 0xffff_ffff;

/// The signature that all the `clGet…Info` functions used here share.
type Query = generated::clGetDeviceInfo::Signature;
pub type EventCallback = unsafe extern "C" fn(event: usize, status: i32, user_data: usize);

/// One of the driver's objects, and the `clGet…Info` function that describes it.
#[derive(Clone, Copy)]
pub struct Object {
    query: usize,
    handle: usize,
}

impl Object {
    /// # Safety
    ///
    /// `handle` is live while the result is used, and `query` is the id of the function for its kind.
    #[inline]
    pub unsafe fn new(route: &Route, query: usize, handle: usize) -> Self {
        Self { query: route.next(query), handle }
    }

    /// Returns the size of the whole answer.
    #[inline]
    fn ask(self, name: u32, answer: &mut [u8]) -> Option<usize> {
        // SAFETY: a route holds the function's address, or 0, which is `None`.
        let query = unsafe { transmute::<usize, Option<Query>>(self.query) }?;
        let buffer = if answer.is_empty() { 0 } else { answer.as_mut_ptr() as usize };
        let mut size = 0usize;
        // SAFETY: the handle was promised to `new`, and both outputs are ours.
        (unsafe { query(self.handle, name, answer.len(), buffer, &raw mut size as usize) } == SUCCESS).then_some(size)
    }

    #[inline]
    pub fn fixed<const N: usize>(self, name: u32) -> Option<[u8; N]> {
        let mut answer = [0; N];
        self.ask(name, &mut answer).map(|_| answer)
    }

    /// A handle or a size.
    pub fn native(self, name: u32) -> Option<usize> {
        self.fixed(name).map(usize::from_ne_bytes)
    }

    pub fn bytes(self, name: u32) -> Option<Vec<u8>> {
        let mut answer = vec![0; self.ask(name, &mut [])?];
        self.ask(name, &mut answer).map(|_| answer)
    }

    /// Handles or sizes.
    pub fn natives(self, name: u32) -> Option<Vec<usize>> {
        Some(self.bytes(name)?.as_chunks().0.iter().map(|&bytes| usize::from_ne_bytes(bytes)).collect())
    }

    pub fn text(self, name: u32) -> Option<String> {
        let bytes = self.bytes(name)?;
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).trim().into())
    }
}

/// Makes a call to the driver, or gives `None` if the loader lacks the function.
macro_rules! forward {
    ($route:expr, $name:ident($($argument:expr),*)) => {
        std::mem::transmute::<usize, Option<$crate::opencl::generated::$name::Signature>>($route.next(id::$name))
            .map(|next| next($($argument),*))
    };
}
pub(super) use forward;

/// # Safety
///
/// `platform` is a live platform.
pub unsafe fn devices(route: &Route, platform: usize) -> Option<Vec<usize>> {
    let mut devices = [0usize; 256];
    let mut count = 0u32;
    let (capacity, list) = (devices.len() as u32, devices.as_mut_ptr() as usize);
    // SAFETY: the handle is the caller's promise, and both outputs are ours.
    let status =
        unsafe { forward!(route, clGetDeviceIDs(platform, DEVICE_TYPE_ALL, capacity, list, &raw mut count as usize)) };
    (status? == SUCCESS).then(|| devices[..count.min(capacity) as usize].to_vec())
}

/// # Safety
///
/// `event` is a live event.
pub unsafe fn on_completion(route: &Route, event: usize, callback: EventCallback, user_data: usize) -> bool {
    // SAFETY: the handle is the caller's promise, and the callback stays loaded.
    unsafe { forward!(route, clSetEventCallback(event, COMPLETE, callback as usize, user_data)) == Some(SUCCESS) }
}

/// # Safety
///
/// `event` is a live event.
pub unsafe fn retain_event(route: &Route, event: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { forward!(route, clRetainEvent(event)) == Some(SUCCESS) }
}

/// # Safety
///
/// `queue` is a live queue.
pub unsafe fn flush(route: &Route, queue: usize) {
    // SAFETY: the caller's promise.
    unsafe { forward!(route, clFlush(queue)) };
}

/// # Safety
///
/// The caller owns a reference to `event`.
pub unsafe fn release_event(route: &Route, event: usize) {
    // SAFETY: the caller's promise.
    unsafe { forward!(route, clReleaseEvent(event)) };
}
