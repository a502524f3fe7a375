//! Becomes the runtime's tool, unless the program has one. OMPT admits only one, and the program's comes first.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};

use gpuscope_ring::OPENMP_VARIABLE;

use super::{connect, devices, operations, regions};
use crate::guard::unnoticed;
use crate::libraries::{self, Library};
use crate::process;

/// In the name of every copy of us.
const PROBE: &[u8] = b"libgpuscope-probe-";
const SET_SOMETIMES: c_int = 3;
const EXPLICIT_OR_TARGET_TASK: c_int = 4 | 8;

type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool;
type LookUp = unsafe extern "C" fn(*const c_char) -> *const c_void;
type SetCallback = unsafe extern "C" fn(c_int, *const c_void) -> c_int;
type GetTaskInfo = unsafe extern "C" fn(c_int, *mut c_int, usize, usize, usize, usize) -> c_int;

/// `ompt_start_tool_result_t`.
#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(LookUp, c_int, *mut u64) -> c_int,
    finalize: extern "C" fn(*mut u64),
    data: u64,
}

static RUNTIME: OnceLock<Range<usize>> = OnceLock::new();
static GET_TASK_INFO: OnceLock<GetTaskInfo> = OnceLock::new();
static HAS_TARGET_CALLBACKS: AtomicBool = AtomicBool::new(false);

/// We may be loaded only for another API.
pub fn is_wanted() -> bool {
    std::env::var_os(OPENMP_VARIABLE).is_some_and(|value| !value.is_empty())
}

#[inline]
pub fn is_in_runtime(address: usize) -> bool {
    RUNTIME.get().is_some_and(|runtime| runtime.contains(&address))
}

/// The runtime starts its helpers from a thread of its own, never from the program's first.
pub fn is_own_thread() -> bool {
    // SAFETY: the calls have no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) != libc::getpid().into() }
}

/// True also if the runtime does not say.
pub fn is_in_explicit_task() -> bool {
    let mut flags = 0;
    // SAFETY: the outputs that are null are skipped.
    let is_known = GET_TASK_INFO.get().is_some_and(|get| unsafe { get(0, &raw mut flags, 0, 0, 0, 0) } == 2);
    !is_known || flags & EXPLICIT_OR_TARGET_TASK != 0
}

/// The runtime finds it in `OMP_TOOL_LIBRARIES`, and before that among the loaded libraries if we are preloaded.
///
/// # Safety
///
/// The arguments are OMPT's.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *mut Tool {
    let start = |address: usize| {
        // SAFETY: every function of this name has this signature.
        let tool = unsafe { std::mem::transmute::<usize, StartTool>(address)(version, runtime) };
        (!tool.is_null()).then_some(tool)
    };
    let choose = || {
        let loaded = libraries::next_symbol(c"ompt_start_tool").and_then(start);
        if !is_wanted() || !process::attach() {
            return loaded;
        }
        if let Some(theirs) = loaded.or_else(|| start_listed(start)) {
            // SAFETY: a tool's result lasts as long as the runtime.
            let library = Library::at(unsafe { (*theirs).initialize } as usize);
            yield_to(
                &library.map_or("the program's own".into(), |library| library.path.to_string_lossy().into_owned()),
            );
            return Some(theirs);
        }
        // The runtime loads Archer last of all, and without it the sanitizer would see races that are none.
        // SAFETY: this handle is always valid.
        if unsafe { libraries::symbol(libc::RTLD_DEFAULT, c"__tsan_init") }.is_some() {
            yield_to("Archer, which ThreadSanitizer needs");
            return None;
        }
        Some(Box::into_raw(Box::new(Tool { initialize, finalize, data: 0 })))
    };
    let tool = unnoticed(choose).flatten();
    libraries::clear_error();
    tool.unwrap_or(std::ptr::null_mut())
}

/// The first of the others in the list that accepts. The runtime would not tell us whether one did.
fn start_listed(start: impl Fn(usize) -> Option<*mut Tool>) -> Option<*mut Tool> {
    let list = std::env::var_os("OMP_TOOL_LIBRARIES")?;
    let is_probe = |path: &[u8]| path.windows(PROBE.len()).any(|part| part == PROBE);
    list.as_bytes().split(|&byte| byte == b':').filter(|path| !path.is_empty() && !is_probe(path)).find_map(|path| {
        // SAFETY: the user has asked the runtime to load it, and the handle stays open.
        let found = unsafe {
            let library = libc::dlopen(CString::new(path).ok()?.as_ptr(), libc::RTLD_LAZY);
            (!library.is_null()).then(|| libraries::symbol(library, c"ompt_start_tool"))?
        };
        found.filter(|&address| !libraries::is_ours(address)).and_then(&start)
    })
}

fn yield_to(tool: &str) {
    static TOLD: Once = Once::new();
    TOLD.call_once(|| {
        process::report_problem(&format!(
            "OpenMP admits one tool, and is left to {tool}; run the program without that tool to record OpenMP"
        ));
    });
}

unsafe extern "C" fn initialize(look_up: LookUp, _: c_int, _: *mut u64) -> c_int {
    // SAFETY: the functions of these names, and the callbacks of these numbers, have the signatures of `omp-tools.h`.
    let register = || unsafe {
        let find = |name: &CStr| Some(look_up(name.as_ptr())).filter(|function| !function.is_null());
        let set = std::mem::transmute::<*const c_void, SetCallback>(find(c"ompt_set_callback")?);
        if let Some(get) = find(c"ompt_get_task_info") {
            _ = GET_TASK_INFO.set(std::mem::transmute::<*const c_void, GetTaskInfo>(get));
        }
        if let Some(runtime) = Library::at(look_up as usize).filter(|library| !library.is_program()) {
            _ = RUNTIME.set(runtime.addresses);
        }
        set(3, regions::parallel_begin as _);
        set(4, regions::parallel_end as _);
        set(7, regions::implicit_task as _);
        set(12, devices::initialize as _);
        let answers = [set(33, regions::target as _), set(34, operations::data as _), set(35, operations::submit as _)];
        HAS_TARGET_CALLBACKS.store(answers.iter().all(|&answer| answer >= SET_SOMETIMES), Relaxed);
        Some(1)
    };
    unnoticed(register).flatten().unwrap_or(0)
}

/// Only now is it sure that the offload runtime will never report.
extern "C" fn finalize(_: *mut u64) {
    unnoticed(|| {
        if devices::is_any_known() || !connect::has_offload_runtime() {
            return;
        }
        if !HAS_TARGET_CALLBACKS.load(Relaxed) {
            process::report_problem("this OpenMP runtime does not report target regions; LLVM's does from version 17");
        } else if !connect::could_connect() {
            process::report_problem(
                "OpenMP's offload runtime reports nothing unless it finds libomp.so; add that file's folder, such as \
                 /usr/lib/llvm-19/lib, to LD_LIBRARY_PATH, or leave gl in --api",
            );
        }
    });
}
