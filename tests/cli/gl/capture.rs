//! `record --replayable`, on the programs in `tests/programs/gl/capture`.

use gpuscope_trace::{Blob, Call, Reader};
use serde_json::{Value, json};

use super::{program, record_unchanged, sandbox};
use crate::support::pixels::Binding::{self, Egl, Glx};
use crate::support::pixels::{Stage, assert_same_frames};
use crate::support::{FILE, GPUSCOPE, Sandbox, assert_whole, calls_of, compile, notes, number, rows};

fn hard(name: &str) -> &'static str {
    compile(&format!("gl/capture/{name}"), &format!("gl-capture-{name}"), &["-lEGL", "-lGL", "-lX11", "-pthread"])
}

fn binding(api: &str) -> Binding {
    if api == "glx" { Glx } else { Egl }
}

/// We capture all that the program can do, and apitrace what it can. Returns the notes of our capture.
#[track_caller]
fn three_ways(stage: &Stage, name: &str, api: &str) -> Vec<String> {
    let live = stage.record(&[], &[hard(name), api, "all"]);
    let drawn = live.windows(2).take_while(|pair| pair[0] != pair[1]).count();
    assert_eq!(drawn + 1, live.len(), "each frame shows something else");
    let report = stage.sandbox.report();
    stage.assert_replays_to(binding(api), &live);
    stage.assert_replays_apitraces(binding(api), &[hard(name), api]);
    doubts(&report)
}

