//! The figures of `top`, as counters. They are sampled on a thread of their own, since a driver may take its time.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use gpuscope_monitor::snapshot::{Device, Quantity};
use gpuscope_monitor::{Monitor, Pace, Snapshot};
use gpuscope_ring::monotonic_ns;
use gpuscope_system::drivers::galcore::POWERED_ON;
use gpuscope_trace::{Counter, Metric};
use rustc_hash::FxHashMap;

use crate::journal::Journal;
use crate::remark::Remark;
use crate::transcribe::Transcriber;

const INTERVAL: Duration = Duration::from_millis(100);
/// For the first sample and the last.
const PATIENCE: Duration = Duration::from_secs(2);

/// When it was taken.
pub type Sample = (u64, Snapshot);

pub struct Sampler {
    samples: Receiver<Sample>,
    /// Dropping it asks for a last sample.
    stop: Sender<()>,
}

impl Sampler {
    pub fn start(mut monitor: Monitor) -> Self {
        let ((sender, samples), (stop, stopped)) = (mpsc::channel(), mpsc::channel());
        let sample = move || {
            _ = sender.send((0, monitor.sample()));
            let (mut pace, mut is_first) = (Pace::new(INTERVAL, INTERVAL * 10), true);
            loop {
                let is_last = stopped.recv_timeout(pace.time_left()) != Err(RecvTimeoutError::Timeout);
                let snapshot = pace.run(|| monitor.sample());
                // A sliver at the end would count in a mean as much as a whole interval.
                if std::mem::take(&mut is_first) || Duration::from_nanos(snapshot.interval_ns) >= INTERVAL / 2 {
                    _ = sender.send((monotonic_ns(), snapshot));
                }
                if is_last {
                    return;
                }
            }
        };
        _ = std::thread::Builder::new().spawn(sample);
        // The first has no rates, but those of the second begin there, which should be before the command does.
        _ = samples.recv_timeout(PATIENCE);
        Self { samples, stop }
    }

    pub fn ready(&self) -> impl Iterator<Item = Sample> {
        self.samples.try_iter().filter(|(time, _)| *time > 0)
    }

    pub fn finish(self) -> Vec<Sample> {
        drop(self.stop);
        std::iter::from_fn(|| self.samples.recv_timeout(PATIENCE).ok()).filter(|(time, _)| *time > 0).collect()
    }
}

/// A device's row, and a process's if the figure is that one's share.
type Owner = (u32, Option<u32>);

#[derive(Default)]
pub struct Series {
    metrics: FxHashMap<(Owner, String), u32>,
    pub written: u64,
}

impl Series {
    pub fn write(&mut self, (time, snapshot): &Sample, rows: &mut Transcriber) {
        if !rows.schedule.is_on(*time) {
            return;
        }
        let Transcriber { journal, devices, processes, .. } = rows;
        journal.remark(Remark::NoGpu, snapshot.devices.is_empty().into());
        for device in &snapshot.devices {
            let id = devices.id(&device.id, device.name.as_deref(), journal);
            let is_partial = device.busy_source == Some("fdinfo_partial") && !snapshot.processes_complete;
            journal.remark(Remark::HiddenProcesses, is_partial.into());
            for (name, unit, value) in figures(device) {
                self.put((id, None), *time, (&name, unit), value, journal);
            }
            for process in snapshot.processes.iter().filter(|process| process.device == device.id) {
                let owner = (id, Some(processes.of_pid(process.pid, process.name.clone(), journal)));
                self.put(owner, *time, ("busy_percent", "percent"), process.busy_percent, journal);
                self.put(owner, *time, ("memory_bytes", "bytes"), process.memory_bytes.map(|b| b as f64), journal);
            }
        }
    }

    pub fn put(
        &mut self,
        owner: Owner,
        time: u64,
        (name, unit): (&str, &str),
        value: Option<f64>,
        journal: &mut Journal,
    ) {
        let Some(value) = value else { return };
        let metric = *self.metrics.entry((owner, name.into())).or_insert_with(|| {
            let (name, unit, (device, process)) = (name.into(), Some(unit.into()), owner);
            journal.define_metric(Metric { id: 0, name, unit, device: Some(device), process })
        });
        let integer = Some(value as i64).filter(|&whole| whole as f64 == value);
        journal.writer.push(&Counter { metric, time, integer, real: integer.is_none().then_some(value) });
        self.written += 1;
    }
}

/// Each with its name and unit.
fn figures(device: &Device) -> Vec<(String, &'static str, Option<f64>)> {
    let busy = if device.busy_source == Some(POWERED_ON) { "powered_on_percent" } else { "busy_percent" };
    let main = [
        (busy, "percent", device.busy_percent),
        ("memory_used_bytes", "bytes", device.memory_used_bytes.map(|bytes| bytes as f64)),
        ("clock_hz", "hz", device.clock_hz.map(|hz| hz as f64)),
        ("power_watts", "watts", device.power_watts),
        ("temperature_celsius", "celsius", device.temperature_celsius),
    ];
    let engines =
        device.engines.iter().map(|engine| (format!("busy_percent/{}", engine.name), "percent", engine.busy_percent));
    let traffic = device.sensors.iter().filter(|sensor| sensor.quantity == Quantity::Bandwidth);
    let traffic = traffic.map(|sensor| (format!("bytes_per_second/{}", sensor.name), "bytes_per_second", sensor.value));
    main.into_iter().map(|(name, unit, value)| (name.into(), unit, value)).chain(engines).chain(traffic).collect()
}
