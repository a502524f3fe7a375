//! The index's answers, against arithmetic and `report`.

use gpuscope_trace::{Counter, Metric, Queue, Sample, Stack};
use serde_json::{Value, json};

use super::Viewer;
use crate::findings::script::{self, LARGE, MB, US, at};
use crate::support::*;

fn track(viewer: &Viewer, kind: &str) -> Value {
    let outline = viewer.ask("outline");
    let mut tracks = rows(&outline, "groups").iter().flat_map(|group| rows(group, "tracks"));
    tracks.find(|track| track["kind"] == kind).unwrap_or_else(|| panic!("no {kind} in {outline:#}")).clone()
}

/// The labels, and each entry's six figures.
fn draw(viewer: &Viewer, query: &str) -> (Value, Vec<[f32; 6]>) {
    let body = viewer.get(&format!("api/draw?{query}")).body;
    let (length, rest) = body.split_first_chunk().unwrap();
    let (head, floats) = rest.split_at(u32::from_le_bytes(*length) as usize);
    let floats = Vec::from_iter(floats.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)));
    (serde_json::from_slice::<Value>(head).unwrap()["labels"].take(), floats.as_chunks().0.to_vec())
}

#[test]
fn a_viewport_has_an_entry_for_a_pixel_and_loses_no_event() {
    let sandbox = script::record(|script| {
        script.repeat(40_000, |script, turn| script.kernel(if turn == 31_234 { 9 } else { 3 }).think(8));
    });
    let viewer = Viewer::start(&sandbox, FILE);
    let lane = &track(&viewer, "queue")["lane"];
    let (labels, entries) = draw(&viewer, &format!("from=0&to=500000000&shift=20&lanes={lane}"));
    assert_eq!(labels, json!([{"text": "step", "kind": "kernel", "caveat": null}]));
    // 400 ms, in buckets of 2^20 ns.
    assert!((382..=383).contains(&entries.len()), "{}", entries.len());
    let sums = [4, 5].map(|figure| entries.iter().map(|entry| f64::from(entry[figure])).sum::<f64>());
    assert_eq!(sums, [40_000.0, 120_006_000.0]);
    let picked = viewer.ask(&format!("pick?lane={lane}&time=312345000&shift=20&slack=1"));
    assert_eq!(figures(&picked, "start duration"), json!([312_345_000, 9000]));
    assert_eq!(viewer.ask("longest?kind=kernel&name=step"), picked);
    assert_eq!(viewer.get(&format!("api/draw?from=0&to=500000000&shift=10&lanes={lane}")).status, 400);
}

#[test]
fn a_range_that_is_written_last_still_holds_its_calls() {
    let sandbox = script::record(|script| {
        script.range("outer", |script| {
            script.repeat(20, |script, _| {
                script.writer.flush().unwrap();
                script.range("inner", |script| script.call("query", 5)).nested("wait", "inner_wait", 6)
            })
        });
    });
    let viewer = Viewer::start(&sandbox, FILE);
    let texts =
        |lane| column(draw(&viewer, &format!("from=0&to=220000&shift=8&lanes={lane}")).0.as_array().unwrap(), "text");
    assert_eq!([0, 1, 2].map(texts), [json!(["outer"]), json!(["inner", "wait"]), json!(["query", "inner_wait"])]);
    assert_eq!(track(&viewer, "thread")["lanes"], 3);

    let flame = viewer.ask("flame?samples=false&from=0&to=110000");
    let weights =
        rows(&flame, "nodes").iter().skip(2).map(|node| json!([node["text"], node["parent"], node["weights"][0]]));
    let expected =
        json!([["outer", 1, 11e4], ["inner", 2, 5e4], ["query", 3, 5e4], ["wait", 2, 6e4], ["inner_wait", 5, 4e4]]);
    assert_eq!(Value::from_iter(weights), expected);
}

