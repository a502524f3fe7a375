//! Work that is seen through OpenMP and through the API below it.

use gpuscope_trace::{Allocation, Direction, Timing, Work};
use serde_json::json;

use super::*;

fn over_opencl() -> &'static str {
    compile("openmp/over_opencl", "openmp-over-opencl", &["-g", "-lOpenCL", "-ldl", OMPT_HEADER])
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn work_that_two_apis_show_counts_once() {
    let sandbox = Sandbox::new();
    sandbox.record(&[over_opencl()]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!((column(rows(&report, "kernels"), "name"), launches(&report)), (json!(["increment"]), [3; 2]));
    for transfer in rows(&report, "transfers") {
        assert_eq!(figures(transfer, "count host_timed_count bytes"), json!([3, 0, 3 * 4096]));
    }
    assert_eq!(column(rows(&report, "devices"), "host_timed"), json!([false]));
    // The set-up's buffer, and the pool's.
    assert_eq!(table::<Allocation>(&sandbox).len(), 2);
    for (name, timed) in [("ompt_target_data_transfer_to_device", 0), ("clEnqueueWriteBuffer", 3)] {
        assert_eq!(figures(named(rows(&report, "calls"), name), "count timed_count"), json!([3, timed]));
    }

    let (outer, inner): (Vec<_>, Vec<_>) =
        sandbox.dump("work").into_iter().partition(|work| work["layer"] == "runtime");
    assert_eq!((outer.len(), column(&inner, "parent")), (9, column(&outer, "id")));
    assert_eq!(column(&inner, "kind"), column(&outer, "kind"));
    let calls = sandbox.dump("call");
    assert_eq!(named(&calls, "clEnqueueWriteBuffer")["site"]["line"], line_of("over_opencl", "REGION"));
}

#[test]
#[ignore = "needs clang-19 and its OpenMP"]
fn alone_openmp_counts_and_a_read_in_flight_is_hashed_when_it_has_arrived() {
    let sandbox = Sandbox::new();
    sandbox.record_with(&["--api", "openmp", "--hash-transfers"], &[over_opencl()]).succeeded();
    assert_eq!((launches(&sandbox.report()), table::<Allocation>(&sandbox).len()), ([3; 2], 3));
    let mut work = table::<Work>(&sandbox);
    work.sort_by_key(|work| work.id);
    assert!(work.iter().all(|work| work.timing == Some(Timing::HOST)));
    let hashes =
        |direction| Vec::from_iter(work.iter().filter(|it| it.direction == Some(direction)).map(|it| it.hash.unwrap()));
    let (sent, fetched) = (hashes(Direction::HOST_TO_DEVICE), hashes(Direction::DEVICE_TO_HOST));
    assert!(sent[1..] == fetched[..2] && sent[0] != fetched[0], "{sent:?} {fetched:?}");
}
