//! A snapshot in Prometheus's text format. A figure that is unknown has no sample.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::Snapshot;
use crate::snapshot::{Device, Process, Quantity, Share, State};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Every metric, after `gpuscope_`, with its help. A name that ends in `_total` is a counter, and the others are gauges.
pub const METRICS: [(&str, &str); 33] = [
    ("build_info", "The version of gpuscope."),
    ("sample_timestamp_seconds", "When the figures were taken."),
    ("processes_complete", "0 if other users' or namespaces' processes are hidden."),
    ("device_info", "The driver and name of a device."),
    ("device_state", "1 for the state that the device is in."),
    ("device_busy_ratio", "The share of the latest interval in which the device was busy."),
    ("device_busy_seconds_total", "The busy share, summed over all intervals."),
    ("device_memory_used_bytes", "Memory in use, by pool."),
    ("device_memory_size_bytes", "The size of a pool."),
    ("device_client_memory_bytes", "The resident memory of its processes. Shared buffers count in each."),
    ("device_clock_hertz", "A clock's frequency."),
    ("device_power_watts", "Power drawn."),
    ("device_power_limit_watts", "The limit on power."),
    ("device_energy_joules_total", "Energy used, where the device counts it."),
    ("device_temperature_celsius", "A temperature."),
    ("device_voltage_volts", "A voltage."),
    ("device_fan_rpm", "A fan's speed, in revolutions a minute."),
    ("device_fan_ratio", "A fan's setting, as a share of full speed."),
    ("device_bandwidth_bytes_per_second", "The traffic of the memory that the device shares with the whole system."),
    ("device_interrupts_per_second", "How often the device interrupted a CPU."),
    ("device_throttled", "1 if anything holds the clocks back."),
    ("device_throttle_reason", "1 for each reason that holds the clocks back."),
    ("engine_busy_ratio", "The share of the latest interval in which an engine was busy."),
    ("engine_busy_seconds_total", "An engine's busy share, summed over all intervals."),
    ("unit_busy_ratio", "The share of the latest interval in which a unit within the device was busy."),
    ("dma_state_ratio", "The share of the latest interval that a Vivante front end spent in a state."),
    ("mig_memory_used_bytes", "Memory in use in a MIG instance."),
    ("mig_memory_size_bytes", "The memory of a MIG instance."),
    ("process_info", "A process that uses a device."),
    ("process_busy_ratio", "The share of the latest interval in which a process kept an engine busy."),
    ("process_busy_seconds_total", "A process's busy share, summed over all intervals."),
    ("process_memory_bytes", "A process's resident memory on a device."),
    ("process_allocated_bytes", "The memory that a process has asked for, resident or not."),
];

type Labels<'a> = [(&'a str, &'a str)];

/// Keeps the counters. They let a scraper average over any span, where a gauge shows only the interval before the scrape.
pub struct Exporter {
    with_processes: bool,
    /// By metric and labels.
    totals: BTreeMap<(String, String), f64>,
}

struct Page<'a> {
    samples: BTreeMap<String, BTreeMap<String, f64>>,
    totals: &'a mut BTreeMap<(String, String), f64>,
    seconds: f64,
    /// The labels that name each device and process, which all of its series start with.
    subjects: BTreeSet<String>,
}

impl Exporter {
    pub fn new(with_processes: bool) -> Self {
        Self { with_processes, totals: BTreeMap::new() }
    }

    pub fn render(&mut self, snapshot: &Snapshot) -> String {
        let seconds = snapshot.interval_ns as f64 / 1e9;
        let mut page = Page { samples: BTreeMap::new(), totals: &mut self.totals, seconds, subjects: BTreeSet::new() };
        page.put("build_info", "", &[("version", env!("CARGO_PKG_VERSION"))], Some(1.0));
        page.put("sample_timestamp_seconds", "", &[], Some(snapshot.time_unix_ms as f64 / 1e3));
        page.put("processes_complete", "", &[], Some(snapshot.processes_complete.into()));
        snapshot.devices.iter().for_each(|device| page.device(device));
        snapshot.processes.iter().filter(|_| self.with_processes).for_each(|process| page.process(process));
        page.finish()
    }
}

