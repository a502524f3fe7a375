//! The results of `stat`: the command's own figures apart from those of whole devices.

use std::io::{self, Write};

use gpuscope_monitor::stat::{Accuracy, Figure, Listed, Note, Scope, Spread, Tally, Unit};

use super::Escaped;
use super::units::{self, or_unknown};

const SCOPES: [(Scope, &str); 2] =
    [(Scope::Process, "Its own, with its descendants:"), (Scope::Device, "Whole devices, whoever used them:")];

pub struct Printer {
    title: String,
    is_json: bool,
    is_interval: bool,
    /// Only a terminal gets one over its intervals, so that a script can take each line for a sample.
    lacks_heading: bool,
    /// Each is printed once, not with every interval.
    told: Vec<Note>,
}

impl Printer {
    pub fn new(title: String, is_json: bool, is_interval: bool, is_terminal: bool) -> Self {
        Self { title, is_json, is_interval, lacks_heading: is_terminal, told: Vec::new() }
    }

    pub fn text(&mut self, tally: &Tally) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        if self.is_json {
            return super::json::line(&mut out, tally).map(|()| out);
        }
        let width = tally.events.iter().map(|figure| figure.name.chars().count()).max().unwrap_or(0);
        if self.is_interval {
            if std::mem::take(&mut self.lacks_heading) {
                let device = if tally.events.iter().any(|figure| figure.device.is_some()) { "DEVICE" } else { "" };
                let names = format!("{:width$}  {device}", "EVENT");
                writeln!(out, "{:>9}  {:7}{:>17} {:>10}  {}", "SECONDS", "SCOPE", "VALUE", "RATE", names.trim_end())?;
            }
            for figure in &tally.events {
                let (seconds, scope) = (tally.time_ns as f64 / 1e9, scope_name(figure.scope));
                writeln!(out, "{seconds:9.3}  {scope:7}{}", line(figure, tally.elapsed_ns, width))?;
            }
        } else {
            let runs = if tally.runs > 1 { format!(", mean of {} runs", tally.runs) } else { String::new() };
            let (value, spread) = (Some(tally.elapsed_ns as f64), tally.elapsed_spread);
            let elapsed =
                Figure { name: "elapsed".into(), value, unit: Unit::Ns, spread, is_level: true, ..Figure::default() };
            writeln!(out, "\n{}{runs}\n{}", Escaped(&self.title), line(&elapsed, tally.elapsed_ns, width))?;
            for (scope, heading) in SCOPES {
                let own = tally.events.iter().filter(|figure| figure.scope == scope);
                let lines: Vec<_> = own.map(|figure| line(figure, tally.elapsed_ns, width)).collect();
                if !lines.is_empty() {
                    writeln!(out, "\n{heading}\n{}", lines.join("\n"))?;
                }
            }
            writeln!(out)?;
        }
        for note in &tally.notes {
            if !self.told.contains(note) {
                writeln!(out, "Note: {}", Escaped(&note.message))?;
                self.told.push(note.clone());
            }
        }
        Ok(out)
    }
}

fn scope_name(scope: Scope) -> &'static str {
    if scope == Scope::Process { "process" } else { "device" }
}

fn line(figure: &Figure, elapsed_ns: u64, width: usize) -> String {
    let value = or_unknown(figure.value, |value| amount(value, figure));
    let per_second = figure.value.filter(|_| !figure.is_level && elapsed_ns > 0).map(|v| v * 1e9 / elapsed_ns as f64);
    let rate = per_second.map(|per_second| rate(per_second, figure.unit)).unwrap_or_default();
    let name = format!("{:width$}  {}", figure.name, figure.device.as_deref().unwrap_or(""));
    let remarks = remarks(figure).join(", ");
    let remarks = if remarks.is_empty() { remarks } else { format!("  ({remarks})") };
    format!("{value:>17} {rate:>10}  {}{remarks}", Escaped(name.trim_end()))
}

fn amount(value: f64, figure: &Figure) -> String {
    let decimals = |value: f64| {
        let thousandths = (value * 1000.0).round() as u64;
        format!("{}.{:03}", units::count(thousandths / 1000), thousandths % 1000)
    };
    match figure.unit {
        Unit::Ns => decimals(value / 1e6) + " ms",
        Unit::Joules => decimals(value) + " J",
        Unit::Hz => format!("{:.0} MHz", value / 1e6),
        Unit::Bytes if figure.is_level => units::memory(value as u64),
        Unit::Bytes => units::bytes(value as u64),
        Unit::Count if value.fract() != 0.0 && value < 100.0 => decimals(value),
        Unit::Count => units::count(value.round() as u64),
    }
}

fn rate(per_second: f64, unit: Unit) -> String {
    match unit {
        Unit::Ns => format!("{:.1}%", per_second / 1e7),
        Unit::Joules => format!("{per_second:.2} W"),
        Unit::Bytes => units::bytes(per_second as u64) + "/s",
        _ if per_second < 999.5 => format!("{per_second:.1} /s"),
        _ => units::scaled(per_second as u64, 1000.0, &["", "k", "M", "G", "T"]) + "/s",
    }
}

fn remarks(figure: &Figure) -> Vec<String> {
    let Some(value) = figure.value else { return Vec::new() };
    let accuracy = match figure.accuracy {
        _ if figure.is_level && figure.unit == Unit::Bytes => Some("highest seen"),
        _ if figure.unit == Unit::Hz => Some("mean"),
        Accuracy::Exact => None,
        Accuracy::LowerBound => Some("lower bound"),
        Accuracy::Estimate => Some("estimate"),
    };
    let spread = |spread: Spread| format!("±{:.2}%", if value > 0.0 { spread.stddev * 100.0 / value } else { 0.0 });
    let remarks = [
        figure.spread.map(spread),
        accuracy.map(String::from),
        figure
            .running_percent
            .filter(|&percent| percent < 99.5)
            .map(|percent| format!("counted {percent:.0}% of the time")),
        figure.user_space_only.then(|| "user space only".into()),
    ];
    remarks.into_iter().flatten().collect()
}

pub fn write_list(out: &mut impl Write, events: &[Listed]) -> io::Result<()> {
    let width = events.iter().map(|event| event.name.chars().count()).max().unwrap_or(0);
    writeln!(out, "{:width$}  SCOPE    UNIT    DEVICE", "EVENT")?;
    for Listed { name, unit, scope, device, permitted } in events {
        let (scope, unit, device) =
            (scope_name(*scope), format!("{unit:?}").to_lowercase(), device.as_deref().unwrap_or(""));
        let refusal = if *permitted { "" } else { "(not permitted; see gpuscope doctor)" };
        let line = format!("{name:width$}  {scope:7}  {unit:6}  {}", [device, refusal].join(" ").trim());
        writeln!(out, "{}", Escaped(line.trim_end()))?;
    }
    Ok(())
}
