//! Goes through the calls, frame by frame.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

use gpuscope_api::gl;
use gpuscope_trace::{Blobs, Call, CallFlags};
use rustc_hash::FxHashMap;

use crate::call::{Caller, Plan};
use crate::driver::complaints;
use crate::error::{Checked, Error, fault};
use crate::log::Log;
use crate::snapshots::Snapshots;
use crate::source::stream::{self, Decoded};
use crate::source::{Recorded, Subject, is_gl};
use crate::watch::{self, Position};
use crate::window::{Bindings, Sizing, Windows};
use crate::{Event, Options, Outcome};

/// So many blocks of a loop stay decoded.
const MAX_KEPT_BLOCKS: usize = 8;

pub struct Player<'a> {
    options: &'a Options,
    subject: &'a Subject<'a>,
    plans: &'a FxHashMap<u32, Plan>,
    caller: Caller<'a>,
    snapshots: Snapshots<'a>,
    log: Log<'a>,
    outcome: Outcome,
    /// The one in progress.
    frame: u64,
    /// The last to play. Calls after the recording's last frame are made only if no frames were chosen.
    last_frame: u64,
    /// Of the calls after which the chosen frames begin: their block, row and contexts.
    start: Option<(usize, usize, Bindings)>,
    is_first_pass: bool,
    /// Since when time counts.
    since: Instant,
}

pub fn plans(subject: &Subject) -> FxHashMap<u32, Plan> {
    let functions = subject.reader.definitions().functions.values().filter(|function| is_gl(function));
    functions.map(|function| (function.id, Plan::new(function))).collect()
}

impl<'a> Player<'a> {
    pub fn new(
        options: &'a Options,
        subject: &'a Subject<'a>,
        plans: &'a FxHashMap<u32, Plan>,
        windows: Windows,
        tell: &'a mut dyn FnMut(Event),
    ) -> Result<Self, Error> {
        Ok(Self {
            caller: Caller::new(windows, Blobs::new(subject.reader), plans.values()),
            snapshots: Snapshots::new(options)?,
            log: Log::new(tell),
            outcome: Outcome::default(),
            frame: 0,
            last_frame: *options.frames.end(),
            start: (*options.frames.start() == 0).then(Default::default),
            is_first_pass: true,
            since: Instant::now(),
            options,
            subject,
            plans,
        })
    }

    pub fn run(mut self) -> Result<Outcome, Error> {
        let played = self.play_all();
        self.caller.windows.finish();
        self.hear_driver();
        self.caller.windows.release();
        played?;
        let (wanted, count) = (*self.options.frames.start(), self.frame);
        let needs_frames = wanted > 0 || self.last_frame < u64::MAX || self.options.compare.is_some();
        if self.outcome.frames == 0 && needs_frames {
            return Err(Error::NoSuchFrame { wanted, count });
        }
        let renderer = self.caller.windows.renderer.take();
        // Destroying what the program left would only take time.
        std::mem::forget(self.caller.windows);
        Ok(Outcome {
            renderer,
            comparison: self.snapshots.finish(),
            skipped: self.log.skipped,
            untold: self.log.untold,
            ..self.outcome
        })
    }

    fn play_all(&mut self) -> Result<(), Error> {
        if self.options.passes > 1 {
            // What follows the last frame destroys what the next pass needs.
            self.last_frame = self.last_frame.min(self.count_frames().saturating_sub(1));
        }
        let mut kept = Vec::new();
        self.begin_frame(0);
        self.play_from(0, 0, &mut kept)?;
        let Some((block, row, bindings)) = self.start.take().filter(|_| self.outcome.frames > 0) else { return Ok(()) };
        self.is_first_pass = false;
        for _ in 1..self.options.passes {
            self.begin_frame(*self.options.frames.start());
            self.caller.windows.restore(&bindings);
            self.play_from(block, row, &mut kept)?;
        }
        Ok(())
    }

    fn begin_frame(&mut self, frame: u64) {
        self.frame = frame;
        self.caller.frame = Some(frame).filter(|frame| self.options.frames.contains(frame));
        self.caller.watches_windows = self.caller.frame.is_some() && self.is_first_pass && self.snapshots.are_wanted();
    }

    /// A swap that never returned ends a frame for apitrace, but not for our recorder.
    fn has_no_effect(&self, call: &Call, plan: &Plan) -> bool {
        let counts = || matches!(plan, Plan::Present(..)) && self.subject.is_imported();
        call.flags.contains(CallFlags::FAILED) || call.flags.contains(CallFlags::UNFINISHED) && !counts()
    }

    fn count_frames(&self) -> u64 {
        let reader = self.subject.reader;
        let ends_frame = |call: &Call| {
            let plan = self.plans.get(&call.function).filter(|plan| matches!(plan, Plan::Present(..)));
            plan.is_some_and(|plan| self.subject.threads.contains(&call.thread) && !self.has_no_effect(call, plan))
        };
        reader.blocks_of::<Call>().flat_map(|block| reader.rows::<Call>(block)).filter(ends_frame).count() as u64
    }

