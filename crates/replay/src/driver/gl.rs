//! One context's functions, and the calls that replay makes itself. It is used only while that context is current.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;

use gpuscope_api::gl::{self, sizes};
use rustc_hash::FxHashMap;

use super::invoke::integers;
use super::{Display, Features, complaints};
use crate::error::{Checked, fault};
use crate::registry;

pub const DEBUG_OUTPUT: u32 = 0x92e0;
const DRAW_FRAMEBUFFER_BINDING: u32 = 0x8ca6;
const MAX_LOG_BYTES: usize = 2048;

pub struct Gl {
    display: &'static Display,
    pub features: Features,
    pub renderer: String,
    /// By the function's index. Zero until it has been called.
    recorded: Box<[Cell<usize>]>,
    own: RefCell<FxHashMap<&'static str, usize>>,
    /// The bindings and pixel-store settings that it would be an error to ask for.
    lacking: Vec<u32>,
}

impl Gl {
    pub fn of_current(display: &'static Display) -> Self {
        let text = |function: &str, arguments: [usize; 2]| {
            // SAFETY: it returns a C string or null.
            unsafe {
                let text = integers(display.find_own(function), arguments);
                if text == 0 { String::new() } else { CStr::from_ptr(text as _).to_string_lossy().into() }
            }
        };
        let [renderer, version] = [0x1f01, 0x1f02].map(|name| text("glGetString", [name, 0]));
        let (features, recorded) = (Features::of_version(&version), vec![Cell::new(0); gl::COUNT].into());
        let mut this = Self { display, features, renderer, recorded, own: RefCell::default(), lacking: Vec::new() };
        this.features.extensions = match this.features.version[0] {
            3.. => (0..this.get(0x821d) as usize).map(|index| text("glGetStringi", [0x1f03, index])).collect(),
            _ => text("glGetString", [0x1f03, 0]).split(' ').map(String::from).collect(),
        };
        this.features.is_core = this.features.is_gl([3, 2]) && this.get(0x9126) & 1 == 1;
        this.lacking = this.features.lacking_settings();
        if this.has("glDebugMessageCallback") {
            const ANY: usize = 0x1100;
            this.set("glEnable", [DEBUG_OUTPUT]);
            // SAFETY: the lists are empty, and the function has the signature that GL asks for.
            unsafe {
                this.call("glDebugMessageControl", [ANY, ANY, ANY, 0, 0, 0]);
                this.call("glDebugMessageControl", [ANY, complaints::ERROR_TYPE as _, ANY, 0, 0, 1]);
                this.call("glDebugMessageCallback", [complaints::hear as *const () as usize, 0]);
            }
        }
        this
    }

    /// For a recorded call.
    #[inline(always)]
    pub fn address(&self, function: usize) -> Checked<usize> {
        match self.recorded[function].get() {
            0 => self.look_up(function),
            address => Ok(address),
        }
    }

    #[cold]
    fn look_up(&self, function: usize) -> Checked<usize> {
        let address = self.features.provided(function).map_or(0, |alias| self.display.find(gl::name(alias)));
        if address == 0 {
            let providers = Vec::from_iter(registry::providers(function)).join(" or ");
            return Err(fault!("it needs {providers}, which the driver lacks in {}", self.features));
        }
        self.recorded[function].set(address);
        Ok(address)
    }

    fn own(&self, name: &'static str) -> usize {
        *self.own.borrow_mut().entry(name).or_insert_with(|| {
            let provided = gl::index_of(name.bytes()).and_then(|function| self.features.provided(function));
            provided.map_or(0, |alias| self.display.find_own(gl::name(alias)))
        })
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.own(name) != 0
    }

    /// It does nothing if the context lacks the function.
    ///
    /// # Safety
    ///
    /// As for [`integers`].
    pub(super) unsafe fn call<const N: usize>(&self, name: &'static str, arguments: [usize; N]) -> usize {
        // SAFETY: the caller's promise.
        unsafe { integers(self.own(name), arguments) }
    }

    /// For a function of ours that takes only integers. Its signature is checked in a debug build.
    pub fn set<const N: usize>(&self, name: &'static str, arguments: [u32; N]) -> u32 {
        debug_assert_eq!(pointers(name), [false; N], "{name}");
        // SAFETY: it takes no pointer.
        unsafe { self.call(name, arguments.map(|argument| argument as usize)) as u32 }
    }

    /// For one that takes integers, and then stores an answer of at most 16 values. They are zero if it does not.
    pub fn ask<T: Default + Copy, const N: usize>(&self, name: &'static str, arguments: [u32; N]) -> [T; 16] {
        debug_assert_eq!(pointers(name), [&[false; N][..], &[true]].concat(), "{name}");
        let mut answer = [T::default(); 16];
        let room = answer.as_mut_ptr() as usize;
        // SAFETY: the only pointer has room for the answer.
        unsafe {
            self.call::<4>(name, std::array::from_fn(|at| arguments.get(at).map_or(room, |&word| word as usize)))
        };
        answer
    }

    pub fn get(&self, name: u32) -> i32 {
        self.ask("glGetIntegerv", [name])[0]
    }

    pub fn is_enabled(&self, name: u32) -> bool {
        self.set("glIsEnabled", [name]) as u8 != 0
    }

