//! `record --system` agrees with the arithmetic of the driver's jobs.

use super::*;

/// Runs a script that records into the guest's `run.scope`, and brings that file out.
#[track_caller]
fn record(guest: &Guest, script: &str) -> (Sandbox, String) {
    let (sandbox, ran) = (Sandbox::new(), guest.sh(&format!("rm -f run.scope; {script}")));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    sandbox.write(FILE, guest.fetch(FILE));
    (sandbox, ran.stderr)
}

const RECORD: &str = "gpuscope record -o run.scope";

fn counter<'a>(report: &'a Value, name: &str) -> &'a Value {
    named(rows(report, "counters"), name)
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_each_job_has_its_times_and_its_owner() {
    on_both_kernels(|guest, _| {
        // The stranger queues on the other CPU, and from a thread that is not its first.
        let script = format!(
            "cp /usr/bin/gpu-jobs stranger; taskset 2 ./stranger --delay 1000 --ring copy --count 5 --ms 40 --thread --stay 9000 &
            echo $! >&2; {RECORD} --system --api none gpu-jobs --count 10 --ms 50 --stay 1500"
        );
        let (sandbox, told) = record(guest, &script);
        let report = sandbox.report();
        // Nothing tells that an unknown driver's ring runs its jobs in order.
        assert!(report["complete"] == true && notes(&report) == ["estimated_jobs"], "{report:#}");
        let [ours, theirs] = rows(&report, "jobs") else { panic!("{report:#}") };
        let keys = "process pid device ring count timed_count estimated_count";
        let (command, stranger) =
            (&report["processes"][0]["pid"], told.lines().next().unwrap().parse::<u32>().unwrap());
        assert_eq!(figures(ours, keys), json!(["gpu-jobs", command, "0000:00:02.0", "render", 10, 10, 10]));
        assert_eq!(figures(theirs, keys), json!(["stranger", stranger, "0000:00:02.0", "copy", 5, 5, 5]));
        // All were queued at once, so the last waited for the other nine.
        let found = [
            &ours["total_ns"],
            &ours["max_ns"],
            &ours["wait"]["max_ns"],
            &theirs["total_ns"],
            &report["devices"][0]["busy_ns"],
        ];
        assert_all_near(found.map(real), [500e6, 50e6, 450e6, 200e6, 700e6]);
        assert_all_near(["max", "min"].map(|key| real(&counter(&report, "busy_percent/render")[key])), [100.0, 0.0]);
        assert_all_near(["clock_hz", "power_watts"].map(|name| real(&counter(&report, name)["max"])), [600e6, 12.0]);

        for job in sandbox.dump("work") {
            let times = ["queued_ns", "submitted_ns", "start_ns"].map(|key| number(&job[key]));
            assert!(
                times.is_sorted() && times[2] + number(&job["duration_ns"]) < number(&report["elapsed_ns"]),
                "{job}"
            );
        }
        assert_eq!(rows(&sandbox.report_with(&["--pid", &stranger.to_string()]), "jobs"), std::slice::from_ref(theirs));
        let text = sandbox.gpuscope(&["report", FILE]).succeeded();
        assert!(text.contains("15 GPU jobs") && text.contains(&format!("stranger ({stranger})")), "{text}");
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_program_that_already_runs_is_recorded_until_it_ends_or_the_time_is_up() {
    on_both_kernels(|guest, _| {
        let (sandbox, _) = record(guest, &format!("gpu-jobs --delay 1000 --ms 20 & {RECORD} -p $!"));
        let report = sandbox.report();
        assert_eq!(figures(&report["jobs"][0], "count pid"), json!([10, report["processes"][0]["pid"]]));
        assert_near(real(&report["jobs"][0]["total_ns"]), 200e6);

        let (sandbox, _) =
            record(guest, &format!("gpu-jobs --duty 25 >/dev/null & {RECORD} --system --delay 1s --duration 4s"));
        let report = sandbox.report();
        assert_all_near(
            [&report["jobs"][0]["total_ns"], &counter(&report, "busy_percent")["mean"]].map(real),
            [1e9, 25.0],
        );
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_nothing_stays_on_when_the_recorder_is_killed() {
    let guest = Guest::lock(Kernel::Old);
    // A tracepoint that is on pins its module.
    let script = format!(
        "uses() {{ cat /sys/module/gpu_sched/refcnt /sys/kernel/tracing/set_event; }}; before=$(uses)
        {RECORD} --system -- gpu-jobs --count 300 --ms 10 & sleep 2; [ \"$(uses)\" != \"$before\" ]
        kill -9 $!; sleep 3; [ \"$(uses)\" = \"$before\" ]"
    );
    let report = record(&guest, &script).0.report();
    assert!(notes(&report) == ["cut_short"] && number(&report["jobs"][0]["count"]) >= 100, "{report:#}");
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_events_that_a_stopped_recorder_misses_are_counted() {
    let script = format!(
        "{RECORD} --system & sleep 1; kill -STOP $!; gpu-jobs --count 4000 --ms 1; kill -CONT $!; sleep 1
        gpu-jobs --count 10 --ms 20 --ring copy; kill $!; wait $!"
    );
    let report = record(&Guest::lock(Kernel::Old), &script).0.report();
    assert!(report["complete"] == false && notes(&report).contains(&"kernel_events_lost"), "{report:#}");
    for jobs in rows(&report, "jobs") {
        assert!(real(&jobs["max_ns"]) < if jobs["ring"] == "copy" { 20.4e6 } else { 2e6 }, "{report:#}");
    }
    assert_near(real(&rows(&report, "jobs").iter().find(|jobs| jobs["ring"] == "copy").unwrap()["total_ns"]), 200e6);
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_user_gets_counters_and_is_told_how_to_get_jobs() {
    on_both_kernels(|guest, _| {
        let attempt = |who: &str| {
            let (sandbox, told) =
                record(guest, &format!("as-user {who} record -o run.scope --system gpu-jobs --ms 50 --stay 100"));
            (sandbox.report(), told)
        };
        let doctor = |who: &str| {
            let checks = json_of(guest, &format!("as-user {who} doctor --json"));
            let check = |id| rows(&checks, "checks").iter().find(|check| check["id"] == id).unwrap()["status"].clone();
            json!(["gpu_pmu", "kernel_jobs", "i915_tracepoints"].map(check))
        };
        let (report, told) = attempt("gpuscope");
        assert!(
            told.contains("is 3. Above level 2, CAP_PERFMON is not enough")
                && told.contains("may not read /sys/kernel/tracing"),
            "{told}"
        );
        assert!(rows(&report, "jobs").is_empty() && notes(&report).contains(&"no_kernel_jobs"), "{report:#}");
        assert_near(real(&counter(&report, "busy_percent")["max"]), 100.0);
        assert_eq!(doctor("gpuscope"), json!(["limited", "limited", "limited"]));

        guest.put("/proc/sys/kernel/perf_event_paranoid", "2");
        let (_, told) = attempt("gpuscope");
        assert!(told.contains("is 2. Use sudo, or give gpuscope CAP_PERFMON"), "{told}");
        let remount = told.split_once("sudo mount").unwrap().1.lines().next().unwrap().replace("$(id -g)", "1000");
        guest.sh(&format!("mount {remount}; cp /usr/bin/gpuscope .; setcap cap_perfmon=ep gpuscope")).succeeded();
        let (report, _) = attempt("./gpuscope");
        assert_all_near(
            [&report["jobs"][0]["total_ns"], &counter(&report, "power_watts")["max"]].map(real),
            [500e6, 12.0],
        );
        assert_eq!(doctor("./gpuscope"), json!(["ok", "ok", "limited"]));
    });
}
