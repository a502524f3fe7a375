//! Times each draw of one context and counts its pixels, for the recorder of `replay --profile`.

use std::time::Instant;

use gpuscope_api::gl::sizes::{QUERY_BUFFER_BINDING, State};
use gpuscope_trace::DrawKeys;

use super::Context;
use crate::driver::{Gl, Probe};
use crate::registry::Object;

const TIMESTAMP: u32 = 0x8e28;
const SAMPLES_PASSED: u32 = 0x8914;
/// These count the same, so only one can be in use.
const ANY_SAMPLES_PASSED: [(u32, [u8; 2]); 2] = [(0x8c2f, [3, 3]), (0x8d6a, [4, 3])];
const QUERY_BUFFER: u32 = 0x9192;
const GPU_DISJOINT: u32 = 0x8fbb;
/// It bounds the queries in use.
const MAX_WAITING: usize = 2048;

pub struct Draw {
    pub call: u64,
    pub frame: u64,
    pub function: &'static str,
    pub is_dispatch: bool,
    /// Its recorded name, which is 0 for the fixed functions, and the call that made it. A clear or a copy has none.
    pub program: Option<(u64, Option<u64>)>,
}

#[derive(Clone, Copy)]
enum Start {
    Asked(u32),
    Known(u64),
}

struct Measured {
    draw: Draw,
    ticket: Option<u64>,
    /// With the query for its end.
    stamps: Option<(Start, u32)>,
    /// The query, and the samples in a pixel.
    samples: Option<(u32, u64)>,
    cpu_ns: u64,
}

pub struct Timer {
    probe: Probe,
    has_stamps: bool,
    /// Its stamps are wrong unless each is sent off at once, and it shades vertices within the call. So there a draw
    /// begins on an idle device, at a reading of its clock.
    is_llvmpipe: bool,
    open: Option<(Measured, Instant)>,
    waiting: Vec<Measured>,
    /// Queries for stamps, and for samples.
    idle: [Vec<u32>; 2],
}

impl Timer {
    pub fn new(probe: Probe, gl: &Gl) -> Self {
        let has_stamps = gl.has("glQueryCounter") && gl.ask::<i32, 2>("glGetQueryiv", [TIMESTAMP, 0x8864])[0] > 0;
        if !gl.features.is_gl([1, 5]) {
            probe.note(&format!("{} cannot count the pixels of a draw", gl.features));
        }
        let is_llvmpipe = gl.renderer.contains("llvmpipe");
        Self { probe, has_stamps, is_llvmpipe, open: None, waiting: Vec::new(), idle: Default::default() }
    }

    fn query(&mut self, context: &Context, kind: usize) -> u32 {
        self.idle[kind].pop().unwrap_or_else(|| {
            let name = context.gl().ask("glGenQueries", [1])[0];
            context.group.names.borrow_mut().reserve(Object::Query, context.id, u64::from(name));
            name
        })
    }

    /// Just before the call.
    pub fn begin(&mut self, context: &Context, draw: Draw) {
        let gl = context.gl();
        if self.waiting.len() >= MAX_WAITING {
            self.collect(gl);
        }
        if self.is_llvmpipe {
            gl.set("glFinish", []);
        }
        let has_pixels = draw.program.is_some() && !draw.is_dispatch && gl.features.is_gl([1, 5]);
        let samples =
            (has_pixels && self.may_count(gl)).then(|| (self.query(context, 1), gl.get(0x80a9).max(1) as u64));
        samples.inspect(|&(query, _)| _ = gl.set("glBeginQuery", [SAMPLES_PASSED, query]));
        let stamps = self.has_stamps.then(|| {
            let (end, start) = (self.query(context, 0), (!self.is_llvmpipe).then(|| self.query(context, 0)));
            start.inspect(|&start| _ = gl.set("glQueryCounter", [start, TIMESTAMP]));
            (start.map_or_else(|| Start::Known(gl.ask("glGetInteger64v", [TIMESTAMP])[0]), Start::Asked), end)
        });
        self.probe.announce(context.egl.handle());
        self.open = Some((Measured { draw, ticket: None, stamps, samples, cpu_ns: 0 }, Instant::now()));
    }

