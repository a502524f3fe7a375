//! The few functions that need more than recording. They act while recording is paused too.

use std::ffi::CStr;

use gpuscope_api::opencl::{DISPATCH_TABLE, FUNCTIONS, id};
use gpuscope_api::{Class, Effect};
use gpuscope_ring::State;
use gpuscope_ring::record::Fact;

use super::routes::Route;
use super::{buffers, contents, profiling, work};
use crate::guard::unnoticed;
use crate::memory::{Doubtful, Memory, Vouched};
use crate::{allocations, facts, process};

/// A release is told before it happens, since another thread may be given the address at once.
#[inline(always)]
#[allow(non_upper_case_globals)]
pub fn before<const F: usize>(arguments: &[u64]) {
    match (F, arguments) {
        (id::clRetainMemObject, &[object]) => allocations::retained(object),
        (id::clReleaseMemObject, &[object]) => allocations::released(object),
        (id::clSetEventCallback, _) => contents::note_callback(),
        _ => {}
    }
    match const { FUNCTIONS[F].effect } {
        Effect::Frees { address } => free_region(arguments[address]),
        Effect::FreesArray { addresses, count } => {
            let entries = (arguments[addresses] as usize..).step_by(size_of::<usize>()).take(arguments[count] as usize);
            for address in entries.map_while(|entry| Doubtful.integer(entry, size_of::<usize>())) {
                free_region(address);
            }
        }
        _ => {}
    }
}

fn free_region(address: u64) {
    facts::tell(Fact::RegionFreed, &[address], &[]);
    allocations::released(address);
    contents::forget_region(address);
}

/// Makes the call, changed where it must be.
///
/// # Safety
///
/// `arguments` follow the API's rules for the function `F`, and any status pointer is not null.
#[inline(always)]
#[allow(non_upper_case_globals)]
pub unsafe fn invoke<const F: usize, const N: usize>(
    route: &'static Route,
    arguments: [u64; N],
    invoke: impl Fn([u64; N]) -> u64,
) -> u64 {
    let with_third = |word: u64| invoke(std::array::from_fn(|index| if index == 2 { word } else { arguments[index] }));
    // SAFETY: the caller's promise.
    unsafe {
        match (F, &arguments[..]) {
            (id::clCreateCommandQueue, &[_, _, flags, _]) => profiling::create_queue_from_flags(flags, with_third),
            (id::clCreateCommandQueueWithProperties | id::clCreateCommandQueueWithPropertiesKHR, &[_, _, list, _]) => {
                profiling::create_queue_from_list(list as usize, with_third)
            }
            (id::clSetCommandQueueProperty, &[queue, flags, enable, old]) => {
                let with_flags = |flags| invoke(std::array::from_fn(|index| [queue, flags, enable, old][index]));
                profiling::set_queue_flags(queue as usize, flags, enable != 0, old as *mut u64, with_flags)
            }
            (id::clGetCommandQueueInfo, &[queue, name, capacity, value, size]) => {
                let answer = profiling::Answer { capacity: capacity as usize, value: value as _, size: size as _ };
                profiling::describe_queue(route, queue as usize, name as u32, answer)
                    .unwrap_or_else(|| invoke(arguments))
            }
            (id::clGetEventProfilingInfo, &[event, name, ..]) => {
                profiling::refuse_times(route, event as usize, name as u32).unwrap_or_else(|| invoke(arguments))
            }
            (id::clGetExtensionFunctionAddress | id::clGetExtensionFunctionAddressForPlatform, &[.., name]) => {
                let address = invoke(arguments);
                wrap_extension(route, name as *const _, address as usize).map_or(address, |wrapper| wrapper as u64)
            }
            _ => invoke(arguments),
        }
    }
}

/// # Safety
///
/// The function `F` has just succeeded with these arguments.
#[inline(always)]
#[allow(non_upper_case_globals)]
pub unsafe fn after_success<const F: usize>(route: &Route, arguments: &[u64], result: u64) {
    match (F, arguments) {
        (id::clCreateKernel | id::clCloneKernel | id::clCreateContext | id::clCreateContextFromType, _) => {
            work::forget(result as usize)
        }
        (id::clCreateKernelsInProgram, &[_, capacity, kernels, written]) if kernels != 0 => {
            // SAFETY: the driver has written the count, and that many kernels.
            let memory = unsafe { Vouched::new() };
            let count = memory.integer(written as usize, 4).unwrap_or(0).min(capacity);
            let entries = (kernels as usize..).step_by(size_of::<usize>()).take(count as usize);
            entries
                .filter_map(|entry| memory.integer(entry, size_of::<usize>()))
                .for_each(|k| work::forget(k as usize));
        }
        _ => {}
    }
    if let Effect::Allocates { size } = const { FUNCTIONS[F].effect } {
        facts::tell(Fact::Region, &[result, arguments[size]], &[]);
    }
    if const { matches!(FUNCTIONS[F].class, Class::Allocate) } {
        // SAFETY: the caller's promise.
        unsafe { buffers::note_birth(route, &FUNCTIONS[F], arguments, result) };
    }
}

/// Extension functions bypass the dispatch table, so the program gets our entry point instead of the driver's.
///
/// # Safety
///
/// `name` is a C string if `address` is not null.
unsafe fn wrap_extension(route: &Route, name: *const std::ffi::c_char, address: usize) -> Option<usize> {
    if address == 0 || name.is_null() || process::state() == State::Stopped {
        return None;
    }
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    unnoticed(|| {
        let wrapper = match FUNCTIONS.iter().position(|function| function.name == name) {
            // For these the loader hands out its own function, which comes through the table anyway.
            Some(function) if DISPATCH_TABLE.contains(&Some(function)) => return None,
            Some(function) => route.wrap_extension(function, address),
            None if name.starts_with("clIcd") => return None,
            None => None,
        };
        if wrapper.is_none() {
            process::report_problem(&format!("the program looked up {name}, whose calls cannot be traced"));
        }
        wrapper
    })?
}
