//! Copies and collectives that take turns with kernels, when they could run beside them.

use super::describe_copy;
use crate::findings::steps::Cargo;
use crate::findings::tally::{Instance, Phases, Tally};
use crate::findings::watch::{Transfer, Watch};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::plural;

const COPY_ADVICE: &str =
    "Split the data into independent parts, and move one on a second queue while another computes.";
const COLLECTIVE_ADVICE: &str =
    "Start each collective as soon as its data is ready, and compute something else meanwhile.";
const BAR: Bar = Bar { count: 4, percent_of_paced: 20, ..Bar::LIKELY };
const ROUNDS: u64 = 4;
/// A program that hides this share of its collectives has tried.
const HIDDEN_PERCENT: u64 = 10;

#[derive(Clone, Copy)]
enum Moved {
    Copy(Cargo),
    Collective(Option<u32>),
}

#[derive(Default)]
pub struct Exposed {
    copies: Phases<Moved>,
    collectives: Phases<Moved>,
    collective_ns: u64,
    hidden_collective_ns: u64,
}

fn case(transfer: &Transfer, detail: Moved) -> Instance<Moved> {
    Instance { start: transfer.start, cost: transfer.exposed_ns, site: transfer.site, detail }
}

impl Exposed {
    pub fn add_copy(&mut self, transfer: &Transfer, cargo: Cargo) {
        if transfer.is_serial && transfer.exposed_ns > 0 {
            self.copies.add(transfer.phase, case(transfer, Moved::Copy(cargo)), cargo.bytes);
        }
    }

    pub fn add_collective(&mut self, transfer: &Transfer, hidden_ns: u64) {
        self.collective_ns = self.collective_ns.saturating_add(transfer.duration);
        self.hidden_collective_ns = self.hidden_collective_ns.saturating_add(hidden_ns);
        self.collectives.add(transfer.phase, case(transfer, Moved::Collective(transfer.name)), 0);
    }
}

fn of(watch: &Watch, evidence: &Evidence) -> Option<Tally<Moved>> {
    let exposed = &watch.rules.no_overlap;
    let has_tried = exposed.hidden_collective_ns >= exposed.collective_ns / 100 * HIDDEN_PERCENT;
    let collectives = (!has_tried && !evidence.is_held_up(watch)).then_some(&exposed.collectives);
    let mut tally = Tally::default();
    for phases in [Some(&exposed.copies), collectives].into_iter().flatten() {
        if phases.rounds >= ROUNDS {
            tally.merge(&phases.between_kernels(watch.kernels));
        }
    }
    // No more can be hidden than there is compute to hide it behind, which instrumentation inflates.
    (!watch.presents && !watch.has_instrumented).then(|| tally.reduced_to(watch.compute.covered))
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, |watch| of(watch, evidence))?;
    let message = format!("{} took turns with the kernels", plural(tally.count, "transfer"));
    let advice = match tally.worst.first()?.0.detail {
        Moved::Copy(_) => COPY_ADVICE,
        Moved::Collective(_) => COLLECTIVE_ADVICE,
    };
    let describe = |case: &Instance<Moved>| match case.detail {
        Moved::Copy(cargo) => describe_copy(cargo),
        Moved::Collective(name) => name.and_then(|name| evidence.names.string(name)).unwrap_or("a collective").into(),
    };
    Some(tally.finding(evidence, ("no_overlap", advice), message, describe))
}
