//! Serves the latest metrics. A request only copies a page that is ready, so no request can cause or delay a sample.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use gpuscope_monitor::metrics::CONTENT_TYPE;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;

use super::PLAIN;

/// A connection serves one request, within this time.
const CONNECTION_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
enum Page {
    NotYet,
    Ready(Bytes, Instant),
    Failed,
}

#[derive(Clone)]
pub struct Latest {
    page: watch::Sender<Page>,
    max_age: Duration,
}

impl Latest {
    pub fn new(max_age: Duration) -> Self {
        Self { page: watch::Sender::new(Page::NotYet), max_age }
    }

    /// `None` ends the server.
    pub fn set(&self, text: Option<String>) {
        self.page.send_replace(text.map_or(Page::Failed, |text| Page::Ready(text.into(), Instant::now())));
    }

    async fn get(&self) -> Option<Bytes> {
        let mut pages = self.page.subscribe();
        let first = timeout(CONNECTION_TIME / 2, pages.wait_for(|page| !matches!(page, Page::NotYet)));
        match &*first.await.ok()?.ok()? {
            Page::Ready(text, at) if at.elapsed() <= self.max_age => Some(text.clone()),
            _ => None,
        }
    }
}

pub fn run(listener: std::net::TcpListener, latest: &Latest) -> Result<()> {
    let is_sampling = || !matches!(*latest.page.borrow(), Page::Failed);
    super::accept_while(listener, is_sampling, |stream| converse(stream, latest.clone()))?;
    bail!("sampling failed")
}

async fn converse(stream: TcpStream, latest: Latest) {
    let service = service_fn(async |request: hyper::Request<_>| {
        Ok::<_, Infallible>(answer(request.method().clone(), request.uri().path().to_owned(), &latest).await)
    });
    let mut http = super::http();
    http.keep_alive(false).half_close(true);
    // A client's failure is its own.
    _ = timeout(CONNECTION_TIME, http.serve_connection(TokioIo::new(stream), service)).await;
}

async fn answer(method: Method, path: String, latest: &Latest) -> Response<Full<Bytes>> {
    let (status, content_type, body) = match (method, &*path) {
        (Method::GET | Method::HEAD, "/metrics") => match latest.get().await {
            Some(page) => (StatusCode::OK, CONTENT_TYPE, page),
            None => (
                StatusCode::SERVICE_UNAVAILABLE,
                PLAIN,
                "There are no fresh figures: a driver is not answering.\n".into(),
            ),
        },
        (Method::GET | Method::HEAD, "/") => {
            (StatusCode::OK, PLAIN, "gpuscope serves its metrics at /metrics\n".into())
        }
        (Method::GET | Method::HEAD, _) => (StatusCode::NOT_FOUND, PLAIN, "The metrics are at /metrics\n".into()),
        _ => (StatusCode::METHOD_NOT_ALLOWED, PLAIN, "Use GET.\n".into()),
    };
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, content_type);
    response.header(header::ALLOW, "GET, HEAD").body(Full::new(body)).expect("the headers are valid")
}
