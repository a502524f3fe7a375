//! NVIDIA's management library, loaded at run time. Any function may be missing, so the newest name is tried first.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

/// NVML's code for an outcome.
pub type Status = u32;
const NOT_SUPPORTED: Status = 3;
pub const NOT_FOUND: Status = 6;
const INSUFFICIENT_SIZE: Status = 7;
const FUNCTION_NOT_FOUND: Status = 13;
pub const GPU_LOST: Status = 15;

const MEMORY_V2: u64 = 0x0200_0028;
const TEMPERATURE_V1: u32 = 0x0100_000c;
const MAX_ITEMS: u32 = 1 << 16;

/// Valid while its [`Nvml`] lives.
#[derive(Debug, Clone, Copy)]
#[repr(transparent)]
pub struct Handle(usize);

pub struct RunningProcess {
    pub pid: u32,
    pub bytes: Option<u64>,
    /// The ids of its MIG GPU and compute instance.
    pub instance: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ProcessSample {
    pub pid: u32,
    pub time: u64,
    pub sm: u32,
    memory: u32,
    pub encoder: u32,
    pub decoder: u32,
}

/// Calls the first of the functions that the library has, with arguments of these types.
macro_rules! call {
    ($library:expr, $names:expr, $($argument:expr => $type:ty),*) => {
        match $names.iter().find_map(|name| $library.get::<unsafe extern "C" fn($($type),*) -> Status>(name.as_bytes()).ok()) {
            Some(function) => match function($($argument),*) {
                0 => Ok(()),
                status => Err(status),
            },
            None => Err(FUNCTION_NOT_FOUND),
        }
    };
}

/// An initialised library. While it lives, it may hold its devices awake.
pub struct Nvml(&'static Library);

/// It is never unloaded, since it starts threads of its own.
pub fn load() -> Result<&'static Library, libloading::Error> {
    // SAFETY: its initialisers have no preconditions.
    Ok(Box::leak(Box::new(unsafe { Library::new("libnvidia-ml.so.1") }?)))
}

impl Nvml {
    pub fn init(library: &'static Library) -> Result<Self, Status> {
        // SAFETY: the signature is that of nvml.h.
        unsafe { call!(library, ["nvmlInit_v2", "nvmlInit"],) }.map(|()| Self(library))
    }

    pub fn count(&self) -> Result<u32, Status> {
        let mut count = 0;
        // SAFETY: the signature is that of nvml.h.
        unsafe { call!(self.0, ["nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"], &mut count => *mut u32) }
            .map(|()| count)
    }

    pub fn by_index(&self, index: u32) -> Result<Handle, Status> {
        let (names, mut handle) = (["nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"], Handle(0));
        // SAFETY: the signature is that of nvml.h.
        unsafe { call!(self.0, names, index => u32, &mut handle => *mut Handle) }.map(|()| handle)
    }

    pub fn by_address(&self, address: &str) -> Result<Handle, Status> {
        let (names, mut handle) = (["nvmlDeviceGetHandleByPciBusId_v2", "nvmlDeviceGetHandleByPciBusId"], Handle(0));
        let address = CString::new(address).map_err(|_| NOT_FOUND)?;
        // SAFETY: the signature is that of nvml.h.
        unsafe { call!(self.0, names, address.as_ptr() => *const c_char, &mut handle => *mut Handle) }.map(|()| handle)
    }

    pub fn mig_instance(&self, device: Handle, index: u32) -> Result<Handle, Status> {
        let (names, mut handle) = (["nvmlDeviceGetMigDeviceHandleByIndex"], Handle(0));
        // SAFETY: the signature is that of nvml.h.
        unsafe { call!(self.0, names, device => Handle, index => u32, &mut handle => *mut Handle) }.map(|()| handle)
    }

