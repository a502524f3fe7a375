//! Everything in the file but its events. Version 6 has these parts in a fixed order, and version 7 in sections.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;

use gpuscope_ktrace::{ByteOrder, EVENTS, Field, Format};

use super::bytes::{Bytes, Compression, Parsed};
use super::{version_6, version_7};
use crate::{At, ImportError};

pub const MAGIC: &[u8] = b"\x17\x08\x44tracing";
/// For all buffers together. The kernel allows 8192 CPUs.
pub const MAX_EXTENTS: usize = 1 << 14;
/// Of an event, a thread or a clock.
const MAX_NAME_CHARS: usize = 128;
const NANOSECOND_CLOCKS: &[&str] = &["local", "global", "perf", "mono", "mono_raw", "boot", "tai"];

const CPU_STATISTICS: u64 = 2;
pub const BUFFER: u64 = 3;
pub const TRACE_CLOCK: u64 = 4;
const UNAME: u64 = 5;
const CPU_COUNT: u64 = 8;
const TSC_TO_NANOSECONDS: u64 = 14;

/// Where the pages of one CPU of one buffer are.
pub struct Extent {
    pub buffer: usize,
    pub offset: u64,
    pub size: u64,
    pub page_size: u64,
    /// Then they are in chunks.
    pub compression: Option<Compression>,
}

#[derive(Clone, Copy)]
pub struct Clock {
    multiplier: u64,
    shift: u32,
}

impl Clock {
    pub fn nanoseconds(self, ticks: u64) -> u64 {
        (u128::from(ticks) * u128::from(self.multiplier)).checked_shr(self.shift).unwrap_or(0) as u64
    }
}

pub struct Header {
    pub version: String,
    pub order: ByteOrder,
    pub page_size: u64,
    /// The bytes of the kernel's `long`, and where a page's events begin. Both are 0 until they are read.
    pub long_size: usize,
    pub data_offset: usize,
    /// Every event's name by id, and the formats of those that make jobs.
    pub event_names: BTreeMap<u16, String>,
    pub formats: BTreeMap<(&'static str, &'static str), Format>,
    pub thread_names: BTreeMap<u32, String>,
    pub process_of_thread: BTreeMap<u32, u32>,
    pub uname: Option<String>,
    /// Without the empty ones, which count against the limit too.
    pub extents: Vec<Extent>,
    listed_extents: usize,
    /// Those of the buffers that hold events.
    pub clocks: BTreeSet<String>,
    /// The clock that an option names, for want of a buffer's own.
    usual_clock: Option<String>,
    cycles: Option<Clock>,
    /// Events that found a buffer full which was not to be overwritten. No page tells of these.
    pub dropped: u64,
    pub is_cut: bool,
}

impl Header {
    pub fn read(file: &File) -> Parsed<Self> {
        let mut bytes = Bytes { input: At::new(file, MAGIC.len() as u64), order: ByteOrder::Little };
        let version = bytes.name()?;
        bytes.order = if bytes.number(1)? == 0 { ByteOrder::Little } else { ByteOrder::Big };
        // The size of a `long` in trace-cmd, which need not be the kernel's.
        bytes.skip(1)?;
        let mut header = Self::new(version, bytes.order, bytes.number(4)?);
        match header.version.as_str() {
            "6" => version_6::read(&mut header, file, bytes.input)?,
            "7" => header = version_7::read(header, file, bytes)?,
            _ => return Err(ImportError::Version(header.version)),
        }
        match header.extents.iter().find(|extent| extent.page_size <= header.data_offset as u64) {
            Some(extent) => Err(ImportError::Damaged(format!("its pages have {} bytes", extent.page_size))),
            None => Ok(header),
        }
    }

    pub fn new(version: String, order: ByteOrder, page_size: u64) -> Self {
        Self {
            version,
            order,
            page_size,
            long_size: 0,
            data_offset: 0,
            event_names: BTreeMap::new(),
            formats: BTreeMap::new(),
            thread_names: BTreeMap::new(),
            process_of_thread: BTreeMap::new(),
            uname: None,
            extents: Vec::new(),
            listed_extents: 0,
            clocks: BTreeSet::new(),
            usual_clock: None,
            cycles: None,
            dropped: 0,
            is_cut: false,
        }
    }

