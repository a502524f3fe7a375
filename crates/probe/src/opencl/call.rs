//! What happens around every call. The function's description is a constant, so each entry point compiles to
//! just the steps that it needs.

use gpuscope_api::opencl::{FUNCTIONS, id};
use gpuscope_api::{Class, Effect, Function, Status, Target, Work};
use gpuscope_ring::record::{FAILED, Kind};
use gpuscope_ring::{Producer, State};

use super::driver::SUCCESS;
use super::routes::Route;
use super::{contents, hooks, polled, profiling, twins, work};
use crate::capture::Capture;
use crate::memory::{Doubtful, Vouched};
use crate::{hash, instrument, process, sites, thread, tickets};

/// No handle has this value, so it shows whether the driver stored an event.
const UNTOUCHED: usize = usize::MAX;

/// Outputs that we need even when the program does not ask for them.
struct Spares {
    status: i32,
    event: usize,
    written: u64,
}

/// Makes the call `F` through `invoke`, and records it.
///
/// # Safety
///
/// `arguments` follow the API's rules for that function.
#[inline(always)]
pub unsafe fn trace<const F: usize, const N: usize>(
    route: &'static Route,
    arguments: [u64; N],
    invoke: impl Fn([u64; N]) -> u64,
) -> u64 {
    let function = const { &FUNCTIONS[F] };
    let stream = thread::Stream::of_this_thread();
    let ring = process::ring().filter(|ring| ring.state() == State::Recording);
    let clock = ring.and_then(|ring| stream.write(|producer| producer.enter(F as u32, arguments)).map(|()| ring.clock));
    hooks::before::<F>(&arguments);
    let timed = clock.is_some() && matches!(function.effect, Effect::Work(_));

    let mut spares = Spares { status: SUCCESS, event: UNTOUCHED, written: 0 };
    let passed = with_spares(function, arguments, &raw mut spares, timed);
    // SAFETY: the caller's promise, and the spares outlive the call.
    let result = unsafe {
        match const { twins::watches(F) } && instrument::is_on() {
            true => with_twins(route, F, passed, clock.is_some(), invoke),
            false => hooks::invoke::<F, N>(route, passed, invoke),
        }
    };
    let returned = clock.map(|clock| clock.ticks());

    let (status, failed) = match function.status {
        Status::Never => (SUCCESS, false),
        Status::NullResult => (SUCCESS, result == 0),
        Status::Returned => (result as i32, result as i32 != SUCCESS),
        Status::StoredAt(position) => {
            // SAFETY: it points to the program's variable, which the driver has just set, or to our spare.
            let status = unsafe { (passed[position] as *const i32).read_unaligned() };
            (status, status != SUCCESS)
        }
    };
    let event =
        Some(spares.event).filter(|&event| function.event.is_some() && !failed && ![0, UNTOUCHED].contains(&event));
    let wanted_event = function.event.map(|position| arguments[position] as *mut usize).filter(|slot| !slot.is_null());
    if !failed {
        // SAFETY: the call has succeeded with these arguments.
        unsafe { hooks::after_success::<F>(route, &passed, result) };
    }

    let mut submission = None;
    if let Some(ticks) = returned {
        if function.class != Class::Other {
            sites::unwind(function.class);
        }
        if let (Effect::Work(work), false) = (function.effect, failed) {
            // SAFETY: the call has succeeded with these arguments, and the event is still referenced.
            submission = unsafe { work::submit(route, work, &arguments, event) };
        }
        stream.write(|producer| {
            // SAFETY: the driver has accepted `passed` unless the call failed.
            unsafe { record_data::<F, N>(producer, &arguments, &passed, failed) };
            let words = if matches!(function.status, Status::Returned) { &[ticks][..] } else { &[ticks, result] };
            producer.record(Kind::Leave, if failed { FAILED } else { 0 }, status as u32, words);
        });
    }

    if let Some(event) = event {
        // SAFETY: the event is live; it is ours to release unless the program asked for it.
        unsafe {
            if wanted_event.is_some() {
                profiling::note_event(route, function, &arguments, event);
            }
            if let (Effect::Work(Work::Copy { .. }), Some(submission)) = (function.effect, submission)
                && hash::is_wanted()
            {
                contents::note_copy(route, function, &arguments, submission.ticket, event);
            }
            if timed {
                work::follow(route, submission, event, wanted_event.is_none());
            }
        }
    }
    if let Some(slot) = wanted_event.filter(|_| spares.event != UNTOUCHED) {
        // SAFETY: the driver would have written here itself.
        unsafe { slot.write_unaligned(spares.event) };
    }
    let has_blocked = function.blocking.is_some_and(|position| arguments[position] != 0);
    if has_blocked && !failed {
        // SAFETY: every function that can block takes its queue first, and the driver has accepted it.
        unsafe { polled::flush_after_blocking(route, arguments.first().map_or(0, |&queue| queue as usize)) };
    }
    let has_waited = function.class == Class::Sync || has_blocked;
    if has_waited {
        tickets::note_wait();
    }
    if has_waited || const { matches!(F, id::clGetEventInfo | id::clReleaseCommandQueue) } {
        polled::collect();
        if hash::is_wanted() {
            contents::collect();
        }
    }
    result
}

