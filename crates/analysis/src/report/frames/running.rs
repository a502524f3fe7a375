//! Tells from a lack of samples that a thread was not running.

use gpuscope_trace::{Reader, Sample};
use rustc_hash::FxHashMap;

use crate::rows;

/// Fewer samples than this may come, or fail to, by chance.
pub const TELLING_SAMPLES: f64 = 3.0;
/// Samples by cycles thin out when the CPU's clock drops. This allows for half of its best speed.
const SLOWDOWN: u64 = 2;

pub fn cpu_clock(reader: &Reader) -> Option<u32> {
    reader.definitions().metrics.values().find(|metric| metric.name == Sample::CPU_TIME).map(|metric| metric.id)
}

/// How long a running thread goes between samples, by process. Of one that has none, their lack proves nothing.
#[derive(Default)]
pub struct Periods(FxHashMap<u32, u64>);

impl Periods {
    pub fn read(reader: &Reader) -> Self {
        let (clock, mut periods, mut latest) = (cpu_clock(reader), Self::default(), FxHashMap::default());
        for sample in rows::all::<Sample>(reader) {
            let period = match sample.weight.filter(|_| clock.is_some() && sample.metric == clock) {
                None => latest
                    .insert(sample.thread, sample.time)
                    .map(|time: u64| time.abs_diff(sample.time).saturating_mul(SLOWDOWN)),
                stated => stated,
            };
            if let Some((period, thread)) =
                period.filter(|&ns| ns > 0).zip(reader.definitions().threads.get(&sample.thread))
            {
                periods.0.entry(thread.process).and_modify(|least| *least = period.min(*least)).or_insert(period);
            }
        }
        periods
    }

    /// Whether so few samples show that the thread ran for less than half of this time.
    pub fn show_rest(&self, process: u32, samples: f64, ns: f64) -> bool {
        let due = self.0.get(&process).map(|&period| ns / period as f64);
        due.is_some_and(|due| due >= TELLING_SAMPLES && samples < due / 2.0)
    }

    pub fn has(&self, process: u32) -> bool {
        self.0.contains_key(&process)
    }
}
