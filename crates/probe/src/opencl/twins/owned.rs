//! The driver's objects that are ours, and the statuses of the calls that make them.

use gpuscope_api::opencl::id;

use crate::opencl::driver::{SUCCESS, forward};
use crate::opencl::generated;
use crate::opencl::routes::Route;

const MEM_READ_WRITE: u64 = 1 << 0;
const MEM_COPY_HOST_PTR: u64 = 1 << 5;
const INVALID_OPERATION: i32 = -59;

/// It is released when dropped.
pub struct Owned {
    pub handle: usize,
    release: usize,
}

/// A function that the loader lacks counts as refused.
pub fn checked(status: Option<i32>) -> Result<(), i32> {
    Some(status.unwrap_or(INVALID_OPERATION)).filter(|&status| status != SUCCESS).map_or(Ok(()), Err)
}

impl Owned {
    /// `create` is given the address for a status.
    ///
    /// # Safety
    ///
    /// It gives a new reference or null, and `release` is the id of the function for that kind of object.
    pub unsafe fn new(route: &Route, release: usize, create: impl FnOnce(usize) -> Option<usize>) -> Result<Self, i32> {
        let mut status = INVALID_OPERATION;
        let handle = create(&raw mut status as usize).filter(|&handle| handle != 0);
        let owned = handle.map(|handle| Self { handle, release: route.next(release) });
        checked(Some(status)).and(owned.ok_or(INVALID_OPERATION))
    }

    /// # Safety
    ///
    /// `context` is live.
    pub unsafe fn buffer(route: &Route, context: usize, contents: &[u8]) -> Result<Self, i32> {
        let (flags, bytes, from) = (MEM_READ_WRITE | MEM_COPY_HOST_PTR, contents.len(), contents.as_ptr() as usize);
        // SAFETY: the caller's promise, and the driver copies the contents before it returns.
        unsafe {
            let create = |status| forward!(route, clCreateBuffer(context, flags, bytes, from, status));
            Self::new(route, id::clReleaseMemObject, create)
        }
    }

    /// # Safety
    ///
    /// `context` is live.
    pub unsafe fn source(route: &Route, context: usize, text: &[u8]) -> Result<Self, i32> {
        let text = [text, &[0]].concat();
        let strings = [text.as_ptr()];
        // SAFETY: the caller's promise, and the list holds one C string.
        unsafe {
            let create =
                |status| forward!(route, clCreateProgramWithSource(context, 1, strings.as_ptr() as _, 0, status));
            Self::new(route, id::clReleaseProgram, create)
        }
    }

    /// # Safety
    ///
    /// This is a program.
    pub unsafe fn kernel(&self, route: &Route, name: &str) -> Result<Self, i32> {
        let name = format!("{name}\0");
        // SAFETY: the caller's promise, and the name is a C string.
        unsafe {
            let create = |status| forward!(route, clCreateKernel(self.handle, name.as_ptr() as usize, status));
            Self::new(route, id::clReleaseKernel, create)
        }
    }

    /// # Safety
    ///
    /// This is a kernel.
    pub unsafe fn set_buffer(&self, route: &Route, index: u32, buffer: &Self) -> Result<(), i32> {
        let value = &raw const buffer.handle as usize;
        // SAFETY: the caller's promise, and the value is a handle.
        checked(unsafe { forward!(route, clSetKernelArg(self.handle, index, size_of::<usize>(), value)) })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: all release functions have this signature, and the reference is ours.
        unsafe {
            let release = std::mem::transmute::<usize, Option<generated::clReleaseEvent::Signature>>(self.release);
            release.map(|release| release(self.handle));
        }
    }
}
