//! i915's PMU. It is the driver's own bookkeeping, so it neither wakes the GPU nor keeps it awake.

use crate::perf::{Counter, Pmu};
use crate::{Elapsed, Quantity, Reading, Total, Usage};

/// By the names that fdinfo gives them, so that an engine keeps its name whichever source is permitted.
const CLASSES: [(&str, &str); 5] =
    [("rcs", "render"), ("bcs", "copy"), ("vcs", "video"), ("vecs", "video-enhance"), ("ccs", "compute")];

pub struct I915 {
    /// By the name of the event.
    counters: Vec<(String, Counter)>,
}

impl I915 {
    pub fn open(pmu: &Pmu) -> Option<Self> {
        let opened = pmu.event_names().into_iter().filter_map(|name| Some((super::open(pmu, &name)?, name)));
        let counters: Vec<_> = opened.map(|(counter, name)| (name, counter)).collect();
        (!counters.is_empty()).then_some(Self { counters })
    }

    pub fn read(&self, reading: &mut Reading) {
        let mut engines = Vec::new();
        for (name, counter) in &self.counters {
            let Ok(count) = counter.read() else { continue };
            let share = Usage::Counter { busy: count.raw, elapsed: Elapsed::Counter(count.enabled_ns), capacity: 1 };
            // Parts with several GTs have an event for each.
            let (event, gt) = name.rsplit_once("-gt").filter(|(_, gt)| gt.parse::<u8>().is_ok()).unwrap_or((name, "0"));
            let total = |quantity, name| Total { quantity, name, value: counter.value(count), ns: count.enabled_ns };
            match event.rsplit_once('-').unwrap_or((event, "")) {
                (engine, "busy") => engines.push((engine, count, share)),
                (engine, state @ ("wait" | "sema")) => reading.units.push((format!("{engine}_{state}"), share)),
                ("rc6", "residency") => reading.units.push((format!("gt{gt}_rc6"), share)),
                (kind, "frequency") => reading.totals.push(total(Quantity::Clock, format!("gt{gt}_{kind}_mean"))),
                ("interrupts", _) => reading.totals.push(total(Quantity::Interrupts, "gpu".into())),
                _ => {}
            }
        }
        for (prefix, class) in CLASSES {
            let own: Vec<_> = engines.iter().filter(|(engine, ..)| engine.starts_with(prefix)).collect();
            let Some((_, first, _)) = own.first() else { continue };
            let (busy, capacity) = (own.iter().map(|(_, count, _)| count.raw).sum(), own.len() as u32);
            let elapsed = Elapsed::Counter(first.enabled_ns);
            reading.counted_engines.push((class.into(), Usage::Counter { busy, elapsed, capacity }));
            reading
                .units
                .extend(own.iter().filter(|_| capacity > 1).map(|&&(engine, _, share)| (engine.into(), share)));
        }
    }
}
