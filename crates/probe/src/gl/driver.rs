//! The calls that we make ourselves. Each is one that the context is known to accept, so none sets its error.

use std::ffi::{CStr, CString, c_char};
use std::mem::transmute;

use crate::libraries::{Library, next_symbol};

pub const FRAMEBUFFER: u32 = 0x8d40;
pub const DRAW_FRAMEBUFFER: u32 = 0x8ca9;
pub const DRAW_FRAMEBUFFER_BINDING: u32 = 0x8ca6;
pub const PROGRAM: u32 = 0x82e2;
pub const CURRENT_PROGRAM: u32 = 0x8b8d;
pub const QUERY: u32 = 0x82e3;
pub const GPU_DISJOINT: u32 = 0x8fbb;
pub const RENDERER: u32 = 0x1f01;
const VERSION: u32 = 0x1f02;
const EXTENSIONS: u32 = 0x1f03;
const NUM_EXTENSIONS: u32 = 0x821d;

/// A function of the driver's that takes at most seven integers or pointers.
#[derive(Clone, Copy)]
pub struct Entry(usize);

impl Entry {
    pub fn in_library(library: &Library, name: &CStr) -> Option<Self> {
        library.symbol(name).map(Self)
    }

    /// # Safety
    ///
    /// The arguments are valid for the function, and its context is current.
    pub unsafe fn call<const N: usize>(self, arguments: [usize; N]) -> usize {
        let [a, b, c, d, e, f, g] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> usize;
        // SAFETY: the caller's promise. Those that it does not take do no harm, in registers or on our stack.
        unsafe { transmute::<usize, Function>(self.0)(a, b, c, d, e, f, g) }
    }

    /// # Safety
    ///
    /// As for `call`, and the function returns a C string or null.
    pub unsafe fn text<const N: usize>(self, arguments: [usize; N]) -> Option<String> {
        // SAFETY: the caller's promise.
        let text = unsafe { (self.call(arguments) as *const c_char).as_ref().map(|text| CStr::from_ptr(text)) };
        Some(text?.to_string_lossy().into_owned())
    }

    /// What it stores through one more parameter, or zero.
    ///
    /// # Safety
    ///
    /// As for `call`, and it stores no more than a `T`.
    pub unsafe fn output<T: Default, const N: usize>(self, arguments: [usize; N]) -> T {
        let (mut output, mut all) = (T::default(), [0; 5]);
        all[..N].copy_from_slice(&arguments);
        all[N] = &raw mut output as usize;
        // SAFETY: the caller's promise.
        unsafe { self.call(all) };
        output
    }
}

/// GLX or EGL, as the library that made a context current has it.
pub struct WindowSystem {
    pub is_egl: bool,
    library: Library,
    get_proc_address: Entry,
}

impl WindowSystem {
    pub fn of(function: &str, address: usize) -> Option<Self> {
        let (is_egl, library) = (function.starts_with("egl"), Library::at(address)?);
        let name = if is_egl { c"eglGetProcAddress" } else { c"glXGetProcAddressARB" };
        let get_proc_address = library.symbol(name).or_else(|| next_symbol(name))?;
        Library::at(get_proc_address)?.pin();
        Some(Self { is_egl, library, get_proc_address: Entry(get_proc_address) })
    }

    /// It may find a function that the context lacks.
    pub fn find(&self, name: &str) -> Option<Entry> {
        let name = CString::new(name).ok()?;
        // SAFETY: it takes a C string.
        let found = Some(unsafe { self.get_proc_address.call([name.as_ptr() as usize]) }).filter(|&found| found != 0);
        // Before EGL 1.5 it need not know core functions.
        found.or_else(|| self.library.symbol(&name)).or_else(|| next_symbol(&name)).map(Entry)
    }
}

/// What the current context has.
pub struct Features {
    pub version_text: String,
    is_es: bool,
    version: [u32; 2],
    extensions: Vec<String>,
}

impl Features {
    /// # Safety
    ///
    /// A context of that system has just become current for the first time.
    pub unsafe fn read(system: &WindowSystem) -> Option<Self> {
        let get_string = system.find("glGetString")?;
        // SAFETY: every context has a version.
        let version_text = unsafe { get_string.text([VERSION as usize]) }?;
        let mut numbers = version_text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        let version = [numbers.next()?, numbers.next()?];
        // SAFETY: from version 3 on, of GL and GLES alike, extensions are listed one by one.
        let extensions = unsafe {
            if version[0] < 3 {
                get_string.text([EXTENSIONS as usize])?.split(' ').map(String::from).collect()
            } else {
                let count: u32 = system.find("glGetIntegerv")?.output([NUM_EXTENSIONS as usize]);
                let get = system.find("glGetStringi")?;
                (0..count as usize).filter_map(|index| get.text([EXTENSIONS as usize, index])).collect()
            }
        };
        Some(Self { is_es: version_text.starts_with("OpenGL ES"), version_text, version, extensions })
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|name| name == extension)
    }

    pub fn is_gl(&self, least: [u32; 2]) -> bool {
        !self.is_es && self.version >= least
    }

    pub fn is_es(&self, least: [u32; 2]) -> bool {
        self.is_es && self.version >= least
    }
}

/// Reads a context's state. It is used only while that context is current, and outside `glBegin`.
pub struct State {
    get_integer: Entry,
    get_label: Option<Entry>,
}

impl State {
    pub fn new(system: &WindowSystem, features: &Features) -> Option<Self> {
        let has_core_labels = features.is_gl([4, 3]) || features.is_es([3, 2]);
        let name = if features.is_es && !has_core_labels { "glGetObjectLabelKHR" } else { "glGetObjectLabel" };
        let get_label = (has_core_labels || features.has("GL_KHR_debug")).then(|| system.find(name)).flatten();
        Some(Self { get_integer: system.find("glGetIntegerv")?, get_label })
    }

    /// `name` stands for one value.
    pub fn integer(&self, name: u32) -> u32 {
        // SAFETY: it stores one integer.
        unsafe { self.get_integer.output([name as usize]) }
    }

    /// Its label, else `noun` and its number. The object exists.
    pub fn name(&self, kind: u32, noun: &str, object: u32) -> String {
        let mut label = [0u8; 256];
        if let Some(get_label) = self.get_label.filter(|_| object != 0) {
            // SAFETY: it writes no more than the size that it is given.
            unsafe { get_label.call([kind as usize, object as usize, label.len(), 0, label.as_mut_ptr() as usize]) };
        }
        let label = CStr::from_bytes_until_nul(&label).unwrap_or_default().to_string_lossy();
        if label.is_empty() { format!("{noun} {object}") } else { label.into() }
    }
}
