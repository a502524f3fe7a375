//! Adds up what a family's clients did on each device, those that have closed included.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use gpuscope_system::{Elapsed, Usage};

use super::plan::Own;
use super::{Accuracy, Figure};
use crate::Snapshot;
use crate::clients::{ClientKey, DeviceClients};

#[derive(Default)]
struct Engine {
    /// In the driver's unit, since it was last taken.
    busy: u64,
    units_per_second: Option<f64>,
    /// xe does not say how fast its cycles go, but gives a free-running count beside them. This is an early one.
    reference: Option<(u64, Instant)>,
}

#[derive(Default)]
struct Account {
    /// The highest count so far of each client's engines. Counters may step back for a while.
    marks: HashMap<(ClientKey, String), u64>,
    /// Until the device's clients could once be read, one that turns up may have done its work before we began.
    lacks_baseline: bool,
    engines: BTreeMap<String, Engine>,
    /// In nanoseconds, from the shares that a driver lists.
    sampled: BTreeMap<String, f64>,
    peak_bytes: Option<u64>,
}

#[derive(Default)]
pub struct Ledger {
    by_device: BTreeMap<String, Account>,
    has_begun: bool,
}

impl Ledger {
    /// What the first call finds was there before. A client that comes later began at 0.
    pub fn add(&mut self, all: BTreeMap<String, DeviceClients>) {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        for (device, clients) in all {
            let account = self.by_device.entry(device).or_default();
            let is_baseline = account.lacks_baseline || !has_begun;
            account.lacks_baseline = is_baseline && !clients.unread.is_empty();
            let mut bytes = None;
            for (key, found) in clients.found {
                let client = found.fdinfo.client;
                let own = client.regions.into_values().reduce(u64::saturating_add).or(client.allocated);
                bytes = bytes.into_iter().chain(own).reduce(u64::saturating_add);
                for (name, usage) in client.engines {
                    let Usage::Counter { busy, elapsed, .. } = usage else { continue };
                    let mark = account.marks.entry((key, name.clone())).or_insert(if is_baseline { busy } else { 0 });
                    account.engines.entry(name).or_default().add(busy.saturating_sub(*mark), elapsed, found.read_at);
                    *mark = busy.max(*mark);
                }
            }
            account.peak_bytes = account.peak_bytes.max(bytes);
        }
    }

    /// NVML, ROCm and galcore list their processes themselves.
    pub fn add_listed(&mut self, snapshot: &Snapshot, members: &[u32]) {
        let mut bytes = BTreeMap::<_, Option<u64>>::new();
        for process in snapshot.processes.iter().filter(|process| members.contains(&process.pid)) {
            let sum = bytes.entry(&process.device).or_default();
            *sum = sum.iter().copied().chain(process.memory_bytes).reduce(u64::saturating_add);
            let account = self.by_device.entry(process.device.clone()).or_default();
            account.peak_bytes = account.peak_bytes.max(*sum);
            for (name, percent) in
                process.engines.iter().filter_map(|engine| Some((&engine.name, engine.busy_percent?)))
            {
                *account.sampled.entry(name.clone()).or_default() += percent / 100.0 * snapshot.interval_ns as f64;
            }
        }
    }

    pub fn take(&mut self) -> Vec<(Own, Figure)> {
        let mut figures = Vec::new();
        for (device, account) in &mut self.by_device {
            let sampled =
                account.sampled.iter_mut().map(|(name, ns)| (name, (Some(std::mem::take(ns)), Accuracy::Estimate)));
            let counted =
                account.engines.iter_mut().map(|(name, engine)| (name, (engine.take(), Accuracy::LowerBound)));
            // A count replaces the samples of the same engine.
            let times: BTreeMap<_, _> = sampled.chain(counted).collect();
            let time = Own::GpuTime.figure(Some(device));
            figures.extend(times.is_empty().then(|| (Own::GpuTime, time.clone())));
            for (engine, (ns, accuracy)) in times {
                let named = Figure { name: format!("{}/{engine}", time.name), ..time.clone() };
                figures.push((Own::GpuTime, named.with(ns, 1.0, accuracy)));
            }
            let peak = account.peak_bytes.take().map(|bytes| bytes as f64);
            figures.push((Own::GpuMemory, Own::GpuMemory.figure(Some(device)).with(peak, 1.0, Accuracy::Estimate)));
        }
        figures
    }
}

impl Engine {
    fn add(&mut self, busy: u64, elapsed: Elapsed, at: Instant) {
        self.busy = self.busy.saturating_add(busy);
        match (elapsed, self.reference) {
            (Elapsed::PerSecond(rate), _) => self.units_per_second = Some(rate as f64),
            (Elapsed::Counter(count), Some((first, since))) if count >= first => {
                let rate = (count - first) as f64 / (at - since).as_secs_f64();
                self.units_per_second = Some(rate).filter(|rate| rate.is_normal()).or(self.units_per_second);
            }
            (Elapsed::Counter(count), _) => self.reference = Some((count, at)),
        }
    }

    fn take(&mut self) -> Option<f64> {
        let rate = self.units_per_second.filter(|&rate| rate > 0.0)?;
        Some(std::mem::take(&mut self.busy) as f64 * 1e9 / rate)
    }
}
