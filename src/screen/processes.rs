//! The list of processes.

use gpuscope_monitor::snapshot::Process;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Row, StatefulWidget, Table, TableState};

use super::figures::{self, text};
use super::view::{Sort, View};
use crate::print::units::UNKNOWN;

/// As container runtimes abbreviate it.
const SHORT_ID: usize = 12;

pub fn draw(view: &View, area: Rect, buffer: &mut Buffer) {
    let processes = view.processes();
    let container = if processes.iter().any(|process| process.container.is_some()) { SHORT_ID as u16 } else { 0 };
    let widths = [7, 3, 6, 10, 16, container].map(Constraint::Length).into_iter().chain([Constraint::Fill(1)]);
    let row = |cells: [String; 7]| {
        let line = |(column, cell)| if column < 4 { Line::from(text(cell)).right_aligned() } else { text(cell).into() };
        Row::new(cells.into_iter().enumerate().map(line))
    };
    let heading = |title: &str, sort| match (view.sort == sort, view.is_reversed) {
        (false, _) => title.into(),
        (true, false) => format!("{title}>"),
        (true, true) => format!("{title}<"),
    };
    let headings = [
        heading("PID", Sort::Pid),
        "GPU".into(),
        heading("BUSY", Sort::Busy),
        heading("MEMORY", Sort::Memory),
        heading("NAME", Sort::Name),
        "CONTAINER".into(),
        "ENGINES".into(),
    ];
    let rows = processes.iter().map(|process| row(cells(view, process)));
    let table = Table::new(rows, widths)
        .header(row(headings).reversed())
        .row_highlight_style(Style::new().bold().fg(Color::Cyan).reversed());
    table.render(area, buffer, &mut TableState::new().with_selected(view.chosen_row(&processes)));
}

fn cells(view: &View, process: &Process) -> [String; 7] {
    let gpu = view.devices().iter().position(|device| device.id == process.device);
    let mut engines: Vec<_> = process.engines.iter().filter(|engine| engine.busy_percent > Some(0.0)).collect();
    engines.sort_by(|a, b| b.busy_percent.unwrap_or(0.0).total_cmp(&a.busy_percent.unwrap_or(0.0)));
    [
        process.pid.to_string(),
        gpu.map_or(UNKNOWN.into(), |index| index.to_string()),
        figures::percent(process.busy_percent),
        figures::process_memory(process),
        process.name.clone().unwrap_or(UNKNOWN.into()),
        process.container.iter().flat_map(|id| id.chars().take(SHORT_ID)).collect(),
        process.instance.iter().map(|instance| format!("MIG {instance}  ")).collect::<String>()
            + &figures::shares(engines),
    ]
}
