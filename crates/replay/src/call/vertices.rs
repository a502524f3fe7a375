//! Checks that a draw stays within the vertex arrays that lie in our memory.

use gpuscope_api::gl::sizes::{ARRAY_BUFFER_BINDING, Draw, Part, State, highest_index, index_bytes, interleaved};

use super::plan::Role;
use super::{Arguments, Live};
use crate::context::arrays::{ClientArray, Slot};
use crate::error::{Checked, Fault, fault};

const ELEMENT_ARRAY_BUFFER: u32 = 0x8893;
const DRAW_INDIRECT_BUFFER: u32 = 0x8f3f;

impl Live<'_> {
    /// After the call, since the driver has the address of the data.
    pub(super) fn keep_array(&self, arguments: &mut Arguments) {
        let (gl, first, mut arrays) = (self.context.gl(), arguments.words[0], self.context.arrays.borrow_mut());
        let slots = match self.plan.role {
            Role::Array(Some(switch)) => [Slot::fixed(gl, switch), None, None, None],
            Role::Array(None) => [Slot::generic(first).or(Slot::texture(first)), None, None, None],
            // Vertices first, which every format has, and which hold the data for all.
            _ if interleaved(first as u32).is_some() => [0x8074, 0x8075, 0x8076, 0x8078].map(|s| Slot::fixed(gl, s)),
            _ => return,
        };
        let mut data = arguments.take_last();
        let is_client = data.is_some() || gl.integer(ARRAY_BUFFER_BINDING) == 0;
        for slot in slots.into_iter().flatten() {
            if is_client { arrays.point(slot, self.id, data.take()) } else { arrays.enable(slot) }
        }
    }

    pub(super) fn note_enabled(&self, array: u64) {
        let slot = Slot::generic(array).or_else(|| Slot::fixed(self.context.gl(), array as u32));
        slot.into_iter().for_each(|slot| self.context.arrays.borrow_mut().enable(slot));
    }

    /// Gives the arrays that have no data. Programs leave such arrays enabled while no shader reads them, so the draw
    /// is made without them.
    pub(super) fn check_draw(&self, draw: &Draw, arguments: &mut Arguments) -> Checked<Vec<ClientArray>> {
        let mut arrays = self.context.arrays.borrow_mut().in_use(self.context.gl());
        let lacking = arrays.extract_if(.., |array| array.bytes.is_none()).collect();
        if arrays.is_empty() {
            return Ok(lacking);
        }
        let count = |at: Option<usize>| at.map(|at| (arguments.words[at] as i64).max(0) as u64);
        let instances = [count(draw.base_instance).unwrap_or(0), count(draw.instances).unwrap_or(1)];
        let reaches = match draw.commands {
            Some(position) => self.indirect_reaches(draw, arguments, position).ok_or_else(unknown)?,
            None if instances[1] > 0 => vec![(self.vertices(draw, arguments)?, instances)],
            None => Vec::new(),
        };
        for (vertices, [first, count]) in reaches.into_iter().filter(|&(vertices, _)| vertices > 0) {
            for array in &arrays {
                check(array, if array.divisor == 0 { vertices } else { first + count.div_ceil(array.divisor) })?;
            }
        }
        Ok(lacking)
    }

    /// For each command: one more than the highest vertex that it reads, and its first instance and their count.
    fn indirect_reaches(&self, draw: &Draw, arguments: &Arguments, position: usize) -> Option<Vec<(u64, [u64; 2])>> {
        let gl = self.context.gl();
        let width = draw.kind.map_or(Some(0), |at| index_bytes(arguments.words[at] as u32))?;
        let read = |offset: u64, length: u64| match arguments.data(position) {
            Some(data) => Some(data.bytes().get(offset as usize..)?.get(..length as usize)?.to_vec()),
            None => gl.read_buffer(DRAW_INDIRECT_BUFFER, arguments.words[position].checked_add(offset)?, length),
        };
        let reach = |Part { start, count, base_vertex, instances }| {
            if width == 0 {
                return Some((start + count, instances));
            }
            let indices = gl.read_buffer(ELEMENT_ARRAY_BUFFER, start, count * width as u64)?;
            let range = self.range_of(&indices, width, base_vertex < 0).map(|ends| ends.map(|end| end + base_vertex));
            range.map_or(Some((0, instances)), |[lowest, highest]| {
                (lowest >= 0).then(|| (highest as u64 + 1, instances))
            })
        };
        let parts = draw.indirect_parts(self.plan.function, &arguments.words, width, read)?;
        parts.into_iter().filter(|part| part.count > 0).map(reach).collect()
    }

    pub(super) fn check_element(&self, index: u64) -> Checked<()> {
        let mut arrays = self.context.arrays.borrow_mut();
        let asked = if self.context.in_primitive.get() { None } else { Some(arrays.in_use(self.context.gl())) };
        let vertices = u64::try_from(index as i64).map_or(u64::MAX, |index| index + 1);
        asked.as_ref().unwrap_or(&arrays.of_primitive).iter().try_for_each(|array| check(array, vertices))
    }

    /// One more than the highest that the draw reads.
    fn vertices(&self, draw: &Draw, arguments: &mut Arguments) -> Checked<u64> {
        let draws = draw.draws.map_or(1, |at| (arguments.words[at] as i32).max(0) as usize);
        let each = |at: Option<usize>| match at {
            Some(at) if draw.draws.is_some() => arguments.integers(at),
            at => Vec::from_iter(at.map(|at| arguments.words[at] as i32)),
        };
        let counts = each(Some(draw.count.ok_or_else(unknown)?));
        let (firsts, bases) = (each(draw.first), each(draw.base_vertex));
        let mut vertices = 0;
        for (at, &count) in counts.iter().take(draws).enumerate().filter(|&(_, &count)| count > 0) {
            let [first, base] = [&firsts, &bases].map(|list| i64::from(list.get(at).copied().unwrap_or(0)));
            let range = match draw.indices {
                None => Some([first, first + i64::from(count) - 1]),
                Some(_) => self.index_range(draw, arguments, at, count as u64, base < 0).ok_or_else(unknown)?,
            };
            let Some([lowest, highest]) = range else { continue };
            if lowest + base < 0 {
                return Err(fault!("it reads vertex {} of an array in memory", lowest + base));
            }
            // A driver may copy the whole of a stated range, though only what is used was recorded.
            if let Some(end) = draw.end {
                arguments.words[end - 1..=end].copy_from_slice(&[lowest as u64, highest as u64]);
            }
            vertices = vertices.max((highest + base) as u64 + 1);
        }
        Ok(vertices)
    }

    /// Of the `at`th list. The inner `None` is for one that only restarts. The lowest is 0 unless it matters.
    fn index_range(
        &self,
        draw: &Draw,
        arguments: &Arguments,
        at: usize,
        count: u64,
        needs_lowest: bool,
    ) -> Option<Option<[i64; 2]>> {
        let (gl, position) = (self.context.gl(), draw.indices?);
        let width = index_bytes(arguments.words[draw.kind?] as u32)?;
        let length = count * width as u64;
        let from_buffer;
        let indices = match (draw.draws, arguments.all(position).count()) {
            (None, 1..) | (Some(_), 2..) => arguments.all(position).nth(at)?.bytes().get(..length as usize)?,
            (draws, _) => {
                let listed = || arguments.data(position)?.words(8).nth(at);
                let offset = if draws.is_some() { listed()? } else { arguments.words[position] };
                from_buffer = gl.read_buffer(ELEMENT_ARRAY_BUFFER, offset, length)?;
                &from_buffer
            }
        };
        Some(self.range_of(indices, width, needs_lowest))
    }

    fn range_of(&self, indices: &[u8], width: usize, needs_lowest: bool) -> Option<[i64; 2]> {
        let gl = self.context.gl();
        let features = &gl.features;
        let has_fixed = features.is_gles([3, 0]) || features.is_gl([4, 3]) || features.has("GL_ARB_ES3_compatibility");
        let fixed = (has_fixed && gl.is_enabled(0x8d69)).then_some(u32::MAX >> (32 - 8 * width));
        let restart =
            fixed.or_else(|| (features.is_gl([3, 1]) && gl.is_enabled(0x8f9d)).then(|| gl.get(0x8f9e) as u32));
        let lowest = || indices.chunks(width).filter_map(|index| highest_index(index, width, restart)).min();
        let lowest = if needs_lowest { lowest().unwrap_or(0) } else { 0 };
        highest_index(indices, width, restart).map(|highest| [lowest.into(), highest.into()])
    }
}

fn unknown() -> Fault {
    fault!("it draws from arrays in memory, and how much of them cannot be told")
}

fn check(array: &ClientArray, vertices: u64) -> Checked<()> {
    match (array.bytes, array.needs(vertices)) {
        (None, _) => Err(lacks_data(array)),
        (Some(found), needed) if found < needed => {
            Err(fault!("{}{} has {found} bytes, but the draw needs {needed}", array.slot, origin(array)))
        }
        _ => Ok(()),
    }
}

fn origin(array: &ClientArray) -> String {
    array.call.map_or(String::new(), |call| format!(", from call {call},"))
}

pub fn lacks_data(array: &ClientArray) -> Fault {
    fault!("{}{} has neither data nor a buffer", array.slot, origin(array))
}
