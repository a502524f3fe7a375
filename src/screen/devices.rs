//! The devices: a panel with graphs for each if there is room, and otherwise a line.

use gpuscope_monitor::snapshot::{Device, Quantity};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, RenderDirection, Row, Sparkline, Widget};

use super::figures::{self, text};
use super::view::{Moment, View};
use crate::print::shorten;
use crate::print::units::UNKNOWN;

const NARROWEST_PANEL: u16 = 76;
const LOWEST_PANEL: u16 = 5;
const HIGHEST_PANEL: u16 = 14;

/// The columns of panels and the height of each, if they fit.
fn grid(devices: usize, width: u16, height: u16) -> Option<(u16, u16)> {
    let devices = u16::try_from(devices).ok().filter(|&devices| devices > 0)?;
    let rows = devices.div_ceil((width / NARROWEST_PANEL).max(1));
    Some((devices.div_ceil(rows), (height / rows).min(HIGHEST_PANEL))).filter(|&(_, each)| each >= LOWEST_PANEL)
}

pub fn height(view: &View, width: u16, at_most: u16) -> u16 {
    let devices = view.devices().len();
    match grid(devices, width, at_most) {
        Some((columns, each)) => (devices as u16).div_ceil(columns) * each,
        None => (devices + 1).min(at_most.into()) as u16,
    }
}

pub fn draw(view: &View, area: Rect, buffer: &mut Buffer) {
    let Some((columns, height)) = grid(view.devices().len(), area.width, area.height) else {
        return draw_table(view, area, buffer);
    };
    let lanes = Layout::horizontal(vec![Constraint::Fill(1); columns.into()]).spacing(2).split(area);
    for (index, device) in view.devices().iter().enumerate() {
        let place = Rect { y: area.y + index as u16 / columns * height, height, ..lanes[index % usize::from(columns)] };
        draw_panel(view, index, device, place, buffer);
    }
}

fn draw_panel(view: &View, index: usize, device: &Device, area: Rect, buffer: &mut Buffer) {
    let is_chosen = index == view.device && view.devices().len() > 1;
    let origin = format!(" {} {} ", device.driver, if device.id == device.driver { "" } else { &device.id });
    let name =
        shorten(device.name.as_deref().unwrap_or(UNKNOWN), usize::from(area.width).saturating_sub(origin.len() + 7));
    let title =
        text(format!("GPU {index} {name} ")).bold().not_dim().fg(if is_chosen { Color::Cyan } else { Color::Reset });
    let frame = Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(title)
        .title(Line::from(text(origin.trim_end())).right_aligned());
    let inner = frame.inner(area);
    frame.render(area, buffer);

    let lines = panel_lines(device);
    let shown = (lines.len() as u16).min(inner.height - 2);
    let [words, graphs] = Layout::vertical([Constraint::Length(shown), Constraint::Fill(1)]).areas(inner);
    lines.iter().zip(words.rows()).for_each(|(line, row)| line.render(row, buffer));

    let moments = &view.history[&device.id];
    let peak = moments.iter().filter_map(|moment| moment.memory_bytes).max();
    let most = device.memory_total_bytes.or(peak.and_then(|peak| peak.saturating_add(1).checked_next_power_of_two()));
    let [left, right] = Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).spacing(2).areas(graphs);
    let memory = |moment: &Moment| Some(moment.memory_bytes? as f64 * 100.0 / most?.max(1) as f64);
    let memory_top = most.map_or(String::new(), |most| format!(", to {}", crate::print::units::memory(most)));
    for (label, area, colour, percents) in [
        ("busy, to 100%".into(), left, Color::Green, moments.iter().map(|moment| moment.busy_percent).collect()),
        (format!("memory{memory_top}"), right, Color::Blue, moments.iter().map(memory).collect()),
    ] {
        let [plot, caption] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        draw_graph(percents, colour, plot, buffer);
        text(label).dim().render(caption, buffer);
    }
}

