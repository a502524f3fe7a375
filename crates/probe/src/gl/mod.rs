//! OpenGL, GLES, GLX and EGL. They have no layers, so the probe is preloaded, exports their functions, and answers
//! `dlsym` and `GetProcAddress` with stubs of its own.

mod batch;
mod call;
mod context;
mod data;
mod device;
mod driver;
mod hooks;
mod lookup;
mod pages;
mod plan;
mod queries;
mod replayable;
mod replayed;
mod routes;
mod stubs;
mod timer;

#[rustfmt::skip]
#[path = "../generated/gl.rs"]
mod generated;

pub use self::batch::abandon_all;

/// gcc's AddressSanitizer refuses to start behind a preloaded library. The recorder says this in `ASAN_OPTIONS` too, for
/// programs that have this function themselves, but a script may replace that variable.
// SAFETY: the sanitizer's own definition is weak, and meant to be replaced.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const std::ffi::c_char {
    c"verify_asan_link_order=0".as_ptr()
}
