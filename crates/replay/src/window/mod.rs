//! The recorded program's contexts and surfaces, and which of them each of its threads has current.
//!
//! One thread makes every call. It takes on a recorded thread's context whenever the calls pass to that thread.

mod configs;
mod emulate;
mod surface;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::configs::Configs;
pub use self::emulate::Operation;
use self::surface::FIRST_SIDE;
pub use self::surface::{MAX_SIDE, Sizing, Surface};
use crate::context::Context;
use crate::driver::{Api, Camera, Config, Display, Gl, Probe};
use crate::error::{Checked, fault};
use crate::image::Image;

const VIEWPORT: u32 = 0x0ba2;
const SCISSOR_BOX: u32 = 0x0c10;

/// As in GLX and EGL, what is destroyed lasts for as long as it is current.
#[derive(Clone)]
pub struct Binding {
    pub context: Rc<Context>,
    /// For drawing, and for reading.
    pub surfaces: [Option<Rc<Surface>>; 2],
}

pub type Bindings = FxHashMap<u32, Binding>;

pub struct Windows {
    display: &'static Display,
    /// In place of the recorded number.
    samples: Option<i32>,
    configs: Configs,
    requested: Config,
    /// These two are by recorded handle.
    contexts: FxHashMap<u64, Rc<Context>>,
    surfaces: FxHashMap<u64, Rc<Surface>>,
    created: u32,
    /// And these two by thread.
    apis: FxHashMap<u32, Api>,
    bindings: Bindings,
    /// What the driver has current, unless that is the camera.
    current: Option<Binding>,
    /// Whose binding that still is.
    thread: Option<u32>,
    camera: Option<Camera>,
    /// Of the first context.
    pub renderer: Option<String>,
}

impl Windows {
    pub fn new(display: &'static Display, samples: Option<i32>) -> Self {
        let (configs, requested, contexts, surfaces, apis, bindings) = Default::default();
        let (created, current, thread, camera, renderer) = Default::default();
        Self {
            display,
            samples,
            configs,
            requested,
            contexts,
            surfaces,
            created,
            apis,
            bindings,
            current,
            thread,
            camera,
            renderer,
        }
    }

    /// Makes the thread's context current.
    #[inline(always)]
    pub fn enter(&mut self, thread: u32) -> Checked<&Binding> {
        if self.thread != Some(thread) {
            self.switch(thread)?;
        }
        Ok(self.current.as_ref().expect("a thread is named only with its binding"))
    }

    #[cold]
    fn switch(&mut self, thread: u32) -> Checked<()> {
        let binding = self.bindings.get(&thread).ok_or_else(|| fault!("its thread has no current context"))?.clone();
        self.make_current(binding)?;
        self.thread = Some(thread);
        Ok(())
    }

    fn make_current(&mut self, binding: Binding) -> Checked<()> {
        let [draw, read] = binding.surfaces.each_ref().map(|surface| surface.as_ref().map(|s| s.egl(self.display)));
        let surfaces = [draw.transpose()?, read.transpose()?];
        if let Some(current) = self.current.as_ref().filter(|current| current.context.id != binding.context.id) {
            current.context.will_leave();
        }
        self.display.make_current(Some(&binding.context.egl), surfaces.each_ref().map(Option::as_deref))?;
        drop(surfaces);
        let gl = binding.context.gl.get_or_init(|| Gl::of_current(self.display));
        self.renderer.get_or_insert_with(|| gl.renderer.clone());
        self.current = Some(binding);
        Ok(())
    }

    fn bind(&mut self, thread: u32, binding: Option<Binding>) {
        self.thread = None;
        match binding {
            Some(binding) => _ = self.bindings.insert(thread, binding),
            None => _ = self.bindings.remove(&thread),
        }
    }

    pub fn bindings(&self) -> Bindings {
        self.bindings.clone()
    }

    pub fn restore(&mut self, bindings: &Bindings) {
        (self.bindings, self.thread) = (bindings.clone(), None);
    }

    pub fn resize(&mut self, surface: &Rc<Surface>, size: [i32; 2], sizing: Sizing) -> Checked<()> {
        let ([width, height], was) = (surface.size(), surface.sizing());
        let is_used = |current: &Binding| current.surfaces.iter().flatten().any(|used| Rc::ptr_eq(used, surface));
        let is_changed = surface.resize(size, sizing)?;
        let Some(current) = self.current.clone().filter(|current| is_changed && is_used(current)) else {
            return Ok(());
        };
        self.make_current(current.clone())?;
        // A context takes these from its first window, whose size was not known then.
        let (gl, [new_width, new_height]) = (current.context.gl(), surface.size().map(|side| side as u32));
        // Its width and height may be told one at a time.
        let was_unknown = was == Sizing::Unknown || sizing > Sizing::Guessed && [width, height].contains(&FIRST_SIDE);
        let scissor = (SCISSOR_BOX, "glScissor", was_unknown || was == Sizing::Guessed);
        for (name, setter, is_stale) in [(VIEWPORT, "glViewport", was_unknown), scissor] {
            if is_stale && gl.ask::<i32, 1>("glGetIntegerv", [name])[..4] == [0, 0, width, height] {
                gl.set(setter, [0, 0, new_width, new_height]);
            }
        }
        Ok(())
    }

    /// Waits until the device has done all that the current context gave it.
    pub fn finish(&self) {
        if let Some(current) = self.current.as_ref().filter(|current| current.context.may_call()) {
            current.context.gl().set("glFinish", []);
        }
    }

    /// The end of a frame, for the driver and for a recorder.
    pub fn present(&mut self, thread: u32) {
        let display = self.display;
        if let Ok(Binding { context, surfaces: [surface, _] }) = self.enter(thread) {
            context.will_leave();
            if context.may_call() {
                context.gl().set("glFlush", []);
            }
            if let Some(Ok(surface)) = surface.as_ref().map(|surface| surface.egl(display)) {
                surface.swap();
            }
        }
    }

    /// The window that a thread has just swapped, and how its size is known. If the frame drew only to a framebuffer
    /// object that is still bound, it is that instead. Call [`Self::finish`] first.
    pub fn read(&mut self, thread: u32, handle: Option<u64>) -> Checked<(Image, Sizing)> {
        let named = handle.map(|handle| self.surface(handle)).transpose()?.flatten();
        let binding = self.enter(thread).ok();
        let surface = named.or_else(|| binding?.surfaces[0].clone());
        let is_drawn = surface.as_ref().is_some_and(|surface| surface.is_drawn.take());
        let context = binding.map(|binding| &binding.context).filter(|context| !is_drawn && context.may_call());
        if let Some(image) =
            context.map(|context| context.gl()).filter(|gl| !gl.draws_to_window()).and_then(Gl::read_framebuffer)
        {
            return Ok((image, Sizing::Told));
        }
        let surface = surface.ok_or_else(|| fault!("it has no window"))?;
        let egl = surface.egl(self.display)?;
        let camera = self.camera.take().map_or_else(|| Camera::new(self.display, &egl), Ok)?;
        (self.current, self.thread) = (None, None);
        Ok((self.camera.insert(camera).read(&egl, surface.size())?, surface.sizing()))
    }

    pub fn probe(&self) -> Option<Probe> {
        self.display.probe
    }

    /// Lets a recorder collect what is in flight.
    pub fn release(&mut self) {
        self.current.take().inspect(|current| current.context.will_leave());
        self.thread = None;
        _ = self.display.make_current(None, [None; 2]);
    }
}
