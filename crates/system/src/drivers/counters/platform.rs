//! Counters of the chip around an integrated GPU: RAPL's energy, and the traffic of the memory that it shares.

use super::open;
use crate::perf::{Counter, Pmu};
use crate::{Device, Node, Quantity, Reading, Total};

/// A count of all bus masters.
const EVERY_AXI_ID: &str = "axi_mask=0xffff,axi_id=0";

struct Meter {
    quantity: Quantity,
    name: &'static str,
    /// They add up, each times its factor.
    counters: Vec<(Counter, f64)>,
}

pub struct Platform {
    meters: Vec<Meter>,
}

impl Platform {
    pub fn open(root: &Node, pmus: &[Pmu]) -> Self {
        let rapl = pmus.iter().filter(|pmu| pmu.name() == "power").filter_map(|pmu| open(pmu, "energy-gpu"));
        let energy = Meter { quantity: Quantity::Power, name: "gpu", counters: rapl.map(|rapl| (rapl, 1.0)).collect() };
        let traffic = |name, direction| {
            // With a channel missing, the sum would be wrong.
            let channels = pmus.iter().filter_map(|pmu| Some((pmu, traffic_event(root, pmu, direction)?)));
            let counters: Option<_> = channels.map(|(pmu, (terms, bytes))| Some((open(pmu, &terms)?, bytes))).collect();
            Meter { quantity: Quantity::Bandwidth, name, counters: counters.unwrap_or_default() }
        };
        let meters = [energy, traffic("dram_read", "read"), traffic("dram_write", "write")];
        Self { meters: meters.into_iter().filter(|meter| !meter.counters.is_empty()).collect() }
    }

    pub fn read(&self, device: &Device, reading: &mut Reading) {
        for meter in
            self.meters.iter().filter(|meter| meter.quantity != Quantity::Power || device.is_within_intel_cpu())
        {
            let Ok(first) = meter.counters[0].0.read() else { continue };
            let value = meter.counters.iter().map(|(counter, factor)| Some(counter.total()? * factor)).sum();
            reading.totals.push(Total {
                quantity: meter.quantity,
                name: meter.name.into(),
                value,
                ns: first.enabled_ns,
            });
            if meter.quantity == Quantity::Power {
                reading.sense(Quantity::Energy, meter.name, value);
            }
        }
    }
}

/// The event of a memory controller, and the bytes that one of its units stands for.
fn traffic_event(root: &Node, pmu: &Pmu, direction: &str) -> Option<(String, f64)> {
    if pmu.is_of_family("imx8_ddr") {
        let soc = pmu.attribute("identifier").or_else(|| root.at("sys/devices/soc0/soc_id").text());
        return Some(match soc.as_deref() {
            Some("i.MX8MP") => (format!("axid-{direction},{EVERY_AXI_ID}"), 1.0),
            // Its bus is 16 bits wide, and the others' 32.
            Some("i.MX8MN") => (format!("{direction}-cycles"), 8.0),
            _ => (format!("{direction}-cycles"), 16.0),
        });
    }
    // From Tiger Lake on, the names lack the `s`.
    let is_intel = pmu.name() == "uncore_imc" || pmu.is_of_family("uncore_imc_free_running");
    let names = is_intel.then(|| pmu.event_names())?;
    Some((names.into_iter().find(|name| name.trim_end_matches('s') == format!("data_{direction}"))?, 1.0))
}
