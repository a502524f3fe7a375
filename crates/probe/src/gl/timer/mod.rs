//! Puts timestamps around one context's frames, passes and draws.

mod results;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gpuscope_ring::{Detail, Span};

use super::batch::{Batch, Part, Stamp};
use super::driver::{CURRENT_PROGRAM, DRAW_FRAMEBUFFER_BINDING, FRAMEBUFFER, GPU_DISJOINT, PROGRAM, State};
use super::queries::Queries;
use crate::{frames, graphics, process};

/// These bound the queries in use. A longer batch is split, and nothing is timed while so many batches wait.
const MAX_PARTS: usize = 16_384;
const MAX_WAITING: usize = 256;
/// Reading the device's clock can take a system call, or wait for the driver's thread.
const CALIBRATION_PERIOD: Duration = Duration::from_millis(250);

pub struct Timer {
    queue: u64,
    /// Its key and name, until the recorder is told.
    device: Option<[String; 2]>,
    state: State,
    queries: Option<Queries>,
    open: Option<Batch>,
    /// The parts of the open batch that have not ended.
    pass: Option<usize>,
    draw: Option<usize>,
    waiting: VecDeque<Batch>,
    calibrated: Option<Instant>,
    /// A context that never presents follows the process's frames: this is the one in which its batch began.
    follows_frame: Option<u64>,
    in_primitive: bool,
    in_list: bool,
    /// `None` once the program may have changed it. Until then it is not asked for, as the context may not have it.
    framebuffer: Option<u32>,
    program: Option<Option<Arc<str>>>,
    /// Reading the flag clears it, so the program and we each keep what the other saw.
    disjoint_for_program: bool,
    disjoint_for_us: bool,
}

impl Timer {
    pub fn new(queue: u64, device: [String; 2], state: State, queries: Option<Queries>) -> Self {
        let (open, pass, draw, waiting, calibrated) = Default::default();
        let [in_primitive, in_list, disjoint_for_program, disjoint_for_us] = [false; 4];
        let (device, follows_frame, framebuffer, program) = (Some(device), Some(0), Some(0), Some(None));
        Self {
            queue,
            device,
            state,
            queries,
            open,
            pass,
            draw,
            waiting,
            calibrated,
            follows_frame,
            in_primitive,
            in_list,
            framebuffer,
            program,
            disjoint_for_program,
            disjoint_for_us,
        }
    }

    /// A call of ours would be an error in `glBegin`, and would become part of a display list.
    fn may_call(&self) -> bool {
        !self.in_primitive && !self.in_list
    }

    #[inline]
    pub fn will_draw(&mut self, span: Span, function: &str) {
        let detail = graphics::detail();
        if !self.may_call() || detail == Detail::Nothing {
            return;
        }
        let is_stale = self.follows_frame.is_some_and(|frame| frame != frames::current());
        if self.open.as_ref().is_none_or(|open| is_stale || open.parts.len() >= MAX_PARTS) {
            self.begin_batch();
        }
        if detail >= Detail::Passes && self.open.is_some() {
            self.begin_parts(span, function, detail);
        }
    }

    fn begin_batch(&mut self) {
        if self.open.is_some() || self.waiting.len() >= MAX_WAITING {
            self.end_batch();
            self.collect();
        }
        if let Some([key, name]) = self.device.take() {
            graphics::define_queue(self.queue, &key, &name);
            if self.queries.is_none() {
                process::report_problem(&format!(
                    "a GL context on {name} has no timestamp queries, and so no GPU times"
                ));
            }
        }
        let Some(queries) = &self.queries else { return };
        if self.waiting.len() >= MAX_WAITING {
            return process::report_problem("a GL driver was so late with its GPU times that some were not asked for");
        }
        if self.calibrated.is_none() && queries.has_disjoint {
            self.disjoint_for_program |= self.state.integer(GPU_DISJOINT) != 0;
        }
        if self.calibrated.is_none_or(|time| time.elapsed() >= CALIBRATION_PERIOD) {
            graphics::calibrate(self.queue, || queries.now());
            self.calibrated = Some(Instant::now());
        }
        self.follows_frame = self.follows_frame.map(|_| frames::current());
        self.open = Some(Batch::submit(self.queue));
        self.begin(Span::Batch, 0, None);
    }

