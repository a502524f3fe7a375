//! The rules for pointers that the registry gives no length, or one that is only part of the truth.

use super::*;
use crate::gl::patterns::is_among;
use crate::gl::stem;

/// Finds the positions of a function's parameters. Of a list of names, the first that it has counts.
#[derive(Clone, Copy)]
pub(super) struct Names<'a>(pub &'a Function);

impl Names<'_> {
    pub fn at(self, names: &str) -> Option<usize> {
        names.split(' ').find_map(|name| self.0.parameters.iter().position(|parameter| parameter.name == name))
    }

    fn pair(self, first: &str, second: &str) -> Option<[usize; 2]> {
        Some([self.at(first)?, self.at(second)?])
    }

    fn sides(self) -> [Option<usize>; 3] {
        ["width count", "height", "depth"].map(|side| self.at(side))
    }

    fn image(self, sides: [Option<usize>; 3]) -> Option<Size> {
        Some(Size::Image { format: self.at("format")?, kind: self.at("type")?, sides })
    }

    fn bytes(self, names: &str) -> Option<Size> {
        self.at(names).map(Size::Bytes)
    }

    fn times(self, names: &str, factor: usize) -> Option<Size> {
        Some(Size::Elements(Count::Times(self.at(names)?, factor)))
    }

    fn typed(self, count: &str) -> Option<Size> {
        Some(Size::Typed { count: self.at(count)?, kind: self.at("type")? })
    }

    fn commands(self, bytes: u8) -> Option<Size> {
        Some(Size::Commands { bytes, count_and_stride: self.pair("maxdrawcount drawcount primcount", "stride") })
    }
}

const fn fixed(count: usize) -> Option<Size> {
    Some(Size::Elements(Count::Fixed(count)))
}

const PACK: Option<u32> = Some(PIXEL_PACK_BUFFER_BINDING);
const UNPACK: Option<u32> = Some(PIXEL_UNPACK_BUFFER_BINDING);
const INDICES: Option<u32> = Some(ELEMENT_ARRAY_BUFFER_BINDING);
const COMMANDS: Option<u32> = Some(DRAW_INDIRECT_BUFFER_BINDING);

/// Functions without their vendor's suffix, parameters, the binding that makes them offsets, and their size.
type Row = (&'static str, &'static str, Option<u32>, fn(Names) -> Option<Size>);