impl Page<'_> {
    fn device(&mut self, device: &Device) {
        let own = self.subject(&[("device", &device.id)]);
        let bytes = |bytes: Option<u64>| bytes.map(|bytes| bytes as f64);
        self.put(
            "device_info",
            &own,
            &[("driver", &device.driver), ("name", device.name.as_deref().unwrap_or(""))],
            Some(1.0),
        );
        for state in [State::Active, State::Asleep, State::Unknown] {
            self.put("device_state", &own, &[("state", state.name())], Some((state == device.state).into()));
        }
        self.busy("device", &own, &[("source", device.busy_source.unwrap_or(""))], device.busy_percent);
        self.engines("engine", &own, &device.engines);
        for (metric, label, shares) in
            [("unit_busy_ratio", "unit", &device.units), ("dma_state_ratio", "state", &device.dma_states)]
        {
            shares
                .iter()
                .for_each(|share| self.put(metric, &own, &[(label, &share.name)], share.busy_percent.map(ratio)));
        }
        // Prometheus sets `instance` itself.
        for (kind, label, pools) in [("device", "pool", &device.memory), ("mig", "mig", &device.instances)] {
            for pool in pools {
                self.put(
                    &format!("{kind}_memory_used_bytes"),
                    &own,
                    &[(label, &pool.name)],
                    bytes(pool.memory_used_bytes),
                );
                self.put(
                    &format!("{kind}_memory_size_bytes"),
                    &own,
                    &[(label, &pool.name)],
                    bytes(pool.memory_total_bytes),
                );
            }
        }
        self.put("device_client_memory_bytes", &own, &[], bytes(device.client_memory_bytes));
        for sensor in &device.sensors {
            let (metric, value) = match sensor.quantity {
                Quantity::Clock => ("device_clock_hertz", sensor.value),
                Quantity::Power => ("device_power_watts", sensor.value),
                Quantity::PowerLimit => ("device_power_limit_watts", sensor.value),
                Quantity::Energy => ("device_energy_joules_total", sensor.value),
                Quantity::Temperature => ("device_temperature_celsius", sensor.value),
                Quantity::Voltage => ("device_voltage_volts", sensor.value),
                Quantity::Fan => ("device_fan_rpm", sensor.value),
                Quantity::FanDuty => ("device_fan_ratio", sensor.value.map(ratio)),
                Quantity::Bandwidth => ("device_bandwidth_bytes_per_second", sensor.value),
                Quantity::Interrupts => ("device_interrupts_per_second", sensor.value),
            };
            self.put(metric, &own, &[("sensor", &sensor.name)], value);
        }
        self.put("device_throttled", &own, &[], device.throttled.map(f64::from));
        for reason in &device.throttle_reasons {
            self.put("device_throttle_reason", &own, &[("reason", reason)], Some(1.0));
        }
    }

    fn process(&mut self, process: &Process) {
        let text = |text: &Option<String>| text.clone().unwrap_or_default();
        let own = self.subject(&[
            ("device", &process.device),
            ("pid", &process.pid.to_string()),
            ("name", &text(&process.name)),
            ("container_id", &text(&process.container)),
            ("pod_uid", &text(&process.pod)),
            ("mig", &text(&process.instance)),
        ]);
        self.put("process_info", &own, &[], Some(1.0));
        self.engines("process", &own, &process.engines);
        self.put("process_memory_bytes", &own, &[], process.memory_bytes.map(|bytes| bytes as f64));
        self.put("process_allocated_bytes", &own, &[], process.allocated_bytes.map(|bytes| bytes as f64));
    }

    fn subject(&mut self, labels: &Labels) -> String {
        let text = label_text(labels);
        self.subjects.insert(text.clone());
        text
    }

    fn engines(&mut self, kind: &str, subject: &str, engines: &[Share]) {
        engines.iter().for_each(|engine| self.busy(kind, subject, &[("engine", &engine.name)], engine.busy_percent));
    }

    fn busy(&mut self, kind: &str, subject: &str, labels: &Labels, percent: Option<f64>) {
        let Some(share) = percent.map(ratio) else { return };
        self.put(&format!("{kind}_busy_ratio"), subject, labels, Some(share));
        // A counter must stay one series when the source of its figure changes.
        let labels = label_text(&labels.iter().copied().filter(|(name, _)| *name != "source").collect::<Vec<_>>());
        let series = (format!("{kind}_busy_seconds_total"), format!("{subject}\n{labels}"));
        *self.totals.entry(series).or_default() += share * self.seconds;
    }

    fn put(&mut self, metric: &str, subject: &str, labels: &Labels, value: Option<f64>) {
        if let Some(value) = value {
            self.samples.entry(metric.into()).or_default().insert(format!("{subject}{}", label_text(labels)), value);
        }
    }

    fn finish(mut self) -> String {
        // A counter lasts as long as its device or process, through intervals without a figure.
        self.totals.retain(|(_, labels), _| labels.split('\n').next().is_some_and(|own| self.subjects.contains(own)));
        for ((metric, labels), &total) in self.totals.iter() {
            self.samples.entry(metric.clone()).or_default().insert(labels.replace('\n', ""), total);
        }
        let mut text = String::new();
        for (metric, help) in METRICS {
            let Some(samples) = self.samples.remove(metric) else { continue };
            let kind = if metric.ends_with("_total") { "counter" } else { "gauge" };
            _ = writeln!(text, "# HELP gpuscope_{metric} {help}\n# TYPE gpuscope_{metric} {kind}");
            for (labels, value) in samples {
                _ = match labels.strip_suffix(',') {
                    Some(labels) => writeln!(text, "gpuscope_{metric}{{{labels}}} {value}"),
                    None => writeln!(text, "gpuscope_{metric} {value}"),
                };
            }
        }
        debug_assert!(self.samples.is_empty(), "{:?} is not in METRICS", self.samples.keys());
        text
    }
}

fn ratio(percent: f64) -> f64 {
    (percent * 1000.0).round() / 100_000.0
}

/// Each with a comma after it. The format has no escape for other controls, which would reach a terminal through curl.
fn label_text(labels: &Labels) -> String {
    let escape = |value: &str| {
        let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        escaped.replace(char::is_control, "\u{fffd}")
    };
    labels
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}=\"{}\",", escape(value)))
        .collect()
}
