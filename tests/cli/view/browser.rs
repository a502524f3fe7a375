//! Makes the recordings that the scripts in `tests/browser` look at.

use gpuscope_trace::{Counter, Metric, Note, Timing, WorkKind};
use serde_json::json;

use super::Viewer;
use crate::findings::script::{self, LARGE, at};
use crate::ranks::stragglers::write_job;
use crate::support::*;
use crate::{gl, opencl_c};

fn browse(sandbox: &Sandbox, input: &str, script: &str) {
    let modules =
        std::env::var("GPUSCOPE_TEST_NODE").expect("GPUSCOPE_TEST_NODE should be set; scripts/test does that");
    let (viewer, script) = (Viewer::spawn(sandbox, &["--no-open", input]), source(&format!("browser/{script}.js")));
    let mut node = sandbox.command(&["node", script.to_str().unwrap(), &viewer.url, GPUSCOPE, input]);
    let ran =
        node.env("NODE_PATH", modules).env("HOME", sandbox.path("")).env_remove("XDG_CACHE_HOME").output().unwrap();
    assert!(ran.status.success() && ran.stdout.ends_with(b"passed\n"), "{}", String::from_utf8_lossy(&ran.stderr));
}

#[test]
#[ignore = "needs Chromium"]
fn an_opencl_recording_is_zoomed_searched_and_followed() {
    let (sandbox, program) = (Sandbox::new(), compile("wasteful", "wasteful", &["-g", "-lOpenCL"]));
    sandbox.record(&[program, "duplicate_transfer", "faulty"]).succeeded();
    browse(&sandbox, FILE, "opencl");
}

#[test]
#[ignore = "needs Chromium"]
fn an_instrumented_kernel_shows_its_source_as_a_heat_map() {
    let sandbox = Sandbox::new();
    let source = "kernel void sum(global int *out, global int *a) {\n    \
                  int n = get_global_id(0), all = 0; // <b id=planted>\n    for (int i = 0; i < n; i++)\n        \
                  all += a[i] * a[i] + 3;\n    out[n] = all;\n}\n";
    sandbox.write("sum.cl", source);
    let options = ["record", "-o", FILE, "--instrument", "counts,memory", "--launches", "0-1", "--"];
    sandbox.gpuscope(&[&options[..], &[opencl_c::runner(), "sum.cl", ""], &["sum:64:16"; 3]].concat()).succeeded();
    browse(&sandbox, FILE, "source");
}

#[test]
#[ignore = "needs Chromium, Mesa, and the right to sample"]
fn the_slow_frame_of_an_opengl_recording_shows_its_function() {
    let (sandbox, program) = (gl::sandbox("softpipe"), gl::program("hitches"));
    sandbox.gpuscope(&["record", "-o", FILE, "--sample-cpu", "--", program, "60", "cpu=41", "ms=400"]).succeeded();
    browse(&sandbox, FILE, "frames");
}

#[test]
#[ignore = "needs Chromium"]
fn two_ranks_of_pytorch_show_the_reports_figures() {
    let Some(folder) = corpus("traces/kineto/two-ranks") else { return };
    browse(&Sandbox::new(), folder.to_str().unwrap(), "ranks");
}

#[test]
#[ignore = "needs Chromium"]
fn ranks_with_one_pid_stay_apart_over_a_slow_link() {
    let sandbox = Sandbox::new();
    for rank in 0..2 {
        let (mut events, mut now) = (Vec::new(), 1_000_000);
        for step in 1..=12 {
            let mut add = |category: &str, name: &str, after: u64, us: u64| {
                let (pid, args) =
                    (if category == "kernel" { 0 } else { 7 }, json!({"correlation": step, "device": 0, "stream": 7}));
                events.push(json!({"ph": "X", "cat": category, "name": name, "ts": now + after, "dur": us, "pid": pid, "tid": 7, "args": args}));
            };
            let delay = if (rank, step) == (1, 7) { 30_000 } else { 0 };
            add("user_annotation", &format!("ProfilerStep#{step}"), 0, 10_000 + delay);
            add("cpu_op", "constant", 10, 8000);
            add("cpu_op", "culprit", 8100, 500 + delay);
            add("cuda_runtime", "cudaLaunchKernel", 20, 10);
            add("kernel", "gemm", 50, 9000 - rank * 4000);
            now += 10_000 + delay;
        }
        let trace =
            json!({"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events});
        sandbox.write(&format!("job/{rank}.json"), trace.to_string());
    }
    browse(&sandbox, "job", "slow_link");
}

#[test]
#[ignore = "needs Chromium"]
fn a_straggler_among_64_ranks_stands_out_in_three_dimensions() {
    let job = write_job(64, true, |rank, step| {
        let computed = step * 100 + if rank == 37 { 90 } else { 55 + (u64::from(rank) * 7 + step) % 4 };
        vec![(WorkKind::KERNEL, step * 100, computed), (WorkKind::COMMUNICATION, computed, step * 100 + 99)]
    });
    browse(&job, ".", "straggler");
}

#[test]
#[ignore = "needs Chromium"]
fn a_lone_kernel_shows_and_names_stay_text() {
    const HTML: &str = "<img src=x onerror=alert(1)></script><b id=planted>&amp;";
    const HALF_HOUR: u64 = 1_800_000_000;
    let sandbox = script::record(|script| {
        script.writer.define(&Note {
            kind: "lost".into(),
            message: HTML.into(),
            lost_events: Some(3),
            ..Note::default()
        });
        script.writer.define(&Metric { name: HTML.into(), unit: Some("watts".into()), ..Metric::default() });
        for (us, real) in [(0, Some(75.5)), (HALF_HOUR, Some(20.0))] {
            script.writer.push(&Counter { time: at(us), real, ..Counter::default() });
        }
        script.on_queue(2).repeat(20, |script, _| script.upload(LARGE).wait().think(5000).kernel(10).wait());
        script.think(HALF_HOUR).on_queue(0).launch(HTML, 1).think(HALF_HOUR);
        script.template.timing = Some(Timing::ESTIMATED);
        script.on_queue(2).kernel(10).wait();
    });
    browse(&sandbox, FILE, "lone");
}

#[test]
#[ignore = "needs Chromium"]
fn loading_emptiness_and_a_lost_server_are_told() {
    browse(&script::record(|_| {}), FILE, "states");
}
