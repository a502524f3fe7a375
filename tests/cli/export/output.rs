//! An export is there whole or not at all, and harms nothing.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::made::Made;
use crate::support::{FILE, GPUSCOPE, Sandbox};

const FORMATS: [&str; 5] = ["perfetto", "chrome", "ctf", "folded", "scope"];

fn read(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fs::read(sandbox.path(name)).unwrap()
}

#[test]
fn an_export_is_private_and_replaced_only_by_force() {
    let sandbox = Made::SMALL.sandbox();
    for format in FORMATS {
        let output = format!("new/{format}");
        sandbox.export(FILE, format, &output, &[]).succeeded();
        sandbox.export(FILE, format, &output, &[]).failed(1, "add --force");
        sandbox.export(FILE, format, &output, &["--force"]).succeeded();
    }
    let mode = |name| fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["new/chrome", "new/ctf", "new/ctf/ust/metadata"].map(mode), [0o600, 0o700, 0o600]);
    assert_eq!(fs::read_dir(sandbox.path("new")).unwrap().count(), FORMATS.len());
}

#[test]
fn no_name_of_the_input_is_written_to() {
    let sandbox = Made::SMALL.job();
    Made::SMALL.write(&sandbox, FILE);
    let before = read(&sandbox, FILE);
    symlink(FILE, sandbox.path("soft")).unwrap();
    symlink(".", sandbox.path("here")).unwrap();
    fs::hard_link(sandbox.path(FILE), sandbox.path("hard")).unwrap();
    for output in [FILE, "soft", "hard", "here/run.scope", "job/../run.scope"] {
        sandbox.export(FILE, "scope", output, &["--force"]).failed(1, "it is the input");
    }
    sandbox.export(FILE, "scope", "new/../run.scope", &["--force"]).failed(1, "cannot write");
    assert!(!sandbox.path("new").exists());
    sandbox.export("job", "scope", "job/1.scope", &["--force"]).failed(1, "it is the input");
    sandbox.export("job", "chrome", "here/job/all.json", &["--force"]).failed(1, "taken for one of its traces");
    sandbox.export("job", "perfetto", "job/all.pftrace", &[]).succeeded();
    sandbox.gpuscope(&["export", "--format=scope", "--force", "-o", FILE]).failed(1, "it is the input");
    sandbox
        .run(&["sh", "-c", "\"$0\" export $1 --format chrome -o - >> $1", GPUSCOPE, FILE])
        .failed(1, "it is the input");
    assert_eq!(read(&sandbox, FILE), before);
}

#[test]
fn force_deletes_only_what_an_export_wrote() {
    let sandbox = Made::SMALL.sandbox();
    sandbox.write("work/thesis.tex", "mine");
    sandbox.export(FILE, "ctf", "work", &["--force"]).failed(1, "it holds thesis.tex");
    sandbox.export(FILE, "chrome", "work", &["--force"]).failed(1, "it is a folder");
    sandbox.export(FILE, "ctf", "work/thesis.tex", &["--force"]).failed(1, "it is not a folder");
    sandbox.export(FILE, "ctf", ".", &["--force"]).failed(1, "lies in it");
    sandbox.export(FILE, "ctf", "-", &[]).failed(1, "it is not a folder");
    assert_eq!(read(&sandbox, "work/thesis.tex"), b"mine");

    fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.export(FILE, "ctf", "out/", &[]).succeeded();
    fs::copy(sandbox.path(FILE), sandbox.path("out/ust/kept.scope")).unwrap();
    symlink("out/ust/kept.scope", sandbox.path("link")).unwrap();
    sandbox.export("link", "ctf", "out", &["--force"]).failed(1, "the input link lies in it");
    sandbox.export(FILE, "ctf", "out", &["--force"]).failed(1, "it holds ust/kept.scope");
    assert_eq!(read(&sandbox, "link"), read(&sandbox, FILE));
}

