//! Finds the events that a selector names on this machine.

use perf_event_open_sys::bindings::{
    PERF_PMU_TYPE_SHIFT, PERF_TYPE_HARDWARE, PERF_TYPE_RAW, PERF_TYPE_SOFTWARE, PERF_TYPE_TRACEPOINT,
};

use super::event::{Event, Part};
use super::pmu::{Pmu, online_cpus};
use super::syntax::{Form, Selector};
use super::{Tracefs, generic};
use crate::Node;

/// These fire in the kernel's own threads and in interrupts, so a count for the command's tasks would be a false 0.
pub const GPU_SYSTEMS: [&str; 11] =
    ["gpu_scheduler", "dma_fence", "drm", "i915", "xe", "amdgpu", "radeon", "drm_msm_gpu", "v3d", "vc4", "virtio_gpu"];

#[derive(Debug, thiserror::Error)]
#[error("cannot count {event}: {problem}")]
pub struct BadEvent {
    pub event: String,
    pub problem: String,
}

pub struct Catalog {
    root: Node,
    pub pmus: Vec<Pmu>,
}

impl Catalog {
    pub fn new(root: &Node) -> Self {
        Self { root: root.clone(), pmus: Pmu::all(root) }
    }

    /// One event, but for a name that several GPUs have, or a pattern of tracepoints.
    pub fn resolve(&self, selector: &Selector) -> Result<Vec<Event>, BadEvent> {
        let events = match &selector.form {
            Form::Name(name) => self.by_name(name, &selector.text),
            Form::OnPmu(pmu, terms) => self.on_family(pmu, terms, &selector.text),
            Form::Tracepoint(system, name) => self.tracepoints(system, name, &selector.modifiers.0),
        };
        let modified = |event| Event { modifiers: selector.modifiers.clone(), ..event };
        let events = events.map_err(|problem| BadEvent { event: selector.text.clone(), problem })?;
        Ok(events.into_iter().map(modified).collect())
    }

    /// Every event that has a name, whether it can be counted or not. Of tracepoints, only those of GPUs.
    pub fn all(&self) -> Vec<Event> {
        let generic = generic::names().filter_map(|name| Some(self.on_every_kind_of_core(generic::find(&name)?)));
        let of_pmus = self.pmus.iter().flat_map(|pmu| pmu.event_names().into_iter().flat_map(|name| pmu.event(&name)));
        let tracepoints = GPU_SYSTEMS.iter().flat_map(|system| self.tracepoints(system, "*", "")).flatten();
        generic.chain(of_pmus).chain(tracepoints).collect()
    }

    pub fn pmu_of(&self, event: &Event) -> Option<&Pmu> {
        self.pmus.iter().find(|pmu| Some(pmu.name()) == event.pmu.as_deref())
    }

    fn by_name(&self, name: &str, text: &str) -> Result<Vec<Event>, String> {
        if let Some(event) = generic::find(name) {
            return Ok(vec![Event { name: text.into(), ..self.on_every_kind_of_core(event) }]);
        }
        let has_it = |pmu: &&Pmu| pmu.event_names().iter().any(|known| known.eq_ignore_ascii_case(name));
        let pmus: Vec<_> = self.pmus.iter().filter(has_it).collect();
        if pmus.is_empty() {
            return Err("there is no such event; gpuscope stat --list shows those of this machine".into());
        }
        on_each(&pmus, name, text)
    }

    fn on_family(&self, family: &str, terms: &str, text: &str) -> Result<Vec<Event>, String> {
        let mut pmus: Vec<_> = self.pmus.iter().filter(|pmu| pmu.name() == family).collect();
        if pmus.is_empty() {
            pmus = self.pmus.iter().filter(|pmu| pmu.is_of_family(family) || matches(family, pmu.name())).collect();
        }
        if pmus.is_empty() {
            let names: Vec<_> = self.pmus.iter().map(Pmu::name).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(format!(
                "there is no PMU {family}; this machine has {names}. Without -e, stat needs none for a GPU's time"
            ));
        }
        on_each(&pmus, terms, text)
    }

