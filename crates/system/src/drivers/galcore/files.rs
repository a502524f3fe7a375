//! The text of galcore's files. Column widths change between releases, so they are split at blanks and colons.

use std::collections::BTreeMap;

use crate::{Elapsed, ListedProcess, Pool, Quantity, Reading, Usage};

const MODELS_2D: [u32; 5] = [0x300, 0x320, 0x328, 0x520, 0x620];
const MODELS_VG: [u32; 3] = [0x255, 0x265, 0x355];
const FIRST_NPU_MODEL: u32 = 0x8000;

#[derive(Debug, Clone, PartialEq)]
pub struct CoreInfo {
    /// The driver's number for it, which has gaps and depends on the release.
    pub index: u32,
    /// `3d`, `2d`, `npu` or `vg`, with a number from the second of a kind on.
    pub name: String,
    pub model: u32,
    revision: Option<u32>,
}

impl CoreInfo {
    pub fn model(&self) -> String {
        format!("{}{:x}", if self.model >= FIRST_NPU_MODEL { "VIP" } else { "GC" }, self.model)
    }

    pub fn description(&self) -> String {
        self.model() + &self.revision.map(|revision| format!(" rev {revision:x}")).unwrap_or_default()
    }
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(':')).map(|(key, value)| (key.trim(), value.trim()))
}

/// Such as `12,500 ns` or `4096 B`.
fn amount(value: &str) -> Option<u64> {
    value.split_whitespace().next()?.replace(',', "").parse().ok()
}

pub fn cores(info: &str) -> Vec<CoreInfo> {
    let mut cores = Vec::<CoreInfo>::new();
    let mut index = None;
    for (key, value) in pairs(info) {
        match (key, u32::from_str_radix(value, 16).ok()) {
            ("gpu", _) => index = value.parse().ok(),
            ("model", Some(model)) => {
                let kind = match model {
                    _ if MODELS_2D.contains(&model) => "2d",
                    _ if MODELS_VG.contains(&model) => "vg",
                    FIRST_NPU_MODEL.. => "npu",
                    _ => "3d",
                };
                let name = match cores.iter().filter(|known| known.name.starts_with(kind)).count() {
                    0 => kind.into(),
                    earlier => format!("{kind}{earlier}"),
                };
                cores.extend(index.map(|index| CoreInfo { index, name, model, revision: None }));
            }
            ("revision", revision) => {
                cores.iter_mut().filter(|core| Some(core.index) == index).for_each(|core| core.revision = revision)
            }
            _ => {}
        }
    }
    cores
}

/// The reserved pool comes first.
pub fn pools(meminfo: &str) -> Vec<Pool> {
    let mut pools = Vec::<Pool>::new();
    for (key, value) in pairs(meminfo) {
        match (key, pools.last_mut()) {
            ("Used", Some(pool)) => pool.used = amount(value),
            ("Total", Some(pool)) => pool.total = amount(value),
            ("NON PAGED MEMORY", _) => pools.push(Pool { name: "non_paged".into(), used: None, total: None }),
            _ => {
                let name = key.strip_prefix("POOL ").or(key.strip_prefix("gcvPOOL_"));
                pools.extend(name.map(|name| Pool { name: name.to_ascii_lowercase(), used: None, total: None }));
            }
        }
    }
    pools
}

/// Up to 6.2 a read gives the time since the last one. Later releases keep running totals.
pub fn powered_on(idle: &str) -> Usage {
    let times: BTreeMap<_, _> = pairs(idle).map(|(state, time)| (state, amount(time))).collect();
    let time = |state| times.get(state).copied().flatten();
    let all = ["On", "Off", "Idle", "Suspend"].into_iter().try_fold(0u64, |sum, state| sum.checked_add(time(state)?));
    match time("On").zip(all) {
        Some((on, all)) if times.contains_key("Start") => Usage::percent(Some(on as f64 * 100.0 / all as f64)),
        Some((on, all)) => Usage::Counter { busy: on, elapsed: Elapsed::Counter(all), capacity: 1 },
        None => Usage::Unknown,
    }
}

/// By core.
pub fn loads(load: &str) -> Vec<(u32, Usage)> {
    let lines: Vec<_> = pairs(load).collect();
    let core = |lines: &[(&str, &str)]| {
        let [("core", index), ("load", percent)] = lines else { return None };
        Some((index.parse().ok()?, Usage::percent(percent.trim_end_matches('%').parse::<u32>().ok().map(f64::from))))
    };
    lines.windows(2).filter_map(core).collect()
}

