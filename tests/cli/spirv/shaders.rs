//! Vulkan's compute shaders, on lavapipe and under the validation layer.

use gpuscope_trace::{Timing, Work, WorkKind};

use super::arithmetic::{Passes, groups, in_step};
use super::{ALL_TOOLS, Launch, glslang, launches};
use crate::support::{Sandbox, compile, notes};
use crate::vulkan::layers::{SYNCHRONIZATION, validated};
use crate::vulkan::{WAYS, program, program_at, record, table};

/// Records the command, which must print what it prints alone: no word of the validation layer, to begin with.
#[track_caller]
fn instrument(sandbox: &Sandbox, options: &str, command: &[&str]) -> Vec<Launch> {
    let options: Vec<_> = ["--instrument"].into_iter().chain(options.split(' ')).collect();
    let (alone, ran) = (sandbox.run(command).succeeded(), record(sandbox, &options, command));
    assert!(!alone.contains("Validation") && !ran.stderr.contains("Validation"), "{alone} {ran:#?}");
    assert_eq!(ran.succeeded(), alone);
    launches(sandbox)
}

/// On 1,024 invocations.
#[track_caller]
fn flow(sandbox: &Sandbox, flags: &str, options: &str, words: &[&str]) -> Vec<Launch> {
    let module = glslang(sandbox, "flow.comp", flags);
    instrument(sandbox, options, &[&[program_at("spirv/shader"), &module, "16"], words].concat())
}

/// With a device that lacks these, as `lesser_layer.c` names them.
fn lacking(what: &str) -> Sandbox {
    let library = compile("spirv/lesser_layer", "lesser_layer.so", &["-shared", "-fPIC"]);
    let sandbox = validated("").with("LACKS", what).with("VK_LAYER_PATH", ".:/usr/share/vulkan/explicit_layer.d");
    let manifest = serde_json::json!({"file_format_version": "1.1.0", "layer": {"name": "VK_LAYER_TEST_lesser",
        "type": "GLOBAL", "library_path": library, "api_version": "1.3.0", "implementation_version": "1",
        "description": ""}});
    std::fs::write(sandbox.path("lesser.json"), manifest.to_string()).unwrap();
    sandbox.with("VK_INSTANCE_LAYERS", "VK_LAYER_TEST_lesser:VK_LAYER_KHRONOS_validation")
}

