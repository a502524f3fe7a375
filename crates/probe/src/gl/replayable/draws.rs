//! How far into its arrays a draw reaches.

use gpuscope_api::gl::sizes::{self, Draw, Part, State, highest_index, index_bytes};

use super::super::hooks::Call;
use super::buffers::{DRAW_INDIRECT_BUFFER, ELEMENT_ARRAY_BUFFER};
use super::data::numbers;
use super::state::Has;
use super::{Captured, send};

const FIXED_RESTART: u32 = 0x8d69;
/// Each with its switch and its index.
const CHOSEN_RESTARTS: [(Has, u32, u32); 2] = [(Has::Restart, 0x8f9d, 0x8f9e), (Has::RestartNv, 0x8558, 0x8559)];

#[derive(Default)]
pub struct Reach {
    needed: u64,
    /// The program says that there are so many, and a driver may copy them all.
    offered: u64,
    /// The first instance and the count of each draw.
    instances: Vec<[u64; 2]>,
}

impl Reach {
    pub fn offering(offered: u64) -> Self {
        Self { offered, ..Self::default() }
    }

    /// How many an array with this divisor needs, and how many it may have.
    pub fn vertices(&self, divisor: u32) -> (u64, u64) {
        if divisor == 0 {
            return (self.needed, self.offered);
        }
        (self.instances.iter().map(|[first, count]| first + count.div_ceil(divisor.into())).max().unwrap_or(0), 0)
    }
}

impl Captured {
    pub(super) fn will_draw(&self, draw: Draw, call: &Call) {
        let arrays = self.client_arrays();
        if arrays.is_empty() {
            return;
        }
        let reach = self.reach(draw, call).unwrap_or_else(|| {
            send::note(call, "draws an unknown number of vertices from the program's memory, which are not recorded");
            Reach::default()
        });
        self.send_arrays(call, &arrays, &reach);
    }

    fn reach(&self, draw: Draw, call: &Call) -> Option<Reach> {
        let mut reach = Reach::offering(self.arrays.locked);
        // With a type that GL refuses, nothing is drawn.
        let Some(width) = draw.kind.map_or(Some(0), |at| index_bytes(call.arguments[at] as u32)) else {
            return Some(reach);
        };
        let is_bound = self.driver.integer(sizes::ELEMENT_ARRAY_BUFFER_BINDING) != 0;
        let restart = (width != 0).then(|| self.restart_index(width)).flatten();
        let parts = draw.commands.map_or_else(|| parts(draw, call), |at| self.commands(draw, call, at, width))?;
        for Part { start, count, base_vertex, instances } in parts.into_iter().filter(|part| part.count != 0) {
            let after = |highest: u64| (highest as i64 + base_vertex + 1).max(0) as u64;
            let needed = if width == 0 {
                start + count
            } else {
                let indices = self.read_from(is_bound.then_some(ELEMENT_ARRAY_BUFFER), start, count * width as u64)?;
                highest_index(&indices, width, restart).map_or(0, |highest| after(highest.into()))
            };
            reach.needed = reach.needed.max(needed);
            reach.offered = reach.offered.max(draw.end.map_or(0, |at| after(call.arguments[at])));
            reach.instances.push(instances);
        }
        Some(reach)
    }

    pub(super) fn restart_index(&self, width: usize) -> Option<u32> {
        let is_on = |feature, switch| self.driver.has(feature) && self.driver.is_enabled(switch);
        if is_on(Has::FixedRestart, FIXED_RESTART) {
            return Some(u32::MAX >> (32 - 8 * width));
        }
        let &(.., index) = CHOSEN_RESTARTS.iter().find(|&&(feature, switch, _)| is_on(feature, switch))?;
        Some(self.driver.get(index) as u32)
    }

    fn commands(&self, draw: Draw, call: &Call, position: usize, width: usize) -> Option<Vec<Part>> {
        let target = (self.driver.integer(sizes::DRAW_INDIRECT_BUFFER_BINDING) != 0).then_some(DRAW_INDIRECT_BUFFER);
        let read = |offset, length| self.read_from(target, call.arguments[position].checked_add(offset)?, length);
        draw.indirect_parts(call.plan.function, call.arguments, width, read)
    }
}

fn parts(draw: Draw, call: &Call) -> Option<Vec<Part>> {
    let draws = draw.draws.map(|at| call.count(at).unwrap_or(0));
    let each = |position: Option<usize>, width| match (position, draws) {
        (Some(position), Some(draws)) => numbers(call, position, draws, width),
        (Some(position), None) => Some(vec![call.arguments[position] as i64]),
        (None, _) => Some(Vec::new()),
    };
    let counts = each(Some(draw.count?), 4)?;
    let starts = if draw.indices.is_some() { each(draw.indices, size_of::<usize>()) } else { each(draw.first, 4) }?;
    let base_vertices = each(draw.base_vertex, 4)?.into_iter().chain(std::iter::repeat(0));
    let count_at = |position: Option<usize>, default| position.map_or(default, |at| call.count(at).unwrap_or(0));
    let instances = [count_at(draw.base_instance, 0), count_at(draw.instances, 1)];
    let part = |((start, count), base_vertex): ((i64, i64), i64)| {
        let is_drawn = start >= 0 && count > 0 && instances[1] > 0;
        Part { start: start as u64, count: if is_drawn { count as u64 } else { 0 }, base_vertex, instances }
    };
    Some(starts.into_iter().zip(counts).zip(base_vertices).map(part).collect())
}
