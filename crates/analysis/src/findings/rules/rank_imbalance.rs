//! One rank holds the others up. The table of ranks has judged that; these are the words for it.

use crate::findings::{Case, Evidence, Finding, WORST};
use crate::report::{Delay, Sign, Straggler};
use crate::units::time;

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let (ranks, Straggler { sign, delays }) = (evidence.ranks, evidence.straggler.as_ref()?);
    let Delay { rank, ns } = delays[0];
    let row = |rank| ranks.iter().find(|row| row.rank == rank);
    let host = row(rank)
        .and_then(|row| row.host.as_ref())
        .filter(|&its| ranks.iter().any(|row| row.host.as_ref() != Some(its)));
    let who = format!("Rank {rank}{}", host.map(|host| format!(" on {host}")).unwrap_or_default());
    const OF_DEVICE: &str = "Share the work out more evenly, or look for a slow or shared device.";
    const OF_HOST: &str = "Read that rank's file alone to see what it does meanwhile; --sample-cpu names the code.";
    let (message, what, advice) = match *sign {
        Sign::ComputesLonger(usual) => (
            format!("{who} computes for {}, and the others typically for {}", time(usual + ns), time(usual)),
            "computes longer",
            OF_DEVICE,
        ),
        Sign::LastInCollectives => (
            format!("{who} reaches the collectives last, and the others wait there"),
            "is last at collectives",
            OF_HOST,
        ),
        Sign::Late(excess) => (
            format!("{who} finishes the same kernels last, while the others' devices stand idle"),
            "finishes last",
            if excess < ns / 2 { OF_HOST } else { OF_DEVICE },
        ),
    };
    let case = |delay: &Delay| Case {
        start_ns: None,
        cost_ns: Some(delay.ns),
        what: format!("rank {} {what}", delay.rank),
        pid: row(delay.rank).and_then(|row| row.pid),
        rank: Some(delay.rank),
        site: None,
    };
    let worst = delays.iter().take(WORST).map(case).collect();
    Some(Finding {
        kind: "rank_imbalance",
        count: delays.len() as u64,
        cost_ns: Some(ns),
        message,
        advice,
        site: None,
        worst,
    })
}
