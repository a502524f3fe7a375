//! What happens around every call of the runtime or the driver.
//!
//! Only a thread's outermost call is recorded. The runtime is built on the driver, and its time would count twice.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use gpuscope_api::cuda::cupti::{self, callback};
use gpuscope_api::cuda::signatures::Field;
use gpuscope_api::cuda::{self, Description, Role};
use gpuscope_api::{self as api, Class, Status};
use gpuscope_ring::State;
use gpuscope_ring::cuda::{Due, News};
use gpuscope_ring::record::{FAILED, Kind};

use super::injection::Session;
use super::{activity, contents, devices, flush, library, memory, tell};
use crate::capture::Capture;
use crate::memory::Vouched;
use crate::{hash, process, sites, thread};

const MAX_PARAMETERS: usize = 12;

struct Plan {
    description: Description,
    /// As CUPTI gave it.
    name: String,
    /// The generation of the process that has named it to the recorder.
    told: AtomicU32,
}

/// By index. Each is made at the function's first call.
static PLANS: [AtomicPtr<Plan>; cuda::FUNCTIONS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; cuda::FUNCTIONS];
/// How many streams are being captured into graphs. What is put into those is not run.
static CAPTURES: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
struct Open {
    id: usize,
    correlation: u32,
    /// An address on the stack at its entry.
    depth: usize,
    is_recorded: bool,
    is_linked: bool,
    contents: contents::Begun,
}

thread_local! {
    static OPEN: Cell<Option<Open>> = const { Cell::new(None) };
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// A call at its entry or its exit.
pub struct Call<'a> {
    pub description: &'static Description,
    pub arguments: &'a [u64],
    pub context: usize,
    pub correlation: u32,
}

impl Call<'_> {
    /// The first that it has of these parameters.
    pub fn argument(&self, names: &[&str]) -> Option<u64> {
        names.iter().find_map(|name| self.description.function.argument(name, self.arguments))
    }
}

pub fn is_capturing() -> bool {
    CAPTURES.load(Relaxed) > 0
}

/// Calls that `work` makes are not the program's.
pub fn as_ours<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_OURS.replace(true);
    let result = work();
    IS_OURS.set(before);
    result
}

/// # Safety
///
/// `data` is the `CUpti_CallbackData` of this callback.
#[inline]
pub unsafe fn observe(session: &'static Session, domain: u32, number: u32, data: *const u8) -> Option<()> {
    if IS_OURS.get() || process::state() == State::Stopped {
        return None;
    }
    let (id, depth) = (cuda::id(domain, number)?, (&raw const number).addr());
    // SAFETY: the caller's promise.
    let word = |field: Field| unsafe { read(data, field) };
    let (site, correlation) = (word(callback::SITE) as u32, word(callback::CORRELATION) as u32);
    let ended = match OPEN.get() {
        Some(open) if site == cupti::API_EXIT && open.id == id => Some((open, process::ring()?.clock.ticks())),
        Some(open) if site == cupti::API_ENTER && open.was_left(id, correlation, depth) => None,
        Some(open) => {
            // CUPTI gives an inner call its outer one's id, but does not promise to.
            if site == cupti::API_ENTER && open.is_linked && correlation != open.correlation {
                tell(News::Link, &[correlation.into(), open.correlation.into(), Due::No as u64], &[]);
            }
            return None;
        }
        None => None,
    };
    // SAFETY: the caller's promise.
    let plan = unsafe { plan(session, id, [domain, number], word(callback::NAME)) };
    let description = &plan.description;
    if description.role == Role::Plumbing {
        return None;
    }
    let (parameters, mut arguments) = (word(callback::PARAMETERS) as *const u8, [0; MAX_PARAMETERS]);
    let described = description.fields.iter().zip(description.function.parameters).filter(|_| !parameters.is_null());
    for (argument, (&field, parameter)) in arguments.iter_mut().zip(described) {
        // SAFETY: CUPTI's struct for this function has that member.
        let bits = unsafe { read(parameters, field) };
        *argument = if parameter.kind == api::Kind::Int { bits as i32 as u64 } else { bits };
    }
    let (arguments, context) = (&arguments[..description.fields.len()], word(callback::CONTEXT) as usize);
    let call = Call { description, arguments, context, correlation };

    if let Some((open, ticks)) = ended {
        OPEN.set(None);
        let result = Some(word(callback::RESULT) as *const i32).filter(|result| !result.is_null());
        let result = result.filter(|_| description.function.status == Status::Returned);
        // SAFETY: at the exit it points to the status, and the call's pointers are still the program's.
        unsafe { leave(session, &call, open, ticks, result.map_or(0, |result| result.read_unaligned())) };
    }
    if devices::is_due(context != 0) {
        as_ours(|| devices::prepare(session, context != 0));
    }
    // An exit may have had no entry: `cuInit` is under way when we subscribe.
    if site == cupti::API_ENTER {
        enter(session, plan, &call, id, depth);
    }
    Some(())
}

