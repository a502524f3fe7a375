//! A display without a window system, and its contexts and off-screen surfaces.

use std::cell::RefCell;
use std::ffi::{CStr, CString};

use libloading::Library;
use rustc_hash::FxHashMap;

use super::Probe;
use super::invoke::integers;
use crate::error::{Checked, Error, fault};

const NONE: i32 = 0x3038;
const EXTENSIONS: usize = 0x3055;
const PLATFORM_DEVICE: usize = 0x313f;
const PLATFORM_SURFACELESS: usize = 0x31dd;
const MAX_CONFIGS: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Gl,
    Gles,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContextWish {
    pub api: Api,
    pub version: [i32; 2],
    pub is_core: bool,
    pub is_forward_compatible: bool,
}

/// The buffers of a surface, in bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Config {
    pub red: i32,
    pub alpha: i32,
    pub depth: i32,
    pub stencil: i32,
    pub samples: i32,
    pub is_srgb: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { red: 8, alpha: 8, depth: 24, stencil: 8, samples: 0, is_srgb: false }
    }
}

pub struct Display {
    handle: usize,
    /// `eglGetProcAddress`.
    lookup: usize,
    /// EGL's own, by name.
    functions: RefCell<FxHashMap<&'static str, usize>>,
    extensions: String,
    pub probe: Option<Probe>,
}

