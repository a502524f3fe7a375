//! The perf events of one run, each opened as its kind needs.

use std::io;

use gpuscope_system::perf::{self, BadEvent, Count, Counter, Event, Need, Rights, Tasks};
use gpuscope_system::processes::Running;
use rustix::io::Errno;

use super::plan::{Item, Plan, figure_of};
use super::{Accuracy, Figure, Note, Scope};

/// What a process can use before its `exec` and after its events have been closed.
const START_AND_EXIT_NS: u64 = 20_000_000;

pub struct Counted {
    figure: Figure,
    unit: perf::Unit,
    /// The error is why this machine cannot count it.
    counter: Result<Counter, String>,
    previous: Count,
    /// How often it has been read since then.
    reads: u32,
}

/// An event that the machine lacks gets no value. One that is refused is an error, since the user can mend that.
pub fn open(plan: &Plan, tasks: Tasks, running: Option<&Running>) -> Result<Vec<Counted>, BadEvent> {
    let (mut all, mut leader, rights) = (Vec::<Counted>::new(), 0, Rights::ours());
    for item in &plan.items {
        let Item::Event { event, device, joins_group } = item else { continue };
        let mut figure = figure_of(event, device.as_deref());
        leader = if *joins_group { leader } else { all.len() };
        let open = |event: &Event| Counter::open(event, tasks, all.get(leader).and_then(|it| it.counter.as_ref().ok()));
        let mut need = need_of(event);
        let counter = open(event).or_else(|error| {
            // An ordinary user gets what the level allows, as from perf.
            let Some(narrowed) = event.in_user_space().filter(|_| Rights::is_refusal(&error)) else {
                return Err(error);
            };
            figure.user_space_only = event.depends_on_level();
            open(&narrowed).map_err(|second| match second.kind() {
                io::ErrorKind::InvalidInput => error,
                _ => {
                    need = Need::OwnUserSpace;
                    second
                }
            })
        });
        let bad = |problem| BadEvent { event: event.name.clone(), problem };
        let counter = match counter {
            Ok(counter) => Ok(counter),
            Err(_) if !event.is_whole_device() && matches!(tasks, Tasks::Threads([])) => {
                return Err(bad("that process is in another pid namespace; run gpuscope in it".into()));
            }
            Err(_) if !event.is_whole_device() && running.is_some_and(Running::is_foreign) => {
                return Err(bad("that process is another user's; use sudo".into()));
            }
            Err(error) if Rights::is_refusal(&error) || Errno::from_io_error(&error) == Some(Errno::MFILE) => {
                return Err(bad(rights.explain(need, &error)));
            }
            Err(error) => Err(rights.explain(need, &error)),
        };
        all.push(Counted { figure, unit: event.unit, counter, previous: Count::default(), reads: 0 });
    }
    Ok(all)
}

pub fn need_of(event: &Event) -> Need {
    match (event.is_whole_device(), event.counts_the_kernel()) {
        (true, _) => Need::WholeDevice,
        (_, true) => Need::OwnProcesses,
        _ => Need::OwnUserSpace,
    }
}

impl Counted {
    /// Samples a frequency that is sampled by reading it. `None` for any other event.
    pub fn poll(&mut self) -> Option<()> {
        self.counter.as_ref().ok().filter(|_| self.unit == perf::Unit::HertzPerRead)?.read().ok()?;
        self.reads += 1;
        Some(())
    }

    pub fn take(&mut self) -> Figure {
        let Some((counter, Ok(now))) = self.counter.as_ref().ok().map(|counter| (counter, counter.read())) else {
            return self.figure.clone();
        };
        let count = now - std::mem::replace(&mut self.previous, now);
        let reads = std::mem::take(&mut self.reads) + 1;
        let value = counter.value(count).and_then(|value| match self.unit {
            perf::Unit::Cycles => (count.enabled_ns > 0).then(|| value * 1e9 / count.enabled_ns as f64),
            perf::Unit::HertzPerRead => Some(value / f64::from(reads)),
            _ => Some(value),
        });
        let is_exact = count.coverage() > 0.9999 && self.unit != perf::Unit::HertzPerRead;
        self.figure.clone().with(value, count.coverage(), if is_exact { Accuracy::Exact } else { Accuracy::Estimate })
    }

    /// Says what is wrong with its figure, if anything. `cpu_ns` is how long the tasks have run in all.
    pub fn qualify(&self, figure: &mut Figure, cpu_ns: u64) -> Option<Note> {
        let (kind, message) = match &self.counter {
            Err(reason) => ("unsupported", format!("{} was not counted: {reason}.", figure.name)),
            Ok(_) if figure.value.is_none() => {
                ("not_counted", format!("{} never got a counter. Ask for fewer events at once.", figure.name))
            }
            Ok(_) if figure.scope == Scope::Process && self.previous.enabled_ns * 2 + START_AND_EXIT_NS < cpu_ns => {
                figure.accuracy = Accuracy::LowerBound;
                let message = "perf events missed most of its CPU time. The kernel ends them when a setuid or unreadable \
                               program starts; use sudo.";
                ("events_detached", message.into())
            }
            Ok(_) if figure.user_space_only => {
                let fix = Rights::ours().fix(Need::OwnProcesses);
                ("user_space_only", format!("This user may not count what the kernel does for the command. {fix}"))
            }
            Ok(_) => return None,
        };
        Some(Note { kind, message })
    }
}
