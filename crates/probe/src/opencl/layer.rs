//! The functions that an OpenCL loader looks for in a layer.

#![allow(non_snake_case)]

use std::ffi::c_void;
use std::os::unix::ffi::OsStrExt;

use gpuscope_api::opencl::DISPATCH_TABLE;
use gpuscope_ring::LAYERS_VARIABLE;

use super::driver::SUCCESS;
use super::routes::Route;
use crate::guard::unnoticed;
use crate::process;

const INVALID_VALUE: i32 = -30;
const LAYER_API_VERSION: u32 = 0x4240;
const LAYER_NAME: u32 = 0x4241;
const VERSION_100: u32 = 100;

/// # Safety
///
/// The pointers follow the rules of `cl_loader_layers`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(name: u32, capacity: usize, value: *mut u8, size: *mut usize) -> i32 {
    let answer: &[u8] = match name {
        LAYER_API_VERSION => &VERSION_100.to_ne_bytes(),
        LAYER_NAME => b"gpuscope\0",
        _ => return INVALID_VALUE,
    };
    if !value.is_null() {
        if capacity < answer.len() {
            return INVALID_VALUE;
        }
        // SAFETY: the caller's buffer has room.
        unsafe { value.copy_from(answer.as_ptr(), answer.len()) };
    }
    if !size.is_null() {
        // SAFETY: the caller asked for the size here.
        unsafe { size.write(answer.len()) };
    }
    SUCCESS
}

/// # Safety
///
/// The pointers follow the rules of `cl_loader_layers`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    slots: u32,
    target: *const usize,
    slots_out: *mut u32,
    table_out: *mut *const usize,
) -> i32 {
    if target.is_null() || slots_out.is_null() || table_out.is_null() {
        return INVALID_VALUE;
    }
    // SAFETY: the loader's table has this many slots. Those past the ones we know stay untouched.
    let target = unsafe { std::slice::from_raw_parts(target, DISPATCH_TABLE.len().min(slots as usize)) };
    let table = unnoticed(|| {
        process::attach().then_some(())?;
        repair_layer_list();
        Route::serve(target).or_else(|| {
            process::report_problem("the process opened more OpenCL loaders than can be traced at once");
            None
        })
    });
    // A refusal makes the loader go on without us.
    let Some(table) = table.flatten() else { return INVALID_VALUE };
    // SAFETY: both were checked above.
    unsafe {
        slots_out.write(table.len() as u32);
        table_out.write(table.leak().as_ptr());
    }
    SUCCESS
}

/// Newer loaders silently drop a layer that lacks this function.
///
/// # Safety
///
/// As for [`clInitLayer`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayerWithProperties(
    slots: u32,
    target: *const usize,
    slots_out: *mut u32,
    table_out: *mut *const usize,
    _properties: *const c_void,
) -> i32 {
    // SAFETY: the same contract.
    unsafe { clInitLayer(slots, target, slots_out, table_out) }
}

/// Nothing is torn down: calls from later exit handlers are still recorded.
#[unsafe(no_mangle)]
pub extern "C" fn clDeinitLayer() -> i32 {
    SUCCESS
}

/// ocl-icd splits `OPENCL_LAYERS` by writing zeros into the environment, so that children, and a second loader,
/// see only its first entry. That entry is ours, and the user's layers would be lost.
fn repair_layer_list() -> Option<()> {
    let (left, whole) = (std::env::var_os("OPENCL_LAYERS")?, std::env::var_os(LAYERS_VARIABLE)?);
    if whole.as_bytes().strip_prefix(left.as_bytes())?.starts_with(b":") {
        // SAFETY: for a variable that exists, glibc swaps one pointer and frees nothing, so readers are safe.
        unsafe { std::env::set_var("OPENCL_LAYERS", whole) };
    }
    Some(())
}
