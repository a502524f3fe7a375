//! Reads a surface through a context of its own, so that the program's state neither matters nor changes.

use super::{Api, ContextWish, Display, EglContext, EglSurface, Gl};
use crate::error::Checked;
use crate::image::Image;

pub struct Camera {
    display: &'static Display,
    context: EglContext,
    gl: Option<Gl>,
}

impl Camera {
    pub fn new(display: &'static Display, surface: &EglSurface) -> Checked<Self> {
        let create = |api, version| {
            let wish = ContextWish { api, version, is_core: false, is_forward_compatible: false };
            display.context(wish, surface.config, None)
        };
        let context = create(Api::Gl, [1, 0]).or_else(|_| create(Api::Gles, [2, 0]))?;
        Ok(Self { display, context, gl: None })
    }

    /// Drawing to it must have finished. This leaves its own context current.
    pub fn read(&mut self, surface: &EglSurface, size: [i32; 2]) -> Checked<Image> {
        self.display.make_current(Some(&self.context), [Some(surface); 2])?;
        let (gl, size) = (self.gl.get_or_insert_with(|| Gl::of_current(self.display)), size.map(|side| side as usize));
        // SAFETY: nothing else uses this context.
        Ok(Image::from_gl(&unsafe { gl.read_pixels(size) }, size))
    }
}
