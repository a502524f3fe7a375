//! The kernel's settings and build.

use std::io::Read;

use flate2::read::GzDecoder;
use gpuscope_system::Node;

use super::{Check, Machine};

const CAP_SYS_ADMIN: u32 = 21;
const CAP_PERFMON: u32 = 38;
const MAX_CONFIG_BYTES: u64 = 4 << 20;

/// Each option, and what it is for.
const OPTIONS: [(&str, &str); 4] = [
    ("CONFIG_PERF_EVENTS", "perf counters"),
    ("CONFIG_HWMON", "temperatures and power"),
    ("CONFIG_DEBUG_FS", "Vivante and Rockchip statistics"),
    ("CONFIG_FILE_LOCKING", "following a recorded program's processes"),
];

pub fn perf_events(machine: &Machine) -> Check {
    let setting = machine.root.at("proc/sys/kernel/perf_event_paranoid");
    let Some(level) = setting.number::<i32>() else {
        return Check::missing(
            "perf_events",
            "There is no perf_event_paranoid setting",
            "perf counters need a kernel with CONFIG_PERF_EVENTS.",
        );
    };
    // Our own capabilities say nothing about the owner of a saved tree.
    let status = machine
        .root
        .is_local()
        .then(|| std::fs::read_to_string("/proc/self/status").ok())
        .flatten()
        .unwrap_or_default();
    let capabilities =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:")?.trim(), 16).ok());
    let has = |capability: u32| capabilities.is_some_and(|bits| bits >> capability & 1 == 1);
    let found = format!("perf_event_paranoid is {level}");
    match level {
        _ if level <= 0 || has(CAP_SYS_ADMIN) || (level <= 2 && has(CAP_PERFMON)) => {
            Check::ok("perf_events", format!("{found}, and this user may count a whole device"))
        }
        1 | 2 => Check::limited(
            "perf_events",
            format!("{found}, so this user may count its own processes, but no GPU's PMU"),
            "sudo sysctl kernel.perf_event_paranoid=0, or run with CAP_PERFMON.",
        ),
        _ => Check::limited(
            "perf_events",
            format!("{found}, so this user may count nothing"),
            "sudo sysctl kernel.perf_event_paranoid=0, or 2 for one's own processes. Above 2, CAP_PERFMON is not enough.",
        ),
    }
}

fn read_configuration(root: &Node) -> Option<(Node, String)> {
    let packed = root.at("proc/config.gz");
    let mut text = String::new();
    if packed
        .read()
        .and_then(|bytes| GzDecoder::new(&bytes[..]).take(MAX_CONFIG_BYTES).read_to_string(&mut text))
        .is_ok()
    {
        return Some((packed, text));
    }
    let release = root.at("proc/sys/kernel/osrelease").text().filter(|release| !release.contains('/'))?;
    let file = root.at(format!("boot/config-{release}"));
    file.text().map(|text| (file, text))
}

pub fn configuration(machine: &Machine) -> Check {
    let release = machine.root.at("proc/sys/kernel/osrelease").text().unwrap_or("(unknown release)".into());
    let Some((file, text)) = read_configuration(machine.root) else {
        let found = format!("Linux {release}; its configuration is in neither /proc/config.gz nor /boot");
        return Check::limited("kernel_config", found, "If the kernel has that module: sudo modprobe configs");
    };
    let is_set =
        |option: &str| text.lines().any(|line| matches!(line.trim_end().strip_prefix(option), Some("=y" | "=m")));
    let unset: Vec<_> = OPTIONS.iter().filter(|(option, _)| !is_set(option)).collect();
    let found = format!("Linux {release}; {}", file.own_path().display());
    if unset.is_empty() {
        return Check::ok("kernel_config", format!("{found} has every option that matters"));
    }
    let lacks: Vec<_> = unset.iter().map(|(option, purpose)| format!("{option} ({purpose})")).collect();
    let lines: Vec<_> = unset.iter().map(|(option, _)| format!("{option}=y")).collect();
    Check::limited(
        "kernel_config",
        format!("{found} lacks {}", lacks.join(", ")),
        format!("Build the kernel with {}", lines.join(" ")),
    )
}

pub fn clock_source(machine: &Machine) -> Check {
    match machine.root.at("sys/devices/system/clocksource/clocksource0/current_clocksource").text().as_deref() {
        Some(source @ ("tsc" | "arch_sys_counter")) => {
            Check::ok("clock_source", format!("{source}, so `record` reads the cycle counter"))
        }
        source => Check::limited(
            "clock_source",
            format!(
                "{}, so `record` asks the kernel for the time, and costs more for each call",
                source.unwrap_or("Unknown")
            ),
            "If available_clocksource in /sys/devices/system/clocksource/clocksource0 has tsc, write that to current_clocksource.",
        ),
    }
}
