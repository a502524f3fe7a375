//! Has the recorder rewrite a program, and the driver build the result.

use std::collections::BTreeMap;
use std::mem::transmute;

use gpuscope_api::opencl::id;
use gpuscope_ring::instrument::{Build, Code, Device, Reply, Request, Unit};

use super::abilities;
use super::owned::{Owned, checked};
use super::registry::registry;
use crate::guard::lock;
use crate::instrument::{self, Reason, Rewritten};
use crate::opencl::driver::{self, Object, forward};
use crate::opencl::generated;
use crate::opencl::routes::Route;

const CONTEXT_REFERENCE_COUNT: u32 = 0x1080;
const PROGRAM_BUILD_LOG: u32 = 0x1183;
/// Each answer can bring more of the source into view, and so more macros.
const MOST_ROUNDS: usize = 32;
const LONGEST_ERROR: usize = 200;

pub struct Twin {
    pub program: Owned,
    context: usize,
    /// By name.
    pub kernels: BTreeMap<String, Result<Rewritten, Reason>>,
}

impl Twin {
    /// # Safety
    ///
    /// `context` is live, and has `device`.
    pub unsafe fn build(
        route: &'static Route,
        context: usize,
        device: usize,
        build: &Build,
        abilities: &Device,
    ) -> Result<Self, Reason> {
        let (compiler, mut failure) = (Compiler { route, context, device }, None);
        for _ in 0..MOST_ROUNDS {
            let request =
                Request::Rewrite { build: build.clone(), device: abilities.clone(), failure: failure.clone() };
            match instrument::ask(&request)? {
                Reply::Ask { question, source, kernel, bytes } => {
                    let unanswered = |error| format!("the driver could not be asked for its macros: {error}");
                    let bytes = compiler.run(source, &kernel, bytes as usize).map_err(unanswered)?;
                    instrument::ask(&Request::Answer { question, bytes })?;
                }
                Reply::Twin { build, kernels } => match compiler.build(&build) {
                    Ok(program) => {
                        *lock(&registry().twins).entry(context).or_default() += 1;
                        let kernels = kernels.into_iter().map(|(name, outcome)| (name, Rewritten::new(outcome)));
                        return Ok(Self { program, context, kernels: kernels.collect() });
                    }
                    Err(error) if failure.is_none() => failure = Some(error),
                    Err(error) => return Err(format!("the driver did not build the rewritten program: {error}")),
                },
                _ => return Err(instrument::garbled()),
            }
        }
        Err(format!("its macros were still not known after {MOST_ROUNDS} questions to the driver"))
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        lock(&registry().twins).retain(|&context, count| {
            *count -= u32::from(context == self.context);
            *count > 0
        });
    }
}

/// How much our programs add to a context's count of references. Some drivers count them, and some do not.
///
/// # Safety
///
/// `context` is live.
pub unsafe fn references_to(route: &Route, context: usize) -> u32 {
    let Some(twins) = lock(&registry().twins).get(&context).copied() else { return 0 };
    // SAFETY: the caller's promise.
    let (about, program) =
        unsafe { (Object::new(route, id::clGetContextInfo, context), || Owned::source(route, context, b";")) };
    let count = || about.fixed(CONTEXT_REFERENCE_COUNT).map_or(0, u32::from_ne_bytes);
    // The median, since other threads change the count too.
    let mut added = [(); 5].map(|()| {
        let (before, _program) = (count(), program());
        count().saturating_sub(before)
    });
    added.sort_unstable();
    twins * added[added.len() / 2]
}

/// Its handles are live, so its functions are safe.
struct Compiler {
    route: &'static Route,
    context: usize,
    device: usize,
}

impl Compiler {
    /// The error is the compiler's first.
    fn build(&self, build: &Build) -> Result<Owned, String> {
        let (route, devices) = (self.route, &raw const self.device as usize);
        let compile = |unit: &Unit| {
            let (program, options) = (self.create(&unit.code).map_err(status)?, format!("{}\0", unit.options));
            let (handle, options) = (program.handle, options.as_ptr() as usize);
            // SAFETY: the program is ours, the list has one device, and the options are a C string.
            let built = checked(unsafe {
                match build.link_options {
                    None => forward!(route, clBuildProgram(handle, 1, devices, options, 0, 0)),
                    Some(_) => forward!(route, clCompileProgram(handle, 1, devices, options, 0, 0, 0, 0, 0)),
                }
            });
            built.map_err(|error| self.first_error(&program).unwrap_or(status(error))).and(Ok(program))
        };
        let mut programs = build.units.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
        let Some(options) = &build.link_options else { return programs.pop().ok_or_else(instrument::garbled) };
        let (handles, options) =
            (Vec::from_iter(programs.iter().map(|program| program.handle)), format!("{options}\0"));
        let (count, inputs, options) = (handles.len() as u32, handles.as_ptr() as usize, options.as_ptr() as usize);
        // SAFETY: as above.
        unsafe {
            let link = |at| forward!(route, clLinkProgram(self.context, 1, devices, options, count, inputs, 0, 0, at));
            Owned::new(route, id::clReleaseProgram, link).map_err(|error| format!("{} in linking", status(error)))
        }
    }

