//! Adds up a rule's cases, and keeps the worst.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Case, Evidence, Finding, Site, WORST};

/// `T` is what the rule needs to describe a case.
#[derive(Clone, Copy)]
pub struct Instance<T> {
    pub start: u64,
    pub cost: u64,
    pub site: Option<u32>,
    pub detail: T,
}

#[derive(Clone)]
pub struct Tally<T> {
    pub count: u64,
    pub cost: u64,
    pub bytes: u64,
    /// By falling cost, each with its process once that is known.
    pub worst: Vec<(Instance<T>, Option<u32>)>,
    /// The cost by stack.
    sites: FxHashMap<u32, u64>,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self { count: 0, cost: 0, bytes: 0, worst: Vec::new(), sites: FxHashMap::default() }
    }
}

impl<T: Copy> Tally<T> {
    #[inline]
    pub fn add(&mut self, instance: Instance<T>, bytes: u64) {
        self.count += 1;
        (self.cost, self.bytes) = (self.cost.saturating_add(instance.cost), self.bytes.saturating_add(bytes));
        if let Some(site) = instance.site {
            self.add_to_site(site, instance.cost);
        }
        self.consider(instance, None);
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        (self.cost, self.bytes) = (self.cost.saturating_add(other.cost), self.bytes.saturating_add(other.bytes));
        other.sites.iter().for_each(|(&site, &cost)| self.add_to_site(site, cost));
        other.worst.iter().for_each(|&(instance, process)| self.consider(instance, process));
    }

    pub fn clear(&mut self) {
        (self.count, self.cost, self.bytes) = (0, 0, 0);
        self.worst.clear();
        self.sites.clear();
    }

    fn add_to_site(&mut self, site: u32, cost: u64) {
        let total = self.sites.entry(site).or_default();
        *total = total.saturating_add(cost);
    }

    #[inline]
    fn consider(&mut self, instance: Instance<T>, process: Option<u32>) {
        if self.worst.get(WORST - 1).is_none_or(|(least, _)| instance.cost > least.cost) {
            let place = self.worst.partition_point(|(other, _)| other.cost >= instance.cost);
            self.worst.insert(place, (instance, process));
            self.worst.truncate(WORST);
        }
    }

    /// For a fix that saves only a part of the cost: each case gives up the same share.
    pub fn reduced_to(mut self, cost: u64) -> Self {
        if cost < self.cost {
            let part = |of: u64| (u128::from(of) * u128::from(cost) / u128::from(self.cost)) as u64;
            self.worst.iter_mut().for_each(|(instance, _)| instance.cost = part(instance.cost));
            self.sites.values_mut().for_each(|total| *total = part(*total));
            self.cost = cost;
        }
        self
    }

    pub fn of_process(mut self, process: u32) -> Self {
        self.worst.iter_mut().for_each(|(_, owner)| *owner = Some(process));
        self
    }

    pub fn finding(
        &self,
        evidence: &Evidence,
        (kind, advice): (&'static str, &'static str),
        message: String,
        describe: impl Fn(&Instance<T>) -> String,
    ) -> Finding {
        let Evidence { names, selection, .. } = evidence;
        let case = |(instance, process): &(Instance<T>, Option<u32>)| {
            let process = process.and_then(|id| names.definitions.processes.get(&id));
            Case {
                start_ns: Some(selection.relative(instance.start)),
                cost_ns: Some(instance.cost),
                what: describe(instance),
                pid: process.and_then(|process| process.pid),
                rank: process.and_then(|process| process.rank),
                site: instance.site.and_then(|stack| Site::of(stack, names)),
            }
        };
        let worst = self.worst.iter().map(case).collect();
        Finding { kind, count: self.count, cost_ns: Some(self.cost), message, advice, site: self.site(evidence), worst }
    }

    /// Stacks that differ only in their outer frames are one site.
    fn site(&self, evidence: &Evidence) -> Option<Site> {
        const CONSIDERED: usize = 100;
        let mut stacks = Vec::from_iter(&self.sites);
        stacks.sort_by_key(|&(&stack, &cost)| (Reverse(cost), stack));
        let mut sites = Vec::<(Site, u64)>::new();
        for (&stack, &cost) in stacks.into_iter().take(CONSIDERED) {
            let Some(site) = Site::of(stack, evidence.names) else { continue };
            match sites.iter_mut().find(|(known, _)| *known == site) {
                Some((_, total)) => *total = total.saturating_add(cost),
                None => sites.push((site, cost)),
            }
        }
        sites.into_iter().min_by_key(|&(_, cost)| Reverse(cost)).map(|(site, _)| site)
    }
}

/// Keeps apart the cases before a process's first kernel and after its last, which are start-up and shutdown.
pub struct Phases<T> {
    pub opening: Tally<T>,
    middle: Tally<T>,
    latest: Tally<T>,
    latest_phase: u64,
    /// How many times kernels and cases took turns.
    pub rounds: u64,
}

impl<T> Default for Phases<T> {
    fn default() -> Self {
        let none = Tally::default;
        Self { opening: none(), middle: none(), latest: none(), latest_phase: 0, rounds: 0 }
    }
}

impl<T: Copy> Phases<T> {
    /// `phase` is how many kernels had started before it.
    pub fn add(&mut self, phase: u64, instance: Instance<T>, bytes: u64) {
        if phase > self.latest_phase {
            self.middle.merge(&self.latest);
            self.latest.clear();
            (self.latest_phase, self.rounds) = (phase, self.rounds + 1);
        }
        match phase {
            0 => self.opening.add(instance, bytes),
            _ if phase == self.latest_phase => self.latest.add(instance, bytes),
            _ => self.middle.add(instance, bytes),
        }
    }

    pub fn between_kernels(&self, kernels: u64) -> Tally<T> {
        let mut tally = self.middle.clone();
        if kernels > self.latest_phase {
            tally.merge(&self.latest);
        }
        tally
    }
}
