use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Context, Result};
use gpuscope_monitor::NO_GPU;
use gpuscope_monitor::Snapshot;
use gpuscope_monitor::metrics::Exporter;

use crate::server::metrics::{self, Latest};
use crate::watch::{Schedule, Sources};
use crate::{print, time};

/// Requests wait for the first sample.
const FIRST_SAMPLE: Duration = Duration::from_millis(300);
/// With a few intervals, how long figures may go without renewal before they are withheld.
const STUCK: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to listen. Anyone who can reach it sees the names of the processes that use a GPU
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:9879")]
    listen: String,
    /// The time between samples, in seconds or such as 500ms. Requests never cause one
    #[arg(short = 'd', long, value_name = "SECONDS", default_value = "1", value_parser = time::parse_interval)]
    interval: Duration,
    /// Leave out the metrics of single processes
    #[arg(long)]
    no_processes: bool,
    #[command(flatten)]
    sources: Sources,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let listener = TcpListener::bind(&arguments.listen).with_context(|| {
        format!("cannot listen on {} (choose another place with --listen, such as 127.0.0.1:9880)", arguments.listen)
    })?;
    let latest = Latest::new(STUCK + arguments.interval.saturating_mul(3));
    let (page, mut exporter, mut is_first) = (latest.clone(), Exporter::new(!arguments.no_processes), true);
    let deliver = move |snapshot: Option<Snapshot>| {
        if std::mem::take(&mut is_first) && snapshot.as_ref().is_some_and(|snapshot| snapshot.devices.is_empty()) {
            print::status(NO_GPU);
        }
        page.set(snapshot.map(|snapshot| exporter.render(&snapshot)));
        true
    };
    let schedule = Schedule { first: arguments.interval.min(FIRST_SAMPLE), then: arguments.interval };
    let _watch = arguments.sources.watch(schedule, deliver, || {})?;
    print::status(format_args!("serving http://{}/metrics", listener.local_addr()?));
    metrics::run(listener, &latest)
}
