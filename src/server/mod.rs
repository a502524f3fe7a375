//! The HTTP servers of `serve` and `view`.

pub mod metrics;
pub mod viewer;

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::TokioTimer;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// Past this the oldest is closed, so that idle ones cannot shut a client out.
const MAX_CONNECTIONS: usize = 128;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const HEALTH_CHECK: Duration = Duration::from_millis(200);
const PLAIN: &str = "text/plain; charset=utf-8";

fn http() -> http1::Builder {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).max_buf_size(MAX_REQUEST_BYTES);
    http
}

fn accept_while<F: Future<Output = ()> + Send + 'static>(
    listener: std::net::TcpListener,
    goes_on: impl Fn() -> bool,
    converse: impl Fn(TcpStream) -> F,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        let mut connections = VecDeque::<JoinHandle<()>>::new();
        while goes_on() {
            let Ok(accepted) = timeout(HEALTH_CHECK, listener.accept()).await else { continue };
            connections.retain(|connection| !connection.is_finished());
            // An error here is nearly always a lack of descriptors, which closing one cures too.
            if accepted.is_err() || connections.len() == MAX_CONNECTIONS {
                connections.pop_front().inspect(|oldest| oldest.abort());
            }
            match accepted {
                Ok((stream, _)) => connections.push_back(tokio::spawn(converse(stream))),
                Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
            }
            // A request that has arrived is answered before a flood of connections can push it out.
            tokio::task::yield_now().await;
        }
        Ok(())
    });
    runtime.shutdown_background();
    ended
}
