//! What the screen shows, and how keys change that.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use gpuscope_monitor::Snapshot;
use gpuscope_monitor::snapshot::{Device, Process};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const HISTORY: usize = 1000;
const PAGE: isize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Busy,
    Memory,
    Pid,
    Name,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Main,
    Filtering,
    Help,
    DeviceDetails,
    ProcessDetails,
}

pub enum Wish {
    Quit,
    Repaint,
    Suspend,
}

/// One device's figures in one sample.
#[derive(Clone, Copy)]
pub struct Moment {
    pub busy_percent: Option<f64>,
    pub memory_bytes: Option<u64>,
}

pub struct View {
    pub(super) interval: Duration,
    /// Why the process that was asked for may never be listed.
    pub(super) absence: Option<String>,
    /// `None` until the first sample.
    pub(super) snapshot: Option<Snapshot>,
    /// By device id, the latest last.
    pub(super) history: BTreeMap<String, VecDeque<Moment>>,
    pub(super) mode: Mode,
    pub(super) sort: Sort,
    pub(super) is_reversed: bool,
    pub(super) filter: String,
    pub(super) device: usize,
    /// A pid and a device, so that the choice follows its row when the order changes.
    pub(super) chosen: Option<(u32, String)>,
    /// The first line that a page of details shows.
    pub(super) scroll: usize,
}

impl View {
    pub fn new(interval: Duration, absence: Option<String>) -> Self {
        Self {
            interval,
            absence,
            snapshot: None,
            history: BTreeMap::new(),
            mode: Mode::Main,
            sort: Sort::Busy,
            is_reversed: false,
            filter: String::new(),
            device: 0,
            chosen: None,
            scroll: 0,
        }
    }

    pub fn show(&mut self, snapshot: Snapshot) -> &mut Self {
        self.history.retain(|id, _| snapshot.devices.iter().any(|device| device.id == *id));
        for device in &snapshot.devices {
            let moments = self.history.entry(device.id.clone()).or_default();
            moments.drain(..moments.len().saturating_sub(HISTORY - 1));
            let memory_bytes = device.memory_used_bytes.or(device.client_memory_bytes);
            moments.push_back(Moment { busy_percent: device.busy_percent, memory_bytes });
        }
        self.device = self.device.min(snapshot.devices.len().saturating_sub(1));
        self.snapshot = Some(snapshot);
        self
    }

    pub fn has_no_gpu(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.devices.is_empty())
    }

    pub(super) fn devices(&self) -> &[Device] {
        self.snapshot.as_ref().map_or(&[], |snapshot| &snapshot.devices)
    }

    /// Those that pass the filter, in order.
    pub(super) fn processes(&self) -> Vec<&Process> {
        let wanted = self.filter.to_lowercase();
        let is_match = |process: &&Process| {
            let texts =
                [&process.name, &process.container, &process.pod, &process.instance].into_iter().flatten().cloned();
            texts
                .chain([process.pid.to_string(), process.device.clone()])
                .any(|text| text.to_lowercase().contains(&wanted))
        };
        let mut rows: Vec<_> = self.snapshot.iter().flat_map(|snapshot| &snapshot.processes).filter(is_match).collect();
        let memory = |process: &Process| process.memory_bytes.or(process.allocated_bytes);
        let name = |process: &Process| process.name.as_ref().map(|name| name.to_lowercase());
        rows.sort_by(|a, b| {
            let order = match self.sort {
                Sort::Busy => b
                    .busy_percent
                    .unwrap_or(-1.0)
                    .total_cmp(&a.busy_percent.unwrap_or(-1.0))
                    .then(memory(b).cmp(&memory(a))),
                Sort::Memory => memory(b).cmp(&memory(a)),
                Sort::Pid => a.pid.cmp(&b.pid),
                Sort::Name => name(a).cmp(&name(b)),
            };
            if self.is_reversed { order.reverse() } else { order }.then(a.pid.cmp(&b.pid))
        });
        rows
    }

    pub(super) fn chosen_row(&self, rows: &[&Process]) -> Option<usize> {
        let (pid, device) = self.chosen.as_ref()?;
        rows.iter().position(|row| row.pid == *pid && row.device == *device)
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Wish> {
        use KeyCode::*;
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            match key.code {
                Char('c') => return Some(Wish::Quit),
                Char('l') => return Some(Wish::Repaint),
                Char('z') => return Some(Wish::Suspend),
                // What the backspace and return keys of many serial terminals send.
                Char('h') => return self.press(Backspace.into()),
                Char('j') => return self.press(Enter.into()),
                _ => return None,
            }
        }
        match (self.mode, key.code) {
            (Mode::Filtering, Char(character)) => self.filter.push(character),
            (Mode::Filtering, Backspace) => _ = self.filter.pop(),
            (Mode::Filtering, Enter) => self.mode = Mode::Main,
            (Mode::Filtering | Mode::Main, Esc) => {
                (self.mode, self.filter, self.chosen) = (Mode::Main, String::new(), None)
            }
            (_, Char('q')) => return Some(Wish::Quit),
            (_, Esc) => self.mode = Mode::Main,
            (_, Char('?' | 'h') | F(1)) => self.toggle(Mode::Help),
            (_, Char('d')) => self.toggle(Mode::DeviceDetails),
            (Mode::Main, Enter) => {
                self.step(0);
                self.toggle(if self.chosen.is_some() { Mode::ProcessDetails } else { Mode::DeviceDetails });
            }
            (_, Enter) => self.mode = Mode::Main,
            (_, Char('/')) => self.mode = Mode::Filtering,
            (_, Tab | Right) => self.device = (self.device + 1) % self.devices().len().max(1),
            (_, BackTab | Left) => {
                self.device = self.device.checked_sub(1).unwrap_or(self.devices().len().saturating_sub(1))
            }
            (_, Char('b')) => self.sort_by(Sort::Busy),
            (_, Char('m')) => self.sort_by(Sort::Memory),
            (_, Char('p')) => self.sort_by(Sort::Pid),
            (_, Char('n')) => self.sort_by(Sort::Name),
            (_, Char('r')) => self.is_reversed ^= true,
            (_, Down | Char('j')) => self.step(1),
            (_, Up | Char('k')) => self.step(-1),
            (_, PageDown) => self.step(PAGE),
            (_, PageUp) => self.step(-PAGE),
            (_, End) => self.step(i32::MAX as isize),
            (_, Home) => self.step(i32::MIN as isize),
            _ => {}
        }
        None
    }

    fn toggle(&mut self, page: Mode) {
        (self.mode, self.scroll) = (if self.mode == page { Mode::Main } else { page }, 0);
    }

    fn sort_by(&mut self, sort: Sort) {
        (self.sort, self.is_reversed) = (sort, false);
    }

    fn step(&mut self, lines: isize) {
        if !matches!(self.mode, Mode::Main | Mode::Filtering) {
            self.scroll = self.scroll.saturating_add_signed(lines);
            return;
        }
        let rows = self.processes();
        let place = self.chosen_row(&rows).map_or(lines - 1, |place| place as isize + lines).max(0) as usize;
        self.chosen = rows.get(place).or(rows.last()).map(|row| (row.pid, row.device.clone()));
    }
}