#[test]
fn a_link_stays_and_what_it_points_at_is_replaced() {
    let sandbox = Made::SMALL.sandbox();
    symlink("target", sandbox.path("link")).unwrap();
    sandbox.export(FILE, "chrome", "link", &["--force"]).failed(1, "does not exist");
    sandbox.write("target", "old");
    sandbox.export(FILE, "chrome", "link", &["--force"]).succeeded();
    assert!(sandbox.path("link").is_symlink() && read(&sandbox, "target").starts_with(b"{\"gpuscope\""));
}

#[test]
fn a_failed_export_leaves_what_was_there() {
    let sandbox = Made::SMALL.sandbox();
    sandbox.write("old", "old");
    sandbox.export(FILE, "ctf", "old.ctf", &[]).succeeded();
    fs::create_dir(sandbox.path("empty")).unwrap();
    let (files, events) = (sandbox.files(), read(&sandbox, "old.ctf/ust/channel0_0"));
    for format in FORMATS {
        for output in ["new", "not/yet/there", "empty/nor/this", if format == "ctf" { "old.ctf" } else { "old" }] {
            let script = "ulimit -f 0; exec \"$0\" export $1 --format $2 -o $3 --force";
            sandbox.run(&["sh", "-c", script, GPUSCOPE, FILE, format, output]).failed(1, "File too large");
            sandbox.export("missing", format, output, &["--force"]).failed(1, "cannot read missing");
        }
    }
    sandbox.export(FILE, "perfetto", "/dev/full", &[]).failed(1, "No space left");
    assert_eq!((sandbox.files(), read(&sandbox, "old")), (files, b"old".into()));
    assert_eq!(fs::read_dir(sandbox.path("empty")).unwrap().count(), 0);
    assert_eq!(read(&sandbox, "old.ctf/ust/channel0_0"), events);
}

#[test]
fn an_interrupted_export_leaves_nothing() {
    let sandbox = Made { steps: 60_000, ..Made::SMALL }.sandbox();
    for (format, signal) in [("chrome", Signal::TERM), ("ctf", Signal::INT)] {
        let words = ["env", "--default-signal=INT", GPUSCOPE, "export", FILE, "--format", format, "-o", "out/side/it"];
        // An export that wins the race with the signal is tried again.
        let was_interrupted = |_| {
            let mut child = sandbox.command(&words).stderr(Stdio::null()).spawn().unwrap();
            while sandbox.files().len() == 1 && child.try_wait().unwrap().is_none() {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            if child.try_wait().unwrap().is_none() {
                kill_process(Pid::from_child(&child), signal).unwrap();
            }
            let (status, out) = (child.wait().unwrap(), sandbox.path("out"));
            let is_finished = out.join("side/it").exists() && fs::remove_dir_all(&out).is_ok();
            assert_eq!(sandbox.files(), [FILE]);
            !is_finished && status.signal() == Some(signal.as_raw())
        };
        assert!((0..5).any(was_interrupted));
    }
}

#[test]
fn one_file_can_go_to_stdout() {
    let sandbox = Made::SMALL.sandbox();
    sandbox.export(FILE, "chrome", "file", &[]).succeeded();
    for output in ["-", "/dev/stdout"] {
        assert_eq!(sandbox.export(FILE, "chrome", output, &[]).succeeded().as_bytes(), read(&sandbox, "file"));
    }
    let script = "set -o pipefail; \"$0\" export $1 --format chrome -o - | head -c 1";
    assert_eq!(sandbox.run(&["bash", "-c", script, GPUSCOPE, FILE]).succeeded(), "{");
    for format in ["chrome", "perfetto", "folded", "scope"] {
        let closed = "exec > >(exit); wait $!; \"$0\" export $1 --format $2 -o -";
        sandbox.run(&["bash", "-c", closed, GPUSCOPE, FILE, format]).succeeded();
    }
    assert_eq!(sandbox.files(), ["file", FILE]);
}

#[test]
fn a_partial_input_is_exported_with_a_warning() {
    let sandbox = Made::SMALL.sandbox();
    let whole = read(&sandbox, FILE);
    sandbox.write(FILE, &whole[..whole.len() * 9 / 10]);
    for format in FORMATS {
        let ran = sandbox.export(FILE, format, format, &[]);
        assert!(ran.code == Some(0) && ran.stderr.contains("warning: The file has no end"), "{ran:?}");
    }
}
