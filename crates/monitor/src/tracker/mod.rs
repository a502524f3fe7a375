//! Follows one device from sample to sample.

mod processes;

use std::collections::BTreeSet;
use std::time::Instant;

use gpuscope_system::drivers::galcore::POWERED_ON;
use gpuscope_system::drivers::mali;
use gpuscope_system::processes::Processes;
use gpuscope_system::{self as system, Drivers, PowerState, Quantity, Reading, Usage};

use self::processes::Clients;
use crate::clients::DeviceClients;
use crate::meters::{Meters, StepBack};
use crate::rest::Rest;
use crate::snapshot::{Core, Device, Pool, Process, Sensor, Share, State, add_share, busiest, tidy_percent};

/// Drivers whose clients all have engine counters, so that no client means no work.
const COUNTING_DRIVERS: [&str; 5] = ["i915", "xe", "msm", "panfrost", "panthor"];

pub struct Context<'a> {
    pub drivers: &'a mut Drivers,
    pub processes: &'a Processes,
    pub clock: &'a dyn Fn() -> Instant,
    pub now: Instant,
}

#[derive(Default)]
pub struct Tracker {
    pub rest: Rest,
    meters: Meters,
    clients: Clients,
    /// Those that its clients have had. An engine stays, idle, when they have gone.
    engines: BTreeSet<String>,
    /// The processes that have it open.
    holders: BTreeSet<u32>,
    read_at: Option<Instant>,
}

impl Tracker {
    pub fn sample(
        &mut self,
        device: &system::Device,
        found: DeviceClients,
        context: &mut Context,
    ) -> (Device, Vec<Process>) {
        let power = device.power();
        let fdinfo_clock = found.found.values().find_map(|client| client.fdinfo.clock_hz);
        let mut holders = found.holders();
        holders.extend(context.processes.vendor_users().filter(|_| device.driver == "nvidia"));
        let (is_unused, silent) = (holders.is_empty(), found.silent.len());
        let is_unread = !found.unread.is_empty();
        let mut accounts = self.clients.account(device, found, context.processes);
        let from_clients = accounts.engines();
        if busiest(&from_clients) > Some(0.0) {
            self.rest.end();
        }
        let resting = self.rest.is_on(context.now) && power.state != PowerState::Asleep;
        let may_touch = !resting && power.state != PowerState::Asleep;
        let mut reading = context.drivers.read(device, may_touch);
        let read_at = (context.clock)();
        reading.sense_if_known(Quantity::Clock, "core", fdinfo_clock.filter(|_| may_touch).map(|hz| hz as f64));
        if resting && device.driver == "nvidia" {
            reading.processes = self.clients.listed_before(&holders);
        }
        self.clients.add_listed(&mut accounts, std::mem::take(&mut reading.processes), read_at, context.processes);
        let has_all_rates = accounts.has_all_rates();
        let processes = accounts.into_processes();

        let (is_lost, is_held) = (reading.is_lost, reading.is_held);
        let interval = self.read_at.replace(read_at).map(|before| read_at - before);
        let interval_ns = interval.unwrap_or_default().as_nanos() as u64;
        let mut figures = Device { resting, interval_ns, ..self.figures(device, reading, read_at) };
        let sees_all = context.processes.is_complete() && !is_unread && mali::switched_off(device).is_none();
        if figures.engines.is_empty() {
            figures.engines = self.with_idle_engines(from_clients, sees_all);
            let is_idle =
                is_unused && sees_all && context.processes.is_live && COUNTING_DRIVERS.contains(&&*device.driver);
            figures.fall_back(
                busiest(&figures.engines).or(is_idle.then_some(0.0)),
                if sees_all && has_all_rates { "fdinfo" } else { "fdinfo_partial" },
            );
        }
        figures.client_memory_bytes = processes.iter().filter_map(|p| p.memory_bytes).reduce(u64::saturating_add);
        figures.set_state(power.state, is_lost);
        if resting && figures.busy_percent > Some(0.0) && figures.busy_source == Some("pmu") {
            self.rest.end();
        } else if resting {
            figures.notes.push("No work was seen, so its sensors are left alone to let it fall asleep.".into());
        }
        if silent > 0 && processes.is_empty() && device.driver != "nvidia" && device.driver != "galcore" {
            let users = if silent == 1 { "1 process".into() } else { format!("{silent} processes") };
            figures.notes.push(format!("It is in use by {users}, for which its driver gives no figures."));
        }
        // The first sample has no rates, so it cannot tell an idle device.
        if interval.is_some() && device.is_kept_awake_by_polling() {
            let is_idle =
                figures.busy_percent.into_iter().chain(busiest(&figures.engines)).all(|percent| percent == 0.0);
            if !self.holders.is_subset(&holders) {
                self.rest.lose_user();
            }
            let has_newcomer = !holders.is_subset(&self.holders);
            if is_held || has_newcomer {
                self.rest.end();
            }
            self.rest.update(power, is_idle && may_touch && !is_held && !has_newcomer, context.now);
        }
        self.holders = holders;
        (figures, processes)
    }

    fn with_idle_engines(&mut self, mut engines: Vec<Share>, sees_all: bool) -> Vec<Share> {
        self.engines.extend(engines.iter().map(|engine| engine.name.clone()));
        for name in &self.engines {
            if !engines.iter().any(|engine| engine.name == *name) {
                engines.push(Share { name: name.clone(), busy_percent: sees_all.then_some(0.0) });
            }
        }
        engines
    }

