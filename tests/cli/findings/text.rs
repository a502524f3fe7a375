//! How findings and their sites are shown.

use serde_json::json;

use super::script::{LARGE, MB, Moving, Script, record};
use super::{finding, kinds};
use crate::support::{FILE, Sandbox, figures, rows};

#[test]
fn the_site_is_the_programs_own_frame_even_if_the_worst_case_has_none() {
    let sandbox = record(|script| {
        let frames = [("main", Some(3)), ("solve(int)", Some(42)), ("wait", Some(9)), ("__runtime17", None)];
        let site = script.stack(0, &frames);
        script.repeat(201, |script, turn| {
            script.site = site.filter(|_| turn < 64);
            script.kernel(20).wait().think(if turn == 100 { 10 } else { 0 })
        });
    });
    let report = sandbox.report();
    let found = finding(&report, "blocking_sync");
    assert_eq!(figures(&found["site"], "function file line"), json!(["solve(int)", "app.c", 42]));
    assert_eq!((&found["worst"][0]["site"], &found["worst"][1]["site"]), (&json!(null), &found["site"]));
    let text = sandbox.gpuscope(&["report", FILE]).succeeded();
    assert!(text.contains("\nblocking_sync costs 1.61 ms, at solve (app.c:42). 200 waits, in wait,"), "{text}");

    let calls = sandbox.dump("call");
    assert_eq!((&calls[0]["site"], rows(&calls[0], "stack").len()), (&found["site"], 4));
    assert_eq!(figures(&calls[400], "site stack"), json!([null, null]));
    assert!(sandbox.gpuscope(&["dump", FILE]).succeeded().contains("#0 launch() at solve (app.c:42)\n"));
}

#[test]
fn the_site_of_a_launch_that_nvcc_compiled_is_the_launch_and_not_the_kernel() {
    let stub = [("__device_stub__Z5saxpyiPf(int, float*)", Some(1)), ("__runtime17", None)];
    let cases: [(&[_], _); 3] = [
        (&[("step()", Some(42)), ("saxpy(int, float*)", Some(7))], "step (app.c:42)"),
        // The kernel's host function may have left no frame.
        (&[("main", Some(3)), ("step()", Some(42))], "step (app.c:42)"),
        (&[("run<void (int)>(int)", Some(42)), ("saxpy(int, float*)", Some(7))], "run<void (int)> (app.c:42)"),
    ];
    for (callers, expected) in cases {
        let sandbox = record(|script| {
            script.site = script.stack(0, &[callers, &stub].concat());
            script.kernel(20);
        });
        let text = sandbox.gpuscope(&["dump", FILE]).succeeded();
        assert!(text.contains(&format!("launch() at {expected}\n")), "{text}");
    }
}

/// Every name is `name`.
fn wasteful(name: &str) -> Sandbox {
    let phases: [fn(&mut Script, u64) -> &mut Script; 7] = [
        |script, _| script.upload(LARGE.of(0)).kernel(10),
        |script, turn| script.download(LARGE.of(turn + 1)).upload(LARGE.of(turn + 1)).kernel(10),
        |script, _| {
            script.repeat(20, |script, _| script.upload(Moving { bytes: 9, duration: 1, blocks: true, ..LARGE }))
        },
        |script, _| script.repeat(40, |script, _| script.kernel(1).wait()),
        |script, _| script.with_memory(1, MB, |script| script.kernel(10).wait()),
        |script, _| script.call("compile", 500).kernel(10).wait(),
        |script, _| script.kernel(10).wait().think(2000),
    ];
    record(|script| {
        script.site = script.stack(0, &[(name, Some(1))]);
        for phase in phases {
            script.range(name, |script| script.repeat(50, phase));
        }
        script.repeat(9, |script, turn| script.launch(&format!("{name}{turn}"), 10));
    })
}

#[test]
fn many_findings_fit_a_screen_and_all_shows_every_case() {
    let sandbox = wasteful(&"a_very_long_name_".repeat(10));
    let (report, text) = (sandbox.report(), sandbox.gpuscope(&["report", FILE]).succeeded());
    assert_eq!(kinds(&report).len(), 7, "{:?}", kinds(&report));
    assert!(rows(&report, "findings").is_sorted_by_key(|finding| std::cmp::Reverse(finding["cost_ns"].as_u64())));
    // Prose is broken only on a terminal.
    let is_narrow = |line: &str| line.chars().count() <= 100 || !line.contains("  ");
    assert!(text.lines().count() <= 40 && text.lines().all(is_narrow) && text.contains(" of 7)\nidle_gap"), "{text}");
    let all = sandbox.gpuscope(&["report", "--all", FILE]).succeeded();
    assert_eq!((all.matches("WORST CASE").count(), all.matches("1.00 MB to the host and back").count()), (7, 10));
}

#[test]
fn names_in_findings_never_act_on_a_terminal() {
    let sandbox = wasteful("a\x1b]0;x\x07\u{9b}2J\r\nb\u{202e}");
    for command in [&["report"][..], &["report", "--all"], &["report", "--json"], &["dump"], &["dump", "--json"]] {
        let printed = sandbox.gpuscope(command).succeeded();
        assert!(
            printed.contains("]0;x") && !printed.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']),
            "{printed:?}"
        );
    }
}
