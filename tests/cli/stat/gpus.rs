//! A command's GPU figures, from a tree in which it plays its own driver.

use super::*;

/// `client PID ID KEYS` gives a process a client. `seen` waits until `stat` has surely looked again.
const SHELL: &str = r#"
    client() {
        mkdir -p proc/$1/fd proc/$1/fdinfo; printf "drm-driver: x\ndrm-client-id: $2\n$3\n" >aside$1
        mv aside$1 proc/$1/fdinfo/$2; ln -sf /dev/dri/renderD128 proc/$1/fd/$2
    }
    seen() { n=$(wc -l <stat.json); until [ $(wc -l <stat.json) -gt $((n + 2)) ]; do sleep 0.02; done; }
"#;

fn intervals(tree: &Sandbox, script: &str) -> Vec<Value> {
    stat_lines(tree, &["--root", ".", "-I", "20", "sh", "-c", &format!("{SHELL}{script}")])
}

fn values<'a>(lines: &'a [Value], name: &'a str) -> impl Iterator<Item = f64> {
    let events = lines.iter().flat_map(|line| rows(line, "events"));
    events.filter(move |event| event["name"] == name).filter_map(|event| event["value"].as_f64())
}

#[test]
fn clients_of_the_tree_count_once_and_after_they_close_and_no_others_do() {
    let tree = Sandbox::new();
    tree.card(0, "amdgpu", "0000:03:00.0");
    let script = r#"
        client 1 9 'drm-engine-gfx: 900000 ns\ndrm-resident-vram: 900 MiB'
        client $$ 3 'drm-engine-gfx: 1000 ns\ndrm-resident-vram: 1 MiB'; seen
        sleep 60 & child=$!
        client $child 3 'drm-engine-gfx: 1000 ns\ndrm-resident-vram: 1 MiB'
        client $child 4 'drm-engine-gfx: 200 ns\ndrm-engine-dma: 30 ns\ndrm-resident-vram: 4 MiB'; seen
        kill $child; rm -r proc/$child
        client $$ 3 'drm-engine-gfx: 900 ns\ndrm-resident-vram: 2 MiB'; seen
        client $$ 3 'drm-engine-gfx: 5000 ns\ndrm-resident-vram: 2 MiB'; seen; rm -r proc/$$"#;
    let lines = intervals(&tree, script);
    assert_eq!(["gpu-time/gfx", "gpu-time/dma"].map(|name| values(&lines, name).sum::<f64>()), [5200.0, 30.0]);
    assert_eq!(values(&lines, "gpu-memory").reduce(f64::max), Some(f64::from(5 << 20)));
    let labels = figures(event(&lines[lines.len() - 1], "gpu-time/gfx"), "unit scope device accuracy");
    assert_eq!(labels, json!(["ns", "process", "0000:03:00.0", "lower_bound"]));
}

#[test]
fn a_driver_without_time_gives_none_and_not_zero() {
    let tree = Sandbox::new();
    tree.card(0, "etnaviv", "38000000.gpu");
    let lines = intervals(&tree, "client $$ 3 'drm-resident-memory: 8 KiB'; seen");
    // In the very last, the process may be gone.
    let last = &lines[lines.len() - 2];
    let found =
        ["gpu-time", "gpu-memory", "gpu-busy", "gpu-clock", "gpu-energy"].map(|name| &event(last, name)["value"]);
    assert_eq!((json!(found), notes(last)), (json!([null, 8192, null, null, null]), vec!["no_client_time"]));
}

#[test]
fn energy_is_a_counters_difference_or_else_power_over_time() {
    let tree = Sandbox::new();
    let (intel, amd) = (tree.card(0, "i915", "0000:03:00.0"), tree.card(1, "amdgpu", "0000:04:00.0"));
    tree.write_all(&format!("{intel}/hwmon/hwmon0"), "energy1_input=1000000");
    tree.write_all(&amd, "gpu_busy_percent=25 hwmon/hwmon1/power1_average=40000000 hwmon/hwmon1/freq1_input=800000000");
    let script = format!("sleep 1; echo 3500000 >new; mv new {intel}/hwmon/hwmon0/energy1_input");
    let tally = stat(&tree, &["--root", ".", "-e", "gpu-energy,gpu-clock,gpu-busy", "sh", "-c", &script]);
    let [counted, sampled, no_clock, clock, _, busy] = rows(&tally, "events") else { panic!("{tally:#}") };
    assert_eq!(figures(counted, "value unit accuracy scope"), json!([2.5, "joules", "exact", "device"]));
    assert_eq!(json!([no_clock["value"], clock["value"], sampled["accuracy"]]), json!([null, 800_000_000, "estimate"]));
    let [joules, busy_ns] = [sampled, busy].map(|event| event["value"].as_f64().unwrap());
    assert_between(joules / 40.0 / (busy_ns / 0.25e9), 0.999, 1.001);
    assert_between(busy_ns / 0.25 / tally["elapsed_ns"].as_f64().unwrap(), 0.99, 1.5);
}

#[test]
fn a_gpu_that_slept_and_then_gave_no_load_was_not_idle_throughout() {
    let tree = Sandbox::new();
    let status = format!("{}/power/runtime_status", tree.card(0, "xe", "0000:03:00.0"));
    tree.write(&status, "suspended");
    let busy = |script: &str| {
        column(rows(&stat(&tree, &["--root", ".", "-e", "gpu-busy,gpu-time", "sh", "-c", script]), "events"), "value")
    };
    assert_eq!(busy("sleep 0.2"), json!([0, null]));
    assert_eq!(busy(&format!("sleep 0.3; echo active >{status}")), json!([null, null]));
}
