//! `stat` and `top` agree with the arithmetic of the driver's jobs.

use super::*;

/// The render ring is busy for half of a second.
const HALF_BUSY: &str = "gpu-jobs --count 10 --ms 50 --stay 500 --memory 48";

#[track_caller]
fn stat(guest: &Guest, before: &str, arguments: &str) -> Value {
    json_of(guest, &format!("{before}\ngpuscope stat --json {arguments} 2>&1"))
}

#[track_caller]
fn assert_values(tally: &Value, expected: &[(&str, f64)]) {
    for &(name, expected) in expected {
        println!("{name}");
        assert_near(real(&named(rows(tally, "events"), name)["value"]), expected);
    }
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_stat_tells_the_commands_time_from_the_devices() {
    on_both_kernels(|guest, _| {
        let alone = stat(guest, "", HALF_BUSY);
        let seconds = real(&alone["elapsed_ns"]) / 1e9;
        let whole = [("gpu-busy", 500e6), ("gpu-clock", 600e6), ("gpu-energy", 2.0 * seconds + 5.0)];
        assert_values(&alone, &whole);
        assert_values(
            &alone,
            &[("gpu-time/render", 500e6), ("gpu-time/copy", 0.0), ("gpu-memory", f64::from(48 << 20))],
        );

        let stranger = "gpu-jobs --ring copy --duty 50 --memory 500 >/dev/null &";
        let family = "sh -c 'gpu-jobs --ms 20 --stay 50; (gpu-jobs --ms 10 --stay 50 --thread &) | cat'";
        assert_values(&stat(guest, stranger, family), &[("gpu-time/render", 300e6), ("gpu-time/copy", 0.0)]);
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_the_text_says_whose_each_figure_is() {
    let text = Guest::lock(Kernel::Old).sh(&format!("gpuscope stat {HALF_BUSY} 2>&1")).succeeded();
    println!("{text}");
    let (own, whole) = text.split_once("Whole devices, whoever used them:").unwrap();
    let has = |part: &str, words: &[&str]| part.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(has(own, &["500.000 ms", "gpu-time/render", "(lower bound)"]) && has(own, &["48.0 MiB", "gpu-memory"]));
    assert!(has(whole, &[" MHz ", "gpu-clock", "0000:00:02.0"]) && has(whole, &[" J ", " W ", "gpu-energy"]));
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_client_that_closes_at_once_gives_a_lower_bound() {
    let tally = stat(&Guest::lock(Kernel::Old), "", "gpu-jobs --count 10 --ms 50");
    let time = named(rows(&tally, "events"), "gpu-time/render");
    assert!((400e6..=500e6).contains(&real(&time["value"])) && time["accuracy"] == "lower_bound", "{tally:#}");
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_task_and_device_events_mix_and_count_once_on_two_cpus() {
    on_both_kernels(|guest, kernel| {
        let done = if kernel == Kernel::Old { "drm_sched_process_job" } else { "drm_sched_job_done" };
        let events = format!(
            "instructions,task-clock,i915/rcs0-busy/,i915/interrupts/,actual-frequency,power/energy-gpu/,\
             imc/data_reads/,gpu_scheduler:{done}"
        );
        let tally = stat(guest, "[ $(nproc --all) = 2 ]", &format!("-e {events} {HALF_BUSY}"));
        let (seconds, events) = (real(&tally["elapsed_ns"]) / 1e9, rows(&tally, "events"));
        let expected = [500e6, 10.0, 600e6, 2.0 * seconds + 5.0, 1000.0 * 1048576.0 * seconds, 10.0];
        events[2..].iter().zip(expected).for_each(|(event, expected)| assert_near(real(&event["value"]), expected));
        assert!(events[0]["value"].is_null() && (1.0..100e6).contains(&real(&events[1]["value"])), "{tally:#}");
        let gpu = "0000:00:02.0";
        assert_eq!(column(events, "device"), json!([null, null, gpu, gpu, gpu, gpu, "uncore_imc", null]));
        assert_eq!(column(events, "unit"), json!(["count", "ns", "ns", "count", "hz", "joules", "bytes", "count"]));
        assert_eq!(column(&events[1..3], "scope"), json!(["process", "device"]));
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_running_client_is_counted_from_then_on() {
    let script = "gpu-jobs --duty 25 >/dev/null & sleep 3
        timeout -s INT 2 gpuscope stat --json -I 500 -e gpu-time,i915/rcs0-busy/,cs -p $! | sed -n 1p";
    let first = json_of(&Guest::lock(Kernel::Old), script);
    let busy = real(&first["elapsed_ns"]) / 4.0;
    assert_values(&first, &[("gpu-time/render", busy), ("i915/rcs0-busy/", busy)]);
    assert!(real(&named(rows(&first, "events"), "cs")["value"]) >= 24.0, "{first:#}");
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_xe_gives_its_ticks_and_its_frequency() {
    let events = "xe/engine-active-ticks,engine_class=0,name=ticks/,xe/gt-actual-frequency/,gt-c6-residency";
    let tally = stat(&Guest::lock(Kernel::New), "load-driver shape=xe", &format!("-e {events} {HALF_BUSY}"));
    let idle = real(&tally["elapsed_ns"]) - 500e6;
    assert_values(&tally, &[("ticks", 9.6e6), ("xe/gt-actual-frequency/", 600e6), ("gt-c6-residency", idle)]);
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_refusal_names_a_fix_that_works() {
    on_both_kernels(|guest, _| {
        let count = |who: &str, event: &str| guest.sh(&format!("as-user {who} stat --json -e {event} gpu-jobs"));
        let apply = |refusal: &Ran, start: &str, end: char| {
            let fix = refusal.stderr.split_once(start).expect(&refusal.stderr).1.split(end).next().unwrap();
            guest.sh(&format!("PATH=/tmp:$PATH; {}{fix}", start.trim_start_matches("sudo "))).succeeded();
        };
        let level = |level| guest.put("/proc/sys/kernel/perf_event_paranoid", level);
        guest.sh("cp /usr/bin/gpuscope .").succeeded();
        for (who, event) in
            [("gpuscope", "i915/rcs0-busy/"), ("gpuscope", "task-clock"), ("+perfmon gpuscope", "i915/rcs0-busy/")]
        {
            level("3");
            let refusal = count(who, event);
            apply(&refusal, "sudo sysctl", '\n');
            refusal.failed(125, "perf_event_paranoid is 3. Above level 2, CAP_PERFMON is not enough");
            count(who, event).succeeded();
        }

        level("2");
        let tally: Value = serde_json::from_str(&count("gpuscope", "page-faults,task-clock").stderr).unwrap();
        assert_eq!(column(rows(&tally, "events"), "user_space_only"), json!([true, false]));
        // Of user space alone it would be 0.
        count("gpuscope", "context-switches").failed(125, "perf_event_paranoid=1");
        let refusal = count("./gpuscope", "task-clock,i915/rcs0-busy/");
        apply(&refusal, "sudo setcap", ',');
        refusal.failed(125, "cannot count i915/rcs0-busy/: permission denied, since kernel.perf_event_paranoid is 2");
        let tally = serde_json::from_str(&count("./gpuscope", "task-clock,i915/rcs0-busy/,gpu-time").stderr).unwrap();
        assert_values(&tally, &[("i915/rcs0-busy/", 50e6)]);
        guest.sh("cp /bin/busybox sh; chmod 711 sh").succeeded();
        let unreadable = "as-user gpuscope stat --json -e task-clock ./sh -c 'for n in $(seq 30000); do :; done' 2>&1";
        assert_eq!(notes(&json_of(guest, unreadable)), ["events_detached"]);
        guest.sh("as-user gpuscope stat -e task-clock -p 1").failed(125, "another user's");
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_an_ordinary_user_gets_the_commands_gpu_time_at_level_3() {
    let tally = json_of(&Guest::lock(Kernel::Old), &format!("as-user gpuscope stat --json {HALF_BUSY} 2>&1"));
    assert_values(&tally, &[("gpu-time/render", 500e6)]);
    assert_eq!(named(rows(&tally, "events"), "gpu-busy")["value"], Value::Null);
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_top_uses_the_pmus_where_it_may_and_fdinfo_elsewhere() {
    on_both_kernels(|guest, _| {
        let top =
            |who: &str| json_of(guest, &format!("as-user {who} gpuscope top --json -n 1 -d 2s"))["devices"][0].clone();
        let sensor = |device: &Value, name, key: &str| real(&named(rows(device, "sensors"), name)[key]);
        guest
            .sh("gpu-jobs --duty 50 >/dev/null & as-user gpu-jobs --duty 20 --ring copy >/dev/null & sleep 0.1")
            .succeeded();
        let own = top("");
        assert_eq!(figures(&own, "busy_source power_watts"), json!(["fdinfo_partial", null]));
        assert_near(real(&own["busy_percent"]), 20.0);

        guest.put("/proc/sys/kernel/perf_event_paranoid", "2");
        let all = top("+perfmon");
        assert_eq!(all["busy_source"], "pmu");
        let share = |list, name| real(&named(rows(&all, list), name)["busy_percent"]);
        assert_all_near(
            [share("engines", "render"), share("engines", "copy"), share("units", "rcs0_sema")],
            [50.0, 20.0, 0.0],
        );
        assert_all_near([&all["power_watts"], &all["clock_hz"]].map(real), [7.0, 600e6]);
        assert_near(sensor(&all, "dram_read", "bytes_per_second"), 1000.0 * 1048576.0);

        guest
            .sh("killall gpu-jobs; sleep 1; load-driver shape=xe ddr=1; gpu-jobs --duty 50 >/dev/null & sleep 0.1")
            .succeeded();
        let xe = top("+perfmon");
        assert_eq!((&xe["busy_source"], column(rows(&xe, "engines"), "name")), (&json!("pmu"), json!(["rcs", "bcs"])));
        assert_all_near([real(&xe["busy_percent"]), sensor(&xe, "dram_write", "bytes_per_second")], [50.0, 80e6]);
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_top_lets_go_of_an_idle_xe() {
    let script = "load-driver shape=xe; gpuscope top --json -d 500ms >/dev/null &
        for wait in 1 3; do sleep $wait; ls -l /proc/$!/fd | grep -c perf_event; done";
    // Two for each engine, beside those of RAPL and the memory controller.
    assert_eq!(Guest::lock(Kernel::New).sh(script).succeeded(), "7\n3\n");
}
