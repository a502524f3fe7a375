//! `-e`, against arithmetic and against `perf`. They need a user who may count, as root may.

use super::*;

/// Counts in perf's units, which for its clocks are milliseconds.
fn perf<const N: usize>(sandbox: &Sandbox, events: [&str; N], command: &[&str]) -> [f64; N] {
    let ran = sandbox.run(&[&["perf", "stat", "-x", ";", "-e", &events.join(","), "--"], command].concat());
    let counts = ran.stderr.lines().map(|line| line.split(';').next().unwrap().parse().expect(&ran.stderr));
    counts.collect::<Vec<_>>().try_into().expect(&ran.stderr)
}

#[test]
#[ignore = "needs perf, and the right to use it"]
fn software_events_agree_with_perf_and_with_arithmetic() {
    let (sandbox, command) = (Sandbox::new(), [faults(), "5000", "4", "100"]);
    let events = ["page-faults:u", "minor-faults:u", "software/config=2/u", "major-faults:u"];
    let tally = stat(&sandbox, &[&["-e", &events.join(","), "--"][..], &command].concat());
    for (name, theirs) in events.into_iter().zip(perf(&sandbox, events, &command)) {
        assert_between(value(&tally, name), theirs - 20.0, theirs + 20.0);
        assert_eq!(
            figures(event(&tally, name), "unit scope device running_percent"),
            json!(["count", "process", null, 100])
        );
    }
    assert_between(value(&tally, "page-faults:u"), 20_000.0, 20_300.0);
}

/// One counts the other, so both see the same run.
#[test]
#[ignore = "needs perf, and the right to count the kernel"]
fn heavy_clocks_and_msr_events_agree_with_perf() {
    let sandbox = Sandbox::new();
    let has_msr = std::path::Path::new("/sys/bus/event_source/devices/msr/events/tsc").exists();
    assert!(has_msr || !cfg!(target_arch = "x86_64"), "this kernel has no msr PMU");
    let events = ["task-clock", "cpu-clock", if has_msr { "msr/tsc/" } else { "software/config=1/" }];
    let ours = [GPUSCOPE, "stat", "--json", "-o", "out", "-e", &events.join(","), faults(), "0", "2", "1000"];
    let theirs = perf(&sandbox, events, &ours);
    let tally: Value = serde_json::from_slice(&std::fs::read(sandbox.path("out")).unwrap()).unwrap();
    for ((name, theirs), scale) in events.into_iter().zip(theirs).zip([1e6, 1e6, 1.0]) {
        // perf counts gpuscope's own start too.
        assert_between(value(&tally, name) / (theirs * scale), 0.96, 1.0);
    }
}

#[test]
#[ignore = "needs the right to count a whole CPU"]
fn heavy_a_task_and_a_device_are_each_counted_their_way() {
    // The kernel's CPU clock stands in for an engine that is always busy.
    let tree = Sandbox::new();
    tree.card(0, "i915", "0000:03:00.0");
    let files = "type=1 cpumask=0-1 events/rcs0-busy=config=0x0 events/rcs0-busy.unit=ns";
    tree.write_all("sys/bus/event_source/devices/i915_0000_03_00.0", files);
    let tally = stat(&tree, &["--root", ".", "-e", "{task-clock,i915/rcs0-busy/}", "sleep", "1"]);
    let elapsed = tally["elapsed_ns"].as_f64().unwrap();
    assert_between(value(&tally, "i915/rcs0-busy/") / elapsed, 0.9, 1.1);
    assert_between(value(&tally, "task-clock") / elapsed, 1e-6, 0.1);
    assert_eq!(figures(event(&tally, "i915/rcs0-busy/"), "unit scope device"), json!(["ns", "device", "0000:03:00.0"]));
}

#[test]
#[ignore = "needs the right to use perf events"]
fn an_event_that_the_machine_lacks_has_no_value() {
    let tally = stat(&Sandbox::new(), &["-e", "software/config=999,name=absent/,task-clock", "true"]);
    assert_eq!(figures(event(&tally, "absent"), "value running_percent"), json!([null, null]));
    assert!(value(&tally, "task-clock") > 0.0 && notes(&tally) == ["unsupported"], "{tally:#}");
}

#[test]
fn the_list_has_each_event_of_a_tree_with_its_unit_and_device() {
    let tree = Sandbox::new();
    tree.card(0, "i915", "0000:00:02.0");
    let files =
        "type=14 cpumask=0 events/actual-frequency-gt1=config=0x1000000000100000 events/actual-frequency-gt1.unit=M";
    tree.write_all("sys/bus/event_source/devices/i915", files);
    let list: Value = tree.gpuscope(&["stat", "--list", "--json", "--root", "."]).json();
    let found = ["i915/actual-frequency-gt1/", "gpu-time"].map(|name| figures(event(&list, name), "unit scope device"));
    assert_eq!(found, [json!(["hz", "device", "0000:00:02.0"]), json!(["ns", "process", null])]);
    tree.gpuscope(&["stat", "--root", ".", "-e", "actual-frequency-gt1", "true"]).failed(125, "another machine");
}
