//! Shares the screen between its parts.

use gpuscope_monitor::NO_GPU;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget, Wrap};
use unicode_width::UnicodeWidthStr;

use super::figures::text;
use super::view::{Mode, View};
use super::{details, devices, processes, terminal};
use crate::print::units;

/// For a pipe or a file.
const TEXT_COLUMNS: u16 = 120;

impl View {
    pub(super) fn draw(&mut self, buffer: &mut Buffer) {
        let [body, footer] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(buffer.area);
        self.draw_footer(footer, buffer);
        if let Some(page) = details::page(self) {
            return details::draw(page, &mut self.scroll, body, buffer);
        }
        if self.devices().is_empty() {
            let message = if self.has_no_gpu() { NO_GPU } else { "Sampling..." };
            return Paragraph::new(message).wrap(Wrap { trim: true }).render(body, buffer);
        }
        // By the size alone, so that nothing jumps when processes come and go.
        let height = devices::height(self, body.width, body.height - body.height * 3 / 10);
        let [above, below] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).spacing(1).areas(body);
        devices::draw(self, above, buffer);
        processes::draw(self, below, buffer);
        if let Some((absence, row)) = self.absence.as_ref().zip(below.rows().nth(1))
            && self.processes().is_empty()
        {
            Line::from(text(absence.clone())).render(row, buffer);
        }
    }

    fn draw_footer(&self, area: Rect, buffer: &mut Buffer) {
        let keys = match self.mode {
            Mode::Filtering => format!("Filter: {}_  (Enter keeps it, Esc clears it)", self.filter),
            Mode::Main if !self.filter.is_empty() => format!("Filter: {}  (Esc clears it)", self.filter),
            Mode::Main => "? help  q quit  / filter  d details".into(),
            _ => "Esc back  q quit  Up/Down scroll  Tab next GPU".into(),
        };
        let is_partial = self.snapshot.as_ref().is_some_and(|snapshot| !snapshot.processes_complete);
        let hidden = if is_partial { "some processes hidden  " } else { "" };
        let status = format!("{hidden}every {}", units::time(self.interval.as_nanos() as u64));
        let room = usize::from(area.width).saturating_sub(keys.chars().count());
        let status = if status.len() < room { format!("{status:>room$}") } else { String::new() };
        Line::from(text(keys + &status)).dim().render(area, buffer);
    }

    /// The tables alone, for a pipe or for after the screen has gone.
    pub fn as_text(&self) -> String {
        if self.has_no_gpu() {
            return format!("{NO_GPU}\n");
        }
        let lines = |rows: usize| (rows + 1).min(10_000) as u16;
        let (above, below) = (lines(self.devices().len()), lines(self.processes().len()));
        let columns = if rustix::termios::isatty(std::io::stdout()) { terminal::size().width } else { TEXT_COLUMNS };
        let mut buffer = Buffer::empty(Rect::new(0, 0, columns, above + 1 + below));
        devices::draw_table(self, Rect::new(0, 0, columns, above), &mut buffer);
        processes::draw(self, Rect::new(0, above + 1, columns, below), &mut buffer);
        terminal::simplify(&mut buffer);
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut line = String::new();
            // The cell after a wide character is only its other half.
            for (column, cell) in cells.iter().enumerate() {
                line.extend((line.width() <= column).then(|| cell.symbol()));
            }
            line.trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(columns.into()).map(line).collect()
    }
}
