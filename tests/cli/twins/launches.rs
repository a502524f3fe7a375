use super::*;

fn launcher() -> &'static str {
    test_program("launches")
}

#[test]
fn kernels_keep_their_arguments_however_they_were_made() {
    let sandbox = Sandbox::new();
    // 1, plus the index of its mirror image in a group of 16, 1110, and its own index when it is mirrored back.
    assert_eq!(same_instrumented(&sandbox, &[launcher(), "kernels"]), "kernels: 1126 1222\n");
    assert_all_counted(&sandbox, 6);
    assert_eq!([2, 7].map(|line| executions(&sandbox, "program-1.cl", line)), [4 * ITEMS, 2 * ITEMS]);

    assert_eq!(same_instrumented(&sandbox, &[launcher(), "arguments"]), "shared: 27\nclone: 2 1\n");
    assert_all_counted(&sandbox, 3);
    assert_eq!(executions(&sandbox, "program-1.cl", 2), 2 * ITEMS + 1);
}

#[test]
fn kernel_and_launches_choose_what_is_instrumented() {
    let sandbox = Sandbox::new();
    let chosen = |options: &[&str]| {
        let printed = record(&sandbox, &[COUNTS, options].concat(), &[launcher(), "kernels"]).succeeded();
        assert_eq!(printed, "kernels: 1126 1222\n");
        let sql = "SELECT timing, (SELECT value FROM kernel_lines k WHERE k.work = w.id AND k.name = 'launch_number') \
                   FROM work w WHERE kind = 'kernel' ORDER BY call";
        let launches: Vec<(String, Option<usize>)> = serde_json::from_value(query(&sandbox, sql)).unwrap();
        let numbers = launches.into_iter().enumerate().filter_map(|(index, (timing, number))| {
            assert_eq!((&*timing, number), number.map_or(("device", None), |_| ("instrumented", Some(index))));
            number
        });
        numbers.collect::<Vec<_>>()
    };
    assert_eq!(chosen(&["--launches", "0,2-3,5-"]), [0, 2, 3, 5]);
    assert_eq!(chosen(&["--kernel", "rr"]), [1, 5]);
    assert_eq!(chosen(&["--kernel", "^(rr|add)$", "--launches", "1-3"]), [2, 3]);
    assert_eq!(complaints(&sandbox), [""; 0]);
    assert_eq!(chosen(&["--kernel", "^rr"]), [0; 0]);
    assert_eq!(notes(&sandbox.report()), ["nothing_instrumented"]);
}

#[test]
fn no_order_is_added_to_queues_or_threads() {
    let sandbox = Sandbox::new();
    assert_eq!(same_instrumented(&sandbox, &["timeout", "60", launcher(), "unordered"]), "unordered: 1 1\n");
    assert_all_counted(&sandbox, 2);
    let printed = same_instrumented(&sandbox, &[launcher(), "threads"]);
    assert_eq!(printed, "thread: 50\nthread: 100\nthread: 150\nthread: 200\n");
    assert_all_counted(&sandbox, 200);
    assert_eq!(executions(&sandbox, "program-1.cl", 2), 200 * ITEMS);
}

#[test]
fn a_command_buffer_runs_the_kernel_as_it_was() {
    let sandbox = Sandbox::new();
    assert_eq!(same_instrumented(&sandbox, &[launcher(), "command-buffer"]), "command buffer: 2 2\n");
    assert_eq!(tally(&sandbox), [1; 3]);
    let [note] = &complaints(&sandbox)[..] else { panic!() };
    assert!(note.starts_with("The kernel add ran as it was, because it is in a command buffer"), "{note}");
}

#[test]
fn counts_arrive_when_the_program_ends_with_its_last_launch() {
    let sandbox = Sandbox::new();
    for ending in ["finish", "event"] {
        record(&sandbox, COUNTS, &[launcher(), "20", "64", ending]).succeeded();
        assert_all_counted(&sandbox, 20);
    }
}

#[test]
fn a_short_kernel_is_sampled_once_it_has_run_a_lot_unless_the_user_decides() {
    const LARGE: u64 = 1 << 20;
    let sandbox = Sandbox::new();
    let shares = |options: &[&str]| {
        record(&sandbox, &[COUNTS, options].concat(), &[launcher(), "3", &LARGE.to_string(), "finish"]).succeeded();
        let sql = "SELECT value, sampled_share FROM kernel_lines WHERE name = 'executions' AND line = 2 ORDER BY work";
        let rows: Vec<(u64, Option<f64>)> = serde_json::from_value(query(&sandbox, sql)).unwrap();
        assert!(rows.iter().all(|row| row.0 == LARGE), "{rows:?}");
        Vec::from_iter(rows.into_iter().map(|row| row.1.map(|share| share.recip().round() as u32)))
    };
    assert_eq!(shares(&[]), [None, None, Some(64)]);
    assert_eq!(shares(&["--sample-groups", "1"]), [None; 3]);
    assert_eq!(shares(&["--sample-groups", "10"]), [Some(10); 3]);
}

#[test]
#[ignore = "takes seconds; scripts/test runs it"]
fn a_hundred_thousand_launches_take_little_memory_and_room() {
    let sandbox = Sandbox::new();
    let peak_kib =
        |count| record(&sandbox, COUNTS, &[launcher(), count, "64", "finish"]).succeeded().trim().parse::<u64>();
    let (few, many) = (peak_kib("1").unwrap(), peak_kib("100000").unwrap());
    assert_all_counted(&sandbox, 100_000);
    assert_eq!(executions(&sandbox, "program-1.cl", 2), 100_000 * ITEMS);
    let bytes = sandbox.path(FILE).metadata().unwrap().len();
    assert!(many < few + (200 << 10) && bytes < 100_000 * 60, "{few} KiB, {many} KiB, {bytes} bytes");
}

/// Its counters are more than the probe lets wait, and the device cannot start before the last launch.
#[test]
#[ignore = "takes seconds; scripts/test runs it"]
fn a_device_that_waits_for_the_program_is_not_waited_for() {
    let sandbox = Sandbox::new();
    record(&sandbox, COUNTS, &["timeout", "60", launcher(), "8000", "16384", "gate"]).succeeded();
    assert_all_counted(&sandbox, 8000);
}

#[test]
#[ignore = "needs Mesa's OpenCL; scripts/test runs it"]
fn rusticl_counts_and_clover_is_left_alone() {
    let driver = |name| Sandbox::new().with("OCL_ICD_VENDORS", &format!("/etc/OpenCL/vendors/{name}.icd"));
    let rusticl = driver("rusticl").with("RUSTICL_ENABLE", "llvmpipe").with("LP_CL", "1");
    assert_eq!(same_instrumented(&rusticl, &[launcher(), "kernels"]), "kernels: 1126 1222\n");
    assert_eq!((tally(&rusticl), executions(&rusticl, "program-1.cl", 2)), ([6; 3], json!(4 * ITEMS)));

    let clover = driver("mesa").with("LP_CL", "1");
    record(&clover, COUNTS, &[launcher(), "2", "64", "finish"]).succeeded();
    assert_eq!(tally(&clover), [2, 0, 0]);
    assert!(complaints(&clover).concat().contains("in 2 launches, because Mesa's Clover"));
}
