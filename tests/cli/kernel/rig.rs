//! The rig agrees with arithmetic, as read by the kernel's own files, `perf` and `trace-cmd`.

use super::*;

/// What `perf stat` counts on the whole machine while the command runs, each in its unit, and the seconds that took.
fn perf_stat<const N: usize>(guest: &Guest, events: [&str; N], command: &str) -> [(f64, f64); N] {
    let printed = guest.sh(&format!("perf stat -a -x ';' -e {} -- {command} 2>&1", events.join(","))).succeeded();
    let counts = printed.lines().map(|line| {
        let field = |index| line.split(';').nth(index).and_then(|field| field.parse::<f64>().ok()).expect(&printed);
        (field(0), field(3) / 1e9)
    });
    counts.collect::<Vec<_>>().try_into().expect(&printed)
}

fn rates<const N: usize>(guest: &Guest, events: [&str; N], command: &str) -> [f64; N] {
    perf_stat(guest, events, command).map(|(count, seconds)| count / seconds)
}

/// Keeps the render ring busy for half of a second.
const HALF_BUSY: &str = "gpu-jobs --count 100 --ms 5 --stay 500";

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_ten_jobs_add_up_in_fdinfo_and_the_pmu() {
    on_both_kernels(|guest, _| {
        let events = ["i915/rcs0-busy/", "i915/bcs0-busy/", "i915/interrupts/", "i915/software-gt-awake-time/"];
        let counts = perf_stat(guest, events, "sh -c 'gpu-jobs --count 10 --ms 5 --memory 3 --fdinfo >fdinfo'");
        assert_eq!(counts.map(|(count, _)| count), [50e6, 0.0, 10.0, 50e6]);
        let fdinfo = String::from_utf8(guest.fetch("fdinfo")).unwrap();
        for line in ["driver:\ti915", "engine-render:\t50000000 ns", "engine-copy:\t0 ns", "resident-memory:\t3072 KiB"]
        {
            assert!(fdinfo.contains(&format!("drm-{line}\n")), "{fdinfo}");
        }
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_the_scheduler_traces_each_job_and_the_ring_runs_one_at_a_time() {
    on_both_kernels(|guest, kernel| {
        let record = "trace-cmd record -e gpu_scheduler gpu-jobs --count 10 --ms 5 --ring copy --thread >&2";
        let report = guest.sh(&format!("{record}; trace-cmd report -t")).succeeded();
        let names = match kernel {
            Kernel::Old => ["drm_sched_job", "drm_run_job", "drm_sched_process_job"],
            Kernel::New => ["drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done"],
        };
        let [queued, run, done] = names.map(|name| {
            let starts = report.lines().filter_map(|line| Some(line.split_once(&format!(": {name}: "))?.0));
            starts.map(|start| start.rsplit(' ').next().unwrap().parse().unwrap()).collect::<Vec<f64>>()
        });
        assert_eq!([queued.len(), run.len(), done.len()], [10; 3], "{report}");
        assert_eq!(report.matches("submitter-").count(), 10, "{report}");
        assert!(run[1] < done[0], "{report}");
        let starts = [run[0]].into_iter().chain(done.clone());
        starts.zip(&done).for_each(|(start, end)| assert_near(end - start, 0.005));
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_clocks_power_and_memory_traffic_have_their_rates() {
    on_both_kernels(|guest, _| {
        let i915 = ["i915/actual-frequency/", "i915/requested-frequency/", "i915/rc6-residency/"];
        assert_all_near(rates(guest, i915, HALF_BUSY), [600.0, 900.0, 0.5e9]);
        let others = ["power/energy-gpu/", "power/energy-pkg/", "uncore_imc/data_reads/", "uncore_imc/data_writes/"];
        assert_all_near(rates(guest, others, HALF_BUSY), [7.0, 20.0, 1000.0, 500.0]);
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_the_driver_can_look_like_xe_on_an_imx8() {
    on_both_kernels(|guest, _| {
        let pmus = guest.sh("load-driver shape=xe ddr=1; ls /sys/bus/event_source/devices").succeeded();
        assert!(!pmus.contains("i915") && !pmus.contains("uncore_imc"), "{pmus}");
        let events = [
            "xe_0000_00_02.0/engine-active-ticks/",
            "xe_0000_00_02.0/engine-total-ticks,engine_class=1/",
            "xe_0000_00_02.0/gt-c6-residency/",
            "imx8_ddr0/read-cycles/",
            "imx8_ddr0/axid-write/",
        ];
        assert_all_near(rates(guest, events, HALF_BUSY), [9.6e6, 19.2e6, 500.0, 10e6, 80e6]);
        let other_gt = guest.sh("perf stat -a -e xe_0000_00_02.0/engine-total-ticks,gt=1/ true");
        assert!(other_gt.stderr.contains("<not supported>"), "{other_gt:#?}");
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_each_read_of_an_xe_frequency_adds_the_clock() {
    on_both_kernels(|guest, _| {
        let perf = "perf stat -a -x ';' -I 300 --interval-count 3 -e xe_0000_00_02.0/gt-actual-frequency/ 2>&1";
        let printed = guest.sh(&format!("load-driver shape=xe; {perf}")).succeeded();
        assert_eq!(printed.matches(";600;MHz;").count(), 3, "{printed}");
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_the_pmus_refuse_tasks_and_sampling() {
    on_both_kernels(|guest, _| {
        for command in ["stat --per-thread -p 1", "record -a -c 1000"] {
            let ran = guest.sh(&format!("perf {command} -vv -e i915/rcs0-busy/ true"));
            assert!(ran.stderr.contains("sys_perf_event_open failed, error -22"), "{ran:#?}");
        }
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_user_may_count_only_as_capabilities_and_the_paranoid_level_allow() {
    on_both_kernels(|guest, _| {
        guest.sh("cp /usr/bin/perf capable-perf; setcap cap_perfmon=ep capable-perf").succeeded();
        let allowed = |paranoid| {
            guest.put("/proc/sys/kernel/perf_event_paranoid", paranoid);
            ["perf", "+perfmon perf", "./capable-perf", "+sys_admin perf"]
                .map(|perf| guest.sh(&format!("as-user {perf} stat -a -e i915/rcs0-busy/ true")).code == Some(0))
        };
        assert_eq!(allowed("3"), [false, false, false, true]);
        assert_eq!(allowed("2"), [false, true, true, true]);
        assert_eq!(allowed("0"), [true; 4]);
    });
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_a_test_finds_nothing_left_of_the_one_before() {
    let state = "ls /tmp /sys/bus/event_source/devices; pidof gpu-jobs || true; cd /sys/kernel/tracing; \
                 cat set_event /proc/sys/kernel/perf_event_paranoid; ls instances; stat -c %a .";
    for kernel in [Kernel::Old, Kernel::New] {
        let guest = Guest::lock(kernel);
        let before = guest.sh(state).succeeded();
        let bytes: Vec<_> = (0..=255).cycle().take(1 << 20).collect();
        guest.put("bytes", &bytes);
        assert!(guest.fetch("bytes") == bytes);
        let mess = "load-driver shape=xe; echo 0 >/proc/sys/kernel/perf_event_paranoid; cd /sys/kernel/tracing; \
                    echo 1 >events/gpu_scheduler/enable; mkdir instances/left; chmod 755 .; \
                    gpu-jobs --count 1000 --ms 1000 & sleep 0.1; echo out; echo err >&2; exit 3";
        assert_eq!(guest.sh(mess), Ran { code: Some(3), stdout: "out\n".into(), stderr: "err\n".into() });
        drop(guest);
        assert_eq!(Guest::lock(kernel).sh(state).succeeded(), before);
    }
}

#[test]
#[ignore = "needs scripts/rig"]
fn heavy_top_sees_the_device_and_a_client_that_is_busy_half_of_the_time() {
    on_both_kernels(|guest, _| {
        let script = "gpu-jobs --duty 50 --memory 64 & sleep 0.1; gpuscope top --json -n 1 -d 1s";
        let top: Value = guest.sh(script).json();
        assert_eq!(column(rows(&top, "devices"), "driver"), json!(["i915"]));
        let client = named(rows(&top, "processes"), "gpu-jobs");
        assert_eq!(client["memory_bytes"], 64 << 20);
        assert_all_near([&top["devices"][0], client].map(|row| row["busy_percent"].as_f64().unwrap()), [50.0; 2]);
    });
}
