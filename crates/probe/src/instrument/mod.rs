//! `--instrument`, apart from any API: choosing launches, asking the recorder, and telling it the counts.

pub mod backlog;
// All that a launch needs of the rewriters. As a dependency, they would be compiled again for every probe.
#[allow(dead_code)]
#[path = "../../../instrument/src/plan.rs"]
pub mod plan;
mod rewritten;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Mutex, OnceLock};

use gpuscope_ring::instrument::{Reply, Request, Wishes};
use gpuscope_ring::record::Fact;
use gpuscope_ring::{Attachment, NoReply, Wire};

pub use self::rewritten::Rewritten;
use crate::facts::tell;
use crate::guard::lock;
use crate::process;

/// Why something cannot be instrumented. It reads after "because".
pub type Reason = String;

static IS_ON: AtomicBool = AtomicBool::new(false);
static SHARED: PerProcess<Shared> = PerProcess::new();

#[derive(Default)]
struct Shared {
    wishes: OnceLock<Result<Wishes, Reason>>,
    launches: AtomicU64,
    /// Whether `--kernel` chooses each name.
    names: Mutex<BTreeMap<String, bool>>,
    /// The recorder has let a request lie, so no other waits for it.
    is_unheard: AtomicBool,
    backlog: backlog::Backlog,
}

/// A value that a forked child starts afresh, since its locks may be held by threads that the child lacks.
pub struct PerProcess<T>(AtomicPtr<T>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn get(&self) -> &'static T {
        if self.0.load(Acquire).is_null() {
            _ = self.0.compare_exchange(std::ptr::null_mut(), Box::leak(Box::default()), AcqRel, Acquire);
        }
        // SAFETY: it is a leaked value, and becomes null again only in a new process, before that runs anything else.
        unsafe { &*self.0.load(Acquire) }
    }

    pub fn forget_parent(&self) {
        self.0.store(std::ptr::null_mut(), Relaxed);
    }
}

pub fn begin(ring: &Attachment) {
    IS_ON.store(ring.has_mailbox(), Relaxed);
}

pub fn forget_parent() {
    SHARED.forget_parent();
    crate::opencl::forget_parents_twins();
}

/// Fixed for the life of the process.
#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Waits for the recorder, so hold no lock that other launches need. [`Reply::Refused`] becomes the error.
pub fn ask(request: &Request) -> Result<Reply, Reason> {
    let shared = SHARED.get();
    let reply = match process::ring() {
        Some(_) if shared.is_unheard.load(Relaxed) => Err(NoReply::Deaf),
        Some(ring) => ring.ask(&request.encode()),
        None => Err(NoReply::Gone),
    };
    shared.is_unheard.fetch_or(reply == Err(NoReply::Deaf), Relaxed);
    match reply.and_then(|reply| Reply::decode(&reply).ok_or(NoReply::Garbled)) {
        Ok(Reply::Refused { reason }) => Err(reason),
        Ok(reply) => Ok(reply),
        Err(NoReply::Gone) => Err("the recorder could not be reached".into()),
        Err(NoReply::Deaf | NoReply::Late) => {
            Err("the recorder did not answer in time; --rewrite-timeout gives it longer".into())
        }
        Err(NoReply::TooLong) => Err("its program is too large to be sent to the recorder".into()),
        Err(NoReply::Garbled) => Err(garbled()),
    }
}

/// For a reply that does not fit its request.
pub fn garbled() -> Reason {
    "the recorder's reply could not be read".into()
}

pub fn wishes() -> Result<&'static Wishes, Reason> {
    let fetch = || match ask(&Request::Wishes)? {
        Reply::Wishes { wishes } => Ok(wishes),
        _ => Err(garbled()),
    };
    SHARED.get().wishes.get_or_init(fetch).as_ref().map_err(Reason::clone)
}

/// Whether `--kernel` chooses it.
pub fn chooses_kernel(name: &str) -> Result<bool, Reason> {
    let names = &SHARED.get().names;
    let known = lock(names).get(name).copied();
    known.map(Ok).unwrap_or_else(|| {
        let is_chosen = ask(&Request::Chooses { kernel: name.into() })? == Reply::Yes;
        lock(names).insert(name.into(), is_chosen);
        Ok(is_chosen)
    })
}

/// A launch's number in its process. Every launch takes one, chosen or not.
#[derive(Clone, Copy)]
pub struct Launch(u64);

impl Launch {
    pub fn next() -> Self {
        Self(SHARED.get().launches.fetch_add(1, Relaxed))
    }

    /// The driver has refused it, so the next launch gets its number.
    pub fn take_back(self) {
        _ = SHARED.get().launches.compare_exchange(self.0 + 1, self.0, Relaxed, Relaxed);
    }

    /// Whether `--launches` chooses it.
    pub fn is_chosen(self) -> Result<bool, Reason> {
        Ok(wishes()?.launches.iter().any(|&(first, last)| (first..=last).contains(&self.0)))
    }

    /// Whether it chooses any launch that has yet to take its number.
    pub fn is_any_ahead() -> Result<bool, Reason> {
        let next = SHARED.get().launches.load(Relaxed);
        Ok(wishes()?.launches.iter().any(|&(_, last)| last >= next))
    }

    /// The next work that this thread submits or reports is this launch, and ran `kernel`. [`Self::counted`] follows.
    pub fn instrumented(self, kernel: &Rewritten, work_items: Option<u64>) {
        let words = [self.0, kernel.layout, work_items.unwrap_or_default()];
        tell(Fact::Instrumented, &words[..if work_items.is_some() { 3 } else { 2 }], &[]);
    }

    /// On any thread. `None` if its buffer could not be read.
    pub fn counted(self, buffer: Option<&[u8]>) {
        tell(Fact::Counted, &[self.0], buffer.as_slice());
    }
}

/// A chosen launch ran the program's own kernel.
pub fn fell_back(kernel: &str, reason: &str) {
    tell(Fact::NotInstrumented, &[], &[kernel.as_bytes(), reason.as_bytes()]);
}

/// The same for any number of launches.
pub fn left_alone(kernel: &str, reason: &str) {
    tell(Fact::NotInstrumented, &[0], &[kernel.as_bytes(), reason.as_bytes()]);
}

/// Runs work that takes long. Its time is recorded, so that it is not blamed on the program.
pub fn holding_up<T>(work: impl FnOnce() -> T) -> T {
    let start = process::ring().map(|ring| ring.clock.ticks());
    let result = work();
    start.into_iter().for_each(|start| tell(Fact::Instrumenting, &[start], &[]));
    result
}