fn said(sandbox: &Sandbox) -> String {
    sandbox.report()["notes"].to_string()
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn every_tool_agrees_with_arithmetic() {
    let (sandbox, passes) = (validated(SYNCHRONIZATION), Passes::of(0..1024));
    let [launch] = &flow(&sandbox, "-g", ALL_TOOLS, &["old"])[..] else { panic!("there is one launch") };
    passes.assert_counts(launch);
    passes.assert_memory(launch);
    assert_eq!((launch.is_slowed, launch.is_timed, launch.least_share), (true, true, 1.0));
    assert_eq!([launch.all("constant_load_bytes"), launch.all("level_ir")], [4 * 1024, 1]);
    assert_eq!(notes(&sandbox.report()), ["instrumented"]);

    // The second call, with the number 2, makes one trip in each SIMD group that gets there.
    let width = launch.all("simd_width");
    let [trips, exits, splits] = in_step(groups(0..1024, width as u32));
    let is_there = |id: u64| id < 1000 && id % 5 != 3 && id % 7 > 4;
    let again = (0..1024).step_by(width as usize).filter(|&first| (first..first + width).any(is_there)).count() as u64;
    assert_eq!(
        [launch.get("step", "active_lanes"), launch.get("step", "issued_lanes")],
        [passes.get("step"), (trips + again) * width]
    );
    assert_eq!(["while", "parity"].map(|mark| launch.get(mark, "divergent_branches")), [exits, splits]);

    let [kernel, helper, own_loop] = [("", "kernel"), ("function", "region"), ("while", "region")]
        .map(|(mark, what)| ["cycles", "timings"].map(|figure| launch.get(mark, &format!("{what}_{figure}"))));
    assert_eq!([kernel[1], helper[1], own_loop[1]], [1024, passes.get("collatz"), passes.get("collatz")]);
    assert!(kernel[0] > helper[0] && helper[0] > own_loop[0] && own_loop[0] > 0, "{kernel:?} {helper:?} {own_loop:?}");

    let text = sandbox.gpuscope(&["report", crate::support::FILE]).succeeded();
    assert!(text.lines().any(|line| line.starts_with("flow.h:7 ") && line.contains("n = 3u * n + 1u;")), "{text}");
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn other_ways_to_give_lines_code_and_sizes_count_alike() {
    let sandbox = validated(SYNCHRONIZATION);
    let launch = &flow(&sandbox, "-gVS --target-env vulkan1.3", "counts,memory", &["inline", "indirect"])[0];
    let passes = Passes::of(0..1024);
    assert_eq!(
        ["odd", "three", "add"].map(|mark| launch.get(mark, "executions")),
        ["odd", "three", "add"].map(|mark| passes.get(mark))
    );
    passes.assert_memory(launch);

    // It has no first group, so it is not sampled.
    let (launch, passes) = (&flow(&sandbox, "", "counts --sample-groups 4", &["based"])[0], Passes::of(64..1088));
    assert_eq!(launch.all("loop_trips"), passes.get("step") + passes.get("skip") + passes.get("do"));
    assert_eq!((launch.all("work_items"), launch.least_share), (1024, 1.0));
    let text = sandbox.gpuscope(&["report", crate::support::FILE]).succeeded();
    assert!(text.contains("blocks.spvasm") && text.contains("reads n; writes n;"), "{text}");
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn a_file_that_is_only_named_is_read_if_it_looks_like_source() {
    let (sandbox, text) = (validated(""), "#version 450\nvoid main() {\n    barrier();\n}\n");
    for (name, expected) in [("own.comp", Some(text)), ("own.key", None)] {
        std::fs::write(sandbox.path(name), text).unwrap();
        sandbox.run(&["glslangValidator", "-V", "-gV", "-S", "comp", "-o", "own.spv", name]).succeeded();
        record(&sandbox, &["--instrument", "counts"], &[program_at("spirv/shader"), "own.spv", "1"]).succeeded();
        let files = &sandbox.report()["kernel_profiles"][0]["files"];
        assert_eq!(*files, serde_json::json!([{"name": name, "text": expected}]));
    }
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn each_run_of_a_command_buffer_has_its_own_counts() {
    let sandbox = validated(SYNCHRONIZATION);
    let found = instrument(&sandbox, "counts,memory", &[&[program("dispatches"), "small"], &WAYS[..]].concat());
    let figures = |launch: &Launch| ["launch_number", "work_items", "loop_trips"].map(|metric| launch.all(metric));
    let expected = (0..6 * WAYS.len() as u64).map(|run| (run, if run % 3 == 2 { 64 * 3 } else { 64 }));
    assert_eq!(
        Vec::from_iter(found.iter().map(figures)),
        Vec::from_iter(expected.map(|(run, items)| [run, items, 2000 * items]))
    );
    assert!(found.iter().all(|launch| launch.is_timed));
    assert!(table::<Work>(&sandbox).0.iter().all(|work| work.timing == Some(Timing::INSTRUMENTED)));
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn kernels_launches_and_groups_can_be_chosen() {
    let sandbox = validated("");
    let found = flow(
        &sandbox,
        "-g",
        "counts --kernel ^flow$ --launches 1 --sample-groups 4 --gpu-times none",
        &["named", "thrice"],
    );
    // The first was recorded before anyone could know its number.
    let figures = found.iter().map(|launch| (launch.is_slowed, launch.get("limit", "executions")));
    assert_eq!(Vec::from_iter(figures), [(true, 0), (true, 1024), (false, 0)]);
    let (estimate, exact) = (found[1].get("step", "executions") as f64, Passes::of(0..1024).get("step") as f64);
    assert!((0.1..0.4).contains(&found[1].least_share) && (estimate / exact - 1.0).abs() < 0.2, "{estimate} {exact}");
    let batches = table::<Work>(&sandbox).0.into_iter().filter(|work| work.kind == WorkKind::BATCH);
    assert_eq!(
        Vec::from_iter(batches.filter_map(|batch| batch.timing)),
        [Timing::INSTRUMENTED, Timing::INSTRUMENTED, Timing::DEVICE]
    );

    assert!(!flow(&sandbox, "-g", "counts --kernel ^flow$", &[])[0].is_slowed);
    assert_eq!(notes(&sandbox.report()), ["nothing_instrumented"]);
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn a_lesser_device_gives_what_it_can() {
    let (sandbox, passes) = (lacking("int64 atomics64 clocks votes"), Passes::of(0..1024));
    let launch = &flow(&sandbox, "-g", ALL_TOOLS, &[])[0];
    passes.assert_counts(launch);
    passes.assert_memory(launch);
    let width = launch.all("simd_width");
    let least = in_step(groups(0..1024, width as u32))[0] * width;
    assert!((least..=least + 1024).contains(&launch.get("step", "issued_lanes_min")));
    assert!(launch.all("tool_latency") == 0 && said(&sandbox).contains("has no clock"), "{}", said(&sandbox));

    let sandbox = lacking("addresses");
    assert!(!flow(&sandbox, "-g", "counts", &[])[0].is_slowed);
    assert!(
        said(&sandbox).contains("ran as it was in 1 launch, because the device lacks the feature bufferDeviceAddress")
    );
}

#[test]
#[ignore = "needs lavapipe and the validation layer"]
fn totals_do_not_wrap_with_atomics_of_either_width() {
    for sandbox in [validated(""), lacking("int64 atomics64")] {
        let command = [program_at("spirv/shader"), &glslang(&sandbox, "many.comp", "-g"), "8193"];
        record(&sandbox, &["--instrument", "counts"], &command).succeeded();
        let trips = launches(&sandbox)[0].get("many", "loop_trips");
        assert!(trips == 129 * 512 * 65100 && trips > 1 << 32, "{trips}");
    }
}

#[test]
#[ignore = "needs lavapipe, ffmpeg and the validation layer"]
fn ffmpegs_filters_give_the_same_pictures() {
    let ffmpeg = "ffmpeg -v error -init_hw_device vulkan=v -filter_hw_device v -f lavfi -i testsrc2=s=64x32:d=0.08 -vf \
                  format=rgba,hwupload,avgblur_vulkan,hflip_vulkan,hwdownload,format=rgba -f md5 -";
    let found = instrument(&validated(""), ALL_TOOLS, &Vec::from_iter(ffmpeg.split(' ')));
    // Each of two frames is blurred along both axes and then flipped, and each pass writes every pixel once.
    assert_eq!(Vec::from_iter(found.iter().map(|launch| launch.all("image_stores"))), [64 * 32; 6]);
}
