//! Gets the records out of CUPTI, where they would not outlast a crash, on a thread of ours.
//!
//! CUPTI's own periodic flush returns only full buffers. It is never finalized, which races with the program's threads.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use gpuscope_api::cuda::cupti;
use gpuscope_ring::State;
use gpuscope_ring::cuda::News;

use super::injection::{Session, session};
use super::{activity, call, tell};
use crate::guard::{contained, lock, unnoticed};
use crate::process;

/// Well within the time that the recorder gives work in flight after `--duration`.
const PERIOD: Duration = Duration::from_millis(100);
/// `exit` may come from a signal handler, whose thread holds a lock that the flush needs.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unstarted,
    /// The thread could not be started.
    Alone,
    Running,
    Exiting,
    Finished,
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Unstarted);
static CHANGED: Condvar = Condvar::new();

/// Returns the stage that follows `current`, or `current` after that long.
fn wait_out(current: Stage, longest: Duration) -> Stage {
    *CHANGED
        .wait_timeout_while(lock(&STAGE), longest, |stage| *stage == current)
        .unwrap_or_else(PoisonError::into_inner)
        .0
}

pub fn start(session: &'static Session) {
    let mut stage = lock(&STAGE);
    // SAFETY: the sets are plain bits. The thread inherits the mask, so the program's signals never go to it.
    let spawned = unsafe {
        let [mut all, mut before] = std::mem::zeroed::<[libc::sigset_t; 2]>();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = std::thread::Builder::new().name("gpuscope-cuda".into()).spawn(|| {
            contained(|| serve(session));
            *lock(&STAGE) = Stage::Finished;
            CHANGED.notify_all();
        });
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned
    };
    *stage = if spawned.is_ok() { Stage::Running } else { Stage::Alone };
    watch_exit();
}

fn serve(session: &Session) {
    call::as_ours(|| {
        if let Some(driver) = &session.driver {
            // SAFETY: it swaps one integer. Now nothing that CUPTI does on this thread can spoil a stream's capture.
            unsafe { (driver.cuThreadExchangeStreamCaptureMode)(&mut { cupti::CAPTURE_MODE_RELAXED }) };
        }
        while wait_out(Stage::Running, PERIOD) == Stage::Running {
            flush(session, 0);
            match process::state() {
                State::Stopped => {
                    _ = session.switch_callbacks(false);
                    activity::stop(&session.cupti);
                    break;
                }
                // Recording never resumes. With no new records coming, the last buffer becomes complete.
                State::Paused if activity::has_recorded() => activity::stop(&session.cupti),
                _ => {}
            }
        }
        drain(session);
    });
}

fn flush(session: &Session, flags: u32) -> bool {
    // SAFETY: it takes an integer.
    let is_done = unsafe { (session.cupti.cuptiActivityFlushAll)(flags) } == cupti::SUCCESS;
    activity::count_dropped(&session.cupti);
    is_done
}

/// Work that is still running comes without times: the program has not waited for it, and neither do we.
fn drain(session: &Session) {
    if flush(session, cupti::FLUSH_FORCED) {
        tell(News::Drained, &[], &[]);
    }
}

/// Before a context goes, and its records with it.
pub fn flush_now(session: &Session) {
    if !session.is_inherited() && activity::is_collecting() {
        call::as_ours(|| flush(session, 0));
    }
}

/// Only once CUPTI and the driver have started, so that their exit handlers run after ours.
fn watch_exit() {
    extern "C" fn at_exit() {
        let Some(session) = session().filter(|session| !session.is_inherited()) else { return };
        unnoticed(|| {
            let mut stage = lock(&STAGE);
            match *stage {
                Stage::Running => {
                    *stage = Stage::Exiting;
                    drop(stage);
                    CHANGED.notify_all();
                    wait_out(Stage::Exiting, LONGEST_WAIT);
                }
                Stage::Alone => call::as_ours(|| drain(session)),
                _ => {}
            }
        });
    }
    // SAFETY: the handler stays loaded.
    unsafe { libc::atexit(at_exit) };
}
