//! `--hash-transfers`: an upload is hashed before its call, and a download once the program has waited for it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpuscope_api::cuda::{Role, Route, ticket};
use gpuscope_ring::record::Fact;

use super::call::{self, Call};
use super::injection::session;
use crate::hash;
use crate::thread::with_producer;

/// For programs that never wait in a way that we know.
const MAX_PENDING: usize = 4096;
/// Handles up to this one name a default stream, which may be the thread's own.
const LAST_DEFAULT_STREAM: u64 = 2;
const KIND_TO_DEVICE: u64 = 1;
const KIND_TO_HOST: u64 = 2;
const KIND_DEFAULT: u64 = 4;

/// What a call's exit needs from its entry.
#[derive(Clone, Copy, Default)]
pub struct Begun {
    is_upload: bool,
    is_download: bool,
    /// A wait covers only the downloads that were issued before it began.
    downloads_before: u64,
}

#[derive(PartialEq)]
struct Stream {
    handle: u64,
    /// Of a default stream: the context and the thread.
    owner: Option<(usize, libc::pthread_t)>,
}

struct Download {
    number: u64,
    copy: Copy,
    context: usize,
    stream: Stream,
    /// Those that were recorded behind it.
    events: Vec<u64>,
}

struct Copy {
    ticket: u64,
    host: Range<usize>,
    /// An address or a symbol, and an offset.
    device: [u64; 2],
}

static PENDING: Mutex<VecDeque<Download>> = Mutex::new(VecDeque::new());
static DOWNLOADS: AtomicU64 = AtomicU64::new(0);

pub fn begin(call: &Call) -> Begun {
    let mut begun = Begun { downloads_before: DOWNLOADS.load(Relaxed), ..Begun::default() };
    let Role::Copies { route, .. } = call.description.role else { return begun };
    let (may_upload, may_download) = match (route, call.argument(&["kind"]).unwrap_or(KIND_DEFAULT)) {
        // A captured copy runs later, with whatever the memory holds by then.
        _ if call::is_capturing() || is_forked() => return begun,
        (Route::ToDevice, _) | (Route::Either, KIND_TO_DEVICE) => (true, false),
        (Route::ToHost, _) | (Route::Either, KIND_TO_HOST) => (false, true),
        // The host cannot read the device's memory, so a source that has no hash lies there.
        (Route::Either, KIND_DEFAULT) => (true, true),
        _ => return begun,
    };
    if let Some(copy) = Copy::of(call, true).filter(|_| may_upload) {
        // What a download has yet to put there cannot be known.
        begun.is_upload = give_up_overlapping(&copy.host) || copy.hash();
    }
    if let Some(copy) = Copy::of(call, false).filter(|_| may_download && !begun.is_upload) {
        give_up_overlapping(&copy.host);
        begun.is_download = with_producer(|producer| producer.fact(Fact::ContentDue, &[copy.ticket], &[])).is_some();
    }
    begun
}

pub fn end(call: &Call, begun: Begun, has_succeeded: bool) {
    if !has_succeeded || is_forked() {
        if begun.is_upload || begun.is_download {
            give_up(ticket(call.correlation));
        }
        return;
    }
    let (stream, event) = (Stream::of(call), call.argument(&["event", "hEvent"]).unwrap_or(0));
    let collect = |has_landed: &dyn Fn(&Download) -> bool| {
        let landed = take(|download| download.number < begun.downloads_before && has_landed(download));
        landed.into_iter().for_each(|download| download.copy.hash_or_give_up());
    };
    match (call.description.role, Copy::of(call, false).filter(|_| begun.is_download)) {
        (Role::Copies { is_async: false, .. }, Some(copy)) => copy.hash_or_give_up(),
        (_, Some(copy)) => {
            let mut pending = pending();
            let number = DOWNLOADS.fetch_add(1, Relaxed);
            pending.push_back(Download { number, copy, context: call.context, stream, events: Vec::new() });
            if pending.len() > MAX_PENDING {
                pending.pop_front().into_iter().for_each(|oldest| give_up(oldest.copy.ticket));
            }
        }
        (Role::RecordsEvent, _) => {
            for download in pending().iter_mut() {
                download.events.retain(|&earlier| earlier != event);
                let is_behind = download.stream == stream && download.number < begun.downloads_before;
                download.events.extend((is_behind && download.events.len() < 8).then_some(event));
            }
        }
        (Role::AwaitsContext, _) => {
            let context = call.argument(&["ctx"]).filter(|&given| given != 0).map_or(call.context, |it| it as usize);
            collect(&|download| download.context == context);
        }
        (Role::AwaitsStream, _) => collect(&|download| download.stream == stream),
        (Role::AwaitsEvent, _) => collect(&|download| download.events.contains(&event)),
        _ => {}
    }
}

impl Stream {
    fn of(call: &Call) -> Self {
        let handle = call.argument(&["stream", "hStream"]).unwrap_or(0);
        // SAFETY: it has no preconditions.
        Self { handle, owner: (handle <= LAST_DEFAULT_STREAM).then(|| (call.context, unsafe { libc::pthread_self() })) }
    }
}

impl Copy {
    fn of(call: &Call, is_upload: bool) -> Option<Self> {
        let (host, device) = match is_upload {
            true => (["src", "srcHost"], ["dst", "dstDevice", "symbol"]),
            false => (["dst", "dstHost"], ["src", "srcDevice", "symbol"]),
        };
        let start = call.argument(&host)? as usize;
        let bytes = call.argument(&["count", "ByteCount"]).filter(|&bytes| bytes > 0 && call.correlation != 0)?;
        Some(Self {
            ticket: ticket(call.correlation),
            host: start..start.checked_add(bytes as usize)?,
            device: [call.argument(&device)?, call.argument(&["offset"]).unwrap_or(0)],
        })
    }

    /// False if the host's side cannot be read.
    fn hash(&self) -> bool {
        let Some(hash) = hash::of(self.host.start, self.host.len()) else { return false };
        let words = [self.ticket, hash, self.host.start as u64, self.device[0], self.device[1]];
        with_producer(|producer| producer.fact(Fact::Content, &words, &[])).is_some()
    }

    fn hash_or_give_up(&self) {
        if !self.hash() {
            give_up(self.ticket);
        }
    }
}

fn give_up(ticket: u64) {
    with_producer(|producer| producer.fact(Fact::Content, &[ticket], &[]));
}

/// Returns whether any download was pending there.
fn give_up_overlapping(host: &Range<usize>) -> bool {
    let overlapping = take(|download| download.copy.host.start < host.end && host.start < download.copy.host.end);
    overlapping.iter().for_each(|download| give_up(download.copy.ticket));
    !overlapping.is_empty()
}

fn take(is_taken: impl Fn(&Download) -> bool) -> VecDeque<Download> {
    let mut pending = pending();
    let taken;
    (taken, *pending) = pending.drain(..).partition(is_taken);
    taken
}

fn pending() -> MutexGuard<'static, VecDeque<Download>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Then the lock may be held for good, and CUDA does not work anyway.
fn is_forked() -> bool {
    session().is_none_or(|session| session.is_inherited())
}
