//! Our layer among others.

use std::fs;

use super::{LEVELS, WAYS, program, record, sandbox};
use crate::support::{GPUSCOPE, Ran, Sandbox, Xvfb, calls_of, notes};

pub const SYNCHRONIZATION: &str = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:\
    VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT";

pub fn validated(checks: &str) -> Sandbox {
    sandbox().with("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation").with("VK_LAYER_ENABLES", checks)
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn the_validation_layer_is_below_ours_and_reports_mistakes() {
    let mistaken = record(&validated(SYNCHRONIZATION), &[], &[program("dispatches"), "mistaken"]).succeeded();
    assert!(mistaken.contains("Validation Error"), "{mistaken}");
    // It frowns on small allocations, and only we make one of this size.
    let sandbox = validated("VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT");
    fs::write(sandbox.path("vk_layer_settings.txt"), "khronos_validation.report_flags = error,warn,perf\n").unwrap();
    let sees_ours = |ran: Ran| ran.succeeded().contains("of size 32768");
    let command = [program("dispatches"), "reused"];
    assert_eq!([sandbox.run(&command), record(&sandbox, &[], &command)].map(sees_ours), [false, true]);
}

#[test]
#[ignore = "needs lavapipe, Xvfb, vkcube and the validation layer"]
fn what_we_add_is_valid_at_every_level() {
    let xvfb = Xvfb::start();
    let sandbox = validated(SYNCHRONIZATION).with("DISPLAY", &xvfb.display);
    let dispatches = [&[program("dispatches")], &WAYS[..]].concat();
    for command in [&["vkcube", "--c", "20", "--present_mode", "0"][..], &dispatches, &[program("passes")]] {
        for level in LEVELS {
            let ran = record(&sandbox, &["--gpu-times", level], command);
            let is_clean = [&ran.stdout, &ran.stderr].iter().all(|text| !text.contains("Validation"));
            assert!(ran.code == Some(0) && is_clean, "{command:?} with {level}: {ran:#?}");
            assert_eq!(calls_of(&sandbox.report(), "vkDestroyDevice"), 1);
        }
    }
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn the_users_layers_and_their_folders_stay() {
    let base = tempfile::tempdir().unwrap();
    let manifest = r#"{"file_format_version": "1.0.0", "layer": {"name": "VK_LAYER_USERS_own", "type": "GLOBAL",
        "library_path": "libVkLayer_khronos_validation.so", "api_version": "1.3.0", "implementation_version": "1",
        "description": "", "disable_environment": {"NEVER": "1"}}}"#;
    let folder = base.path().join("vulkan/implicit_layer.d");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("own.json"), manifest).unwrap();
    let implicit = sandbox().with("XDG_CONFIG_DIRS", base.path().to_str().unwrap());
    let explicit =
        sandbox().with("VK_LAYER_PATH", folder.to_str().unwrap()).with("VK_INSTANCE_LAYERS", "VK_LAYER_USERS_own");
    for sandbox in [implicit, explicit] {
        assert!(record(&sandbox, &[], &[program("dispatches"), "mistaken"]).succeeded().contains("Validation Error"));
        assert_eq!(calls_of(&sandbox.report(), "vkQueueSubmit"), 2);
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn only_the_innermost_recording_sees_the_calls() {
    let (sandbox, other_cache) = (sandbox(), tempfile::tempdir().unwrap());
    let cache = format!("XDG_CACHE_HOME={}", other_cache.path().display());
    let outer = ["env", &cache, GPUSCOPE, "record", "--force", "-o", "outer.scope", "--"];
    let inner = ["env", "-u", "XDG_CACHE_HOME", GPUSCOPE, "record", "--force", "-o", "run.scope"];
    let command = ["--", program("calls"), "1", "7"];
    sandbox.run(&[&outer[..], &inner, &command].concat()).succeeded();
    assert_eq!(calls_of(&sandbox.report(), "vkCmdSetBlendConstants"), 7);
    sandbox.run(&[&outer[..], &inner, &["--api", "opencl"], &command].concat()).succeeded();
    assert_eq!(notes(&sandbox.report()), ["nothing_traced"]);
}

#[test]
#[ignore = "needs lavapipe"]
fn a_probe_in_a_temporary_folder_or_in_memory_is_found() {
    let homeless = || sandbox().with("XDG_CACHE_HOME", "/proc/none").with("XDG_RUNTIME_DIR", "/proc/none");
    for sandbox in [homeless(), homeless().with("TMPDIR", "/proc/none")] {
        record(&sandbox, &[], &[program("calls"), "1", "7"]).succeeded();
        assert_eq!(calls_of(&sandbox.report(), "vkCmdSetBlendConstants"), 7);
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn a_program_runs_when_the_probe_cannot_be_loaded_or_finds_no_recorder() {
    let cache = tempfile::tempdir().unwrap();
    let sandbox = sandbox().with("XDG_CACHE_HOME", cache.path().to_str().unwrap());
    let (command, options) = ([program("dispatches"), "reused"], ["--api", "vulkan"]);
    let untraced = sandbox.run(&command).succeeded();
    let unset = "unset $(env | grep -o '^GPUSCOPE_[A-Z_]*')";
    for damage in [unset, r#"for probe in "$XDG_CACHE_HOME"/gpuscope/*.so; do echo > "$probe"; done"#] {
        let script = format!(r#"{damage}; exec "$@""#);
        assert_eq!(
            record(&sandbox, &options, &[&["sh", "-c", &script, "sh"], &command[..]].concat()).succeeded(),
            untraced
        );
        assert_eq!(notes(&sandbox.report()), ["nothing_traced"]);
    }
}
