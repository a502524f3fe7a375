//! What `top` and `serve` share: their options, a thread that samples, and putting the system back at the end.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use anyhow::{Context, Result, ensure};
use gpuscope_monitor::{Monitor, Snapshot};
use gpuscope_system::drivers::mali::Profiling;
use gpuscope_system::{Extras, Node};

use crate::signals;

#[derive(clap::Args)]
pub struct Root {
    /// Read proc/ and sys/ below this folder: the host's tree in a container, or one that doctor saved
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Root {
    pub fn path(&self) -> Result<PathBuf> {
        let Some(root) = &self.root else { return Ok("/".into()) };
        let path = root.canonicalize().with_context(|| format!("cannot use {} as the root", root.display()))?;
        ensure!(path.is_dir(), "the root {} is not a folder; give one that holds proc/ and sys/", root.display());
        Ok(path)
    }
}

#[derive(clap::Args)]
pub struct Sources {
    #[command(flatten)]
    pub root: Root,
    /// Switch on Mali's counting of busy time, and put the switch back at the end
    #[arg(long)]
    mali_profiling: bool,
    /// Read a Vivante GPU's true load and measured clocks, which powers it on
    #[arg(long)]
    vivante_load: bool,
    /// Sample a Vivante GPU's units and DMA states through /dev/galcore, which can power it on
    #[arg(long)]
    vivante_registers: bool,
}

/// Puts back what was changed when it is dropped, or when a signal ends the process.
pub struct Watch(Arc<Mutex<Option<Profiling>>>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

pub struct Schedule {
    pub first: Duration,
    pub then: Duration,
}

impl Sources {
    /// Calls `deliver` with each snapshot until it returns false, and with `None` if sampling has failed.
    /// `on_signal` runs before a signal ends the process.
    pub fn watch(
        &self,
        schedule: Schedule,
        mut deliver: impl FnMut(Option<Snapshot>) -> bool + Send + 'static,
        on_signal: fn(),
    ) -> Result<Watch> {
        let root = Node::root(self.root.path()?);
        let watch = Watch(Arc::default());
        // A signal that comes before the switch is on waits for this lock.
        let (changes, mut profiling) = (watch.0.clone(), watch.0.lock().unwrap_or_else(PoisonError::into_inner));
        signals::before_ending(move || {
            drop(Watch(changes));
            on_signal();
        })?;
        let switched = self.mali_profiling.then(|| Profiling::switch_on(&root)).transpose();
        *profiling = switched.map_err(|error| anyhow::anyhow!("{error}"))?;
        drop(profiling);
        let extras =
            Extras { galcore_load: self.vivante_load, galcore_registers: self.vivante_registers, xe_counters: true };
        thread::Builder::new().spawn(move || {
            let work = || sample(Monitor::new(&root, extras), &schedule, &mut deliver);
            if panic::catch_unwind(panic::AssertUnwindSafe(work)).is_err() {
                deliver(None);
            }
        })?;
        Ok(watch)
    }
}

fn sample(mut monitor: Monitor, schedule: &Schedule, deliver: &mut impl FnMut(Option<Snapshot>) -> bool) {
    monitor.sample();
    let mut due = Instant::now() + schedule.first;
    loop {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        if !deliver(Some(monitor.sample())) {
            return;
        }
        // After a stall the missed samples are not made up for: their intervals would be too short to mean anything.
        due = (due + schedule.then).max(Instant::now() + schedule.then / 2);
    }
}
