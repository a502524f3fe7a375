//! Vertex arrays in our memory. Before a draw the driver is asked what it would read, and that is checked against what
//! we hold, so no failed call or restored state can leave it with a pointer that we do not know of.

use std::collections::BTreeMap;

use gpuscope_api::gl::sizes::vertex_bytes;

use crate::call::Data;
use crate::driver::Gl;

const GENERIC: u32 = 32;
const TEXTURE_UNITS: u32 = 8;
const TEXTURE0: u32 = 0x84c0;
const TEXTURE_COORDINATES: u32 = 0x8078;
const CLIENT_ACTIVE_TEXTURE: u32 = 0x84e1;
/// The function of each fixed array, and the names of its switch, size, type, stride, binding and pointer. A size that
/// cannot be chosen stands as itself, and flags have no type.
const FIXED: [(&str, [u32; 6]); 8] = [
    ("glVertexPointer", [0x8074, 0x807a, 0x807b, 0x807c, 0x8896, 0x808e]),
    ("glNormalPointer", [0x8075, 3, 0x807e, 0x807f, 0x8897, 0x808f]),
    ("glColorPointer", [0x8076, 0x8081, 0x8082, 0x8083, 0x8898, 0x8090]),
    ("glIndexPointer", [0x8077, 1, 0x8085, 0x8086, 0x8899, 0x8091]),
    ("glEdgeFlagPointer", [0x8079, 1, 0, 0x808c, 0x889b, 0x8093]),
    ("glSecondaryColorPointer", [0x845e, 0x845a, 0x845b, 0x845c, 0x889c, 0x845d]),
    ("glFogCoordPointer", [0x8457, 1, 0x8454, 0x8455, 0x889d, 0x8456]),
    ("glTexCoordPointer", [TEXTURE_COORDINATES, 0x8088, 0x8089, 0x808a, 0x889a, 0x8092]),
];
const FIRST_UNIT: u32 = GENERIC + FIXED.len() as u32 - 1;

/// The generic attributes, then the fixed arrays, with texture coordinates for each unit.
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
        FIXED.iter().find(|array| array.0 == function).map(|array| array.1[0])
    }

    pub fn fixed(gl: &Gl, switch: u32) -> Option<Self> {
        let place = FIXED.iter().position(|array| array.1[0] == switch).filter(|_| gl.has("glVertexPointer"))?;
        match switch {
            TEXTURE_COORDINATES => Self::texture(gl.get(CLIENT_ACTIVE_TEXTURE) as u64),
            _ => Some(Self(GENERIC + place as u32)),
        }
    }

    fn names(self) -> Option<[u32; 6]> {
        Some(FIXED[self.0.min(FIRST_UNIT).checked_sub(GENERIC)? as usize].1)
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
        let (functions, name) = match self.names() {
            Some([switch, ..]) => (["glDisableClientState", "glEnableClientState"], switch),
            None => (["glDisableVertexAttribArray", "glEnableVertexAttribArray"], self.0),
        };
        self.selected(gl, || gl.set(functions[usize::from(is_on)], [name]));
    }

    /// If it is enabled and has no buffer: its address, and its size, type, stride and divisor.
    fn client_array(self, gl: &Gl) -> Option<(usize, [i32; 4])> {
        let Some([switch, size, kind, stride, binding, pointer]) = self.names() else {
            let get = |name| gl.ask::<i32, 2>("glGetVertexAttribiv", [self.0, name])[0];
            (get(0x8622) != 0 && get(0x889f) == 0).then_some(())?;
            let divisor = if gl.has("glVertexAttribDivisor") { get(0x88fe) } else { 0 };
            let address = gl.ask("glGetVertexAttribPointerv", [self.0, 0x8645])[0];
            return Some((address, [get(0x8623), get(0x8625), get(0x8624), divisor]));
        };
        self.selected(gl, || {
            (gl.is_enabled(switch) && gl.get(binding) == 0).then_some(())?;
            let size = if size <= 4 { size as i32 } else { gl.get(size) };
            let kind = if kind == 0 { 0x1401 } else { gl.get(kind) };
            Some((gl.ask("glGetPointerv", [pointer])[0], [size, kind, gl.get(stride), 0]))
        })
    }
}

impl std::fmt::Display for Slot {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0.min(FIRST_UNIT).checked_sub(GENERIC) {
            None => write!(out, "vertex attribute {}", self.0),
            Some(place) => write!(out, "the array of {}", FIXED[place as usize].0),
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
