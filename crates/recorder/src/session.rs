//! The course of `record`: set up, start the command, and serve it until it and its traced descendants have ended.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use gpuscope_ring::{ADDRESS_VARIABLE, Clock, Settings, State};
use gpuscope_system::processes::Subject;
use gpuscope_trace::Process;

use crate::callgrind::Callgrind;
use crate::capture::{Capture, Ring};
use crate::inject::Probe;
use crate::journal::Journal;
use crate::launch::{self, Child, Signals};
use crate::output::{Names, Output};
use crate::rewriting::Rewriting;
use crate::sampling::Sampling;
use crate::system::Opened;
use crate::{Api, Destination, Error, Exit, Options, Outcome, Progress, host, vulkan_layer};

/// How long we wait for the command's survivors before saying so.
const QUIET_WAIT: Duration = Duration::from_secs(1);

pub fn record(options: &Options, mut progress: impl FnMut(Progress)) -> Result<Outcome, Error> {
    let callgrind = options.callgrind.then(Callgrind::find).transpose()?;
    let command = callgrind.as_ref().map_or_else(|| options.command.clone(), |tool| tool.wrap(&options.command));
    let has_probe = !options.apis.is_empty();
    if has_probe && std::env::var_os(ADDRESS_VARIABLE).is_some() {
        progress(Progress::Nested);
    }
    let signals = Signals::hold().map_err(failed("start a helper process"))?;
    let system = options.system.then(|| open_system(&mut progress));
    if has_probe {
        open_up().map_err(io::Error::from).map_err(failed("give up this program's file capabilities"))?;
    }
    if options.wait_for_all {
        launch::adopt_orphans().map_err(failed("adopt the command's descendants"))?;
    }
    let clock = Clock::fastest_trusted();
    let mut ring = Ring::new(clock).map_err(failed("create the shared memory"))?;
    let frames = options.frames.clone().unwrap_or(0..=u64::MAX).into_inner().into();
    let Options { detail, call_sites, hash_transfers, replayable, .. } = *options;
    ring.set_settings(Settings {
        frames,
        detail,
        callgrind: options.callgrind,
        call_sites,
        hash_transfers,
        replayable,
    });
    let mailbox = options.instrument.as_ref().map(|settings| ring.open_mailbox(settings.timeout));
    let mailbox = mailbox.transpose().map_err(failed("create the shared memory"))?;
    let probe = has_probe.then(|| Probe::unpack(options.probe)).transpose()?;
    let mut environment = probe.as_ref().map(|probe| probe.environment(ring.address(), options)).unwrap_or_default();
    let manifest = probe.as_ref().filter(|_| options.apis.contains(&Api::Vulkan)).and_then(|probe| {
        let lack =
            |error| format!("Vulkan is not recorded: its layer's manifest cannot be written ({error}). Set TMPDIR.");
        probe.vulkan_manifest().map_err(|error| progress(Progress::Lacking(&lack(error)))).ok()
    });
    if has_probe {
        environment.extend(vulkan_layer::environment(manifest.as_ref()));
    }
    let mut child = Child::fork(&command, &environment, &signals).map_err(failed("start a process"))?;

    let rewriting =
        options.instrument.as_ref().zip(mailbox).map(|(settings, mailbox)| Rewriting::start(settings, mailbox));
    let rewriting = rewriting.transpose().map_err(failed("start a thread"))?;
    let pid = child.pid().as_raw_pid() as u32;
    let (output, journal) = create_file(options, pid)?;
    let (path, system) = (output.path.clone(), system.map(Opened::start));
    let sampling = Sampling::open(options, Subject::Starting(pid), &mut progress);
    let mut capture = Capture::begin(options, &mut ring, clock, journal, Some(command_row(options, pid)), system);
    capture.add_sampling(sampling);
    capture.add_rewriting(rewriting);
    // The first step switches recording on, and leaves a readable file whatever happens next.
    capture.step().map_err(|source| Error::CannotCreate { path: path.clone(), source })?;
    child.start().map_err(|source| Error::Launch { program: command[0].clone(), source })?;

    let mut family = Family { options, signals, child, ended: None, interrupted: false };
    let totals = output.keep().and_then(|()| family.serve(&mut capture, &mut progress)).and_then(|()| capture.finish());
    ring.set_state(State::Stopped);
    let recording = conclude(totals, path, &mut progress);
    let exit = family.outlive();
    callgrind.into_iter().for_each(|callgrind| progress(Progress::Profiled(callgrind.profiles())));
    Ok(Outcome { exit, recording })
}

