//! `--instrument` for OpenCL.
//!
//! The program's own programs and kernels are left as they are, so every query about them is the driver's to answer. We
//! only note what went into them. At a kernel's first chosen launch its program's twin is built, and from then on the
//! twin's kernel is launched in its place, with the same arguments and a buffer for its counters.

mod abilities;
mod build;
mod kernel;
mod launch;
mod owned;
mod program;
mod registry;

use gpuscope_api::opencl::{FUNCTIONS, id};
use gpuscope_api::{Effect, Status, Work};
use gpuscope_ring::State;

use self::program::Moment;
pub use self::registry::forget_parent;
use self::registry::registry;
use super::driver::SUCCESS;
use super::routes::Route;
use crate::guard::unnoticed;
use crate::memory::{Memory, Vouched};
use crate::process;

const CONTEXT_REFERENCE_COUNT: u64 = 0x1080;
const PROGRAM_BINARIES: u64 = 0x1166;

#[allow(non_upper_case_globals)]
pub const fn watches(function: usize) -> bool {
    use id::*;
    matches!(FUNCTIONS[function].effect, Effect::Work(Work::Launch { .. }))
        || kernel::is_setter(function)
        || matches!(
            function,
            clCreateProgramWithSource
                | clCreateProgramWithIL
                | clCreateProgramWithILKHR
                | clCreateProgramWithBinary
                | clSetProgramSpecializationConstant
                | clBuildProgram
                | clCompileProgram
                | clLinkProgram
                | clGetProgramInfo
                | clRetainProgram
                | clReleaseProgram
                | clCreateKernel
                | clCreateKernelsInProgram
                | clCloneKernel
                | clRetainKernel
                | clReleaseKernel
                | clCommandNDRangeKernelKHR
                | clGetContextInfo
        )
}

/// One call of a function that [`watches`] names.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub route: &'static Route,
    pub function: usize,
    pub arguments: &'a [u64],
    pub is_recorded: bool,
    pub invoke: &'a dyn Fn(&[u64]) -> u64,
}

/// Makes the call.
///
/// # Safety
///
/// Its arguments follow the API's rules, and a pointer for its status, or for the event of a recorded launch, is not null.
#[cold]
pub unsafe fn make(call: Call) -> u64 {
    let Call { function, arguments, invoke, .. } = call;
    if matches!(FUNCTIONS[function].effect, Effect::Work(Work::Launch { .. })) {
        // SAFETY: the caller's promise.
        return unsafe { launch::launch(call) };
    }
    let moment = unnoticed(|| before(function, arguments)).flatten();
    let result = invoke(arguments);
    let status = match FUNCTIONS[function].status {
        // SAFETY: the driver has just set it.
        Status::StoredAt(position) => unsafe { (arguments[position] as *const i32).read_unaligned() },
        _ => result as i32,
    };
    if status == SUCCESS {
        // SAFETY: the call has succeeded.
        unnoticed(|| unsafe { after_success(call, result as usize, moment.unwrap_or_default()) });
    }
    result
}

/// A release is noted before it happens, since another thread may be given the address at once.
#[allow(non_upper_case_globals)]
fn before(function: usize, arguments: &[u64]) -> Option<Moment> {
    match function {
        id::clReleaseProgram => registry().release_program(arguments[0] as usize),
        id::clReleaseKernel => registry().release_kernel(arguments[0] as usize),
        id::clBuildProgram | id::clCompileProgram => return Some(Moment::now()),
        _ => {}
    }
    None
}

/// # Safety
///
/// The call has just succeeded, and given `result`.
#[allow(non_upper_case_globals)]
unsafe fn after_success(Call { route, function, arguments, .. }: Call, result: usize, moment: Moment) -> Option<()> {
    let first = arguments[0] as usize;
    // SAFETY: the driver has accepted the handles, and has read or written what the pointers lead to.
    unsafe {
        let memory = Vouched::new();
        match (function, arguments) {
            (id::clRetainProgram, _) => registry().retain_program(first),
            (id::clRetainKernel, _) => registry().retain_kernel(first),
            (id::clGetContextInfo, &[_, CONTEXT_REFERENCE_COUNT, _, value, _]) if value != 0 => {
                let count = value as *mut u32;
                count.write_unaligned(count.read_unaligned().saturating_sub(build::references_to(route, first)));
            }
            (id::clGetContextInfo, _) => {}
            _ if process::state() == State::Stopped => {}
            (id::clGetProgramInfo, &[_, PROGRAM_BINARIES, bytes, list, _]) if list != 0 => {
                let binaries = handles(memory, list, bytes / size_of::<usize>() as u64);
                registry().program(first)?.remember_binaries(route, first, binaries);
            }
            (id::clGetProgramInfo, _) => {}
            (id::clCreateKernel, _) => kernel::add(route, first, result),
            (id::clCreateKernelsInProgram, &[_, capacity, kernels, written]) => {
                let count = memory.integer(written as usize, 4)?.min(capacity);
                handles(memory, kernels, count).for_each(|handle| kernel::add(route, first, handle));
            }
            (id::clCloneKernel, _) => registry().add_kernel(result, registry().kernel(first)?.copy()),
            (id::clCommandNDRangeKernelKHR, &[_, _, _, kernel, ..]) => launch::note_command_buffer(kernel as usize),
            _ if kernel::is_setter(function) => registry().kernel(first)?.set(route, function, arguments, memory),
            _ => program::follow(route, function, arguments, result, moment)?,
        }
    }
    Some(())
}

/// The entries of an array of handles, pointers or sizes. A null array has none.
fn handles(memory: Vouched, array: u64, count: u64) -> impl Iterator<Item = usize> {
    let entries = (array as usize..).step_by(size_of::<usize>()).take(count as usize);
    entries.map_while(move |entry| memory.integer(entry, size_of::<usize>())).map(|word| word as usize)
}