#[test]
fn search_visits_each_match_once_in_both_directions() {
    let sandbox = script::record(|script| {
        let twice = |script: &mut script::Script| {
            script.repeat(6, |script, _| script.launch("Needle", 1).launch("hay", 1).call("query", 0).call("query", 0));
        };
        twice(script);
        twice(script.second_process());
    });
    let viewer = Viewer::start(&sandbox, FILE);
    for (text, total) in [("neeD", 12), ("query", 24), ("l", 36)] {
        assert_eq!(viewer.ask(&format!("matches?text={text}"))["total"], total);
        let tour = |back: bool| {
            let first = viewer.ask(&format!("next?text={text}&back={back}"));
            let next =
                |one: &Value| Some(viewer.ask(&format!("next?text={text}&back={back}&id={}", one["id"].as_str()?)));
            let mut all = Vec::from_iter(std::iter::successors(Some(first), next).take(total + 1));
            assert_eq!(all.pop().as_ref(), all.first(), "it should come round");
            all
        };
        let (mut forth, back) = (tour(false), tour(true));
        assert!(forth.is_sorted_by_key(|one| (number(&one["start"]), number(&one["lane"]))));
        assert!(forth.iter().eq(back.iter().rev()));
        forth.dedup();
        assert_eq!(forth.len(), total);
    }
    assert_eq!(viewer.ask("next?text=absent"), Value::Null);
}

#[test]
fn movement_adds_up_to_the_reports_figures() {
    let sandbox = script::record(|script| {
        script.repeat(30, |script, turn| {
            script.on_queue(0).kernel(40 + turn * 3).on_queue(2).upload(LARGE).wait().download(LARGE).wait()
        });
    });
    let viewer = Viewer::start(&sandbox, FILE);
    for (query, filter) in [("", &[][..]), ("&from=1050000&to=4321000", &["--from", "1050us", "--to", "4321us"])] {
        let (movement, report) = (viewer.ask(&format!("movement?columns=37{query}")), sandbox.report_with(filter));
        let sum = |list: &Value| {
            list.as_array().unwrap().iter().map(|figure| figure.as_f64().unwrap()).sum::<f64>().round() as u64
        };
        let device = &movement["devices"][0];
        for key in ["busy", "compute", "copy", "exposed_copy"] {
            assert_eq!(
                sum(&device["columns"][key]),
                number(&report["devices"][0][format!("{key}_ns")]),
                "{key}{query}"
            );
        }
        for transfer in rows(&report, "transfers") {
            let size = rows(device, "sizes").iter().find(|size| size["direction"] == transfer["direction"]).unwrap();
            assert_eq!(figures(&size["copies"], "count bytes total_ns"), figures(transfer, "count bytes total_ns"));
        }
        assert!(!query.is_empty() || sum(&device["bytes"]["host_to_device"]) == 30 * MB);
    }
}

#[test]
fn samples_become_a_stack_over_time_and_counters_keep_their_extremes() {
    let sandbox = script::record(|script| {
        let [first, second] = [(10, "first"), (20, "second")]
            .map(|(id, leaf)| script.stack(id, &[("_start", None), ("main", None), (leaf, None)]));
        script.writer.define(&Metric { name: Sample::CPU_TIME.into(), ..Metric::default() });
        for (us, stack) in [(100, first), (200, first), (300, second), (1000, second)] {
            script.writer.push(&Sample {
                time: at(us),
                stack,
                weight: Some(100 * US),
                metric: Some(0),
                ..Sample::default()
            });
        }
        script.writer.define(&Metric { id: 1, name: "level".into(), ..Metric::default() });
        for us in 0..10_000 {
            let real =
                Some([(4321, 99.5), (4322, -7.25)].iter().find(|(its, _)| *its == us).map_or(1.0, |peak| peak.1));
            script.writer.push(&Counter { metric: 1, time: at(us), real, ..Counter::default() });
        }
        script.with_memory(1, 300, |script| script.with_memory(2, 50, |script| script.think(100)));
    });
    let viewer = Viewer::start(&sandbox, FILE);
    let lane = |depth: u64| {
        let lane = number(&track(&viewer, "samples")["lane"]) + depth;
        let (labels, entries) = draw(&viewer, &format!("from=0&to=2000000&shift=10&lanes={lane}"));
        let us = |place: f32| (place * 1.024).round() as u64;
        Value::from_iter(
            entries.iter().map(|entry| json!([labels[entry[2] as usize]["text"], us(entry[0]), us(entry[1])])),
        )
    };
    assert_eq!(lane(1), json!([["main", 0, 300], ["main", 900, 1000]]));
    assert_eq!(
        [lane(0), lane(2)],
        [(); 2].map(|()| json!([["first", 0, 200], ["second", 200, 300], ["second", 900, 1000]]))
    );

    let outline = viewer.ask("outline");
    let [memory, level] = [0, 1].map(|group| rows(&outline["groups"][group], "tracks").last().unwrap()["id"].clone());
    let values = |track: &Value, span| {
        Vec::from_iter(draw(&viewer, &format!("{span}&counters={track}")).1.iter().map(|it| [it[2], it[3], it[4]]))
    };
    assert_eq!(values(&memory, "from=0&to=2000000&shift=10"), [300.0, 350.0, 300.0, 0.0].map(|bytes| [bytes; 3]));
    assert_eq!(values(&level, "from=0&to=10000000&shift=40"), [[-7.25, 99.5, 1.0]]);
    assert_eq!(values(&level, "from=4321200&to=4321800&shift=0"), [[99.5; 3]]);
}

