use super::{program, record_unchanged, sandbox};
use crate::support::{FILE, assert_whole, calls_of, column, named, notes, rows};

#[test]
fn arguments_are_decoded_and_wild_ones_do_no_harm() {
    let sandbox = sandbox("llvmpipe");
    let vendor = record_unchanged(&sandbox, &[], &[program("arguments")]);
    let dump = sandbox.gpuscope(&["dump", FILE]).succeeded();
    for expected in [
        "#0 glVertex3fv(v=0x10)",
        "attrib_list=[EGL_WIDTH, 64, EGL_HEIGHT, 64, EGL_NONE]",
        "num_config=>1) = true",
        "eglGetError() = EGL_BAD_PARAMETER",
        r#"count=2, string=["one", "three"], length=[3, -1])"#,
        "glUniform4fv(location=0, count=1, value=[0.5, 1, 2, -3])",
        "glClear(mask=GL_DEPTH_BUFFER_BIT|GL_COLOR_BUFFER_BIT)",
        "glColor4b(red=-1, green=2, blue=-3, alpha=4)",
        "glOrtho(left=-1, right=2, bottom=-3, top=4, zNear=-5, zFar=6.5)",
        "glGenTextures(n=2, textures=>[1, 2])",
        "pname=GL_TEXTURE_MIN_FILTER, param=GL_LINEAR)",
        "format=GL_RGBA, type=GL_UNSIGNED_BYTE, bufSize=4, pixels=0x",
        r#"label=>"wall")"#,
        "glGetIntegerv(pname=GL_VIEWPORT, data=>[0, 0, 64, 64])",
        &format!("glGetString(name=GL_VENDOR) = {:?}", vendor.trim()),
        "pname=GL_SPOT_DIRECTION, params=[1, 2, 3])",
        "glUniform4fv(location=-1, count=1, value=0x",
        "count=-1, transpose=false, value=0x10)",
        "glGetUniformLocation(program=0, name=0x10) = -1",
        "pname=GL_QUERY_RESULT, params=0x10)",
    ] {
        assert!(dump.contains(expected), "no {expected} in {dump}");
    }
}

#[test]
fn only_the_programs_calls_are_counted_and_its_pixels_stay() {
    for api in ["gl", "es"] {
        let sandbox = sandbox("llvmpipe");
        record_unchanged(&sandbox, &["--gpu-times", "draws"], &[program("frames"), api, "7"]);
        let report = sandbox.report();
        assert_whole(&report);
        // Before the frames it makes 27 calls, in each 15, and afterwards one.
        assert_eq!(sandbox.dump("call").len(), 27 + 7 * 15 + 1);
        assert_eq!(calls_of(&report, "glDrawArrays"), 14);
        assert_eq!(column(&sandbox.dump("frame"), "index"), serde_json::json!([0, 1, 2, 3, 4, 5, 6]));
    }
}

#[test]
fn debug_groups_become_ranges_and_messages_marks() {
    let sandbox = sandbox("llvmpipe");
    sandbox.record(&[program("frames"), "gl", "2"]).succeeded();
    assert_eq!(column(&sandbox.dump("range"), "name"), serde_json::json!(["shadows", "shadows"]));
    assert_eq!(column(&sandbox.dump("mark"), "name"), serde_json::json!(["drawn", "drawn"]));
}

#[test]
fn debug_groups_that_nest_too_deeply_are_counted_in_a_note() {
    let sandbox = sandbox("llvmpipe");
    for (depth, expected) in [("256", &[][..]), ("300", &["deep_ranges"])] {
        sandbox.record(&[program("groups"), depth]).succeeded();
        let report = sandbox.report();
        assert_eq!(["nested", "after"].map(|name| &named(rows(&report, "ranges"), name)["count"]), [256, 1]);
        assert_eq!(notes(&report), expected);
    }
    assert!(sandbox.report()["notes"].to_string().contains("so 44 have no range"));
}

#[test]
fn chosen_frames_are_kept_with_their_gpu_times() {
    let sandbox = sandbox("llvmpipe");
    sandbox.record_with(&["--frames", "3-4"], &[program("frames"), "gl", "8"]).succeeded();
    assert_eq!(column(&sandbox.dump("frame"), "index"), serde_json::json!([3, 4]));
    assert_eq!(sandbox.dump("call").len(), 2 * 15);
    assert_eq!(sandbox.dump("work").iter().filter(|work| work["duration_ns"].is_u64()).count(), 2);
}
