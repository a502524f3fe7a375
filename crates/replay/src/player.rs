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
use crate::watch;
use crate::window::{Bindings, Operation, Sizing, Windows};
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
    /// The block and row of the call that ends the recording's last frame.
    last_swap: Option<(usize, usize)>,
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
            last_swap: None,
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
        let needs_frames =
            self.options.frames != (0..=u64::MAX) || self.options.passes > 1 || self.options.compare.is_some();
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
        self.last_swap = self.find_last_swap();
        self.since = Instant::now();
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
        let is_chosen = self.options.frames.contains(&frame);
        // A driver may compile a shader anew once its pixels are counted. That should happen before the recording is on.
        self.caller.frame = (is_chosen || frame + 1 == *self.options.frames.start()).then_some(frame);
        self.caller.watches_windows = is_chosen && self.is_first_pass && self.snapshots.are_wanted();
    }

    /// A swap that never returned ends a frame for apitrace, but not for our recorder.
    fn ends_frame(&self, block: &Decoded, row: usize) -> bool {
        let call = &block.calls[row];
        let Some(&Plan::Present(function, fails_with_zero)) = self.plans.get(&call.function) else { return false };
        let result =
            gl::function(function).and_then(|function| block.arguments.encoded(row).0.get(function.parameters.len()));
        let has_failed = call.flags.contains(CallFlags::FAILED) || fails_with_zero && result == Some(&0);
        let has_returned = !call.flags.contains(CallFlags::UNFINISHED) || self.subject.is_imported();
        self.subject.threads.contains(&call.thread) && has_returned && !has_failed
    }

    fn find_last_swap(&self) -> Option<(usize, usize)> {
        self.plans.values().find(|plan| matches!(plan, Plan::Present(..)))?;
        stream::backwards(self.subject.reader)
            .find_map(|block| Some((block.index, (0..block.calls.len()).rfind(|&row| self.ends_frame(&block, row))?)))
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
                    position.set(call.id, gl::MEMCPY);
                    Recorded::new(&block.arguments, row, 3).and_then(|recorded| self.caller.copy(&recorded))
                }
                Some(Plan::Window(..))
                    if call.flags.contains(CallFlags::FAILED) || call.flags.contains(CallFlags::UNFINISHED) =>
                {
                    continue;
                }
                Some(&Plan::Window(function, operation)) => {
                    position.set(call.id, function);
                    match self.emulate(function, operation, call, block, row) {
                        Err(fault) if operation.is_essential() => {
                            return Err(Error::Call { call: call.id, function: gl::name(function).into(), fault });
                        }
                        made => made,
                    }
                }
                Some(&Plan::Present(..)) if !self.ends_frame(block, row) => continue,
                Some(&Plan::Present(function, _)) => {
                    position.set(call.id, function);
                    if self.end_frame(block, row)?.is_break() {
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
        operation: Operation,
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

    fn end_frame(&mut self, block: &Decoded, row: usize) -> Result<ControlFlow<()>, Error> {
        let (call, frame, (first, last)) = (&block.calls[row], self.frame, self.options.frames.clone().into_inner());
        let is_last_swap = self.last_swap == Some((block.index, row));
        let takes_snapshot = frame >= first && self.is_first_pass && self.snapshots.are_wanted();
        self.begin_frame(frame + 1);
        self.caller.windows.present(call.thread);
        // Time is taken only when the device is idle. Otherwise frames are left to overlap, as they do in a program.
        if takes_snapshot || frame + 1 == first || frame == last || is_last_swap {
            self.caller.windows.finish();
        }
        let elapsed = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        self.outcome.elapsed += if frame >= first { elapsed } else { Duration::ZERO };
        self.outcome.frames += u64::from(frame >= first);
        if frame + 1 == first {
            self.start = Some((block.index, row + 1, self.caller.windows.bindings()));
        }
        if takes_snapshot {
            self.take_snapshot(frame, call, block.arguments.encoded(row).0.get(1).copied())?;
            self.since = Instant::now();
        }
        // What follows the last swap destroys what another pass needs.
        Ok(if frame == last || is_last_swap && self.options.passes > 1 { Break(()) } else { Continue(()) })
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
