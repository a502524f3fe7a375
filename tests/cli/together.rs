//! One recording of OpenCL, OpenGL and NVTX in several processes gives the same figures through every command.

use serde_json::{Value, json};

use crate::export::{ctf, perfetto, reading_back};
use crate::support::*;
use crate::tables::{parquet, query};
use crate::view::Viewer;
use crate::{gl, nvtx};

const FRAMES: u64 = 30;

fn record() -> Sandbox {
    let sandbox = gl::sandbox("softpipe");
    let script = format!(r#""$0" duplicate_transfer faulty & "$1" device & "$2" {FRAMES} cpu=17 ms=400; wait"#);
    let options = ["record", "-o", FILE, "--sample-cpu", "--system", "--hash-transfers", "--", "sh", "-c", &script];
    let programs = [compile("wasteful", "wasteful", &["-g", "-lOpenCL"]), nvtx::phases(), gl::program("hitches")];
    sandbox.gpuscope(&[&options[..], &programs].concat()).succeeded();
    sandbox
}

fn sum(report: &Value, table: &str, key: &str) -> u64 {
    rows(report, table).iter().filter_map(|row| row[key].as_u64()).sum()
}

#[test]
#[ignore = "needs NVTX's headers, the right to sample, and the readers of every export"]
fn every_command_agrees_with_the_report() {
    let sandbox = record();
    let report = sandbox.report();
    assert_eq!(figures(&report, "complete lost_events"), json!([true, 0]));
    assert_eq!(named(rows(&report, "ranges"), "solve")["count"], 3);
    assert_eq!([calls_of(&report, "eglSwapBuffers"), number(&report["frames"][0]["count"])], [FRAMES; 2]);
    assert!(rows(&report, "findings").iter().any(|finding| finding["kind"] == "duplicate_transfer"));
    let hitch = rows(&report["frames"][0], "hitches").iter().find(|hitch| hitch["index"] == 17).unwrap();
    assert_eq!(hitch["evidence"]["function"], "planted_stall");

    let (calls, samples) = (sum(&report, "calls", "count"), number(&report["cpu"]["samples"]));
    let counted = "SELECT (SELECT count(*) FROM calls) calls, (SELECT count(*) FROM samples) samples, \
                   (SELECT count(*) FROM frames) frames, (SELECT sum(duration_ns) FROM work WHERE kind = 'kernel') ns";
    let expected = json!([calls, samples, FRAMES, sum(&report, "kernels", "total_ns")]);
    assert_eq!(figures(&query(&sandbox, counted)[0], "calls samples frames ns"), expected);
    assert_eq!(sandbox.dump("call").len() as u64, calls);

    let viewer = Viewer::start(&sandbox, FILE);
    let shown = viewer.ask("report");
    for table in ["calls", "kernels", "transfers", "ranges"] {
        assert_eq!(column(rows(&shown, table), "total_ns"), column(rows(&report, table), "total_ns"), "{table}");
    }
    assert_eq!(viewer.ask("matches?text=clEnqueueWriteBuffer")["total"], calls_of(&report, "clEnqueueWriteBuffer"));
    assert_eq!(viewer.ask("flame?samples=true")["nodes"][0]["weights"][0], samples as f64);

    let diff = sandbox.gpuscope(&["diff", FILE, FILE, "--json", "--fail-above", "0"]).succeeded();
    let diff: Value = serde_json::from_str(&diff).unwrap();
    assert!(rows(&diff, "changes").iter().all(|row| row["before"] == row["after"] && row["significant"] != true));
    let is_total = |row: &&Value| row["kind"] == "kernel" && row["metric"] == "kernel-time";
    let compared: f64 = rows(&diff, "changes").iter().filter(is_total).filter_map(|row| row["before"].as_f64()).sum();
    assert_eq!(compared, sum(&report, "kernels", "total_ns") as f64);

    for format in ["perfetto", "chrome"] {
        perfetto::assert_agrees(&sandbox, FILE, &[], format, &[]);
    }
    reading_back::assert_same_report(&sandbox, FILE, &[]);
    ctf::assert_agrees(&sandbox, FILE, &[]);
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    parquet::assert_agrees(&sandbox, &[]);
    let folded = sandbox.export(FILE, "folded", "-", &[]).succeeded();
    assert_eq!(
        folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>(),
        samples
    );
    sandbox.export(FILE, "apitrace", "gl.trace", &[]).succeeded();
    assert_eq!(
        sandbox.run(&["apitrace", "dump", "gl.trace"]).succeeded().matches(" eglSwapBuffers(").count() as u64,
        FRAMES
    );
}
