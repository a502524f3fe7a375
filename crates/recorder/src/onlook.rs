//! `record` without a command: the system's data and a process's samples, until it ends, the time is up, or Ctrl-C.

use gpuscope_ring::Clock;
use gpuscope_system::Node;
use gpuscope_system::processes::{Running, Subject};
use gpuscope_trace::Process;

use crate::capture::{Capture, Ring};
use crate::launch::Signals;
use crate::sampling::Sampling;
use crate::session::{conclude, create_file, failed, open_system};
use crate::{Error, Exit, Options, Outcome, Progress};

pub fn record(options: &Options, mut progress: impl FnMut(Progress)) -> Result<Outcome, Error> {
    let running = options.pid.map(|pid| Running::find(&Node::root("/"), pid)).transpose()?;
    let mut signals = Signals::hold().map_err(failed("start a helper process"))?;
    let clock = Clock::fastest_trusted();
    // Nothing writes to it, but it paces the capture as for any other recording.
    let mut ring = Ring::new(clock).map_err(failed("create the shared memory"))?;
    let (output, journal) = create_file(options, options.pid.unwrap_or_else(std::process::id))?;
    let path = output.path.clone();
    let row = |process: &Running| Process {
        host: Some(0),
        pid: Some(process.pid),
        command: process.command_line(),
        ..Process::default()
    };
    let system = open_system(&mut progress).start();
    let sampling =
        running.as_ref().and_then(|process| Sampling::open(options, Subject::Running(process), &mut progress));
    let mut capture = Capture::begin(options, &mut ring, clock, journal, running.as_ref().map(row), Some(system));
    capture.add_sampling(sampling);
    capture.step().map_err(|source| Error::CannotCreate { path: path.clone(), source })?;
    progress(Progress::Watching(options));
    let totals = output.keep().and_then(|()| {
        while let Some(pause) = capture.step()? {
            if signals.wait(pause).is_some_and(|signal| signal.asks_to_stop())
                || running.as_ref().is_some_and(Running::has_ended)
            {
                break;
            }
        }
        capture.finish()
    });
    Ok(Outcome { exit: Exit::Code(0), recording: conclude(totals, path, &mut progress) })
}
