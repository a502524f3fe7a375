//! Follows contexts from thread to thread, and takes the last chance to collect their times.
//!
//! Queries are never shared, so contexts that share objects need nothing more.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use gpuscope_ring::{Detail, State};

use super::driver::{self, Entry, Features, WindowSystem};
use super::hooks::Call;
use super::pages::Checked;
use super::queries::Queries;
use super::replayable::{self, Captured};
use super::timer::Timer;
use super::{call, device, routes};
use crate::libraries::{self, Library};
use crate::process;

/// A context that is released may never come back, so we wait for its times. One that keeps coming back is released in
/// every frame, and must not be held up.
const AWAITED_RELEASES: u32 = 2;

struct Context {
    handle: u64,
    display: u64,
    /// A forked child must leave its parent's alone.
    generation: u32,
    releases: u32,
    /// How many libraries had been unloaded when it was set up. `None` once it has been destroyed.
    unloads: Option<u64>,
    get_current: Option<Entry>,
    timer: Option<Timer>,
    captured: Option<Box<Captured>>,
}

/// Those that are current nowhere, by handle.
static PARKED: Mutex<BTreeMap<u64, Box<Context>>> = Mutex::new(BTreeMap::new());

thread_local! {
    // Without a destructor, since exit handlers may still draw.
    static CURRENT: RefCell<ManuallyDrop<Option<Box<Context>>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    static FAREWELL: Farewell = const { Farewell };
}

#[inline]
fn with_current(work: impl FnOnce(&mut Context)) {
    CURRENT.with(|current| {
        if let Ok(mut current) = current.try_borrow_mut()
            && let Some(context) = current.as_mut().filter(|context| context.generation == process::generation())
            && process::state() != State::Stopped
        {
            work(context);
        }
    });
}

#[inline]
pub fn with_timer(work: impl FnOnce(&mut Timer)) {
    with_current(|context| _ = context.timer.as_mut().map(work));
}

pub fn with_captured<T>(work: impl FnOnce(&mut Captured) -> T) -> Option<T> {
    let mut result = None;
    with_current(|context| result = context.captured.as_deref_mut().map(work));
    result
}

/// How to read what the call in progress points to.
pub fn memory() -> Checked {
    let mut memory = Checked::ALWAYS;
    with_current(|_| memory = Checked::now());
    memory
}

impl Context {
    /// Its timer, if it really is still current: closing an X display ends its contexts without a word. With EGL this
    /// replaces the thread's last error, so it is for calls that will do so anyway.
    fn usable_timer(&mut self) -> Option<&mut Timer> {
        // SAFETY: it takes nothing, and its library is pinned.
        let is_current = |get: Entry| unsafe { get.call([]) } as u64 == self.handle;
        self.timer.as_mut().filter(|_| self.get_current.is_some_and(is_current))
    }
}

pub fn will_switch(handle: u64) {
    with_current(|context| {
        let is_awaited = context.releases < AWAITED_RELEASES;
        if context.handle != handle
            && let Some(timer) = context.usable_timer()
        {
            timer.end_batch();
            if is_awaited {
                timer.collect_all()
            } else {
                timer.collect()
            }
            context.releases += u32::from(is_awaited);
        }
    });
}

pub fn has_switched(call: &Call, handle: u64) {
    call::set_has_context(handle != 0);
    let previous = CURRENT.with_borrow_mut(|current| current.take());
    if process::state() == State::Stopped {
        return;
    }
    let parked = PARKED.lock().ok().and_then(|mut parked| {
        parked.extend(previous.map(|context| (context.handle, context)));
        parked.remove(&handle).filter(|context| context.generation == process::generation())
    });
    let context = parked.or_else(|| (handle != 0).then(|| set_up(call, handle)));
    CURRENT.with_borrow_mut(|current| **current = context);
    _ = FAREWELL.try_with(|_| ());
}

/// Any EGL call replaces the thread's last error, so all of ours are made here, where that is known to be none.
fn set_up(call: &Call, handle: u64) -> Box<Context> {
    routes::bind_all();
    let is_timed = process::ring().is_some_and(|ring| ring.settings.detail != Detail::Nothing);
    let system = (is_timed || replayable::is_wanted()).then(|| WindowSystem::of(call.plan.function.name, call.next));
    let system = system.flatten();
    let display = call.arguments[0];
    // SAFETY: the context has just become current, on that display.
    let (timer, captured) = unsafe {
        let features = system.as_ref().and_then(|system| Features::read(system));
        let known = system.as_ref().zip(features.as_ref());
        let timer = known.filter(|_| is_timed).and_then(|(system, features)| {
            let device = device::identify(system, display as usize, features)?;
            Some(Timer::new(handle, device, driver::State::new(system, features)?, Queries::new(system, features)))
        });
        let known = known.filter(|_| replayable::is_wanted());
        (timer, known.and_then(|(system, features)| Captured::new(handle, system, features)))
    };
    let get_current = system.and_then(|system| {
        let found = system.find(if system.is_egl { "eglGetCurrentContext" } else { "glXGetCurrentContext" });
        // SAFETY: it takes nothing.
        system.is_egl.then(|| system.find("eglGetError").map(|get_error| unsafe { get_error.call([]) }));
        found
    });
    libraries::clear_error();
    Box::new(Context {
        handle,
        display,
        generation: process::generation(),
        releases: 0,
        unloads: Some(unloads()),
        get_current,
        timer,
        captured,
    })
}

fn unloads() -> u64 {
    Library::all().first().map_or(0, |library| library.unloads)
}

/// A current context can be used until it is released, but its display is likely to go next.
fn retire_current(is_doomed: impl FnOnce(&Context) -> bool) {
    with_current(|context| {
        if is_doomed(context)
            && let Some(timer) = context.usable_timer()
        {
            timer.end_batch();
            timer.collect_all();
            context.unloads = None;
        }
    });
}

pub fn will_destroy(handle: u64) {
    retire_current(|context| context.handle == handle);
    forget(handle);
}

pub fn will_terminate(display: u64) {
    retire_current(|context| context.display == display);
}

/// Whatever had this handle before is gone.
pub fn has_created(handle: u64) {
    abandon(CURRENT.with_borrow_mut(|current| current.take_if(|context| context.handle == handle)));
    forget(handle);
}

fn forget(handle: u64) {
    abandon(PARKED.lock().ok().and_then(|mut parked| parked.remove(&handle)));
}

fn abandon(context: Option<Box<Context>>) {
    context.and_then(|context| context.timer).iter_mut().for_each(Timer::abandon);
}

/// Thread-local destructors run when a thread ends, and first of all in `exit`, while the driver is still whole.
struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        if call::is_inside() {
            return;
        }
        call::unrecorded(|| {
            with_current(|context| {
                // Closing a GBM device unloads the driver, whatever is current.
                if context.unloads == Some(unloads()) {
                    context.usable_timer().into_iter().for_each(Timer::collect_all);
                }
            })
        });
    }
}
