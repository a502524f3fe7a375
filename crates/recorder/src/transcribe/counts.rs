//! Turns the buffers of instrumented launches into `kernel_lines`, and joins those with the launches' work.

use std::hash::BuildHasher;
use std::rc::Rc;

use gpuscope_instrument::metric::Metric;
use gpuscope_instrument::{Layout, Row, SourceFile};
use gpuscope_trace::{KernelLine, Source, kernel_metrics};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::journal::Journal;
use crate::remark::Remark;
use crate::rewriting::{Described, Rewriting};

/// Of one process. It bounds the recorder's memory.
const MAX_OPEN: usize = 500_000;

/// What the counters of every twin mean.
#[derive(Default)]
pub struct Layouts {
    pub rewriting: Option<Rewriting>,
    /// By number.
    kernels: FxHashMap<u64, Rc<Kernel>>,
    /// By a hash of the name and the text.
    sources: FxHashMap<u64, u32>,
    /// `None` is the launch's number.
    metrics: FxHashMap<Option<Metric>, u32>,
    /// How many launches ran a twin, and how many of the chosen ones did not.
    pub instrumented: u64,
    pub fell_back: u64,
}

struct Kernel {
    name: Rc<str>,
    layout: Layout,
    /// The id of each of its files that has figures.
    sources: FxHashMap<u32, u32>,
}

impl Layouts {
    fn kernel(&mut self, number: u64, journal: &mut Journal) -> Option<Rc<Kernel>> {
        self.take_news(journal);
        self.kernels.get(&number).cloned()
    }

    pub fn take_news(&mut self, journal: &mut Journal) {
        while let Some(described) = self.rewriting.as_ref().and_then(|rewriting| rewriting.described.try_recv().ok()) {
            let Described { device, files, layouts, refused } = described;
            for refused in refused {
                let (tool, reason) = (refused.tool.name(), refused.reason.0);
                journal.remark(Remark::ToolUnsupported { tool, device: device.as_str().into(), reason }, 1);
            }
            let mut ids = FxHashMap::default();
            for (number, name, layout) in layouts {
                let used = layout.figures.iter().filter_map(|figure| Some(figure.place?.file));
                for (index, file) in used.filter_map(|index| Some((index, files.get(index as usize)?))) {
                    ids.entry(index).or_insert_with(|| self.source(file, journal));
                }
                self.kernels.insert(number, Rc::new(Kernel { name: name.into(), layout, sources: ids.clone() }));
            }
        }
    }

    fn source(&mut self, SourceFile { name, text }: &SourceFile, journal: &mut Journal) -> u32 {
        let id = self.sources.len() as u32;
        *self.sources.entry(FxBuildHasher.hash_one((name, text))).or_insert_with(|| {
            let blob = text.as_ref().map(|text| journal.add_blob(text.as_bytes()));
            journal.writer.define(&Source { id, name: name.clone(), blob });
            id
        })
    }

    fn metric(&mut self, metric: Option<Metric>, journal: &mut Journal) -> u32 {
        *self.metrics.entry(metric).or_insert_with(|| {
            let name = metric.map_or(kernel_metrics::LAUNCH_NUMBER.into(), |metric| metric.to_string());
            let unit = Some(kernel_metrics::unit(&name).into());
            journal.define_metric(gpuscope_trace::Metric { name, unit, ..Default::default() })
        })
    }
}

/// The next work of a thread ran a twin.
#[derive(Clone, Copy)]
pub enum Slowed {
    /// By its number.
    Launch(u64),
    /// It only holds such a launch.
    Around,
}

struct Launch {
    kernel: Rc<Kernel>,
    work_items: Option<u64>,
    work: Option<u64>,
    lines: Option<Vec<KernelLine>>,
}

/// One process's instrumented launches that lack their work or their counts, by number.
#[derive(Default)]
pub struct Launches(FxHashMap<u64, Launch>);

impl Launches {
    pub fn begin(
        &mut self,
        [number, layout]: [u64; 2],
        work_items: Option<u64>,
        layouts: &mut Layouts,
        journal: &mut Journal,
    ) -> Option<()> {
        let kernel = layouts.kernel(layout, journal)?;
        layouts.instrumented += 1;
        match self.0.len() < MAX_OPEN {
            true => _ = self.0.insert(number, Launch { kernel, work_items, work: None, lines: None }),
            false => kernel.lose("too many launches were unfinished at once", journal),
        }
        Some(())
    }

    pub fn counted(&mut self, number: u64, buffer: Option<&[u8]>, layouts: &mut Layouts, journal: &mut Journal) {
        let Some(Launch { kernel, work_items, lines, .. }) = self.0.get_mut(&number) else { return };
        let rows = buffer.ok_or("the launch failed, or the driver did not read its counters".into());
        let rows = rows.and_then(|buffer| kernel.layout.rows(buffer, *work_items).map_err(|error| error.to_string()));
        let rows = rows.map_err(|reason| kernel.lose(&reason, journal)).unwrap_or_default();
        let first = KernelLine { metric: layouts.metric(None, journal), value: number, ..KernelLine::default() };
        let line = |Row { place, site, metric, value, sampled_share }| KernelLine {
            work: 0,
            source: place.and_then(|place| kernel.sources.get(&place.file).copied()),
            line: place.map(|place| place.line),
            site,
            metric: layouts.metric(Some(metric), journal),
            value,
            sampled_share: (sampled_share < 1.0).then_some(sampled_share),
        };
        *lines = Some(std::iter::once(first).chain(rows.into_iter().map(line)).collect());
        self.write(number, journal);
    }

    /// The work has its id.
    pub fn join(&mut self, slowed: Slowed, work: u64, journal: &mut Journal) {
        if let Slowed::Launch(number) = slowed {
            self.0.entry(number).and_modify(|launch| launch.work = Some(work));
            self.write(number, journal);
        }
    }

    fn write(&mut self, number: u64, journal: &mut Journal) {
        if let Some(&Launch { work: Some(work), lines: Some(ref lines), .. }) = self.0.get(&number) {
            lines.iter().for_each(|line| journal.writer.push(&KernelLine { work, ..line.clone() }));
            self.0.remove(&number);
        }
    }

    pub fn is_settled(&self) -> bool {
        self.0.is_empty()
    }

    pub fn close(self, journal: &mut Journal) {
        for launch in self.0.into_values() {
            launch.kernel.lose("the process or the recording ended before they were read", journal);
        }
    }
}

impl Kernel {
    fn lose(&self, reason: &str, journal: &mut Journal) {
        journal.remark(Remark::CountsLost { kernel: self.name.clone(), reason: reason.into() }, 1);
    }
}