impl Open {
    /// Whether a `longjmp` has left it for good: a new call that lies no deeper on the stack cannot be within it.
    fn was_left(&self, id: usize, correlation: u32, depth: usize) -> bool {
        cuda::is_runtime(id) == cuda::is_runtime(self.id) && correlation != self.correlation && depth >= self.depth
    }
}

fn enter(session: &Session, plan: &Plan, call: &Call, id: usize, depth: usize) {
    let Call { description, correlation, .. } = *call;
    if description.role == Role::EndsContext {
        flush::flush_now(session);
    }
    let is_on = process::state() == State::Recording;
    let contents = if is_on && hash::is_wanted() { contents::begin(call) } else { contents::Begun::default() };
    let record =
        |producer: &mut gpuscope_ring::Producer| producer.enter_with(id as u32, call.arguments.iter().copied());
    let is_recorded = is_on && introduce(plan, id).is_some() && thread::with_producer(record).is_some();
    let is_linked = is_recorded && description.may_cause_work() && correlation != 0;
    OPEN.set(Some(Open { id, correlation, depth, is_recorded, is_linked, contents }));
    if is_linked {
        let due = match (description.role, description.function.class) {
            _ if is_capturing() || !activity::is_collecting() => Due::No,
            (Role::LaunchesKernel, _) => Due::Surely,
            (Role::Copies { .. }, _) | (_, Class::Launch) => Due::Likely,
            _ => Due::No,
        };
        // Before the driver runs, so that the work's record cannot overtake it.
        tell(News::Link, &[correlation.into(), correlation.into(), due as u64], &[]);
    }
    if matches!(description.role, Role::Frees | Role::Unmaps) {
        memory::release(call);
    }
}

/// # Safety
///
/// The call has just returned `status`.
unsafe fn leave(session: &Session, call: &Call, open: Open, ticks: u64, status: i32) {
    let Description { function, role, .. } = call.description;
    match role {
        Role::BeginsCapture if status == 0 => _ = CAPTURES.fetch_add(1, Relaxed),
        // Even a spoilt capture ends.
        Role::EndsCapture => _ = CAPTURES.fetch_update(Relaxed, Relaxed, |captures| captures.checked_sub(1)),
        // SAFETY: the caller's promise.
        _ if status == 0 => _ = unsafe { memory::note_success(session, call) },
        _ => {}
    }
    if open.is_linked && status != 0 {
        tell(News::Unlink, &[open.correlation.into()], &[]);
    }
    if open.is_recorded {
        if function.class != Class::Other {
            sites::unwind(function.class);
        }
        let failed = ![0, cuda::NOT_READY].contains(&status) && *role != Role::RecallsError;
        thread::with_producer(|producer| {
            if status == 0 {
                // SAFETY: the driver has just read or written what the parameters point to.
                let memory = unsafe { Vouched::new() };
                let mut capture =
                    Capture { producer, memory, parameters: function.parameters, arguments: call.arguments };
                (0..call.arguments.len()).for_each(|position| _ = capture.parameter(position));
            }
            producer.record(Kind::Leave, if failed { FAILED } else { 0 }, status as u32, &[ticks]);
        });
    }
    if hash::is_wanted() {
        contents::end(call, open.contents, status == 0);
    }
}

/// Makes sure that the recorder knows the function.
#[inline]
fn introduce(plan: &Plan, id: usize) -> Option<()> {
    activity::note_recording();
    // A forked child has no generation until its first record.
    if process::generation() == 0 || plan.told.load(Acquire) != process::generation() {
        thread::with_producer(|_| ())?;
        tell(News::Function, &[id as u64], &[plan.name.as_bytes()]);
        plan.told.store(process::generation(), Release);
    }
    Some(())
}

/// # Safety
///
/// `short_name` is null or the address of a C string.
#[inline]
unsafe fn plan(session: &Session, id: usize, [domain, number]: [u32; 2], short_name: u64) -> &'static Plan {
    let slot = &PLANS[id % cuda::FUNCTIONS];
    // SAFETY: plans are never freed, and CUPTI's names are constants. Threads that race make equal plans.
    unsafe {
        slot.load(Acquire).as_ref().unwrap_or_else(|| {
            let mut name = std::ptr::null();
            (session.cupti.cuptiGetCallbackName)(domain, number, &mut name);
            let name = library::text(name).or_else(|| library::text(short_name as *const _));
            let name = name.unwrap_or_else(|| format!("(function {domain}:{number})"));
            let plan = Box::leak(Box::new(Plan { description: cuda::describe(&name), name, told: AtomicU32::new(0) }));
            slot.store(plan, Release);
            plan
        })
    }
}

/// # Safety
///
/// The struct at `start` has this member.
#[inline(always)]
unsafe fn read(start: *const u8, field: Field) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        let at = start.add(field.offset);
        match field.width {
            1 => at.read().into(),
            2 => at.cast::<u16>().read_unaligned().into(),
            4 => at.cast::<u32>().read_unaligned().into(),
            _ => at.cast::<u64>().read_unaligned(),
        }
    }
}
