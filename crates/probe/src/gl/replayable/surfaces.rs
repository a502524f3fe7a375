//! What a replay must know of windows, which GL's calls do not say: their configuration and their size.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use gpuscope_ring::argument::Shape;

use super::super::driver::{DRAW_FRAMEBUFFER_BINDING, Entry, WindowSystem};
use super::super::hooks::Call;
use super::state::Has;
use super::{Captured, send};
use crate::libraries::{self, Library};

const VIEWPORT: u32 = 0x0ba2;
const SCISSOR_BOX: u32 = 0x0c10;
const EGL_SIDES: [usize; 2] = [0x3057, 0x3056];
const GLX_SIDES: [usize; 2] = [0x801d, 0x801e];
/// The bits of red, alpha, depth and stencil, and the samples.
const EGL_ATTRIBUTES: [usize; 5] = [0x3024, 0x3021, 0x3025, 0x3026, 0x3031];
const GLX_ATTRIBUTES: [usize; 5] = [8, 11, 12, 13, 100_001];

/// The X window behind each `GLXWindow`.
static X_WINDOWS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Any question of ours would replace the error.
    static MAY_HAVE_EGL_ERROR: Cell<bool> = const { Cell::new(false) };
}

/// Every function of EGL gives zero when it fails.
pub fn notice_egl_result(result: u64) {
    MAY_HAVE_EGL_ERROR.set(result == 0);
}

/// What a context draws on.
#[derive(Default)]
pub struct Surface {
    /// The viewport is set to the size of the first.
    has_had_one: bool,
    /// The display and the surface.
    handles: [usize; 2],
    measure: Option<Measure>,
    /// Since the last swap.
    pub is_measured: bool,
    /// As a replay has it.
    size: [u32; 2],
    /// The program's latest few. It is likely to answer a change of size with a new one.
    viewports: Vec<[u64; 2]>,
}

#[derive(Clone, Copy)]
enum Measure {
    /// `eglQuerySurface` and `eglGetError`.
    Egl([Entry; 2]),
    /// `XGetXCBConnection`, and `xcb_get_geometry` with its reply. Through Xlib, a window that is gone would be fatal.
    Xcb([Entry; 3]),
}

/// Made-up questions, with their answers, about the configuration that a successful call names.
pub fn describe_config(call: &Call) -> Option<()> {
    let system = WindowSystem::of(call.plan.function.name, call.next)?;
    let (name, attributes, config, success) = match call.named("vis") {
        _ if system.is_egl => ("eglGetConfigAttrib", EGL_ATTRIBUTES, call.named("config")?, 1),
        Some(visual) => ("glXGetConfig", GLX_ATTRIBUTES, visual, 0),
        None => ("glXGetFBConfigAttrib", GLX_ATTRIBUTES, call.named("config")?, 0),
    };
    let handles = [call.arguments[0] as usize, config as usize];
    let get = system.find(name).filter(|_| config != 0);
    libraries::clear_error();
    for attribute in attributes {
        // SAFETY: the driver has just accepted the display and the configuration, and it stores one integer.
        let value = unsafe { get?.output([handles[0], handles[1], attribute]) };
        send_answer(name, handles, attribute, value, &[success]);
    }
    Some(())
}

fn send_answer(function: &str, [display, object]: [usize; 2], attribute: usize, value: i32, result: &[u64]) {
    let arguments = [display, object, attribute, &raw const value as usize].map(|word| word as u64);
    send::argument(3, false, Shape::Elements(4), &value.to_ne_bytes());
    send::made_up(function, &[&arguments, result].concat());
}

pub fn has_created(call: &Call, surface: u64) {
    describe_config(call);
    if call.plan.function.name == "glXCreateWindow" {
        X_WINDOWS.lock().map(|mut windows| windows.insert(surface, call.arguments[2])).ok();
    }
}

