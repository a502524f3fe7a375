//! CTF, as babeltrace2 reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use gpuscope_trace::{Mark, Work, Writer};

use super::made::{BOOT_ID, CLOCK_OFFSET, Made, ODD, PID, START, STEP};
use super::{Totals, add, totals};
use crate::support::{FILE, Sandbox, corpus};

pub struct Event {
    unix_ns: u64,
    name: String,
    /// Those of its contexts too.
    fields: BTreeMap<String, String>,
}

impl Event {
    fn number(&self, field: &str) -> i64 {
        self.fields[field].parse().unwrap()
    }
}

/// Reads lines such as `[1.000000002] name: { a = 1 }, { b = "text" }`.
fn read(sandbox: &Sandbox, traces: &[&str]) -> Vec<Event> {
    let ran = sandbox.run(&[&["babeltrace2", "--clock-seconds", "--no-delta", "--fields=emf"], traces].concat());
    assert_eq!(ran.stderr, "");
    let event = |line: &str| {
        let (time, rest) = line[1..].split_once("] ").unwrap();
        let (name, mut rest) = rest.split_once(": ").unwrap();
        let mut fields = BTreeMap::new();
        while let Some((key, value)) = rest.split_once(" = ") {
            let (text, length) = value_at(value);
            fields.insert(key.rsplit(' ').next().unwrap().into(), text);
            rest = &value[length..];
        }
        Event { unix_ns: time.replace('.', "").parse().unwrap(), name: name.into(), fields }
    };
    ran.succeeded().lines().map(event).collect()
}

/// With its length in the line.
fn value_at(line: &str) -> (String, usize) {
    let Some(quoted) = line.strip_prefix('"') else {
        let length = line.find([',', ' ']).unwrap();
        return (line[..length].into(), length);
    };
    let (mut text, mut characters) = (String::new(), quoted.chars());
    loop {
        text.push(match characters.next().unwrap() {
            '"' => return (text, line.len() - characters.as_str().len()),
            '\\' => match characters.next().unwrap() {
                'n' => '\n',
                'e' => '\x1b',
                other => other,
            },
            other => other,
        });
    }
}

fn all<'a>(events: &'a [Event], name: &'a str) -> impl Iterator<Item = &'a Event> {
    events.iter().filter(move |event| event.name.strip_prefix("gpuscope:") == Some(name))
}

/// By the times of the events that begin and end them. The analysis relies on a lane holding one span at a time.
fn spans(events: &[Event], what: &str, track: &[&str]) -> Totals {
    let (mut open, mut totals) = (BTreeMap::new(), Totals::new());
    for event in events {
        let Some(part) = event.name.strip_prefix(&format!("gpuscope:{what}_")) else { continue };
        if part == "line" {
            continue;
        }
        let track = Vec::from_iter(track.iter().map(|&field| &event.fields[field]));
        match part {
            "end" => {
                let begin: &Event = open.remove(&track).unwrap();
                assert_eq!(begin.number("duration") as u64, event.unix_ns - begin.unix_ns);
                add(&mut totals, &begin.fields["name"], 1, event.unix_ns - begin.unix_ns);
            }
            _ if event.number("duration") == -1 => add(&mut totals, &event.fields["name"], 1, 0),
            _ => assert!(open.insert(track, event).is_none(), "{what}s overlap at {}", event.unix_ns),
        }
    }
    assert!(open.is_empty());
    totals
}

pub fn assert_agrees(sandbox: &Sandbox, input: &str, filter: &[&str]) -> Vec<Event> {
    sandbox.export(input, "ctf", "out", &[filter, &["--force"]].concat()).succeeded();
    let (events, report) = (read(sandbox, &["out"]), sandbox.report_of(input, filter));
    assert_eq!(spans(&events, "kernel", &["device", "queue", "lane"]), totals(&report, "kernels"));
    let sum = |totals: Totals| totals.into_values().fold([0; 2], |sum, one| [sum[0] + one[0], sum[1] + one[1]]);
    assert_eq!(sum(spans(&events, "copy", &["device", "queue", "lane"])), sum(totals(&report, "transfers")));
    let mut calls = Totals::new();
    all(&events, "call_begin")
        .for_each(|call| add(&mut calls, &call.fields["name"], 1, call.number("duration").max(0) as u64));
    assert_eq!(calls, totals(&report, "calls"));
    events
}

#[test]
#[ignore = "needs babeltrace2"]
fn babeltrace_agrees_with_the_report() {
    // Enough for several packets.
    let sandbox = Made { steps: 1000, ..Made::SMALL }.sandbox();
    assert_agrees(&sandbox, FILE, &["--from", "1ms", "--to", "2ms"]);
    assert_agrees(&sandbox, FILE, &["--from", "1h"]);
    let events = assert_agrees(&sandbox, FILE, &[]);
    assert_eq!(spans(&events, "call", &["vpid", "vtid"]), totals(&sandbox.report(), "calls"));
    let first = all(&events, "call_begin").next().unwrap();
    assert_eq!(
        (first.unix_ns, first.number("vpid"), first.number("vtid")),
        (CLOCK_OFFSET + START, PID.into(), PID.into())
    );
    let details: serde_json::Value = serde_json::from_str(&first.fields["details"]).unwrap();
    assert!(first.fields["procname"] == "app" && details["arguments"]["text"][0] == ODD, "{details}");
    let highest = |name| all(&events, name).map(|event| event.number("bytes")).max();
    assert_eq!([highest("bytes_in_flight"), highest("bytes_allocated")], [Some(2000), Some(3 * 4096)]);
    assert_eq!(all(&events, "bytes_in_flight").last().unwrap().number("bytes"), 0);
    let counts =
        ["frame_end", "mark", "sample", "counter", "real_counter", "stall_end", "release", "note", "kernel_line"];
    assert_eq!(counts.map(|name| all(&events, name).count()), [100, 100, 300, 100, 100, 100, 100, 1, 1]);

    let index = fs::read(sandbox.path("out/ust/index/channel0_0.idx")).unwrap();
    let sizes = index[16..].chunks(72).map(|entry| u64::from_be_bytes(entry[8..16].try_into().unwrap()) / 8);
    assert!(
        index.len() > 16 + 72 && sizes.sum::<u64>() == sandbox.path("out/ust/channel0_0").metadata().unwrap().len()
    );
}

