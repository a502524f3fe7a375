//! The engines of xe's PMU. An open event keeps the GPU out of its deep idle state, so they are closed while it is idle.

use std::io;
use std::time::{Duration, Instant};

use crate::perf::{Counter, Pmu};
use crate::{Elapsed, Reading, Usage};

/// By their numbers, and by the names that fdinfo gives them.
const CLASSES: [&str; 5] = ["rcs", "bcs", "vcs", "vecs", "ccs"];
const MAX_GTS: u32 = 4;
const MAX_INSTANCES: u32 = 9;
const IDLE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_secs(10);

struct Engine {
    class: &'static str,
    active: Counter,
    total: Counter,
}

enum State {
    /// Until then.
    Closed(Instant),
    Open {
        engines: Vec<Engine>,
        active_ticks: u64,
        worked_at: Instant,
    },
    Unavailable,
}

pub struct Xe {
    pmu: Pmu,
    state: State,
}

impl Xe {
    pub fn new(pmu: Pmu) -> Self {
        Self { pmu, state: State::Closed(Instant::now()) }
    }

    pub fn read(&mut self, may_touch: bool, reading: &mut Reading) {
        let now = Instant::now();
        match self.state {
            State::Open { .. } if !may_touch => self.state = State::Closed(now),
            State::Closed(until) if may_touch && until <= now => {
                let engines = self.open().ok().filter(|engines| !engines.is_empty());
                self.state = engines.map_or(State::Unavailable, |engines| State::Open {
                    engines,
                    active_ticks: 0,
                    worked_at: now,
                });
            }
            _ => {}
        }
        let State::Open { engines, active_ticks, worked_at } = &mut self.state else { return };
        let read =
            |engine: &Engine| Some((engine.class, engine.active.read().ok()?.raw, engine.total.read().ok()?.raw));
        let counts: Vec<_> = engines.iter().filter_map(read).collect();
        for class in CLASSES {
            let own = counts.iter().filter(|(own, ..)| *own == class).map(|&(_, active, total)| (active, total));
            let sums = own.reduce(|a, b| (a.0 + b.0, a.1 + b.1));
            let usage =
                sums.map(|(busy, total)| Usage::Counter { busy, elapsed: Elapsed::Counter(total), capacity: 1 });
            reading.counted_engines.extend(usage.map(|usage| (class.into(), usage)));
        }
        let ticks = counts.iter().map(|(_, active, _)| active).sum();
        if ticks != std::mem::replace(active_ticks, ticks) {
            *worked_at = now;
        } else if now - *worked_at >= IDLE {
            self.state = State::Closed(now + PAUSE);
        }
    }

    /// sysfs does not list the engines, but one that does not exist cannot be opened.
    fn open(&self) -> io::Result<Vec<Engine>> {
        let mut engines = Vec::new();
        for (number, class) in CLASSES.into_iter().enumerate() {
            for (gt, instance) in (0..MAX_GTS).flat_map(|gt| (0..MAX_INSTANCES).map(move |instance| (gt, instance))) {
                let open = |kind| {
                    let terms = format!("engine-{kind}-ticks,gt={gt},engine_class={number},engine_instance={instance}");
                    Counter::whole_device(&self.pmu.event(&terms).map_err(io::Error::other)?)
                };
                match open("active") {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    active => engines.push(Engine { class, active: active?, total: open("total")? }),
                }
            }
        }
        Ok(engines)
    }
}
