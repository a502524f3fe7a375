//! What the rules about the insides of kernels share. They judge by counts, so they know a share of waste, and a time
//! only where the same kernel also ran clean.

use std::cmp::Reverse;

use super::{Case, Evidence, Finding, Site, WORST};
use crate::kernel_profiles::{KernelProfile, Line};

/// One kernel's fault.
pub struct Waste<'a> {
    pub profile: &'a KernelProfile,
    /// Of the kernel's time, if nothing else limits it.
    pub share: f64,
    /// What was seen, to follow the kernel's name.
    pub seen: String,
    /// There is at least one.
    pub culprits: Vec<Culprit<'a>>,
}

pub struct Culprit<'a> {
    pub line: Option<&'a Line>,
    /// The kernel's waste is shared out by this.
    pub weight: f64,
    pub what: String,
}

pub fn finding(
    evidence: &Evidence,
    (kind, advice): (&'static str, &'static str),
    judge: impl Fn(&KernelProfile) -> Option<Waste>,
) -> Option<Finding> {
    let cost = |waste: &Waste| {
        let kernel = evidence.kernels.iter().find(|kernel| kernel.name == waste.profile.name)?;
        Some(kernel.times.total_ns? as f64 * waste.share)
    };
    // Those whose cost is unknown stay in the order of the profiles, which is that of their size.
    let mut wastes = Vec::from_iter(evidence.profiles.iter().filter_map(judge));
    wastes.sort_by_key(|waste| Reverse(cost(waste).map(|ns| ns as u64)));
    let mut worst = Vec::new();
    for waste in &mut wastes {
        waste.culprits.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let (whole, cost) = (waste.culprits.iter().map(|culprit| culprit.weight).sum::<f64>(), cost(waste));
        worst.extend(waste.culprits.iter().map(|Culprit { line, weight, what }| Case {
            start_ns: None,
            cost_ns: cost.map(|ns| (ns * weight / whole) as u64),
            what: what.clone(),
            pid: None,
            rank: None,
            site: Some(Site {
                function: Some(waste.profile.name.clone()),
                module: None,
                offset: None,
                file: line.map(|line| line.file.clone()),
                line: line.map(|line| line.line),
            }),
        }));
    }
    let (first, count, site) = (wastes.first()?, worst.len() as u64, worst.first()?.site.clone());
    worst.sort_by_key(|case| Reverse(case.cost_ns));
    worst.truncate(WORST);
    let others = match wastes.len() - 1 {
        0 => String::new(),
        1 => "; 1 more kernel has such lines".into(),
        more => format!("; {more} more kernels have such lines"),
    };
    let message = format!("In {}, {}{others}", first.profile.name, first.seen);
    let cost_ns = wastes.iter().filter_map(cost).map(|ns| ns as u64).reduce(u64::saturating_add);
    Some(Finding { kind, count, cost_ns, message, advice, site, worst })
}
