//! An off-screen surface in place of a window. No recording has the calls that size a window, so its size is learnt.

use std::cell::{Cell, Ref, RefCell};

use crate::driver::{Config, Display, EglSurface};
use crate::error::{Checked, fault};

pub const MAX_SIDE: i32 = 16_384;
/// Until its size is known.
pub const FIRST_SIDE: i32 = 32;

/// How its size came to be known, from the least certain up.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Sizing {
    Unknown,
    /// From viewports, which need not be the window's.
    Guessed,
    /// It was recorded once, and may have grown since.
    Told,
    /// Each change is recorded.
    Followed,
}

pub struct Surface {
    /// That of the first context to use it, if it has none of its own.
    pub config: Cell<Option<Config>>,
    /// In the frame in progress. It is known only if snapshots are taken.
    pub is_drawn: Cell<bool>,
    size: Cell<[i32; 2]>,
    sizing: Cell<Sizing>,
    egl: RefCell<Option<EglSurface>>,
}

impl Surface {
    pub fn new(config: Option<Config>) -> Self {
        Self {
            config: config.into(),
            is_drawn: false.into(),
            size: [FIRST_SIDE; 2].into(),
            sizing: Sizing::Unknown.into(),
            egl: None.into(),
        }
    }

    pub fn size(&self) -> [i32; 2] {
        self.size.get()
    }

    pub fn sizing(&self) -> Sizing {
        self.sizing.get()
    }

    /// Whether that changed it. As with a window, what it held is then lost.
    pub fn resize(&self, size: [i32; 2], sizing: Sizing) -> Checked<bool> {
        let [width, height] = size.map(|side| side.max(1));
        if width.max(height) > MAX_SIDE {
            return Err(fault!("a window of {width}x{height} is over the limit of {MAX_SIDE} a side"));
        }
        if sizing > self.sizing() {
            self.sizing.set(sizing);
        }
        let is_changed = self.size.replace([width, height]) != [width, height];
        self.egl.borrow_mut().take_if(|_| is_changed);
        Ok(is_changed)
    }

    /// The driver's surface is made when it is first needed.
    pub fn egl(&self, display: &'static Display) -> Checked<Ref<'_, EglSurface>> {
        if self.egl.borrow().is_none() {
            self.egl.replace(Some(display.surface(self.config.get().unwrap_or_default(), self.size())?));
        }
        Ok(Ref::map(self.egl.borrow(), |egl| egl.as_ref().expect("it has just been made")))
    }
}
