//! Counters that advance at a known rate give that rate.

use super::*;

/// An i915 card, with process 10 as a client.
fn intel() -> Sandbox {
    let tree = Sandbox::new();
    tree.card(0, "i915", ADDRESS);
    tree.process(10, "game", 100);
    render(&tree, 10, 1, 0);
    tree
}

fn render(tree: &Sandbox, pid: u32, id: u32, ms: u64) {
    tree.client(
        pid,
        3,
        0,
        &fdinfo("i915", id, &format!("drm-engine-render:\t{} ns\ndrm-resident-system0: 4 KiB", ms * MS)),
    );
}

fn shares(top: &Value) -> Value {
    json!([top["devices"][0]["busy_percent"], column(rows(top, "processes"), "busy_percent")])
}

#[test]
fn time_is_divided_by_the_interval_and_the_capacity() {
    let tree = intel();
    let video = |ms| fdinfo("i915", 2, &format!("drm-engine-video: {} ns\ndrm-engine-capacity-video: 2", ms * MS));
    tree.client(10, 4, 0, &video(5000));
    let mut monitor = Sampled::start(&tree);
    render(&tree, 10, 1, 500);
    tree.client(10, 4, 0, &video(8000));
    let top = monitor.after_seconds(2);
    let expected = json!({"render": 25.0, "video": 75.0});
    assert_eq!([busy(&top["devices"][0]), busy(&top["processes"][0])], [expected.clone(), expected]);
    assert_eq!(figures(&top["devices"][0], "busy_percent busy_source"), json!([75.0, "fdinfo"]));
    assert_eq!(top["interval_ns"], 2000 * MS);
}

#[test]
fn xe_cycles_are_divided_by_its_own_clock() {
    let tree = Sandbox::new();
    tree.card(0, "xe", ADDRESS);
    let put = |busy, all| {
        let lines = format!("drm-cycles-ccs: {busy}\ndrm-total-cycles-ccs: {all}\ndrm-engine-capacity-ccs: 4");
        tree.client(10, 3, 0, &fdinfo("xe", 1, &lines));
    };
    put(1000, 50_000);
    let mut monitor = Sampled::start(&tree);
    put(1000 + 1600, 50_000 + 1000);
    assert_eq!(shares(&monitor.after_seconds(7)), json!([40.0, [40.0]]));
}

#[test]
fn a_counter_that_steps_back_is_held_at_its_highest() {
    let tree = intel();
    let mut monitor = Sampled::start(&tree);
    for (ms, percent) in [(500, 50.0), (300, 0.0), (450, 0.0), (600, 10.0)] {
        render(&tree, 10, 1, ms);
        assert_eq!(shares(&monitor.after_seconds(1)), json!([percent, [percent]]));
    }
}

#[test]
fn clients_come_and_go_without_a_jump() {
    let tree = intel();
    let mut monitor = Sampled::start(&tree);
    render(&tree, 10, 1, 100);
    render(&tree, 20, 2, 900_000);
    assert_eq!(shares(&monitor.after_seconds(1)), json!([10.0, [10.0, null]]));
    tree.remove("proc/10");
    render(&tree, 20, 2, 900_300);
    assert_eq!(shares(&monitor.after_seconds(1)), json!([30.0, [30.0]]));
    tree.remove("proc/20");
    assert_eq!(shares(&monitor.after_seconds(1)), json!([0.0, []]));
}

#[test]
fn a_client_without_a_rate_makes_the_sum_partial_and_never_zero() {
    let tree = intel();
    let mut monitor = Sampled::start(&tree);
    render(&tree, 20, 2, 900);
    assert_eq!(shares(&monitor.after_seconds(1)), json!([null, [0.0, null]]));
    render(&tree, 10, 1, 100);
    render(&tree, 30, 3, 900);
    assert_eq!(
        figures(&monitor.after_seconds(1)["devices"][0], "busy_percent busy_source"),
        json!([10.0, "fdinfo_partial"])
    );
}

