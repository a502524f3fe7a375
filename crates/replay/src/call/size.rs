//! What GL calls tell of the window.

use super::plan::Role;
use super::{Arguments, Data, Live};
use crate::window::Sizing;

const DOUBLE_BUFFER: u32 = 0x0c32;

impl Live<'_> {
    /// The size that the window must take before this call, if another.
    pub(super) fn window_size(&self, arguments: &Arguments) -> Option<([i32; 2], Sizing)> {
        let (context, surface, words) = (self.context, self.surface?, &arguments.words);
        let (size, sizing) = (surface.size(), surface.sizing());
        let corner = match self.plan.role {
            Role::Viewport => self.viewport_corner(arguments)?,
            Role::Blit => [4, 5].map(|at| (words[at] as i32).max(words[at + 2] as i32)),
            _ => context.overhang.get()?,
        };
        if self.is_made_up && self.plan.role == Role::Viewport && sizing != Sizing::Followed {
            return Some((corner, Sizing::Told));
        }
        let is_larger = sizing == Sizing::Unknown || corner[0] > size[0] || corner[1] > size[1];
        let is_larger = is_larger && sizing != Sizing::Followed && corner[0] > 0 && corner[1] > 0;
        if self.plan.role == Role::Viewport {
            // It may be meant for a framebuffer that has yet to be bound, so a known size waits for a draw.
            context.overhang.set(is_larger.then_some(corner));
            (sizing <= Sizing::Guessed).then_some(())?;
        }
        (is_larger && !context.in_primitive.get() && context.gl().draws_to_window()).then_some(())?;
        let least = if sizing == Sizing::Unknown { [0; 2] } else { size };
        Some(([0, 1].map(|axis| corner[axis].max(least[axis])), Sizing::Guessed))
    }

    /// Only of the first viewport.
    fn viewport_corner(&self, arguments: &Arguments) -> Option<[i32; 2]> {
        let (words, count) = (&arguments.words, self.plan.parameters.len());
        let float = |bits: u64| f32::from_bits(bits as u32) as i32;
        let sides: Vec<_> = match arguments.data(count - 1) {
            _ if count == 4 => words[..4].iter().map(|&word| word as i32).collect(),
            _ if words[0] != 0 => return None,
            Some(floats) => floats.words(4).map(float).collect(),
            None => words[1..count].iter().map(|&word| float(word)).collect(),
        };
        let &[x, y, width, height] = sides.first_chunk()?;
        Some([x.saturating_add(width), y.saturating_add(height)])
    }

    /// The one buffer of an off-screen surface may count as the front, or as the back.
    pub(super) fn choose_buffer(&self, arguments: &mut Arguments) {
        const FRONT_AND_BACK: [[u64; 2]; 2] = [[0x0404, 0x0405], [0x0400, 0x0402]];
        let (gl, last) = (self.context.gl(), self.plan.parameters.len() - 1);
        let own = |name: u64| match FRONT_AND_BACK.iter().find(|pair| pair.contains(&name)) {
            Some(pair) if !gl.features.is_es && gl.draws_to_window() => pair[usize::from(gl.get(DOUBLE_BUFFER) != 0)],
            _ => name,
        };
        // A list cannot have `GL_FRONT`.
        let listed = |name| Some(own(if name == 0x0405 && !gl.features.is_es { 0x0402 } else { name }));
        match arguments.data(last).and_then(|names| Data::packed(names.words(4).map(listed), 4)) {
            Some(names) => arguments.hold(last, names),
            None if self.plan.parameters[last].pointer.is_none() => arguments.words[last] = own(arguments.words[last]),
            None => {}
        }
    }
}
