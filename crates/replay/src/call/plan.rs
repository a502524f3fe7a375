//! What a call of one recorded function needs, worked out once.

use gpuscope_api::gl::patterns::is_among;
use gpuscope_api::gl::sizes::{self, Draw, Rule};
use gpuscope_api::{Class, Element, Function, Kind, Status, Target, Width, gl};
use gpuscope_trace as trace;

use crate::context::arrays::Slot;
use crate::driver::invoke::Layout;
use crate::registry::{self, Object};
use crate::window::Operation;

pub enum Plan {
    /// It changes nothing that a later call could see.
    Ignore,
    Refuse(&'static str),
    /// The `memcpy` that stands for the program's writes to a mapped buffer.
    Copy,
    /// Its index, and what it does.
    Window(usize, Operation),
    /// Its index, and whether a result of zero means that it failed.
    Present(usize, bool),
    Gl(Box<GlPlan>),
}

pub struct GlPlan {
    pub index: usize,
    pub function: &'static Function,
    pub layout: Layout,
    pub parameters: Box<[Parameter]>,
    pub role: Role,
    /// The kind of its result.
    pub result: Option<Object>,
    /// Its words go to the driver as they are, so long as no location has moved.
    pub is_flat: bool,
    /// An object can come into being through it, under a name that the program chose.
    pub adopts: bool,
}

pub struct Parameter {
    pub element: Element,
    pub object: Option<Object>,
    pub pointer: Option<Pointer>,
}

pub struct Pointer {
    pub rule: Rule,
    /// `None` for untyped memory.
    pub element: Option<Element>,
    pub may_be_null: bool,
}

/// What replay does beyond making the call.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// It only answers a question. It is not made, but the driver must have it.
    Question,
    /// It waits for the device, or reads from it.
    Read,
    Lookup,
    Create,
    Delete,
    GenLists,
    NewList,
    EndList,
    UseProgram,
    Link,
    Subroutines,
    Switch,
    ChooseBuffer,
    Viewport,
    Blit,
    Begin,
    End,
    ArrayElement,
    /// Anything else that draws or dispatches.
    Draw(Option<Draw>),
    /// Of a fixed array by its switch, or else of the array that the first parameter names.
    Array(Option<u32>),
    Interleaved,
    EnableArray,
    Map,
    /// It ends any mapping of its buffer.
    Unmap,
    /// It gives the buffer for selection, or for feedback.
    Keep(usize),
    ClientWait,
    SyncStatus,
    QueryResult,
}

/// The program's own debugging would take the driver's errors from us. The rest are hints.
const IGNORED: &str = "glDebugMessageCallback glDebugMessageControl glDebugMessageEnable glGetDebugMessageLog \
    glObjectPtrLabel glStringMarker glLockArrays glUnlockArrays glGetError glGetString glGetIntegerv";
/// They take descriptors, addresses or objects of another API.
const FOREIGN: &str = "glImport* glVDPAU* glEGLImage* gl*StorageExternal glCreateSyncFromCLevent gl*VkImage \
    gl*VkSemaphore gl*VkFence";
const MAY_BE_NULL: &str = "gl*BufferData gl*BufferStorage gl*TexImage?D gl*TextureImage?D glClear*Data glClearTex* \
    glBind* glVertexArrayVertexBuffers glBitmap gl*Label* glTexStorageAttribs?D";

/// The first that matches a name, less its vendor's suffix, counts.
const ROLES: &[(&str, Role)] = &[
    (
        "glGetUniformLocation glGetUniformBlockIndex glGetActiveUniformBlockName glGetSubroutine* \
        glGetActiveSubroutineName glGetProgramResourceLocation glGetProgramResourceIndex glGetProgramResourceName \
        glGetProgramResourceiv",
        Role::Lookup,
    ),
    ("glGenLists", Role::GenLists),
    ("glNewList", Role::NewList),
    ("glEndList", Role::EndList),
    ("glUseProgram glUseProgramObject", Role::UseProgram),
    ("glLinkProgram glProgramBinary", Role::Link),
    ("glUniformSubroutinesuiv", Role::Subroutines),
    ("glEnable glDisable", Role::Switch),
    ("gl*DrawBuffer gl*DrawBuffers gl*ReadBuffer", Role::ChooseBuffer),
    ("glViewport glViewportArrayv glViewportIndexedf*", Role::Viewport),
    ("glBlitFramebuffer", Role::Blit),
    ("glBegin", Role::Begin),
    ("glEnd", Role::End),
    ("glArrayElement", Role::ArrayElement),
    ("glVertexAttribPointer glVertexAttrib?Pointer glMultiTexCoordPointer", Role::Array(None)),
    ("glInterleavedArrays", Role::Interleaved),
    ("glEnableVertexAttribArray glEnableClientState", Role::EnableArray),
    ("glMapBuffer* glMapNamedBuffer*", Role::Map),
    (
        "glUnmapBuffer glUnmapNamedBuffer glBufferData glNamedBufferData gl*BufferStorage gl*BufferStorageMem",
        Role::Unmap,
    ),
    ("glSelectBuffer", Role::Keep(0)),
    ("glFeedbackBuffer", Role::Keep(1)),
    ("glClientWaitSync", Role::ClientWait),
    ("glGetSynciv", Role::SyncStatus),
    ("glGetQueryObject*", Role::QueryResult),
    ("glDelete*", Role::Delete),
];

