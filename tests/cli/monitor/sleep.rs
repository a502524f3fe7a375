//! A sleeping GPU is not woken, and an idle one is let fall asleep.

use std::fs;

use super::*;

/// The names of the files that a sample reads, as `doctor --save` lists them.
fn files_read(tree: &Sandbox) -> String {
    let saved = Sandbox::new();
    tree.gpuscope(&["doctor", "--root", ".", "--save", saved.path("").to_str().unwrap()]).succeeded();
    saved.run(&["find", ".", "-type", "f"]).succeeded()
}

#[test]
fn nothing_that_wakes_a_sleeping_gpu_is_read() {
    let tree = Sandbox::new();
    let (amd, xe) = (amdgpu(&tree, 0, ADDRESS), tree.card(1, "xe", "0000:04:00.0"));
    tree.write_all(&amd, "gpu_metrics=0 pp_dpm_sclk=0 current_link_speed=0 config=0");
    tree.write_all(&xe, "tile0/gt0/freq0/act_freq=400 hwmon/hwmon1/temp2_input=40000");
    tree.client(10, 3, 1, &fdinfo("xe", 1, "drm-resident-vram0: 4 KiB"));
    let waking = ["hwmon", "gpu_busy_percent", "gpu_metrics", "act_freq", "fdinfo"];
    assert_eq!(waking.map(|file| files_read(&tree).contains(file)), [true; 5]);

    [&amd, &xe].iter().for_each(|folder| tree.write_all(folder, "power/runtime_status=suspended"));
    let read = files_read(&tree);
    assert!(waking.iter().chain(&["pp_dpm", "link_speed", "config"]).all(|file| !read.contains(file)), "{read}");
    let top = tree.top(&[]);
    assert_eq!(column(rows(&top, "devices"), "state"), json!(["asleep", "asleep"]));
    assert_eq!(main_figures(&top["devices"][0]), json!([null, 1u64 << 30, 8u64 << 30, null, null, null, null]));
    assert_eq!(figures(&top["processes"][0], "pid memory_bytes"), json!([10, null]));
}

/// An idle card that sleeps after 5 s.
fn drowsy() -> (Sandbox, String) {
    let tree = Sandbox::new();
    let folder = amdgpu(&tree, 0, ADDRESS);
    tree.write_all(
        &folder,
        "gpu_busy_percent=0 power/control=auto power/runtime_status=active power/autosuspend_delay_ms=5000",
    );
    (tree, folder)
}

/// For each of the next seconds, whether the sensors were read.
fn reads(monitor: &mut Sampled, seconds: usize) -> String {
    let read = |_| if monitor.after_seconds(1)["devices"][0]["temperature_celsius"].is_null() { '.' } else { 'r' };
    (0..seconds).map(read).collect()
}

#[test]
fn an_idle_gpu_is_left_alone_for_longer_than_its_delay() {
    let (tree, folder) = drowsy();
    let mut monitor = Sampled::start(&tree);
    assert_eq!(reads(&mut monitor, 6), "r.....");
    tree.write_all(&folder, "power/runtime_status=suspended");
    assert_eq!(reads(&mut monitor, 9), ".........");
    tree.write_all(&folder, "power/runtime_status=active gpu_busy_percent=50");
    assert_eq!(reads(&mut monitor, 3), "rrr");
}

#[test]
fn a_gpu_that_something_else_holds_awake_is_read_for_longer_and_longer() {
    let (tree, _) = drowsy();
    let pattern = reads(&mut Sampled::start(&tree), 68);
    assert_eq!(pattern, [1, 16, 31, 2].map(|reads| "r".repeat(reads)).join("......"));
}

#[test]
fn work_ends_the_pause_at_once() {
    let (tree, _) = drowsy();
    tree.client(10, 3, 0, &fdinfo("amdgpu", 1, "drm-engine-gfx: 0 ns"));
    let mut monitor = Sampled::start(&tree);
    assert_eq!(reads(&mut monitor, 3), "r..");
    tree.client(10, 3, 0, &fdinfo("amdgpu", 1, "drm-engine-gfx: 90000000 ns"));
    assert_eq!(reads(&mut monitor, 1), "r");
}

#[test]
fn only_its_own_clients_end_a_pause_and_one_that_leaves_starts_another() {
    let (tree, _) = drowsy();
    tree.card(1, "i915", "0000:00:02.0");
    let sensors = |monitor: &mut Sampled| monitor.after_seconds(1)["devices"][1]["resting"] == false;
    let mut monitor = Sampled::start(&tree);
    assert!(sensors(&mut monitor));
    tree.client(10, 3, 1, &fdinfo("i915", 1, ""));
    assert_eq!([(); 2].map(|()| sensors(&mut monitor)), [false; 2]);
    tree.client(20, 3, 0, &fdinfo("amdgpu", 2, ""));
    assert_eq!([(); 2].map(|()| sensors(&mut monitor)), [false, true]);
    // Through one pause that fails, and into the reading that follows it.
    assert_eq!([(); 9].map(|()| sensors(&mut monitor))[6..], [true; 3]);
    tree.remove("proc/20");
    assert_eq!([(); 2].map(|()| sensors(&mut monitor)), [true, false]);
}

#[test]
fn a_rocm_job_between_kernels_is_still_watched() {
    let (tree, _) = drowsy();
    tree.write("sys/class/kfd/kfd/topology/nodes/1/properties", "drm_render_minor 128\n");
    tree.write_all("sys/class/kfd/kfd", "topology/nodes/1/gpu_id=5 proc/10/vram_5=8192");
    assert_eq!(reads(&mut Sampled::start(&tree), 4), "rrrr");
}

#[test]
fn a_gpu_that_cannot_sleep_is_always_read() {
    for files in ["power/control=on", "drm/card0/card0-DP-1/enabled=enabled", "power/autosuspend_delay_ms=-1"] {
        let (tree, folder) = drowsy();
        tree.write_all(&folder, files);
        assert_eq!(reads(&mut Sampled::start(&tree), 4), "rrrr", "{files}");
    }
}

#[test]
fn the_mali_switch_is_written_only_on_request_and_always_put_back() {
    let tree = Sandbox::new();
    let switch = tree.card(0, "panthor", "fb000000.gpu") + "/profiling";
    tree.write(&switch, "1\n");
    let value = || fs::read_to_string(tree.path(&switch)).unwrap();
    let device = &tree.top(&[])["devices"][0];
    assert!(has_note(device, "--mali-profiling") && device["busy_percent"].is_null());
    assert!(!has_note(&tree.top(&["--mali-profiling"])["devices"][0], "--mali-profiling"));
    assert_eq!(value(), "1\n");

    for command in [&["top", "--json"][..], &["serve", "--listen", "127.0.0.1:0"]] {
        let mut watcher = tree.command(&[&[GPUSCOPE], command, &["--root", ".", "--mali-profiling"]].concat());
        let mut watcher =
            watcher.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
        eventually("the switch is on", || value() == "3\n");
        rustix::process::kill_process(rustix::process::Pid::from_child(&watcher), rustix::process::Signal::TERM)
            .unwrap();
        watcher.wait().unwrap();
        assert_eq!(value(), "1\n");
    }
}
