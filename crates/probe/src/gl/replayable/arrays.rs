//! Vertex arrays in the program's memory. Only a draw tells how long they are, so each is pointed to again before it,
//! by a made-up call that has the data.

use gpuscope_api::gl::sizes::{self, FIXED_ARRAYS, FixedArray, Rule, State, vertex_bytes};
use gpuscope_api::{Function, gl};
use gpuscope_ring::argument::Shape;

use super::super::hooks::Call;
use super::draws::Reach;
use super::state::{Driver, Has};
use super::{Captured, send};

const ARRAY_BUFFER: u64 = 0x8892;
const CLIENT_ACTIVE_TEXTURE: u32 = 0x84e1;
const TEXTURE_0: u32 = 0x84c0;
const ATTRIBUTE_ENABLED: u32 = 0x8622;
/// A bit for each of the arrays that `glInterleavedArrays` sets, which are also those of GLES 1.
const COMMON_ARRAYS: u8 = 0b1111;

/// A function that points GL to arrays.
#[derive(Clone, Copy)]
pub enum Setter {
    /// A bit for each of [`FIXED_ARRAYS`].
    Fixed(u8),
    Generic,
    /// Its attributes are not the generic ones everywhere.
    Nvidia,
}

impl Setter {
    pub fn of(function: &Function) -> Option<Self> {
        Rule::of(function, function.parameters.len().checked_sub(1)?)
            .filter(|rule| rule.binding == Some(sizes::ARRAY_BUFFER_BINDING))?;
        let word = gl::stem(function.name).trim_start_matches("gl").trim_start_matches("Multi");
        Some(match FIXED_ARRAYS.iter().position(|array| word.strip_suffix("Pointer") == Some(array.word)) {
            Some(at) => Self::Fixed(1 << at),
            None if word == "InterleavedArrays" => Self::Fixed(COMMON_ARRAYS),
            None if function.name.ends_with("NV") => Self::Nvidia,
            None => Self::Generic,
        })
    }
}

/// A bit for each array that has ever been pointed to the program's memory. No others are asked about.
#[derive(Default)]
pub struct Arrays {
    fixed: u8,
    texture_units: u64,
    generic: u64,
    /// How many vertices `glLockArraysEXT` lets the driver read.
    pub locked: u64,
}

