//! What the recorded program asked of its contexts and configs, and what it was told of them.

use gpuscope_trace::Value;
use rustc_hash::FxHashMap;

use crate::driver::{Api, Config, ContextWish};
use crate::source::{elements, integer};

const EGL_NONE: u32 = 0x3038;
const SAMPLES: [u32; 2] = [100_001, 0x3031];
const GLX_SRGB: u32 = 0x20b2;
/// More than any driver has. It bounds the memory.
const MAX_CONFIGS: usize = 1 << 16;

/// Keys and their values.
pub struct Attributes(Vec<(u32, i32)>);

impl Attributes {
    /// `glXChooseVisual` has keys that take no value.
    pub fn parse(list: &[u64], has_lone_keys: bool) -> Self {
        let (mut words, mut pairs) = (list.iter().map(|&word| word as u32), Vec::new());
        while let Some(key) = words.next().filter(|key| ![0, EGL_NONE].contains(key)) {
            let is_lone = has_lone_keys && [1, 4, 5, 6].contains(&key);
            pairs.push((key, if is_lone { 1 } else { words.next().unwrap_or(0) as i32 }));
        }
        Self(pairs)
    }

    /// Under any of these keys: GLX's, and EGL's.
    pub fn get(&self, keys: &[u32]) -> Option<i32> {
        self.0.iter().rev().find(|(key, _)| keys.contains(key)).map(|&(_, value)| value)
    }

    pub fn context(&self, api: Api) -> ContextWish {
        let version = [self.get(&[0x2091, 0x3098]).unwrap_or(1), self.get(&[0x2092, 0x30fb]).unwrap_or(0)];
        let profile = self.get(&[0x9126, 0x30fd]).unwrap_or(1);
        let api = if profile & 4 != 0 { Api::Gles } else { api };
        ContextWish {
            api,
            version,
            is_core: api == Api::Gl && version >= [3, 2] && profile & 1 != 0,
            is_forward_compatible: self.get(&[0x2094, 0x30fc]).unwrap_or(0) & 2 != 0 || self.get(&[0x31b1]) == Some(1),
        }
    }

    /// The sizes in a request are only the least that will do, so the usual ones stay.
    pub fn config(&self) -> Config {
        let samples = self.get(&SAMPLES).filter(|&samples| samples > 0);
        let samples = samples.or((self.get(&[100_000, 0x3032]) == Some(1)).then_some(2)).unwrap_or(0);
        Config { samples, is_srgb: self.get(&[GLX_SRGB]) == Some(1), ..Config::default() }
    }
}

/// By the handle of a config, or by what stands for a visual.
#[derive(Default)]
pub struct Configs(FxHashMap<u64, Config>);

impl Configs {
    pub fn known(&self, handle: u64) -> Option<Config> {
        self.0.get(&handle).copied()
    }

    pub fn set(&mut self, handle: u64, config: Config) {
        if self.0.len() < MAX_CONFIGS {
            self.0.insert(handle, config);
        }
    }

    /// What the program was told before stays.
    pub fn offer(&mut self, handle: u64, config: Config) {
        self.set(handle, self.known(handle).unwrap_or(config));
    }

    pub fn learn(&mut self, handle: u64, attribute: u32, value: i32) {
        let mut config = self.known(handle).unwrap_or_default();
        match attribute {
            8 | 0x3024 => config.red = value,
            11 | 0x3021 => config.alpha = value,
            12 | 0x3025 => config.depth = value,
            13 | 0x3026 => config.stencil = value,
            GLX_SRGB => config.is_srgb = value != 0,
            _ if SAMPLES.contains(&attribute) => config.samples = value,
            _ => return,
        }
        self.set(handle, config);
    }
}

/// apitrace has the members of an `XVisualInfo`, whose second is its id, where a recording of ours has its address.
pub fn visual(data: Option<&Value>, word: u64) -> u64 {
    match data.map(elements) {
        Some([Value::Struct(members)]) => members.get(1).and_then(|(_, id)| integer(id)).unwrap_or(0) | 1 << 63,
        _ => word,
    }
}
