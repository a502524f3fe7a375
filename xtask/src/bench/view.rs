//! How soon the viewer shows a picture, how fast it answers a viewport, and in how much memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use super::crowded::{self, spread};
use super::rig::{Rig, output, peak_megabytes};
use super::{Row, Target, median};

const FILE: &str = "crowded.scope";
const VIEWPORTS: usize = 1000;
/// The tracks' part of a window 1920 pixels wide.
const PIXELS: f64 = 1680.0;

pub fn measure(root: &Path, rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    for millions in [10, 100] {
        crowded::write(&rig.folder.path().join(FILE), millions * 1_000_000)?;
        let mut node = rig.command("node".as_ref());
        let modules = std::env::var_os("GPUSCOPE_TEST_NODE").unwrap_or(root.join("target/browser/node_modules").into());
        node.arg(rig.sources.join("picture.js")).arg(&rig.gpuscope).arg(FILE).env("NODE_PATH", modules);
        let pictures = output(node.arg(rounds.min(50 / millions as u32).max(1).to_string()))?;
        let picture = median(pictures.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?);
        let report = rig.with_peak(&rig.gpuscope, |command| command.args(["report", FILE]))?.1.seconds;
        let target = if millions == 10 { Target::AtMost(2.0) } else { Target::None };
        row(&format!("First picture of {millions} M events, s"), picture, target, None);
        row("The same, in times `report` of that file", picture / report, Target::None, None);

        let mut command = rig.command(&rig.gpuscope);
        let mut server =
            command.args(["view", "--no-open", FILE]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let address = server.stdout.take().and_then(|out| BufReader::new(out).lines().next()?.ok()).unwrap_or_default();
        let measured = explore(&address, millions, row).map(|()| peak_megabytes(server.id()));
        server.kill().and_then(|()| server.wait())?;
        let peak = measured?.context("the server's memory could not be read")?;
        row(&format!("Server on {millions} M events, after every view, MB"), peak, Target::AtMost(1000.0), None);
    }
    Ok(())
}

fn explore(address: &str, millions: u64, row: Row) -> Result<()> {
    let ask = |question: &str| get(address, question).and_then(|body| Ok(serde_json::from_slice::<Value>(&body)?));
    while ask("status")?["ready"] != true {
        std::thread::sleep(Duration::from_millis(50));
    }
    let outline = ask("outline")?;
    let tracks = outline["groups"].as_array().into_iter().flatten().filter_map(|group| group["tracks"].as_array());
    let lanes = tracks.flatten().filter_map(|track| track["lanes"].as_u64()).sum::<u64>();
    let lanes = Vec::from_iter((0..lanes).map(|lane| lane.to_string())).join(",");
    let (whole, mut random) = (outline["to"].as_u64().context("the outline should have an end")?, Rng::with_seed(2));

    // As the page asks: a bucket of about a pixel, and a quarter more on each side.
    let mut viewport = |_| {
        let width = spread(&mut random, 10, u64::from(whole.ilog2()) + 2).min(whole);
        let (from, shift) = (random.u64(..=whole - width) as i64, (width as f64 / PIXELS).log2().round() as u32);
        let (from, to, start) = (from - width as i64 / 4, from + width as i64 * 5 / 4, Instant::now());
        get(address, &format!("draw?from={from}&to={to}&shift={shift}&lanes={lanes}"))?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let mut times = (0..VIEWPORTS).map(&mut viewport).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    row(
        &format!("Viewport of {millions} M events, 95th percentile, ms"),
        times[VIEWPORTS * 95 / 100],
        Target::AtMost(20.0),
        None,
    );
    row("The slowest of them, ms", times[VIEWPORTS - 1], Target::None, None);

    for view in ["report", "flame?samples=false", "movement?columns=300", "busy?columns=80"] {
        let start = Instant::now();
        ask(view)?;
        let name = view.split('?').next().unwrap_or(view);
        row(&format!("Its `{name}` of the whole, s"), start.elapsed().as_secs_f64(), Target::None, None);
    }
    Ok(())
}

fn get(address: &str, question: &str) -> Result<Vec<u8>> {
    let (host, path) =
        address.trim_start_matches("http://").split_once('/').context("the viewer printed no address")?;
    let (mut stream, mut response) = (TcpStream::connect(host)?, Vec::new());
    stream.write_all(
        format!("GET /{path}api/{question} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").as_bytes(),
    )?;
    stream.read_to_end(&mut response)?;
    ensure!(response.starts_with(b"HTTP/1.1 200"), "{question}: {}", String::from_utf8_lossy(&response));
    let head = response.windows(4).position(|four| four == b"\r\n\r\n").context("the answer has no body")?;
    Ok(response.split_off(head + 4))
}
