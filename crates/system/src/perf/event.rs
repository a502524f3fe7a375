//! An event, described well enough to open it and to make sense of its count.

use perf_event_open_sys::bindings::{PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING, perf_event_attr};

use super::syntax::Modifiers;

/// What a count is, once it is scaled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Count,
    Nanoseconds,
    Bytes,
    Joules,
    /// Of a clock, as i915 gives them. Over a time they make its mean frequency.
    Cycles,
    /// As xe gives a frequency: each read adds the present one.
    HertzPerRead,
}

impl Unit {
    /// From a `.unit` file, with the factor that leads to ours.
    pub(super) fn named(name: &str) -> (Self, f64) {
        match name {
            "ns" => (Self::Nanoseconds, 1.0),
            "us" => (Self::Nanoseconds, 1e3),
            "ms" | "msec" => (Self::Nanoseconds, 1e6),
            "B" | "Bytes" | "bytes" => (Self::Bytes, 1.0),
            "KiB" => (Self::Bytes, 1024.0),
            "MiB" => (Self::Bytes, 1024.0 * 1024.0),
            "MB" => (Self::Bytes, 1e6),
            "Joules" => (Self::Joules, 1.0),
            "M" => (Self::Cycles, 1e6),
            "MHz" => (Self::HertzPerRead, 1e6),
            _ => (Self::Count, 1.0),
        }
    }
}

/// An event on one PMU.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Part {
    pub kind: u32,
    pub config: [u64; 4],
    /// Where a whole-device event is opened. `None` for one that follows tasks.
    pub cpus: Option<Vec<u32>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub name: String,
    /// The PMU that sysfs describes it under.
    pub pmu: Option<String>,
    /// Its name there.
    pub alias: Option<String>,
    pub unit: Unit,
    pub(super) scale: f64,
    /// Their counts add up: the channels of a memory controller, or the kinds of core that a task moves between.
    pub(super) parts: Vec<Part>,
    pub(super) modifiers: Modifiers,
    /// It happens only within the kernel, so a count of user space would be a false 0.
    pub(super) is_kernel_only: bool,
}

impl Event {
    pub(super) fn new(name: &str, part: Part) -> Self {
        Self {
            name: name.into(),
            pmu: None,
            alias: None,
            unit: Unit::Count,
            scale: 1.0,
            parts: vec![part],
            modifiers: Modifiers::default(),
            is_kernel_only: false,
        }
    }

    pub fn is_whole_device(&self) -> bool {
        self.parts.iter().any(|part| part.cpus.is_some())
    }

    pub fn counts_the_kernel(&self) -> bool {
        self.modifiers.has_any("k") || !self.modifiers.has_any("uh")
    }

    /// What an ordinary user may count of it, if that is worth having and the user has not chosen the levels.
    pub fn in_user_space(&self) -> Option<Self> {
        let is_open = !self.is_whole_device() && !self.is_kernel_only && !self.modifiers.has_any("ukh");
        is_open.then(|| Self { modifiers: self.modifiers.with('u'), ..self.clone() })
    }

    /// Whether leaving out the kernel changes its count. The software clocks take no notice.
    pub fn depends_on_level(&self) -> bool {
        self.unit != Unit::Nanoseconds
    }

    pub(super) fn attributes(&self, part: &Part) -> perf_event_attr {
        let mut attributes = perf_event_attr {
            type_: part.kind,
            config: part.config[0],
            config3: part.config[3],
            read_format: (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING).into(),
            ..perf_event_attr::default()
        };
        (attributes.config1, attributes.config2) = (part.config[1], part.config[2]);
        // Naming some of a family leaves out the rest of it.
        let is_left_out = |own, family| u64::from(self.modifiers.has_any(family) && !self.modifiers.has_any(own));
        attributes.set_exclude_user(is_left_out("u", "ukh"));
        attributes.set_exclude_kernel(is_left_out("k", "ukh"));
        attributes.set_exclude_hv(is_left_out("h", "ukh"));
        attributes.set_exclude_guest(is_left_out("G", "GH"));
        attributes.set_exclude_host(is_left_out("H", "GH"));
        attributes.set_exclude_idle(self.modifiers.has_any("I").into());
        attributes
    }
}
