//! Adds up the whole-device figures of `top` over a run.

use std::collections::BTreeMap;

use gpuscope_system::drivers::galcore::POWERED_ON;

use super::plan::Own;
use super::{Accuracy, Figure};
use crate::Snapshot;
use crate::snapshot::{Device, Quantity, State};

/// A sum, and how long it covers.
#[derive(Default)]
struct Integral {
    sum: f64,
    ns: u64,
    is_sampled: bool,
}

#[derive(Default)]
struct Sums {
    ns: u64,
    busy: Integral,
    /// Asleep it is not busy, but that alone must not stand for a time in which it was also awake.
    was_awake: bool,
    has_load: bool,
    is_powered_on_time: bool,
    cycles: Integral,
    energy: Integral,
}

#[derive(Default)]
struct Meter {
    sums: Sums,
    /// The latest reading of its energy counter, and how long ago that was.
    joules: Option<(f64, u64)>,
}

#[derive(Default)]
pub struct Meters(BTreeMap<String, Meter>);

impl Meters {
    pub fn add(&mut self, snapshot: &Snapshot) {
        for device in &snapshot.devices {
            self.0.entry(device.id.clone()).or_default().add(device);
        }
    }

    pub fn take(&mut self) -> Vec<(Own, Figure)> {
        let mut figures = Vec::new();
        for (device, meter) in &mut self.0 {
            let Sums { ns, busy, was_awake, has_load, is_powered_on_time, cycles, energy } =
                std::mem::take(&mut meter.sums);
            let busy = if was_awake && !has_load { Integral::default() } else { busy };
            let mean = Integral { sum: cycles.sum / cycles.ns as f64, ..cycles };
            for (own, integral) in [(Own::GpuBusy, busy), (Own::GpuClock, mean), (Own::GpuEnergy, energy)] {
                let accuracy = match integral {
                    Integral { is_sampled: true, .. } => Accuracy::Estimate,
                    _ if integral.ns < ns => Accuracy::LowerBound,
                    _ => Accuracy::Exact,
                };
                let (value, coverage) = ((integral.ns > 0).then_some(integral.sum), integral.ns as f64 / ns as f64);
                let mut figure = own.figure(Some(device)).with(value, coverage, accuracy);
                figure.name.extend((own == Own::GpuBusy && is_powered_on_time).then_some("/powered-on"));
                figures.push((own, figure));
            }
        }
        figures
    }
}

impl Meter {
    fn add(&mut self, device: &Device) {
        let (sums, ns) = (&mut self.sums, device.interval_ns);
        sums.ns += ns;
        // Of fdinfo, only the command's own clients were looked at.
        let load =
            device.busy_percent.filter(|_| device.busy_source.is_some_and(|source| !source.starts_with("fdinfo")));
        let percent = load.or((device.state == State::Asleep).then_some(0.0));
        sums.busy.add(percent.map(|percent| percent / 100.0 * ns as f64), ns, true);
        sums.was_awake |= device.state != State::Asleep;
        sums.has_load |= load.is_some() && ns > 0;
        sums.is_powered_on_time |= device.busy_source == Some(POWERED_ON);
        sums.cycles.add(device.clock_hz.map(|hz| hz as f64 * ns as f64), ns, true);
        let counter = device.sensors.iter().find(|sensor| sensor.quantity == Quantity::Energy);
        self.joules.iter_mut().for_each(|(_, age)| *age += ns);
        match (counter.and_then(|sensor| sensor.value), self.joules) {
            (Some(now), Some((before, age))) if now >= before => sums.energy.add(Some(now - before), age, false),
            // The counter will cover this time too, once it can be read again.
            (None, Some(_)) => {}
            _ => sums.energy.add(device.power_watts.map(|watts| watts * ns as f64 / 1e9), ns, true),
        }
        self.joules = counter.and_then(|sensor| Some((sensor.value?, 0))).or(self.joules);
    }
}

impl Integral {
    fn add(&mut self, part: Option<f64>, ns: u64, is_sampled: bool) {
        if let Some(part) = part.filter(|_| ns > 0) {
            *self = Self { sum: self.sum + part, ns: self.ns + ns, is_sampled: self.is_sampled || is_sampled };
        }
    }
}
