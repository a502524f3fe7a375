//! The events that the kernel numbers alike on every machine, under perf's names.

use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE, PERF_TYPE_RAW, PERF_TYPE_SOFTWARE};

use super::event::{Event, Part, Unit};

/// Each in the order of its numbers in `linux/perf_event.h`, with other names after the main one.
const HARDWARE: [&str; 10] = [
    "cycles cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend idle-cycles-frontend",
    "stalled-cycles-backend idle-cycles-backend",
    "ref-cycles",
];
const SOFTWARE: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults faults",
    "context-switches cs",
    "cpu-migrations migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];
const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
/// Accesses, and those of them that miss.
const OPERATIONS: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

/// Arm's names for those that its PMUs count as they are.
pub const ON_ARM: [(u64, &str); 6] = [
    (0, "cpu_cycles"),
    (1, "inst_retired"),
    (2, "l1d_cache"),
    (3, "l1d_cache_refill"),
    (5, "br_mis_pred"),
    (6, "bus_cycles"),
];

fn all() -> impl Iterator<Item = (String, u32, u64)> {
    let numbered = |names: &'static [&str], kind| (0..).zip(names).map(move |(n, &names)| (names.into(), kind, n));
    let of_cache = |(cache, name): (u64, &'static str)| {
        (0..).zip(OPERATIONS).flat_map(move |(operation, ends): (u64, _)| {
            let config = move |result: u64| cache | operation << 8 | result << 16;
            (0..).zip(ends).map(move |(result, end)| (format!("{name}-{end}"), PERF_TYPE_HW_CACHE, config(result)))
        })
    };
    let caches = (0..).zip(CACHES).flat_map(of_cache);
    numbered(&SOFTWARE, PERF_TYPE_SOFTWARE).chain(numbered(&HARDWARE, PERF_TYPE_HARDWARE)).chain(caches)
}

/// The main names of those that count something.
pub fn names() -> impl Iterator<Item = String> {
    let main = all().filter_map(|(names, ..)| names.split(' ').next().map(String::from));
    main.filter(|name| name != "dummy" && name != "bpf-output")
}

pub fn find(name: &str) -> Option<Event> {
    let named = all().find(|(names, ..)| names.split(' ').any(|known| known.eq_ignore_ascii_case(name)));
    let (names, kind, config) = named.or_else(|| Some((String::new(), PERF_TYPE_RAW, raw(name)?)))?;
    Some(Event {
        unit: if names.ends_with("-clock") { Unit::Nanoseconds } else { Unit::Count },
        is_kernel_only: names.contains("switches") || names.contains("migrations"),
        ..Event::new(name, Part { kind, config: [config, 0, 0, 0], cpus: None })
    })
}

/// As in `r1a8`.
pub fn raw(name: &str) -> Option<u64> {
    u64::from_str_radix(name.strip_prefix('r')?.trim_start_matches("0x"), 16).ok()
}

#[cfg(test)]
mod tests {
    use perf_event_open_sys::bindings::*;

    use super::*;

    #[test]
    fn numbers_are_those_of_the_kernels_header() {
        let missed_store = PERF_COUNT_HW_CACHE_OP_WRITE << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
        for (name, kind, config) in [
            ("instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS),
            ("ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES),
            ("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES),
            ("cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES),
            ("dTLB-store-misses", PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB | missed_store),
            ("node-loads", PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_NODE),
            ("r1a8", PERF_TYPE_RAW, 0x1a8),
        ] {
            let part = &find(name).unwrap().parts[0];
            assert_eq!((part.kind, part.config[0]), (kind, config.into()), "{name}");
        }
    }
}