/// Apart, so that ordinary recording keeps the arguments in registers.
///
/// # Safety
///
/// As for [`twins::make`].
#[cold]
#[inline(never)]
unsafe fn with_twins<const N: usize>(
    route: &'static Route,
    function: usize,
    arguments: [u64; N],
    is_recorded: bool,
    invoke: impl Fn([u64; N]) -> u64,
) -> u64 {
    let invoke = &|arguments: &[u64]| invoke(std::array::from_fn(|index| arguments[index]));
    // SAFETY: the caller's promise.
    unsafe { twins::make(twins::Call { route, function, arguments: &arguments, is_recorded, invoke }) }
}

/// The arguments for the driver. It always gets our own slot for the event, because programs pass one variable as
/// both the wait list and the new event, and the list is read after the call.
#[inline(always)]
fn with_spares<const N: usize>(
    function: &Function,
    mut arguments: [u64; N],
    spares: *mut Spares,
    timed: bool,
) -> [u64; N] {
    let field = |offset| spares as u64 + offset as u64;
    if let Status::StoredAt(position) = function.status
        && arguments[position] == 0
    {
        arguments[position] = field(std::mem::offset_of!(Spares, status));
    }
    if let Some(position) = function.event
        && (timed || arguments[position] != 0)
    {
        arguments[position] = field(std::mem::offset_of!(Spares, event));
    }
    // An output and its size are the last two parameters. Passing neither is an error, which must stay one.
    if let [.., output, _] = function.parameters
        && let Target::Answer { written, .. } | Target::OutputArray { written: Some(written), .. } = output.target
        && arguments[written - 1] != 0
        && arguments[written] == 0
    {
        arguments[written] = field(std::mem::offset_of!(Spares, written));
    }
    arguments
}

/// # Safety
///
/// Unless `failed`, the driver has just accepted `passed`.
#[inline(always)]
unsafe fn record_data<const F: usize, const N: usize>(
    producer: &mut Producer,
    arguments: &[u64; N],
    passed: &[u64; N],
    failed: bool,
) {
    let function = const { &FUNCTIONS[F] };
    if failed {
        return record_doubtful_inputs(producer, function, arguments);
    }
    // SAFETY: the caller's promise.
    let memory = unsafe { Vouched::new() };
    let mut capture = Capture { producer, memory, parameters: function.parameters, arguments: passed };
    // Written out, because the optimiser would keep a loop and with it every kind of target.
    macro_rules! each_parameter {
        ($($position:literal)+) => {$(
            if const { has_data(&FUNCTIONS[F], $position) } && arguments[$position % N.max(1)] != 0 {
                capture.parameter($position);
            }
        )+};
    }
    const { assert!(N <= 20) };
    each_parameter!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
}

/// A stored status is left out, since every call's record has its status.
const fn has_data(function: &Function, position: usize) -> bool {
    position < function.parameters.len()
        && !matches!(function.parameters[position].target, Target::Opaque)
        && !matches!(function.status, Status::StoredAt(status) if status == position)
}

#[cold]
fn record_doubtful_inputs(producer: &mut Producer, function: &Function, arguments: &[u64]) {
    let mut capture = Capture { producer, memory: Doubtful, parameters: function.parameters, arguments };
    for (position, parameter) in function.parameters.iter().enumerate() {
        if !parameter.target.is_output() {
            capture.parameter(position);
        }
    }
}
