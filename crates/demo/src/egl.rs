//! The few EGL and GLES 2 calls that draw without a window.

use std::ffi::{CStr, CString, c_char};
use std::ptr::{null, null_mut};

use crate::error::{Api, Error};
use crate::library::{self, Handle, Unused, functions, list};

pub(crate) static EGL: Api =
    Api { name: "EGL", files: &["libEGL.so.1"], packages: "libegl1 libgl1-mesa-dri", caveat: "" };

const PLATFORM_DEVICE: u32 = 0x313f;
const PLATFORM_SURFACELESS: u32 = 0x31dd;
const NONE: i32 = 0x3038;
/// A pbuffer, for GLES 2.
const CONFIG: [i32; 5] = [0x3033, 1, 0x3040, 4, NONE];
const VERSION_2: [i32; 3] = [0x3098, 2, NONE];
const WIDTH: i32 = 0x3057;
const HEIGHT: i32 = 0x3056;
const RENDERER: u32 = 0x1f01;
const FRAGMENT_SHADER: u32 = 0x8b30;
const VERTEX_SHADER: u32 = 0x8b31;
const LINK_STATUS: u32 = 0x8b82;
const FLOAT: u32 = 0x1406;
const TRIANGLES: u32 = 4;

/// One triangle that covers the viewport.
static CORNERS: [f32; 6] = [-1.0, -1.0, 3.0, -1.0, -1.0, 3.0];
const VERTEX: &str = "attribute vec2 corner; void main() { gl_Position = vec4(corner, 0.0, 1.0); }";

functions! {
    Core of EGL {
        eglGetProcAddress(*const c_char) -> usize;
        eglGetError() -> i32;
        eglGetDisplay(Unused) -> Handle;
        eglInitialize(Handle, Unused, Unused) -> u32;
        eglChooseConfig(Handle, *const i32, *mut Handle, i32, *mut i32) -> u32;
        eglCreatePbufferSurface(Handle, Handle, *const i32) -> Handle;
        eglCreateContext(Handle, Handle, Unused, *const i32) -> Handle;
        eglMakeCurrent(Handle, Handle, Handle, Handle) -> u32;
        eglSwapBuffers(Handle, Handle) -> u32;
    }
}

functions! {
    Platforms of EGL {
        eglQueryDevicesEXT(u32, *mut Handle, *mut u32) -> u32;
        eglGetPlatformDisplayEXT(u32, Handle, Unused) -> Handle;
    }
}

functions! {
    Gles of EGL {
        glGetString(u32) -> *const c_char;
        glCreateProgram() -> u32;
        glCreateShader(u32) -> u32;
        glShaderSource(u32, i32, *const *const u8, *const i32);
        glCompileShader(u32);
        glAttachShader(u32, u32);
        glBindAttribLocation(u32, u32, *const c_char);
        glLinkProgram(u32);
        glGetProgramiv(u32, u32, *mut i32);
        glGetUniformLocation(u32, *const c_char) -> i32;
        glVertexAttribPointer(u32, i32, u32, u8, i32, *const f32);
        glEnableVertexAttribArray(u32);
        glUseProgram(u32);
        glUniform1f(i32, f32);
        glViewport(i32, i32, i32, i32);
        glDrawArrays(u32, i32, i32);
        glFinish();
    }
}

/// The renderers of the displays that work, each once.
pub fn device_names() -> Result<Vec<String>, Error> {
    let (egl, mut names) = (Egl::open()?, Vec::new());
    // The last display may be a window system's, which only repeats a device.
    for display in (0..egl.display_count()).filter(|&display| display < egl.platforms.len().max(1)) {
        let name = Canvas::new(&egl, display, 1).ok().and_then(|canvas| canvas.renderer());
        names.extend(name.filter(|name| !names.contains(name)));
    }
    if names.is_empty() { Err(Error::NoDevice(&EGL)) } else { Ok(names) }
}

/// Its displays are numbered: each device's, with the software one last, then Mesa's own choice, then the default.
pub(crate) struct Egl {
    core: Core,
    platforms: Vec<Handle>,
}

impl Egl {
    pub fn open() -> Result<Self, Error> {
        let mut egl = Self { core: Core::find(library::open(&EGL)?)?, platforms: Vec::new() };
        if let Ok(found) = Platforms::find(|name| egl.address_of(name)) {
            // SAFETY: `list` has room for as many handles as it says, and each platform gets a device of its own or none.
            unsafe {
                let devices = list(|count, out| (found.eglQueryDevicesEXT)(*count, out, count) != 0);
                let all =
                    devices.into_iter().map(|it| (PLATFORM_DEVICE, it)).chain([(PLATFORM_SURFACELESS, null_mut())]);
                egl.platforms.extend(all.map(|(platform, it)| (found.eglGetPlatformDisplayEXT)(platform, it, null())));
            }
        }
        Ok(egl)
    }

