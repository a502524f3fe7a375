//! The kernel's settings and build.

use std::io::Read;

use flate2::read::GzDecoder;
use gpuscope_system::Node;

use super::{Check, Machine};

const MAX_CONFIG_BYTES: u64 = 4 << 20;

/// Each option, and what it is for.
const OPTIONS: [(&str, &str); 4] = [
    ("CONFIG_PERF_EVENTS", "perf counters"),
    ("CONFIG_HWMON", "temperatures and power"),
    ("CONFIG_DEBUG_FS", "Vivante and Rockchip statistics"),
    ("CONFIG_FILE_LOCKING", "following a recorded program's processes"),
];

pub fn read_configuration(root: &Node) -> Option<(Node, String)> {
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

pub fn is_set(configuration: &str, option: &str) -> bool {
    configuration.lines().any(|line| matches!(line.trim_end().strip_prefix(option), Some("=y" | "=m")))
}

pub fn configuration(machine: &Machine) -> Check {
    let release = machine.root.at("proc/sys/kernel/osrelease").text().unwrap_or("(unknown release)".into());
    let Some((file, text)) = read_configuration(machine.root) else {
        let found = format!("Linux {release}; its configuration is in neither /proc/config.gz nor /boot");
        return Check::limited("kernel_config", found, "If the kernel has that module: sudo modprobe configs");
    };
    let unset: Vec<_> = OPTIONS.iter().filter(|(option, _)| !is_set(&text, option)).collect();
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
