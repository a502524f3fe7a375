//! Where our recordings hold an argument otherwise than apitrace's tracer does. Its replayer does not look at a value's
//! kind before it uses it.

use gpuscope_trace::{Function, Parameter, Value};

use super::catalog::Argument;

const GL_BOOLEAN: u32 = u32::MAX;
const EGL_BOOLEAN: u32 = u32::MAX - 1;
const X_BOOLEAN: u32 = u32::MAX - 2;
/// Enumerations that no recording has.
pub const BOOLEANS: [(u32, [(&str, i64); 2]); 3] = [
    (GL_BOOLEAN, [("GL_FALSE", 0), ("GL_TRUE", 1)]),
    (EGL_BOOLEAN, [("EGL_FALSE", 0), ("EGL_TRUE", 1)]),
    (X_BOOLEAN, [("False", 0), ("True", 1)]),
];

const X_IDS: [&str; 10] = [
    "Colormap",
    "Font",
    "GLXContextID",
    "GLXDrawable",
    "GLXPbuffer",
    "GLXPbufferSGIX",
    "GLXPixmap",
    "GLXWindow",
    "Pixmap",
    "Window",
];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Kept,
    Boolean(u32),
    /// An X server's id.
    Number,
    /// What it points to is an array, even if of one. Booleans in it are of this enumeration.
    Pointer(u32),
    /// Bytes that have a type in C, and none for apitrace.
    Blob,
    Text,
}

impl Shape {
    pub fn of(function: &Function, parameter: &Parameter) -> Self {
        let (name, type_name) = (&*function.name, parameter.type_name.as_deref().unwrap_or_default());
        let booleans = match type_name.trim_start_matches("const ").trim_end_matches('*') {
            "EGLBoolean" => EGL_BOOLEAN,
            "Bool" => X_BOOLEAN,
            _ => GL_BOOLEAN,
        };
        match type_name {
            "GLboolean" | "EGLBoolean" | "Bool" => Self::Boolean(booleans),
            _ if X_IDS.contains(&type_name) => Self::Number,
            "const GLubyte*" if name == "glBitmap" => Self::Blob,
            "const GLubyte*" if name == "glLoadProgramNV" || name.starts_with("glProgramNamedParameter") => Self::Text,
            _ if type_name.ends_with('*') => Self::Pointer(booleans),
            _ => Self::Kept,
        }
    }

    pub fn give(self, Argument { value, is_output }: &mut Argument) {
        let bytes = |elements: &[Value]| {
            elements.iter().map(|element| if let Value::Uint(byte) = element { *byte as u8 } else { 0 }).collect()
        };
        match (self, &mut *value) {
            (Self::Boolean(set), Value::Bool(is_true)) => *value = Value::Enum(set, i64::from(*is_true)),
            (Self::Number, Value::Pointer(id)) => *value = Value::Uint(*id),
            (Self::Number, Value::Null) => *value = Value::Uint(0),
            (Self::Blob, Value::Array(elements)) => *value = Value::Bytes(bytes(elements)),
            (Self::Text, Value::Array(elements)) => *value = Value::Text(bytes(elements)),
            (Self::Text, Value::Bytes(text)) => *value = Value::Text(std::mem::take(text)),
            (Self::Pointer(set), Value::Array(elements)) => {
                for element in elements {
                    if let Value::Bool(is_true) = *element {
                        *element = Value::Enum(set, is_true.into());
                    }
                }
            }
            (Self::Pointer(_), Value::Text(_) | Value::Bytes(_) | Value::Blob(_) | Value::Truncated(_)) => {}
            (Self::Pointer(_), _) if *is_output => *value = Value::Array(vec![std::mem::replace(value, Value::Null)]),
            _ => {}
        }
    }
}
