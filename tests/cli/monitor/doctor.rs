//! Each fault gets its fix, and a saved tree reads back.

use super::formats::desktop;
use super::*;

fn checks(sandbox: &Sandbox, options: &[&str]) -> Value {
    let printed: Value = sandbox.gpuscope(&[&["doctor", "--json"], options].concat()).json();
    for check in rows(&printed, "checks") {
        assert!(check["found"].is_string() && (check["status"] == "ok") == check["fix"].is_null(), "{check}");
    }
    rows(&printed, "checks").iter().map(|check| (check["id"].as_str().unwrap(), check.clone())).collect()
}

#[track_caller]
fn assert_check(tree: &Sandbox, id: &str, status: &str, words: &str) {
    let check = &checks(tree, &["--root", "."])[id];
    assert!(check["status"] == status && check.to_string().contains(words), "{check}");
}

#[test]
fn a_machine_without_a_gpu_or_its_driver() {
    let tree = Sandbox::new();
    assert_check(&tree, "gpus", "missing", "holds `sys` and `proc`");
    tree.write_all("sys/bus/pci/devices/0000:01:00.0", "class=0x030000 uevent=");
    assert_check(&tree, "gpus", "missing", "0000:01:00.0 has no driver");
}

#[test]
fn a_pipe_in_a_saved_tree_holds_nothing_up() {
    let tree = Sandbox::new();
    tree.write_all("sys/bus/pci/devices/0000:03:00.0", "class=0x030000");
    tree.write_all("sys/bus/pci/devices/0000:04:00.0", "uevent=");
    tree.write_all("proc/1", "comm=init");
    tree.run(&["mkfifo", "sys/bus/pci/devices/0000:04:00.0/class", "proc/mounts"]).succeeded();
    let printed = tree.run(&["timeout", "60", GPUSCOPE, "doctor", "--root", "."]).succeeded();
    assert!(printed.contains("The GPU at 0000:03:00.0 has no driver"), "{printed}");
}

#[test]
fn each_paranoid_level_has_its_own_fix() {
    let tree = Sandbox::new();
    assert_check(&tree, "perf_events", "missing", "CONFIG_PERF_EVENTS");
    for (level, status, words) in
        [("3", "limited", "CAP_PERFMON is not enough"), ("2", "limited", "setcap cap_perfmon=ep"), ("0", "ok", "is 0")]
    {
        tree.write("proc/sys/kernel/perf_event_paranoid", level);
        assert_check(&tree, "perf_events", status, words);
    }
}

#[test]
fn the_kernels_configuration_is_read_from_boot_or_proc() {
    let tree = Sandbox::new();
    tree.write("proc/sys/kernel/osrelease", "6.6.23\n");
    assert_check(&tree, "kernel_config", "limited", "modprobe configs");
    tree.write("boot/config-6.6.23", "CONFIG_PERF_EVENTS=y\nCONFIG_HWMON=m\nCONFIG_FILE_LOCKING=y\n# CONFIG_DEBUG_FS is not set\nCONFIG_DEBUG_FS_X=y\n");
    assert_check(&tree, "kernel_config", "limited", "Build the kernel with CONFIG_DEBUG_FS=y\"");
    tree.run(&["sh", "-c", "(cat boot/*; echo CONFIG_DEBUG_FS=y) | gzip > proc/config.gz"]).succeeded();
    assert_check(&tree, "kernel_config", "ok", "/proc/config.gz");
}

#[test]
fn a_vivante_board_on_the_host_and_in_a_container() {
    let tree = Sandbox::new();
    tree.write_all("sys/module/galcore/parameters", "powerManagement=0");
    assert_check(&tree, "galcore", "missing", "mount -t debugfs");
    assert_check(&tree, "debugfs", "missing", "mount -t debugfs");
    assert_check(&tree, "galcore_parameters", "limited", "Remove galcore.powerManagement=0");
    tree.write_all(".", ".dockerenv= dev/null=");
    tree.link("proc/self/ns/pid", "pid:[4026532000]");
    assert_check(&tree, "galcore", "missing", "-v /sys/kernel/debug:/sys/kernel/debug:ro");
    assert_check(&tree, "device_nodes", "limited", "--device /dev/galcore");
    assert_check(&tree, "container", "limited", "--pid=host");
    assert_check(&super::galcore::board("6.4.3.p4.398061"), "galcore", "ok", "--vivante-registers");
}

