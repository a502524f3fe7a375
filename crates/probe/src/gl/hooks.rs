//! The functions that mean more to us than a record: frames, contexts, drawing, queries and labels.

use gpuscope_api::{Class, Function, GL, Target};
use gpuscope_ring::{Detail, Span};

use super::context::{self, with_timer};
use super::driver::{DRAW_FRAMEBUFFER, FRAMEBUFFER, GPU_DISJOINT, QUERY};
use super::pages::Checked;
use super::plan::Plan;
use super::{lookup, routes};
use crate::memory::Memory;
use crate::{frames, graphics};

const MAX_LABEL_BYTES: usize = 1024;
/// `GL_COMPILE` and `GL_COMPILE_AND_EXECUTE`.
const LIST_MODES: [u64; 2] = [0x1300, 0x1301];
const MAX_NAMES: usize = 1 << 20;

pub struct Call<'a> {
    pub plan: &'static Plan,
    /// The driver's function.
    pub next: usize,
    pub arguments: &'a [u64],
}

/// A number is the position of the parameter that matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    GetProcAddress,
    CreateContext,
    /// Without a context, it releases the current one.
    MakeCurrent(Option<u8>),
    DestroyContext,
    Terminate,
    Present,
    /// It waits for all drawing so far.
    Finish,
    Draw(Span),
    Begin,
    End,
    NewList,
    EndList,
    BindFramebuffer,
    DeleteFramebuffers,
    /// It can change the program in use.
    UseProgram,
    Label,
    UseQuery(u8),
    DeleteQueries,
    Get,
    PushGroup,
    PopGroup,
    Mark,
    /// It means more only to `--replayable`.
    StepsOnly,
}

impl Hook {
    pub fn of(function: &Function) -> Option<Self> {
        let position = |name| function.parameters.iter().position(|p| p.name == name).map(|at| at as u8);
        let stem = ["ARB", "EXT", "KHR", "OES", "NV"].iter().find_map(|vendor| function.name.strip_suffix(vendor));
        let name = stem.unwrap_or(function.name);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Some(match name {
            "glXGetProcAddress" | "eglGetProcAddress" => Self::GetProcAddress,
            "glXMakeCurrent" | "glXMakeContextCurrent" | "glXMakeCurrentReadSGI" | "eglMakeCurrent" => {
                Self::MakeCurrent(position("ctx"))
            }
            "glXMakeAssociatedContextCurrentAMD" | "eglReleaseThread" => Self::MakeCurrent(None),
            "glXDestroyContext" | "eglDestroyContext" => Self::DestroyContext,
            "eglTerminate" => Self::Terminate,
            "glFinish" | "glReadPixels" | "glReadnPixels" => Self::Finish,
            "glBegin" => Self::Begin,
            "glEnd" => Self::End,
            "glNewList" => Self::NewList,
            "glEndList" => Self::EndList,
            "glBindFramebuffer" => Self::BindFramebuffer,
            "glDeleteFramebuffers" => Self::DeleteFramebuffers,
            "glUseProgram" | "glUseProgramObject" => Self::UseProgram,
            "glObjectLabel" => Self::Label,
            "glDeleteQueries" => Self::DeleteQueries,
            "glGetIntegerv" | "glGetInteger64v" | "glGetBooleanv" | "glGetFloatv" => Self::Get,
            "glPushDebugGroup" | "glPushGroupMarker" => Self::PushGroup,
            "glPopDebugGroup" | "glPopGroupMarker" => Self::PopGroup,
            "glDebugMessageInsert" | "glInsertEventMarker" | "glStringMarkerGREMEDY" => Self::Mark,
            "glIsQuery" | "glQueryCounter" | "glBeginConditionalRender" => Self::UseQuery(0),
            _ if starts(&["glBeginQuery", "glGetQueryObject", "glGetQueryBuffer"]) => Self::UseQuery(position("id")?),
            _ if starts(&["glXCreateContext", "glXCreateNewContext", "eglCreateContext"]) => Self::CreateContext,
            _ if starts(&["glDispatch"]) => Self::Draw(Span::Dispatch),
            _ if function.class == Class::Launch => Self::Draw(Span::Draw),
            _ if function.class == Class::Present && !starts(&["glXWait", "glXDelay"]) => Self::Present,
            _ => return None,
        })
    }