    /// Opened plainly, a hardware event counts only while its task is on the first kind of core.
    fn on_every_kind_of_core(&self, mut event: Event) -> Event {
        let (cores, plain) = (self.pmus.iter().filter(|pmu| pmu.is_of_some_cores()), event.parts[0].clone());
        let on = |pmu: &Pmu| {
            // Older Arm kernels take no PMU's type within the number, but each PMU lists its own events.
            let alias = generic::ON_ARM
                .iter()
                .find(|(number, _)| (plain.kind, plain.config[0]) == (PERF_TYPE_HARDWARE, *number));
            let own = alias.and_then(|(_, name)| pmu.event(name).ok()?.parts.pop());
            let (kind, typed) =
                pmu.kind().map(|kind| (kind, plain.config[0] | u64::from(kind) << PERF_PMU_TYPE_SHIFT))?;
            own.or(Some(match plain.kind {
                PERF_TYPE_RAW => Part { kind, ..plain.clone() },
                _ => Part { config: [typed, 0, 0, 0], ..plain.clone() },
            }))
        };
        if cores.clone().count() > 1 && plain.kind != PERF_TYPE_SOFTWARE {
            event.parts = cores.map(on).collect::<Option<_>>().unwrap_or(event.parts);
        }
        event
    }

    fn tracepoints(&self, systems: &str, pattern: &str, modifiers: &str) -> Result<Vec<Event>, String> {
        if generic::find(systems).is_some() {
            return Err(format!("{pattern} is no modifier; u and k choose user space and the kernel"));
        } else if systems == "mem" {
            return Err("breakpoints are not supported".into());
        }
        let tracefs = Tracefs::find(&self.root).map_err(|error| format!("{error}. {}", error.fix()))?;
        let mut events = Vec::new();
        for system in tracefs.systems().into_iter().filter(|system| matches(systems, system)) {
            for name in tracefs.events(&system).into_iter().filter(|name| matches(pattern, name)) {
                let Some(id) = tracefs.id(&system, &name) else { continue };
                let cpus = GPU_SYSTEMS.contains(&&*system).then(online_cpus);
                let (name, part) = (
                    format!("{system}:{name}:{modifiers}"),
                    Part { kind: PERF_TYPE_TRACEPOINT, config: [id, 0, 0, 0], cpus },
                );
                events.push(Event { is_kernel_only: true, ..Event::new(name.trim_end_matches(':'), part) });
            }
        }
        if events.is_empty() {
            Err("this kernel has no such tracepoint, or its module is not loaded".into())
        } else {
            Ok(events)
        }
    }
}

/// An event for each GPU, and one for all other PMUs of a family.
fn on_each(pmus: &[&Pmu], terms: &str, text: &str) -> Result<Vec<Event>, String> {
    let mut events = Vec::<Event>::new();
    for pmu in pmus {
        if !pmu.is_of_this_kernel() && pmu.kind().is_some() {
            return Err(format!("the PMU {} is of another machine than this one", pmu.name()));
        }
        let mut event = pmu.event(terms)?;
        if event.name == format!("{}/{terms}/", pmu.name()) {
            event.name = text.into();
        }
        let family = pmu.name().trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_');
        let is_alike = |known: &&mut Event| {
            let is_kin = known.pmu.as_ref().is_some_and(|name| name.starts_with(family));
            !pmu.is_of_a_gpu()
                && (is_kin || pmu.is_of_some_cores())
                && (known.unit, known.scale) == (event.unit, event.scale)
        };
        match events.iter_mut().find(is_alike) {
            Some(known) => {
                known.parts.append(&mut event.parts);
                known.pmu = Some(family.into());
            }
            None => events.push(event),
        }
    }
    Ok(events)
}

/// A star stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let (first, last) = (pieces.next().unwrap_or(""), pieces.next_back());
    let Some(last) = last else { return pattern == name };
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests;
