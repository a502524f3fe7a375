//! What perf events give this user: counters for `top` and `stat`, and jobs for `record --system`.

use gpuscope_system::perf::{GPU_SYSTEMS, Need, Pmu, Rights, Tracefs};

use super::{Check, Machine, kernel};

const LOW_LEVEL: &str = "CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS";

pub fn level(machine: &Machine) -> Check {
    let rights = Rights::read(machine.root);
    let Some(level) = rights.level else {
        return Check::missing("perf_events", "There is no perf_event_paranoid setting", rights.fix(Need::WholeDevice));
    };
    let found = |what| format!("perf_event_paranoid is {level}, and this user may count {what}");
    match (rights.allow(Need::WholeDevice), rights.allow(Need::OwnUserSpace)) {
        (true, _) => Check::ok("perf_events", found("a whole device")),
        (_, true) => {
            Check::limited("perf_events", found("its own processes, but no GPU's PMU"), rights.fix(Need::WholeDevice))
        }
        _ => Check::limited("perf_events", found("nothing"), rights.fix(Need::WholeDevice)),
    }
}

pub fn gpu_pmus(machine: &Machine) -> Option<Check> {
    let intel: Vec<_> =
        machine.monitor.devices.iter().filter(|device| ["i915", "xe"].contains(&&*device.driver)).collect();
    let (pmus, rights) = ((!intel.is_empty()).then(|| Pmu::all(machine.root))?, Rights::read(machine.root));
    let found = intel.iter().map(|device| pmus.iter().find(|pmu| pmu.belongs_to(device) && pmu.kind().is_some()));
    let names: Option<Vec<_>> = found.map(|pmu| pmu.map(Pmu::name)).collect();
    Some(match names.map(|names| names.join(", ")) {
        Some(names) if rights.allow(Need::WholeDevice) => {
            Check::ok("gpu_pmu", format!("{names} counts every process's work"))
        }
        Some(names) => Check::limited(
            "gpu_pmu",
            format!("This user may not count {names}, so the load is summed from the processes that it can see"),
            rights.fix(Need::WholeDevice),
        ),
        None => Check::limited(
            "gpu_pmu",
            "An Intel GPU has no PMU, so its load is summed from its processes",
            "It takes a kernel with CONFIG_PERF_EVENTS. xe has no PMU in Linux 6.12, nor for a virtual function.",
        ),
    })
}

pub fn kernel_jobs(machine: &Machine) -> Option<Check> {
    const ID: &str = "kernel_jobs";
    if machine.monitor.devices.first().map(|_| machine.monitor.devices.iter().all(|gpu| gpu.lacks_tracepoints()))? {
        return Some(Check::ok(ID, "This driver has no tracepoints, so `record --system` gives counters only"));
    }
    let rights = Rights::read(machine.root);
    let systems = Tracefs::find(machine.root)
        .map(|tracefs| GPU_SYSTEMS.into_iter().filter(|system| tracefs.has(system)).collect::<Vec<_>>());
    Some(match systems {
        Err(problem) => Check::limited(ID, format!("`record --system` gives no jobs, since {problem}"), problem.fix()),
        Ok(systems) if systems.is_empty() => Check::limited(
            ID,
            "The kernel has no GPU tracepoints",
            "Build it with CONFIG_FTRACE=y and CONFIG_ENABLE_DEFAULT_TRACERS=y.",
        ),
        Ok(_) if !rights.allow(Need::Tracing) => Check::limited(
            ID,
            "`record --system` gives no jobs, since this user may not trace the kernel",
            rights.fix(Need::Tracing),
        ),
        Ok(systems) => Check::ok(ID, format!("This user may trace {}", systems.join(", "))),
    })
}

pub fn i915_tracepoints(machine: &Machine) -> Option<Check> {
    const ID: &str = "i915_tracepoints";
    let traced = machine.has_driver("i915").then(|| Tracefs::find(machine.root))?;
    let from_tracefs = traced.ok().map(|tracefs| tracefs.format("i915", "i915_request_in").is_some());
    let has_them =
        from_tracefs.or_else(|| Some(kernel::is_set(&kernel::read_configuration(machine.root)?.1, LOW_LEVEL)));
    let lack = match has_them {
        Some(true) => return Some(Check::ok(ID, format!("{LOW_LEVEL} tells when each job goes to the hardware"))),
        Some(false) => "lacks",
        None => "may lack",
    };
    Some(Check::limited(
        ID,
        format!(
            "The kernel {lack} {LOW_LEVEL}. `record --system` still gives each job's owner, queueing and end, and \
             estimates its start; with the option, it would tell waiting from running"
        ),
        format!("Only for exact starts: build the kernel with CONFIG_EXPERT=y {LOW_LEVEL}=y"),
    ))
}
