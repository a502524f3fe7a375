//! What a driver says about a device at one instant.

use std::collections::BTreeMap;

/// How busy something is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Usage {
    Unknown,
    /// As the driver worked it out.
    Percent(f64),
    /// Busy time so far, summed over `capacity` equal engines.
    Counter {
        busy: u64,
        elapsed: Elapsed,
        capacity: u32,
    },
}

/// What a busy counter is measured against.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Elapsed {
    /// The wall clock, at this many units a second.
    PerSecond(u64),
    /// A second counter in the same unit.
    Counter(u64),
}

impl Usage {
    /// A share outside 0 to 100 is a garbled one.
    pub fn percent(percent: Option<f64>) -> Self {
        percent.filter(|percent| (0.0..=100.0).contains(percent)).map_or(Self::Unknown, Self::Percent)
    }

    pub fn time(busy: Option<u64>, units_per_second: u64) -> Self {
        busy.map_or(Self::Unknown, |busy| Self::Counter {
            busy,
            elapsed: Elapsed::PerSecond(units_per_second),
            capacity: 1,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    /// In hertz.
    Clock,
    /// In watts.
    Power,
    PowerLimit,
    /// In joules so far.
    Energy,
    /// In degrees Celsius.
    Temperature,
    /// In volts.
    Voltage,
    /// In revolutions a minute.
    Fan,
    /// In percent of full speed.
    FanDuty,
    /// In bytes a second.
    Bandwidth,
    /// A second.
    Interrupts,
}

/// A count whose growth each second is a sensor's value: cycles for a clock, joules for power.
#[derive(Debug, Clone, PartialEq)]
pub struct Total {
    pub quantity: Quantity,
    pub name: String,
    pub value: Option<f64>,
    /// How long it has counted.
    pub ns: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sensor {
    pub quantity: Quantity,
    pub name: String,
    /// `None` if the sensor is there and could not be read.
    pub value: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pool {
    pub name: String,
    pub used: Option<u64>,
    pub total: Option<u64>,
}

/// One open of a device, or a driver's own account of one process.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Client {
    pub engines: Vec<(String, Usage)>,
    /// Resident bytes by region.
    pub regions: BTreeMap<String, u64>,
    /// Everything that it asked for, backed by memory or not.
    pub allocated: Option<u64>,
    /// The same bytes again, by what they hold.
    pub types: BTreeMap<String, u64>,
}

/// A process as a driver names it. The pid may be of another namespace than ours.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ListedProcess {
    pub pid: u32,
    pub name: Option<String>,
    pub instance: Option<String>,
    pub client: Client,
}

/// A processor within a device that has several.
#[derive(Debug, Clone, PartialEq)]
pub struct Core {
    pub name: String,
    pub model: String,
}

/// The first pool, and the first sensor of each quantity, are the device's main ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    /// The driver's own figure for the whole device, and where it comes from.
    pub busy: Option<(Usage, &'static str)>,
    pub engines: Vec<(String, Usage)>,
    /// The engines as a PMU counts them, for every process. They outrank the sums from fdinfo.
    pub counted_engines: Vec<(String, Usage)>,
    /// Parts and states of the device, which say nothing about its load beyond what the engines do.
    pub units: Vec<(String, Usage)>,
    /// The share of time that each state machine spent in each state, named `machine/state`.
    pub dma_states: Vec<(String, Usage)>,
    pub memory: Vec<Pool>,
    /// MIG instances, with their memory.
    pub instances: Vec<Pool>,
    pub sensors: Vec<Sensor>,
    pub totals: Vec<Total>,
    /// `None` if the driver does not say.
    pub throttle_reasons: Option<Vec<String>>,
    /// Counters that advance while their reason holds.
    pub throttle_counters: Vec<(&'static str, u64)>,
    pub governor: Option<String>,
    pub cores: Vec<Core>,
    pub processes: Vec<ListedProcess>,
    pub is_lost: bool,
    /// It would not sleep if it were left alone, as with a compute job that is between kernels.
    pub is_held: bool,
    pub notes: Vec<String>,
}

impl Reading {
    /// Adds a sensor, unless one of that name is there already: better sources are read first.
    pub fn sense(&mut self, quantity: Quantity, name: &str, value: Option<f64>) {
        if !self.sensors.iter().any(|known| known.quantity == quantity && known.name == name) {
            self.sensors.push(Sensor { quantity, name: name.into(), value });
        }
    }

    /// As [`Reading::sense`], for a source that need not have the sensor.
    pub fn sense_if_known(&mut self, quantity: Quantity, name: &str, value: Option<f64>) {
        if value.is_some() {
            self.sense(quantity, name, value);
        }
    }

    /// Makes that sensor the main one of its quantity.
    pub fn promote(&mut self, quantity: Quantity, name: &str) {
        self.sensors.sort_by_key(|sensor| sensor.quantity != quantity || sensor.name != name);
    }

    pub fn has(&self, quantity: Quantity) -> bool {
        self.sensors.iter().any(|sensor| sensor.quantity == quantity)
    }
}

/// The names of the bits that are set.
pub(crate) fn named_bits(bits: u64, names: &[(u32, &str)]) -> Vec<String> {
    names.iter().filter(|(bit, _)| bits >> bit & 1 == 1).map(|&(_, name)| name.into()).collect()
}
