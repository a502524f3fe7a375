//! `--replayable`: the data that calls point to, and the made-up calls that a replay needs, in apitrace's shapes.
//!
//! All of it happens before a call's first reading of the clock or after its second, so none of it is in its time.

mod arrays;
mod buffers;
mod data;
mod draws;
mod elements;
mod maps;
mod programs;
mod role;
mod send;
mod state;
mod surfaces;
mod turn;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use gpuscope_api::Function;
use gpuscope_ring::State;

use self::data::Pointers;
use self::role::{Role, Traits};
use self::state::Driver;
use self::turn::Turn;
use super::context::with_captured;
use super::driver::{Features, WindowSystem};
use super::hooks::Call;
use crate::{frames, process};

/// The generation of the process in which recording has been seen on. Not 0 at first, which a forked child begins with.
static WAS_ON_IN: AtomicU32 = AtomicU32::new(u32::MAX);

pub fn is_wanted() -> bool {
    process::ring().is_some_and(|ring| ring.settings.replayable)
}

/// Recording has yet to begin, but a replay needs these calls too.
#[cold]
pub fn is_prelude() -> bool {
    is_wanted()
        && process::state() == State::Paused
        && WAS_ON_IN.load(Relaxed) != process::generation()
        && process::ring().is_some_and(|ring| frames::current() <= ring.settings.frames[1])
}

fn is_on() -> bool {
    let is_recording = process::state() == State::Recording;
    if is_recording && WAS_ON_IN.load(Relaxed) != process::generation() {
        WAS_ON_IN.store(process::generation(), Relaxed);
    }
    is_recording || is_prelude()
}

/// What contexts that share objects have in common.
#[derive(Default)]
struct Group {
    maps: maps::Maps,
    indices: buffers::IndexCopies,
}

/// By context, from its creation.
static GROUPS: Mutex<BTreeMap<u64, Arc<Group>>> = Mutex::new(BTreeMap::new());

fn group_of(context: u64) -> Option<Arc<Group>> {
    Some(GROUPS.lock().ok()?.entry(context).or_default().clone())
}

/// What is kept for a context.
pub struct Captured {
    driver: Driver,
    group: Arc<Group>,
    arrays: arrays::Arrays,
    /// Between `glBegin` and `glEnd`: the arrays that `glArrayElement` reads from the program's memory.
    primitive: Option<elements::Primitive>,
    surface: surfaces::Surface,
}

impl Captured {
    /// # Safety
    ///
    /// The context has just become current, and has these features.
    pub unsafe fn new(context: u64, system: &WindowSystem, features: &Features) -> Option<Box<Self>> {
        // SAFETY: the caller's promise.
        let driver = unsafe { Driver::new(system, features) }?;
        let (arrays, primitive, surface) = Default::default();
        Some(Box::new(Self { driver, group: group_of(context)?, arrays, primitive, surface }))
    }
}

/// What a function's calls need beyond an ordinary record.
pub struct Steps {
    pointers: Pointers,
    role: Option<Role>,
    traits: Traits,
}

/// A call whose first steps have been taken.
pub struct Begun {
    steps: &'static Steps,
    /// A bit for each parameter whose data the ordinary record must leave alone.
    handled: u32,
    _turn: Option<Turn>,
}

impl Steps {
    /// `None` if the ordinary record will do.
    pub fn of(function: &'static Function) -> Option<Box<Self>> {
        let steps = Self { pointers: Pointers::of(function), role: Role::of(function), traits: Traits::of(function) };
        (!steps.pointers.is_empty() || steps.is_special()).then(|| Box::new(steps))
    }

    fn is_special(&self) -> bool {
        self.role.is_some() || self.traits != Traits::default()
    }

    /// Before the call's entry is recorded.
    #[inline]
    pub fn before(&'static self, call: &Call) -> Option<Begun> {
        (self.is_special() || !self.pointers.are_short(call)).then(|| self.begin(call))?
    }

    fn begin(&'static self, call: &Call) -> Option<Begun> {
        let _copying = is_on().then(send::Copying::begin)?;
        self.traits.doubt.into_iter().for_each(|reason| send::note(call, reason));
        let handled = with_captured(|captured| {
            if self.traits.reads_buffers {
                captured.group.maps.send_changes(false);
            }
            if self.traits.draws {
                captured.follow_window();
            }
            self.role.into_iter().for_each(|role| role.before(call, captured));
            // Last, since arguments belong to the next call, made up or not.
            self.pointers.send_inputs(call, Some(&captured.driver))
        });
        let handled = handled.unwrap_or_else(|| self.pointers.send_inputs(call, None));
        Some(Begun { steps: self, handled, _turn: self.traits.turn.map(Turn::take) })
    }
}

impl Begun {
    /// Once the call's end has been timed, and before it is recorded. Calls that are made up here come before it.
    /// Gives the parameters whose data has been dealt with.
    pub fn returned(&self, call: &Call, result: u64) -> u32 {
        if self.steps.traits.sets_egl_error {
            surfaces::notice_egl_result(result);
        }
        if let Some(role) = self.steps.role {
            role.returned(call, result);
        }
        self.handled | self.steps.pointers.send_outputs(call)
    }

    /// Once the return is recorded, and the context that the call made current is known.
    pub fn after(self, call: &Call, result: u64) {
        let Steps { role, traits, .. } = self.steps;
        if traits.waits || role.is_some_and(Role::has_sequel) {
            let _copying = send::Copying::begin();
            with_captured(|captured| {
                role.iter().for_each(|role| role.after(call, result, captured));
                // What the device wrote meanwhile enters the shadows, so that the program's next change to it shows.
                if traits.waits {
                    captured.group.maps.send_changes(false);
                }
            });
        }
    }
}
