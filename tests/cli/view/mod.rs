//! The viewer: its server, its answers, and its page in Chromium, which the scripts in `tests/browser` drive.

mod answers;
mod browser;
mod server;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::*;

/// Runs for as long as this lives.
pub struct Viewer {
    process: Child,
    /// As it was printed.
    url: String,
}

struct Response {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Viewer {
    fn spawn(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = sandbox.command(&[&[GPUSCOPE, "view"], arguments].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().expect("an address").unwrap();
        Self { process, url }
    }

    pub fn start(sandbox: &Sandbox, input: &str) -> Self {
        let viewer = Self::spawn(sandbox, &["--no-open", input]);
        eventually("the index is built", || viewer.ask("status")["ready"] == true);
        viewer
    }

    fn host(&self) -> &str {
        self.url.split('/').nth(2).unwrap()
    }

    fn token(&self) -> &str {
        self.url.split('/').nth(3).unwrap()
    }

    fn send(&self, request: &str) -> Response {
        let (mut stream, mut bytes) = (TcpStream::connect(self.host()).unwrap(), Vec::new());
        write!(stream, "{request}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let body = bytes.split_off(bytes.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap();
        Response { status: head[9..12].parse().unwrap(), head, body }
    }

    fn get(&self, route: &str) -> Response {
        self.send(&format!("GET /{}/{route} HTTP/1.1\r\nHost: {}", self.token(), self.host()))
    }

    #[track_caller]
    pub fn ask(&self, question: &str) -> Value {
        let Response { status, body, .. } = self.get(&format!("api/{question}"));
        assert_eq!(status, 200, "{question}: {}", String::from_utf8_lossy(&body));
        serde_json::from_slice(&body).unwrap()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
