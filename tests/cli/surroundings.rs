//! Recording on machines that are set up awkwardly. `scripts/check-newcomer` does the same with installed binaries.

use std::fs;

use crate::gl;
use crate::support::*;

/// Takes a launcher, and what its shell does first in a folder with the empty `$HOME` and `$TMPDIR`.
fn check_recording(launcher: &[&str], [home, temporary]: [&str; 2], preparation: &str) {
    let mut sandbox = gl::sandbox("softpipe");
    for (variable, name) in [("HOME", home), ("TMPDIR", temporary)] {
        let folder = sandbox.path(name);
        fs::create_dir(&folder).unwrap();
        sandbox = sandbox.with(variable, folder.to_str().unwrap());
    }
    fs::copy(compile("dlopened", "dlopened", &["-ldl"]), sandbox.path("my program")).unwrap();
    let script = format!(r#"{preparation}; unset XDG_CACHE_HOME; exec "$@""#);
    let both = ["sh", "-c", r#"'./my program' && "$0" 5"#, gl::program("hitches")];
    let record = ["sh", "-ec", &script, "sh", GPUSCOPE, "record", "-o", FILE, "--"];
    let ran = sandbox.run(&[launcher, &record, &both].concat());
    // The loader only warns of a preload that it cannot use.
    assert!(ran.code == Some(0) && !ran.stderr.contains("ld.so"), "{ran:#?}");
    let report = sandbox.report();
    assert_eq!(["clEnqueueWriteBuffer", "eglSwapBuffers"].map(|function| calls_of(&report, function)), [7, 5]);
}

#[test]
fn paths_may_have_spaces_and_colons_at_which_the_loader_splits() {
    check_recording(&[], ["new comer", "my tmp"], ":");
    check_recording(&[], ["new:comer", "my:tmp"], ":");
}

#[test]
#[ignore = "mounts file systems in a namespace of its own; scripts/test --heavy runs it"]
fn heavy_the_home_may_be_read_only_or_noexec_and_the_temporary_folder_noexec() {
    for home in ["ro", "noexec"] {
        let mounts = format!(r#"mount -t tmpfs -o {home} none "$HOME"; mount -t tmpfs -o noexec none "$TMPDIR""#);
        check_recording(&["unshare", "--map-root-user", "--mount"], ["home", "tmp"], &mounts);
    }
}
