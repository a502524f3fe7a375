//! `serve`, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use gpuscope_monitor::metrics::METRICS;

use super::formats::desktop;
use super::*;

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(tree: &Sandbox, options: &[&str]) -> Self {
        let mut command =
            tree.command(&[&[GPUSCOPE, "serve", "--root", ".", "--listen", "127.0.0.1:0"], options].concat());
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: line.split('/').nth(2).unwrap().into() }
    }

    /// The whole response, or as much as came.
    fn send(&self, request: &[u8]) -> String {
        let mut response = String::new();
        if let Ok(mut stream) = TcpStream::connect(&self.address) {
            stream.set_read_timeout(Some(Duration::from_secs(8))).unwrap();
            _ = stream.write_all(request).and_then(|()| stream.read_to_string(&mut response));
        }
        response
    }

    fn get(&self, path: &str) -> String {
        let response = self.send(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes());
        response.split_once("\r\n\r\n").map_or("", |(_, body)| body).into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn sample(page: &str, series: &str) -> Option<f64> {
    page.lines().find_map(|line| line.strip_prefix("gpuscope_")?.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

#[test]
fn figures_are_in_base_units_and_unknown_ones_are_absent() {
    let tree = desktop();
    let server = Server::start(&tree, &["-d", "50ms"]);
    let page = server.get("/metrics");
    for (metric, labels, value) in [
        ("device_busy_ratio", r#"source="driver""#, 0.37),
        ("device_memory_used_bytes", r#"pool="vram""#, 1073741824.0),
        ("device_clock_hertz", r#"sensor="core""#, 1.5e9),
        ("device_temperature_celsius", r#"sensor="junction""#, 70.0),
        ("process_memory_bytes", r#"pid="10",name="game""#, 734003200.0),
    ] {
        assert_eq!(sample(&page, &format!(r#"{metric}{{device="{ADDRESS}",{labels}}}"#)), Some(value), "{page}");
    }
    assert!(!page.contains("throttle") && !page.contains('\x1b'));

    let read = |page: String| {
        ["sample_timestamp_seconds", &format!(r#"device_busy_seconds_total{{device="{ADDRESS}"}}"#)]
            .map(|series| sample(&page, series).unwrap())
    };
    let before = read(page);
    std::thread::sleep(Duration::from_secs(1));
    let after = read(server.get("/metrics"));
    assert!(((after[1] - before[1]) / (after[0] - before[0]) - 0.37).abs() < 0.03, "{before:?} {after:?}");
    assert!(!Server::start(&tree, &["--no-processes"]).get("/metrics").contains("game"));
}

#[test]
fn slow_huge_and_many_requests_neither_block_a_scrape_nor_cause_a_sample() {
    let tree = desktop();
    let server = Server::start(&tree, &["-d", "1h"]);
    let page = server.get("/metrics");
    tree.write_all(&format!("sys/devices/bus/{ADDRESS}"), "gpu_busy_percent=99");
    let slow =
        |_| TcpStream::connect(&server.address).and_then(|mut stream| stream.write_all(b"GET /met").map(|()| stream));
    let _held: Vec<_> = (0..400).map(slow).collect();
    assert!(
        !server.send(&[b"GET /metrics HTTP/1.1\r\nX: ", &[b'a'; 1 << 20][..], b"\r\n\r\n"].concat()).contains(" 200 ")
    );
    assert!(server.send(b"POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n").contains(" 405 "));
    assert!(server.send(b"GET /../etc/passwd HTTP/1.1\r\n\r\n").contains(" 404 "));
    std::thread::scope(|threads| {
        (0..8).for_each(|_| _ = threads.spawn(|| (0..25).for_each(|_| assert_eq!(server.get("/metrics"), page))));
    });
    assert!(page.contains("0.37"));
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    Sandbox::new().gpuscope(&["serve", "--listen", &address]).failed(1, "Address already in use");
}

#[test]
#[ignore = "needs Prometheus; scripts/test runs it"]
fn prometheus_scrapes_it_and_answers_every_query_of_the_dashboard() {
    let tree = desktop();
    let folder = tree.card(1, "xe", "0000:04:00.0");
    tree.write_all(
        &folder,
        "hwmon/hwmon1/energy1_input=5 hwmon/hwmon1/in0_input=6 hwmon/hwmon1/pwm1=7 hwmon/hwmon1/power1_max=8",
    );
    tree.write_all(&folder, "tile0/gt0/freq0/throttle/reason_pl1=1");
    let server = Server::start(&tree, &["-d", "100ms"]);
    tree.write("page", server.get("/metrics"));
    tree.run(&["sh", "-c", "promtool check metrics < page"]).succeeded();

    let job = json!({"job_name": "gpu", "scrape_interval": "200ms", "static_configs": [{"targets": [server.address]}]});
    tree.write("prometheus.yml", json!({"scrape_configs": [job]}).to_string());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let options =
        ["--config.file=prometheus.yml", "--storage.tsdb.path=data", &format!("--web.listen-address={address}")];
    let prometheus = Server {
        process: tree.command(&[&["prometheus"], &options[..]].concat()).stderr(Stdio::null()).spawn().unwrap(),
        address,
    };
    let query = |expression: &str| {
        let encoded: String = expression.bytes().map(|byte| format!("%{byte:02x}")).collect();
        serde_json::from_str::<Value>(&prometheus.get(&format!("/api/v1/query?query={encoded}"))).unwrap_or_default()["data"]["result"].take()
    };
    eventually("Prometheus has a rate", || query("rate(gpuscope_device_busy_seconds_total[1m])")[0].is_object());
    assert_eq!(query("gpuscope_device_power_watts > 1")[0]["value"][1], "42");
    assert_eq!(
        query(r#"gpuscope_process_info{pid="20"}"#)[0]["metric"]["name"],
        super::formats::HOSTILE.replace('\x1b', "\u{fffd}")
    );

    let dashboard: Value =
        serde_json::from_slice(&std::fs::read(source("../packaging/grafana-dashboard.json")).unwrap()).unwrap();
    for target in rows(&dashboard, "panels").iter().flat_map(|panel| rows(panel, "targets")) {
        let expression = target["expr"]
            .as_str()
            .unwrap()
            .replace("$__rate_interval", "1m")
            .replace("$instance", ".*")
            .replace("$device", ".*");
        assert!(query(&expression)[0].is_object(), "{expression} finds nothing");
    }
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = std::fs::read_to_string(source("../docs/serve.md")).unwrap();
    METRICS.iter().for_each(|(name, _)| assert!(manual.contains(&format!("`{name}`")), "{name}"));
}