    fn begin_parts(&mut self, span: Span, function: &str, detail: Detail) {
        if span == Span::Dispatch {
            self.end_pass();
        } else if self.pass.is_none() {
            let bound = *self.framebuffer.get_or_insert_with(|| self.state.integer(DRAW_FRAMEBUFFER_BINDING));
            self.pass = self.begin(Span::Pass, 1, Some(self.state.name(FRAMEBUFFER, "framebuffer", bound).into()));
        }
        if detail == Detail::Draws {
            let program = self.program.get_or_insert_with(|| {
                let program = Some(self.state.integer(CURRENT_PROGRAM)).filter(|&program| program != 0);
                program.map(|program| self.state.name(PROGRAM, "program", program).into())
            });
            let has_shaders = !["glClear", "glBlit", "glGenerate"].iter().any(|prefix| function.starts_with(prefix));
            let name = program.as_ref().filter(|_| has_shaders).map(|program| format!("{function} ({program})").into());
            self.draw = self.begin(span, 1 + u32::from(self.pass.is_some()), name.or_else(|| Some(function.into())));
        }
    }

    fn stamp(&mut self) -> Stamp {
        self.queries.as_mut().and_then(Queries::stamp).map_or(Stamp::Missing, Stamp::Asked)
    }

    fn begin(&mut self, span: Span, depth: u32, name: Option<Arc<str>>) -> Option<usize> {
        let stamps = [self.stamp(), Stamp::Missing];
        let parts = &mut self.open.as_mut()?.parts;
        parts.push(Part { span, depth, name, stamps });
        Some(parts.len() - 1)
    }

    fn end(&mut self, part: Option<usize>) -> Option<()> {
        let (part, stamp) = (part?, self.stamp());
        self.open.as_mut()?.parts[part].stamps[1] = stamp;
        Some(())
    }

    pub fn has_drawn(&mut self) {
        if self.may_call() {
            let draw = self.draw.take();
            self.end(draw);
        }
    }

    fn end_pass(&mut self) {
        self.has_drawn();
        let pass = self.pass.take();
        self.end(pass);
    }

    pub fn end_batch(&mut self) {
        if self.may_call() && self.open.is_some() {
            self.end_pass();
            self.end(Some(0));
            self.waiting.extend(self.open.take());
        }
    }

    pub fn will_present(&mut self) {
        self.follows_frame = None;
        self.end_batch();
    }

    /// Without presents, this is the nearest thing to the end of a frame.
    pub fn will_finish(&mut self) {
        if self.follows_frame.is_some() {
            self.end_batch();
        }
    }

    pub fn has_finished(&mut self) {
        if self.follows_frame.is_some() {
            self.collect();
        }
    }

    /// `None` if it is not known which.
    pub fn will_bind_framebuffer(&mut self, framebuffer: Option<u32>) {
        if self.may_call() && (framebuffer.is_none() || framebuffer != self.framebuffer) {
            self.end_pass();
        }
        self.framebuffer =
            self.framebuffer.filter(|&bound| framebuffer == Some(bound) || framebuffer.is_none() && bound == 0);
    }

    pub fn forget_program(&mut self, is_replaced: bool) {
        self.program.take_if(|program| is_replaced || program.is_some());
    }

    pub fn set_in_primitive(&mut self, in_primitive: bool) {
        if self.in_list && !in_primitive && !self.in_primitive {
            self.stop();
        }
        self.in_primitive = in_primitive;
        self.has_drawn();
    }

    pub fn set_in_list(&mut self, in_list: bool) {
        if self.in_list && self.in_primitive {
            self.stop();
        }
        self.in_list = in_list;
    }

    /// Calling such a list begins or ends a primitive unseen, so no call of ours is safe any more.
    fn stop(&mut self) {
        process::report_problem("a display list holds half of a glBegin and glEnd pair, which ended GPU times");
        self.abandon();
        (self.queries, self.device) = (None, None);
    }
}
