//! One recording in progress: it drains the ring into the file, and keeps the times when recording is on.

use std::io;
use std::time::{Duration, SystemTime};

use gpuscope_ring::{Clock, Consumer, State, monotonic_ns};
use gpuscope_trace::{ClockSnapshot, Excerpt, Note, Process, Recording, Window};

use crate::clock::{HostClock, Reading};
use crate::diagnose::{self, Evidence};
use crate::journal::Journal;
use crate::launch::Exit;
use crate::remark::Remark;
use crate::rewriting::Rewriting;
use crate::sampling::Sampling;
use crate::system::System;
use crate::transcribe::{Schedule, Transcriber};
use crate::{Options, offload};

/// The clocks are read once a pass, and readings closer than this would give a noisy rate.
const SHORTEST_PASS: Duration = Duration::from_millis(1);
/// Well within the time that the fastest program needs to fill the ring.
const IDLE_PASS: Duration = Duration::from_millis(4);
/// A pass that reads this many words is followed by another at once.
const BUSY_WORDS: usize = 1 << 17;
const FLUSH_NS: u64 = 500_000_000;
const SNAPSHOT_NS: u64 = 10_000_000_000;
const ROLL_CALL_NS: u64 = 20_000_000;
/// After `--duration`, how long work that is still in flight gets to report.
const GRACE_NS: u64 = 500_000_000;

pub type Ring = Consumer<Transcriber>;

/// What a finished recording holds.
#[derive(Debug)]
pub struct Totals {
    pub calls: u64,
    pub commands: u64,
    pub ranges: u64,
    pub marks: u64,
    /// With `--system`, how many jobs and readings.
    pub system: Option<[u64; 2]>,
    /// If sampling was on.
    pub samples: Option<u64>,
    /// With `--instrument`, how many launches ran a twin.
    pub instrumented: Option<u64>,
    pub bytes: u64,
    pub notes: Vec<Note>,
}

pub struct Capture<'a> {
    options: &'a Options,
    ring: &'a mut Ring,
    clock: Clock,
    transcriber: Transcriber,
    /// Until its time is up.
    system: Option<System>,
    system_totals: Option<[u64; 2]>,
    sampling: Option<Sampling>,
    recording: Recording,
    window: Option<Window>,
    next_flush: u64,
    next_snapshot: u64,
    next_roll_call: u64,
}

impl<'a> Capture<'a> {
    pub fn begin(
        options: &'a Options,
        ring: &'a mut Ring,
        clock: Clock,
        mut journal: Journal,
        command: Option<Process>,
        system: Option<System>,
    ) -> Self {
        let first = Reading::take(clock);
        let recording = Recording {
            id: 0,
            start: first.ns,
            end: None,
            producer: concat!("gpuscope ", env!("CARGO_PKG_VERSION")).into(),
            command: command.as_ref().and_then(|command| command.command.clone()),
        };
        journal.writer.define(&recording);
        let mut command = command.map(|command| Process { start: Some(first.ns), ..command });
        if let Some(command) = command.as_mut().filter(|_| options.replayable) {
            command.set_property(Process::REPLAYABLE, "gl");
        }
        let transcriber =
            Transcriber::new(journal, HostClock::new(first), command, Schedule::new(options.frames.clone()));
        let (next_flush, next_snapshot, next_roll_call) = (0, 0, 0);
        let (system_totals, window) = (None, None);
        Self {
            options,
            ring,
            clock,
            transcriber,
            system,
            system_totals,
            sampling: None,
            recording,
            window,
            next_flush,
            next_snapshot,
            next_roll_call,
        }
    }

    /// Before the first step.
    pub fn add_sampling(&mut self, opened: Option<Result<Sampling, Remark>>) {
        self.sampling = opened.and_then(|opened| opened.map_err(|why| self.transcriber.journal.remark(why, 1)).ok());
        self.transcriber.processes.sampled.is_on = self.sampling.is_some();
    }

    pub fn add_rewriting(&mut self, rewriting: Option<Rewriting>) {
        self.transcriber.layouts.rewriting = rewriting;
    }