    pub fn draws_to_window(&self) -> bool {
        !self.has("glBindFramebuffer") && !self.has("glBindFramebufferEXT") || self.get(DRAW_FRAMEBUFFER_BINDING) == 0
    }

    /// For one that takes a program, perhaps one more integer, and a name, and gives an index or a location.
    pub fn find_in(&self, function: &'static str, program: u32, within: Option<u32>, name: &[u8]) -> u32 {
        let name = [name, &[0]].concat();
        let (program, name) = (program as usize, name.as_ptr() as usize);
        let arguments = within.map_or([program, name, 0], |within| [program, within as usize, name]);
        // SAFETY: it reads a C string.
        if self.has(function) { unsafe { self.call(function, arguments) as u32 } } else { u32::MAX }
    }

    /// Why the program did not link, if it did not.
    pub fn link_failure(&self, program: u32) -> Option<String> {
        if self.set("glIsProgram", [program]) as u8 == 0
            || self.ask::<i32, 2>("glGetProgramiv", [program, 0x8b82])[0] != 0
        {
            return None;
        }
        let mut log = vec![0u8; MAX_LOG_BYTES];
        // SAFETY: it stores at most so many bytes.
        unsafe { self.call("glGetProgramInfoLog", [program as _, log.len(), 0, log.as_mut_ptr() as _]) };
        Some(CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim().into())
    }

    /// Until the device has reached it, or for that many nanoseconds.
    pub fn wait_for(&self, sync: u64, timeout: u64) {
        // SAFETY: the caller has it from the driver, which checks that it still exists.
        unsafe { self.call("glClientWaitSync", [sync as _, 1, timeout as _]) };
    }

    /// `None` if the bound buffer does not have that part.
    pub fn read_buffer(&self, target: u32, offset: u64, length: u64) -> Option<Vec<u8>> {
        let [size, is_mapped] =
            [0x8764, 0x88bc].map(|name| self.ask::<i32, 2>("glGetBufferParameteriv", [target, name])[0]);
        (offset.checked_add(length)? <= size.try_into().ok()?).then_some(())?;
        if !self.has("glGetBufferSubData") && self.is_immutable(target) {
            return self.read_through_copy(target, offset, length);
        }
        let mut bytes = vec![0; length as usize];
        // SAFETY: it stores so many bytes; or else it maps so many, which are read before the mapping ends.
        unsafe {
            if self.has("glGetBufferSubData") {
                self.call("glGetBufferSubData", [target as _, offset as _, bytes.len(), bytes.as_mut_ptr() as _]);
            } else if length > 0 {
                let map = || self.call("glMapBufferRange", [target as _, offset as _, bytes.len(), 1]);
                let address = (is_mapped == 0).then(map).filter(|&address| address != 0)?;
                std::ptr::copy_nonoverlapping(address as *const u8, bytes.as_mut_ptr(), bytes.len());
                self.set("glUnmapBuffer", [target]);
            }
        }
        Some(bytes)
    }

    fn is_immutable(&self, target: u32) -> bool {
        self.features.has("GL_EXT_buffer_storage")
            && self.ask::<i32, 2>("glGetBufferParameteriv", [target, 0x821f])[0] != 0
    }

    /// Such a buffer may be mapped for good, or never for reading.
    fn read_through_copy(&self, target: u32, offset: u64, length: u64) -> Option<Vec<u8>> {
        const SPARE: u32 = 0x8f37;
        const STREAM_READ: usize = 0x88e1;
        let (bound, ours) = (self.get(SPARE) as u32, self.ask::<u32, 1>("glGenBuffers", [1])[0]);
        self.set("glBindBuffer", [SPARE, ours]);
        // SAFETY: the only pointer that is not null leads to one name.
        unsafe {
            self.call("glBufferData", [SPARE as _, length as _, 0, STREAM_READ]);
            self.call("glCopyBufferSubData", [target as _, SPARE as _, offset as _, 0, length as _]);
            let bytes = self.read_buffer(SPARE, 0, length);
            self.set("glBindBuffer", [SPARE, bound]);
            self.call("glDeleteBuffers", [1, &raw const ours as _]);
            bytes
        }
    }

    /// RGBA, from the bottom row up.
    ///
    /// # Safety
    ///
    /// The context's pixel store is as it began.
    pub(super) unsafe fn read_pixels(&self, [width, height]: [usize; 2]) -> Vec<u8> {
        let mut pixels = vec![0; width * height * 4];
        // SAFETY: by the caller's promise, the rows touch.
        unsafe { self.call("glReadPixels", [0, 0, width, height, 0x1908, 0x1401, pixels.as_mut_ptr() as _]) };
        pixels
    }
}

fn pointers(name: &str) -> Vec<bool> {
    let function = gl::index_of(name.bytes()).and_then(gl::function).expect("the registry has it");
    function.parameters.iter().map(|parameter| parameter.kind == gpuscope_api::Kind::Pointer).collect()
}

impl sizes::State for Gl {
    fn integer(&self, name: u32) -> i64 {
        if self.lacking.contains(&name) { 0 } else { self.get(name).into() }
    }

    fn level(&self, target: u32, level: i32, name: u32) -> Option<i64> {
        Some(self.ask::<i32, 3>("glGetTexLevelParameteriv", [target, level as u32, name])[0].into())
    }
}