pub struct EglContext(&'static Display, usize, Api);

pub struct EglSurface {
    display: &'static Display,
    handle: usize,
    /// What it has, which may not be what was asked for.
    pub config: Config,
}

impl Display {
    pub fn open(probe: Option<Probe>) -> Result<&'static Self, Error> {
        // SAFETY: it is the system's EGL, which is never unloaded, and only the function's address is taken.
        let lookup = unsafe {
            let library = Box::leak(Box::new(Library::new("libEGL.so.1")?));
            *library.get::<usize>(b"eglGetProcAddress")?
        };
        let mut display = Self { handle: 0, lookup, functions: RefCell::default(), extensions: String::new(), probe };
        // SAFETY: it stores nothing through null pointers.
        let starts =
            |&handle: &usize| handle != 0 && unsafe { display.call("eglInitialize", [handle, 0, 0]) } as u32 != 0;
        let handle = display.candidates().find(starts).ok_or(Error::NoDisplay)?;
        display.extensions = display.text("eglQueryString", handle);
        display.handle = handle;
        Ok(Box::leak(Box::new(display)))
    }

    /// Mesa's surfaceless platform heeds its variables, such as `DRI_PRIME`, but would pass over NVIDIA's devices.
    fn candidates(&self) -> impl Iterator<Item = usize> {
        let (mut devices, mut count) = ([0usize; 16], 0i32);
        // SAFETY: it stores at most so many handles, and one integer.
        unsafe { self.call("eglQueryDevicesEXT", [devices.len(), devices.as_mut_ptr() as _, &raw mut count as _]) };
        let is_nvidia = |&device: &usize| self.text("eglQueryDeviceStringEXT", device).contains("EGL_NV_device_cuda");
        let (first, last): (Vec<_>, Vec<_>) = devices.into_iter().take(count as usize).partition(is_nvidia);
        let of_devices = |devices: Vec<usize>| devices.into_iter().map(|device| [PLATFORM_DEVICE, device, 0]);
        let platforms = of_devices(first).chain([[PLATFORM_SURFACELESS, 0, 0]]).chain(of_devices(last));
        // SAFETY: each is given a device of its own or none, and no attributes.
        let by_platform = platforms.map(|arguments| unsafe { self.call("eglGetPlatformDisplayEXT", arguments) });
        // SAFETY: that is the default display.
        by_platform.chain(std::iter::once_with(|| unsafe { self.call("eglGetDisplay", [0]) }))
    }

    /// Zero if there is none. A driver may give an address for any name, so only [`super::Features`] can tell.
    pub fn find(&self, name: &str) -> usize {
        // SAFETY: it reads a C string.
        CString::new(name).map_or(0, |name| unsafe { integers(self.lookup, [name.as_ptr() as _]) })
    }

    /// For a call that is not the recording's, and that a profile should leave out.
    pub fn find_own(&self, name: &str) -> usize {
        // SAFETY: that is the function.
        self.probe.map_or_else(|| self.find(name), |probe| unsafe { probe.unrecorded(self.lookup, name) })
    }

    /// # Safety
    ///
    /// As for [`integers`].
    unsafe fn call<const N: usize>(&self, name: &'static str, arguments: [usize; N]) -> usize {
        let address = *self.functions.borrow_mut().entry(name).or_insert_with(|| self.find(name));
        // SAFETY: the caller's promise.
        unsafe { integers(address, arguments) }
    }

    /// The extensions of a display or a device.
    fn text(&self, function: &'static str, of: usize) -> String {
        // SAFETY: it returns a C string or null.
        unsafe {
            let text = self.call(function, [of, EXTENSIONS]);
            if text == 0 { String::new() } else { CStr::from_ptr(text as _).to_string_lossy().into() }
        }
    }

    fn has(&self, extension: &str) -> bool {
        self.extensions.split(' ').any(|found| found == extension)
    }

    fn failure(&self) -> String {
        // SAFETY: it takes nothing.
        format!("EGL error {:#x}", unsafe { self.call("eglGetError", []) } as u32)
    }

    fn bind(&self, api: Api) {
        // SAFETY: it takes no pointer.
        unsafe { self.call("eglBindAPI", [if api == Api::Gl { 0x30a2 } else { 0x30a0 }]) };
    }

    /// The nearest that an off-screen surface can have, and what that is.
    fn choose(&self, wish: Config) -> Checked<(usize, Config)> {
        // A pbuffer, for any API.
        let needs = [0x3033, 1, 0x3040, 0, NONE];
        let (mut all, mut count) = (vec![0usize; MAX_CONFIGS], 0i32);
        let arguments = [self.handle, needs.as_ptr() as _, all.as_mut_ptr() as _, all.len(), &raw mut count as _];
        // SAFETY: the list has its end, and it stores at most so many handles, and one integer.
        unsafe { self.call("eglChooseConfig", arguments) };
        let get = self.find_own("eglGetConfigAttrib");
        let described = all.into_iter().take(count as usize).map(|handle| {
            let [red, alpha, depth, stencil, samples] = [0x3024, 0x3021, 0x3025, 0x3026, 0x3031].map(|attribute| {
                let mut value = 0i32;
                // SAFETY: it stores one integer.
                unsafe { integers(get, [self.handle, handle, attribute, &raw mut value as _]) };
                value
            });
            (handle, Config { red, alpha, depth, stencil, samples, is_srgb: wish.is_srgb })
        });
        let sizes = |config: Config| [config.red, config.samples, config.depth, config.stencil, config.alpha];
        let distance = |&(_, found): &(usize, Config)| {
            let pairs = || sizes(found).into_iter().zip(sizes(wish));
            let lacking = pairs().filter(|&(found, wished)| found == 0 && wished > 0).count();
            (lacking, Vec::from_iter(pairs().map(|(found, wished)| (found < wished, found.abs_diff(wished)))))
        };
        described.min_by_key(distance).ok_or_else(|| fault!("the driver has no config for off-screen surfaces"))
    }

    pub fn context(
        &'static self,
        wish: ContextWish,
        config: Config,
        share: Option<&EglContext>,
    ) -> Checked<EglContext> {
        let [major, minor] = wish.version;
        let mut attributes = vec![0x3098, major, 0x30fb, minor];
        if wish.api == Api::Gl && wish.version >= [3, 2] {
            attributes.extend([0x30fd, if wish.is_core { 1 } else { 2 }]);
        }
        if wish.api == Api::Gl && major >= 3 && wish.is_forward_compatible {
            attributes.extend([0x30fc, 2]);
        }
        attributes.push(NONE);
        // Without a config it suits every surface.
        let config = if self.has("EGL_KHR_no_config_context") { 0 } else { self.choose(config)?.0 };
        self.bind(wish.api);
        let arguments = [self.handle, config, share.map_or(0, |share| share.1), attributes.as_ptr() as _];
        // SAFETY: the list has its end.
        match unsafe { self.call("eglCreateContext", arguments) } {
            0 => Err(fault!(
                "the driver has no OpenGL{} {major}.{minor}{} context ({})",
                if wish.api == Api::Gles { " ES" } else { "" },
                if wish.is_core { " core" } else { "" },
                self.failure()
            )),
            handle => Ok(EglContext(self, handle, wish.api)),
        }
    }

    pub fn surface(&'static self, wish: Config, [width, height]: [i32; 2]) -> Checked<EglSurface> {
        let (handle, mut config) = self.choose(wish)?;
        config.is_srgb &= self.has("EGL_KHR_gl_colorspace");
        let attributes = [0x3057, width, 0x3056, height, if config.is_srgb { 0x309d } else { NONE }, 0x3089, NONE];
        // SAFETY: the list has its end.
        match unsafe { self.call("eglCreatePbufferSurface", [self.handle, handle, attributes.as_ptr() as _]) } {
            0 => Err(fault!("the driver cannot make a surface of {width}x{height} ({})", self.failure())),
            handle => Ok(EglSurface { display: self, handle, config }),
        }
    }

    /// The surfaces are for drawing and for reading.
    pub fn make_current(&self, context: Option<&EglContext>, surfaces: [Option<&EglSurface>; 2]) -> Checked<()> {
        context.inspect(|context| self.bind(context.2));
        let [draw, read] = surfaces.map(|surface| surface.map_or(0, |surface| surface.handle));
        // SAFETY: these are its own handles, or none.
        match unsafe { self.call("eglMakeCurrent", [self.handle, draw, read, context.map_or(0, |c| c.1)]) } as u32 {
            0 => Err(fault!("the driver cannot make the context current ({})", self.failure())),
            _ => Ok(()),
        }
    }
}

impl EglContext {
    /// What a recorder knows it by.
    pub fn handle(&self) -> u64 {
        self.1 as u64
    }
}

impl EglSurface {
    /// It shows nothing, but marks the frame for the driver and for tools.
    pub fn swap(&self) {
        // SAFETY: these are its own handles.
        unsafe { self.display.call("eglSwapBuffers", [self.display.handle, self.handle]) };
    }
}

impl Drop for EglContext {
    fn drop(&mut self) {
        // SAFETY: these are its own handles, and EGL keeps a context for as long as it is current.
        unsafe { self.0.call("eglDestroyContext", [self.0.handle, self.1]) };
    }
}

impl Drop for EglSurface {
    fn drop(&mut self) {
        // SAFETY: as for a context.
        unsafe { self.display.call("eglDestroySurface", [self.display.handle, self.handle]) };
    }
}
