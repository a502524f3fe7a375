//! The bytes of an image in the program's memory, by the rules of the pixel store.

use super::State;

const BITMAP: u32 = 0x1a00;
/// The names of the settings for unpacking and for packing, in the order of [`Store`]'s fields.
const SETTINGS: [[u32; 6]; 2] =
    [[0x0cf5, 0x0cf2, 0x806e, 0x0cf4, 0x0cf3, 0x806d], [0x0d05, 0x0d02, 0x806c, 0x0d04, 0x0d03, 0x806b]];
/// A compressed block's width, height, depth and bytes follow each of these.
const FIRST_BLOCK_SETTINGS: [u32; 2] = [0x9127, 0x912b];
const LEVEL_SIDES: [u32; 3] = [0x1000, 0x1001, 0x8071];
const LEVEL_COMPRESSED_BYTES: u32 = 0x86a0;
/// Of textures whose images are stacked: 3D, arrays of 2D, and arrays of cubes.
const STACKED_TARGETS: [u32; 3] = [0x806f, 0x8c1a, 0x9009];

/// The width, and the height and depth if it has them.
type Sides = [Option<u64>; 3];

/// Of one pixel. `None` for a format or type that we do not know.
pub fn bits(format: u32, kind: u32) -> Option<u64> {
    let component = match kind {
        BITMAP => 1,
        0x1400 | 0x1401 => 8,
        // Shorts and halves.
        0x1402 | 0x1403 | 0x140b | 0x8d61 => 16,
        // Ints, floats and fixed point.
        0x1404..=0x1406 | 0x140c => 32,
        0x140a => 64,
        // The others pack a whole pixel: from 3_3_2, through 5_6_5 and 8_8_8_8, to a float and a stencil.
        0x8032 | 0x8362 => return Some(8),
        0x8033 | 0x8034 | 0x8363..=0x8366 | 0x85ba | 0x85bb => return Some(16),
        0x8035 | 0x8036 | 0x8367 | 0x8368 | 0x84fa | 0x8c3b | 0x8c3e | 0x86da | 0x86db => return Some(32),
        0x8dad => return Some(64),
        _ => return None,
    };
    let components = match format {
        // Indices, depth, single colours, luminance and intensity.
        0x1900..=0x1906 | 0x1909 | 0x8049 | 0x8d94..=0x8d97 | 0x8d9c => 1,
        // Luminance with alpha, and RG.
        0x190a | 0x8227 | 0x8228 | 0x8d9d => 2,
        // RGB, BGR and sRGB.
        0x1907 | 0x80e0 | 0x8d98 | 0x8d9a | 0x8c40 => 3,
        0x1908 | 0x80e1 | 0x8000 | 0x8d99 | 0x8d9b | 0x8c42 => 4,
        _ => return None,
    };
    Some(component * components)
}

pub struct Store {
    alignment: u64,
    row_length: u64,
    image_height: u64,
    /// Pixels, rows and images.
    skips: [u64; 3],
}

impl Store {
    pub fn read(state: &impl State, packs: bool) -> Self {
        let [alignment, row_length, image_height, skips @ ..] =
            SETTINGS[usize::from(packs)].map(|name| state.integer(name).max(0) as u64);
        Self { alignment: alignment.max(1), row_length, image_height, skips }
    }

    /// From the pointer to the last pixel, so the last row has no padding. A one-dimensional image skips rows too.
    pub fn image(&self, bits: u64, sides: Sides) -> u64 {
        if sides.contains(&Some(0)) {
            return 0;
        }
        // Each has 32 bits, and no product has more than four of them and a pixel's bytes.
        let wide = |number: u64| u128::from(number.min(i32::MAX as u64));
        let or = |setting: u64, side: u128| if setting == 0 { side } else { wide(setting) };
        let [width, height, depth] = sides.map(|side| wide(side.unwrap_or(1)));
        let [pixels, rows, images] = self.skips.map(wide);
        let row = (or(self.row_length, width) * wide(bits)).div_ceil(8).next_multiple_of(wide(self.alignment));
        let layers = if sides[2].is_some() { images + depth - 1 } else { 0 };
        let rows = layers * or(self.image_height, height) + rows + height - 1;
        (rows * row + ((pixels + width) * wide(bits)).div_ceil(8)).try_into().unwrap_or(u64::MAX)
    }
}

/// `stated` is the size of the blocks alone. The pixel store counts only along the sides whose block size it knows.
pub fn compressed(state: &impl State, packs: bool, stated: u64, sides: Sides) -> u64 {
    let setting = |at: u32| state.integer(FIRST_BLOCK_SETTINGS[usize::from(packs)] + at).max(0) as u64;
    let bytes = setting(3);
    if bytes == 0 || setting(0) == 0 {
        return stated;
    }
    let (block, store) = ([0, 1, 2].map(setting), Store::read(state, packs));
    let blocks = |axis: usize, pixels: u64| if block[axis] == 0 { 0 } else { pixels.div_ceil(block[axis]) };
    let in_blocks = Store {
        alignment: 1,
        row_length: blocks(0, store.row_length),
        image_height: blocks(1, store.image_height),
        skips: [0, 1, 2].map(|axis| sides[axis].map_or(0, |_| blocks(axis, store.skips[axis]))),
    };
    let (width, depth) = (blocks(0, sides[0].unwrap_or(0)), sides[2].map(|depth| depth.div_ceil(block[2].max(1))));
    let row_of_each_layer = width.saturating_mul(bytes).saturating_mul(depth.unwrap_or(1));
    let told = sides[1].map_or(1, |height| blocks(1, height));
    let height = if told == 0 { stated.checked_div(row_of_each_layer).unwrap_or(0) } else { told };
    in_blocks.image(bytes.saturating_mul(8), [Some(width), Some(height), depth]).max(stated)
}

/// A whole level of a texture, packed in a format and type, or else as the driver compressed it.
pub fn level(state: &impl State, target: u32, level: i32, layout: Option<[u32; 2]>) -> Option<u64> {
    let ask = |name| state.level(target, level, name).map(|value| value.max(0) as u64);
    let [width, height, depth] = LEVEL_SIDES.map(ask);
    let sides = [Some(width?), Some(height?), Some(depth?).filter(|_| STACKED_TARGETS.contains(&target))];
    Some(match layout {
        Some([format, kind]) => Store::read(state, true).image(bits(format, kind)?, sides),
        None => compressed(state, true, ask(LEVEL_COMPRESSED_BYTES)?, sides),
    })
}