fn panel_lines(device: &Device) -> Vec<Line<'static>> {
    let fan = device.fan_rpm.map(|rpm| figures::sensor(Quantity::Fan, Some(rpm as f64)));
    let fan = fan.or(device.fan_percent.map(|percent| format!("fan {percent:.0}%")));
    let [clock, mut power, temperature] = figures::main_sensors(device);
    if let Some(limit) = device.power_limit_watts.filter(|_| device.power_watts.is_some()) {
        power = format!("{}/{limit:.0} W", power.trim_end_matches(" W"));
    }
    let sensors: Vec<_> =
        [clock, power, temperature].into_iter().chain(fan).filter(|figure| figure != UNKNOWN).collect();
    let mut lines = vec![Line::from(vec![
        text("busy "),
        text(format!("{:<6}", figures::busy(device))).bold().fg(figures::load_colour(device.busy_percent)),
        text(" memory "),
        text(figures::device_memory(device)).bold(),
        text(format!("  {}", sensors.join("  "))),
    ])];
    let pools = device.memory.iter().skip(1).filter(|pool| pool.name != "visible_vram").chain(&device.instances);
    let pools =
        pools.map(|pool| format!("{} {}", pool.name, figures::pool(pool.memory_used_bytes, pool.memory_total_bytes)));
    let parts: Vec<_> =
        [figures::shares(&device.engines)].into_iter().chain(pools).filter(|part| !part.is_empty()).collect();
    let throttling =
        (!device.throttle_reasons.is_empty()).then(|| format!("throttled: {}  ", device.throttle_reasons.join(", ")));
    lines.push(Line::from(vec![text(throttling.unwrap_or_default()).fg(Color::Yellow), text(parts.join("  "))]));
    // A handful of units is only detail, but a Vivante's were asked for.
    lines.extend(
        (!device.dma_states.is_empty())
            .then(|| text(figures::shares(&device.units[..8.min(device.units.len())])).into()),
    );
    lines.extend(device.notes.iter().map(|note| text(note).fg(Color::Yellow).into()));
    lines
}

/// The latest value is at the right. An unknown one leaves a gap, and 0 a thin line.
fn draw_graph(percents: Vec<Option<f64>>, colour: Color, area: Rect, buffer: &mut Buffer) {
    let steps = u64::from(area.height) * 8;
    let level = |percent: f64| ((percent / 100.0 * steps as f64).round() as u64).max(1);
    let levels = percents.into_iter().rev().map(|percent| percent.map(level));
    Sparkline::default()
        .data(levels)
        .max(steps)
        .direction(RenderDirection::RightToLeft)
        .fg(colour)
        .render(area, buffer);
}

pub fn draw_table(view: &View, area: Rect, buffer: &mut Buffer) {
    let name_width = (area.width.saturating_sub(54) * 7 / 10).min(36);
    let widths = [3, name_width, 6, 17, 8, 6, 6].map(Constraint::Length).into_iter().chain([Constraint::Fill(1)]);
    let columns = Layout::horizontal(widths.clone()).spacing(1).split(area);
    let row = |cells: [String; 8]| {
        Row::new(cells.into_iter().enumerate().map(|(column, cell)| match column {
            1 | 7 => Line::from(text(cell)),
            _ => Line::from(text(cell)).right_aligned(),
        }))
    };
    let room = usize::from(area.height.saturating_sub(1));
    let first = (view.device + 1).saturating_sub(room);
    let shown = || view.devices().iter().enumerate().skip(first).take(room);
    let rows = shown().map(|(index, device)| {
        let [clock, power, temperature] = figures::main_sensors(device);
        let name = shorten(device.name.as_deref().unwrap_or(&device.id), name_width.into());
        let temperature = if device.throttled == Some(true) { format!("!{temperature}") } else { temperature };
        let cells = [
            index.to_string(),
            name,
            figures::busy(device),
            figures::device_memory(device),
            clock,
            power,
            temperature,
            String::new(),
        ];
        row(cells).fg(if index == view.device && view.devices().len() > 1 { Color::Cyan } else { Color::Reset })
    });
    let history =
        if view.devices().len() > room { format!("{room} of {}", view.devices().len()) } else { "HISTORY".into() };
    let heading = ["GPU", "NAME", "BUSY", "MEMORY", "CLOCK", "POWER", "TEMP", &history].map(String::from);
    ratatui::widgets::Table::new(rows, widths).header(row(heading).reversed()).render(area, buffer);
    for ((_, device), line) in shown().zip(columns[7].rows().skip(1)) {
        draw_graph(
            view.history[&device.id].iter().map(|moment| moment.busy_percent).collect(),
            Color::Green,
            line,
            buffer,
        );
    }
}
