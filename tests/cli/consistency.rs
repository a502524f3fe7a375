//! What should read the same in every command. The flags themselves are compared in `src/main.rs`.

use crate::findings::script::{self, LARGE};
use crate::support::*;

#[test]
fn stat_and_record_fail_alike_to_start_a_command() {
    let sandbox = Sandbox::new();
    sandbox.write("plain", "");
    for (program, code) in [("nope", 127), ("plain", 127), ("./plain", 126)] {
        let ran = sandbox.gpuscope(&["stat", "--", program]);
        assert_eq!((ran.code, &ran), (Some(code), &sandbox.record(&[program])));
    }
}

#[test]
fn a_direction_is_in_words_and_p_is_a_process() {
    let sandbox = script::record(|script| _ = script.upload(LARGE).wait().second_process().download(LARGE).wait());
    for command in [&["report", FILE][..], &["diff", "--all", FILE, FILE]] {
        let text = sandbox.gpuscope(&[command, &["-p", "200"]].concat()).succeeded();
        assert!(text.contains("\ndevice to host  ") && !text.contains("host to device"), "{text}");
    }
}

#[test]
fn the_cost_of_tracing_is_no_warning() {
    let sandbox = Sandbox::new();
    let recorded = sandbox.gpuscope(&["record", "-o", FILE, "--hash-transfers", "--", program("transfers")]);
    for Ran { stderr, .. } in [recorded, sandbox.gpuscope(&["dump", FILE])] {
        assert!(stderr.contains("gpuscope: note: Hashing") && !stderr.contains("warning"), "{stderr}");
    }
}

#[test]
fn record_names_the_options_that_do_nothing_for_a_running_process() {
    let (sandbox, own) = (Sandbox::new(), std::process::id().to_string());
    let ran = sandbox.gpuscope(&["record", "-p", &own, "--duration", "1ms", "--hash-transfers"]);
    assert!(ran.code == Some(0) && ran.stderr.contains("--hash-transfers has no effect"), "{ran:#?}");
    let ran = sandbox.gpuscope(&["record", "-p", "4194304", "--frames", "3"]);
    assert!(ran.stderr.contains("--frames has no effect") && !ran.stderr.contains("recording until"), "{ran:#?}");
    ran.failed(125, "no process with pid 4194304");
}

#[test]
fn intervals_have_one_heading_over_their_columns_on_a_terminal_alone() {
    let (sandbox, stat) = (Sandbox::new(), format!("'{GPUSCOPE}' stat -I 10 -e cpu-time sleep 0.1"));
    let piped = sandbox.run(&["sh", "-c", &stat]).stderr;
    assert!(piped.contains("cpu-time") && !piped.contains("SECONDS"), "{piped}");
    let text = sandbox.run(&["script", "-qec", &stat, "/dev/null"]).succeeded();
    let [heading, first] = [0, 1].map(|line| text.lines().nth(line).unwrap());
    assert_eq!([heading.find("SCOPE"), heading.find("EVENT")], [first.find("process"), first.find("cpu-time")]);
    assert_eq!(text.matches("SECONDS").count(), 1, "{text}");
}
