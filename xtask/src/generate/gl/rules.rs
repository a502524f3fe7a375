//! What the registries of GL, GLX and EGL do not say.

use self::patterns::is_among;
use crate::generate::xml::{Command, Declaration};

// Not through the crate, which must be generated before it can be built.
#[path = "../../../../crates/api/src/gl/patterns.rs"]
mod patterns;

/// The first that matches a function's name, less its vendor's suffix, gives its class.
const CLASSES: [(&str, &str); 7] = [
    (
        "Other",
        "glDrawBuffer* glClearColor* glClearDepth* glClearStencil glClearIndex glClearAccum* glMap1* glMap2* \
        glMapGrid* glMapParameter* glMapVertexAttrib* glMapControlPoints glCopyPath",
    ),
    (
        "Present",
        "glXSwapBuffers* eglSwapBuffers* eglPostSubBuffer glXCopySubBuffer glFrameTerminator \
        glXWaitFor* glXWaitVideoSync glXDelayBeforeSwap",
    ),
    (
        "Launch",
        "glDraw* glMultiDraw* glMultiModeDraw* glDispatchCompute* glClear glClearBuffer?v glClearBuffer?i \
        glClearBufferuiv glClearNamedFramebuffer* glClearTex* glBlit* glCallList glCallLists glCallCommandList glEnd \
        glRect* glEvalMesh? glBitmap glAccum* glCopyPixels glGenerate*Mipmap glCover*Path* glStencil*FillPath* \
        glStencil*StrokePath*",
    ),
    (
        "Transfer",
        "glBufferData glBufferSubData glNamedBufferData glNamedBufferSubData glGet*BufferSubData \
        glClear*Buffer*Data glCopy* glNamedCopyBufferSubData glAsyncCopy* gl*TexImage?D gl*TexSubImage?D \
        gl*TextureImage?D gl*TextureSubImage?D glGet*TexImage glGet*TextureImage glGet*TextureSubImage glReadPixels \
        glReadnPixels glMap*Buffer* glUnmap*Buffer glFlushMapped* eglCopyBuffers",
    ),
    (
        "Sync",
        "glFinish glFinishFence glFinishObject glClientWaitSync glWaitSync glGetQueryObject* glXWaitGL glXWaitX \
        eglWait* eglClientWaitSync",
    ),
    (
        "Allocate",
        "gl*BufferStorage* gl*RenderbufferStorage* glTexStorage* glTextureStorage* glTexImage?DMultisample \
        glDeleteBuffers glDeleteTextures glDeleteRenderbuffers",
    ),
    (
        "Compile",
        "glCompileShader* glLinkProgram glCreateShaderProgram* glSpecializeShader glShaderBinary \
        glProgramBinary gl*ProgramString",
    ),
];

/// How many values a `pname` stands for, where that is not one. Lists of any length have 0, and stay pointers.
const VALUE_COUNTS: [(u8, &str); 5] = [
    (0, "*_FORMATS *_INDICES GL_ACTIVE_VARIABLES GL_COMPATIBLE_SUBROUTINES GL_DEVICE_LUID_EXT *_UUID_EXT"),
    (16, "*_MATRIX *_MATRIX_ARB"),
    (
        4,
        "*_COLOR GL_VIEWPORT GL_SCISSOR_BOX GL_COLOR_CLEAR_VALUE GL_ACCUM_CLEAR_VALUE GL_COLOR_WRITEMASK *AMBIENT \
        *DIFFUSE *_SPECULAR GL_EMISSION GL_POSITION GL_OBJECT_PLANE GL_EYE_PLANE *_SWIZZLE_RGBA *_TEXTURE_COORDS \
        GL_CURRENT_RASTER_POSITION GL_CURRENT_VERTEX_ATTRIB GL_PATCH_DEFAULT_OUTER_LEVEL GL_TEXTURE_CROP_RECT_OES \
        GL_MAP2_GRID_DOMAIN GL_COLOR_TABLE_SCALE GL_COLOR_TABLE_BIAS GL_CONVOLUTION_FILTER_SCALE \
        GL_CONVOLUTION_FILTER_BIAS",
    ),
    (3, "GL_SPOT_DIRECTION GL_CURRENT_NORMAL GL_COLOR_INDEXES *_DISTANCE_ATTENUATION GL_COMPUTE_WORK_GROUP_SIZE"),
    (
        2,
        "*_SIZE_RANGE *_WIDTH_RANGE GL_DEPTH_RANGE GL_VIEWPORT_BOUNDS_RANGE GL_MAX_VIEWPORT_DIMS GL_POLYGON_MODE \
        GL_SAMPLE_POSITION GL_PATCH_DEFAULT_INNER_LEVEL GL_MAP1_GRID_DOMAIN GL_MAP2_GRID_SEGMENTS",
    ),
];

