//! Our own figures. A thread keeps looking, since a process or a client takes its counters with it when it ends.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gpuscope_system::Extras;
use gpuscope_system::processes::{CpuMeter, CpuTime, Family, Running};

use super::clients::Ledger;
use super::devices::Meters;
use super::plan::Own::{self, *};
use super::{Accuracy, Figure, Note, POLL, Plan};
use crate::{Monitor, NO_GPU, Pace};

const DEVICE_POLL: Duration = Duration::from_millis(100);

struct State {
    family: Family,
    /// With `-p`. Nobody tells us its time once it has ended.
    running: Option<Running>,
    cpu: CpuMeter,
    cpu_time_taken: CpuTime,
    gpus: Option<Gpus>,
}

struct Gpus {
    monitor: Monitor,
    ledger: Ledger,
    meters: Meters,
    hidden: usize,
}

pub struct Watcher {
    state: Arc<Mutex<State>>,
    wants_clients: bool,
    /// Dropping the sender ends the thread.
    thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Watcher {
    pub fn start(plan: &Plan, family: Family, running: Option<Running>) -> Self {
        let gpus = plan.wants_any(&[GpuTime, GpuMemory, GpuBusy, GpuClock, GpuEnergy]).then(|| Gpus {
            monitor: Monitor::new(&plan.root, Extras::default()),
            ledger: Ledger::default(),
            meters: Meters::default(),
            hidden: 0,
        });
        let is_needed = gpus.is_some() || plan.wants_any(&[CpuTime, UserTime, SystemTime]);
        let mut state = State { family, running, cpu: CpuMeter::default(), cpu_time_taken: CpuTime::default(), gpus };
        state.look_at_everything();
        let state = Arc::new(Mutex::new(state));
        let (shared, (sender, stop)) = (state.clone(), mpsc::channel());
        // Without a thread there are still the looks at the beginning and the end.
        let thread = is_needed.then(|| thread::Builder::new().spawn(move || watch(&shared, &stop)).ok()).flatten();
        Self {
            state,
            wants_clients: plan.wants_any(&[GpuTime, GpuMemory]),
            thread: thread.map(|thread| (sender, thread)),
        }
    }

    /// The family's nanoseconds so far, as of the latest look.
    pub fn cpu_total(&self) -> u64 {
        lock(&self.state).cpu.time.total
    }

    /// `reaped` are the children that this process has waited for, with their times.
    pub fn take(&mut self, elapsed: Duration, reaped: &[(u32, CpuTime)]) -> (Vec<(Own, Figure)>, Vec<Note>) {
        let state = &mut *lock(&self.state);
        reaped.iter().for_each(|&(pid, time)| state.cpu.collect(&state.family, pid, time));
        state.look_at_everything();
        let CpuTime { total, user, system } =
            state.cpu.time - std::mem::replace(&mut state.cpu_time_taken, state.cpu.time);
        let has_gone = state.running.as_ref().is_some_and(Running::has_ended);
        let accuracy = if has_gone || state.cpu.has_lost_some { Accuracy::LowerBound } else { Accuracy::Exact };
        let time = |own: Own, ns: u64, accuracy| (own, own.figure(None).with(Some(ns as f64), 1.0, accuracy));
        let system = (u128::from(total) * u128::from(system) / u128::from(user + system).max(1)) as u64;
        let mut figures = vec![
            time(Own::Duration, elapsed.as_nanos() as u64, Accuracy::Exact),
            time(CpuTime, total, accuracy),
            time(UserTime, total - system, accuracy),
            time(SystemTime, system, accuracy),
        ];
        let Some(gpus) = &mut state.gpus else { return (figures, Vec::new()) };
        figures.extend(gpus.ledger.take().into_iter().chain(gpus.meters.take()));
        let notes =
            gpus.notes(&figures).into_iter().filter(|note| self.wants_clients || note.kind == "no_gpu").collect();
        (figures, notes)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch(state: &Mutex<State>, stop: &mpsc::Receiver<()>) {
    let (mut clients, mut devices) = (Pace::new(POLL, DEVICE_POLL), Pace::new(DEVICE_POLL, DEVICE_POLL * 10));
    while stop.recv_timeout(clients.time_left().min(devices.time_left())) == Err(RecvTimeoutError::Timeout) {
        let state = &mut *lock(state);
        if clients.time_left().is_zero() {
            clients.run(|| {
                state.look_at_clients();
                state.cpu.look(&mut state.family);
            });
        } else {
            devices.run(|| state.look_at_devices());
        }
    }
}

impl State {
    fn look_at_everything(&mut self) {
        self.look_at_devices();
        self.look_at_clients();
        self.cpu.look(&mut self.family);
    }

    fn look_at_clients(&mut self) {
        let Some(gpus) = &mut self.gpus else { return };
        gpus.ledger.add(gpus.monitor.clients_among(&self.family.members()));
    }

    fn look_at_devices(&mut self) {
        let Some(gpus) = &mut self.gpus else { return };
        let members = self.family.members();
        let snapshot = gpus.monitor.sample_among(&members);
        gpus.ledger.add_listed(&snapshot, &members);
        gpus.meters.add(&snapshot);
        // Before `exec`, a child of a gpuscope that has file capabilities is closed to us, and has opened nothing.
        if snapshot.interval_ns > 0 {
            gpus.hidden = gpus.hidden.max(gpus.monitor.processes.hidden());
        }
    }
}

impl Gpus {
    fn notes(&self, figures: &[(Own, Figure)]) -> Vec<Note> {
        let note = |kind, message: &str| Note { kind, message: message.into() };
        if self.monitor.devices.is_empty() {
            return vec![note("no_gpu", NO_GPU)];
        }
        let times: Vec<_> = figures.iter().filter(|(own, _)| *own == GpuTime).map(|(_, figure)| figure).collect();
        let mut notes = Vec::new();
        if self.hidden > 0 {
            notes
                .push(note("hidden_processes", "Processes of another user are left out of the GPU figures. Use sudo."));
        } else if times.is_empty() {
            notes.push(note(
                "no_clients",
                "It was not seen to use a GPU. A client that is open for a few milliseconds can be missed.",
            ));
        }
        if times.iter().any(|time| time.value.is_some() && time.accuracy == Accuracy::LowerBound) {
            notes.push(note(
                "lower_bound",
                "A client's counters vanish when it closes, so its last moments can be missing.",
            ));
        }
        for device in times.iter().filter(|time| time.name == "gpu-time").filter_map(|time| time.device.as_ref()) {
            notes.push(note(
                "no_client_time",
                &format!("The driver of {device} gave no time for it; see gpuscope doctor."),
            ));
        }
        notes
    }
}