    /// Does whatever is due. Returns how long the next step can wait, or `None` once `--duration` or `--frames` is over.
    pub fn step(&mut self) -> io::Result<Option<Duration>> {
        let words = self.drain();
        self.system.iter_mut().for_each(|system| system.drain(&mut self.transcriber));
        self.sampling.iter_mut().for_each(|sampling| sampling.drain(&mut self.transcriber));
        self.transcriber.stacks.write_names(&mut self.transcriber.journal);
        let now = self.transcriber.clock.now().ns;
        if is_due(&mut self.next_roll_call, now, ROLL_CALL_NS) {
            self.retire_ended();
        }
        self.keep_schedule();
        if is_due(&mut self.next_snapshot, now, SNAPSHOT_NS) {
            self.snapshot_clocks();
        }
        if is_due(&mut self.next_flush, now, FLUSH_NS) || self.transcriber.journal.writer.error().is_some() {
            self.transcriber.journal.flush()?;
        }
        let closed = self.window.as_ref().and_then(|window| window.end).filter(|&end| end < now);
        if closed.is_some_and(|end| self.transcriber.is_settled() || now - end > GRACE_NS) {
            return Ok(None);
        }
        Ok(Some(if words >= BUSY_WORDS { Duration::ZERO } else { IDLE_PASS }))
    }

    pub fn command_ended(&mut self, exit: Exit) {
        self.transcriber.processes.command_ended(monotonic_ns(), exit);
    }

    /// Whether any process can still write.
    pub fn has_members(&self) -> bool {
        self.ring.has_members()
    }

    pub fn pids(&self) -> Vec<u32> {
        self.transcriber.processes.pids()
    }

    pub fn note_interruption(&mut self) {
        self.transcriber.journal.remark(Remark::StoppedWaiting, 1);
    }

    pub fn finish(mut self) -> io::Result<Totals> {
        self.ring.set_state(State::Stopped);
        self.retire_ended();
        self.finish_system();
        self.switch_sampling(false);
        let end = monotonic_ns();
        self.drain();
        self.retire(self.ring.processes(), None);
        self.close_window(end);
        let samples = self.sampling.take().map(|sampling| sampling.finish(&mut self.transcriber));
        std::mem::take(&mut self.transcriber.stacks).finish(&mut self.transcriber.journal);
        self.snapshot_clocks();
        let calls = self.transcriber.calls_entered - self.transcriber.calls_made_up;
        let Transcriber { mut journal, mut processes, devices, schedule, namer, mut layouts, .. } = self.transcriber;
        processes.define_exit(&mut journal);
        journal.remark(Remark::ThreadLimit { limit: self.ring.thread_limit() }, self.ring.events_lost());
        journal.remark(Remark::ProcessesLost, self.ring.processes_lost().into());
        journal.remark(Remark::EndedInDelay, (self.options.command.is_empty() && schedule.window().is_none()).into());
        journal.remark(Remark::UnderCallgrind, self.options.callgrind.into());
        layouts.take_news(&mut journal);
        let instrumented = self.options.instrument.as_ref().map(|_| layouts.instrumented);
        journal.remark(Remark::NothingChosen, (instrumented == Some(0) && layouts.fell_back == 0 && calls > 0).into());
        let has_other_source = self.options.system || self.options.sampling.is_some();
        let is_empty = calls + namer.ranges + namer.marks == 0;
        let mut obstacles = offload::obstacles(self.options, !is_empty);
        let is_prelude_only = self.options.replayable && schedule.window().is_none();
        if (is_empty || is_prelude_only) && processes.joined > 0 && schedule.frames.is_some() {
            journal.remark(Remark::FramesNotReached { presented: schedule.presented }, 1);
        } else if is_empty && !self.options.command.is_empty() && (!self.options.apis.is_empty() || !has_other_source) {
            let reasons = diagnose::reasons(&Evidence {
                program: &self.options.command[0],
                apis: &self.options.apis,
                probe_was_loaded: processes.joined > 0,
                obstacles: &std::mem::take(&mut obstacles),
                has_problem: journal.has_problem(),
                was_delayed: !self.options.delay.is_zero(),
                ended_first: self.options.duration.is_some() && !processes.has_command_ended(),
            });
            journal.remark(Remark::NothingTraced { reasons }, 1);
        }
        obstacles.into_iter().for_each(|obstacle| journal.remark(Remark::Untraced(obstacle), 1));
        journal.writer.define(&Recording { end: Some(end), ..self.recording });
        let notes = journal.notes();
        Ok(Totals {
            calls,
            commands: devices.commands,
            ranges: namer.ranges,
            marks: namer.marks,
            system: self.system_totals,
            samples,
            instrumented,
            bytes: journal.finish()?,
            notes,
        })
    }

