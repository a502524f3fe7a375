//! Each thread's stream into the ring, opened at its first record and closed when it ends.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use gpuscope_ring::record::Fact;
use gpuscope_ring::{Producer, Refusal, State};

use crate::guard::{contained, unnoticed};
use crate::process;

struct Local {
    producer: Option<Producer>,
    /// The ring had no room for another thread, so later attempts do not wait.
    refused: bool,
}

thread_local! {
    // It has no destructor, so it is cheap to reach and still there when other destructors make calls.
    static LOCAL: RefCell<Local> = const { RefCell::new(Local { producer: None, refused: false }) };
}

static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

pub fn prepare() -> Option<()> {
    let mut key = 0;
    // SAFETY: the destructor stays loaded, since the library is linked with `nodelete`.
    (unsafe { libc::pthread_key_create(&mut key, Some(at_thread_exit)) } == 0).then(|| EXIT_KEY.set(key).ok())?
}

/// This thread's stream. Finding it is a call into the dynamic loader, so a traced call does that once.
#[derive(Clone, Copy)]
pub struct Stream(&'static RefCell<Local>);

impl Stream {
    #[inline(always)]
    pub fn of_this_thread() -> Self {
        // SAFETY: the value has no destructor, so it lasts as long as this thread, which a `RefCell` cannot leave.
        let local = unsafe { &*LOCAL.with(std::ptr::from_ref) };
        // Otherwise the optimiser takes the address for cheap, and asks for it again at each use.
        Self(std::hint::black_box(local))
    }

    /// `write` must not call the driver, which may call back into the program.
    #[inline(always)]
    pub fn write<T>(self, write: impl FnOnce(&mut Producer) -> T) -> Option<T> {
        // Already borrowed only if a signal handler interrupted a record.
        let mut local = self.0.try_borrow_mut().ok()?;
        if local.producer.is_none() {
            unnoticed(|| open(&mut local));
        }
        let producer = local.producer.as_mut()?;
        contained(|| write(producer))
    }
}

#[inline(always)]
pub fn with_producer<T>(write: impl FnOnce(&mut Producer) -> T) -> Option<T> {
    Stream::of_this_thread().write(write)
}

#[cold]
fn open(local: &mut Local) -> Option<()> {
    let ring = process::ring().filter(|ring| ring.state() != State::Stopped)?;
    let (member, is_first) = process::membership(ring);
    let producer = match ring.producer(member, !local.refused) {
        Ok(producer) => local.producer.insert(producer),
        Err(Refusal::Stopped) => return None,
        Err(Refusal::TooManyThreads) => {
            local.refused = true;
            ring.count_lost_event();
            return None;
        }
    };
    let mut name = [0u8; 16];
    // SAFETY: a thread's name takes at most 16 bytes; the key exists; the other calls have no preconditions.
    let ids = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::pthread_setspecific(*EXIT_KEY.get()?, std::ptr::dangling());
        [libc::getpid() as u64, libc::getppid() as u64, libc::syscall(libc::SYS_gettid) as u64]
    };
    producer.fact(Fact::Thread, &ids, &[CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes()]);
    if is_first && let Ok(command) = std::fs::read("/proc/self/cmdline") {
        producer.fact(Fact::Command, &[], &[&command]);
    }
    Some(())
}

fn take_producer() -> Option<Producer> {
    LOCAL.with(|local| local.try_borrow_mut().ok()?.producer.take())
}

/// In a forked child: the stream belongs to the parent's thread.
pub fn forget_parent() {
    take_producer();
}

extern "C" fn at_thread_exit(_: *mut c_void) {
    contained(|| take_producer().map(Producer::close));
}
