//! What the program has set on each of its kernels, so that a twin's kernel can be given the same.

use std::collections::BTreeMap;
use std::mem::transmute;
use std::sync::{Arc, Mutex};

use gpuscope_api::opencl::id;

use super::abilities;
use super::build::{Twin, status};
use super::owned::{Owned, checked};
use super::program::Program;
use super::registry::registry;
use crate::guard::lock;
use crate::instrument::{self, Reason, Rewritten};
use crate::memory::{Memory, Vouched};
use crate::opencl::driver::{self, Object, forward};
use crate::opencl::generated;
use crate::opencl::routes::Route;

const KERNEL_NUM_ARGS: u32 = 0x1191;
const KERNEL_WORK_GROUP_SIZE: u32 = 0x11b0;

pub struct Kernel {
    pub name: String,
    pub program: Option<Arc<Program>>,
    pub argument_count: u32,
    /// A launch keeps a copy, so that no lock is held while it calls the driver.
    settings: Mutex<Arc<Settings>>,
    idle: Mutex<Vec<StandIn>>,
}

#[derive(Clone, Default)]
pub struct Settings {
    arguments: BTreeMap<u32, Setting>,
    /// Those of `clSetKernelExecInfo`, by name.
    others: BTreeMap<u32, Setting>,
}

/// A call to repeat.
#[derive(Clone)]
struct Setting {
    /// The address of the driver's function.
    function: usize,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    /// The size of a local argument, or of a null buffer's handle.
    Absent(usize),
    Pointer(u64),
}

/// A twin's kernel, which one launch at a time has to itself.
pub struct StandIn {
    pub kernel: Owned,
    twin: Arc<Twin>,
    device: usize,
    /// The largest work-groups that it and the program's own kernel take.
    pub group_limits: [Option<usize>; 2],
    pub counters_in_group: u64,
}

#[allow(non_upper_case_globals)]
pub const fn is_setter(function: usize) -> bool {
    use id::*;
    matches!(
        function,
        clSetKernelArg
            | clSetKernelArgSVMPointer
            | clSetKernelArgSVMPointerARM
            | clSetKernelArgMemPointerINTEL
            | clSetKernelArgDevicePointerEXT
            | clSetKernelExecInfo
            | clSetKernelExecInfoARM
    )
}

/// # Safety
///
/// `handle` is a new kernel of `program`.
pub unsafe fn add(route: &Route, program: usize, handle: usize) {
    // SAFETY: the caller's promise.
    let about = unsafe { Object::new(route, id::clGetKernelInfo, handle) };
    let count = about.fixed(KERNEL_NUM_ARGS).map(u32::from_ne_bytes);
    if let (Some(name), Some(argument_count)) = (about.text(driver::KERNEL_FUNCTION_NAME), count) {
        let (program, (settings, idle)) = (registry().program(program), Default::default());
        registry().add_kernel(handle, Kernel { name, program, argument_count, settings, idle });
    }
}

impl Kernel {
    pub fn copy(&self) -> Self {
        let (name, program, settings) = (self.name.clone(), self.program.clone(), Mutex::new(self.settings()));
        Self { name, program, argument_count: self.argument_count, settings, idle: Mutex::default() }
    }

    pub fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    /// Notes a call that has succeeded.
    #[allow(non_upper_case_globals)]
    pub fn set(&self, route: &Route, function: usize, arguments: &[u64], memory: Vouched) {
        let value = match *arguments {
            [_, _, size, address] => memory
                .bytes(address as usize, size as usize)
                .map_or(Value::Absent(size as usize), |bytes| Value::Bytes(bytes.into())),
            [.., pointer] => Value::Pointer(pointer),
            [] => return,
        };
        let mut settings = lock(&self.settings);
        let settings = Arc::make_mut(&mut settings);
        let is_other = matches!(function, id::clSetKernelExecInfo | id::clSetKernelExecInfoARM);
        let list = if is_other { &mut settings.others } else { &mut settings.arguments };
        list.insert(arguments[1] as u32, Setting { function: route.next(function), value });
    }

    /// # Safety
    ///
    /// `handle` is this kernel, and `device` is live.
    pub unsafe fn stand_in(&self, route: &'static Route, handle: usize, device: usize) -> Result<StandIn, Reason> {
        if let Some(idle) = lock(&self.idle).extract_if(.., |idle| idle.device == device).next() {
            return Ok(idle);
        }
        let program = self.program.as_ref().ok_or("its program is made of neither source nor SPIR-V")?;
        // SAFETY: the caller's promise, and a kernel keeps its program alive.
        unsafe {
            let simd_width = if instrument::wishes()?.lanes { abilities::simd_width(route, handle, device) } else { 0 };
            let twin = program.twin(route, device, simd_width)?;
            rewritten(&twin, &self.name)?;
            let lacking = |error| format!("the rewritten program did not give the kernel ({})", status(error));
            let kernel = twin.program.kernel(route, &self.name).map_err(lacking)?;
            let group_limits = [kernel.handle, handle].map(|kernel| group_limit(route, kernel, device));
            let counters_in_group = abilities::counters_in_group(route, device);
            Ok(StandIn { kernel, twin, device, group_limits, counters_in_group })
        }
    }

    pub fn keep(&self, stand_in: StandIn) {
        lock(&self.idle).push(stand_in);
    }
}

impl StandIn {
    pub fn rewritten(&self, name: &str) -> Result<&Rewritten, Reason> {
        rewritten(&self.twin, name)
    }
}

fn rewritten<'a>(twin: &'a Twin, name: &str) -> Result<&'a Rewritten, Reason> {
    twin.kernels.get(name).ok_or("it was not found in its program's code")?.as_ref().map_err(Reason::clone)
}

/// # Safety
///
/// Both handles are live.
unsafe fn group_limit(route: &Route, kernel: usize, device: usize) -> Option<usize> {
    let mut limit = 0usize;
    let (name, size, at) = (KERNEL_WORK_GROUP_SIZE, size_of::<usize>(), &raw mut limit as usize);
    // SAFETY: the caller's promise, and the output is ours.
    checked(unsafe { forward!(route, clGetKernelWorkGroupInfo(kernel, device, name, size, at, 0)) }).ok()?;
    Some(limit)
}

impl Settings {
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    /// # Safety
    ///
    /// The kernel takes the arguments of the one that these were set on, and what they name is live.
    pub unsafe fn apply(&self, kernel: &Owned) -> Result<(), i32> {
        for (&index, Setting { function, value }) in self.arguments.iter().chain(&self.others) {
            // SAFETY: the function is the one that took this kind of value. Pointers have 64 bits wherever we run.
            checked(Some(unsafe {
                let sized = || transmute::<usize, generated::clSetKernelArg::Signature>(*function);
                let pointer = || transmute::<usize, generated::clSetKernelArgDevicePointerEXT::Signature>(*function);
                match value {
                    Value::Bytes(bytes) => sized()(kernel.handle, index, bytes.len(), bytes.as_ptr() as usize),
                    Value::Absent(size) => sized()(kernel.handle, index, *size, 0),
                    Value::Pointer(address) => pointer()(kernel.handle, index, *address),
                }
            }))?;
        }
        Ok(())
    }
}