    fn may_count(&self, gl: &Gl) -> bool {
        let others = ANY_SAMPLES_PASSED.iter().filter(|other| gl.features.is_gl(other.1)).map(|other| other.0);
        let is_free =
            others.chain([SAMPLES_PASSED]).all(|target| gl.ask::<u32, 2>("glGetQueryiv", [target, 0x8865])[0] == 0);
        if !is_free {
            self.probe.note("draws within the program's own occlusion queries have no count of pixels");
        }
        is_free
    }

    /// Just after it, or after its `glEnd`.
    pub fn end(&mut self, gl: &Gl) {
        let Some((measured, began)) = self.open.take() else { return };
        let (cpu_ns, ticket) = (began.elapsed().as_nanos() as u64, measured.ticket.or_else(|| self.probe.ticket()));
        measured.samples.inspect(|_| _ = gl.set("glEndQuery", [SAMPLES_PASSED]));
        measured.stamps.inspect(|&(_, end)| _ = gl.set("glQueryCounter", [end, TIMESTAMP]));
        if self.is_llvmpipe {
            gl.set("glFlush", []);
        }
        self.waiting.push(Measured { cpu_ns, ticket, ..measured });
    }

    /// After `glBegin`. Another context's draw may come before the end of this one.
    pub fn pause(&mut self) {
        self.open.iter_mut().for_each(|(measured, _)| measured.ticket = measured.ticket.or(self.probe.ticket()));
    }

    /// It waits for the results. The recorder drops those that are impossible.
    pub fn collect(&mut self, gl: &Gl) {
        if self.waiting.is_empty() {
            return;
        }
        let buffer = Some(gl.integer(QUERY_BUFFER_BINDING) as u32).filter(|&buffer| buffer != 0);
        buffer.inspect(|_| _ = gl.set("glBindBuffer", [QUERY_BUFFER, 0]));
        let mut result = |kind: usize, query: u32| {
            self.idle[kind].push(query);
            match gl.has("glGetQueryObjectui64v") {
                true => gl.ask("glGetQueryObjectui64v", [query, 0x8866])[0],
                false => u64::from(gl.ask::<u32, 2>("glGetQueryObjectuiv", [query, 0x8866])[0]),
            }
        };
        let read = |Measured { stamps, samples, .. }: &Measured| {
            let times = stamps.map(|(start, end)| match start {
                Start::Asked(start) => [start, end].map(|query| result(0, query)),
                Start::Known(start) => [start, result(0, end)],
            });
            (times, samples.map(|(query, each)| result(1, query).div_ceil(each)))
        };
        let results = Vec::from_iter(self.waiting.iter().map(read));
        buffer.inspect(|&buffer| _ = gl.set("glBindBuffer", [QUERY_BUFFER, buffer]));
        let is_upset = gl.features.has("GL_EXT_disjoint_timer_query") && gl.get(GPU_DISJOINT) != 0;
        if is_upset {
            self.probe.note("a GL driver said that its clock was upset, so some draws have no GPU times");
        }
        for (Measured { draw, ticket, cpu_ns, .. }, (times, pixels)) in self.waiting.drain(..).zip(results) {
            let (program, program_call) = draw.program.unzip();
            let name = match program {
                Some(program @ 1..) => format!("{} (program {program})", draw.function),
                _ => draw.function.into(),
            };
            let figures = [
                (DrawKeys::CALL, Some(draw.call)),
                (DrawKeys::FRAME, Some(draw.frame)),
                (DrawKeys::PROGRAM, program),
                (DrawKeys::PROGRAM_CALL, program_call.flatten()),
                (DrawKeys::CPU_NS, Some(cpu_ns)),
                (DrawKeys::PIXELS, pixels),
            ];
            ticket.inspect(|&ticket| {
                self.probe.report(ticket, draw.is_dispatch, &name, times.filter(|_| !is_upset), &figures)
            });
        }
    }
}