#[test]
fn the_partitions_of_an_amd_gpu_are_not_gpus() {
    let tree = Sandbox::new();
    amdgpu(&tree, 0, ADDRESS);
    tree.card(1, "", "amdgpu_xcp_0");
    tree.client(10, 3, 1, &fdinfo("amdgpu", 1, &format!("drm-pdev: {ADDRESS}")));
    let top = tree.top(&[]);
    assert_eq!(
        [column(rows(&top, "devices"), "id"), column(rows(&top, "processes"), "device")],
        [json!([ADDRESS]), json!([ADDRESS])]
    );
}

#[test]
fn a_reused_pid_starts_afresh() {
    let tree = intel();
    render(&tree, 10, 1, 9000);
    let mut monitor = Sampled::start(&tree);
    tree.process(10, "other", 777);
    render(&tree, 10, 1, 100);
    let top = monitor.after_seconds(1);
    assert_eq!(figures(&top["processes"][0], "name busy_percent"), json!(["other", null]));
    render(&tree, 10, 1, 300);
    assert_eq!(shares(&monitor.after_seconds(1)), json!([20.0, [20.0]]));
}

#[test]
fn a_shared_client_counts_once_and_not_for_the_session_manager() {
    let tree = intel();
    tree.process(1, "systemd", 1);
    tree.process(11, "helper", 200);
    let put = |ms| {
        [1, 10, 11].into_iter().for_each(|pid| render(&tree, pid, 1, ms));
        tree.client(10, 9, 0, &std::fs::read_to_string(tree.path("proc/10/fdinfo/3")).unwrap());
    };
    put(0);
    let mut monitor = Sampled::start(&tree);
    put(400);
    let top = monitor.after_seconds(1);
    assert_eq!(shares(&top), json!([40.0, [40.0]]));
    assert_eq!(figures(&top["processes"][0], "pid memory_bytes shared_with"), json!([10, 4096, [1, 11]]));
    assert_eq!(tree.top(&["-p", "11"])["processes"][0]["pid"], 10);
}

#[test]
fn equal_ids_on_two_devices_are_two_clients_and_unplugging_one_spares_the_other() {
    let tree = intel();
    tree.card(1, "i915", "0000:04:00.0");
    let second = |ms| tree.client(10, 5, 1, &fdinfo("i915", 1, &format!("drm-engine-render: {} ns", ms * MS)));
    second(0);
    let mut monitor = Sampled::start(&tree);
    render(&tree, 10, 1, 100);
    second(200);
    assert_eq!(column(rows(&monitor.after_seconds(1), "processes"), "busy_percent"), json!([10.0, 20.0]));
    ["sys/class/drm/card0", "sys/class/drm/renderD128"].iter().for_each(|node| tree.remove(node));
    second(500);
    let top = monitor.after_seconds(1);
    assert_eq!((column(rows(&top, "devices"), "id"), shares(&top)), (json!(["0000:04:00.0"]), json!([30.0, [30.0]])));
}

#[test]
fn an_amdgpu_engine_counts_from_its_first_use() {
    let tree = Sandbox::new();
    amdgpu(&tree, 0, ADDRESS);
    tree.client(10, 3, 0, &fdinfo("amdgpu", 1, ""));
    let mut monitor = Sampled::start(&tree);
    tree.client(10, 3, 0, &fdinfo("amdgpu", 1, "drm-engine-enc: 250000000 ns"));
    assert_eq!(shares(&monitor.after_seconds(1)), json!([37.0, [25.0]]));
}

#[test]
fn rocm_memory_is_not_counted_twice() {
    let tree = Sandbox::new();
    amdgpu(&tree, 0, ADDRESS);
    tree.write("sys/class/kfd/kfd/topology/nodes/1/properties", "location_id 768\ndomain 0\n");
    tree.write_all(
        "sys/class/kfd/kfd",
        "topology/nodes/1/gpu_id=59419 proc/10/vram_59419=8192 proc/10/sdma_59419=0 proc/11/vram_59419=0",
    );
    tree.client(10, 3, 0, &fdinfo("amdgpu", 1, "drm-memory-vram: 8 KiB\ndrm-memory-gtt: 1 KiB"));
    let mut monitor = Sampled::start(&tree);
    tree.write("sys/class/kfd/kfd/proc/10/sdma_59419", "100000");
    let top = monitor.after_seconds(1);
    assert_eq!(
        (column(rows(&top, "processes"), "memory_bytes"), busy(&top["processes"][0])),
        (json!([9216]), json!({"sdma": 10.0}))
    );
    // Nor in a container, where KFD knows it by another pid.
    std::fs::rename(tree.path("proc/10"), tree.path("proc/7")).unwrap();
    tree.link("proc/self/ns/pid", "pid:[4026532000]");
    assert_eq!(tree.top(&[])["devices"][0]["client_memory_bytes"], 9216);
}

