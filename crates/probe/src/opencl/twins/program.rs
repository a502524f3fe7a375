//! What went into each of the program's programs.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use gpuscope_api::opencl::id;
use gpuscope_ring::instrument::{Build, Code, Device, Request, Unit};
use twox_hash::XxHash3_64;

use super::build::Twin;
use super::registry::registry;
use super::{abilities, handles};
use crate::guard::lock;
use crate::instrument::{self, Reason};
use crate::memory::{Doubtful, Memory, Vouched};
use crate::opencl::driver::Object;
use crate::opencl::routes::Route;

const PROGRAM_DEVICES: u32 = 0x1163;
const PROGRAM_SOURCE: u32 = 0x1164;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;

type Built = Arc<OnceLock<Result<Arc<Twin>, Reason>>>;

#[derive(Default)]
pub struct Program {
    pub handle: usize,
    pub context: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Unknown for a program that was linked or made from binaries.
    code: Code,
    /// By device.
    builds: BTreeMap<usize, Arc<Build>>,
    /// By device, and by the width of the kernel's subgroups.
    twins: BTreeMap<(usize, u32), Built>,
}

/// Where and when a build began.
#[derive(Default)]
pub struct Moment {
    folder: Vec<u8>,
    unix_ns: u64,
}

impl Moment {
    pub fn now() -> Self {
        Self {
            folder: std::env::current_dir().unwrap_or_default().into_os_string().into_vec(),
            unix_ns: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
        }
    }
}

/// Notes a call that makes or builds a program.
///
/// # Safety
///
/// The function has just succeeded with these arguments, and given `result`.
#[allow(non_upper_case_globals)]
pub unsafe fn follow(route: &Route, function: usize, arguments: &[u64], result: usize, moment: Moment) -> Option<()> {
    let first = arguments[0] as usize;
    // SAFETY: the caller's promise.
    let (memory, about) = unsafe { (Vouched::new(), |program| Object::new(route, id::clGetProgramInfo, program)) };
    let bytes = |address: u64, length: u64| memory.bytes(address as usize, length as usize).map(Vec::from);
    let text = |address: u64| {
        let length = memory.text_length(address as usize, isize::MAX as usize);
        String::from_utf8_lossy(&length.and_then(|length| bytes(address, length as u64)).unwrap_or_default()).into()
    };
    // The driver's own copy shows how it joined the strings.
    let source = |program| Some(about(program).bytes(PROGRAM_SOURCE)?.split(|&byte| byte == 0).next()?.to_vec());
    let devices = |program, count, list| match count {
        0 => about(program).natives(PROGRAM_DEVICES).unwrap_or_default(),
        _ => handles(memory, list, count).collect(),
    };
    let add = |code, builds| {
        let state = Mutex::new(State { code, builds, twins: BTreeMap::new() });
        registry().add_program(Program { handle: result, context: first, state });
    };
    match (function, arguments) {
        (id::clCreateProgramWithSource, _) => add(Code::Source { text: source(result)? }, BTreeMap::new()),
        (id::clCreateProgramWithIL | id::clCreateProgramWithILKHR, &[_, module, length, _]) => {
            add(Code::Spirv { module: bytes(module, length)?, constants: Vec::new() }, BTreeMap::new());
        }
        (id::clCreateProgramWithBinary, &[_, count, list, lengths, binaries, ..]) => {
            let build = |(address, length)| {
                let code = Code::Binary { binary: XxHash3_64::oneshot(&memory.bytes(address, length)?) };
                Some(Arc::new(Build::of(Unit { code, ..Unit::default() })))
            };
            let builds = handles(memory, binaries, count).zip(handles(memory, lengths, count)).map(build);
            add(Code::Unknown, handles(memory, list, count).zip(builds.map(Option::unwrap_or_default)).collect());
        }
        (id::clSetProgramSpecializationConstant, &[_, id, size, value]) => {
            if let Code::Spirv { constants, .. } = &mut lock(&registry().program(first)?.state).code {
                constants.retain(|constant| constant.0 != id as u32);
                constants.push((id as u32, bytes(value, size)?));
            }
        }
        (id::clBuildProgram | id::clCompileProgram, &[_, count, list, options, ref rest @ ..]) => {
            let header = |(program, name)| (text(name as u64), source(program).unwrap_or_default());
            let headers = match *rest {
                [count, programs, names, _, _] => {
                    handles(memory, programs, count).zip(handles(memory, names, count)).map(header).collect()
                }
                _ => Vec::new(),
            };
            let Moment { folder, unix_ns: compiled_at } = moment;
            let unit = Unit { code: Code::Unknown, options: text(options), headers, folder, compiled_at };
            registry().program(first)?.built(devices(first, count, list), unit);
        }
        (id::clLinkProgram, &[_, count, list, options, inputs, programs, ..]) => {
            let inputs: Vec<_> = handles(memory, programs, inputs).map(|input| registry().program(input)).collect();
            let link = |device| {
                let builds = inputs.iter().map(|input| lock(&input.as_ref()?.state).builds.get(&device).cloned());
                let units = builds.flat_map(|build| build.map_or(vec![Unit::default()], |build| build.units.clone()));
                (device, Arc::new(Build { units: units.collect(), link_options: Some(text(options)) }))
            };
            add(Code::Unknown, devices(result, count, list).into_iter().map(link).collect());
        }
        _ => {}
    }
    Some(())
}

