//! Branches at which the lanes of a subgroup part, so that some stand idle while the others work.

use crate::findings::inside::{self, Culprit, Waste};
use crate::findings::{Evidence, Finding};
use crate::kernel_profiles::KernelProfile;
use crate::units::{count, percent};

const ADVICE: &str = "Give neighbouring work-items the same path: sort or bin the data, or branch by work-group.";
const LEAST_SHARE: f64 = 0.2;
/// The one subgroup at the end of a grid, in a few launches, is no fault.
const LEAST_BRANCHES: u64 = 32;

fn judge(profile: &KernelProfile) -> Option<Waste<'_>> {
    let (active, issued) = profile.totals.active_lanes.zip(profile.totals.issued_lanes)?;
    // Work-groups that are smaller than a subgroup leave lanes idle in every block, and no branch is to blame.
    let blocks = profile.code().flat_map(|(_, code)| &code.sites.blocks);
    let fullest = blocks.filter_map(|block| Some(block.active_lanes? as f64 / block.issued_lanes? as f64));
    let usable = (issued as f64 * fullest.reduce(f64::max)?.min(1.0)).round() as u64;
    let idle = usable.checked_sub(active).filter(|&idle| idle > 0)?;
    let share = idle as f64 / usable as f64;
    (share >= LEAST_SHARE && profile.totals.divergent_branches? >= LEAST_BRANCHES).then_some(())?;

    let least = |is_bound| if is_bound { "at least " } else { "" };
    let culprits = profile.code().filter_map(|(line, code)| {
        let diverged = code.figures.divergent_branches.filter(|&times| times > 0)?;
        let what = format!("diverged {}{} times", least(profile.divergent_branches_is_lower_bound), count(diverged));
        Some(Culprit { line, weight: diverged as f64, what })
    });
    let about =
        if profile.tool("lanes")?.estimated { "an estimated " } else { least(profile.simd_efficiency_is_upper_bound) };
    let assumed = profile.simd_width.filter(|_| profile.simd_width_assumed);
    let assumed = assumed.map(|width| format!(", if subgroups are {width} wide")).unwrap_or_default();
    let seen = format!("branches leave {about}{} of the lanes idle{assumed}", percent(idle, usable)?);
    Some(Waste { profile, share, seen, culprits: culprits.collect() })
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    inside::finding(evidence, ("divergence", ADVICE), judge)
}