/// There may be no notes of another kind.
#[track_caller]
fn doubts(report: &Value) -> Vec<String> {
    assert!(notes(report).iter().all(|&kind| kind == "not_replayable"), "{:#}", report["notes"]);
    let doubts = rows(report, "notes").iter().filter(|note| note["kind"] == "not_replayable");
    doubts.map(|note| note["message"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn assert_faithful(name: &str, apis: &[&str]) -> Stage {
    let stage = Stage::new();
    apis.iter().for_each(|api| assert_eq!(three_ways(&stage, name, api), [""; 0], "{api}"));
    stage
}

fn query(sandbox: &Sandbox, sql: &str) -> String {
    sandbox.gpuscope(&["query", "--csv", FILE, "--sql", sql]).succeeded().lines().skip(1).collect()
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn generic_arrays_replay() {
    assert_faithful("arrays", &["glx", "es"]);
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn indices_in_a_buffer_are_known_on_gles_2() {
    let mut stage = Stage::new();
    stage.sandbox = stage.sandbox.with("MESA_GLES_VERSION_OVERRIDE", "2.0");
    let live = stage.record(&[], &[hard("arrays"), "es", "all"]);
    assert_eq!(live.len(), 6);
    assert_whole(&stage.sandbox.report());
    stage.assert_replays_to(Egl, &live);
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn the_compatibility_profile_replays() {
    assert_faithful("fixed", &["glx"]);
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn images_replay_and_equal_ones_are_stored_once() {
    let stage = assert_faithful("pixels", &["es", "egl"]);
    let reader = Reader::open(&stage.sandbox.path(FILE)).unwrap();
    let parts = reader.blocks_of::<Blob>().flat_map(|block| reader.rows::<Blob>(block));
    let large = parts.filter(|part| part.total_bytes > 1 << 20).map(|part| part.data.len());
    assert_eq!(large.sum::<usize>(), 2200 * 2200 * 4);
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn mapped_buffers_replay() {
    let stage = assert_faithful("maps", &["es", "glx"]);
    // The coherent map is sent whole once, and then only as far as it changes.
    let lengths = stage.sandbox.dump("call").into_iter().filter(|call| call["name"] == "memcpy");
    let long = lengths.map(|call| number(&call["arguments"]["n"])).filter(|&bytes| bytes > 4 * 144);
    assert_eq!(Vec::from_iter(long), [(1 << 20) - 4096]);
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn programs_replay_with_their_attributes_and_from_binaries() {
    let stage = Stage::new();
    let binary = "glProgramBinary loads a binary that only the same build of the same driver accepts (1 call).";
    assert_eq!(three_ways(&stage, "programs", "egl"), [format!("A replay may differ: {binary}")]);
    let sql = "select name, made_up, count(*) from (select * from calls order by id limit 3 offset \
        (select min(id) - 2 from calls where name = 'glLinkProgram')) group by 1 order by min(id)";
    assert_eq!(query(&stage.sandbox, sql), "glBindAttribLocation,1,2glLinkProgram,0,1");
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn threads_with_shared_contexts_replay() {
    assert_faithful("threads", &["glx", "es"]);
}

#[test]
#[ignore = "needs Xvfb"]
fn windows_replay_at_their_sizes() {
    let stage = Stage::new();
    for api in ["glx", "es"] {
        let live = stage.record(&[], &[hard("resized"), api]);
        assert!(live.iter().step_by(2).map(|image| image.size).eq([[64, 64], [100, 80], [40, 50]]));
        assert_same_frames(api, &live, &stage.replay(FILE));
    }
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn a_killed_capture_replays_to_its_last_whole_frame() {
    let stage = Stage::new();
    // The second time the recorder is killed too.
    for frames in ["90", "-90"] {
        let record = [GPUSCOPE, "record", "--replayable", "--force", "-o", FILE, "--", hard("endless"), "es", frames];
        let live = stage.live(&[&["sh", "-c", "\"$@\"; test $? = 137", "sh"], &record[..]].concat());
        assert_eq!((live.len(), &stage.sandbox.report()["complete"]), (90, &json!(frames == "90")));
        stage.assert_replays_to(Egl, &live);
    }
}

#[test]
#[ignore = "needs Xvfb and apitrace"]
fn all_before_the_chosen_frames_is_kept_and_not_reported() {
    let (stage, command) = (Stage::new(), [hard("arrays"), "es"]);
    let counts = |report: &Value| {
        let mut counts =
            Vec::from_iter(rows(report, "calls").iter().map(|row| format!("{} {}", row["name"], row["count"])));
        counts.sort();
        counts
    };
    stage.sandbox.gpuscope(&[&["record", "--frames", "3-4", "-o", FILE, "--"], &command[..]].concat()).succeeded();
    let ordinary = stage.sandbox.report();
    let live = stage.record(&["--frames", "3-4"], &command);
    let report = stage.sandbox.report();
    assert_eq!((counts(&report), calls_of(&report, "eglSwapBuffers")), (counts(&ordinary), 2));
    stage.assert_replays_to(Egl, &live[..5]);
    stage.sandbox.gpuscope(&["export", FILE, "--format", "scope", "--frames", "3", "-o", "part.scope"]).succeeded();
    assert_same_frames("a part", &live[..4], &stage.replay("part.scope"));

    let live = stage.record(&["--delay", "100s"], &command);
    assert_eq!(counts(&stage.sandbox.report()), [""; 0]);
    assert_same_frames("within the delay", &live, &stage.replay(FILE));
}

#[test]
fn what_cannot_be_captured_is_named_and_errors_stay_the_programs() {
    let sandbox = sandbox("llvmpipe");
    let printed = record_unchanged(&sandbox, &["--replayable"], &[hard("doubtful")]);
    assert!(printed.contains("swap(window): 0x500\n0x300c "), "{printed}");
    let mut doubts = doubts(&sandbox.report());
    doubts.sort();
    let expected = [
        "eglGetProcAddress finds glFromTheFutureEXT, which gpuscope does not know and cannot record",
        "glDrawArrays points to memory that cannot all be read",
        "glEGLImageTargetTexture2DOES uses memory that is filled outside GL, and not recorded",
        "glTexImage2D points to memory that cannot all be read",
        "glWeightfvARB has a `weights` of unknown size, which is not recorded",
    ];
    assert_eq!(doubts, expected.map(|doubt| format!("A replay may differ: {doubt} (1 call).")));
    for name in ["state", "contexts"] {
        record_unchanged(&sandbox, &["--replayable"], &[program(name)]);
    }
    sandbox.gpuscope(&["record", "--replayable", "--api", "vulkan", "true"]).failed(125, "add gl");
}

#[test]
#[ignore = "needs Xvfb"]
fn a_capture_and_the_sources_of_instrumented_kernels_keep_their_own_data() {
    let (stage, launches) = (Stage::new(), compile("twins/launches", "twins-launches", &["-lOpenCL", "-pthread"]));
    let command = ["sh", "-c", r#""$0" kernels && "$1" es all"#, launches, hard("arrays")];
    let live = stage.record(&["--instrument", "counts"], &command);
    let reader = Reader::open(&stage.sandbox.path(FILE)).unwrap();
    let source = reader.definitions().sources.values().find_map(|source| source.blob).unwrap();
    let parts = reader.blocks_of::<Blob>().flat_map(|block| reader.rows::<Blob>(block));
    let (ours, captured): (Vec<_>, Vec<_>) = parts.partition(|part| part.id == source);
    assert!(ours.len() == 1 && !captured.is_empty() && String::from_utf8_lossy(&ours[0].data).contains("kernel void"));
    assert_same_frames("the replay", &live, &stage.replay(FILE));
}

#[test]
fn a_forked_child_keeps_its_first_calls_from_before_the_chosen_frames() {
    let sandbox = sandbox("llvmpipe");
    sandbox.record_with(&["--replayable", "--frames", "5-"], &[program("forked")]).succeeded();
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    assert_eq!(reader.blocks_of::<Call>().flat_map(|block| reader.rows::<Call>(block)).count(), 1 + 3);
}