    /// Before the call's entry is recorded.
    #[inline]
    pub fn before(self, call: &Call) {
        let argument = |position: u8| call.arguments[usize::from(position)];
        match self {
            Self::MakeCurrent(context) => context::will_switch(context.map_or(0, argument)),
            Self::DestroyContext => context::will_destroy(argument(1)),
            Self::Terminate => context::will_terminate(argument(0)),
            Self::Present => {
                frames::will_present(GL);
                with_timer(|timer| timer.will_present());
            }
            Self::Finish => with_timer(|timer| timer.will_finish()),
            Self::BindFramebuffer if [FRAMEBUFFER, DRAW_FRAMEBUFFER].contains(&(argument(0) as u32)) => {
                with_timer(|timer| timer.will_bind_framebuffer(Some(argument(1) as u32)));
            }
            Self::DeleteFramebuffers => with_timer(|timer| timer.will_bind_framebuffer(None)),
            Self::UseQuery(name) => with_timer(|timer| timer.give_up(argument(name) as u32)),
            Self::Label if argument(0) == QUERY.into() => with_timer(|timer| timer.give_up(argument(1) as u32)),
            Self::DeleteQueries => with_timer(|timer| {
                let bytes = usize::try_from(argument(0)).map_or(0, |count| count.min(MAX_NAMES) * 4);
                let names = Checked::ALWAYS.bytes(argument(1) as usize, bytes).unwrap_or_default();
                names.as_chunks().0.iter().for_each(|&name| timer.give_up(u32::from_ne_bytes(name)));
            }),
            Self::PushGroup => graphics::begin_range(&call.label().unwrap_or_default()),
            _ => {}
        }
    }

    #[inline]
    pub fn draws(self) -> bool {
        matches!(self, Self::Draw(_) | Self::Begin)
    }

    /// Once the entry is recorded, since the work belongs to this call.
    pub fn begin_drawing(self, call: &Call) {
        let span = if let Self::Draw(span) = self { span } else { Span::Draw };
        with_timer(|timer| timer.will_draw(span, call.plan.function.name));
        super::replayed::will_draw();
    }

    /// Once the return is recorded. Gives the result that the program gets.
    #[inline]
    pub fn after(self, call: &Call, result: u64) -> u64 {
        let argument = |position: u8| call.arguments[usize::from(position)];
        match self {
            Self::GetProcAddress if result != 0 => {
                // SAFETY: the driver has read the name.
                let function = unsafe { lookup::index_of(argument(0) as *const _) };
                return function.map_or(result, |function| routes::hand_out(function, result as usize) as u64);
            }
            Self::CreateContext => context::has_created(result),
            Self::MakeCurrent(context) if result != 0 => context::has_switched(call, context.map_or(0, argument)),
            Self::Present if call.plan.fails_with_zero && result == 0 => {}
            Self::Present => {
                with_timer(|timer| timer.collect());
                frames::has_presented(GL);
            }
            Self::Finish => with_timer(|timer| timer.has_finished()),
            Self::Draw(_) if graphics::detail() == Detail::Draws => with_timer(|timer| timer.has_drawn()),
            Self::Begin | Self::End => with_timer(|timer| timer.set_in_primitive(self == Self::Begin)),
            Self::NewList if argument(0) == 0 || !LIST_MODES.contains(&argument(1)) => {}
            Self::NewList | Self::EndList => with_timer(|timer| timer.set_in_list(self == Self::NewList)),
            Self::UseProgram | Self::Label => with_timer(|timer| timer.forget_program(self == Self::UseProgram)),
            Self::Get if argument(0) == GPU_DISJOINT.into() => with_timer(|timer| timer.share_disjoint(call)),
            Self::PopGroup => graphics::end_range(),
            Self::Mark => _ = call.label().map(|label| graphics::mark(&label)),
            _ => {}
        }
        result
    }
}

impl Call<'_> {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.plan.function.parameters.iter().position(|parameter| parameter.name == name)
    }

    pub fn named(&self, name: &str) -> Option<u64> {
        self.plan.function.argument(name, self.arguments)
    }

    /// `None` if the argument is negative.
    pub fn count(&self, position: usize) -> Option<u64> {
        (self.arguments[position] as i64).try_into().ok()
    }

    /// The text in its last parameter.
    fn label(&self) -> Option<Vec<u8>> {
        let parameters = self.plan.function.parameters;
        let Target::SizedText { length, least } = parameters.last()?.target else { return None };
        let (memory, address) = (context::memory(), self.arguments[parameters.len() - 1] as usize);
        let length = usize::try_from(self.arguments[length] as i64).ok().filter(|&length| length >= least.into());
        let length = length.or_else(|| memory.text_length(address, MAX_LABEL_BYTES))?;
        Some(memory.bytes(address, length.min(MAX_LABEL_BYTES))?.into_owned())
    }
}