#[test]
#[ignore = "needs babeltrace2"]
fn each_host_of_a_job_has_its_trace() {
    let sandbox = Made::SMALL.job();
    assert_agrees(&sandbox, "job", &[]);
    assert_eq!(all(&read(&sandbox, &["out/node2"]), "copy_begin").count(), 200);
    let Some(traces) = corpus("traces") else { return };
    assert_agrees(&sandbox, traces.join("kineto/a100-alexnet").to_str().unwrap(), &[]);
}

#[test]
#[ignore = "needs babeltrace2"]
fn a_long_pause_keeps_its_length() {
    let sandbox = Sandbox::new();
    let mut recording = Writer::new(fs::File::create(sandbox.path(FILE)).unwrap()).unwrap();
    let times = [7, (1 << 32) + 6, (2 << 32) + 6, 1 << 50];
    times.into_iter().for_each(|time| recording.push(&Mark { time: Some(time), ..Default::default() }));
    recording.finish().unwrap();
    sandbox.export(FILE, "ctf", "out", &[]).succeeded();
    assert_eq!(Vec::from_iter(read(&sandbox, &["out"]).iter().map(|event| event.unix_ns)), times);
}

#[test]
#[ignore = "needs babeltrace2"]
fn it_lines_up_with_an_lttng_trace_of_the_same_boot() {
    let Some(lttng) = corpus("traces/ctf/lulesh-openmp") else { return };
    let (sandbox, lttng) = (Made::SMALL.sandbox(), lttng.to_str().unwrap());
    sandbox.export(FILE, "ctf", "out", &[]).succeeded();
    let clock = |trace: &str| {
        let metadata = sandbox.run(&["babeltrace2", "--output-format=ctf-metadata", trace]).succeeded();
        let clock = metadata.split_once("\nclock {").unwrap().1.split_once("};").unwrap().0;
        let settings = clock.lines().filter_map(|line| Some(line.split_once(';')?.0.trim().to_owned()));
        Vec::from_iter(settings)
    };
    assert_eq!(clock("out/ust"), clock(lttng));
    assert!(clock(lttng).contains(&format!("uuid = \"{BOOT_ID}\"")));
    let (ours, merged) = (read(&sandbox, &["out"]), read(&sandbox, &[lttng, "out"]));
    assert!(merged.len() == 26012 + ours.len() && merged.is_sorted_by_key(|event| event.unix_ns));
    let during = |event: &&Event| (START..START + 200 * STEP).contains(&(event.unix_ns - CLOCK_OFFSET));
    assert!(merged.iter().filter(during).any(|event| event.name.starts_with("lttng_pinsight:")));
}

#[test]
#[ignore = "needs babeltrace2 and xmllint"]
fn the_analysis_passes_the_schemas_and_names_only_what_the_trace_has() {
    let sandbox = Made::SMALL.sandbox();
    let mut recording = Writer::new(fs::File::create(sandbox.path("fill.scope")).unwrap()).unwrap();
    recording.push(&Work { start: Some(1), duration: Some(1), ..Default::default() });
    recording.finish().unwrap();
    sandbox.export(FILE, "ctf", "out", &[]).succeeded();
    sandbox.export("fill.scope", "ctf", "other", &[]).succeeded();
    let events = read(&sandbox, &["out", "other"]);
    let values = |path: &str| {
        let found = sandbox.run(&["xmllint", "--nonet", "--xpath", path, "out/analysis.xml"]).succeeded();
        BTreeSet::from_iter(found.split('"').skip(1).step_by(2).map(String::from))
    };
    let handled = values("//eventHandler/@eventName");
    assert!(
        ["kernel_begin", "copy_end", "bytes_in_flight"]
            .iter()
            .all(|name| handled.contains(&format!("gpuscope:{name}")))
    );
    for name in handled {
        let event = events.iter().find(|event| event.name == name).unwrap_or_else(|| panic!("no {name}"));
        let handler = format!("//eventHandler[@eventName='{name}']");
        let scopes = format!("{handler} | //location[@id={handler}//*[@type='location']/@value]");
        for field in values(&format!("({scopes})//*[@type='eventField']/@value")) {
            assert!(event.fields.contains_key(&field), "{name} has no {field}");
        }
    }
    let Some(schema) = corpus("tracecompass/xmlDefinition.xsd") else { return };
    sandbox
        .run(&["xmllint", "--nonet", "--noout", "--schema", schema.to_str().unwrap(), "out/analysis.xml"])
        .succeeded();
}
