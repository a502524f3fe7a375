//! Names come from wherever a build has left them, and never from another file.

use std::fs;

use super::*;

fn copy_of_busy(sandbox: &Sandbox, program: &str) {
    // Not from this process, where another test's `fork` could keep the copy open for writing.
    sandbox.run(&["cp", program, "app"]).succeeded();
}

fn record_app(sandbox: &Sandbox) -> Value {
    sandbox.run(&words(&[], &["./app", "planted"])).succeeded();
    sandbox.report()
}

fn hottest(report: &Value) -> Value {
    let function = &report["cpu"]["functions"][0];
    json!([function["name"], function["line"].is_u64()])
}

#[test]
fn without_debug_information_there_are_symbols_and_without_those_the_module() {
    let sandbox = Sandbox::new();
    copy_of_busy(&sandbox, busy());
    sandbox.run(&["strip", "--strip-debug", "app"]).succeeded();
    assert_eq!(hottest(&record_app(&sandbox)), json!(["planted", false]));
    sandbox.run(&["strip", "app"]).succeeded();
    assert_eq!(hottest(&record_app(&sandbox)), json!(["[app]", false]));
    assert!(sandbox.gpuscope(&["dump", FILE]).succeeded().contains("sample app+0x"));
}

#[test]
fn a_separate_debug_file_is_used_only_if_it_is_that_builds() {
    let without_id = compile("busy", "busy-without-id", &[&FLAGS[..], &["-no-pie", "-Wl,--build-id=none"]].concat());
    for (program, packing) in [(busy(), "zlib"), (without_id, "zstd")] {
        let (sandbox, packing) = (Sandbox::new(), format!("--compress-debug-sections={packing}"));
        copy_of_busy(&sandbox, program);
        sandbox.run(&["objcopy", "--only-keep-debug", &packing, "app", "app.debug"]).succeeded();
        sandbox.run(&["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"]).succeeded();
        assert_eq!(hottest(&record_app(&sandbox)), json!(["churn", true]));
        sandbox.run(&["objcopy", "--only-keep-debug", plugin("first"), "app.debug"]).succeeded();
        assert_eq!(hottest(&record_app(&sandbox)), json!(["[app]", false]));
    }
}

#[test]
fn a_debug_file_is_found_by_its_build_id() {
    let sandbox = Sandbox::new();
    let (cache, id) = (sandbox.path("cache"), "0123456789abcdef");
    let sandbox = sandbox.with("XDG_CACHE_HOME", cache.to_str().unwrap());
    let program = compile("busy", "busy-with-id", &[&FLAGS[..], &[&format!("-Wl,--build-id=0x{id}")]].concat());
    fs::create_dir_all(cache.join("debuginfod_client").join(id)).unwrap();
    fs::copy(program, cache.join(format!("debuginfod_client/{id}/debuginfo"))).unwrap();
    sandbox.run(&["strip", "-o", "app", program]).succeeded();
    assert_eq!(hottest(&record_app(&sandbox)), json!(["churn", true]));
}

#[test]
fn a_library_that_is_overwritten_between_two_loads_has_the_names_of_each() {
    let sandbox = Sandbox::new();
    fs::copy(plugin("first"), sandbox.path("lib.so")).unwrap();
    let mut recording = Paused::start(&sandbox, &words(&[], &[busy(), "./lib.so", "pause", "./lib.so"]));
    eventually("the first is named", || total(&sandbox.report(), "first") > 0);
    fs::copy(plugin("second"), sandbox.path("lib.so")).unwrap();
    recording.go_on();
    recording.finish();
    let last_of_first = through(&sandbox, "first").pop().unwrap();
    assert!(number(&last_of_first["start_ns"]) < number(&through(&sandbox, "second")[0]["start_ns"]));
}

#[test]
fn a_program_that_was_replaced_before_sampling_began_keeps_its_own_names() {
    let sandbox = Sandbox::new();
    copy_of_busy(&sandbox, busy());
    let process = Paused::start(&sandbox, &["./app", "pause", "planted", "planted"]);
    fs::remove_file(sandbox.path("app")).unwrap();
    copy_of_busy(&sandbox, plugin("first"));
    attach(&sandbox, process);
    assert_callers(&sandbox, &["planted", "middle", "outer", "main"]);
}

#[test]
fn a_library_that_is_gone_before_it_can_be_read_has_no_names_and_a_note() {
    let sandbox = Sandbox::new();
    fs::copy(plugin("first"), sandbox.path("lib.so")).unwrap();
    let mut recording = Paused::start(&sandbox, &words(&[], &[busy(), "pause", "./lib.so", "pause"]));
    recording.while_stopped(|recording| {
        recording.go_on();
        recording.await_pause();
        fs::copy(plugin("second"), sandbox.path("lib.so")).unwrap();
    });
    recording.finish();
    let report = sandbox.report();
    assert!(total(&report, "[lib.so]") > 0 && total(&report, "second") == 0, "{report:#}");
    assert!(notes(&report).contains(&"unnamed_code"), "{report:#}");
}
