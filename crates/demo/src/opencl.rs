//! The few OpenCL calls that the demo makes, through a loader that is opened at run time.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use crate::error::{Api, Error};
use crate::library::{self, Handle, Unused, functions, list, text};

pub(crate) static OPENCL: Api = Api {
    name: "OpenCL",
    files: &["libOpenCL.so.1", "libOpenCL.so"],
    packages: "ocl-icd-libopencl1 pocl-opencl-icd",
    caveat: " (PoCL has none unless it can write its cache, which POCL_CACHE_DIR moves)",
};

const DEVICE_TYPE: u32 = 0x1000;
const DEVICE_NAME: u32 = 0x102b;
const GPU_TYPE: u64 = 1 << 2;
const ALL_TYPES: u64 = 0xffff_ffff;
const MEM_COPY_HOST_PTR: u64 = 1 << 5;
const BLOCKING: u32 = 1;

functions! {
    Loader of OPENCL {
        clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
        clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
        clGetDeviceInfo(Handle, u32, usize, *mut c_void, Unused) -> i32;
        clCreateContext(Unused, u32, *const Handle, Unused, Unused, *mut i32) -> Handle;
        clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
        clCreateProgramWithSource(Handle, u32, *const *const c_char, Unused, *mut i32) -> Handle;
        clBuildProgram(Handle, u32, Unused, Unused, Unused, Unused) -> i32;
        clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
        clCreateBuffer(Handle, u64, usize, *const f32, *mut i32) -> Handle;
        clSetKernelArg(Handle, u32, usize, *const Handle) -> i32;
        clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const f32, u32, Unused, Unused) -> i32;
        clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut f32, u32, Unused, Unused) -> i32;
        clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, Unused, u32, Unused, Unused) -> i32;
    }
}

/// Makes a call that returns its status, or with `create` one that stores it in its last argument.
macro_rules! call {
    ($loader:expr, $name:ident($($argument:expr),*)) => {
        match ($loader.$name)($($argument),*) {
            0 => Ok(()),
            status => Err(Error::Call(stringify!($name), status)),
        }
    };
    ($loader:expr, create $name:ident($($argument:expr),*)) => {{
        let mut status = 0;
        let handle = ($loader.$name)($($argument,)* &mut status);
        if status == 0 { Ok(handle) } else { Err(Error::Call(stringify!($name), status)) }
    }};
}

pub fn device_names() -> Result<Vec<String>, Error> {
    let loader = Loader::open()?;
    let names: Vec<_> = loader.devices(None).iter().map(|device| loader.name(device)).collect();
    if names.is_empty() { Err(Error::NoDevice(&OPENCL)) } else { Ok(names) }
}

pub(crate) struct Device {
    handle: Handle,
    pub platform: usize,
}

impl Loader {
    pub fn open() -> Result<Self, Error> {
        Self::find(library::open(&OPENCL)?)
    }

    /// Of one platform or of all, GPUs first.
    pub fn devices(&self, only: Option<usize>) -> Vec<Device> {
        // SAFETY: `list` has room for as many handles as it says, the handles are the loader's own, and a device's
        // type is 8 bytes.
        unsafe {
            let platforms = list(|count, out| (self.clGetPlatformIDs)(*count, out, count) == 0).into_iter().enumerate();
            let of = |(platform, its_handle)| {
                let handles = list(|count, out| (self.clGetDeviceIDs)(its_handle, ALL_TYPES, *count, out, count) == 0);
                handles.into_iter().map(move |handle| Device { handle, platform })
            };
            let chosen = platforms.filter(|&(platform, _)| only.is_none_or(|only| only == platform));
            let mut devices: Vec<_> = chosen.flat_map(of).collect();
            devices.sort_by_cached_key(|device| {
                let mut kind = 0u64;
                (self.clGetDeviceInfo)(device.handle, DEVICE_TYPE, 8, (&raw mut kind).cast(), null());
                kind & GPU_TYPE == 0
            });
            devices
        }
    }

    fn name(&self, device: &Device) -> String {
        let mut name = [0u8; 512];
        // SAFETY: the handle is the loader's own, and the size is the buffer's.
        unsafe { (self.clGetDeviceInfo)(device.handle, DEVICE_NAME, name.len(), name.as_mut_ptr().cast(), null()) };
        text(&name)
    }
}

/// A kernel that reads one grid and writes another, for every cell but the two at the ends. The process ends soon
/// after it, so nothing is released.
pub(crate) struct Stencil<'a> {
    loader: &'a Loader,
    queue: Handle,
    kernel: Handle,
    grids: [Handle; 2],
    cells: usize,
}

impl<'a> Stencil<'a> {
    pub fn new(loader: &'a Loader, device: &Device, source: &CStr, name: &CStr, grid: &[f32]) -> Result<Self, Error> {
        // SAFETY: every handle comes from a call that succeeded, and every pointer outlives its call.
        unsafe {
            let context = call!(loader, create clCreateContext(null(), 1, &device.handle, null(), null()))?;
            let queue = call!(loader, create clCreateCommandQueue(context, device.handle, 0))?;
            let program = call!(loader, create clCreateProgramWithSource(context, 1, &source.as_ptr(), null()))?;
            call!(loader, clBuildProgram(program, 0, null(), null(), null(), null()))?;
            let kernel = call!(loader, create clCreateKernel(program, name.as_ptr()))?;
            let mut grids = [null_mut(); 2];
            for (index, buffer) in (0..).zip(&mut grids) {
                let bytes = size_of_val(grid);
                *buffer = call!(loader, create clCreateBuffer(context, MEM_COPY_HOST_PTR, bytes, grid.as_ptr()))?;
                call!(loader, clSetKernelArg(kernel, index, size_of::<Handle>(), buffer))?;
            }
            Ok(Self { loader, queue, kernel, grids, cells: grid.len() - 2 })
        }
    }

    pub fn upload(&self, grid: &[f32]) -> Result<(), Error> {
        let (queue, buffer, bytes, data) = (self.queue, self.grids[0], size_of_val(grid), grid.as_ptr());
        // SAFETY: the call blocks, and reads no more than the slice holds.
        unsafe { call!(self.loader, clEnqueueWriteBuffer(queue, buffer, BLOCKING, 0, bytes, data, 0, null(), null())) }
    }

    pub fn step(&self) -> Result<(), Error> {
        let (queue, kernel, cells) = (self.queue, self.kernel, &self.cells);
        // SAFETY: the kernel's arguments are set, and the offset and size keep it within the grids.
        unsafe { call!(self.loader, clEnqueueNDRangeKernel(queue, kernel, 1, &1, cells, null(), 0, null(), null())) }
    }

    pub fn download(&self, grid: &mut [f32]) -> Result<(), Error> {
        let (queue, buffer, bytes, data) = (self.queue, self.grids[1], size_of_val(grid), grid.as_mut_ptr());
        // SAFETY: the call blocks, and writes no more than the slice holds.
        unsafe { call!(self.loader, clEnqueueReadBuffer(queue, buffer, BLOCKING, 0, bytes, data, 0, null(), null())) }
    }
}