    pub fn clock(&self) -> Parsed<Clock> {
        let mut names = self.clocks.iter();
        match (names.next().or(self.usual_clock.as_ref()), names.next()) {
            (Some(one), Some(other)) => Err(ImportError::MixedClocks(one.clone(), other.clone())),
            (Some(name), _) if NANOSECOND_CLOCKS.contains(&name.as_str()) => Ok(Clock { multiplier: 1, shift: 0 }),
            (Some(name), _) => self.cycles.ok_or_else(|| ImportError::Clock(name.clone())),
            (None, _) => Ok(self.cycles.unwrap_or(Clock { multiplier: 1, shift: 0 })),
        }
    }

    pub fn add_extent(&mut self, extent: Extent) -> Parsed<()> {
        self.listed_extents += 1;
        if self.listed_extents > MAX_EXTENTS {
            return Err(ImportError::Damaged(format!("it lists more than {MAX_EXTENTS} CPUs")));
        }
        self.extents.extend((extent.size > 0).then_some(extent));
        Ok(())
    }

    pub fn read_page_layout(&mut self, bytes: &mut Bytes<impl Read>) -> Parsed<()> {
        bytes.expect("header_page")?;
        let text = bytes.text()?;
        let field = |name| text.lines().filter_map(Field::parse).find(|field| field.name == name);
        let layout = field("commit").zip(field("data")).map(|(commit, data)| (commit.size, data.offset));
        let layout =
            layout.filter(|&(long_size, data_offset)| matches!(long_size, 4 | 8) && data_offset >= 8 + long_size);
        (self.long_size, self.data_offset) = layout.ok_or(ImportError::Damaged("its pages have no layout".into()))?;
        bytes.expect("header_event")?;
        bytes.text().map(drop)
    }

    pub fn read_system(&mut self, system: &str, bytes: &mut Bytes<impl Read>) -> Parsed<()> {
        for _ in 0..bytes.number(4)? {
            // Other people's events are only counted, so an odd format is no reason to stop.
            let Ok(format) = Format::parse(system, &bytes.text()?) else { continue };
            self.event_names.insert(format.id, cut(&format.name));
            if let Some(&event) = EVENTS.iter().find(|&&event| event == (system, &format.name)) {
                self.formats.insert(event, format);
            }
        }
        Ok(())
    }

    pub fn read_systems(&mut self, bytes: &mut Bytes<impl Read>) -> Parsed<()> {
        (0..bytes.number(4)?).try_for_each(|_| self.read_system(&bytes.name()?, bytes))
    }

    pub fn read_thread_names(&mut self, bytes: &mut Bytes<impl Read>) -> Parsed<()> {
        self.thread_names = by_thread(&bytes.text()?).map(|(thread, name)| (thread, cut(name))).collect();
        Ok(())
    }

    /// The options that both versions have. One that makes no sense is skipped, like one that is unknown.
    pub fn read_option(&mut self, id: u64, data: &[u8]) {
        let text = || String::from_utf8_lossy(data.split(|&byte| byte == 0).next().unwrap_or(data));
        match id {
            CPU_STATISTICS => {
                let dropped = text().lines().find_map(|line| line.strip_prefix("dropped events: ")?.parse().ok());
                self.dropped = self.dropped.saturating_add(dropped.unwrap_or(0));
            }
            TRACE_CLOCK => self.usual_clock = chosen_clock(&text()).or(self.usual_clock.take()),
            UNAME => self.uname = Some(text().into()),
            // gpuvis's build of trace-cmd took this number first, for the kernel's `saved_tgids`.
            CPU_COUNT if data.len() != 4 => {
                let text = text();
                let pairs = by_thread(&text).filter_map(|(thread, process)| Some((thread, process.parse().ok()?)));
                self.process_of_thread = pairs.collect();
            }
            TSC_TO_NANOSECONDS => {
                let rate = self.order.read(data, 0, 4).filter(|&factor| factor > 0).zip(self.order.read(data, 4, 4));
                self.cycles = rate.map(|(multiplier, shift)| Clock { multiplier, shift: shift as u32 });
            }
            _ => {}
        }
    }
}

/// Lines that each begin with a thread's id.
fn by_thread(text: &str) -> impl Iterator<Item = (u32, &str)> {
    text.lines().filter_map(|line| line.split_once(' ')).filter_map(|(id, rest)| Some((id.parse().ok()?, rest)))
}

/// From a list such as `local [mono] boot`.
pub fn chosen_clock(list: &str) -> Option<String> {
    Some(cut(list.split_once('[')?.1.split_once(']')?.0))
}

fn cut(name: &str) -> String {
    format!("{name:.MAX_NAME_CHARS$}")
}