/// Outputs of GLX and EGL that are one value. The registries give no lengths there.
const SINGLE_OUTPUTS: &str = "value major minor maj min num_* nelements errorb event ust msc sbc count numerator \
    denominator fourcc";

pub fn class(stem: &str) -> &'static str {
    CLASSES.iter().find(|(_, names)| is_among(names, stem)).map_or("Other", |&(class, _)| class)
}

pub fn value_count(name: &str) -> Option<u8> {
    let is_list = !is_among("GL_NUM_* GL_MAX_*_INDICES GL_MAX_TEXTURE_COORDS GL_MAP_COLOR GL_CLAMP_*", name);
    VALUE_COUNTS.iter().find(|(_, names)| is_list && is_among(names, name)).map(|&(count, _)| count)
}

/// Whether a result of zero means that it failed.
pub fn fails_with_zero(Command { prototype, .. }: &Command) -> bool {
    prototype.base == "EGLBoolean" || is_among("eglCreate* glXCreate* glXMake*Current*", &prototype.name)
}

/// Programs keep EGL's extension functions in variables of the same names, which an export would hide. They can, since
/// the usual library exports none.
pub fn is_exported(name: &str, is_core: bool) -> bool {
    is_core || !name.starts_with("egl")
}

/// The `Kind` and `Width` of a type, before enumerations. `None` for one that is only ever pointed to.
pub fn primitive(base: &str) -> Option<(&'static str, &'static str)> {
    const TYPES: [(&str, &str, &str); 15] = [
        ("Bool", "Bits8", "GLboolean"),
        ("Bool", "Bits32", "Bool EGLBoolean"),
        ("Int", "Bits8", "GLbyte GLchar GLcharARB char"),
        ("Uint", "Bits8", "GLubyte"),
        ("Int", "Bits16", "GLshort"),
        ("Uint", "Bits16", "GLushort GLhalfNV"),
        ("Int", "Bits32", "GLint GLsizei GLfixed GLclampx EGLint int int32_t Status VLPath VLNode EGLNativeFile*"),
        ("Uint", "Bits32", "GLuint GLenum GLbitfield GLhandleARB EGLenum unsigned?int GLXVideoDeviceNV"),
        ("Int", "Bits64", "GLint64* int64_t EGLnsecsANDROID"),
        ("Uint", "Bits64", "GLuint64* EGLuint64* EGLTime*"),
        ("Float32", "Bits32", "GLfloat GLclampf float"),
        ("Float64", "Bits64", "GLdouble GLclampd"),
        ("Int", "Native", "GLintptr* GLsizeiptr* GLvdpauSurfaceNV EGLAttrib*"),
        ("Uint", "Native", "unsigned?long"),
        (
            "Pointer",
            "Native",
            "GLsync GLegl* GL*PROC* EGL* __* GLXContext* GLXFBConfig* GLXDrawable GLXP* GLXVideo* \
            GLXWindow Window Pixmap Font Colormap DMbuffer VLServer",
        ),
    ];
    TYPES.iter().find(|(_, _, names)| is_among(names, base)).map(|&(kind, width, _)| (kind, width))
}

/// The groups whose names a value can have.
pub fn groups<'a>(function: &str, declaration: &'a Declaration) -> Vec<&'a str> {
    let Declaration { name, base, group, .. } = declaration;
    let is_attribute = is_among("attrib attribute attrib_list attribList *_attributes name", name);
    match (group.as_deref(), base.as_str()) {
        (_, "GLint") if name == "param" && is_among("gl*Tex*Parameteri* glSamplerParameteri", function) => {
            vec!["TextureMinFilter", "TextureWrapMode", "DepthFunction"]
        }
        (Some(group), _) => vec![group],
        (_, "GLenum") => vec!["GL"],
        (_, "EGLenum") => vec!["EGL"],
        (_, "EGLint" | "EGLAttrib" | "EGLAttribKHR") if is_attribute || name == "eglGetError" => vec!["EGL"],
        (_, "int") if is_attribute && name != "name" => vec!["GLX"],
        _ => Vec::new(),
    }
}

