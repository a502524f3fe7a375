//! The figures of one interval. The field names are the keys of `top --json`.

pub use gpuscope_system::Quantity;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Snapshot {
    pub schema: u32,
    pub time_unix_ms: u64,
    pub interval_ns: u64,
    pub processes_complete: bool,
    pub devices: Vec<Device>,
    pub processes: Vec<Process>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Active,
    Asleep,
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Device {
    pub id: String,
    pub driver: String,
    pub name: Option<String>,
    pub state: State,
    /// Between its own two readings, which come some way into each sample.
    #[serde(skip)]
    pub interval_ns: u64,
    /// It is idle, and its sensors are left alone so that it can fall asleep.
    pub resting: bool,
    pub busy_percent: Option<f64>,
    pub busy_source: Option<&'static str>,
    pub memory_used_bytes: Option<u64>,
    pub memory_total_bytes: Option<u64>,
    /// The sum over its processes, in which a buffer that two of them share counts twice.
    pub client_memory_bytes: Option<u64>,
    pub clock_hz: Option<u64>,
    pub power_watts: Option<f64>,
    pub power_limit_watts: Option<f64>,
    pub temperature_celsius: Option<f64>,
    pub fan_rpm: Option<u64>,
    pub fan_percent: Option<f64>,
    pub governor: Option<String>,
    pub throttled: Option<bool>,
    pub throttle_reasons: Vec<String>,
    pub notes: Vec<String>,
    pub engines: Vec<Share>,
    pub units: Vec<Share>,
    pub dma_states: Vec<Share>,
    pub memory: Vec<Pool>,
    pub instances: Vec<Pool>,
    pub sensors: Vec<Sensor>,
    pub cores: Vec<Core>,
}

/// One process on one device.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Process {
    pub pid: u32,
    pub name: Option<String>,
    pub device: String,
    pub container: Option<String>,
    pub pod: Option<String>,
    pub instance: Option<String>,
    /// Of its busiest engine.
    pub busy_percent: Option<f64>,
    pub memory_bytes: Option<u64>,
    pub allocated_bytes: Option<u64>,
    /// Other processes that hold one of its clients, whose figures are counted here alone.
    pub shared_with: Vec<u32>,
    pub engines: Vec<Share>,
    pub memory: Vec<Part>,
    pub memory_types: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Share {
    pub name: String,
    pub busy_percent: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Pool {
    pub name: String,
    pub memory_used_bytes: Option<u64>,
    pub memory_total_bytes: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Part {
    pub name: String,
    pub memory_bytes: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Core {
    pub name: String,
    pub model: String,
}

#[derive(Debug, Clone)]
pub struct Sensor {
    pub quantity: Quantity,
    pub name: String,
    pub value: Option<f64>,
}

impl Sensor {
    /// The key holds the unit.
    fn kind_and_key(&self) -> (&'static str, &'static str) {
        match self.quantity {
            Quantity::Clock => ("clock", "clock_hz"),
            Quantity::Power => ("power", "power_watts"),
            Quantity::PowerLimit => ("power_limit", "power_limit_watts"),
            Quantity::Energy => ("energy", "energy_joules"),
            Quantity::Temperature => ("temperature", "temperature_celsius"),
            Quantity::Voltage => ("voltage", "voltage_volts"),
            Quantity::Fan => ("fan", "fan_rpm"),
            Quantity::FanDuty => ("fan_duty", "fan_percent"),
            Quantity::Bandwidth => ("bandwidth", "bytes_per_second"),
            Quantity::Interrupts => ("interrupts", "interrupts_per_second"),
        }
    }
}

impl Serialize for Sensor {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (kind, key) = self.kind_and_key();
        let mut map = out.serialize_map(Some(3))?;
        map.serialize_entry("kind", kind)?;
        map.serialize_entry("name", &self.name)?;
        match self.quantity {
            Quantity::Clock | Quantity::Fan | Quantity::Bandwidth => {
                map.serialize_entry(key, &self.value.map(|whole| whole as u64))?
            }
            _ => map.serialize_entry(key, &self.value)?,
        }
        map.end()
    }
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Asleep => "asleep",
            Self::Unknown => "unknown",
        }
    }
}

pub(crate) fn busiest(shares: &[Share]) -> Option<f64> {
    shares.iter().filter_map(|share| share.busy_percent).reduce(f64::max)
}

/// Adds to the share of that name. Unknown parts are left out of the sum, which is unknown only if all are.
pub(crate) fn add_share(shares: &mut Vec<Share>, name: &str, percent: Option<f64>) {
    match shares.iter_mut().find(|share| share.name == name) {
        Some(share) => {
            let sum = share.busy_percent.into_iter().chain(percent).reduce(|a, b| a + b);
            share.busy_percent = sum.map(tidy_percent);
        }
        None => shares.push(Share { name: name.into(), busy_percent: percent.map(tidy_percent) }),
    }
}

/// Counters and the clock are not read at the same instant, so a full engine can come out a little above 100.
pub(crate) fn tidy_percent(percent: f64) -> f64 {
    (percent.min(100.0) * 1000.0).round() / 1000.0
}