#[test]
fn search_names_the_labels_that_leave_out_the_match() {
    let sandbox = script::record(|script| {
        script.launch("void scale<float>(Needle*, int)", 1).launch("needle", 1);
    });
    let matches = Viewer::start(&sandbox, FILE).ask("matches?text=needle");
    assert_eq!((&matches["total"], rows(&matches, "unseen").len()), (&json!(2), 1));
    assert!(matches["unseen"][0].as_str().unwrap().starts_with("scale"), "{matches}");
}

#[test]
fn queues_are_in_the_order_of_their_numbers() {
    let sandbox = script::record(|script| {
        for (id, name) in [(0, "stream 23"), (2, "stream 7")] {
            script.writer.define(&Queue { id, process: Some(0), name: Some(name.into()), ..Queue::default() });
            script.on_queue(id).kernel(10);
        }
    });
    let outline = Viewer::start(&sandbox, FILE).ask("outline");
    let tracks = rows(&outline, "groups").iter().flat_map(|group| rows(group, "tracks"));
    let queues = tracks.filter(|track| track["kind"] == "queue").map(|track| track["name"].clone());
    assert_eq!(Value::from_iter(queues), json!(["stream 7", "stream 23"]));
}

#[test]
fn numbered_steps_are_one_box_of_the_flame_graph_which_leads_to_the_longest() {
    let sandbox = script::record(|script| {
        for (name, us) in [("Step#1", 10), ("Step#2", 30), ("Step#last", 50)] {
            script.range(name, |script| script.call("query", us));
        }
    });
    let viewer = Viewer::start(&sandbox, FILE);
    let flame = viewer.ask("flame?samples=false");
    let boxes = rows(&flame, "nodes").iter().skip(2).map(|node| json!([node["text"], node["weights"][0]]));
    assert_eq!(Value::from_iter(boxes), json!([["Step#N", 4e4], ["query", 4e4], ["Step#last", 5e4], ["query", 5e4]]));
    assert_eq!(figures(&viewer.ask("longest?kind=range&name=Step%23N"), "start duration"), json!([10_000, 30_000]));
}

#[test]
fn a_copy_behind_a_collective_is_not_hidden_by_compute() {
    let sandbox = script::record(|script| {
        for (kernel, us) in [("step", 32), ("ncclKernel_AllReduce", 52)] {
            // The copy starts 2 µs after the kernel, and lasts 100.
            script.on_queue(0).launch(kernel, us).on_queue(2).upload(LARGE).wait();
        }
    });
    let columns = &Viewer::start(&sandbox, FILE).ask("movement?columns=1")["devices"][0]["columns"];
    assert_eq!(figures(columns, "copy copy_with_compute exposed_copy"), json!([[200 * US], [30 * US], [120 * US]]));
}

#[test]
fn the_nameless_start_of_a_stripped_program_takes_no_lane() {
    let sandbox = script::record(|script| {
        let stack = script.stack(10, &[("_start", None), ("__libc_start_main", None), ("main", None), ("leaf", None)]);
        // No symbol has this offset.
        script.writer.define(&Stack { id: 10, caller: None, module: Some(0), offset: 999 });
        script.writer.push(&Sample { time: at(2000), stack, ..Sample::default() });
        script.think(3000);
    });
    // The running function, then `main` and `leaf`.
    assert_eq!(track(&Viewer::start(&sandbox, FILE), "samples")["lanes"], 3);
}
