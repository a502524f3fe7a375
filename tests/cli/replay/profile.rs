//! `replay --profile`, and the report's ranking of draws and programs.

use serde_json::{Value, json};

use super::*;
use crate::support::{assert_whole, calls_of, column, figures, notes, number, rows};

const PROFILE: &str = "profile.scope";
const HEAVY: &str =
    "void main() { vec4 sum = gl_FragCoord; for (int i = 0; i < 2000; i++) sum = sin(sum + float(i)); colour = sum; }";

/// Frame 0 compiles the shaders. Frame 1 has a light draw of 128x128, a heavy one of 64x128, and a clear.
fn scene(window: &str, version: &str) -> String {
    let (light, heavy) = (program(10, version, "void main() { colour = vec4(1); }"), program(20, version, HEAVY));
    let frame = format!(
        "glViewport 0 0 128 128\nglUseProgram 10\n{DRAW}\nglViewport 0 0 64 128\nglUseProgram 20\nglDrawElements \
        GL_TRIANGLES 3 GL_UNSIGNED_BYTE u8:[0,1,2]\nglClear GL_COLOR_BUFFER_BIT\n{SWAP}\n"
    );
    format!("{}{COVER}{light}{heavy}{frame}{frame}", window.replace(" 8 8", " 128 128").replace(",8,", ",128,"))
}

fn profile(sandbox: &Sandbox, script: &str, options: &[&str]) -> Value {
    let ran = replay(sandbox, script, &[&["--profile", PROFILE], options].concat());
    assert!(ran.code == Some(0) && !ran.stderr.contains("warning: call"), "{ran:#?}");
    sandbox.gpuscope(&["report", "--json", PROFILE]).json()
}

#[test]
fn draws_and_programs_are_ranked_under_their_numbers_in_the_trace() {
    let (sandbox, script) = (sandbox(), scene(WINDOW, "330"));
    let report = profile(&sandbox, &script, &["--frames", "1", "--loop", "3", "--sample-cpu"]);
    assert_whole(&report);
    let (heavy, made) = (call_of(&script, "glDrawElements") + 8, call_of(&script, "glCreateProgram = 20"));
    let mut draws = rows(&report, "draws").to_vec();
    let keys = "name call frame program program_call count pixels";
    assert_eq!(figures(&draws[0], keys), json!(["glDrawElements", heavy, 1, 20, made, 3, 64 * 128]));
    // Nearly all of a frame is that draw. Without flushes llvmpipe would give it a small part.
    let (gpu_ns, frame_ns) = (number(&draws[0]["gpu_ns"]), number(&report["frames"][0]["max_ns"]));
    assert!(gpu_ns <= frame_ns && 3 * gpu_ns > number(&report["frames"][0]["p50_ns"]), "{report:#}");
    assert!(number(&draws[0]["cpu_ns"]) > 0);
    draws.sort_by_key(|draw| number(&draw["call"]));
    assert_eq!(column(&draws, "pixels"), json!([128 * 128, 64 * 128, null]));
    assert_eq!(column(rows(&report, "programs"), "program"), json!([20, 10]));
    assert_eq!(figures(&report["programs"][0], "draws gpu_ns"), json!([1, gpu_ns]));

    // It is an ordinary recording, of the trace's calls and not of our questions to the driver.
    assert_eq!([calls_of(&report, "glDrawElements"), number(&report["frames"][0]["count"])], [3, 3]);
    assert!(rows(&report, "calls").iter().all(|call| !call["name"].as_str().unwrap().starts_with("glGet")));
    let mut modules = rows(&report["cpu"], "functions").iter().filter_map(|function| function["module"].as_str());
    assert!(modules.any(|module| module.contains("swrast") || module.contains("gallium")), "{}", report["cpu"]);

    let text = sandbox.gpuscope(&["report", PROFILE]).succeeded();
    assert!(text.starts_with("gpuscope replay run.scope --frames=1-1 --loop=3\n"), "{text}");
    let first = text.lines().skip_while(|line| !line.starts_with("DRAW")).nth(1).unwrap();
    assert!(first.starts_with(&format!("glDrawElements  20, from call {made}")) && first.ends_with("8,192"), "{text}");
    sandbox
        .gpuscope(&["replay", FILE, "--profile", PROFILE])
        .failed(1, "add --force to replace it, or choose another name with --profile");
    sandbox.gpuscope(&["replay", FILE, "--profile", FILE, "--force"]).failed(2, "would replace the input");
}