/// What a pointer parameter leads to, with `{element}` in place of its type. `None` leaves it a pointer.
pub fn target(command: &Command, position: usize) -> Option<String> {
    let Declaration { name, type_name, base, pointers, length, .. } = &command.parameters[position];
    let function = command.prototype.name.as_str();
    let is_output = !type_name.starts_with("const");
    let scalar = |name: &str| command.position(name).filter(|&at| command.parameters[at].pointers == 0);
    let elements =
        |count: String| Some(format!("Elements {{ element: {{element}}, count: {count}, is_output: {is_output} }}"));
    let is_text = is_among("GLchar* char", base) || name == "procName";
    if is_text && *pointers == 2 {
        let lengths = command.position("length").filter(|_| !function.contains("Get"));
        return Some(format!(
            "Sources {{ count: {}, lengths: {lengths:?} }}",
            scalar("count").or(scalar("uniformCount"))?
        ));
    }
    if is_text && is_output {
        // The log's messages lie one after another.
        return scalar(length)
            .filter(|_| !function.contains("MessageLog"))
            .map(|at| format!("OutputText {{ capacity: {at} }}"));
    }
    if is_text || is_among("glStringMarkerGREMEDY gl*ProgramStringARB glNamedProgramStringEXT", function) && !is_output
    {
        let least = u8::from(is_among("*MarkerEXT *GREMEDY glLabelObjectEXT", function));
        let length = scalar(length).or(scalar("length")).or(scalar("len"));
        return Some(length.map_or("Text".into(), |at| format!("SizedText {{ length: {at}, least: {least} }}")));
    }
    // Untyped memory is bulk data, or an offset into a buffer.
    if *pointers == 1 && primitive(base).is_none() || is_among("gl*PixelMap* glGetPerfMonitorCounterData*", function) {
        return None;
    }
    if is_among("attrib_list attribList", name) {
        let end = if function.starts_with("egl") { 0x3038 } else { 0 };
        // GLX_USE_GL, GLX_RGBA, GLX_DOUBLEBUFFER and GLX_STEREO.
        let lone = if function == "glXChooseVisual" { 0b111_0010 } else { 0 };
        return Some(format!("Attributes {{ element: {{element}}, end: {end}, lone: {lone} }}"));
    }
    if is_among("egl* glX*", function) {
        if let (true, Some(rectangles)) = (name == "rects", scalar("n_rects")) {
            return Some(format!(
                "Elements {{ element: {{element}}, count: Times({rectangles}, 4), is_output: false }}"
            ));
        }
        if name == "configs" {
            let (capacity, written) = (scalar("config_size")?, command.position("num_config")?);
            return elements(format!("Written {{ capacity: {capacity}, written: {written} }}"));
        }
        return (is_output && is_among(SINGLE_OUTPUTS, name)).then(|| "Output({element})".into());
    }
    if let Ok(count) = length.parse::<usize>() {
        return if count == 1 && is_output {
            Some("Output({element})".into())
        } else {
            elements(format!("Fixed({count})"))
        };
    }
    if let Some(selector) = scalar("pname").filter(|_| is_among("COMPSIZE(pname) COMPSIZE(target,pname)", length)) {
        return elements(format!("Named({selector})"));
    }
    let (count, times) = length.split_once('*').unwrap_or((length, "1"));
    let count = scalar(count).filter(|_| !is_among("*Size *size", count))?;
    // Other outputs have room for so many, and may get fewer.
    if is_output && !is_among("glGen* glCreate*", function) {
        let written =
            command.parameters.iter().position(|other| other.type_name == "GLsizei*" && other.length == "1")?;
        return elements(format!("Written {{ capacity: {count}, written: {written} }}"));
    }
    elements(format!("Times({count}, {})", times.parse::<usize>().ok()?))
}
