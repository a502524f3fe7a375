//! GPUs and NPUs within an SoC, from the formats in drivers' sources and users' reports.

use super::*;

fn summary(tree: &Sandbox) -> Value {
    rows(&tree.top(&[]), "devices")
        .iter()
        .map(|device| figures(device, "id busy_percent clock_hz temperature_celsius"))
        .collect()
}

#[test]
fn tegra_gives_tenths_of_a_percent_and_has_no_drm_node() {
    let tree = Sandbox::new();
    tree.write_all("sys/class/devfreq/17000000.ga10b", "cur_freq=306000000 device/load=457");
    tree.write_all("sys/class/devfreq/15340000.vic", "cur_freq=1");
    tree.write_all(
        "sys/class/thermal",
        "thermal_zone0/type=cpu-thermal thermal_zone0/temp=1 thermal_zone1/type=GPU-therm thermal_zone1/temp=41500",
    );
    assert_eq!(summary(&tree), json!([["17000000.ga10b", 45.7, 306_000_000, 41.5]]));
    tree.remove("sys/class/devfreq/17000000.ga10b/device");
    tree.write_all("sys/devices/gpu.0", "load=999");
    assert_eq!(summary(&tree)[0][1], 99.9);
}

#[test]
fn rockchip_has_a_gpu_an_npu_and_a_display_controller() {
    let tree = Sandbox::new();
    tree.card(0, "rockchip-drm", "display-subsystem");
    tree.card(1, "RKNPU", "fdab0000.npu");
    tree.write_all("sys/class/devfreq/fb000000.gpu", "cur_freq=300000000 load=12@300000000Hz");
    tree.write_all("sys/class/devfreq/fdab0000.npu", "cur_freq=1000000000 load=100@1000000000Hz");
    assert_eq!(
        summary(&tree),
        json!([["fb000000.gpu", 12.0, 300_000_000, null], ["fdab0000.npu", null, 1_000_000_000, null]])
    );
    for (load, engines) in [
        ("NPU load:  Core0: 21%, Core1: 11%, Core2:  0%,\n", json!({"core0": 21.0, "core1": 11.0, "core2": 0.0})),
        ("NPU load:  7%\n", json!({"npu": 7.0})),
    ] {
        tree.write("sys/kernel/debug/rknpu/load", load);
        assert_eq!(busy(&tree.top(&[])["devices"][1]), engines);
    }
}

#[test]
fn adreno_under_either_driver() {
    let tree = Sandbox::new();
    tree.write_all("sys/class/devfreq/3d00000.qcom,kgsl-3d0", "cur_freq=5");
    tree.write("sys/class/kgsl/kgsl-3d0/gpubusy", "    250    1000\n");
    assert_eq!(summary(&tree)[0][1], 25.0);

    let tree = Sandbox::new();
    tree.card(0, "msm_dpu", "ae01000.display-controller");
    tree.write_all("sys/class/devfreq/3d00000.gpu", "cur_freq=5");
    assert_eq!(summary(&tree), json!([["ae01000.display-controller", null, 5, null]]));
}

#[test]
fn v3d_counts_for_the_whole_device() {
    let tree = Sandbox::new();
    let stats = tree.card(0, "v3d", "1002000000.v3d") + "/gpu_stats";
    let put = |now, busy| {
        tree.write(&stats, format!("queue\ttimestamp\tjobs\truntime\nbin\t{now}\t1\t5\nrender\t{now}\t9\t{busy}\n"))
    };
    put(1000, 100);
    let mut monitor = Sampled::start(&tree);
    put(3000, 1300);
    assert_eq!(busy(&monitor.after_seconds(1)["devices"][0]), json!({"bin": 0.0, "render": 60.0}));
}

#[test]
fn a_gpu_that_dozes_between_frames_is_active() {
    let tree = Sandbox::new();
    tree.write_all(&tree.card(0, "panfrost", "ff9a0000.gpu"), "power/runtime_status=suspended");
    let put = |ms| tree.client(10, 3, 0, &fdinfo("panfrost", 1, &format!("drm-engine-fragment: {} ns", ms * MS)));
    put(0);
    let mut monitor = Sampled::start(&tree);
    put(300);
    assert_eq!(figures(&monitor.after_seconds(1)["devices"][0], "state busy_percent"), json!(["active", 30.0]));
    assert_eq!(figures(&monitor.after_seconds(1)["devices"][0], "state busy_percent"), json!(["asleep", null]));
}

#[test]
fn an_unknown_driver_gets_whatever_is_generic() {
    let tree = Sandbox::new();
    tree.write_all(&tree.card(0, "novel", ADDRESS), "hwmon/hwmon0/temp1_input=33000");
    let put =
        |cycles| tree.client(10, 3, 0, &fdinfo("novel", 1, &format!("drm-cycles-x: {cycles}\ndrm-maxfreq-x: 2 MHz")));
    put(0);
    let mut monitor = Sampled::start(&tree);
    put(500_000);
    assert_eq!(
        figures(&monitor.after_seconds(1)["devices"][0], "driver busy_percent temperature_celsius"),
        json!(["novel", 25.0, 33.0])
    );
}
