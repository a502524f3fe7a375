//! A PMU as sysfs describes it. No event's number is built in.

use std::collections::BTreeSet;

use perf_event_open_sys::bindings::PERF_TYPE_MAX;

use super::event::{Event, Part, Unit};
use super::generic;
use crate::{Device, Node};

const FOLDER: &str = "sys/bus/event_source/devices";
const CONFIGS: [&str; 4] = ["config", "config1", "config2", "config3"];
/// As many as Linux can be built for.
const MAX_CPUS: u32 = 8192;

#[derive(Debug, Clone)]
pub struct Pmu {
    folder: Node,
}

impl Pmu {
    pub fn all(root: &Node) -> Vec<Self> {
        root.at(FOLDER).children().into_iter().map(|folder| Self { folder }).collect()
    }

    fn here(name: &str) -> Self {
        Self { folder: Node::root("/").at(FOLDER).join(name) }
    }

    pub fn name(&self) -> &str {
        self.folder.name()
    }

    /// Whether it is one of several that go by `family`, such as `uncore_imc_0`, `imx8_ddr1` or `xe_0000_00_02.0`.
    pub fn is_of_family(&self, family: &str) -> bool {
        let is_number = |rest: &str| {
            let rest = rest.trim_start_matches('_');
            rest.is_empty()
                || rest.starts_with(|c: char| c.is_ascii_digit())
                    && rest.chars().all(|c| c.is_ascii_hexdigit() || "_.".contains(c))
        };
        let names = [self.name(), self.name().trim_start_matches("uncore_")];
        !family.is_empty() && names.into_iter().filter_map(|name| name.strip_prefix(family)).any(is_number)
    }

    pub fn is_of_a_gpu(&self) -> bool {
        ["i915", "xe", "amdgpu"].iter().any(|driver| self.name().split('_').next() == Some(driver))
    }

    /// Whether it is that GPU's own. Only an integrated i915 has no address in the name.
    pub fn belongs_to(&self, device: &Device) -> bool {
        self.name() == format!("{}_{}", device.driver, device.id.replace(':', "_"))
            || (self.name() == device.driver && device.is_within_intel_cpu())
    }

    /// Whether it is of one kind of core, on a machine that has several kinds.
    pub(super) fn is_of_some_cores(&self) -> bool {
        self.folder.join("cpus").exists()
    }

    pub fn kind(&self) -> Option<u32> {
        self.folder.join("type").number()
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        self.folder.join(name).text()
    }

    /// Most types are handed out at boot, so those of another machine's tree would open some other counter here.
    pub fn is_of_this_kernel(&self) -> bool {
        let here = Self::here(self.name());
        !self.folder.is_saved()
            && self
                .kind()
                .is_some_and(|kind| kind < PERF_TYPE_MAX || self.folder.is_sysfs() || here.kind() == Some(kind))
    }

    pub fn event_names(&self) -> Vec<String> {
        let files = self.folder.join("events").children();
        let mut names: Vec<_> =
            files.iter().map(Node::name).filter(|name| !name.contains('.')).map(String::from).collect();
        names.sort();
        names
    }

    /// `terms` are what perf takes between the slashes: an event's name, fields with their values, or both.
    pub fn event(&self, terms: &str) -> Result<Event, String> {
        let pmu = self.name();
        let kind = self.kind().ok_or_else(|| format!("the PMU {pmu} has no type"))?;
        // Their configs are pointers, and they patch other processes' code. That is not for a gpuscope with CAP_PERFMON.
        if ["kprobe", "uprobe"].iter().any(|probes| Self::here(probes).kind() == Some(kind)) {
            return Err("probes are not supported; make one a tracepoint with perf probe".into());
        }
        let mask = self.attribute("cpumask");
        let cpus = mask.map(|list| numbers(&list, MAX_CPUS).ok_or_else(|| format!("the cpumask of {pmu} is {list}")));
        let mut cpus = cpus.transpose()?;
        // Each CPU would give the whole GPU's count again.
        cpus.iter_mut().filter(|_| self.is_of_a_gpu()).for_each(|cpus| cpus.truncate(1));
        let mut event = Event::new(&format!("{pmu}/{terms}/"), Part { kind, config: [0; 4], cpus });
        event.pmu = Some(pmu.into());
        let (aliases, own): (Vec<_>, Vec<_>) =
            split(terms).map(|term| (self.alias(term), term)).partition(|(alias, _)| alias.is_some());
        let mut open = BTreeSet::new();
        match &aliases[..] {
            [] => {}
            [(Some(name), _)] => {
                let file = |end: &str| self.attribute(&format!("events/{name}{end}"));
                let (unit, factor) = Unit::named(&file(".unit").unwrap_or_default());
                let scale =
                    file(".scale").map_or(Some(1.0), |scale| scale.parse().ok().filter(|s: &f64| s.is_normal()));
                (event.unit, event.scale) = (unit, factor * scale.ok_or(format!("the scale of {name} is garbled"))?);
                event.alias = Some(name.clone());
                let definition = file("").ok_or_else(|| format!("the file of {name} cannot be read"))?;
                split(&definition).try_for_each(|term| self.apply(term, &mut event, &mut open))?;
            }
            _ => return Err("it names two events; give each its own slashes".into()),
        }
        own.into_iter().try_for_each(|(_, term)| self.apply(term, &mut event, &mut open))?;
        open.first().map_or(Ok(event), |field| Err(format!("it needs a value for {field}, as in {field}=0")))
    }