#[derive(Clone, Copy)]
pub enum Slot {
    /// With its texture unit, if it has one.
    Fixed(&'static FixedArray, Option<u32>),
    /// With its index, and `I` or `L` if it is not converted to floats.
    Generic(u32, &'static str),
}

/// One that is enabled, and in the program's memory.
pub struct Array {
    pub slot: Slot,
    pub size: i64,
    pub kind: u32,
    pub is_normalized: bool,
    pub stride: i64,
    pub divisor: u32,
    pub address: usize,
}

fn bits(mask: u64) -> impl Iterator<Item = u32> {
    (0..u64::BITS - mask.leading_zeros()).filter(move |bit| mask >> bit & 1 == 1)
}

impl Array {
    fn fixed(driver: &Driver, names: &'static FixedArray, unit: Option<u32>) -> Option<Self> {
        (driver.is_enabled(names.switch) && driver.get_if(Has::Buffers, names.binding) == 0).then_some(())?;
        let [size, kind, stride] = names.layout(|name| driver.get(name) as i32);
        Some(Self {
            slot: Slot::Fixed(names, unit),
            size: size.into(),
            kind: kind as u32,
            is_normalized: false,
            stride: stride.into(),
            divisor: 0,
            // SAFETY: it stores one pointer.
            address: unsafe { driver.entries.get_pointer?.output([names.pointer as usize]) },
        })
    }

    fn generic(driver: &Driver, index: u32) -> Option<Self> {
        const NAMES: [u32; 9] = [0x889f, 0x8623, 0x8625, 0x886a, 0x8624, 0x88fe, 0x88fd, 0x874e, 0x8645];
        let [binding, size, kind, normalized, stride, divisor, integer, long, pointer] = NAMES;
        let get = |name| driver.ask::<i32>(driver.entries.get_attribute, index, name);
        let get_if = |feature, name| if driver.has(feature) { get(name) } else { 0 };
        (get(ATTRIBUTE_ENABLED) != 0 && get_if(Has::Buffers, binding) == 0).then_some(())?;
        let letters = [("L", Has::LongAttributes, long), ("I", Has::IntegerAttributes, integer)];
        let letter = letters.into_iter().find(|&(_, feature, name)| get_if(feature, name) != 0);
        Some(Self {
            slot: Slot::Generic(index, letter.map_or("", |(letter, ..)| letter)),
            size: get(size).into(),
            kind: get(kind) as u32,
            is_normalized: get(normalized) != 0,
            stride: get(stride).into(),
            divisor: get_if(Has::Divisors, divisor) as u32,
            address: driver.ask(driver.entries.get_attribute_pointer, index, pointer),
        })
    }

    fn send(&self, call: &Call, reach: &Reach) -> Option<()> {
        let length = |count| vertex_bytes(self.size, self.kind, self.stride, count);
        let (needed, offered) = reach.vertices(self.divisor);
        let Some(needed) = length(needed) else {
            send::note(call, "draws from an array of a type that gpuscope does not know");
            return None;
        };
        let offered = length(offered).filter(|&offered| offered > needed);
        let offered = offered.and_then(|bytes| send::read(self.address, bytes.try_into().ok()?));
        let bytes = offered.or_else(|| send::read_or_patch(call, self.address, needed))?;
        let (size, kind) = (self.size as u64, self.kind.into());
        let (word, letter, mut words) = match self.slot {
            Slot::Fixed(names, _) => {
                let given = names.choices().into_iter().zip([size, kind]).filter(|&(is_chosen, _)| is_chosen);
                (names.word, "", given.map(|(_, word)| word).collect())
            }
            Slot::Generic(index, "") => ("VertexAttrib", "", vec![index.into(), size, kind, self.is_normalized.into()]),
            Slot::Generic(index, letter) => ("VertexAttrib", letter, vec![index.into(), size, kind]),
        };
        words.extend([self.stride as u64, self.address as u64]);
        send::argument(words.len() - 1, false, Shape::Bytes, &bytes);
        send::made_up(&["gl", word, letter, "Pointer"].concat(), &words);
        Some(())
    }
}

impl Captured {
    pub(super) fn will_point(&mut self, setter: Setter, call: &Call) {
        let (driver, arrays) = (&self.driver, &mut self.arrays);
        if call.arguments[call.plan.parameters.len() - 1] == 0 || driver.integer(sizes::ARRAY_BUFFER_BINDING) != 0 {
            return;
        }
        let bit = |index: u64, count: u32| if index < count.min(u64::BITS).into() { 1 << index } else { 0 };
        match setter {
            Setter::Generic => arrays.generic |= bit(call.arguments[0], driver.attributes),
            Setter::Nvidia => send::note(call, "points to an array of NV_vertex_program, which is not recorded"),
            Setter::Fixed(mask) => {
                arrays.fixed |= mask;
                if mask & 1 == 1 && driver.texture_units > 0 {
                    let unit = call.named("texunit").unwrap_or_else(|| driver.get(CLIENT_ACTIVE_TEXTURE) as u64);
                    arrays.texture_units |= bit(unit.wrapping_sub(TEXTURE_0.into()), driver.texture_units);
                }
            }
        }
    }

    pub(super) fn will_lock(&mut self, call: &Call) {
        self.arrays.locked = call.count(0).zip(call.count(1)).map_or(0, |(first, count)| first + count);
        self.send_arrays(call, &self.client_arrays(), &Reach::offering(self.arrays.locked));
    }

    pub(super) fn client_arrays(&self) -> Vec<Array> {
        let (driver, mut found) = (&self.driver, Vec::new());
        let feature = |at: u32| if COMMON_ARRAYS >> at & 1 == 1 { Has::FixedArrays } else { Has::AllFixedArrays };
        for at in bits(self.arrays.fixed.into()).filter(|&at| driver.has(feature(at))) {
            let (names, units) = (&FIXED_ARRAYS[at as usize], self.arrays.texture_units);
            let Some(choose) = driver.entries.client_active_texture.filter(|_| at == 0 && units != 0) else {
                found.extend(Array::fixed(driver, names, None));
                continue;
            };
            // SAFETY: it takes no pointer.
            let choose = |unit: u32| _ = unsafe { choose.call([unit as usize]) };
            let chosen = driver.get(CLIENT_ACTIVE_TEXTURE) as u32;
            for unit in bits(units).map(|unit| TEXTURE_0 + unit) {
                choose(unit);
                found.extend(Array::fixed(driver, names, Some(unit)));
            }
            choose(chosen);
        }
        found.extend(bits(self.arrays.generic).filter_map(|index| Array::generic(driver, index)));
        found.retain(|array| array.address != 0);
        found
    }

    pub(super) fn uses_attribute_0(&self) -> bool {
        self.driver.attributes > 0
            && self.driver.ask::<i32>(self.driver.entries.get_attribute, 0, ATTRIBUTE_ENABLED) != 0
    }

    pub(super) fn vertices_in_buffer(&self) -> Option<Slot> {
        let (driver, names) = (&self.driver, &FIXED_ARRAYS[3]);
        let is_on = driver.has(Has::FixedArrays) && driver.is_enabled(names.switch);
        (is_on && driver.get_if(Has::Buffers, names.binding) != 0).then_some(Slot::Fixed(names, None))
    }

    /// Has each array's texture unit chosen, by made-up calls, while `each` makes up its own.
    pub(super) fn visit(&self, slots: impl Iterator<Item = Slot>, mut each: impl FnMut(usize)) {
        let mut units = None;
        for (at, slot) in slots.enumerate() {
            if let Slot::Fixed(_, Some(unit)) = slot {
                let [_, last] = units.get_or_insert_with(|| [self.driver.get(CLIENT_ACTIVE_TEXTURE) as u32; 2]);
                if std::mem::replace(last, unit) != unit {
                    send::made_up("glClientActiveTexture", &[unit.into()]);
                }
            }
            each(at);
        }
        if let Some([chosen, _]) = units.filter(|[chosen, last]| chosen != last) {
            send::made_up("glClientActiveTexture", &[chosen.into()]);
        }
    }

    pub(super) fn send_arrays(&self, call: &Call, arrays: &[Array], reach: &Reach) {
        let bound = Some(self.driver.integer(sizes::ARRAY_BUFFER_BINDING)).filter(|&bound| bound != 0);
        let bind = |buffer: i64| send::made_up("glBindBuffer", &[ARRAY_BUFFER, u64::from(buffer as u32)]);
        let bound = bound.filter(|_| !arrays.is_empty()).inspect(|_| bind(0));
        self.visit(arrays.iter().map(|array| array.slot), |at| _ = arrays[at].send(call, reach));
        bound.into_iter().for_each(bind);
    }
}