impl Measure {
    fn find(call: &Call) -> Option<Self> {
        if call.plan.function.name.starts_with("egl") {
            let system = WindowSystem::of(call.plan.function.name, call.next)?;
            return Some(Self::Egl([system.find("eglQuerySurface")?, system.find("eglGetError")?]));
        }
        let mut libraries = Library::all();
        libraries.retain(|library| library.path.to_string_lossy().contains("xcb.so"));
        libraries.iter().for_each(Library::pin);
        let find = |name| libraries.iter().find_map(|library| Entry::in_library(library, name));
        Some(Self::Xcb([find(c"XGetXCBConnection")?, find(c"xcb_get_geometry")?, find(c"xcb_get_geometry_reply")?]))
    }

    fn size(self, [display, surface]: [usize; 2]) -> Option<[u32; 2]> {
        // SAFETY: the context that is current is on that display. A reply has 32 bytes, and is ours to free.
        let size = unsafe {
            match self {
                Self::Egl(_) if MAY_HAVE_EGL_ERROR.get() => return None,
                Self::Egl([query, get_error]) => {
                    let size = EGL_SIDES.map(|side| query.output([display, surface, side]));
                    get_error.call([]);
                    size
                }
                Self::Xcb([connect, ask, answer]) => {
                    let window = X_WINDOWS.lock().ok()?.get(&(surface as u64)).map_or(surface, |&it| it as usize);
                    let (connection, mut error) = (connect.call([display]), 0usize);
                    let reply = answer.call([connection, ask.call([connection, window]), &raw mut error as usize]);
                    let halves = (reply as *const [u16; 16]).as_ref().copied().unwrap_or_default();
                    [reply, error].into_iter().for_each(|memory| libc::free(memory as *mut _));
                    [halves[8].into(), halves[9].into()]
                }
            }
        };
        (!size.contains(&0)).then_some(size)
    }
}

fn send_box(function: &str, sides: [i32; 4]) {
    send::made_up(function, &sides.map(|side| i64::from(side) as u64));
}

impl Captured {
    pub(super) fn has_become_current(&mut self, call: &Call) {
        let handles = [0, 1].map(|at| call.arguments[at] as usize);
        if handles[1] == 0 || std::mem::replace(&mut self.surface.handles, handles) == handles {
            return;
        }
        (self.surface.size, self.surface.is_measured) = Default::default();
        if self.surface.measure.is_none() {
            self.surface.measure = Measure::find(call);
            libraries::clear_error();
        }
        let viewport = self.driver.get_four(VIEWPORT);
        if !viewport[2..].contains(&0) && !std::mem::replace(&mut self.surface.has_had_one, true) {
            self.surface.size = [viewport[2] as u32, viewport[3] as u32];
            send_box("glViewport", viewport);
            send_box("glScissor", self.driver.get_four(SCISSOR_BOX));
        }
    }

    pub(super) fn will_set_viewport(&mut self, call: &Call) {
        const REMEMBERED: usize = 8;
        let (surface, sides) = (&mut self.surface, [call.arguments[2], call.arguments[3]]);
        if !surface.viewports.contains(&sides) {
            surface.is_measured = false;
            surface.viewports.insert(0, sides);
            surface.viewports.truncate(REMEMBERED);
        }
    }

    /// A driver notices a new size at the first draw after a swap or a viewport. Made-up questions then tell of it.
    pub(super) fn follow_window(&mut self) -> Option<()> {
        let (measure, surface) = (self.surface.measure?, &mut self.surface);
        let is_on_window = || self.driver.get_if(Has::Framebuffers, DRAW_FRAMEBUFFER_BINDING) == 0;
        (!surface.is_measured && self.primitive.is_none() && is_on_window()).then_some(())?;
        surface.is_measured = true;
        surface.size = measure.size(surface.handles).filter(|&size| size != surface.size)?;
        let (name, sides, result) = match measure {
            Measure::Egl(_) => ("eglQuerySurface", EGL_SIDES, &[1][..]),
            Measure::Xcb(_) => ("glXQueryDrawable", GLX_SIDES, &[][..]),
        };
        for (side, length) in sides.into_iter().zip(surface.size) {
            send_answer(name, surface.handles, side, length as i32, result);
        }
        Some(())
    }
}
