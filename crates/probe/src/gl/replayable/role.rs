//! Which functions need more than their data, and when.

use gpuscope_api::gl::patterns::is_among;
use gpuscope_api::gl::sizes::Draw;
use gpuscope_api::{Class, Function, gl};

use super::super::context::with_captured;
use super::super::hooks::Call;
use super::super::lookup;
use super::arrays::Setter;
use super::turn::Resource;
use super::{Captured, GROUPS, group_of, programs, send, surfaces};

/// Functions without their vendor's suffix, and why a replay of them may differ.
const DOUBTS: [(&str, &str); 7] = [
    ("glProgramBinary", "loads a binary that only the same build of the same driver accepts"),
    (
        "glEGLImageTarget* glXBindTexImage eglBindTexImage glVDPAURegister* glImportMemory* gl*BufferStorageExternal \
        glDrawVkImage",
        "uses memory that is filled outside GL, and not recorded",
    ),
    (
        "glXCreateGLXPixmap* glXCreatePixmap eglCreate*PixmapSurface eglCreatePbufferFromClientBuffer",
        "draws on a pixmap, whose contents are not recorded",
    ),
    ("glXUseXFont", "builds display lists from a font of the X server, which is not recorded"),
    ("glMapTexture2D glMapObjectBuffer glExtGetBufferPointerv", "maps memory whose changes are not recorded"),
    (
        "glGetTexture*Handle glGetImageHandle glMake*BufferResident glBufferAddressRange",
        "deals in handles or addresses of the device, which differ in a replay",
    ),
    ("glXCopyContext glXImportContext", "takes state from another context"),
];
const CLIENT_MAPPED_BUFFER_BARRIER: u64 = 0x4000;
const PINNED_MEMORY_TARGET: u64 = 0x9160;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Traits {
    /// The device may read what the program has written to a persistent map.
    pub reads_buffers: bool,
    /// After it the program may know that the device has written to one.
    pub waits: bool,
    pub sets_egl_error: bool,
    pub draws: bool,
    pub turn: Option<Resource>,
    pub doubt: Option<&'static str>,
}

