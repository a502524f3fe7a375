//! NVML, through a stand-in that is compiled against NVIDIA's header.

use super::*;

const ID: &str = "0000:c1:00.0";
const MIB: u64 = 1 << 20;

fn machine(age: &str, quirk: &str) -> Sandbox {
    let headers = std::env::var("GPUSCOPE_TEST_NVML").expect("scripts/test names the folder of nvml.h");
    let library =
        compile("nvml", &format!("nvml-{age}.so"), &["-shared", "-fPIC", "-isystem", &headers, &format!("-D{age}")]);
    let tree = Sandbox::new().with("LD_LIBRARY_PATH", ".").with("NVML_QUIRK", quirk);
    tree.link("libnvidia-ml.so.1", library);
    tree.process(500, "train", 1);
    tree
}

fn processes(top: &Value, keys: &str) -> Value {
    rows(top, "processes").iter().map(|process| figures(process, keys)).collect()
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn old_and_new_libraries_give_the_same_figures() {
    for (age, quirk) in [("OLD", ""), ("NEW", ""), ("NEW", "long_items")] {
        let top = machine(age, quirk).top(&[]);
        let device = &top["devices"][0];
        assert_eq!(
            figures(device, "id driver name throttle_reasons"),
            json!([ID, "nvidia", "Stand-in", ["power_cap"]])
        );
        assert_eq!(main_figures(device), json!([40.0, 3072 * MIB, 16384 * MIB, 1_980_000_000, 123.456, 61.0, null]));
        assert_eq!(figures(device, "fan_percent power_limit_watts"), json!([30.0, 700.0]));
        assert_eq!(
            processes(&top, "pid name memory_bytes"),
            json!([[500, "train", 100 * MIB], [501, null, 200 * MIB]])
        );
    }
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn a_process_gets_the_mean_of_its_new_and_possible_samples() {
    let top = machine("NEW", "").top(&[]);
    assert_eq!(busy(&top["processes"][0]), json!({"sm": 30.0, "enc": 5.0, "dec": 0.0}));
    assert_eq!(top["processes"][1]["busy_percent"], 0.0);
    assert_eq!(machine("OLD", "").top(&[])["processes"][0]["busy_percent"], json!(null));
    assert_eq!(rows(&machine("NEW", "crowded").top(&[]), "processes").len(), 300);
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn what_is_not_supported_is_null() {
    let top = machine("NEW", "unsupported").top(&[]);
    assert_eq!(main_figures(&top["devices"][0]), json!([40.0, null, null, 1_980_000_000, null, 61.0, null]));
    assert_eq!(processes(&top, "memory_bytes busy_percent"), json!([[null, null], [null, null]]));
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn mig_instances_have_their_memory_and_processes() {
    let top = machine("NEW", "mig").top(&[]);
    assert_eq!(top["devices"][0]["busy_percent"], json!(null));
    assert_eq!(
        by_name(&top["devices"][0]["instances"], "memory_used_bytes"),
        json!({"gi1/ci0": 0, "gi3/ci0": 2 * MIB})
    );
    assert_eq!(processes(&top, "pid instance busy_percent"), json!([[500, "gi3/ci0", null], [501, "gi3/ci0", null]]));
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn a_lost_gpu_and_a_mismatched_library_are_named() {
    let device = &machine("NEW", "lost").top(&[])["devices"][0];
    assert!(
        device["state"] == "unknown" && has_note(device, "fallen off the bus") && device["sensors"] == json!([]),
        "{device:#}"
    );
    let tree = machine("NEW", "mismatch");
    tree.card(0, "nvidia", ID);
    assert!(has_note(&tree.top(&[])["devices"][0], "different versions"));
    assert!(tree.gpuscope(&["doctor", "--root", "."]).succeeded().contains("After a driver upgrade, reboot"));
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn a_host_pid_is_not_given_the_name_of_a_containers_process() {
    let tree = machine("NEW", "");
    tree.link("proc/self/ns/pid", "pid:[4026532000]");
    assert_eq!(tree.top(&[])["processes"][0]["name"], json!(null));
    tree.link("proc/500/fd/3", "/dev/nvidiactl");
    assert_eq!(tree.top(&[])["processes"][0]["name"], "train");
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn the_library_keeps_away_from_sleeping_and_idle_gpus() {
    let tree = machine("NEW", "");
    let log = || std::fs::read_to_string(tree.path("nvml.log")).unwrap_or_default();
    tree.write_all(&tree.card(0, "nvidia", "0000:01:00.0"), "power/runtime_status=suspended");
    assert_eq!((&tree.top(&[])["devices"][0]["state"], log()), (&json!("asleep"), String::new()));
    tree.card(1, "nvidia", ID);
    assert_eq!(column(rows(&tree.top(&[]), "devices"), "busy_percent"), json!([null, 40.0]));
    assert!(log().starts_with(&format!("init\n{ID}\n")) && !log().contains("by index"), "{}", log());
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn the_library_lets_go_of_an_idle_gpu() {
    let tree = machine("NEW", "desktop").with("NVML_FIGURES", "0");
    tree.link("proc/500/fd/3", "/dev/nvidiactl");
    tree.write_all(&tree.card(0, "nvidia", ID), "power/runtime_status=active power/control=auto");
    let printed = tree.gpuscope(&["top", "--root", ".", "--json", "-n", "3", "-d", "10ms"]).succeeded();
    assert_eq!(printed.matches(r#""name":"Stand-in","state":"active","resting":true"#).count(), 2);
    assert_eq!(std::fs::read_to_string(tree.path("nvml.log")).unwrap(), "init\nby index\nshutdown\n");
    assert_eq!(printed.matches(r#""name":"train""#).count(), 3);
    assert!(tree.gpuscope(&["doctor", "--root", "."]).succeeded().contains("libnvidia-ml.so.1 works"));
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn a_gpu_with_a_compute_job_or_a_fault_is_never_paused() {
    for quirk in ["unsupported", "mig", "lost", "mismatch"] {
        let tree = machine("NEW", quirk).with("NVML_FIGURES", "0");
        tree.write_all(&tree.card(0, "nvidia", ID), "power/runtime_status=active power/control=auto");
        let printed = tree.gpuscope(&["top", "--root", ".", "--json", "-n", "3", "-d", "10ms"]).succeeded();
        assert_eq!(printed.matches(r#""resting":false"#).count(), 3, "{quirk}");
    }
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn figures_of_real_cards_come_through_in_their_units() {
    let Some(folder) = corpus("monitor/nvidia") else { return };
    for card in ["nvidia-geforce-rtx-4080-super__595.71.05", "nvidia-h100-80gb-hbm3__590.48.01"] {
        let metrics = std::fs::read_to_string(folder.join(format!("{card}__load.metrics"))).unwrap();
        let [ratio, used, total, watts, celsius] =
            ["utilization_gpu_ratio", "memory_used_bytes", "memory_total_bytes", "power_draw_watts", "temperature_gpu"]
                .map(|name| {
                    let line = metrics.lines().find(|line| line.starts_with(&format!("nvidia_smi_{name}{{"))).unwrap();
                    line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()
                });
        let busy = (ratio * 100.0).round();
        let tree =
            machine("NEW", "").with("NVML_FIGURES", &format!("{busy} {used} {total} {:.0} {celsius}", watts * 1000.0));
        let keys = "busy_percent memory_used_bytes memory_total_bytes power_watts temperature_celsius";
        assert_eq!(
            figures(&tree.top(&[])["devices"][0], keys),
            json!([busy, used as u64, total as u64, watts, celsius])
        );
    }
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn stat_takes_the_energy_counter_where_there_is_one() {
    for (quirk, watts, accuracy) in [("energy", 50.0, "exact"), ("", 123.456, "estimate")] {
        let ran = machine("NEW", quirk).gpuscope(&["stat", "--json", "-e", "gpu-energy,gpu-busy", "sleep", "1"]);
        let events = serde_json::from_str::<Value>(&ran.stderr).unwrap()["events"].clone();
        let [joules, busy_ns] = [0, 1].map(|index| events[index]["value"].as_f64().unwrap());
        assert!(
            (joules / (busy_ns / 0.4e9) / watts - 1.0).abs() < 0.05 && events[0]["accuracy"] == accuracy,
            "{events:#}"
        );
    }
}

#[test]
#[ignore = "needs nvml.h; scripts/test runs it"]
fn counters_share_the_timeline_of_the_calls() {
    let sandbox = machine("NEW", "");
    let script = format!("sleep 0.5; {} plain; sleep 0.5", program("family"));
    sandbox.gpuscope(&["record", "--system", "-o", FILE, "sh", "-c", &script]).succeeded();
    let report = sandbox.report();
    assert_eq!(figures(named(rows(&report, "counters"), "power_watts"), "device pid mean"), json!([ID, null, 123.456]));
    let [calls, readings] = ["call", "counter"]
        .map(|kind| sandbox.dump(kind))
        .map(|lines| [&lines[0], &lines[lines.len() - 1]].map(|line| number(&line["start_ns"])));
    assert!(
        [readings[0], calls[0], calls[1], readings[1], number(&report["elapsed_ns"])].is_sorted(),
        "{calls:?} {readings:?}"
    );
}