impl Program {
    /// `unit` lacks its code.
    fn built(&self, devices: Vec<usize>, unit: Unit) {
        let unit = Unit { code: lock(&self.state).code.clone(), ..unit };
        match &unit.code {
            Code::Unknown => return,
            Code::Source { text } if text.windows(7).any(|word| word == b"include") => {
                _ = instrument::ask(&Request::Compiled { unit: unit.clone() });
            }
            _ => {}
        }
        let build = Arc::new(Build::of(unit));
        lock(&self.state).builds.extend(devices.into_iter().map(|device| (device, build.clone())));
        // They are released once the lock is.
        let _outdated = std::mem::take(&mut lock(&self.state).twins);
    }

    /// # Safety
    ///
    /// `handle` is this program, and the driver has just put each device's binary at these addresses.
    pub unsafe fn remember_binaries(&self, route: &Route, handle: usize, addresses: impl Iterator<Item = usize>) {
        // SAFETY: the caller's promise.
        let about = unsafe { Object::new(route, id::clGetProgramInfo, handle) };
        let [devices, sizes] = [PROGRAM_DEVICES, PROGRAM_BINARY_SIZES].map(|name| about.natives(name));
        for ((device, size), address) in devices.into_iter().flatten().zip(sizes.into_iter().flatten()).zip(addresses) {
            let build = lock(&self.state).builds.get(&device).cloned();
            // The size is from a later query than the program's.
            if let (Some(build), Some(bytes), 1..) = (build, Doubtful.bytes(address, size), size) {
                _ = instrument::ask(&Request::Remember {
                    binary: XxHash3_64::oneshot(&bytes),
                    build: (*build).clone(),
                });
            }
        }
    }

    /// Builds it, the first time. Other threads that need the same twin wait for that.
    ///
    /// # Safety
    ///
    /// This program and `device` are live.
    pub unsafe fn twin(&self, route: &'static Route, device: usize, simd_width: u32) -> Result<Arc<Twin>, Reason> {
        let built = lock(&self.state).twins.entry((device, simd_width)).or_default().clone();
        // SAFETY: the caller's promise.
        let build = || unsafe {
            let lineage = abilities::lineage(route, device);
            let build = lineage.iter().find_map(|device| lock(&self.state).builds.get(device).cloned());
            let build = build.ok_or("its program's build had not returned")?;
            let abilities = Device { simd_width, ..abilities::of(route, device)? };
            Twin::build(route, self.context, device, &build, &abilities).map(Arc::new)
        };
        built.get().unwrap_or_else(|| instrument::holding_up(|| built.get_or_init(build))).clone()
    }
}