impl Plan {
    pub fn new(recorded: &trace::Function) -> Self {
        let (name, count) = (&*recorded.name, recorded.parameter_count as usize);
        let is_window_system = is_among("glX* egl*", name);
        let index = gl::index_of(name.bytes());
        let known = index.zip(index.and_then(gl::function)).filter(|(_, known)| known.parameters.len() == count);
        let Some((index, function)) = known else {
            return match name {
                "memcpy" if count == 3 => Self::Copy,
                _ if index.is_some() => Self::Refuse("it has the wrong number of arguments"),
                _ if is_window_system => Self::Ignore,
                _ => Self::Refuse("it is no function of OpenGL, GLX or EGL"),
            };
        };
        match Operation::of(name).filter(|_| is_window_system) {
            Some(operation) => Self::Window(index, operation),
            None if function.class == Class::Present && !is_among("glXWait* glXDelay*", name) => {
                Self::Present(index, function.status == Status::NullResult)
            }
            None if is_among("glXBindTexImage eglBindTexImage", gl::stem(name)) => {
                Self::Refuse("textures from the window system cannot be replayed")
            }
            None if is_window_system || is_among(IGNORED, gl::stem(name)) => Self::Ignore,
            None if is_among(FOREIGN, gl::stem(name)) => Self::Refuse("it takes something from outside OpenGL"),
            None => Self::Gl(Box::new(GlPlan::new(index, function))),
        }
    }
}

impl GlPlan {
    fn new(index: usize, function: &'static Function) -> Self {
        let (name, count) = (gl::stem(function.name), function.parameters.len());
        let parameters = gl::words(index).take(count).enumerate().map(|(position, element)| Parameter {
            element,
            object: registry::object(index, position),
            pointer: Pointer::new(function, position),
        });
        let (parameters, result): (Box<[_]>, _) = (parameters.collect(), registry::object(index, count));
        let pointers =
            || parameters.iter().filter_map(|parameter| Some((parameter.pointer.as_ref()?, parameter.object)));
        let role = match ROLES.iter().find(|(names, _)| is_among(names, name)) {
            Some(&(_, role)) => role,
            None if result.is_some() => Role::Create,
            None if is_among("glGet* glIs* glAre*", name) || is_among("glReadPixels glReadnPixels", name) => {
                let may_write_buffer = pointers().any(|(pointer, _)| pointer.rule.binding.is_some());
                let is_read = may_write_buffer || function.class != Class::Other || name.contains("QueryBuffer");
                if is_read { Role::Read } else { Role::Question }
            }
            None if pointers().any(|(pointer, object)| pointer.rule.is_output && object.is_some()) => Role::Create,
            None if function.class == Class::Launch => Role::Draw(Draw::of(function)),
            None => Slot::switch_of(name).map_or(Role::Plain, |switch| Role::Array(Some(switch))),
        };
        let is_number = |p: &Parameter| p.element.0 != Kind::Pointer && p.object.is_none_or(|o| o == Object::Location);
        Self {
            index,
            function,
            layout: Layout::new(gl::words(index).take(count)),
            is_flat: role == Role::Plain && parameters.iter().all(is_number),
            adopts: is_among("glBind* glBeginQuery* glQueryCounter glNewList", name)
                || registry::providers(index).any(|provider| provider == "GL_EXT_direct_state_access"),
            parameters,
            role,
            result,
        }
    }

    pub fn is_named(&self, names: &str) -> bool {
        is_among(names, gl::stem(self.function.name))
    }
}

impl Parameter {
    /// What the driver sees of a word, extended again. Sizes must be worked out from that, and not from the excess.
    #[inline]
    pub fn narrow(&self, word: u64) -> u64 {
        let unused = 64 - 8 * self.element.bytes() as u32;
        if self.element.0 == Kind::Int { ((word << unused) as i64 >> unused) as u64 } else { word << unused >> unused }
    }
}

impl Pointer {
    fn new(function: &Function, position: usize) -> Option<Self> {
        let (rule, parameter) = (Rule::of(function, position)?, &function.parameters[position]);
        let element = match parameter.target {
            Target::Elements { element, .. } | Target::Output(element) | Target::Attributes { element, .. } => {
                Some(element)
            }
            _ if parameter.type_name.matches('*').count() == 2 => Some(Element(Kind::Pointer, Width::Native)),
            _ if parameter.type_name.contains("GLubyte") => Some(Element(Kind::Uint, Width::Bits8)),
            _ => sizes::element_of(parameter.type_name),
        };
        Some(Self { rule, element, may_be_null: is_among(MAY_BE_NULL, gl::stem(function.name)) })
    }
}