#[test]
fn a_container_that_has_the_hosts_pids_is_not_told_to_get_them() {
    let tree = Sandbox::new();
    tree.write_all(".", ".dockerenv= proc/2/comm=kthreadd");
    tree.write("doctor.json", r#"{"top": {"processes_complete": false}}"#);
    assert_check(&tree, "processes", "limited", "as root, with --cap-add SYS_PTRACE");
}

#[test]
fn mali_and_nvidia_say_what_they_lack() {
    let tree = Sandbox::new();
    tree.write_all(&tree.card(0, "panfrost", "ff9a0000.gpu"), "profiling=0");
    assert_check(&tree, "device:ff9a0000.gpu", "limited", "--mali-profiling");
    tree.card(1, "nvidia", ADDRESS);
    tree.write("libnvidia-ml.so.1", "not a library");
    assert_check(&tree.with("LD_LIBRARY_PATH", "."), "nvml", "missing", "libnvidia-ml1");
}

#[test]
fn the_probe_is_tried_on_the_real_loader() {
    let found = checks(&Sandbox::new(), &["--wake"]);
    assert_eq!(["opencl", "opencl_probe", "opengl", "vulkan"].map(|id| &found[id]["status"]), ["ok"; 4]);
    assert!(["opengl", "vulkan"].iter().all(|&id| found[id]["found"].to_string().contains("llvmpipe")), "{found:#}");
    let places = ["OCL_ICD_VENDORS", "__EGL_VENDOR_LIBRARY_DIRS", "VK_ICD_FILENAMES"];
    let without = places.iter().fold(Sandbox::new(), |sandbox, name| sandbox.with(name, "/nonexistent"));
    let without = checks(&without, &["--wake"]);
    for (id, package) in [("opencl", "pocl-opencl-icd"), ("opengl", "mesa-dri"), ("vulkan", "mesa-vulkan-drivers")] {
        assert!(without[id]["status"] == "missing" && without[id]["fix"].to_string().contains(package), "{without:#}");
    }
    // A driver that is its own libOpenCL, as some vendors ship, has no layers.
    let sandbox = Sandbox::new();
    sandbox.link("libOpenCL.so.1", compile("layerless", "layerless.so", &["-shared", "-fPIC"]));
    let folder = sandbox.path("").display().to_string();
    let found = checks(&sandbox.with("LD_LIBRARY_PATH", &folder).with("VK_LOADER_LAYERS_DISABLE", "*"), &["--wake"]);
    assert!(found["vulkan"]["found"].to_string().contains("would see nothing"), "{found:#}");
    assert!(found["opencl"]["found"] == "Layerless" && found["opencl_probe"]["status"] == "missing", "{found:#}");
}

#[test]
fn a_saved_tree_reads_back_and_holds_no_secrets() {
    let (tree, saved) = (desktop(), Sandbox::new());
    tree.write_all(&tree.card(1, "panfrost", "ff9a0000.gpu"), "profiling=1 devfreq/ff9a0000.gpu/cur_freq=7");
    tree.write_all(&format!("sys/devices/bus/{ADDRESS}"), "unique_id=SECRET serial_number=SECRET");
    tree.write_all("proc", "10/cmdline=SECRET 10/environ=SECRET 30/comm=SECRET 10/fdinfo/9=SECRET");
    tree.write("sys/class/kfd/kfd/topology/nodes/1/properties", "unique_id SECRET\ndrm_render_minor 128\n");
    tree.write_all("sys/class/kfd/kfd", "topology/nodes/1/gpu_id=5 proc/10/vram_5=999999999");
    tree.link("proc/10/fd/9", "/home/SECRET");
    tree.link("proc/30/fd/0", "/dev/SECRET");
    let folder = saved.path("").display().to_string();
    let found = checks(&tree, &["--root", ".", "--save", &folder]);
    assert_eq!(
        figures(&saved.top(&[]), "devices processes processes_complete"),
        figures(&tree.top(&[]), "devices processes processes_complete")
    );
    assert_eq!(checks(&saved, &["--root", "."]), found);
    assert_eq!(saved.run(&["sh", "-c", "grep -r SECRET .; find . -lname '*SECRET*'"]).stdout, "");
    tree.gpuscope(&["doctor", "--save", &folder]).failed(1, "not an empty folder");
}

#[test]
fn this_machines_own_tree_can_be_saved_and_read_back() {
    let saved = Sandbox::new();
    let found = checks(&saved, &["--save", "."]);
    let again = checks(&saved, &["--root", "."]);
    assert_eq!(
        [&again["kernel_config"], &again["processes"]["status"]],
        [&found["kernel_config"], &found["processes"]["status"]]
    );
}