#[test]
fn energy_gives_power_and_a_reset_gives_none() {
    let tree = Sandbox::new();
    let file = tree.card(0, "xe", ADDRESS) + "/hwmon/hwmon1/energy2_input";
    tree.write(&file.replace("energy2", "energy1"), "0");
    tree.write(&file, "5000000");
    let mut monitor = Sampled::start(&tree);
    for (microjoules, watts) in [("74000000", json!(34.5)), ("1000000", json!(null)), ("3000000", json!(1.0))] {
        tree.write(&file, microjoules);
        assert_eq!(monitor.after_seconds(2)["devices"][0]["power_watts"], watts);
    }
}

#[test]
fn a_view_from_another_namespace_is_called_partial_and_never_idle() {
    let tree = intel();
    tree.link("proc/self/ns/pid", "pid:[4026532000]");
    let mut monitor = Sampled::start(&tree);
    let top = monitor.after_seconds(1);
    assert_eq!(json!([top["processes_complete"], top["devices"][0]["busy_source"]]), json!([false, "fdinfo_partial"]));
    tree.remove("proc/10");
    assert_eq!(shares(&monitor.after_seconds(1)), json!([null, []]));
}

#[test]
fn a_bad_file_gives_null_for_that_figure_alone() {
    let files = [
        "gpu_busy_percent",
        "mem_info_vram_used",
        "mem_info_vram_total",
        "hwmon/hwmon3/freq1_input",
        "hwmon/hwmon3/power1_average",
        "hwmon/hwmon3/temp1_input",
        "hwmon/hwmon3/fan1_input",
    ];
    let faults: [fn(&Sandbox, &str); 7] = [
        |tree, file| tree.remove(file),
        |tree, file| tree.write(file, ""),
        |tree, file| tree.write(file, b"12\xff\x00ab"),
        |tree, file| tree.write(file, "NaN"),
        |tree, file| tree.write(file, "-99999999999999999999999"),
        // Reading these fails, or would block, even for root.
        |tree, file| tree.link(file, "."),
        |tree, file| _ = tree.run(&["sh", "-c", r#"rm "$0"; mkfifo "$0""#, file]).succeeded(),
    ];
    for (index, file) in files.into_iter().enumerate() {
        for fault in faults {
            let tree = Sandbox::new();
            fault(&tree, &format!("{}/{file}", amdgpu(&tree, 0, ADDRESS)));
            let mut expected = amdgpu_figures();
            expected[index] = Value::Null;
            assert_eq!(main_figures(&tree.top(&[])["devices"][0]), expected, "{file}");
        }
    }
}

/// The processes are real, and found by their CPU clocks. Only the descriptor's link text can be had without a GPU.
#[test]
fn a_sleeping_process_that_opens_a_gpu_is_noticed() {
    use gpuscope_system::Node;
    use gpuscope_system::processes::Processes;
    use std::io::Write;
    let (sandbox, mut processes) = (Sandbox::new(), Processes::new(&Node::root("/")));
    let node = tempfile::Builder::new().prefix("nvidia").tempfile_in("/dev/shm").unwrap();
    let mut shell = sandbox.command(&["sh", "-c", r#"read _; exec 7<"$0"; read _"#, node.path().to_str().unwrap()]);
    let mut shell = shell.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut is_user = || {
        processes.refresh(std::time::Instant::now());
        processes.vendor_users().any(|pid| pid == shell.id())
    };
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert!(!is_user() && !is_user());
    writeln!(shell.stdin.as_ref().unwrap()).unwrap();
    eventually("it is noticed", is_user);
    shell.wait().unwrap();
}
