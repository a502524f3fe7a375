//! Where a recording's time went. The field names are the keys of `report --json`.

mod calls;
mod counters;
mod cpu;
mod draws;
mod frames;
mod jobs;
mod memory;
mod pass;
mod passes;
mod ranges;
mod ranks;
mod work;

use gpuscope_trace::{Block, Call, Counter, Reader, Sample, Table, Work};
use rayon::prelude::*;
use serde::Serialize;

pub use self::calls::{CallTotals, Failure, UnfinishedCall};
pub use self::counters::CounterTotals;
pub use self::cpu::{Cpu, FunctionTotals};
pub use self::draws::{Cost, DrawTotals, ProgramTotals};
pub use self::frames::{Against, Cause, Comparison, Evidence, FrameTotals, Growth, Hitch, OneFrame, Subject, Verdict};
pub use self::jobs::JobTotals;
pub use self::memory::{DeviceMemory, Slice};
pub use self::passes::PassTotals;
pub use self::ranges::{MarkTotals, RangeTotals};
pub use self::ranks::Rank;
pub(crate) use self::ranks::{Delay, Sign, Straggler};
pub use self::work::{DeviceUse, KernelTotals, LAYERS, Movement, OtherWork, Transfer, TransferSite};
pub use crate::distribution::Times;
use crate::findings::{self, Coverage, Finding, Watcher};
use crate::kernel_profiles::{KernelProfile, kernel_profiles};
use crate::representative::Representative;
use crate::slowed::Slowed;
pub use crate::split::Split;
use crate::{Names, Note, Selection, notes};

#[derive(Debug, PartialEq, Serialize)]
pub struct Report {
    pub schema: u32,
    pub complete: bool,
    pub lost_events: u64,
    pub command: Option<Vec<String>>,
    /// Of the whole recording, whatever is selected.
    pub elapsed_ns: Option<u64>,
    /// The `CLOCK_MONOTONIC` time that the others count from.
    pub start_monotonic_ns: u64,
    pub windows: Vec<Window>,
    pub notes: Vec<Note>,
    pub processes: Vec<Process>,
    pub devices: Vec<DeviceUse>,
    pub device_memory: Vec<DeviceMemory>,
    pub ranks: Vec<Rank>,
    pub kernels: Vec<KernelTotals>,
    pub transfers: Vec<Transfer>,
    pub transfer_sites: Vec<TransferSite>,
    pub other_work: Vec<OtherWork>,
    pub calls: Vec<CallTotals>,
    pub failures: Vec<Failure>,
    pub unfinished_calls: Vec<UnfinishedCall>,
    pub jobs: Vec<JobTotals>,
    pub counters: Vec<CounterTotals>,
    pub frames: Vec<FrameTotals>,
    pub gpu_work: Vec<PassTotals>,
    pub draws: Vec<DrawTotals>,
    pub programs: Vec<ProgramTotals>,
    pub ranges: Vec<RangeTotals>,
    pub marks: Vec<MarkTotals>,
    pub comparison: Option<Comparison>,
    pub cpu: Cpu,
    pub findings: Vec<Finding>,
    pub kernel_profiles: Vec<KernelProfile>,
    /// Only on request.
    pub representative: Option<Representative>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Window {
    pub start_ns: i64,
    pub end_ns: Option<i64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Process {
    pub pid: Option<u32>,
    pub parent_pid: Option<u32>,
    pub host: Option<String>,
    pub rank: Option<u32>,
    pub command: Vec<String>,
    pub exit_code: Option<u32>,
    pub signal: Option<u32>,
    /// It is known only from the system's data.
    pub bystander: bool,
}

impl Report {
    /// Reads the file once, on the current rayon pool, and again where it compares frames.
    pub fn new(reader: &Reader, selection: &Selection) -> Self {
        Self::read(reader, selection, Some(Watcher::new(reader.definitions(), selection)))
    }

    pub fn without_findings(reader: &Reader, selection: &Selection) -> Self {
        Self::read(reader, selection, None)
    }

    fn read(reader: &Reader, selection: &Selection, mut watcher: Option<Watcher>) -> Self {
        let definitions = reader.definitions();
        let names = Names::new(definitions);
        let slowed = Slowed::read(reader);
        let (calls, work) = pass::read(reader, selection, &names, &slowed, watcher.as_mut());
        let device_memory = memory::summarise(reader, selection, &names);
        let counters = counters::summarise(reader, selection, &names);
        let cpu = cpu::summarise(reader, selection, &names);
        let (draws, programs) = draws::summarise(reader, selection, &names);
        let ranges = ranges::summarise(reader, selection, &names, &slowed);
        let marks = ranges::marks(reader, selection, &names);
        let (frames, comparison) = frames::summarise(reader, selection, &names, &slowed);
        let (ranks, straggler) = ranks::summarise(reader, selection, &names);
        let kernel_profiles = kernel_profiles(reader, selection);
        // `complete` speaks for the whole file, so what was not needed is checked too.
        let was_read = |block: &Block| {
            [Call::ID, Work::ID, Counter::ID, Sample::ID].contains(&block.table) && selection.may_include(block)
        };
        reader.blocks().par_iter().filter(|block| !was_read(block)).for_each(|block| reader.verify(block));
        let findings = watcher.map_or(Vec::new(), |watcher| {
            let (coverage, watches) = (Coverage::new(definitions, selection), watcher.finish());
            findings::find(&findings::Evidence {
                names: &names,
                selection,
                reader,
                coverage,
                watches,
                ranks: &ranks,
                straggler,
                kernels: &work.kernels,
                profiles: &kernel_profiles,
            })
        });

        let processes = definitions.processes.values().filter(|process| selection.includes_process(process));
        let window = |window: &gpuscope_trace::Window| Window {
            start_ns: selection.relative(window.start),
            end_ns: window.end.map(|end| selection.relative(end)),
        };
        Self {
            schema: 1,
            complete: notes::is_complete(reader),
            lost_events: notes::lost_events(reader),
            command: definitions.recordings.get(&0).and_then(|recording| recording.command.clone()),
            elapsed_ns: selection.end.and_then(|end| end.checked_sub(selection.origin)),
            start_monotonic_ns: selection.origin,
            windows: definitions.windows.values().map(window).collect(),
            notes: notes(reader),
            processes: processes.map(|process| Process::new(process, &names)).collect(),
            devices: work.devices,
            device_memory,
            ranks,
            kernels: work.kernels,
            transfers: work.transfers,
            transfer_sites: work.sites,
            other_work: work.other,
            calls: calls.totals,
            failures: calls.failures,
            unfinished_calls: calls.unfinished,
            jobs: work.jobs,
            counters,
            frames,
            gpu_work: work.passes,
            draws,
            programs,
            ranges,
            marks,
            comparison,
            cpu,
            findings,
            kernel_profiles,
            representative: None,
        }
    }
}

impl Process {
    fn new(process: &gpuscope_trace::Process, names: &Names) -> Self {
        Self {
            pid: process.pid,
            parent_pid: process.parent_pid,
            host: names.host(process.host),
            rank: process.rank,
            command: process.command.clone().unwrap_or_default(),
            exit_code: process.exit_code,
            signal: process.signal,
            bystander: process.start.is_none(),
        }
    }
}