    fn alias(&self, (key, value): Term) -> Option<String> {
        value.is_none().then(|| self.event_names().into_iter().find(|name| name.eq_ignore_ascii_case(key)))?
    }

    /// `open` holds the fields that an event's file leaves to the user.
    fn apply(&self, (key, value): Term, event: &mut Event, open: &mut BTreeSet<String>) -> Result<(), String> {
        let config = &mut event.parts[0].config;
        match (key, value) {
            ("name", Some(name)) => event.name = name.trim_matches('\'').into(),
            (_, Some("?")) => _ = open.insert(key.into()),
            (_, None) if generic::raw(key).is_some() => config[0] = generic::raw(key).unwrap_or(0),
            _ => {
                let (word, bits) = self.field(key).ok_or_else(|| self.unknown(key, value.is_some()))?;
                let text = value.unwrap_or("1");
                let number = text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16));
                let fits = |number: &u64| number.checked_shr(bits.len() as u32).is_none_or(|rest| rest == 0);
                let number = number.ok().filter(fits);
                let number = number.ok_or(format!("{key} takes a number of {} bits, not {text}", bits.len()))?;
                for (from, to) in bits.into_iter().enumerate().take(64) {
                    config[word] = config[word] & !(1 << to) | (number >> from & 1) << to;
                }
                open.remove(key);
            }
        }
        Ok(())
    }

    /// Which word a field is in, and its bits from the lowest on. i915's events use `config`, which it does not list.
    fn field(&self, name: &str) -> Option<(usize, Vec<u32>)> {
        let format = match CONFIGS.contains(&name) {
            true => format!("{name}:0-63"),
            false => self.attribute(&format!("format/{name}"))?,
        };
        let (word, bits) = format.split_once(':')?;
        Some((CONFIGS.iter().position(|known| *known == word)?, numbers(bits, 64)?))
    }

    fn unknown(&self, key: &str, is_field: bool) -> String {
        let fields = || self.folder.join("format").children().iter().map(|file| file.name().into()).collect();
        let (noun, known): (_, Vec<String>) =
            if is_field { ("field", fields()) } else { ("event", self.event_names()) };
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        format!("{} has no {noun} {key}; it has {known}", self.name())
    }
}

type Term<'a> = (&'a str, Option<&'a str>);

fn split(terms: &str) -> impl Iterator<Item = Term<'_>> {
    let terms = terms.split(',').map(str::trim).filter(|term| !term.is_empty());
    terms.map(|term| term.split_once('=').map_or((term, None), |(key, value)| (key.trim(), Some(value.trim()))))
}

/// A list such as `0-3,8`, of numbers below `limit`.
fn numbers(list: &str, limit: u32) -> Option<Vec<u32>> {
    let mut all = Vec::new();
    for span in list.split(',') {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let (first, last) = (first.parse::<u32>().ok()?, last.parse::<u32>().ok()?);
        (first <= last && last < limit && all.len() < limit as usize).then(|| all.extend(first..=last))?;
    }
    Some(all)
}

pub(super) fn online_cpus() -> Vec<u32> {
    let listed = Node::root("/").at("sys/devices/system/cpu/online").text().and_then(|list| numbers(&list, MAX_CPUS));
    listed.unwrap_or_else(|| (0..std::thread::available_parallelism().map_or(1, usize::from) as u32).collect())
}