    pub fn name(&self, device: Handle) -> Option<String> {
        let mut name = [0u8; 96];
        // SAFETY: the signature is that of nvml.h, and the length is the buffer's.
        unsafe { call!(self.0, ["nvmlDeviceGetName"], device => Handle, name.as_mut_ptr() => *mut u8, 96 => u32) }
            .ok()?;
        Some(CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
    }

    /// As Linux writes it.
    pub fn address(&self, device: Handle) -> Option<String> {
        let names = ["nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo"];
        let bytes = self.fill(&names, device, 0).ok()?.map(u64::to_le_bytes).concat();
        // Only `_v3` has the text with a long domain, at 36. All have a shorter one first.
        let text = |at: usize| CStr::from_bytes_until_nul(&bytes[at..]).ok()?.to_str().ok()?.split_once(':');
        let (domain, rest) = text(36).or_else(|| text(0))?;
        Some(format!("{:04x}:{}", u32::from_str_radix(domain, 16).ok()?, rest.to_ascii_lowercase()))
    }

    /// Used and total bytes. The older function counts what the driver reserves as used.
    pub fn memory(&self, device: Handle) -> Result<[Option<u64>; 2], Status> {
        let newer = self.fill(&["nvmlDeviceGetMemoryInfo_v2"], device, MEMORY_V2).map(|words| [words[4], words[1]]);
        let older = |_| self.fill(&["nvmlDeviceGetMemoryInfo"], device, 0).map(|words| [words[2], words[0]]);
        Ok(newer.or_else(older)?.map(|bytes| Some(bytes).filter(|&bytes| bytes != u64::MAX)))
    }

    /// The percent of time that the device, and its memory, were busy.
    pub fn utilisation(&self, device: Handle) -> Result<[u32; 2], Status> {
        self.fill(&["nvmlDeviceGetUtilizationRates"], device, 0).map(|[both, ..]| [both as u32, (both >> 32) as u32])
    }

    pub fn clock_event_reasons(&self, device: Handle) -> Option<u64> {
        let names = ["nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"];
        self.fill(&names, device, 0).ok().map(|[bits, ..]| bits).filter(|&bits| bits != u64::MAX)
    }

    /// In millijoules since the driver was loaded.
    pub fn energy(&self, device: Handle) -> Option<u64> {
        let words = self.fill(&["nvmlDeviceGetTotalEnergyConsumption"], device, 0);
        words.ok().map(|[energy, ..]| energy).filter(|&energy| energy != u64::MAX)
    }

    pub fn temperature(&self, device: Handle) -> Option<i32> {
        let newer = self.fill(&["nvmlDeviceGetTemperatureV"], device, TEMPERATURE_V1.into()).ok();
        let newer = newer.map(|words| words[1] as i32).filter(|&celsius| celsius != -1);
        newer.or_else(|| self.selected(Selected::Temperature, device, 0).map(|celsius| celsius as i32))
    }

    pub fn number(&self, function: Number, device: Handle) -> Option<u32> {
        let name = format!("nvmlDeviceGet{function:?}");
        self.fill(&[&name], device, 0).ok().map(|[number, ..]| number as u32).filter(|&number| number != u32::MAX)
    }

    pub fn selected(&self, function: Selected, device: Handle, which: u32) -> Option<u32> {
        let (names, mut number) = ([format!("nvmlDeviceGet{function:?}")], 0);
        // SAFETY: every `Selected` has this signature in nvml.h.
        unsafe { call!(self.0, names, device => Handle, which => u32, &mut number => *mut u32) }.ok()?;
        Some(number).filter(|&number| number != u32::MAX)
    }

    pub fn first_of_two(&self, function: Pair, device: Handle) -> Option<u32> {
        let (names, mut first, mut second) = ([format!("nvmlDeviceGet{function:?}")], 0, 0);
        // SAFETY: every `Pair` has this signature in nvml.h.
        unsafe { call!(self.0, names, device => Handle, &mut first => *mut u32, &mut second => *mut u32) }.ok()?;
        Some(first).filter(|&number| number != u32::MAX)
    }

    /// Calls a function that takes a device and fills a number or a struct, which starts with `version`.
    fn fill(&self, names: &[&str], device: Handle, version: u64) -> Result<[u64; 16], Status> {
        let mut words = [0; 16];
        words[0] = version;
        // SAFETY: this module passes only functions with that signature, of which none fills more than 68 bytes.
        unsafe { call!(self.0, names, device => Handle, words.as_mut_ptr() => *mut u64) }.map(|()| words)
    }

    /// `kind` is `Compute`, `Graphics` or `MPSCompute`. `None` if the library will not say.
    pub fn processes(&self, kind: &str, device: Handle) -> Option<Vec<RunningProcess>> {
        /// Marks the words that the library has not written. It is no pid, no size and no instance.
        const UNWRITTEN: u64 = 0xdead_0bad_dead_0bad;
        let list = |(suffix, item_words): (&str, usize)| {
            let (names, mut room) = ([format!("nvmlDeviceGet{kind}RunningProcesses{suffix}")], 64);
            loop {
                let (mut words, mut count) = (vec![UNWRITTEN; room as usize * 4], room);
                // SAFETY: the signature is that of nvml.h, and there is room for the largest item of any driver.
                match unsafe {
                    call!(self.0, names, device => Handle, &mut count => *mut u32, words.as_mut_ptr() => *mut u64)
                } {
                    Ok(()) => return Some(decode_processes(&words, count.min(room) as usize, item_words, UNWRITTEN)),
                    Err(INSUFFICIENT_SIZE) if room < MAX_ITEMS => {
                        room = count.max(room).saturating_mul(2).min(MAX_ITEMS)
                    }
                    Err(_) => return None,
                }
            }
        };
        [("_v3", 3), ("_v2", 3), ("", 2)].into_iter().find_map(list)
    }

    /// The samples after the time `since`.
    pub fn process_samples(&self, device: Handle, since: u64) -> Result<Vec<ProcessSample>, Status> {
        let ask = |samples: *mut ProcessSample, count: &mut u32| {
            let names = ["nvmlDeviceGetProcessUtilization"];
            // SAFETY: the signature is that of nvml.h, and both callers give the room that there is.
            unsafe {
                call!(self.0, names, device => Handle, samples.cast() => *mut c_void, count => *mut u32, since => u64)
            }
        };
        let mut count = 0;
        if let Err(status) = ask(null_mut(), &mut count)
            && status != INSUFFICIENT_SIZE
        {
            return Err(status);
        }
        count = count.min(MAX_ITEMS) + 64;
        let mut samples = vec![ProcessSample::default(); count as usize];
        ask(samples.as_mut_ptr(), &mut count)?;
        samples.truncate(count as usize);
        Ok(samples)
    }
}

fn decode_processes(words: &[u64], count: usize, item_words: usize, unwritten: u64) -> Vec<RunningProcess> {
    // Drivers 535.43 to 535.86 wrote items of 4 words, which shows in what lies beyond `count` of the usual ones.
    let is_longer = item_words == 3 && words[count * 3..].iter().any(|&word| word != unwritten);
    let process = |item: &[u64]| RunningProcess {
        pid: item[0] as u32,
        bytes: Some(item[1]).filter(|&bytes| bytes != u64::MAX),
        instance: item.get(2).map(|&ids| (ids as u32, (ids >> 32) as u32)).filter(|&(gpu, _)| gpu != u32::MAX),
    };
    words.chunks_exact(if is_longer { 4 } else { item_words }).take(count).map(process).collect()
}

impl Drop for Nvml {
    fn drop(&mut self) {
        // SAFETY: the signature is that of nvml.h.
        _ = unsafe { call!(self.0, ["nvmlShutdown"],) };
    }
}

/// The ends of the names of functions that give one number.
#[derive(Debug, Clone, Copy)]
pub enum Number {
    PowerUsage,
    EnforcedPowerLimit,
    FanSpeed,
    MaxMigDeviceCount,
    GpuInstanceId,
    ComputeInstanceId,
}

/// Those that give the number that an argument selects.
#[derive(Debug, Clone, Copy)]
pub enum Selected {
    ClockInfo,
    Temperature,
}

/// Those that give two numbers.
#[derive(Debug, Clone, Copy)]
pub enum Pair {
    EncoderUtilization,
    DecoderUtilization,
    MigMode,
}

pub fn describe(status: Status) -> String {
    match status {
        NOT_SUPPORTED => "it is not supported",
        4 => "permission was denied",
        NOT_FOUND => "the device was not found",
        9 => "the kernel driver is not loaded",
        FUNCTION_NOT_FOUND => "the library lacks a function",
        GPU_LOST => "the GPU has fallen off the bus",
        18 => "the library and the kernel module are of different versions",
        _ => return format!("error {status}"),
    }
    .into()
}
