//! Where `record` writes, and what it refuses to touch.

use std::fs;

use crate::support::*;

#[test]
fn default_names_count_up_and_readers_take_the_newest() {
    let sandbox = Sandbox::new();
    for code in ["exit 1", "exit 2", "exit 3"] {
        sandbox.gpuscope(&["record", "/bin/sh", "-c", code]);
    }
    assert_eq!(sandbox.files(), ["sh.1.scope", "sh.2.scope", "sh.scope"]);
    let ran = sandbox.gpuscope(&["report"]);
    assert!(ran.stderr.contains("reading sh.2.scope") && ran.stdout.contains("exit code 3"), "{ran:?}");
}

#[test]
fn a_parallel_job_gets_a_file_for_each_rank() {
    for variable in ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"] {
        let sandbox = Sandbox::new().with(variable, "5").with("SLURM_STEP_ID", "0");
        sandbox.gpuscope(&["record", "true"]).succeeded();
        let host = sandbox.run(&["uname", "-n"]).succeeded();
        assert_eq!(sandbox.files(), [format!("true.{}.5.scope", host.trim())]);
        assert!(sandbox.gpuscope(&["report", "--json"]).succeeded().contains(r#""rank":5"#));
    }
}

#[test]
fn patterns_expand_and_folders_are_created() {
    let sandbox = Sandbox::new().with("RUN", "a b");
    let pid = sandbox.gpuscope(&["record", "-o", "x/%q{RUN}/%p.%r.%%", "sh", "-c", "echo $$"]).succeeded();
    sandbox.gpuscope(&["report", &format!("x/a b/{}.0.%", pid.trim())]).succeeded();
    sandbox.gpuscope(&["record", "-o", "%q{UNSET}", "echo"]).failed(125, "UNSET is not set");
}

#[test]
fn a_file_is_replaced_only_with_force_and_only_once_the_command_starts() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path(FILE), "precious").unwrap();
    sandbox.gpuscope(&["record", "-o", FILE, "echo"]).failed(125, "add --force");
    sandbox.record(&["no-such-program"]).failed(127, "not found");
    assert_eq!(fs::read(sandbox.path(FILE)).unwrap(), b"precious");
    sandbox.record(&["true"]).succeeded();
    assert_eq!((sandbox.report()["command"][0].as_str(), sandbox.files()), (Some("true"), vec![FILE.to_owned()]));
}

#[test]
fn an_unwritable_output_is_refused_before_the_command_runs() {
    let sandbox = Sandbox::new();
    sandbox.run(&["sh", "-c", ": > file; mkfifo pipe"]).succeeded();
    for (output, cause) in [
        ("/proc/x.scope", "cannot create /proc/x.scope"),
        ("file/x", "Not a directory"),
        ("-", "own output"),
        ("/dev/stdout", "own output"),
        ("pipe", "reader first"),
        (".", "folder"),
    ] {
        sandbox.gpuscope(&["record", "-o", output, "echo"]).failed(125, cause);
    }
}

#[test]
fn recording_needs_no_writable_home_or_temporary_folder() {
    let sandbox = Sandbox::new().with("XDG_CACHE_HOME", "/proc/none").with("TMPDIR", "/proc/none");
    sandbox.record(&[compile("dlopened", "dlopened", &["-ldl"])]).succeeded();
    assert_eq!(calls_of(&sandbox.report(), "clEnqueueWriteBuffer"), 7);
}