/// llvmpipe compiles a shader again at its first draw under an occlusion query.
#[test]
fn the_first_chosen_frame_pays_for_no_compiling_that_our_queries_cause() {
    let [first, second] = ["0", "1"].map(|frame| {
        let sandbox = sandbox().with("MESA_SHADER_CACHE_DISABLE", "true");
        let report = profile(&sandbox, &scene(WINDOW, "330"), &["--frames", frame]);
        number(&rows(&report, "draws").iter().find(|draw| draw["program"] == 20).unwrap()["cpu_ns"])
    });
    assert!(4 * second < first, "{first} ns with compiling, {second} ns after it");
}

#[test]
fn a_loops_first_pass_is_left_out_of_its_means() {
    // The first pass has no scissor yet, and draws 64 pixels.
    let script = format!("{WINDOW}{SWAP}\nglRectf -1 -1 1 1\nglEnable GL_SCISSOR_TEST\nglScissor 0 0 2 2\n{SWAP}");
    let sandbox = sandbox();
    let report = profile(&sandbox, &script, &["--frames", "1", "--loop", "3"]);
    assert_eq!(figures(&report["draws"][0], "count pixels"), json!([3, 4]));
    let draw = |frames| sandbox.gpuscope(&["report", "--json", PROFILE, "--frames", frames]).json()["draws"][0].take();
    assert_eq!(figures(&draw("1"), "count pixels"), json!([1, 64]));
    let [second, third, both] = ["2", "3", "2-3"].map(|frames| number(&draw(frames)["cpu_ns"]));
    assert_eq!(both, (second + third) / 2);
}

#[test]
fn gles_has_times_and_says_that_it_has_no_pixels() {
    let report = profile(&sandbox(), &scene(ES_WINDOW, "300 es"), &["--frames", "1"]);
    assert_eq!(figures(&report["draws"][0], "name pixels"), json!(["glDrawElements", null]));
    assert!(number(&report["draws"][0]["gpu_ns"]) > 0);
    assert!(report["notes"].to_string().contains("cannot count the pixels"), "{report:#}");
}

#[test]
fn primitives_lists_and_the_programs_own_queries_are_kept_apart() {
    let script = format!(
        "{WINDOW}
        glNewList 1 GL_COMPILE\nglRectf -1 -1 0 0\nglEndList
        glBegin GL_QUADS\nglVertex2f -1 -1\nglVertex2f 1 -1\nglVertex2f 1 0\nglVertex2f -1 0\nglEnd
        glBeginQuery GL_SAMPLES_PASSED 1\nglCallList 1\nglEndQuery GL_SAMPLES_PASSED
        glCallList 1\n{SWAP}"
    );
    let mut draws = rows(&profile(&sandbox(), &script, &[]), "draws").to_vec();
    draws.sort_by_key(|draw| number(&draw["call"]));
    let found = Vec::from_iter(draws.iter().map(|draw| figures(draw, "name program pixels")));
    assert_eq!(found, [json!(["glBegin", 0, 32]), json!(["glCallList", 0, null]), json!(["glCallList", 0, 16])]);
}

#[test]
fn impossible_times_are_dropped_with_a_note() {
    let report = profile(&faulty("uptime"), &format!("{WINDOW}glRectf -1 -1 1 1\n{SWAP}"), &[]);
    assert_eq!(figures(&report["draws"][0], "gpu_ns pixels"), json!([null, 64]));
    assert_eq!(notes(&report), ["impossible_times"]);
}
