//! Neighbouring work-items that reach far apart in global memory, so that most of what is moved goes unused.

use crate::findings::inside::{self, Culprit, Waste};
use crate::findings::{Evidence, Finding};
use crate::kernel_profiles::KernelProfile;
use crate::units::{bytes, count, percent};

const ADVICE: &str =
    "Let neighbouring work-items use neighbouring addresses: swap the indices, or go through local memory.";
/// The least that a GPU moves at once.
const SECTOR_BYTES: f64 = 32.0;
const LEAST_SHARE: f64 = 0.25;
const LEAST_ACCESSES: u64 = 1000;

fn judge(profile: &KernelProfile) -> Option<Waste<'_>> {
    let (strides, traffic) = (profile.totals.strides?, profile.totals.global()?);
    let culprits = Vec::from_iter(profile.code().filter_map(|(line, code)| {
        let (strides, traffic) = (code.figures.strides?, code.figures.global()?);
        let size = traffic.bytes() as f64 / traffic.accesses() as f64;
        let unused = |distance: f64| (distance.min(SECTOR_BYTES) - size).max(0.0);
        let distance = strides.fixed_bytes.map_or(SECTOR_BYTES, |bytes| bytes as f64);
        let weight = strides.fixed as f64 * unused(distance) + strides.irregular as f64 * unused(SECTOR_BYTES);
        let apart = match strides.fixed_bytes.filter(|_| strides.fixed >= strides.irregular) {
            Some(distance) => format!("{} apart", bytes(distance)),
            None => "scattered".into(),
        };
        (weight > 0.0).then(|| Culprit {
            line,
            weight,
            what: format!("{} accesses, {apart}", count(strides.scattered())),
        })
    }));
    let unused: f64 = culprits.iter().map(|culprit| culprit.weight).sum();
    let share = unused / (unused + traffic.bytes() as f64);
    (share >= LEAST_SHARE && strides.scattered() >= LEAST_ACCESSES).then_some(())?;
    let seen = format!(
        "{} of the global accesses are strided or scattered, so up to {} of the bytes moved go unused",
        percent(strides.scattered(), traffic.accesses().max(strides.all()))?,
        percent(unused as u64, (unused as u64).saturating_add(traffic.bytes()))?,
    );
    Some(Waste { profile, share, seen, culprits })
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    inside::finding(evidence, ("strided_access", ADVICE), judge)
}
