//! The function that the driver calls within `cuInit`, and the subscription that it makes.

use std::ffi::{CStr, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpuscope_api::cuda::cupti::{self, state, subscriber};
use gpuscope_ring::cuda::INJECTION_VARIABLE;

use super::library::{self, Cupti, Driver, LaterCupti, Library};
use super::search::{self, Surroundings};
use super::{activity, call, devices};
use crate::guard::unnoticed;
use crate::process;

/// Each one that fails stays in the process.
const MAX_ATTEMPTS: usize = 4;
/// For a CUPTI that cannot name its subscriber: the start of a loaded file's name, and whose it is.
const RIVALS: [(&str, &str); 8] = [
    ("libToolsInjection", "Nsight Systems"),
    ("libcuda-injection", "Nsight Compute"),
    ("libsanitizer-", "Compute Sanitizer"),
    ("libcudadebugger", "cuda-gdb"),
    ("libhpcrun", "HPCToolkit"),
    ("libscorep", "Score-P"),
    ("libtorch_c", "PyTorch's profiler"),
    ("libtensorflow", "TensorFlow's profiler"),
];

pub struct Session {
    pub cupti: Cupti,
    pub driver: Option<Driver>,
    subscriber: usize,
    /// A forked child has none of CUPTI's threads, and perhaps its locks.
    pid: u32,
}

static SESSION: OnceLock<Session> = OnceLock::new();

#[inline]
pub fn session() -> Option<&'static Session> {
    SESSION.get()
}

/// Then our locks may be held for good, and CUDA does not work anyway.
pub fn is_forked() -> bool {
    session().is_none_or(Session::is_inherited)
}

impl Session {
    pub fn is_inherited(&self) -> bool {
        self.pid != std::process::id()
    }

    pub fn switch_callbacks(&self, is_on: bool) -> Result<(), String> {
        [cupti::DOMAIN_DRIVER_API, cupti::DOMAIN_RUNTIME_API].into_iter().try_for_each(|domain| {
            // SAFETY: the subscriber is ours, and stays.
            self.cupti.check(unsafe { (self.cupti.cuptiEnableDomain)(is_on.into(), self.subscriber, domain) })
        })
    }
}

/// Whatever becomes of us, the program is to run, so this says that all is well.
#[allow(non_snake_case)]
#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> c_int {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if !HAS_RUN.swap(true, Relaxed) {
        unnoticed(|| {
            let is_attached = process::attach();
            let users = std::env::var_os(INJECTION_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
            let uses_cupti = users.as_deref().is_some_and(inject_for_user);
            let begun = match users {
                _ if !is_attached => Ok(()),
                Some(path) if uses_cupti => Err(taken_by(&in_variable(&path))),
                users => begin(users.as_deref()),
            };
            begun.unwrap_or_else(|why| process::report_problem(&format!("CUDA is not recorded, since {why}")));
        });
    }
    1
}

/// Does what the driver would have done. Returns whether that library is built on CUPTI: it may use the activity
/// records without subscribing, and then nothing would stop us from taking them away.
fn inject_for_user(path: &Path) -> bool {
    let inject = |library: Library| {
        let entry = library.symbol("InitializeInjection").ok_or("it has no InitializeInjection")?;
        // SAFETY: this is the signature that the driver calls.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> c_int>(entry)() };
        Ok(library.symbol("cuptiActivityRegisterCallbacks").is_some())
    };
    Library::open(path, 0).and_then(inject).unwrap_or_else(|why| {
        process::report_problem(&format!("{} could not be started ({why})", in_variable(path)));
        false
    })
}

fn in_variable(path: &Path) -> String {
    format!("{} (from CUDA_INJECTION64_PATH)", path.display())
}

fn taken_by(holder: &str) -> String {
    format!("CUPTI serves one profiler at a time, and is held by {holder}. Run the program without that one")
}

enum Refusal {
    /// With the holder's name, if CUPTI knows it.
    Taken(Option<String>),
    Failed(String),
}

