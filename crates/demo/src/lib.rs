//! Small programs of our own: the two that `demo` records, each with a common mistake, and for `doctor` the least use
//! of each API that lists its devices. Every API's library is opened at run time.

#[allow(unsafe_code)]
pub mod cuda;
pub mod drawing;
#[allow(unsafe_code)]
pub mod egl;
mod error;
#[allow(unsafe_code)]
mod library;
#[allow(unsafe_code)]
pub mod opencl;
pub mod simulation;
#[allow(unsafe_code)]
pub mod vulkan;

pub use error::Error;
