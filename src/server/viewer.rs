//! Serves the viewer to whoever knows its token, which is the first part of every path.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io;
use std::net::TcpListener;

use gpuscope_viewer::{Refusal, Reply, Viewer};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use rayon::ThreadPool;
use tokio::sync::Semaphore;

use super::PLAIN;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Site {
    pub viewer: Viewer<'static>,
    pub token: String,
    /// For the index and the slow questions, so that a viewport never queues behind them.
    pub threads: ThreadPool,
    slow_turn: Semaphore,
}

impl Site {
    pub fn new(viewer: Viewer<'static>, threads: ThreadPool) -> io::Result<Self> {
        let mut random = [0; 16];
        rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
        Ok(Self {
            viewer,
            token: format!("{:032x}", u128::from_le_bytes(random)),
            threads,
            slow_turn: Semaphore::new(1),
        })
    }

    pub fn serve_while(&'static self, listener: TcpListener, goes_on: impl Fn() -> bool) -> io::Result<()> {
        super::accept_while(listener, goes_on, |stream| async move {
            _ = stream.set_nodelay(true);
            let service = service_fn(|request| async { Ok::<_, Infallible>(respond(self.answer(request).await)) });
            // A client's failure is its own.
            _ = super::http().serve_connection(TokioIo::new(stream), service).await;
        })
    }

    async fn answer(&'static self, request: Request<Incoming>) -> Result<Reply, (StatusCode, Cow<'static, str>)> {
        if !is_local(&request) {
            return Err((StatusCode::FORBIDDEN, "Reach the viewer as localhost or 127.0.0.1.".into()));
        }
        let path = request.uri().path().trim_start_matches('/');
        let Some((_, route)) = path.split_once('/').filter(|(token, _)| is_equal(token, &self.token)) else {
            return Err((StatusCode::FORBIDDEN, "Open the whole address that gpuscope view printed.".into()));
        };
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "Use GET.".into()));
        }
        let (route, query) = (route.to_owned(), request.uri().query().unwrap_or_default().to_owned());
        // One that the page gives up while it waits here is never worked on.
        let turn = if Viewer::is_slow(&route) { self.slow_turn.acquire().await.ok() } else { None };
        let work = tokio::task::spawn_blocking(move || match turn {
            Some(_) => self.threads.install(|| self.viewer.answer(&route, &query)),
            None => self.viewer.answer(&route, &query),
        });
        match work.await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(Refusal::NoSuchRoute)) => Err((StatusCode::NOT_FOUND, "There is no such page.".into())),
            Ok(Err(Refusal::BadQuestion(why))) => Err((StatusCode::BAD_REQUEST, why.into())),
            Ok(Err(Refusal::NoIndex)) => Err((StatusCode::SERVICE_UNAVAILABLE, "The index is not ready.".into())),
            Err(_) => Err((StatusCode::INTERNAL_SERVER_ERROR, "gpuscope failed; its terminal says more.".into())),
        }
    }
}

/// A site that points its own name at this machine still sends that name. Any port passes, as a tunnel may change it.
fn is_local(request: &Request<Incoming>) -> bool {
    let mut hosts = request.headers().get_all(header::HOST).into_iter();
    let host = hosts.next().filter(|_| hosts.next().is_none()).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_known = ["127.0.0.1", "localhost", "[::1]"].iter().any(|local| name.eq_ignore_ascii_case(local));
    is_known && request.uri().host().is_none()
}

/// In a time that does not tell how much of a guess was right.
fn is_equal(guess: &str, token: &str) -> bool {
    let differences = guess.bytes().zip(token.bytes()).fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
    guess.len() == token.len() && differences == 0
}

fn respond(answer: Result<Reply, (StatusCode, Cow<'static, str>)>) -> Response<Full<Bytes>> {
    let (status, content_type, body) = match answer {
        Ok(Reply { content_type, body }) => (StatusCode::OK, content_type, Bytes::from_owner(body)),
        Err((status, why)) => (status, PLAIN, format!("{why}\n").into()),
    };
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, content_type);
    let response = HEADERS.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.header(header::ALLOW, "GET, HEAD").body(Full::new(body)).expect("the headers are valid")
}
