//! Reads a framebuffer object. It belongs to the program's context, whose state is put back afterwards.

use gpuscope_api::gl::sizes::{PIXEL_PACK_BUFFER_BINDING, State};

use super::Gl;
use crate::image::Image;
use crate::window::MAX_SIDE;

const READ_FRAMEBUFFER: u32 = 0x8ca8;
const PIXEL_PACK_BUFFER: u32 = 0x88eb;
/// The row length, the skips, the swapping of bytes and Mesa's inversion, which begin as 0, and the alignment.
const PACKING: [(u32, u32); 6] = [(0x0d02, 0), (0x0d03, 0), (0x0d04, 0), (0x0d00, 0), (0x8758, 0), (0x0d05, 4)];

impl Gl {
    /// Of the first draw buffer, up to the far corner of the viewport. `None` if it has several samples, or no colours.
    pub fn read_framebuffer(&self) -> Option<Image> {
        let [x, y, width, height, ..] = self.ask::<i32, 1>("glGetIntegerv", [0x0ba2]);
        let size = [x.saturating_add(width), y.saturating_add(height)].map(|side| side.clamp(1, MAX_SIDE) as usize);
        let can_choose = self.has("glBlitFramebuffer") && self.has("glReadBuffer");
        let buffer = can_choose.then(|| self.get(0x8825) as u32);
        (self.get(0x80a8) == 0 && buffer != Some(0)).then_some(())?;

        let before = buffer.map(|buffer| {
            let framebuffer = self.get(0x8caa) as u32;
            self.set("glBindFramebuffer", [READ_FRAMEBUFFER, self.get(0x8ca6) as u32]);
            let read_buffer = self.get(0x0c02) as u32;
            self.set("glReadBuffer", [buffer]);
            (framebuffer, read_buffer)
        });
        let changed =
            |&(name, usual): &(u32, u32)| Some((name, usual, self.integer(name) as u32)).filter(|it| it.1 != it.2);
        let settings = Vec::from_iter(PACKING.iter().filter_map(changed));
        let packed_to = Some(self.integer(PIXEL_PACK_BUFFER_BINDING) as u32).filter(|&name| name != 0);
        settings.iter().for_each(|&(name, usual, _)| _ = self.set("glPixelStorei", [name, usual]));
        packed_to.inspect(|_| _ = self.set("glBindBuffer", [PIXEL_PACK_BUFFER, 0]));
        // SAFETY: the pixel store has just been made as it began.
        let pixels = unsafe { self.read_pixels(size) };
        packed_to.inspect(|&name| _ = self.set("glBindBuffer", [PIXEL_PACK_BUFFER, name]));
        settings.iter().for_each(|&(name, _, own)| _ = self.set("glPixelStorei", [name, own]));
        if let Some((framebuffer, read_buffer)) = before {
            self.set("glReadBuffer", [read_buffer]);
            self.set("glBindFramebuffer", [READ_FRAMEBUFFER, framebuffer]);
        }
        Some(Image::from_gl(&pixels, size))
    }
}
