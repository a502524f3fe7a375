//! The probe of the recorder that `replay --profile` runs under. `probe/src/gl/replayed.rs` is the other end.

use std::ffi::{CString, c_char};

use libloading::os::unix::Library;

type Text = *const c_char;

#[derive(Clone, Copy)]
pub struct Probe {
    find: unsafe extern "C" fn(usize, Text) -> usize,
    announce: extern "C" fn(u64) -> u64,
    report: unsafe extern "C" fn(u64, bool, Text, Option<&[u64; 2]>, Text, *const u64, usize),
    note: unsafe extern "C" fn(Text),
}

fn c_text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

impl Probe {
    /// `None` unless it is preloaded.
    pub fn find() -> Option<Self> {
        let all = Library::this();
        // SAFETY: the probe is of this build, has these signatures, and is never unloaded.
        unsafe {
            Some(Self {
                find: *all.get(b"gpuscope_replay_find").ok()?,
                announce: *all.get(b"gpuscope_replay_announce").ok()?,
                report: *all.get(b"gpuscope_replay_report").ok()?,
                note: *all.get(b"gpuscope_replay_note").ok()?,
            })
        }
    }

    /// # Safety
    ///
    /// `lookup` is `eglGetProcAddress`.
    pub(super) unsafe fn unrecorded(self, lookup: usize, name: &str) -> usize {
        // SAFETY: the caller's promise.
        unsafe { (self.find)(lookup, c_text(name).as_ptr()) }
    }

    /// The next call is a draw.
    pub fn announce(self, context: u64) {
        (self.announce)(context);
    }

    /// Of the draw that was announced, if it has been recorded.
    pub fn ticket(self) -> Option<u64> {
        Some((self.announce)(0)).filter(|&ticket| ticket != u64::MAX)
    }

    /// `times` are the device's.
    pub fn report(
        self,
        ticket: u64,
        is_dispatch: bool,
        name: &str,
        times: Option<[u64; 2]>,
        figures: &[(&str, Option<u64>)],
    ) {
        let (keys, figures): (Vec<_>, Vec<_>) =
            figures.iter().filter_map(|&(key, figure)| Some((key, figure?))).unzip();
        let (name, keys) = (c_text(name), c_text(&keys.join(" ")));
        // SAFETY: it reads two C strings, and so many figures.
        unsafe {
            (self.report)(
                ticket,
                is_dispatch,
                name.as_ptr(),
                times.as_ref(),
                keys.as_ptr(),
                figures.as_ptr(),
                figures.len(),
            )
        };
    }

    pub fn note(self, reason: &str) {
        // SAFETY: it reads a C string.
        unsafe { (self.note)(c_text(reason).as_ptr()) };
    }
}