pub fn failed(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |source| Error::System { action, source }
}

/// What cannot be had is said at once, since the recording may be long.
pub fn open_system(progress: &mut impl FnMut(Progress)) -> Opened {
    let opened = Opened::new();
    opened.remarks.iter().for_each(|remark| progress(Progress::Lacking(&remark.note(0, 1).message)));
    opened
}

pub fn create_file(options: &Options, pid: u32) -> Result<(Output, Journal), Error> {
    let host = host::describe();
    let names = Names { host: &host.name, pid, rank: host::rank() };
    let (output, file) = match &options.output {
        Destination::NamedAfter(program) => Output::named_after(program, &names)?,
        Destination::Pattern { pattern, force } => Output::from_pattern(pattern, &names, *force)?,
    };
    let mut journal = Journal::new(file).map_err(|source| Error::CannotCreate { path: output.path.clone(), source })?;
    journal.writer.define(&host);
    Ok((output, journal))
}

/// The probe reaches the ring through our `/proc` entry, which is closed if our file has capabilities or is unreadable.
fn open_up() -> rustix::io::Result<()> {
    use rustix::process::{
        DumpableBehavior, dumpable_behavior, getegid, geteuid, getgid, getuid, set_dumpable_behavior,
    };
    use rustix::thread::{CapabilitySets, capabilities, set_capabilities};
    if dumpable_behavior()? == DumpableBehavior::Dumpable || (getuid(), getgid()) != (geteuid(), getegid()) {
        return Ok(());
    }
    if !getuid().is_root() {
        // Only those that came from our parent stay.
        let held = capabilities(None)?;
        let kept = held.permitted & held.inheritable;
        set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, ..held })?;
    }
    set_dumpable_behavior(DumpableBehavior::Dumpable)
}

fn command_row(options: &Options, pid: u32) -> Process {
    let words = options.command.iter().map(|word| word.to_string_lossy().into_owned());
    Process {
        host: Some(0),
        pid: Some(pid),
        parent_pid: Some(std::process::id()),
        command: Some(options.title.clone().unwrap_or_else(|| words.collect())),
        job: host::job(),
        rank: host::rank(),
        ..Process::default()
    }
}

pub fn conclude(
    totals: io::Result<crate::Totals>,
    path: PathBuf,
    progress: &mut impl FnMut(Progress),
) -> Option<PathBuf> {
    match totals {
        Ok(totals) => {
            progress(Progress::Finished(&path, &totals));
            Some(path)
        }
        Err(source) => {
            progress(Progress::Failed(&Error::CannotWrite { path, source }));
            None
        }
    }
}

/// The command and its descendants.
struct Family<'a> {
    options: &'a Options,
    signals: Signals,
    child: Child,
    ended: Option<Instant>,
    /// The user has asked us to stop waiting for the command's survivors.
    interrupted: bool,
}

impl Family<'_> {
    /// Drains the ring until nobody is left to write, or the recording's time is up.
    fn serve(&mut self, capture: &mut Capture, progress: &mut impl FnMut(Progress)) -> io::Result<()> {
        let mut has_told = false;
        while let Some(pause) = capture.step()? {
            self.wait(pause);
            let Some(exit) = self.child.exit else { continue };
            let ended = *self.ended.get_or_insert_with(|| {
                capture.command_ended(exit);
                Instant::now()
            });
            if !capture.has_members() && !self.awaits_descendants() {
                break;
            }
            if self.interrupted {
                capture.note_interruption();
                break;
            }
            if ended.elapsed() > QUIET_WAIT && !std::mem::replace(&mut has_told, true) {
                progress(Progress::Waiting(capture.pids()));
            }
        }
        Ok(())
    }

    /// With the file finished, waits for what is left of the command.
    fn outlive(mut self) -> Exit {
        loop {
            match self.child.exit {
                Some(exit) if self.interrupted || !self.awaits_descendants() => return exit,
                _ => self.wait(Duration::from_secs(1)),
            }
        }
    }

    fn awaits_descendants(&self) -> bool {
        self.options.wait_for_all && self.child.has_living_kin
    }

    fn wait(&mut self, timeout: Duration) {
        match (self.signals.wait(timeout), self.child.exit) {
            (Some(signal), None) => signal.pass_to(self.child.pid()),
            (Some(signal), Some(_)) => self.interrupted |= signal.asks_to_stop(),
            (None, _) => {}
        }
        self.child.reap(drop);
    }
}
