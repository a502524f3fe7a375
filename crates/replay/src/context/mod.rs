//! What replay keeps for each context, and for each group of contexts that share objects.

pub mod arrays;
mod locations;
mod names;
pub mod timer;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::arrays::Arrays;
pub use self::locations::{Interface, Locations};
pub use self::names::Names;
use self::timer::Timer;
use crate::call::Data;
use crate::driver::{Config, EglContext, Gl};

pub struct Context {
    /// No other context has had it.
    pub id: u32,
    pub egl: EglContext,
    pub config: Config,
    /// From when it is first current.
    pub gl: OnceCell<Gl>,
    pub group: Rc<Group>,
    pub arrays: RefCell<Arrays>,
    /// The buffers for selection and feedback, which later calls write to.
    pub kept: RefCell<[Option<Data>; 2]>,
    /// The live name that `glUseProgram` was last given.
    pub program: Cell<u32>,
    pub in_primitive: Cell<bool>,
    pub in_list: Cell<bool>,
    /// The far corner of a viewport that is larger than the window.
    pub overhang: Cell<Option<[i32; 2]>>,
    /// Only in a profile.
    pub timer: RefCell<Option<Timer>>,
}

#[derive(Default)]
pub struct Group {
    pub names: RefCell<Names>,
    pub locations: RefCell<Locations>,
    /// Whether any location or index differs from the recorded one. On the recording's own driver none does.
    pub has_moved: Cell<bool>,
    /// The call that made each live program.
    pub creations: RefCell<FxHashMap<u32, u64>>,
}

impl Context {
    pub fn new(id: u32, egl: EglContext, config: Config, share: Option<&Self>) -> Self {
        let group = share.map(|share| share.group.clone()).unwrap_or_default();
        let (gl, arrays, kept, program, in_primitive, in_list, overhang, timer) = Default::default();
        Self { id, egl, config, gl, group, arrays, kept, program, in_primitive, in_list, overhang, timer }
    }

    #[inline(always)]
    pub fn gl(&self) -> &Gl {
        self.gl.get().expect("only a context that has been current is used")
    }

    /// A call of ours would be an error in `glBegin`, and could become part of a display list.
    pub fn may_call(&self) -> bool {
        !self.in_primitive.get() && !self.in_list.get()
    }

    /// The live program that `glUniform` sets.
    pub fn active_program(&self) -> u32 {
        let gl = self.gl();
        match self.program.get() {
            0 if gl.has("glBindProgramPipeline") => match gl.get(0x825a) {
                0 => 0,
                pipeline => gl.ask("glGetProgramPipelineiv", [pipeline as u32, 0x8259])[0],
            },
            program => program,
        }
    }

    /// It is about to stop being current, or to end a frame.
    pub fn will_leave(&self) {
        if let Some(timer) = self.timer.borrow_mut().as_mut().filter(|_| self.may_call()) {
            timer.collect(self.gl());
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.group.names.borrow_mut().forget_context(self.id);
    }
}
