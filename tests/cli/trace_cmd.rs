//! trace-cmd's files as INPUT: a real capture here, and files of our own making in `layouts`.

mod layouts;
mod made;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::support::{FILE, Sandbox, column, corpus, figures, notes, number, rows};

const COUNTS: &str = "with 53507 events: sched_switch 43806, print 6027, dma_fence_signaled 1976, amdgpu_cs_ioctl 755, \
                      amdgpu_sched_run_job 693, drm_vblank_event 247, amdgpu_ttm_bo_move 2, amdgpu_vm_flush 1.";
/// Where the capture has the option that trace-cmd refuses.
const ODD_OPTION: usize = 5_943_649;

/// The amdgpu capture as it is published, and the `trace.dat` in it.
fn capture() -> Option<(Vec<u8>, Vec<u8>)> {
    let zip = fs::read(corpus("traces/trace-cmd/amdgpu_trace.zip")?).unwrap();
    let (data, mut dat) = (30 + usize::from(zip[26]) + usize::from(zip[28]), Vec::new());
    flate2::read::DeflateDecoder::new(&zip[data..]).read_to_end(&mut dat).unwrap();
    Some((zip, dat))
}

/// The name says `.scope`, and only the content counts.
fn holding(bytes: &[u8]) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path(FILE), bytes).unwrap();
    sandbox
}

#[track_caller]
fn note<'a>(report: &'a Value, kind: &str) -> &'a str {
    let note = rows(report, "notes").iter().find(|note| note["kind"] == kind);
    note.unwrap_or_else(|| panic!("no {kind} in {report:#}"))["message"].as_str().unwrap()
}

/// The time and the words of each event that trace-cmd prints, from the event's name on.
fn printed(sandbox: &Sandbox) -> Vec<(u64, Vec<String>)> {
    let text = sandbox.run(&["trace-cmd", "report", "-t", FILE]).succeeded();
    let event = |line: &str| {
        let mut words = line.split_once("] ")?.1.split_whitespace().map(|word| word.trim_end_matches([':', ',']));
        Some((words.next()?.replace('.', "").parse().ok()?, words.map(String::from).collect()))
    };
    text.lines().filter_map(event).collect()
}

#[test]
fn the_real_capture_gives_its_listed_counts() {
    let Some((zip, _)) = capture() else { return };
    let sandbox = holding(&zip);
    let report = sandbox.report();
    assert!(note(&report, "imported").ends_with(COUNTS) && report["complete"] == true, "{report:#}");
    // The two threads that submit are 25155 and 1150.
    assert_eq!(column(rows(&report, "processes"), "pid"), json!([25118, 1128]));
    let work = sandbox.dump("work");
    let with = |key: &str| work.iter().filter(|job| !job[key].is_null()).count();
    assert_eq!([with("queued_ns"), with("pid"), with("submitted_ns")], [755, 755, 693]);

    let converted = gpuscope_formats::import(&sandbox.path(FILE)).unwrap().unwrap();
    let reader = gpuscope_trace::Reader::from_file(converted).unwrap();
    assert_eq!(reader.blocks_of::<gpuscope_trace::Mark>().map(|block| block.rows).sum::<u32>(), 247);
    assert_eq!(sandbox.files(), [FILE]);
}

#[test]
#[ignore = "needs trace-cmd; scripts/test runs it"]
fn the_real_captures_jobs_have_the_times_that_trace_cmd_prints() {
    let Some((_, mut dat)) = capture() else { return };
    let work = holding(&dat).dump("work");
    dat[ODD_OPTION] = 0x7f;
    let events = printed(&holding(&dat));

    // By context and seqno: queued, handed over, started and done.
    let mut jobs = BTreeMap::<[u64; 2], [Option<u64>; 4]>::new();
    let mut last_ends = BTreeMap::new();
    for (time, words) in events.iter().map(|(time, words)| (time - events[0].0, words)) {
        let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key)).unwrap();
        let fence = || ["context=", "seqno="].map(|key| value(key).parse().unwrap());
        match words[0].as_str() {
            "amdgpu_cs_ioctl" => jobs.entry(fence()).or_default()[0] = Some(time),
            "amdgpu_sched_run_job" => jobs.entry(fence()).or_default()[1] = Some(time),
            "dma_fence_signaled" if jobs.contains_key(&fence()) => {
                let [queued, submitted, start, end] = jobs.get_mut(&fence()).unwrap();
                (*start, *end) = (submitted.or(*queued).max(last_ends.insert(value("timeline="), time)), Some(time));
            }
            _ => {}
        }
    }
    assert_eq!((work.len(), jobs.values().filter(|job| job[3].is_some()).count()), (jobs.len(), 641));
    for job in work {
        let [queued, submitted, start, end] = jobs[&["context", "seqno"].map(|key| number(&job["attributes"][key]))];
        let expected = json!([queued, submitted, start, end.zip(start).map(|(end, start)| end - start)]);
        assert_eq!(figures(&job, "queued_ns submitted_ns start_ns duration_ns"), expected);
    }
}

#[test]
#[ignore = "needs trace-cmd; scripts/test runs it"]
fn version_7_gives_the_same_even_when_it_is_cut() {
    let Some((_, mut dat)) = capture() else { return };
    dat[ODD_OPTION] = 0x7f;
    let sandbox = holding(&dat);
    let expected = sandbox.dump("work");
    for compression in ["none", "zstd"] {
        let convert = format!("trace-cmd convert -i {FILE} -o new --file-version 7 --compression {compression}");
        sandbox.run(&convert.split(' ').collect::<Vec<_>>()).succeeded();
        let new = fs::read(sandbox.path("new")).unwrap();
        // The list of the CPUs is in the last 300 bytes, which hold no event.
        for (bytes, is_complete) in [(&new[..], true), (&new[..new.len() - 200], false)] {
            let converted = holding(bytes);
            let report = converted.report();
            assert!(note(&report, "imported").ends_with(COUNTS) && report["complete"] == is_complete, "{report:#}");
            assert!(converted.dump("work") == expected, "{compression}");
        }
        let report = holding(&new[..new.len() - 50_000]).report();
        assert!(notes(&report).starts_with(&["cut_short", "imported"]) && report["lost_events"] == 0, "{report:#}");
    }
}
