//! OpenGL, GLES, GLX and EGL. They have no layers, so the probe is preloaded, exports their functions, and answers
//! `dlsym` and `GetProcAddress` with stubs of its own.

mod batch;
mod call;
mod context;
mod data;
mod device;
mod driver;
mod hooks;
mod libraries;
mod lookup;
mod pages;
mod plan;
mod queries;
mod routes;
mod stubs;
mod timer;

#[rustfmt::skip]
#[path = "../generated/gl.rs"]
mod generated;

pub use self::batch::abandon_all;
