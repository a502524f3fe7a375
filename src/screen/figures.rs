//! Figures as the screen words them.

use gpuscope_monitor::snapshot::{Device, Process, Quantity, Share, State};
use ratatui::style::Color;
use ratatui::text::Span;

use crate::print::Escaped;
use crate::print::units::{self, or_unknown};

/// All text from drivers and processes reaches the screen through here.
pub fn text(text: impl AsRef<str>) -> Span<'static> {
    Span::raw(Escaped(text.as_ref()).to_string())
}

pub fn percent(percent: Option<f64>) -> String {
    or_unknown(percent, |percent| if percent > 0.0 && percent < 0.5 { "<1%".into() } else { format!("{percent:.0}%") })
}

pub fn load_colour(percent: Option<f64>) -> Color {
    match percent {
        Some(90.0..) => Color::Magenta,
        Some(1.0..) => Color::Green,
        _ => Color::Reset,
    }
}

/// A star marks a figure that stands in for load, and a plus one that may miss hidden processes.
pub fn busy(device: &Device) -> String {
    match (device.state, device.busy_source) {
        (State::Asleep, _) => "asleep".into(),
        (_, None) if device.resting => "paused".into(),
        (_, Some("powered_on_time")) => percent(device.busy_percent) + "*",
        (_, Some("fdinfo_partial")) => percent(device.busy_percent) + "+",
        _ => percent(device.busy_percent),
    }
}

pub fn pool(used: Option<u64>, total: Option<u64>) -> String {
    let Some(total) = total.map(units::memory) else { return or_unknown(used, units::memory) };
    let used = or_unknown(used, units::memory);
    let unit = total.find(' ').map_or("", |at| &total[at..]);
    format!("{}/{total}", used.strip_suffix(unit).unwrap_or(&used))
}

/// A tilde marks a figure that is not quite the resident memory.
fn or_roughly(exact: Option<String>, rough: Option<u64>) -> String {
    exact.unwrap_or_else(|| or_unknown(rough, |bytes| format!("~{}", units::memory(bytes))))
}

pub fn device_memory(device: &Device) -> String {
    let exact = device.memory_used_bytes.map(|used| pool(Some(used), device.memory_total_bytes));
    or_roughly(exact, device.client_memory_bytes)
}

pub fn process_memory(process: &Process) -> String {
    or_roughly(process.memory_bytes.map(units::memory), process.allocated_bytes)
}

pub fn sensor(quantity: Quantity, value: Option<f64>) -> String {
    or_unknown(value, |value| match quantity {
        Quantity::Clock => format!("{:.0} MHz", value / 1e6),
        Quantity::Power if value < 10.0 => format!("{value:.1} W"),
        Quantity::Power | Quantity::PowerLimit => format!("{value:.0} W"),
        Quantity::Energy => format!("{value:.0} J"),
        Quantity::Temperature => format!("{value:.0}°C"),
        Quantity::Voltage => format!("{value:.3} V"),
        Quantity::Fan => format!("{value:.0} rpm"),
        Quantity::FanDuty => format!("{value:.0}%"),
        Quantity::Bandwidth => format!("{}/s", units::bytes(value as u64)),
        Quantity::Interrupts => format!("{value:.0}/s"),
    })
}

/// The clock, power and temperature.
pub fn main_sensors(device: &Device) -> [String; 3] {
    [
        sensor(Quantity::Clock, device.clock_hz.map(|hz| hz as f64)),
        sensor(Quantity::Power, device.power_watts),
        sensor(Quantity::Temperature, device.temperature_celsius),
    ]
}

pub fn shares<'a>(shares: impl IntoIterator<Item = &'a Share>) -> String {
    let all: Vec<_> =
        shares.into_iter().map(|share| format!("{} {}", share.name, percent(share.busy_percent))).collect();
    all.join("  ")
}