    /// What the driver itself says.
    fn figures(&mut self, device: &system::Device, mut reading: Reading, at: Instant) -> Device {
        for total in std::mem::take(&mut reading.totals) {
            let rate = self.meters.growth(&total, at).map(|rate| (rate * 1e3).round() / 1e3);
            reading.sense(total.quantity, &total.name, rate);
        }
        if reading
            .sensors
            .iter()
            .any(|sensor| sensor.name == "core" && sensor.quantity == Quantity::Clock && sensor.value.is_none())
        {
            reading.promote(Quantity::Clock, "gt0_actual_mean");
        }
        self.derive_power(&mut reading, at);
        self.derive_throttling(&mut reading, at);
        let mut percent = |name: &str, usage| self.meters.percent(name, usage, at, StepBack::Reset);
        let busy = reading.busy.and_then(|(usage, source)| Some((tidy_percent(percent("busy", usage)?), source)));
        let mut shares = |usages: &[(String, Usage)]| {
            let mut shares = Vec::new();
            usages
                .iter()
                .for_each(|(name, usage)| add_share(&mut shares, name, percent(&format!("engine {name}"), *usage)));
            shares
        };
        let counted = shares(&reading.counted_engines);
        let main = |quantity| {
            reading.sensors.iter().find(|sensor| sensor.quantity == quantity).and_then(|sensor| sensor.value)
        };
        let pool = |pool: &system::Pool| Pool {
            name: pool.name.clone(),
            memory_used_bytes: pool.used,
            memory_total_bytes: pool.total,
        };
        let mut figures = Device {
            id: device.id.clone(),
            driver: device.driver.clone(),
            name: device.name.clone().or(Some(device.driver.clone())),
            busy_percent: busy.map(|(percent, _)| percent),
            busy_source: busy.map(|(_, source)| source),
            memory_used_bytes: reading.memory.first().and_then(|pool| pool.used),
            memory_total_bytes: reading.memory.first().and_then(|pool| pool.total),
            clock_hz: main(Quantity::Clock).map(|hz| hz as u64),
            power_watts: main(Quantity::Power),
            power_limit_watts: main(Quantity::PowerLimit),
            temperature_celsius: main(Quantity::Temperature),
            fan_rpm: main(Quantity::Fan).map(|rpm| rpm as u64),
            fan_percent: main(Quantity::FanDuty).map(f64::round),
            engines: shares(&reading.engines),
            units: shares(&reading.units),
            dma_states: shares(&reading.dma_states),
            memory: reading.memory.iter().map(pool).collect(),
            instances: reading.instances.iter().map(pool).collect(),
            governor: reading.governor,
            throttled: reading.throttle_reasons.as_ref().map(|reasons| !reasons.is_empty()),
            throttle_reasons: reading.throttle_reasons.unwrap_or_default(),
            notes: reading.notes,
            sensors: reading
                .sensors
                .into_iter()
                .map(|s| Sensor { quantity: s.quantity, name: s.name, value: s.value })
                .collect(),
            cores: reading.cores.into_iter().map(|core| Core { name: core.name, model: core.model }).collect(),
            ..Device::default()
        };
        figures.fall_back(busiest(&figures.engines), "engines");
        // Counters that were opened just now have no rate, which fdinfo may have.
        if busiest(&counted).is_some() {
            figures.fall_back(busiest(&counted), "pmu");
            figures.engines = counted;
        }
        figures
    }

    /// Intel's cards count energy only. A channel that a card lacks stays at 0.
    fn derive_power(&mut self, reading: &mut Reading, at: Instant) {
        reading.sensors.retain(|sensor| sensor.quantity != Quantity::Energy || sensor.value != Some(0.0));
        for sensor in reading.sensors.clone().iter().filter(|sensor| sensor.quantity == Quantity::Energy) {
            let microjoules = sensor.value.map(|joules| (joules * 1e6).round() as u64);
            let microwatts =
                microjoules.and_then(|count| self.meters.per_second(&format!("energy {}", sensor.name), count, at));
            reading.sense(
                Quantity::Power,
                &sensor.name.replace("energy", "power"),
                microwatts.map(|micro| (micro / 1e3).round() / 1e3),
            );
        }
    }

    fn derive_throttling(&mut self, reading: &mut Reading, at: Instant) {
        for &(reason, count) in &reading.throttle_counters {
            if let Some(rate) = self.meters.per_second(reason, count, at) {
                reading.throttle_reasons.get_or_insert_default().extend((rate > 0.0).then(|| reason.into()));
            }
        }
    }
}

impl Device {
    fn fall_back(&mut self, busy_percent: Option<f64>, source: &'static str) {
        if self.busy_percent.is_none() && busy_percent.is_some() {
            (self.busy_percent, self.busy_source) = (busy_percent, Some(source));
        }
    }

    fn set_state(&mut self, power: PowerState, is_lost: bool) {
        self.state = match power {
            _ if is_lost => State::Unknown,
            // GPUs within an SoC doze off between frames.
            PowerState::Asleep if self.busy_percent > Some(0.0) => State::Active,
            PowerState::Asleep => State::Asleep,
            _ if (self.busy_source, self.busy_percent) == (Some(POWERED_ON), Some(0.0)) && self.cores.len() <= 1 => {
                State::Asleep
            }
            PowerState::Active => State::Active,
            PowerState::Unknown => State::Unknown,
        };
        if self.state == State::Asleep && power == PowerState::Asleep {
            (self.busy_percent, self.busy_source) = (None, None);
        }
    }
}