    fn drain(&mut self) -> usize {
        let since_last = Duration::from_nanos(monotonic_ns() - self.transcriber.clock.now().ns);
        std::thread::sleep(SHORTEST_PASS.saturating_sub(since_last));
        let reading = Reading::take(self.clock);
        self.transcriber.clock.advance(reading);
        self.ring.drain(reading.ticks, &mut self.transcriber)
    }

    fn retire_ended(&mut self) {
        let ended = self.ring.ended_processes();
        if !ended.is_empty() {
            let end = monotonic_ns();
            self.drain();
            self.retire(ended, Some(end));
        }
    }

    fn retire(&mut self, members: Vec<u32>, end: Option<u64>) {
        for member in members {
            self.ring.retire(member, &mut self.transcriber);
            self.transcriber.retire(member, end);
        }
    }

    fn keep_schedule(&mut self) {
        let (now, options, schedule) = (monotonic_ns(), self.options, &mut self.transcriber.schedule);
        let has_lasted = |start: u64, span| now.checked_sub(start).is_some_and(|ns| Duration::from_nanos(ns) >= span);
        if schedule.times.start == u64::MAX && has_lasted(self.recording.start, options.delay) {
            schedule.times.start = if options.delay.is_zero() { self.recording.start } else { now };
            self.ring.set_state(State::Recording);
            self.system.iter_mut().for_each(|system| system.switch_on(&mut self.transcriber));
            self.switch_sampling(true);
        } else if schedule.times.end == u64::MAX
            && (schedule.is_over() || options.duration.is_some_and(|span| has_lasted(schedule.times.start, span)))
        {
            self.ring.set_state(State::Paused);
            self.switch_sampling(false);
            self.finish_system();
            self.close_window(monotonic_ns());
        }
        if let (None, Some(span)) = (&self.window, self.transcriber.schedule.window()) {
            self.define_window(span.start, None);
        }
    }

    fn switch_sampling(&self, is_on: bool) {
        self.sampling.iter().for_each(|sampling| sampling.switch(is_on));
    }

    fn finish_system(&mut self) {
        if let Some(system) = self.system.take() {
            self.system_totals = Some(system.finish(&mut self.transcriber));
        }
    }

    fn close_window(&mut self, end: u64) {
        let schedule = &mut self.transcriber.schedule;
        schedule.times.end = schedule.times.end.min(end);
        // A run that ended within its delay gets an empty window: with none, readers would take it all as watched.
        let span = schedule.window().unwrap_or(end..end);
        self.define_window(span.start, Some(span.end));
    }

    fn define_window(&mut self, start: u64, end: Option<u64>) {
        let (options, writer) = (self.options, &mut self.transcriber.journal.writer);
        writer.define(self.window.insert(Window { id: 0, start, end }));
        // The calls before it are there for a replay, and readers leave them out.
        let is_late = !options.delay.is_zero() || options.frames.as_ref().is_some_and(|frames| *frames.start() > 0);
        if options.replayable && is_late {
            writer.define(&Excerpt { start: Some(start), ..Excerpt::default() });
        }
    }

    fn snapshot_clocks(&mut self) {
        let (time, wall) = (monotonic_ns(), SystemTime::UNIX_EPOCH.elapsed());
        if let Some(unix_time) = wall.ok().and_then(|wall| wall.as_nanos().try_into().ok()) {
            self.transcriber.journal.writer.push(&ClockSnapshot { host: 0, time, unix_time });
        }
    }
}

fn is_due(next: &mut u64, now: u64, period: u64) -> bool {
    let due = now >= *next;
    if due {
        *next = now + period;
    }
    due
}
