use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gpuscope_monitor::stat::{self, Plan, Run, Running, Selector, Subject, Tally};
use gpuscope_recorder::launch::{self, Child, Exit, Signals};
use gpuscope_system::Node;
use serde_json::json;

use super::record::{self, OWN_FAILURE};
use crate::print::{self, report::command_line};
use crate::time;
use crate::watch::Root;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["pid", "list", "command"]))]
pub struct Arguments {
    /// What to count, as for perf, such as instructions,i915/rcs0-busy/ [default: CPU time and the gpu-* figures]
    #[arg(short, long, value_name = "EVENT,...", value_parser = |list: &str| stat::parse_list(list).map(Selectors))]
    event: Vec<Selectors>,
    /// Print the differences this often, in milliseconds or such as 2s
    #[arg(short = 'I', long, value_name = "MS", value_parser = time::parse_milliseconds)]
    interval: Option<Duration>,
    /// Run the command this many times, and print each figure's mean and spread
    #[arg(short, long, value_name = "RUNS", conflicts_with_all = ["pid", "interval"])]
    #[arg(value_parser = time::parse_count::<u32>)]
    repeat: Option<u32>,
    /// Print one JSON object, or with -I one a line
    #[arg(long)]
    json: bool,
    /// Write the results here [default: stderr, or stdout if there is no command]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Count a running process and its descendants, until it ends or Ctrl-C
    #[arg(short, long)]
    pid: Option<u32>,
    /// List the events of this machine
    #[arg(long, conflicts_with_all = ["event", "interval", "repeat"])]
    list: bool,
    #[command(flatten)]
    root: Root,
    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone)]
struct Selectors(Vec<Selector>);

pub fn run(arguments: &Arguments) -> ExitCode {
    match count(arguments) {
        Ok(status) => status.into(),
        Err(error) => {
            if let Some(error) = error.downcast_ref() {
                return record::fail(error);
            }
            print::error(format_args!("{error:#}"));
            OWN_FAILURE.into()
        }
    }
}

fn count(arguments: &Arguments) -> Result<u8> {
    let root = Node::root(arguments.root.path()?);
    if arguments.list {
        let (mut output, events) = (Output::open(arguments, String::new())?, stat::list(&root));
        output.send(|out| match arguments.json {
            true => print::json::line(out, &json!({"schema": 1, "events": events})),
            false => print::stat::write_list(out, &events),
        });
        return output.finish().map(|()| 0);
    }
    let selectors: Vec<_> = arguments.event.iter().flat_map(|list| list.0.clone()).collect();
    let plan = Plan::new(&root, &selectors)?;
    launch::allow_many_descriptors();
    let signals = Signals::hold().context("cannot start a helper process")?;
    let words: Vec<_> = arguments.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let running = arguments.pid.map(|pid| Running::find(&root, pid)).transpose()?;
    let title = running.as_ref().map_or_else(|| command_line(&words), |process| format!("pid {}", process.pid));
    let mut session = Session { arguments, plan: &plan, signals, output: Output::open(arguments, title)?, stop: false };
    let status = match running {
        Some(process) => session.attach(&process).map(|()| 0)?,
        None => session.repeat()?,
    };
    session.output.finish().map(|()| status)
}

struct Session<'a> {
    arguments: &'a Arguments,
    plan: &'a Plan,
    signals: Signals,
    output: Output,
    /// The user has asked us to.
    stop: bool,
}