/// The first row that matches counts.
#[rustfmt::skip]
const TABLE: &[Row] = &[
    // Buffers and programs.
    ("glClear*Buffer*Data glClearTex*Image", "data", None,
        |f| Some(Size::Pixel { format: f.at("format")?, kind: f.at("type")? })),
    ("gl*BufferData gl*BufferSubData gl*BufferStorage", "data", None, |f| f.bytes("size")),
    ("glProgramBinary glShaderBinary", "binary", None, |f| f.bytes("length")),
    ("glGetProgramBinary", "binary", None, |f| f.bytes("bufSize")),
    // Pixels that GL reads.
    ("glCompressed*Image?D", "data bits", UNPACK,
        |f| Some(Size::Compressed { bytes: f.at("imageSize")?, sides: f.sides() })),
    ("gl*Tex*Image1D gl*Tex*Image2D gl*Tex*Image3D glDrawPixels glColorTable glColorSubTable glConvolutionFilter?D",
        "pixels table data image", UNPACK, |f| f.image(f.sides())),
    ("glSeparableFilter2D", "row", UNPACK, |f| f.image([f.at("width"), None, None])),
    ("glSeparableFilter2D", "column", UNPACK, |f| f.image([f.at("height"), None, None])),
    ("glBitmap glBitmapx", "bitmap", UNPACK, |f| Some(Size::Bitmap(f.pair("width", "height")))),
    ("glPolygonStipple", "mask", UNPACK, |_| Some(Size::Bitmap(None))),
    ("glPixelMap*v", "values", UNPACK, |f| f.times("mapsize", 1)),
    // Pixels that GL writes.
    ("glGetnSeparableFilter", "row", PACK, |f| f.bytes("rowBufSize")),
    ("glGetnSeparableFilter", "column", PACK, |f| f.bytes("columnBufSize")),
    ("glGet*SeparableFilter", "span", None, |_| Some(Size::Number)),
    ("glReadPixels", "pixels", PACK, |f| f.image(f.sides())),
    ("glGetPolygonStipple", "mask", PACK, |_| Some(Size::Bitmap(None))),
    ("glGetTexImage", "pixels", PACK, |f| Some(Size::Level(f.pair("format", "type")))),
    ("glGetCompressedTexImage", "img", PACK, |_| Some(Size::Level(None))),
    ("glReadnPixels glGet*Tex*Image glGet*ColorTable glGet*Filter glGet*Histogram glGet*Minmax glGetnPolygonStipple \
        glGet*PixelMap*v", "data pixels img table image values pattern row column", PACK, |f| f.bytes("bufSize")),
    // Vertices, indices and commands.
    ("glVertexPointer glNormalPointer glColorPointer glIndexPointer glTexCoordPointer glMultiTexCoordPointer \
        glEdgeFlagPointer glFogCoordPointer glSecondaryColorPointer glVertexAttribPointer glVertexAttrib?Pointer \
        glInterleavedArrays", "pointer", Some(ARRAY_BUFFER_BINDING), |_| Some(Size::Vertices)),
    ("gl*Draw*Bindless*", "indirect", COMMANDS, |_| None),
    ("gl*DrawArraysIndirect*", "indirect", COMMANDS, |f| f.commands(16)),
    ("gl*DrawElementsIndirect*", "indirect", COMMANDS, |f| f.commands(20)),
    ("glMultiDrawElements*", "indices", INDICES, |f| f.at("drawcount primcount").map(Size::IndexLists)),
    ("glDraw*Elements*", "indices", INDICES, |f| f.typed("count")),
    ("glMultiModeDraw*", "*", None, |_| None),
    ("glCallLists", "lists", None, |f| f.typed("n")),
    ("glMap1? glMap2?", "points", None, |f| {
        Some(Size::ControlPoints([Some(f.pair("order uorder", "stride ustride")?), f.pair("vorder", "vstride")]))
    }),
    // Small arrays.
    ("glClearBuffer*v glClearNamedFramebuffer*v", "value", None, |f| f.at("buffer").map(Size::ClearValue)),
    ("glViewportArrayv glScissorArrayv glScissorExclusiveArrayv glWindowRectangles", "v box", None,
        |f| f.times("count", 4)),
    ("glDepthRangeArray*v gl*FramebufferSampleLocationsfv", "v", None, |f| f.times("count", 2)),
    ("glMemoryObjectParameteriv glSemaphoreParameter*v glVertexAttribL1ui64v", "params v", None, |_| fixed(1)),
    ("glWaitSemaphore glSignalSemaphore", "buffers", None, |f| f.times("numBufferBarriers", 1)),
    ("glWaitSemaphore glSignalSemaphore", "textures ???Layouts", None, |f| f.times("numTextureBarriers", 1)),
    ("glDebugMessageCallback glObjectPtrLabel glGetObjectPtrLabel", "userParam ptr", None, |_| Some(Size::Number)),
    // Answers.
    ("glFeedbackBuffer glSelectBuffer", "buffer", None, |f| f.at("size").map(Size::Kept)),
    ("glGetQueryObject*", "params", Some(QUERY_BUFFER_BINDING), |_| fixed(1)),
    ("glAreTexturesResident", "residences", None, |f| f.times("n", 1)),
    ("glGetUniformIndices glGetActiveUniformsiv", "uniformIndices params", None, |f| f.times("uniformCount", 1)),
    ("glGetDebugMessageLog", "messageLog", None, |f| f.bytes("bufSize")),
    ("glGetDebugMessageLog", "sources types ids severities lengths", None, |f| f.times("count", 1)),
    ("glGetInternalformati*v", "params", None, |f| f.times("count", 1)),
    ("glGetnUniform*v glGetnMap?v", "params v", None, |f| f.bytes("bufSize")),
    ("glGetBooleani_v glGetInteger*i_v glGetFloati_v glGetDoublei_v", "data", None,
        |f| f.at("target").map(|at| Size::Elements(Count::Named(at)))),
    ("glGetNamed*Parameteri*v glGetTexture*Parameter*v glGetTransformFeedbacki*v glGetVertexArray*iv \
        glGetActiveUniformBlockiv glGetFixedv", "param params data", None,
        |f| f.at("pname").map(|at| Size::Elements(Count::Named(at)))),
    // The window system's own objects.
    ("glX* egl*", "dpy display *_display native_* vis visual pixmap", None, |_| Some(Size::Number)),
];

pub(super) fn find(function: &Function, position: usize) -> Option<(Size, Option<u32>)> {
    let (name, parameter) = (stem(function.name), function.parameters[position].name);
    let &(_, _, binding, size) = TABLE.iter().find(|row| is_among(row.1, parameter) && is_among(row.0, name))?;
    Some((size(Names(function)).unwrap_or(Size::Unknown), binding))
}
