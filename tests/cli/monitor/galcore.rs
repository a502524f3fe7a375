//! Vivante's driver, from the formats in its source.

use super::*;

const FILES: &str = "sys/kernel/debug/gc";

pub fn board(release: &str) -> Sandbox {
    let tree = Sandbox::new();
    tree.write(&format!("{FILES}/version"), format!("{release} built at host\nPlatform path: x\n"));
    tree.write(
        &format!("{FILES}/info"),
        "gpu      : 0\nmodel    : 2000\nrevision : 5108\n\ngpu      : 1\nmodel    :  320\n",
    );
    tree.write(
        &format!("{FILES}/idle"),
        "Start:   0 ns\nEnd:     10 ns\nOn:      3 ns\nOff:     7 ns\nIdle:    0 ns\nSuspend: 0 ns\n",
    );
    tree.write("dev/galcore", "");
    tree
}

#[test]
fn release_5_has_its_processes_in_the_database() {
    let tree = board("5.0.11.p8.41671");
    let database = "GPU Idle: 0 ns\n----\nProcess: 412      my app\nRecords:\nType     GPU   Data   Physical   Bytes\n\
        1  0  0x1  0x2  4096\nCounters:\nCounter: vidMem (for each surface type)\n     All  Index  RT\nCurrent  900  0  900\n\
        Maximum  5000  1  4999\nCounter: vidMem (for each pool)\n   All  1  2\nCurrent  900  900  0\nCounter: nonPaged\nCurrent 77\n";
    tree.write(&format!("{FILES}/database"), database);
    let modes = "GPU support 2 modes\noverdrive:\tcore_clk frequency: 800\tshader_clk frequency: 1000\n\
        nominal:\tcore_clk frequency: 650\tshader_clk frequency: 700\nCurrently GPU runs on mode nominal\n";
    tree.write("sys/bus/platform/drivers/galcore/gpu_govern", modes);
    let top = tree.top(&[]);
    let (device, process) = (&top["devices"][0], &top["processes"][0]);
    assert_eq!(figures(device, "name busy_percent clock_hz governor"), json!(["Vivante GC2000", 30.0, 650, "nominal"]));
    assert!(has_note(device, "powered on"));
    assert_eq!(busy(device), json!({"3d": null, "2d": null}));
    assert_eq!(figures(process, "pid name memory_bytes"), json!([412, "my app", 900]));
    assert_eq!(by_name(&process["memory_types"], "memory_bytes"), json!({"RT": 900}));
}

#[test]
fn files_that_power_the_gpu_on_are_not_read_unasked() {
    let (tree, saved) = (board("6.4.11.p2.745085"), Sandbox::new());
    tree.write_all(FILES, "load=x clk=x dump_trigger=x database=x vidmem=");
    tree.gpuscope(&["doctor", "--root", ".", "--save", saved.path("").to_str().unwrap()]).succeeded();
    assert_eq!(saved.run(&["ls", FILES]).succeeded(), "idle\ninfo\nversion\nvidmem\n");
}

#[test]
fn powered_on_time_is_no_load_when_power_management_is_off() {
    let tree = board("6.2.4.p4.190076");
    tree.write_all("sys/module/galcore/parameters", "powerManagement=0");
    let device = &tree.top(&[])["devices"][0];
    assert!(device["busy_percent"].is_null() && has_note(device, "powerManagement=0"));
}

#[test]
fn statistics_are_found_in_sysfs_without_debugfs() {
    let tree = board("6.4.11.p2.745085");
    tree.write_all("sys/bus/platform/drivers/galcore", "bind=");
    std::fs::rename(tree.path(FILES), tree.path("sys/bus/platform/drivers/galcore/40000000.gpu")).unwrap();
    assert_eq!(tree.top(&[])["devices"][0]["busy_percent"], 30.0);
}

fn registers(release: &str) -> Value {
    let tree = board(release).with("LD_PRELOAD", compile("galcore", "galcore.so", &["-shared", "-fPIC"]));
    let printed = tree.gpuscope(&["top", "--root", ".", "--json", "-n", "1", "--vivante-registers"]).succeeded();
    serde_json::from_str::<Value>(&printed).unwrap()["devices"][0].take()
}

#[test]
fn registers_give_each_units_share_and_the_dma_states() {
    let device = registers("6.4.11.p2.745085");
    let [units, states] = ["units", "dma_states"].map(|list| by_name(&device[list], "busy_percent"));
    let expected = [(&units["FE"], 75.0), (&units["SH"], 50.0), (&units["PE"], 0.0), (&states["command/DRAW"], 50.0)];
    for (share, expected) in
        expected.into_iter().chain([(&states["command/WAIT"], 25.0), (&states["command_dma/REQ"], 50.0)])
    {
        // The number of samples need not be a multiple of four.
        assert!((share.as_f64().unwrap() - expected).abs() < 8.0, "{device:#}");
    }
}

#[test]
fn registers_are_left_alone_on_an_unchecked_release_and_a_refusal_is_reported() {
    for (release, note) in
        [("6.4.15.p1.1", "the layout of release 6.4.15.p1.1"), ("6.4.3.p4.398061", "Inappropriate ioctl")]
    {
        let device = registers(release);
        assert!(
            has_note(&device, note) && device["units"] == json!([]) && device["busy_percent"] == 30.0,
            "{device:#}"
        );
    }
}
