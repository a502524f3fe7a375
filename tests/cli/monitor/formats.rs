//! What `top` prints when it is not on a screen.

use super::*;

pub const HOSTILE: &str = "=a\"b,\\\x1b[2J\n)";

/// An amdgpu card with two clients, of which one is in a pod and has a hostile name.
pub fn desktop() -> Sandbox {
    let tree = Sandbox::new();
    amdgpu(&tree, 0, ADDRESS);
    for (pid, name, mib) in [(10, "game", 700), (20, HOSTILE, 30)] {
        tree.process(pid, name, 5);
        tree.client(pid, 3, 0, &fdinfo("amdgpu", pid, &format!("drm-engine-gfx: 5 ns\ndrm-resident-vram: {mib} MiB")));
    }
    let groups = format!("0::/kubepods/pod2c48913c-b29f-11e7-9350-020968147796/{}\n", "ab".repeat(32));
    tree.write("proc/20/cgroup", groups);
    tree
}

#[test]
fn json_has_every_promised_key() {
    let top = desktop().top(&[]);
    assert_eq!(figures(&top, "schema processes_complete"), json!([1, true]));
    assert!(number(&top["time_unix_ms"]) > 1_700_000_000_000 && number(&top["interval_ns"]) >= 10 * MS);
    let device = &top["devices"][0];
    assert_eq!(
        figures(device, "id driver name state busy_source"),
        json!([ADDRESS, "amdgpu", "amdgpu", "active", "driver"])
    );
    assert_eq!((main_figures(device), busy(device)), (amdgpu_figures(), json!({"gfx": 0.0})));
    let expected = json!([20, HOSTILE, ADDRESS, "ab".repeat(32), "2c48913c-b29f-11e7-9350-020968147796", 30 << 20]);
    assert_eq!(figures(&top["processes"][1], "pid name device container pod memory_bytes"), expected);
}

#[test]
#[ignore = "needs Python; scripts/test runs it"]
fn csv_has_the_same_figures_and_names_stay_text() {
    let tree = desktop();
    tree.write("top.csv", tree.gpuscope(&["top", "--root", ".", "--csv", "-n", "2", "-d", "0.01"]).succeeded());
    let python = std::env::var("GPUSCOPE_TEST_PYTHON").unwrap();
    let read = "import csv, json; print(json.dumps(list(csv.DictReader(open('top.csv', newline=''), strict=True))))";
    let table: Vec<Value> = serde_json::from_str(&tree.run(&[&python, "-c", read]).succeeded()).unwrap();
    let of_type = |kind: &str| Vec::from_iter(table.iter().filter(|row| row["type"] == kind).cloned());
    assert_eq!(column(&of_type("temperature"), "temperature_celsius"), json!(["55.0", "70.0", "55.0", "70.0"]));
    assert_eq!(of_type("process")[1]["name"], r#"'=a"b,\\u{1b}[2J\n)"#);

    let top = tree.top(&[]);
    for (row, object) in [(&of_type("device")[0], &top["devices"][0]), (&of_type("process")[0], &top["processes"][0])] {
        for (key, value) in object.as_object().unwrap().iter().filter(|(key, value)| *key != "id" && !value.is_array())
        {
            let text = value.as_str().map_or_else(|| value.to_string().replace("null", ""), String::from);
            assert_eq!(row[key], text, "{key}");
        }
    }
}

#[test]
fn a_pipe_gets_plain_tables_and_p_keeps_one_process() {
    let tree = desktop();
    let text = tree.gpuscope(&["top", "--root", ".", "-n", "1", "-d", "10ms"]).succeeded();
    assert!(
        ["37%", "1.00/8.00 GiB", "1500 MHz", "700 MiB game"].iter().all(|part| text.contains(part))
            && !text.contains('\x1b'),
        "{text}"
    );
    assert_eq!(column(rows(&tree.top(&["-p", "10"]), "processes"), "pid"), json!([10]));
}

#[test]
fn a_pipe_is_told_of_an_absent_process_and_of_hidden_ones() {
    let tree = desktop();
    let said = |options: &[&str]| tree.gpuscope(&[&["top", "--root", ".", "-n", "2", "-d", "10ms"], options].concat());
    assert_eq!(said(&[]).stderr, "");
    assert_eq!(said(&["-p", "4194304"]).stderr, "gpuscope: warning: there is no process with pid 4194304\n");
    tree.link("proc/self/ns/pid", "pid:[4026532000]");
    assert_eq!(said(&["--csv"]).stderr.matches("some processes are hidden").count(), 1);
}

#[test]
fn with_no_gpu_top_says_so_and_points_to_doctor() {
    let tree = Sandbox::new();
    for format in [&[][..], &["--json", "-n", "1"], &["--csv", "-n", "1"]] {
        let ran = tree.gpuscope(&[&["top", "--root", ".", "-d", "10ms"], format].concat());
        assert!(
            ran.code == Some(0) && ran.stderr.contains("No GPU was found") && ran.stderr.contains("gpuscope doctor"),
            "{ran:?}"
        );
    }
    assert_eq!(figures(&tree.top(&[]), "devices processes"), json!([[], []]));
}

#[test]
fn wrong_options_are_refused() {
    let tree = Sandbox::new();
    tree.gpuscope(&["top", "--json", "--csv"]).failed(2, "cannot be used with");
    tree.gpuscope(&["top", "-d", "0"]).failed(2, "at least 10ms");
    tree.gpuscope(&["top", "-n", "0"]).failed(2, "give a whole number from 1 up");
    ["top", "doctor"]
        .iter()
        .for_each(|command| tree.gpuscope(&[command, "--root", "absent"]).failed(1, "cannot use absent as the root"));
}
