//! Vertex arrays in our memory. Before a draw the driver is asked what it would read, and that is checked against what
//! we hold, so no failed call or restored state can leave it with a pointer that we do not know of.

use std::collections::BTreeMap;

use gpuscope_api::gl::sizes::{FIXED_ARRAYS, FixedArray, vertex_bytes};

use crate::call::Data;
use crate::driver::Gl;

const GENERIC: u32 = 32;
const TEXTURE_UNITS: u32 = 8;
const TEXTURE0: u32 = 0x84c0;
const TEXTURE_COORDINATES: u32 = 0x8078;
const CLIENT_ACTIVE_TEXTURE: u32 = 0x84e1;
const FIRST_UNIT: u32 = GENERIC + FIXED_ARRAYS.len() as u32;

/// The generic attributes, then the fixed arrays, and then texture coordinates for each unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u32);

impl Slot {
    pub fn generic(index: u64) -> Option<Self> {
        (index < GENERIC.into()).then_some(Self(index as u32))
    }

    pub fn texture(unit: u64) -> Option<Self> {
        let unit = (unit as u32).checked_sub(TEXTURE0).filter(|&unit| unit < TEXTURE_UNITS)?;
        Some(Self(FIRST_UNIT + unit))
    }

    /// The switch of the array that this function sets.
    pub fn switch_of(function: &str) -> Option<u32> {
        let word = function.strip_prefix("gl")?.strip_suffix("Pointer")?;
        FIXED_ARRAYS.iter().find(|array| array.word == word).map(|array| array.switch)
    }

    pub fn fixed(gl: &Gl, switch: u32) -> Option<Self> {
        let place =
            FIXED_ARRAYS.iter().position(|array| array.switch == switch).filter(|_| gl.has("glVertexPointer"))?;
        match switch {
            TEXTURE_COORDINATES => Self::texture(gl.get(CLIENT_ACTIVE_TEXTURE) as u64),
            _ => Some(Self(GENERIC + place as u32)),
        }
    }

    fn fixed_array(self) -> Option<&'static FixedArray> {
        let texture_coordinates = &FIXED_ARRAYS[0];
        Some(FIXED_ARRAYS.get(self.0.checked_sub(GENERIC)? as usize).unwrap_or(texture_coordinates))
    }

    fn selected<T>(self, gl: &Gl, work: impl FnOnce() -> T) -> T {
        let Some(unit) = self.0.checked_sub(FIRST_UNIT) else { return work() };
        let before = gl.get(CLIENT_ACTIVE_TEXTURE) as u32;
        gl.set("glClientActiveTexture", [TEXTURE0 + unit]);
        let result = work();
        gl.set("glClientActiveTexture", [before]);
        result
    }

    pub fn switch(self, gl: &Gl, is_on: bool) {
        let (functions, name) = match self.fixed_array() {
            Some(array) => (["glDisableClientState", "glEnableClientState"], array.switch),
            None => (["glDisableVertexAttribArray", "glEnableVertexAttribArray"], self.0),
        };
        self.selected(gl, || gl.set(functions[usize::from(is_on)], [name]));
    }

    /// If it is enabled and has no buffer: its address, and its size, type, stride and divisor.
    fn client_array(self, gl: &Gl) -> Option<(usize, [i32; 4])> {
        let Some(array) = self.fixed_array() else {
            let get = |name| gl.ask::<i32, 2>("glGetVertexAttribiv", [self.0, name])[0];
            (get(0x8622) != 0 && get(0x889f) == 0).then_some(())?;
            let divisor = if gl.has("glVertexAttribDivisor") { get(0x88fe) } else { 0 };
            let address = gl.ask("glGetVertexAttribPointerv", [self.0, 0x8645])[0];
            return Some((address, [get(0x8623), get(0x8625), get(0x8624), divisor]));
        };
        self.selected(gl, || {
            (gl.is_enabled(array.switch) && gl.get(array.binding) == 0).then_some(())?;
            let [size, kind, stride] = array.layout(|name| gl.get(name));
            Some((gl.ask("glGetPointerv", [array.pointer])[0], [size, kind, stride, 0]))
        })
    }
}

impl std::fmt::Display for Slot {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.fixed_array() {
            None => write!(out, "vertex attribute {}", self.0),
            Some(array) => write!(out, "the array of gl{}Pointer", array.word),
        }
    }
}

/// An enabled array that the driver would read from memory.
#[derive(Clone)]
pub struct ClientArray {
    pub slot: Slot,
    /// The call that last set it to memory.
    pub call: Option<u64>,
    /// From its pointer on. `None` if we hold nothing there.
    pub bytes: Option<u64>,
    pub divisor: u64,
    layout: [i32; 3],
}

impl ClientArray {
    pub fn needs(&self, vertices: u64) -> u64 {
        let [size, kind, stride] = self.layout;
        vertex_bytes(size.into(), kind as u32, stride.into(), vertices).unwrap_or(u64::MAX)
    }
}

/// The masks have a bit for each slot. They spare the questions where every array is in a buffer.
#[derive(Default)]
pub struct Arrays {
    held: BTreeMap<Slot, (u64, Option<Data>)>,
    ever_enabled: u64,
    ever_client: u64,
    /// Those that may have no buffer, until the next draw has asked.
    doubted: u64,
    /// What `glArrayElement` reads, since nothing can be asked between `glBegin` and `glEnd`.
    pub of_primitive: Vec<ClientArray>,
}

impl Arrays {
    pub fn enable(&mut self, slot: Slot) {
        self.doubted |= 1 << slot.0 & !self.ever_enabled;
        self.ever_enabled |= 1 << slot.0;
    }

    /// Without data the program gave an address, and its data comes before a draw.
    pub fn point(&mut self, slot: Slot, call: u64, data: Option<Data>) {
        self.ever_client |= 1 << slot.0;
        self.held.insert(slot, (call, data));
    }

    /// A deleted buffer leaves its offsets behind as addresses.
    pub fn doubt_all(&mut self) {
        self.doubted = self.ever_enabled;
    }

    pub fn in_use(&mut self, gl: &Gl) -> Vec<ClientArray> {
        let mut left = self.ever_client | std::mem::take(&mut self.doubted);
        let mut found = Vec::new();
        while left != 0 {
            let slot = Slot(left.trailing_zeros());
            left &= left - 1;
            let Some((address, [layout @ .., divisor])) = slot.client_array(gl) else { continue };
            self.ever_client |= 1 << slot.0;
            let mut held = self.held.values().filter_map(|(_, data)| Some(data.as_ref()?.bytes().as_ptr_range()));
            let range = held.find(|range| (range.start as usize..=range.end as usize).contains(&address));
            let (call, bytes) =
                (self.held.get(&slot).map(|held| held.0), range.map(|r| (r.end as usize - address) as u64));
            found.push(ClientArray { slot, call, bytes, divisor: divisor as u32 as u64, layout });
        }
        found
    }
}
