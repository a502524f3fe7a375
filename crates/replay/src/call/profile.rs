//! Tells a context's timer which draw is which.

use super::Live;
use super::plan::Role;
use crate::context::timer::{Draw, Timer};
use crate::driver::Probe;
use crate::registry::Object;

const PIPELINE_BINDING: u32 = 0x825a;
const CURRENT_PROGRAM: u32 = 0x8b8d;
const FRAGMENT_SHADER: u32 = 0x8b30;
const COMPUTE_SHADER: u32 = 0x91b9;

impl Live<'_> {
    pub(super) fn begin_timing(&self, probe: Probe, frame: u64) {
        let context = self.context;
        if !matches!(self.plan.role, Role::Begin | Role::Blit | Role::Draw(_)) || !context.may_call() {
            return;
        }
        let is_dispatch = self.plan.is_named("glDispatch*");
        let has_shaders = !self.plan.is_named("glClear* glBlit* glGenerate* glAccum*");
        let program = has_shaders.then(|| self.program(if is_dispatch { COMPUTE_SHADER } else { FRAGMENT_SHADER }));
        let draw = Draw { call: self.id, frame, function: self.plan.function.name, is_dispatch, program };
        context.timer.borrow_mut().get_or_insert_with(|| Timer::new(probe, context.gl())).begin(context, draw);
    }

    #[inline]
    pub(super) fn end_timing(&self) {
        match (self.plan.role, self.context.timer.borrow_mut().as_mut()) {
            (Role::Begin, Some(timer)) => timer.pause(),
            // Such as a display list of vertices.
            (Role::Blit | Role::Draw(_), _) if self.context.in_primitive.get() => {}
            (Role::End | Role::Blit | Role::Draw(_), Some(timer)) => timer.end(self.context.gl()),
            _ => {}
        }
    }

    /// Of a pipeline, it is that of this stage.
    fn program(&self, stage: u32) -> (u64, Option<u64>) {
        let (gl, group) = (self.context.gl(), &self.context.group);
        let get = |function, name| if gl.has(function) { gl.get(name) as u32 } else { 0 };
        let live = match (get("glUseProgram", CURRENT_PROGRAM), get("glBindProgramPipeline", PIPELINE_BINDING)) {
            (0, pipeline @ 1..) => gl.ask("glGetProgramPipelineiv", [pipeline, stage])[0],
            (program, _) => program,
        };
        let recorded = group.names.borrow().recorded(Object::Program, 0, live.into());
        (recorded.unwrap_or(0), group.creations.borrow().get(&live).copied())
    }
}