/// Lines such as `gpu0 mc clock: 1000000000 HZ.`
pub fn measured_clocks(clk: &str, cores: &[CoreInfo], reading: &mut Reading) {
    for (key, hz) in pairs(clk) {
        let [gpu, domain, "clock"] = *key.split(' ').collect::<Vec<_>>() else { continue };
        let place = cores.iter().position(|core| gpu == format!("gpu{}", core.index));
        let core = place.map_or(gpu, |place| &cores[place].name);
        let name = match (place == Some(0) || gpu == "gpu0", domain) {
            (true, "mc") => "core".into(),
            (true, _) => "shader".into(),
            (false, "mc") => core.into(),
            (false, _) => format!("{core}_shader"),
        };
        reading.sense(Quantity::Clock, &name, amount(hz).map(|hz| hz as f64));
    }
}

/// A line with the clocks of each mode, then one that names the current mode.
pub fn governor(modes: &str, reading: &mut Reading) {
    let Some(mode) = modes.lines().find_map(|line| line.strip_prefix("Currently GPU runs on mode ")) else { return };
    let clocks = pairs(modes).find(|(name, _)| *name == mode.trim()).map_or("", |(_, clocks)| clocks);
    for (name, label) in [("core", "core_clk frequency:"), ("shader", "shader_clk frequency:")] {
        let hz = clocks.split_once(label).and_then(|(_, hz)| amount(hz));
        reading.sense(Quantity::Clock, name, hz.map(|hz| hz as f64));
    }
    reading.governor = Some(mode.trim().into());
}

/// `memory` is `vidmem`, or 5.0's `database`. Another tool may have narrowed `vidmem` to one process.
pub fn processes(clients: &str, memory: &str) -> Vec<ListedProcess> {
    let process = |text: &str| {
        let (pid, name) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let name = Some(name.trim_start_matches(':').trim()).filter(|name| !name.is_empty()).map(String::from);
        Some(ListedProcess { pid: pid.parse().ok()?, name, ..ListedProcess::default() })
    };
    let mut processes: BTreeMap<_, _> = clients.lines().filter_map(process).map(|found| (found.pid, found)).collect();
    let (mut current, mut table) = (None, Table::default());
    for line in memory.lines() {
        let in_vidmem = line.strip_prefix("VidMem Usage (Process ").and_then(|rest| rest.strip_suffix("):"));
        if let Some(heading) = in_vidmem.or(line.strip_prefix("Process: ")) {
            current = process(heading).map(|found| processes.entry(found.pid).or_insert(found));
            table = Table::default();
        } else if let Some(process) = &mut current {
            table.read(line, process);
        }
    }
    processes.into_values().collect()
}

/// Where we are among one process's counters.
#[derive(Default)]
struct Table<'a> {
    section: Option<Section>,
    /// 5.0 has a column for each type or pool, where later releases have a row.
    columns: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Types,
    Pools,
}

impl<'a> Table<'a> {
    fn read(&mut self, line: &'a str, process: &mut ListedProcess) {
        let words: Vec<_> = line.split_whitespace().collect();
        let cells = match words[..] {
            ["Counter:", ..] => {
                self.section = [("surface type", Section::Types), ("each pool", Section::Pools)]
                    .into_iter()
                    .find(|(words, _)| line.contains(words))
                    .map(|(_, section)| section);
                return;
            }
            ["All", ..] => return self.columns = words,
            ["Current", ref bytes @ ..] => self.columns.iter().copied().zip(bytes.iter().copied()).collect(),
            [name, bytes, _, _] if self.columns.is_empty() => {
                match name {
                    "All-Types" => self.section = Some(Section::Types),
                    "All-Pools" => self.section = Some(Section::Pools),
                    "AllocNonPaged" => self.section = None,
                    _ => {}
                }
                vec![(name, bytes)]
            }
            _ => return,
        };
        for (name, bytes) in cells.into_iter().filter_map(|(name, bytes)| Some((name, bytes.parse::<u64>().ok()?))) {
            let client = &mut process.client;
            match self.section {
                Some(Section::Types) if name.starts_with("All") => {
                    // Stands for the pools until they are read, which in 5.0 have only numbers.
                    client.allocated = Some(bytes);
                    client.regions.insert("memory".into(), bytes);
                }
                Some(Section::Types) if bytes > 0 => _ = client.types.insert(name.into(), bytes),
                Some(Section::Pools) if bytes > 0 && self.columns.is_empty() && !name.starts_with("All") => {
                    client.regions.remove("memory");
                    client.regions.insert(name.to_ascii_lowercase(), bytes);
                }
                _ => {}
            }
        }
    }
}
