//! `--hash-transfers`: an upload is hashed before its call, and a download once the program has waited for it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpuscope_api::cuda::{Role, Route, ticket};

use super::call::{self, Call};
use super::injection::is_forked;
use super::memory;
use super::order::{Ended, Point, Stream, Wake};
use crate::guard::lock;
use crate::hash::{self, give_up};

/// For programs that never wait in a way that we know.
const MAX_PENDING: usize = 4096;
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

struct Download {
    number: u64,
    copy: Copy,
    wake: Wake,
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
        begun.is_download = hash::expect(copy.ticket).is_some();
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
    // SAFETY: it has no preconditions.
    let thread = unsafe { libc::pthread_self() } as usize;
    let stream = Stream::new(call.argument(&["stream", "hStream"]).unwrap_or(0), call.context, thread);
    let (in_stream, event) = (Point::Stream(stream), Point::Event(call.argument(&["event", "hEvent"]).unwrap_or(0)));
    // Once the program may know that a download has ended, it may change the memory. So it is now or never.
    let settle = |ended: &mut dyn FnMut(&mut Wake) -> Ended| {
        let outcomes = take(|download| {
            let is_earlier = download.number < begun.downloads_before;
            is_earlier.then(|| ended(&mut download.wake)).filter(|&ended| ended != Ended::Unknown)
        });
        for (download, ended) in outcomes {
            if ended == Ended::Surely { download.copy.hash_or_give_up() } else { give_up(download.copy.ticket) }
        }
    };
    let follow = |later, earlier| {
        settle(&mut |wake| if wake.follow(later, earlier) { Ended::Unknown } else { Ended::Perhaps });
    };
    match (call.description.role, begun.is_download.then(|| Copy::of(call, false)).flatten()) {
        (Role::Copies { is_async: false, route }, copy) => {
            // Only a download is sure to have waited for its stream.
            let has_waited = route == Route::ToHost || call.argument(&["kind"]) == Some(KIND_TO_HOST);
            settle(&mut |wake| wake.at(in_stream).min(if has_waited { Ended::Surely } else { Ended::Perhaps }));
            copy.inspect(Copy::hash_or_give_up);
        }
        (_, Some(copy)) => {
            let mut pending = lock(&PENDING);
            let number = DOWNLOADS.fetch_add(1, Relaxed);
            pending.push_back(Download { number, copy, wake: Wake::new(stream) });
            if pending.len() > MAX_PENDING {
                pending.pop_front().into_iter().for_each(|oldest| give_up(oldest.copy.ticket));
            }
        }
        (Role::RecordsEvent, _) => follow(event, in_stream),
        (Role::FollowsEvent, _) => follow(in_stream, event),
        (Role::AwaitsContext, _) => {
            let context = call.argument(&["ctx"]).filter(|&given| given != 0).map_or(call.context, |it| it as usize);
            settle(&mut |wake| wake.at(Point::Context(context)));
        }
        (Role::AwaitsStream, _) => settle(&mut |wake| wake.at(in_stream)),
        (Role::AwaitsEvent, _) => settle(&mut |wake| wake.at(event)),
        // A free may wait for the device, or take the download's memory away.
        (Role::Frees, _) if call.description.function.name.ends_with("Async") => {}
        (Role::Frees | Role::CallsHost | Role::EndsContext, _) => settle(&mut |_| Ended::Perhaps),
        _ => {}
    }
}

impl Copy {
    fn of(call: &Call, is_upload: bool) -> Option<Self> {
        let (host, device) = match is_upload {
            true => (["src", "srcHost"], ["dst", "dstDevice", "symbol"]),
            false => (["dst", "dstHost"], ["src", "srcDevice", "symbol"]),
        };
        // Reading managed memory would move its pages to the host, while kernels may still write to them.
        let start = call.argument(&host).filter(|&start| !memory::is_managed(start))? as usize;
        let bytes = call.argument(&["count", "ByteCount"]).filter(|&bytes| bytes > 0 && call.correlation != 0)?;
        Some(Self {
            ticket: ticket(call.correlation),
            host: start..start.checked_add(bytes as usize)?,
            device: [call.argument(&device)?, call.argument(&["offset"]).unwrap_or(0)],
        })
    }

    /// False if the host's side cannot be read.
    fn hash(&self) -> bool {
        let tell = |hash| hash::tell(self.ticket, hash, self.host.start as u64, self.device);
        hash::of(self.host.start, self.host.len()).and_then(tell).is_some()
    }

    fn hash_or_give_up(&self) {
        if !self.hash() {
            give_up(self.ticket);
        }
    }
}

/// Returns whether any download was pending there.
fn give_up_overlapping(host: &Range<usize>) -> bool {
    let overlapping = take(|it| (it.copy.host.start < host.end && host.start < it.copy.host.end).then_some(()));
    overlapping.iter().for_each(|(download, ())| give_up(download.copy.ticket));
    !overlapping.is_empty()
}

/// Those for which there is a verdict, each with it.
fn take<T>(mut verdict: impl FnMut(&mut Download) -> Option<T>) -> Vec<(Download, T)> {
    let (mut pending, mut taken) = (lock(&PENDING), Vec::new());
    for mut download in std::mem::take(&mut *pending) {
        match verdict(&mut download) {
            Some(verdict) => taken.push((download, verdict)),
            None => pending.push_back(download),
        }
    }
    taken
}