    fn create(&self, code: &Code) -> Result<Owned, i32> {
        let route = self.route;
        // SAFETY: every pointer is given with its length, and the extension's function has the core one's signature.
        unsafe {
            let Code::Spirv { module, constants } = code else {
                return Owned::source(route, self.context, if let Code::Source { text } = code { text } else { &[] });
            };
            let create = |status| {
                let create =
                    transmute::<usize, Option<generated::clCreateProgramWithIL::Signature>>(self.spirv_door()?)?;
                Some(create(self.context, module.as_ptr() as usize, module.len(), status))
            };
            let program = Owned::new(route, id::clReleaseProgram, create)?;
            for (id, value) in constants {
                let (size, value) = (value.len(), value.as_ptr() as usize);
                checked(forward!(route, clSetProgramSpecializationConstant(program.handle, *id, size, value)))?;
            }
            Ok(program)
        }
    }

    /// The address of the function that takes SPIR-V.
    fn spirv_door(&self) -> Option<usize> {
        let (route, name) = (self.route, c"clCreateProgramWithILKHR".as_ptr() as usize);
        // SAFETY: the device keeps its platform alive.
        unsafe {
            if abilities::has_core_spirv(route, self.device) {
                return Some(route.next(id::clCreateProgramWithIL));
            }
            let platform = Object::new(route, id::clGetDeviceInfo, self.device).native(driver::DEVICE_PLATFORM)?;
            forward!(route, clGetExtensionFunctionAddressForPlatform(platform, name))
        }
    }

    fn first_error(&self, program: &Owned) -> Option<String> {
        let ask = |log: &mut [u8]| {
            let (mut size, at) = (0usize, if log.is_empty() { 0 } else { log.as_mut_ptr() as usize });
            let (handle, name, size_at) = (program.handle, PROGRAM_BUILD_LOG, &raw mut size as usize);
            // SAFETY: both outputs are ours.
            let status = unsafe {
                forward!(self.route, clGetProgramBuildInfo(handle, self.device, name, log.len(), at, size_at))
            };
            checked(status).ok().map(|()| size)
        };
        let mut log = vec![0; ask(&mut [])?];
        ask(&mut log)?;
        let log = String::from_utf8_lossy(&log);
        let lines = || log.split(['\n', '\0']).map(str::trim).filter(|line| !line.is_empty());
        let line = lines().find(|line| line.contains("error")).or(lines().next())?;
        // The place is in a text that the user never sees.
        let message = line.rsplit_once(": ").filter(|(place, _)| place.contains(".cl:")).map_or(line, |(_, what)| what);
        Some(message.chars().take(LONGEST_ERROR).collect())
    }

    /// What a kernel writes to its buffer. It runs on a queue of its own, since the program's may be held up.
    fn run(&self, source: Unit, kernel: &str, bytes: usize) -> Result<Vec<u8>, String> {
        let (route, program, one) = (self.route, self.build(&Build::of(source))?, [1usize]);
        let mut answer = vec![0; bytes];
        // SAFETY: all the objects are ours, and the read blocks.
        let mut run = || unsafe {
            let (kernel, buffer) = (program.kernel(route, kernel)?, Owned::buffer(route, self.context, &answer)?);
            let create = |status| forward!(route, clCreateCommandQueue(self.context, self.device, 0, status));
            let queue = Owned::new(route, id::clReleaseCommandQueue, create)?;
            kernel.set_buffer(route, 0, &buffer)?;
            let (one, to) = (one.as_ptr() as usize, answer.as_mut_ptr() as usize);
            checked(forward!(route, clEnqueueNDRangeKernel(queue.handle, kernel.handle, 1, 0, one, one, 0, 0, 0)))?;
            checked(forward!(route, clEnqueueReadBuffer(queue.handle, buffer.handle, 1, 0, bytes, to, 0, 0, 0)))
        };
        run().map_err(status).and(Ok(answer))
    }
}

pub fn status(status: i32) -> String {
    format!("OpenCL error {status}")
}