    pub fn display_count(&self) -> usize {
        self.platforms.len() + 1
    }

    fn address_of(&self, name: &str) -> usize {
        // SAFETY: it reads a C string.
        CString::new(name).map_or(0, |name| unsafe { (self.core.eglGetProcAddress)(name.as_ptr()) })
    }

    fn check(&self, function: &'static str, has_worked: bool) -> Result<(), Error> {
        // SAFETY: it takes nothing.
        if has_worked { Ok(()) } else { Err(Error::Call(function, unsafe { (self.core.eglGetError)() })) }
    }
}

/// A square off-screen surface, with a context that stays current until the next is made. Nothing is released.
pub(crate) struct Canvas<'a> {
    egl: &'a Egl,
    gl: Gles,
    display: Handle,
    surface: Handle,
}

pub(crate) struct Program {
    name: u32,
    time: i32,
}

impl<'a> Canvas<'a> {
    pub fn new(egl: &'a Egl, display: usize, side: i32) -> Result<Self, Error> {
        let (core, mut config, mut count) = (&egl.core, null_mut(), 0);
        // SAFETY: every handle comes from a call that succeeded, each list has its end, and the corners are static.
        unsafe {
            let display = egl.platforms.get(display).copied().unwrap_or_else(|| (core.eglGetDisplay)(null()));
            let is_usable = !display.is_null()
                && (core.eglInitialize)(display, null(), null()) != 0
                && (core.eglChooseConfig)(display, CONFIG.as_ptr(), &mut config, 1, &mut count) != 0;
            if !is_usable || count == 0 {
                return Err(Error::NoDevice(&EGL));
            }
            let surface = (core.eglCreatePbufferSurface)(display, config, [WIDTH, side, HEIGHT, side, NONE].as_ptr());
            egl.check("eglCreatePbufferSurface", !surface.is_null())?;
            let context = (core.eglCreateContext)(display, config, null(), VERSION_2.as_ptr());
            egl.check("eglCreateContext", !context.is_null())?;
            egl.check("eglMakeCurrent", (core.eglMakeCurrent)(display, surface, surface, context) != 0)?;
            let gl = Gles::find(|name| egl.address_of(name))?;
            (gl.glVertexAttribPointer)(0, 2, FLOAT, 0, 0, CORNERS.as_ptr());
            (gl.glEnableVertexAttribArray)(0);
            Ok(Self { egl, gl, display, surface })
        }
    }

    fn renderer(&self) -> Option<String> {
        // SAFETY: the context is current, and it returns a C string or null.
        unsafe { (self.gl.glGetString)(RENDERER).as_ref().map(|name| CStr::from_ptr(name).to_string_lossy().into()) }
    }

    /// `body` is that of the fragment shader, which has the uniform `time`.
    pub fn build(&self, body: &str) -> Result<Program, Error> {
        let fragment = format!("precision mediump float; uniform float time; void main() {{ {body} }}");
        let (gl, mut is_linked) = (&self.gl, 0);
        // SAFETY: the context is current, each source has its length, and the status is one integer.
        unsafe {
            let name = (gl.glCreateProgram)();
            for (stage, source) in [(VERTEX_SHADER, VERTEX), (FRAGMENT_SHADER, &fragment)] {
                let shader = (gl.glCreateShader)(stage);
                (gl.glShaderSource)(shader, 1, &source.as_ptr(), &(source.len() as i32));
                (gl.glCompileShader)(shader);
                (gl.glAttachShader)(name, shader);
            }
            (gl.glBindAttribLocation)(name, 0, c"corner".as_ptr());
            (gl.glLinkProgram)(name);
            (gl.glGetProgramiv)(name, LINK_STATUS, &mut is_linked);
            if is_linked == 0 {
                return Err(Error::Shader);
            }
            Ok(Program { name, time: (gl.glGetUniformLocation)(name, c"time".as_ptr()) })
        }
    }

    /// Fills a square in the corner.
    pub fn draw(&self, program: &Program, side: i32, time: f32) {
        // SAFETY: the context is current, and the one array has three vertices.
        unsafe {
            (self.gl.glUseProgram)(program.name);
            (self.gl.glUniform1f)(program.time, time);
            (self.gl.glViewport)(0, 0, side, side);
            (self.gl.glDrawArrays)(TRIANGLES, 0, 3);
        }
    }

    pub fn present(&self) -> Result<(), Error> {
        // SAFETY: the context is current, on that surface.
        unsafe {
            // Swapping a pbuffer waits for nothing.
            (self.gl.glFinish)();
            self.egl.check("eglSwapBuffers", (self.egl.core.eglSwapBuffers)(self.display, self.surface) != 0)
        }
    }
}
