//! The report's profiles of instrumented kernels: for each, its totals, its hot lines, and what stands out in them.

mod lines;
mod sites;

use std::io::{self, Write};

use gpuscope_analysis::kernel_profiles::{KernelProfile, Level, Traffic};

use super::table::Table;
use super::units::{self, count, or_unknown, percent, plural};
use super::{Escaped, bold, wrap};

/// Without `--all`: how many kernels are told in full, and how many of their lines.
const KERNELS: usize = 3;
const LINES: usize = 10;

pub fn write(out: &mut impl Write, profiles: &[KernelProfile], limit: Option<usize>) -> io::Result<()> {
    if profiles.len() > 1 {
        overview(profiles).write(out, limit.map(|limit| limit.max(LINES)))?;
    }
    let shown = limit.map_or(profiles.len(), |_| profiles.len().min(KERNELS));
    for profile in &profiles[..shown] {
        head(out, profile)?;
        lines::hot(out, profile, LINES, limit.is_some())?;
        sites::tables(profile).into_iter().try_for_each(|table| table.write(out, limit))?;
        if limit.is_none() {
            lines::listing(out, profile)?;
        }
    }
    match profiles.len() - shown {
        _ if profiles.is_empty() || limit.is_none() => Ok(()),
        0 => writeln!(out, "\n--all shows every line, in the order of the source."),
        more => writeln!(out, "\n--all shows {}, and every line.", plural(more as u64, "more kernel")),
    }
}

/// What leads the figures of this tool.
fn mark(profile: &KernelProfile, tool: &str) -> &'static str {
    if profile.tool(tool).is_some_and(|tool| tool.estimated) { "~" } else { "" }
}

fn counted(profile: &KernelProfile, tool: &str, number: Option<u64>) -> String {
    or_unknown(number, |number| format!("{}{}", mark(profile, tool), count(number)))
}

fn moved(profile: &KernelProfile, bytes: Option<u64>) -> String {
    or_unknown(bytes, |bytes| format!("{}{}", mark(profile, "memory"), units::bytes(bytes)))
}

fn efficiency(profile: &KernelProfile, active: Option<u64>, issued: Option<u64>) -> Option<String> {
    Some(format!("{}{}", mark(profile, "lanes"), percent(active.min(issued)?, issued?)?))
}

/// Three significant digits, or all those before the point.
fn decimal(number: f64) -> String {
    match number {
        99.95.. => count(number.round() as u64),
        0.001.. => format!("{number:.*}", (2.0 - number.log10().floor()).min(3.0) as usize),
        _ if number > 0.0 => "<0.001".into(),
        _ => "0".into(),
    }
}

fn overview(profiles: &[KernelProfile]) -> Table<'static> {
    let row = |profile: &KernelProfile| {
        let totals = &profile.totals;
        vec![
            profile.name.clone(),
            count(profile.launches),
            counted(profile, "counts", totals.operations),
            or_unknown(efficiency(profile, totals.active_lanes, totals.issued_lanes), |text| text),
            moved(profile, totals.memory_bytes),
            or_unknown(profile.cycles_per_work_item, decimal),
        ]
    };
    let headings = &["LAUNCHES", "OPERATIONS", "LANES BUSY", "MEMORY", "CYCLES EACH"];
    Table { title: "INSTRUMENTED KERNEL", headings, text_columns: 1, rows: profiles.iter().map(row).collect() }
}

fn head(out: &mut impl Write, profile: &KernelProfile) -> io::Result<()> {
    let work_items = profile.work_items.map(|all| format!(", {}", plural(all, "work-item"))).unwrap_or_default();
    let title = bold(&format!("INSIDE {}", Escaped(&profile.name)));
    writeln!(out, "\n{title}: {}{work_items}", plural(profile.launches, "launch"))?;
    let level = match profile.level {
        Some(Level::Source) => "source",
        Some(Level::Ir) => "IR",
        Some(Level::Mixed) | None => "source or IR",
    };
    writeln!(out, "These are {level} operations, not machine instructions.")?;
    let sampled = profile
        .tools
        .iter()
        .filter_map(|tool| Some(format!("{} from {}%", tool.name, decimal(tool.sampled_share? * 100.0))));
    let sampled = Vec::from_iter(sampled).join(", ");
    if !sampled.is_empty() {
        writeln!(out, "{}", wrap(&format!("~ marks an estimate, scaled up: {sampled} of the work-items."), "  "))?;
    }
    for tool in profile.tools.iter().filter(|tool| tool.launches < profile.launches) {
        writeln!(out, "The tool {} ran in only {} of the launches.", tool.name, count(tool.launches))?;
    }
    let parts = [
        ("Operations", operations(profile)),
        ("Lanes", lanes(profile)),
        ("Memory", memory(profile)),
        ("Strides", strides(profile)),
        ("Intensity", intensity(profile)),
        (
            "Cycles",
            profile.cycles_per_work_item.map(|cycles| {
                format!("{}{} for each work-item, from entry to exit", mark(profile, "latency"), decimal(cycles))
            }),
        ),
    ];
    for (label, text) in parts.into_iter().filter_map(|(label, text)| Some((label, text?))) {
        writeln!(out, "{}", wrap(&format!("{label:12}{text}"), &" ".repeat(12)))?;
    }
    Ok(())
}

