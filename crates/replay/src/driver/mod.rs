//! The driver: EGL, loaded at run time, and the GL functions that it gives.

mod camera;
pub mod complaints;
mod egl;
mod features;
mod gl;
pub mod invoke;
mod offscreen;
mod probe;

pub use self::camera::Camera;
pub use self::egl::{Api, Config, ContextWish, Display, EglContext, EglSurface};
pub use self::features::Features;
pub use self::gl::{DEBUG_OUTPUT, Gl};
pub use self::probe::Probe;