fn begin(users: Option<&Path>) -> Result<(), String> {
    let (driver, loaded, command) = (Driver::find(), search::loaded_files(), search::command());
    let (variable, release) = (|name: &str| std::env::var_os(name), driver.and_then(|driver| driver.release()));
    let around =
        Surroundings { loaded: &loaded, command: &command, variable: &variable, root: "/".as_ref(), driver: release };
    let mut failures = Vec::new();
    for path in around.candidates().iter().take(MAX_ATTEMPTS) {
        let library = Library::open(path, 0);
        if library.is_err() && !path.is_absolute() && variable(search::OVERRIDE).is_none() {
            continue;
        }
        match library.map_err(Refusal::Failed).and_then(subscribe) {
            Ok((cupti, subscriber)) => return start(Session { cupti, driver, subscriber, pid: std::process::id() }),
            Err(Refusal::Taken(holder)) => {
                let is_loaded = |start| loaded.iter().any(|path| search::file_name(path).starts_with(start));
                let rival =
                    || RIVALS.iter().find(|(start, _)| is_loaded(start)).map(|(_, it)| format!("probably {it}"));
                let holder = holder.or(users.map(in_variable)).or_else(rival);
                return Err(taken_by(&holder.unwrap_or("another tool in the process, or a debugger".into())));
            }
            Err(Refusal::Failed(why)) => failures.push(format!("{} ({why})", path.display())),
        }
    }
    if failures.is_empty() {
        return Err(around.excuse());
    }
    let driver =
        release.map_or("No NVIDIA driver answers".into(), |release| format!("The driver is of CUDA {release}"));
    Err(format!("libcupti did not start: {}. {driver}. {}", failures.join(", "), around.advice()))
}

fn subscribe(library: Library) -> Result<(Cupti, usize), Refusal> {
    let api = Cupti::of(library).map_err(|lacking| Refusal::Failed(format!("it lacks {lacking}")))?;
    let (mut version, mut handle) = (0, 0);
    // SAFETY: it stores one integer.
    if unsafe { (api.cuptiGetVersion)(&mut version) } == cupti::SUCCESS && !cupti::VERSIONS.contains(&version) {
        return Err(Refusal::Failed(format!("its version, {version}, is not among those of CUDA 11.8 to 13")));
    }
    // The later function comes with activity functions of its own, so it only serves to name a rival.
    // SAFETY: the callback stays loaded.
    let mut result = unsafe { (api.cuptiSubscribe)(&mut handle, callback, null_mut()) };
    let mut rival = [0u8; 256];
    if let (cupti::ERROR_MULTIPLE_SUBSCRIBERS, Ok(later)) = (result, LaterCupti::of(library)) {
        let mut words = [0u64; subscriber::BYTES / 8];
        for (field, word) in [
            (subscriber::SIZE, subscriber::BYTES),
            (subscriber::NAME, c"gpuscope".as_ptr() as usize),
            (subscriber::RIVAL, rival.as_mut_ptr() as usize),
            (subscriber::RIVAL_SIZE, rival.len() - 1),
        ] {
            words[field.offset / 8] = word as u64;
        }
        // SAFETY: as above, and the words are a `CUpti_SubscriberParams`.
        if unsafe { (later.cuptiSubscribe_v2)(&mut handle, callback, null_mut(), words.as_mut_ptr().cast()) } == 0 {
            result = cupti::SUCCESS;
        }
    }
    if result == cupti::ERROR_MULTIPLE_SUBSCRIBERS {
        let name = CStr::from_bytes_until_nul(&rival).ok().filter(|name| !name.is_empty());
        return Err(Refusal::Taken(name.map(|name| name.to_string_lossy().into_owned())));
    }
    api.check(result).map(|()| (api, handle)).map_err(Refusal::Failed)
}

fn start(session: Session) -> Result<(), String> {
    let session = SESSION.get_or_init(|| session);
    activity::start(&session.cupti);
    for (domain, id) in [(cupti::DOMAIN_RESOURCE, cupti::INIT_FINISHED), (cupti::DOMAIN_STATE, cupti::FATAL_ERROR)] {
        // SAFETY: the subscriber is ours. We can do without either, and the second came only with CUDA 12.
        unsafe { (session.cupti.cuptiEnableCallback)(1, session.subscriber, domain, id) };
    }
    session.switch_callbacks(true).map_err(|why| format!("CUPTI refused its callbacks ({why})"))
}

unsafe extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const u8) {
    let Some(session) = session() else { return };
    // SAFETY: CUPTI passes the struct of that domain, which lasts for this call.
    unnoticed(|| unsafe {
        match (domain, id) {
            (cupti::DOMAIN_RESOURCE, cupti::INIT_FINISHED) => devices::note_driver_ready(),
            _ if data.is_null() => {}
            (cupti::DOMAIN_DRIVER_API | cupti::DOMAIN_RUNTIME_API, _) => _ = call::observe(session, domain, id, data),
            (cupti::DOMAIN_STATE, cupti::FATAL_ERROR) => {
                let word = |field: gpuscope_api::cuda::signatures::Field| {
                    field.read(std::slice::from_raw_parts(data, state::BYTES)).unwrap_or(0)
                };
                let why = library::text(word(state::MESSAGE) as *const _).unwrap_or_default();
                let why = why.trim().trim_end_matches('.');
                process::report_problem(&format!("CUPTI gave up on CUDA with error {}: {why}", word(state::RESULT)));
            }
            _ => {}
        }
    });
}