impl Traits {
    pub fn of(function: &Function) -> Self {
        let is = |names| is_among(names, gl::stem(function.name));
        let turn = if is("glMap*Buffer* glUnmap*Buffer") {
            Some(Resource::Addresses)
        } else {
            let makes = is("glGen* glCreate* glDelete* glFenceSync ???Create* ???Destroy*");
            (makes && !is("glGenerate*")).then_some(Resource::Names)
        };
        Self {
            reads_buffers: matches!(function.class, Class::Launch | Class::Transfer | Class::Sync | Class::Present)
                || is("glBegin glFlush glFenceSync eglCreateSync glMemoryBarrier* glDeleteBuffers glPixelMap*v \
                    glPolygonStipple"),
            waits: is("glFinish* ?*ClientWaitSync glGetSync*v eglGetSyncAttrib glXWaitGL eglWaitGL eglWaitClient"),
            sets_egl_error: is("egl*"),
            draws: function.class == Class::Launch || is("glBegin"),
            turn,
            doubt: DOUBTS.iter().find(|(names, _)| is(names)).map(|&(_, reason)| reason),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Role {
    GetProcAddress,
    CreateContext,
    DestroyContext,
    CreateSurface,
    MakeCurrent,
    Viewport,
    Present,
    Pointer(Setter),
    Lock,
    Unlock,
    Draw(Draw),
    Begin,
    End,
    Element,
    Map,
    Flush,
    Unmap,
    Barrier,
    Fill,
    DeleteBuffers,
    Link,
}

impl Role {
    pub fn of(function: &Function) -> Option<Self> {
        const NAMED: [(&str, Role); 19] = [
            ("???GetProcAddress", Role::GetProcAddress),
            ("glXCreateContext* glXCreateNewContext eglCreateContext", Role::CreateContext),
            ("???DestroyContext", Role::DestroyContext),
            ("eglCreate*WindowSurface eglCreatePbufferSurface glXCreateWindow glXCreatePbuffer", Role::CreateSurface),
            ("???MakeCurrent* glXMakeContextCurrent", Role::MakeCurrent),
            ("glViewport", Role::Viewport),
            ("???SwapBuffers*", Role::Present),
            ("glLockArrays", Role::Lock),
            ("glUnlockArrays", Role::Unlock),
            ("glBegin", Role::Begin),
            ("glEnd", Role::End),
            ("glArrayElement", Role::Element),
            ("glMapBuffer* glMapNamedBuffer*", Role::Map),
            ("glFlushMapped*BufferRange", Role::Flush),
            ("glUnmapBuffer glUnmapNamedBuffer", Role::Unmap),
            ("glMemoryBarrier", Role::Barrier),
            ("glBufferData glBufferSubData glBufferStorage glNamedBufferData glNamedBufferStorage", Role::Fill),
            ("glDeleteBuffers", Role::DeleteBuffers),
            ("glLinkProgram", Role::Link),
        ];
        let named = NAMED.iter().find(|(names, _)| is_among(names, gl::stem(function.name))).map(|&(_, role)| role);
        named.or_else(|| Draw::of(function).map(Self::Draw)).or_else(|| Setter::of(function).map(Self::Pointer))
    }

    pub fn before(self, call: &Call, captured: &mut Captured) {
        match self {
            Self::Viewport => captured.will_set_viewport(call),
            Self::Present => captured.surface.is_measured = false,
            Self::Pointer(setter) => captured.will_point(setter, call),
            Self::Lock => captured.will_lock(call),
            Self::Unlock => captured.arrays.locked = 0,
            Self::Draw(draw) => captured.will_draw(draw, call),
            Self::Begin => captured.begin_primitive(),
            Self::Element => captured.will_take_element(call),
            Self::Flush => _ = captured.will_flush(call),
            Self::Unmap => _ = captured.will_unmap(call),
            Self::Barrier if call.arguments[0] & CLIENT_MAPPED_BUFFER_BARRIER != 0 => {
                captured.group.maps.send_changes(true);
            }
            Self::Fill if call.named("target") == Some(PINNED_MEMORY_TARGET) => {
                send::note(call, "lends the device memory whose later changes are not recorded");
            }
            Self::Fill => _ = captured.will_fill(call),
            Self::DeleteBuffers => _ = captured.will_delete_buffers(call),
            _ => {}
        }
    }

    pub fn returned(self, call: &Call, result: u64) {
        match self {
            Self::GetProcAddress if result != 0 => {
                // SAFETY: the driver has read the name.
                unsafe {
                    let name = call.arguments[0] as *const _;
                    if lookup::index_of(name).is_none() {
                        let name = std::ffi::CStr::from_ptr(name).to_string_lossy();
                        send::note(call, &format!("finds {name}, which gpuscope does not know and cannot record"));
                    }
                }
            }
            Self::CreateContext if result != 0 => {
                surfaces::describe_config(call);
                let shared = ["share_context", "shareList", "share_list"].iter().find_map(|name| call.named(name));
                let group = shared.filter(|&shared| shared != 0).and_then(group_of).unwrap_or_default();
                GROUPS.lock().map(|mut groups| groups.insert(result, group)).ok();
            }
            Self::DestroyContext => _ = GROUPS.lock().map(|mut groups| groups.remove(&call.arguments[1])),
            Self::CreateSurface if result != 0 => surfaces::has_created(call, result),
            Self::Link => {
                let _copying = send::Copying::begin();
                with_captured(|captured| programs::pin_attributes(call, &captured.driver));
            }
            _ => {}
        }
    }

    pub fn has_sequel(self) -> bool {
        matches!(self, Self::MakeCurrent | Self::End | Self::Element | Self::Map)
    }

    pub fn after(self, call: &Call, result: u64, captured: &mut Captured) {
        match self {
            Self::MakeCurrent if result != 0 => captured.has_become_current(call),
            Self::End => captured.end_primitive(),
            Self::Element => captured.has_taken_element(call),
            Self::Map if result != 0 => _ = captured.has_mapped(call, result as usize),
            _ => {}
        }
    }
}
