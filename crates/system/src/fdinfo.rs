//! A DRM client's usage, as `Documentation/gpu/drm-usage-stats.rst` in Linux specifies it.

use std::collections::BTreeMap;

use crate::{Client, Elapsed, Usage};

/// amdgpu lists these beside its memory, but they are on-chip resources and register windows.
const NOT_MEMORY: [&str; 5] = ["gds", "gws", "oa", "doorbell", "mmioremap"];

#[derive(Debug, Clone, PartialEq)]
pub struct Fdinfo {
    pub driver: String,
    pub pci_address: Option<String>,
    pub client_id: Option<u64>,
    /// Mali gives its clock here.
    pub clock_hz: Option<u64>,
    pub client: Client,
}

/// The lines of one file, in order. A value is `None` if it is garbled.
struct Lines<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Lines<'a> {
    fn text(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(found, _)| *found == key).map(|&(_, value)| value)
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.text(key).and_then(quantity)
    }

    /// The ends of the keys that start with `prefix`, and their values.
    fn under(&self, prefix: &'a str) -> impl Iterator<Item = (&'a str, Option<u64>)> {
        self.0.iter().filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, quantity(value))))
    }
}

fn quantity(value: &str) -> Option<u64> {
    let (number, unit) = value.split_at(value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len()));
    let scale = match unit.trim_start() {
        "" | "ns" | "Hz" => 1,
        "KiB" => 1 << 10,
        "MiB" => 1 << 20,
        "GiB" => 1 << 30,
        "KHz" | "kHz" => 1000,
        "MHz" => 1_000_000,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(scale)
}

impl Fdinfo {
    /// `None` if the descriptor is no client.
    pub fn parse(text: &str) -> Option<Self> {
        let pairs = text.lines().filter_map(|line| line.split_once(':'));
        let lines = Lines(pairs.map(|(key, value)| (key, value.trim())).collect());
        let driver = lines.text("drm-driver").filter(|name| !name.is_empty())?;
        Some(Self {
            driver: driver.into(),
            pci_address: lines.text("drm-pdev").map(String::from),
            client_id: lines.number("drm-client-id"),
            clock_hz: lines.under("drm-curfreq-").find_map(|(_, hz)| hz),
            client: Client {
                engines: engines(&lines),
                regions: resident(&lines).unwrap_or_default(),
                allocated: allocated(&lines, driver),
                types: BTreeMap::new(),
            },
        })
    }
}

fn engines(lines: &Lines) -> Vec<(String, Usage)> {
    let mut engines = Vec::<(String, Usage)>::new();
    for (name, _) in lines.under("drm-engine-").chain(lines.under("drm-cycles-")) {
        if !name.starts_with("capacity-") && !engines.iter().any(|(known, _)| known == name) {
            engines.push((name.into(), usage(lines, name).unwrap_or(Usage::Unknown)));
        }
    }
    engines
}

fn usage(lines: &Lines, engine: &str) -> Option<Usage> {
    let key = |kind| format!("drm-{kind}-{engine}");
    let capacity = match lines.text(&key("engine-capacity")) {
        Some(capacity) => capacity.parse().ok().filter(|&capacity| capacity > 0)?,
        None => 1,
    };
    let (busy, elapsed) = match (lines.text(&key("engine")), lines.text(&key("total-cycles"))) {
        (Some(ns), _) => (quantity(ns)?, Elapsed::PerSecond(1_000_000_000)),
        (None, Some(total)) => (lines.number(&key("cycles"))?, Elapsed::Counter(quantity(total)?)),
        // The share of what the top clock could do: the best that such a driver offers.
        (None, None) => (lines.number(&key("cycles"))?, Elapsed::PerSecond(lines.number(&key("maxfreq"))?)),
    };
    Some(Usage::Counter { busy, elapsed, capacity })
}

/// `None` if a region is garbled, since a sum without it would be wrong.
fn resident(lines: &Lines) -> Option<BTreeMap<String, u64>> {
    // amdgpu's older key means the same, and gives way to the newer.
    let regions = lines.under("drm-memory-").chain(lines.under("drm-resident-"));
    regions.filter(|(name, _)| !NOT_MEMORY.contains(name)).map(|(name, bytes)| Some((name.into(), bytes?))).collect()
}

fn allocated(lines: &Lines, driver: &str) -> Option<u64> {
    // amdxdna's total counts some buffers twice.
    if let [Some(own), Some(imported)] =
        ["internal", "external"].map(|kind| lines.number(&format!("{driver}-{kind}-alloc")))
    {
        return own.checked_add(imported);
    }
    let totals =
        lines.under("drm-total-").filter(|(name, _)| !name.starts_with("cycles-") && !NOT_MEMORY.contains(name));
    totals.map(|(_, bytes)| bytes).reduce(|sum, bytes| sum?.checked_add(bytes?))?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(lines: &str) -> Client {
        Fdinfo::parse(&format!("pos:\t0\ndrm-driver:\tx\n{lines}")).unwrap().client
    }

    #[test]
    fn longer_keys_are_not_taken_for_engines_or_regions() {
        let found =
            client("drm-engine-capacity-v-e: 2\ndrm-cycles-v-e: 5\ndrm-total-cycles-v-e: 9\ndrm-total-m: 1 KiB");
        let usage = Usage::Counter { busy: 5, elapsed: Elapsed::Counter(9), capacity: 2 };
        assert_eq!((found.engines, found.allocated), (vec![("v-e".into(), usage)], Some(1024)));
    }

    #[test]
    fn a_garbled_value_spoils_only_its_own_figure() {
        let found =
            client("drm-engine-a: 1x ns\ndrm-engine-b: 7 ns\ndrm-resident-m: 99999999999999 MiB\ndrm-total-m: 3");
        assert_eq!(found.engines, [("a".into(), Usage::Unknown), ("b".into(), Usage::time(Some(7), 1_000_000_000))]);
        assert_eq!((found.regions.len(), found.allocated), (0, Some(3)));
    }

    #[test]
    fn amdxdna_counts_each_buffer_once() {
        let found = client("drm-total-memory: 9 KiB\nx-internal-alloc: 4 KiB\nx-external-alloc: 1 KiB");
        assert_eq!(found.allocated, Some(5 << 10));
    }
}