fn operations(profile: &KernelProfile) -> Option<String> {
    let (totals, all) = (&profile.totals, profile.totals.operations?);
    let mix = totals.mix.iter().filter_map(|class| Some(format!("{} {}", class.class, percent(class.count, all)?)));
    let mix = Some(Vec::from_iter(mix).join(", ")).filter(|mix| !mix.is_empty()).map(|mix| format!(": {mix}"));
    let flops = totals
        .flops
        .filter(|&flops| flops > 0)
        .map(|_| format!("; {} flops", counted(profile, "counts", totals.flops)));
    Some(counted(profile, "counts", Some(all)) + &mix.unwrap_or_default() + &flops.unwrap_or_default())
}

fn lanes(profile: &KernelProfile) -> Option<String> {
    let totals = &profile.totals;
    let busy = efficiency(profile, totals.active_lanes, totals.issued_lanes)?;
    let most = if profile.simd_efficiency_is_upper_bound { "at most " } else { "" };
    let width = match profile.simd_width {
        Some(width) if profile.simd_width_assumed => format!(" at an assumed width of {width}"),
        Some(width) => format!(" at a width of {width}"),
        None => String::new(),
    };
    let least = if profile.divergent_branches_is_lower_bound { "at least " } else { "" };
    let diverged = match totals.divergent_branches? {
        0 => "no branch was seen to diverge".into(),
        times => format!("branches diverged {least}{}{}", mark(profile, "lanes"), plural(times, "time")),
    };
    Some(format!("SIMD efficiency {most}{busy}{width}; {diverged}"))
}

fn memory(profile: &KernelProfile) -> Option<String> {
    let space = |traffic: &Traffic| {
        let both = [(traffic.loads, "load", traffic.load_bytes), (traffic.stores, "store", traffic.store_bytes)];
        let parts = both.into_iter().filter(|&(number, ..)| number > 0).map(|(number, noun, bytes)| {
            format!("{} in {}{}", moved(profile, Some(bytes)), mark(profile, "memory"), plural(number, noun))
        });
        format!("{} {}", traffic.space, Vec::from_iter(parts).join(" and "))
    };
    let spaces = Vec::from_iter(profile.totals.memory.iter().map(space)).join("; ");
    profile.totals.memory_bytes.map(|_| if spaces.is_empty() { "no loads or stores".into() } else { spaces })
}

fn strides(profile: &KernelProfile) -> Option<String> {
    let strides = profile.totals.strides.filter(|strides| strides.all() > 0)?;
    let global = profile.totals.global().map_or(0, Traffic::accesses).max(strides.all());
    let classes = [
        ("adjacent", strides.unit),
        ("at one address", strides.zero),
        ("strided", strides.fixed),
        ("scattered", strides.irregular),
        ("not known", global - strides.all()),
    ];
    let classes = classes.into_iter().filter(|&(_, accesses)| accesses > 0);
    let parts = classes.filter_map(|(class, accesses)| Some(format!("{} {class}", percent(accesses, global)?)));
    Some(format!("of the global accesses, judged by a sample: {}", Vec::from_iter(parts).join(", ")))
}

fn intensity(profile: &KernelProfile) -> Option<String> {
    let about = mark(profile, "counts").max(mark(profile, "memory"));
    let flops =
        profile.flops_per_byte.filter(|&flops| flops > 0.0).map(|flops| format!(" ({about}{} flops)", decimal(flops)));
    let (operations, flops) = (decimal(profile.operations_per_byte?), flops.unwrap_or_default());
    Some(format!("{about}{operations} arithmetic operations{flops} for each byte of device memory"))
}
