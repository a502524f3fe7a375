//! The pages that cover the main one: help, and everything about one device or process.

use gpuscope_monitor::snapshot::{Device, Part, Pool, Process, Quantity, Share};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::figures::{self, text};
use super::view::{Mode, View};
use crate::print::units;

const LABEL: usize = 14;

const HELP: [(&str, &str); 17] = [
    ("b m p n", "Sort processes by busy share, memory, pid or name"),
    ("r", "Reverse the order"),
    ("/", "Filter by name, pid, container, pod or device id"),
    ("Up Down", "Choose a process (also j, k, Page Up, Page Down, Home, End)"),
    ("Enter", "Show everything about that process"),
    ("Tab", "Choose the next GPU (also Left, Right)"),
    ("d", "Show everything about that GPU"),
    ("Esc", "Go back, or clear the filter"),
    ("Ctrl-L", "Paint the screen again"),
    ("q", "Quit"),
    ("", " "),
    ("-", "Not measured. To see why, run: gpuscope doctor"),
    ("25%*", "Only the time that the GPU was powered on"),
    ("25%+", "At least this: some processes are hidden, or too new to tell"),
    ("~1.00 GiB", "Allocated, not resident; or a GPU's processes added up"),
    ("!83°C", "The GPU is throttled"),
    ("asleep/paused", "It is left alone, so as not to wake it or keep it awake"),
];

/// A title, and labelled lists of items.
pub struct Page(String, Vec<(&'static str, Vec<String>)>);

pub fn page(view: &View) -> Option<Page> {
    match view.mode {
        Mode::Main | Mode::Filtering => None,
        Mode::Help => Some(Page("Help".into(), HELP.map(|(keys, effect)| (keys, vec![effect.into()])).into())),
        Mode::DeviceDetails => view.devices().get(view.device).map(|device| of_device(view.device, device)),
        Mode::ProcessDetails => {
            let rows = view.processes();
            Some(
                view.chosen_row(&rows)
                    .map_or(Page("The process has gone.".into(), Vec::new()), |row| of_process(rows[row])),
            )
        }
    }
}

fn shares<'a>(shares: impl IntoIterator<Item = &'a Share>) -> Vec<String> {
    shares.into_iter().map(|share| figures::shares([share])).collect()
}

fn of_device(index: usize, device: &Device) -> Page {
    let sensors = |quantities: &[Quantity]| {
        let sensors = device.sensors.iter().filter(|sensor| quantities.contains(&sensor.quantity));
        sensors.map(|sensor| format!("{} {}", sensor.name, figures::sensor(sensor.quantity, sensor.value))).collect()
    };
    let pool =
        |pool: &Pool| format!("{} {}", pool.name, figures::pool(pool.memory_used_bytes, pool.memory_total_bytes));
    let clients = device.client_memory_bytes.map(|bytes| format!("processes {}", units::memory(bytes)));
    let source = device.busy_source.map(|source| format!("from {}", source.replace('_', " ")));
    let mut rows = vec![
        ("Device", vec![device.id.clone(), device.driver.clone(), device.state.name().into()]),
        ("Cores", device.cores.iter().map(|core| format!("{} {}", core.name, core.model)).collect()),
        ("Busy", [figures::percent(device.busy_percent)].into_iter().chain(source).collect()),
        ("Engines", shares(&device.engines)),
        ("Units", shares(&device.units)),
        ("DMA states", shares(device.dma_states.iter().filter(|state| state.busy_percent > Some(0.0)))),
        ("Memory", device.memory.iter().map(pool).chain(clients).collect()),
        ("MIG", device.instances.iter().map(pool).collect()),
        ("Clocks", sensors(&[Quantity::Clock])),
        ("Bandwidth", sensors(&[Quantity::Bandwidth])),
        ("Interrupts", sensors(&[Quantity::Interrupts])),
        ("Governor", device.governor.iter().cloned().collect()),
        ("Power", sensors(&[Quantity::Power])),
        ("Power limit", sensors(&[Quantity::PowerLimit])),
        ("Temperature", sensors(&[Quantity::Temperature])),
        ("Voltage", sensors(&[Quantity::Voltage])),
        ("Fans", sensors(&[Quantity::Fan, Quantity::FanDuty])),
        (
            "Throttled",
            if device.throttled == Some(false) { vec!["no".into()] } else { device.throttle_reasons.clone() },
        ),
    ];
    rows.extend(device.notes.iter().map(|note| ("Note", vec![note.clone()])));
    Page(format!("GPU {index} {}", device.name.as_deref().unwrap_or_default()), rows)
}

fn of_process(process: &Process) -> Page {
    let parts = |parts: &[Part]| {
        parts.iter().map(|part| format!("{} {}", part.name, units::memory(part.memory_bytes))).collect()
    };
    let rows = vec![
        ("Device", [&process.device].into_iter().chain(&process.instance).cloned().collect()),
        ("Container", process.container.iter().cloned().collect()),
        ("Pod", process.pod.iter().cloned().collect()),
        ("Engines", shares(&process.engines)),
        ("Resident", parts(&process.memory)),
        ("Allocated", process.allocated_bytes.into_iter().map(units::memory).collect()),
        ("By type", parts(&process.memory_types)),
        ("Shared with", process.shared_with.iter().map(|pid| format!("pid {pid}")).collect()),
    ];
    Page(format!("{} (pid {})", process.name.as_deref().unwrap_or(units::UNKNOWN), process.pid), rows)
}

pub fn draw(Page(title, rows): Page, scroll: &mut usize, area: Rect, buffer: &mut Buffer) {
    let room = usize::from(area.width).saturating_sub(LABEL).max(1);
    let mut lines = vec![Line::from(text(title).bold()), Line::default()];
    for (label, items) in rows {
        for (index, line) in fill(&items, room).into_iter().enumerate() {
            lines.push(vec![text(format!("{:LABEL$}", if index == 0 { label } else { "" })).bold(), text(line)].into());
        }
    }
    *scroll = (*scroll).min(lines.len().saturating_sub(area.height.into()));
    lines.iter().skip(*scroll).zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
}

/// Breaks between items, and between the words of one that is longer than a line.
fn fill(items: &[String], room: usize) -> Vec<String> {
    let pieces = items.iter().flat_map(|item| match item.chars().count() > room {
        true => item.split(' ').map(|word| (" ", word)).collect(),
        false => vec![("   ", item.as_str())],
    });
    let mut lines = Vec::<String>::new();
    for (gap, piece) in pieces {
        match lines.last_mut() {
            Some(line) if line.chars().count() + gap.len() + piece.chars().count() <= room => line.extend([gap, piece]),
            _ => lines.push(piece.into()),
        }
    }
    lines
}
