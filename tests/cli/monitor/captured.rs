//! Files from real cards, against what other projects' tests expect of them.

use std::fs;

use gpuscope_system::drivers::gpu_metrics;

use super::*;

fn read_json(path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn all_real_cards_give_their_expected_values() {
    let Some(corpus) = corpus("monitor") else { return };
    let records =
        Vec::from_iter(fs::read_dir(corpus.join("amdgpu/gpu_metrics")).unwrap().map(|entry| entry.unwrap().path()));
    let mut cards = 0;
    for driver in ["amdgpu", "radeon", "i915", "xe"] {
        for path in fs::read_dir(corpus.join(driver).join("sysfs")).unwrap().map(|entry| entry.unwrap().path()) {
            let (card, tree, name) = (read_json(&path), Sandbox::new(), path.file_stem().unwrap().to_str().unwrap());
            for (file, content) in card["files"].as_object().unwrap() {
                let class = if file.starts_with("kfd") { "kfd" } else { "drm" };
                tree.write(&format!("sys/class/{class}/{file}"), content.as_str().unwrap());
                let record = records.iter().find(|record| record.to_str().unwrap().contains(&format!("/{name}-v")));
                if let Some((folder, record)) = file.strip_suffix("/device/uevent").zip(record) {
                    tree.write(&format!("sys/class/drm/{folder}/device/gpu_metrics"), fs::read(record).unwrap());
                }
            }
            let top = tree.top(&[]);
            assert_eq!(column(rows(&top, "devices"), "driver"), json!([driver]), "{name}");
            check_card(name, &top["devices"][0], &card["expected"]["stats"]);
            cards += 1;
        }
    }
    assert_eq!(cards, 25);
}

fn check_card(card: &str, device: &Value, expected: &Value) {
    let sensors = |key| by_name(&device["sensors"], key);
    let check = |what: &str, ours: &Value, theirs: &Value, scale: f64| {
        // The other project cuts clocks to whole megahertz, and temperatures to whole degrees.
        let ours = ours.as_f64().map(|figure| {
            if scale > 1.0 || what == "skin" || what == "soc" { (figure / scale).floor() } else { figure }
        });
        assert_eq!(ours, theirs.as_f64(), "{what} of {card}");
    };
    assert_eq!(device["state"], "active");
    check("busy", &device["busy_percent"], &expected["busy_percent"], 1.0);
    check("used", &device["memory_used_bytes"], &expected["vram"]["used"], 1.0);
    check("total", &device["memory_total_bytes"], &expected["vram"]["total"], 1.0);
    check("clock", &device["clock_hz"], &expected["clockspeed"]["gpu_clockspeed"], 1e6);
    check("limit", &device["power_limit_watts"], &expected["power"]["cap_current"], 1.0);
    check("fan", &device["fan_rpm"], &expected["fan"]["speed_current"], 1.0);
    if device["driver"] == "amdgpu" {
        check("power", &device["power_watts"], &expected["power"]["average"], 1.0);
    }
    if !expected["clockspeed"]["vram_clockspeed"].is_null() {
        check("memory clock", &sensors("clock_hz")["memory"], &expected["clockspeed"]["vram_clockspeed"], 1e6);
    }
    if expected["throttle_info"] == json!({}) {
        assert_eq!(device["throttle_reasons"], json!([]), "{card}");
    }
    let temperatures = expected["temps"].as_object().unwrap();
    for (name, sensor) in temperatures {
        let ours = if ["1", "gpu"].contains(&name.as_str()) { "temp1" } else { name };
        check(name, &sensors("temperature_celsius")[ours], &sensor["current"], 1.0);
    }
    let main = ["edge", "pkg", "gpu", "1"].iter().find_map(|name| temperatures.get(*name));
    check("temperature", &device["temperature_celsius"], &main.unwrap_or(&Value::Null)["current"], 1.0);
}

#[test]
fn gpu_metrics_records_give_their_expected_values() {
    let Some(folder) = corpus("monitor/amdgpu/gpu_metrics") else { return };
    let expectations = [
        (
            "mangohud-dgpu-v1.3",
            json!({"power_watts": {"PPT": 33.0}, "clock_hz": {"core": 2165e6, "memory": 1e9}, "temperature_celsius": {"edge": 36.0}}),
        ),
        (
            "mangohud-apu-v2.2",
            json!({"power_watts": {"gfx": 6.161, "cpu": 9.235}, "clock_hz": {"core": 1040e6, "memory": 687e6}}),
        ),
        (
            "rx7800xt-v1.3",
            json!({"temperature_celsius": {"vrgfx": 34.0}, "voltage_volts": {"mem": 0.704}, "clock_hz": {"memory": 456e6}}),
        ),
        ("rx9070-v1.3", json!({"temperature_celsius": {"vrgfx": 46.0}, "clock_hz": {"memory": 1124e6}})),
        ("phoenix-v2.1", json!({"temperature_celsius": {"soc": 27.0}, "power_watts": {"gfx": 0.585}})),
        (
            "strixpoint-v3.0",
            json!({"power_watts": {"apu": 9.839, "gfx": 1.536}, "temperature_celsius": {"soc": 40.0, "skin": 35.0}}),
        ),
    ];
    let device = |name: &str| {
        let tree = Sandbox::new();
        tree.write(
            &(tree.card(0, "amdgpu", ADDRESS) + "/gpu_metrics"),
            fs::read(folder.join(format!("{name}.bin"))).unwrap(),
        );
        tree.top(&[])["devices"][0].take()
    };
    for (name, expected) in expectations {
        let device = device(name);
        for (key, sensors) in expected.as_object().unwrap() {
            for (sensor, figure) in sensors.as_object().unwrap() {
                let ours = by_name(&device["sensors"], key)[sensor].as_f64().unwrap();
                // The other projects cut temperatures to whole degrees.
                assert_eq!(
                    Some(if key.starts_with("temp") { ours.floor() } else { ours }),
                    figure.as_f64(),
                    "{name} {sensor}"
                );
            }
        }
    }
    assert_eq!(figures(&device("mangohud-dgpu-v1.3"), "busy_percent throttled"), json!([64.0, false]));
    let apu = device("mangohud-apu-v2.2");
    assert_eq!(figures(&apu, "busy_percent throttle_reasons"), json!([100.0, ["power_fppt", "power_sppt"]]));
    assert_eq!(apu["temperature_celsius"].as_f64().map(f64::floor), Some(81.0));
    assert_eq!(device("phoenix-v2.1")["busy_percent"], 0.79);
    assert_eq!(device("rx7600s-v1.3")["throttled"], false);
}

#[test]
fn every_gpu_metrics_layout_has_its_fields_where_the_kernels_header_puts_them() {
    let Some(folder) = corpus("monitor/amdgpu/gpu_metrics") else { return };
    let layouts = read_json(folder.join("layouts.json"));
    assert_eq!(layouts.as_object().unwrap().len(), 15);
    for (version, layout) in layouts.as_object().unwrap() {
        // Each field holds its own offset.
        let mut record = vec![0; number(&layout["size"]) as usize];
        let mut offsets = std::collections::BTreeMap::new();
        for field in rows(layout, "fields").iter().map(|field| Vec::from_iter(field.as_str().unwrap().split(' '))) {
            let (offset, bytes) = (field[0].parse::<usize>().unwrap(), field[1][1..].parse::<usize>().unwrap_or(8) / 8);
            record[offset..][..bytes].copy_from_slice(&offset.to_le_bytes()[..bytes]);
            offsets.insert(field[3], offset as u64);
        }
        let [low, high] = (record.len() as u16).to_le_bytes();
        record[..4].copy_from_slice(&[low, high, version[..1].parse().unwrap(), version[2..].parse().unwrap()]);
        let fields = gpu_metrics::fields(&record).unwrap();
        assert!(
            fields.len() >= 7 && fields.iter().all(|(name, value)| offsets[name.as_str()] == *value),
            "{version}: {fields:?}"
        );
    }
}

#[test]
fn fdinfo_samples_give_their_expected_values() {
    let Some(corpus) = corpus("monitor") else { return };
    const KIB: u64 = 1024;
    for (file, expected) in [
        ("i915/fdinfo-kernel-doc.txt", json!([["0000:00:02.0", null, null, 4]])),
        ("xe/fdinfo-kernel-doc.txt", json!([["0000:03:00.0", 24184 * KIB, 24184 * KIB, 5]])),
        ("panfrost/fdinfo-kernel-doc.txt", json!([["renderD128", 36496 * KIB, 290 * KIB * KIB, 2]])),
        ("panthor/fdinfo-kernel-doc.txt", json!([["renderD128", 16480 * KIB, 16480 * KIB, 1]])),
        ("amdgpu/fdinfo-legacy-keys.retyped.txt", json!([["0000:08:00.0", (2068 + 8192) * KIB, null, 1]])),
        ("amdgpu/fdinfo-both-key-sets.retyped.txt", json!([["0000:04:00.0", 566_956 * KIB, 566_956 * KIB, 1]])),
        ("v3d/fdinfo.retyped.txt", json!([["renderD128", null, 15168 * KIB, 6]])),
        ("amdxdna/fdinfo.retyped.txt", json!([["0000:c5:00.1", null, 0, 1]])),
        ("v3d/fdinfo-dmabuf-not-a-client.retyped.txt", json!([])),
        ("amdxdna/fdinfo-no-drm-keys.retyped.txt", json!([])),
    ] {
        let tree = Sandbox::new();
        tree.client(7, 3, 0, &fs::read_to_string(corpus.join(file)).unwrap());
        let describe =
            |p: &Value| json!([p["device"], p["memory_bytes"], p["allocated_bytes"], rows(p, "engines").len()]);
        assert_eq!(rows(&tree.top(&[]), "processes").iter().map(describe).collect::<Value>(), expected, "{file}");
    }
}

#[test]
fn galcore_samples_give_their_expected_values() {
    let Some(folder) = corpus("monitor/galcore") else { return };
    let tree = Sandbox::new();
    let put = |name: &str, file: &str| {
        tree.write(&format!("sys/kernel/debug/gc/{name}"), fs::read(folder.join(file)).unwrap())
    };
    put("info", "info-imx8mp.retyped.txt");
    put("meminfo", "meminfo-active.retyped.txt");
    put("idle", "constructed/6.4-idle.t0");
    ["clients", "vidmem", "load", "clk"].iter().for_each(|name| put(name, &format!("constructed/6.4-{name}")));
    let mut monitor = Sampled::start(&tree);
    put("idle", "constructed/6.4-idle.t1");
    let top = monitor.after_seconds(1);
    let device = &top["devices"][0];
    assert_eq!(figures(device, "busy_percent busy_source clock_hz"), json!([25.0, "powered_on_time", null]));
    assert_eq!(figures(device, "memory_used_bytes memory_total_bytes"), json!([8_652_920, 268_435_456]));
    assert_eq!(by_name(&device["memory"], "memory_used_bytes")["virtual"], 7_389_184);
    assert_eq!(
        by_name(&device["cores"], "model"),
        json!({"3d": "GC7000 rev 6204", "npu": "VIP8000 rev 8002", "2d": "GC520 rev 5341"})
    );
    assert_eq!(by_name(&top["processes"], "memory_bytes"), json!({"weston": 12_582_912, "Web Content": 1_114_112}));
    assert_eq!(
        by_name(&top["processes"][0]["memory_types"], "memory_bytes"),
        json!({"Texture": 4 << 20, "RenderTarget": 8 << 20})
    );

    let device = &tree.top(&["--vivante-load"])["devices"][0];
    assert_eq!(busy(device), json!({"3d": 12.0, "npu": 0.0, "2d": null}));
    assert_eq!(
        by_name(&device["sensors"], "clock_hz"),
        json!({"core": 1_000_000_000, "shader": 1_000_000_000, "2d": 500_000_000})
    );

    put("idle", "constructed/6.2-idle");
    put("meminfo", "constructed/6.2-meminfo");
    let device = &tree.top(&[])["devices"][0];
    assert_eq!(
        figures(device, "busy_percent memory_used_bytes memory_total_bytes"),
        json!([25.0, 8_388_608, 134_217_728])
    );
}
