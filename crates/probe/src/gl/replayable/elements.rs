//! `glArrayElement` on arrays in the program's memory. Within `glBegin` nothing may be pointed to, so in a replay those
//! arrays are off meanwhile, and made-up calls give each element's values.

use gpuscope_api::gl;
use gpuscope_api::gl::sizes::vertex_bytes;
use gpuscope_ring::argument::Shape;

use super::super::hooks::Call;
use super::arrays::{Array, Slot};
use super::{Captured, send};

/// From `GL_BYTE` on: a type's letters in a function's name, and its largest value, which stands for 1 once normalised.
const TYPES: [(&str, u64); 6] =
    [("b", 0x7f), ("ub", 0xff), ("s", 0x7fff), ("us", 0xffff), ("i", 0x7fff_ffff), ("ui", 0xffff_ffff)];
const FIRST_TYPE: u32 = 0x1400;
const FLOAT: u32 = 0x1406;
const DOUBLE: u32 = 0x140a;

pub struct Primitive {
    arrays: Vec<Array>,
    /// Those that are off in a replay: these, and one of vertices that attribute 0 overrides.
    silenced: Vec<Slot>,
    restart: Option<u32>,
    /// One `glArrayElement` outside `glBegin`.
    is_lone: bool,
}

impl Array {
    /// Its element makes a vertex of the others' values.
    fn provokes(&self) -> bool {
        match self.slot {
            Slot::Fixed(names, _) => names.word == "Vertex",
            Slot::Generic(index, _) => index == 0,
        }
    }

    fn send_element(&self, call: &Call, index: u64) -> Option<()> {
        let (letters, one) = match self.kind {
            FLOAT => ("f", 1f32.to_bits().into()),
            DOUBLE => ("d", 1f64.to_bits()),
            kind => TYPES
                .get(kind.checked_sub(FIRST_TYPE)? as usize)
                .map(|&(letters, largest)| (letters, if self.is_normalized { largest } else { 1 }))?,
        };
        let length = |size, count| vertex_bytes(size, self.kind, self.stride, count);
        let (width, bytes) = (length(1, 1)? as usize, length(self.size, 1)?);
        let size = Some(self.size).filter(|size| (1..=4).contains(size))?;
        let address = self.address.wrapping_add((length(size, index + 1)? - bytes) as usize);
        let mut values = send::read_or_patch(call, address, bytes)?.into_owned();
        let (name, first) = match self.slot {
            Slot::Fixed(_, Some(unit)) => (format!("glMultiTexCoord{size}{letters}v"), Some(unit)),
            Slot::Fixed(names, None) => match names.word {
                "EdgeFlag" => ("glEdgeFlagv".into(), None),
                "Index" | "FogCoord" => (format!("gl{}{letters}v", names.word), None),
                word => (format!("gl{word}{size}{letters}v"), None),
            },
            Slot::Generic(index, "L") => (format!("glVertexAttribL{size}dv"), Some(index)),
            // Only with four components is there a function for each type.
            Slot::Generic(index, letter) => {
                if size < 4 {
                    values.resize(3 * width, 0);
                    values.extend(&one.to_le_bytes()[..width]);
                }
                let normalized = if self.is_normalized && self.kind < FLOAT { "N" } else { "" };
                (format!("glVertexAttrib{letter}4{normalized}{letters}v"), Some(index))
            }
        };
        let function = gl::index_of(name.bytes())?;
        let words = Vec::from_iter(first.map(u64::from).into_iter().chain([address as u64]));
        send::argument(words.len() - 1, false, Shape::Elements(width as u8), &values);
        send::made_up_at(function, &words);
        Some(())
    }
}

impl Captured {
    pub(super) fn begin_primitive(&mut self) {
        if self.primitive.is_none() {
            let mut arrays = self.client_arrays();
            let mut silenced = Vec::from_iter(arrays.iter().map(|array| array.slot));
            if arrays.iter().any(Array::provokes) && self.uses_attribute_0() {
                arrays.retain(|array| !array.provokes() || matches!(array.slot, Slot::Generic(..)));
                silenced.extend(self.vertices_in_buffer());
            }
            self.switch(&silenced, "glDisable");
            let restart = (!arrays.is_empty()).then(|| self.restart_index(4)).flatten();
            self.primitive = Some(Primitive { arrays, silenced, restart, is_lone: false });
        }
    }

    pub(super) fn end_primitive(&mut self) {
        self.primitive.take().into_iter().for_each(|primitive| self.switch(&primitive.silenced, "glEnable"));
    }

    fn switch(&self, slots: &[Slot], verb: &str) {
        self.visit(slots.iter().copied(), |at| match slots[at] {
            Slot::Fixed(names, _) => send::made_up(&[verb, "ClientState"].concat(), &[names.switch.into()]),
            Slot::Generic(index, _) => send::made_up(&[verb, "VertexAttribArray"].concat(), &[index.into()]),
        });
    }

    /// The call itself then takes the values that lie in buffers.
    pub(super) fn will_take_element(&mut self, call: &Call) {
        if self.primitive.is_none() {
            self.begin_primitive();
            self.primitive.iter_mut().for_each(|primitive| primitive.is_lone = true);
        }
        self.send_elements(call, false);
    }

    pub(super) fn has_taken_element(&mut self, call: &Call) {
        self.send_elements(call, true);
        if self.primitive.as_ref().is_some_and(|primitive| primitive.is_lone) {
            self.end_primitive();
        }
    }

    fn send_elements(&self, call: &Call, provokes: bool) -> Option<()> {
        let (primitive, index) = (self.primitive.as_ref()?, call.count(0)?);
        for array in primitive
            .arrays
            .iter()
            .filter(|array| array.provokes() == provokes && primitive.restart != Some(index as u32))
        {
            if array.send_element(call, index).is_none() {
                send::note(call, "reads an array whose type no call within glBegin takes, so it is not recorded");
            }
        }
        Some(())
    }
}