impl Session<'_> {
    fn attach(&mut self, process: &Running) -> Result<()> {
        let run = Run::begin(self.plan, Subject::Running(process))?;
        let tally = self.follow(run, |session, _, pause| {
            session.stop |= session.signals.wait(pause.min(stat::POLL)).is_some_and(|signal| signal.asks_to_stop());
            session.stop || session.output.has_failed() || process.has_ended()
        });
        self.output.show(&tally);
        Ok(())
    }

    /// Returns the status of the last run that failed.
    fn repeat(&mut self) -> Result<u8> {
        let (command, wanted) = (&self.arguments.command, self.arguments.repeat.unwrap_or(1) as usize);
        launch::adopt_orphans().context("cannot adopt the command's descendants")?;
        let (mut tallies, mut failures) = (Vec::new(), Vec::new());
        while tallies.len() < wanted && !self.stop {
            let mut child = Child::fork(command, &[], &self.signals).context("cannot start a process")?;
            let run = Run::begin(self.plan, Subject::Starting(child.pid().as_raw_pid() as u32))?;
            child.start().map_err(|source| gpuscope_recorder::Error::Launch { program: command[0].clone(), source })?;
            tallies.push(self.follow(run, |session, run, pause| {
                if let Some(signal) = session.signals.wait(pause) {
                    signal.pass_to(child.pid());
                    session.stop |= signal.asks_to_stop();
                }
                child.reap(|pid| run.has_reaped(pid));
                child.exit.is_some()
            }));
            failures.extend(child.exit.map(Exit::status).filter(|&status| status != 0));
        }
        let mut tally = stat::average(&tallies).context("the command was not run")?;
        if wanted > 1 && !failures.is_empty() {
            let message = format!("{} of the {} runs failed, and count like the rest.", failures.len(), tally.runs);
            tally.notes.push(stat::Note { kind: "failed_runs", message });
        }
        self.output.show(if self.arguments.interval.is_some() { &tallies[0] } else { &tally });
        Ok(failures.pop().unwrap_or(0))
    }

    /// Prints each whole interval, and returns the rest. `wait` takes the longest pause, and says whether it is over.
    fn follow(&mut self, mut run: Run, mut wait: impl FnMut(&mut Self, &mut Run, Duration) -> bool) -> Tally {
        let interval = self.arguments.interval;
        let mut due = interval.and_then(|interval| Instant::now().checked_add(interval));
        loop {
            let left = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            let pause = run.poll().min(left);
            if wait(self, &mut run, pause) {
                return run.take();
            }
            if let Some((at, interval)) = due.zip(interval).filter(|(at, _)| *at <= Instant::now()) {
                self.output.show(&run.take());
                due = Some((at + interval).max(Instant::now() + interval / 2));
            }
        }
    }
}

/// Never the command's stdout, unless -o names that.
struct Output {
    stream: Box<dyn Write>,
    /// A file that is emptied only once there is something to put in it.
    stale: Option<File>,
    printer: print::stat::Printer,
    error: Option<io::Error>,
}

impl Output {
    fn open(arguments: &Arguments, title: String) -> Result<Self> {
        fn boxed(stream: impl Write + IsTerminal + 'static) -> (bool, Box<dyn Write>) {
            (stream.is_terminal(), Box::new(stream))
        }
        let ((is_terminal, stream), stale) = match &arguments.output {
            Some(path) => {
                let (file, stale) = open_file(path).with_context(|| format!("cannot write {}", path.display()))?;
                (boxed(file), stale)
            }
            None if arguments.command.is_empty() => (boxed(io::stdout()), None),
            None => (boxed(io::stderr()), None),
        };
        let printer = print::stat::Printer::new(title, arguments.json, arguments.interval.is_some(), is_terminal);
        Ok(Self { stream, stale, printer, error: None })
    }

    fn show(&mut self, tally: &Tally) {
        let text = self.printer.text(tally);
        self.send(|out| out.write_all(&text?));
    }

    /// In one write, since the command may share the stream. A failure waits for the command's end.
    fn send(&mut self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
        let mut text = Vec::new();
        let emptied = self.stale.take().map_or(Ok(()), |file| file.set_len(0));
        let sent = emptied.and(write(&mut text)).and_then(|()| self.stream.write_all(&text));
        self.error = self.error.take().or(sent.err());
    }

    fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    fn finish(self) -> Result<()> {
        let error = self.error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        error.map_or(Ok(()), Err).context("cannot write the results")
    }
}

/// Returns the file, and again if what it holds is to be replaced.
fn open_file(path: &Path) -> Result<(File, Option<File>)> {
    if path.is_file() && gpuscope_trace::Reader::open(path).is_ok() {
        bail!("it is a recording; choose another name with -o");
    }
    let file = OpenOptions::new().append(true).create(true).open(path)?;
    // As with `-o /dev/stdout >> log`.
    let is_a_stream = path.starts_with("/dev/fd") || path.parent() == Some("/dev".as_ref());
    let stale = (file.metadata()?.is_file() && !is_a_stream).then(|| file.try_clone()).transpose()?;
    Ok((file, stale))
}