    /// `kept` has the blocks from `first` on that a pass before has left, and gets those of the chosen frames.
    fn play_from(&mut self, first: usize, mut row: usize, kept: &mut Vec<Decoded>) -> Result<(), Error> {
        for block in kept.iter() {
            if self.play_block(block, std::mem::take(&mut row))?.is_break() {
                return Ok(());
            }
        }
        std::thread::scope(|scope| {
            for block in stream::from(scope, self.subject.reader, first + kept.len()) {
                let flow = self.play_block(&block, std::mem::take(&mut row))?;
                if self.options.passes > 1 && self.start.is_some() && kept.len() < MAX_KEPT_BLOCKS {
                    kept.push(block);
                }
                if flow.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn play_block(&mut self, block: &Decoded, first_row: usize) -> Result<ControlFlow<()>, Error> {
        let (position, plans) = (watch::position(), self.plans);
        let mut thread = None;
        for (row, call) in block.calls.iter().enumerate().skip(first_row) {
            if thread != Some(call.thread) && !self.subject.threads.contains(&call.thread) {
                continue;
            }
            thread = Some(call.thread);
            let made = match plans.get(&call.function) {
                None | Some(Plan::Ignore) => continue,
                Some(Plan::Gl(plan)) => {
                    position.set(call.id, plan.index);
                    self.caller.call(plan, call, &block.arguments, row)
                }
                Some(&Plan::Refuse(reason)) => Err(fault!("{reason}")),
                Some(Plan::Copy) => {
                    position.set(call.id, Position::COPY);
                    Recorded::new(&block.arguments, row, 3).and_then(|recorded| self.caller.copy(&recorded))
                }
                Some(plan) if self.has_no_effect(call, plan) => continue,
                Some(&Plan::Window(function, operation)) => {
                    position.set(call.id, function);
                    match self.emulate(function, operation, call, block, row) {
                        Err(fault) if operation.is_essential() => {
                            return Err(Error::Call { call: call.id, function: gl::name(function).into(), fault });
                        }
                        made => made,
                    }
                }
                Some(&Plan::Present(function, fails_with_zero)) => {
                    let words = block.arguments.encoded(row).0;
                    let parameters = gl::function(function).map_or(0, |function| function.parameters.len());
                    if fails_with_zero && words.get(parameters) == Some(&0) {
                        continue;
                    }
                    position.set(call.id, function);
                    if self.end_frame(call, words.get(1).copied(), (block.index, row + 1))?.is_break() {
                        return Ok(Break(()));
                    }
                    Ok(())
                }
            };
            if made.is_err() || complaints::has_any() || !self.caller.remarks.is_empty() {
                self.report(call, made);
            }
        }
        Ok(Continue(()))
    }

    fn emulate(
        &mut self,
        function: usize,
        operation: crate::window::Operation,
        call: &Call,
        block: &Decoded,
        row: usize,
    ) -> Checked<()> {
        let function = gl::function(function).expect("a plan names a function");
        let recorded = Recorded::new(&block.arguments, row, function.parameters.len())?;
        if function.status == gpuscope_api::Status::NullResult && recorded.result() == Some(0) {
            return Ok(());
        }
        self.caller.windows.emulate(operation, call.thread, &recorded, call.flags.contains(CallFlags::MADE_UP))
    }

    #[cold]
    fn report(&mut self, call: &Call, made: Checked<()>) {
        let function = self.subject.reader.definitions().functions.get(&call.function).map_or("", |known| &known.name);
        self.hear_driver();
        for remark in std::mem::take(&mut self.caller.remarks) {
            self.log.warn(call.id, function, &remark.0);
        }
        // The data of a call that never returned may not have been recorded.
        if let Err(fault) = made
            && !call.flags.contains(CallFlags::UNFINISHED)
        {
            self.log.skip(call.id, function, &fault);
        }
    }

    fn hear_driver(&mut self) {
        for complaints::Complaint { call: (call, function), message } in complaints::take() {
            self.log.warn(call, function, &format!("the driver says: {message}"));
        }
    }

    /// `next` is the block and row of the call after.
    fn end_frame(&mut self, call: &Call, surface: Option<u64>, next: (usize, usize)) -> Result<ControlFlow<()>, Error> {
        let (frame, first) = (self.frame, *self.options.frames.start());
        let takes_snapshot = frame >= first && self.is_first_pass && self.snapshots.are_wanted();
        self.begin_frame(frame + 1);
        self.caller.windows.present(call.thread);
        // Time is taken only when the device is idle. Otherwise frames are left to overlap, as they do in a program.
        if takes_snapshot || frame + 1 == first || frame == self.last_frame {
            self.caller.windows.finish();
        }
        let elapsed = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        self.outcome.elapsed += if frame >= first { elapsed } else { Duration::ZERO };
        self.outcome.frames += u64::from(frame >= first);
        if frame + 1 == first {
            self.start = Some((next.0, next.1, self.caller.windows.bindings()));
        }
        if takes_snapshot {
            self.take_snapshot(frame, call, surface)?;
            self.since = Instant::now();
        }
        Ok(if frame == self.last_frame { Break(()) } else { Continue(()) })
    }

    fn take_snapshot(&mut self, frame: u64, call: &Call, surface: Option<u64>) -> Result<(), Error> {
        let read = self.caller.windows.read(call.thread, surface);
        self.caller.remarks.extend(match &read {
            Ok((_, Sizing::Unknown)) => Some(fault!("the recording does not tell the window's size")),
            Ok(_) => None,
            Err(fault) => Some(fault!("there is no snapshot of its frame: {fault}")),
        });
        let difference = self.snapshots.take(frame, read.as_ref().ok().map(|(image, _)| image))?;
        difference.inspect(|difference| self.log.tell(Event::Differs(difference)));
        Ok(())
    }
}
