use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};

use super::Viewer;
use crate::findings::script;
use crate::support::*;

fn small() -> Sandbox {
    script::record(|script| _ = script.kernel(10).wait())
}

#[test]
fn a_wrong_token_or_host_is_refused_and_no_answer_holds_the_token() {
    let sandbox = small();
    sandbox.write("secret.js", "on disk");
    let (viewer, other) = (Viewer::start(&sandbox, FILE), Viewer::start(&sandbox, FILE));
    let (token, host) = (viewer.token(), viewer.host());
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32 && token != other.token(), "{}", viewer.url);
    let status = |path: &str, headers: &str| {
        let response = viewer.send(&format!("GET {path} HTTP/1.1{headers}"));
        let whole = response.head + &String::from_utf8_lossy(&response.body);
        assert!(!whole.contains(token) && !whole.contains("on disk") && !whole.contains("access-control"), "{whole}");
        assert!(whole.contains("content-security-policy: default-src 'none'; script-src 'self';"), "{whole}");
        assert!(whole.contains("referrer-policy: no-referrer") && !whole.contains("unsafe-"), "{whole}");
        response.status
    };
    let local = format!("\r\nHost: {host}");
    for route in ["", "main.js", "api/status", "api/outline", "api/report"] {
        assert_eq!(status(&format!("/{token}/{route}"), &local), 200, "{route}");
        for guess in ["", "/", &format!("/{}", other.token()), &format!("/{}", &token[..31]), &format!("/{token}0")] {
            assert_eq!(status(&format!("{guess}/{route}"), &local), 403, "{guess}/{route}");
        }
        let path = format!("/{token}/{route}");
        for name in ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "localhost:1@other.test", ""] {
            assert_eq!(status(&path, &format!("\r\nHost: {name}")), 403, "{name}");
        }
        assert_eq!([status(&path, ""), status(&path, &format!("{local}\r\nHost: other.test"))], [403; 2]);
        // As through a tunnel.
        assert_eq!(status(&path, "\r\nHost: localhost:9999"), 200);
    }
    let on_disk = sandbox.path("secret.js").display().to_string();
    for route in ["secret.js", "../secret.js", "%2e%2e/secret.js", &on_disk, FILE, "api/", "api/draw/x"] {
        assert_eq!(status(&format!("/{token}/{route}"), &local), 404, "{route}");
    }
    assert_eq!(viewer.send(&format!("POST /{token}/api/outline HTTP/1.1{local}")).status, 405);
}

#[test]
fn it_opens_the_newest_recording_in_the_users_browser_and_ends_on_a_signal() {
    let sandbox = small();
    sandbox.write("browser", "#!/bin/sh\necho \"$1\" > opening && mv opening opened\n");
    std::fs::set_permissions(sandbox.path("browser"), PermissionsExt::from_mode(0o755)).unwrap();
    let sandbox = sandbox.with("BROWSER", "./browser");
    let unopened = Viewer::start(&sandbox, FILE);
    let mut viewer = Viewer::spawn(&sandbox, &[]);
    eventually("the browser starts", || sandbox.path("opened").exists());
    assert_eq!(std::fs::read_to_string(sandbox.path("opened")).unwrap().trim(), viewer.url);
    assert_eq!(viewer.ask("status")["title"], FILE);
    kill_process(Pid::from_child(&viewer.process), Signal::INT).unwrap();
    assert_eq!(viewer.process.wait().unwrap().code(), Some(0));

    let taken = unopened.host().rsplit(':').next().unwrap();
    sandbox.gpuscope(&["view", "--port", taken, FILE]).failed(1, "choose another with --port");
    sandbox.gpuscope(&["view", "browser"]).failed(1, "cannot read browser");
    sandbox.gpuscope(&["view", "--port", "70000", FILE]).failed(2, "--port");
}

#[test]
fn an_index_that_cannot_be_kept_ends_it_with_the_cause() {
    let mut viewer = Viewer::spawn(&small().with("TMPDIR", "/no/such/folder"), &[FILE]);
    let mut told = String::new();
    viewer.process.stderr.take().unwrap().read_to_string(&mut told).unwrap();
    assert!(told.contains("cannot keep the index in /no/such/folder") && told.contains("TMPDIR"), "{told}");
    assert_eq!(viewer.process.wait().unwrap().code(), Some(1));
}

#[test]
fn no_question_makes_it_fail() {
    let extremes = script::record(|script| {
        use gpuscope_trace::{Call, Frame, Sample, ValueWriter, Work};
        for (start, duration) in [(0, 0), (1, u64::MAX), (u64::MAX, 5), (u64::MAX - 1, 1), (script::START, 7)] {
            let (time, start, duration) = (start, Some(start), Some(duration));
            script.writer.push(&Work { start, duration, bytes: duration, queue: 9, ..Work::default() });
            script.writer.push(&Frame { start, duration, index: time, ..Frame::default() });
            script.writer.push(&Sample { time, stack: Some(77), ..Sample::default() });
            script.writer.push_call(
                &Call { start, duration, function: 99, ..Call::default() },
                &[],
                &ValueWriter::default(),
            );
        }
    });
    let numbers = ["0", "1", "2", "7", "63", "64", "-1", "5000", "9223372036854775807", "-9223372036854775808"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut choose = |options: &[&'static str]| options[random.usize(..options.len())];
    for sandbox in [small(), extremes, script::record(|_| {})] {
        let viewer = Viewer::start(&sandbox, FILE);
        for route in "outline draw frames frame pick step event matches next longest report flame busy movement source"
            .split(' ')
        {
            for _ in 0..25 {
                let found =
                    viewer.get(&format!("api/pick?lane={}&time={}&shift=0", choose(&numbers[..3]), choose(&numbers)));
                let found: serde_json::Value = serde_json::from_slice(&found.body).unwrap_or_default();
                let id = found["id"].as_str().unwrap_or("0.0.0");
                let mut query = format!("text=&kind=work&id={id}&{}={id}", choose(&["frame", "unused"]));
                for key in ["all", "back", "samples", "difference", "by_rank"] {
                    query += &format!("&{key}={}", choose(&["true", "false"]));
                }
                for (keys, options) in
                    [("lane lanes process", 3), ("shift slack bars columns index", 6), ("from to time", 10)]
                {
                    keys.split(' ').for_each(|key| query += &format!("&{key}={}", choose(&numbers[..options])));
                }
                let status = viewer.get(&format!("api/{route}?{query}")).status;
                assert!([200, 400].contains(&status), "{route}?{query}: {status}");
            }
        }
    }
}
