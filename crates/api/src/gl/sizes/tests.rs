use super::Extent::*;
use super::*;
use crate::gl::{self, COUNT};

const RGB: u64 = 0x1907;
const RGBA: u64 = 0x1908;
const BYTE: u64 = 0x1401;
const SHORT: u64 = 0x1403;
const FLOAT: u64 = 0x1406;
const ALIGNMENT: u32 = 0x0cf5;
const ROW_LENGTH: u32 = 0x0cf2;
const SKIP_ROWS: u32 = 0x0cf3;
const SKIP_PIXELS: u32 = 0x0cf4;
const SKIP_IMAGES: u32 = 0x806d;
const IMAGE_HEIGHT: u32 = 0x806e;

impl State for &[(u32, i64)] {
    fn integer(&self, name: u32) -> i64 {
        self.iter().find(|setting| setting.0 == name).map_or(0, |setting| setting.1)
    }
}

/// Of the function's last pointer, with zeros for the arguments that are not named.
fn extent(name: &str, named: &[(&str, u64)], state: &[(u32, i64)]) -> Extent {
    let function = gl::function(gl::index_of(name.bytes()).unwrap()).unwrap();
    let mut arguments = vec![0; function.parameters.len()];
    named.iter().for_each(|&(name, word)| arguments[table::Names(function).at(name).unwrap()] = word);
    (0..arguments.len()).rev().find_map(|at| Rule::of(function, at)).unwrap().extent(&arguments, &state)
}

#[test]
fn images_follow_the_pixel_store() {
    let image = [("width", 5), ("height", 3), ("format", RGB), ("type", BYTE)];
    assert_eq!(extent("glTexImage2D", &image, &[(ALIGNMENT, 4)]), Bytes(2 * 16 + 15));
    assert_eq!(extent("glReadPixels", &image, &[(ALIGNMENT, 4), (0x0d05, 8), (0x0d02, 6)]), Bytes(2 * 24 + 15));
    let store =
        [(ALIGNMENT, 2), (ROW_LENGTH, 9), (SKIP_ROWS, 2), (SKIP_PIXELS, 1), (SKIP_IMAGES, 3), (IMAGE_HEIGHT, 7)];
    assert_eq!(extent("glTextureSubImage2DEXT", &image, &store), Bytes(4 * 28 + 18));
    let volume = [&image[..], &[("depth", 2)]].concat();
    assert_eq!(extent("glTexImage3DOES", &volume, &store), Bytes((4 * 7 + 4) * 28 + 18));
    assert_eq!(extent("glTexImage2D", &image, &[(PIXEL_UNPACK_BUFFER_BINDING, 1)]), Number);
    assert_eq!(extent("glTexImage2D", &[("width", 5), ("format", RGB), ("type", BYTE)], &store), Bytes(0));
    assert_eq!(extent("glTexImage2D", &[("width", 5), ("height", 1), ("format", 7), ("type", BYTE)], &[]), Unknown);
    assert_eq!(extent("glBitmap", &[("width", 9), ("height", 3)], &[(ALIGNMENT, 4), (SKIP_PIXELS, 8)]), Bytes(8 + 3));
    assert_eq!(extent("glPolygonStipple", &[], &[(ALIGNMENT, 8)]), Bytes(31 * 8 + 4));
    assert_eq!(extent("glClearTexImage", &[("format", RGBA), ("type", FLOAT)], &store), Bytes(16));
}

#[test]
fn compressed_images_follow_it_only_with_a_block_size() {
    let image = [("width", 8), ("height", 8), ("imageSize", 32)];
    let store = [(ROW_LENGTH, 16), (SKIP_ROWS, 4), (SKIP_PIXELS, 4), (0x9127, 4), (0x9128, 4), (0x912a, 8)];
    assert_eq!(extent("glCompressedTexImage2D", &image, &store[..3]), Bytes(32));
    assert_eq!(extent("glCompressedTexImage2D", &image, &store), Bytes(2 * 32 + 3 * 8));
}

#[test]
fn arrays_have_their_counts() {
    assert_eq!(extent("glUniformMatrix4fv", &[("count", 2)], &[]), Bytes(128));
    assert_eq!(extent("glBufferData", &[("size", -1i64 as u64)], &[]), Bytes(0));
    assert_eq!(extent("glDrawElements", &[("count", 6), ("type", SHORT)], &[]), Bytes(12));
    assert_eq!(extent("glMultiDrawElements", &[("drawcount", 3)], &[]), IndexLists(3));
    assert_eq!(extent("glMultiDrawElements", &[("drawcount", 3)], &[(ELEMENT_ARRAY_BUFFER_BINDING, 1)]), Bytes(24));
    assert_eq!(extent("glMultiDrawElementsIndirect", &[("drawcount", 3), ("stride", 32)], &[]), Bytes(84));
    assert_eq!(extent("glClearBufferfv", &[("buffer", 0x1800)], &[]), Bytes(16));
    assert_eq!(extent("glDepthRangeArrayv", &[("count", 3)], &[]), Bytes(48));
    let map = [("target", 0x0db7), ("ustride", 3), ("uorder", 4), ("vstride", 12), ("vorder", 4)];
    assert_eq!(extent("glMap2f", &map, &[]), Bytes(48 * 4));
    assert_eq!(extent("glSelectBuffer", &[("size", 8)], &[]), Kept(32));
    assert_eq!(extent("glVertexAttribPointer", &[], &[]), Vertices);
    assert_eq!(vertex_bytes(3, FLOAT as u32, 20, 4), Some(72));
    assert_eq!(vertex_bytes(0x80e1, BYTE as u32, 0, 4), Some(16));
    let floats = |size, offset| Some((size, FLOAT as u32, offset));
    let arrays = [floats(2, 0), Some((4, BYTE as u32, 8)), None, floats(3, 12)];
    assert_eq!(interleaved(0x2a29), Some(Interleaved { arrays, stride: 24 }));
    assert_eq!(highest_index(&[1, 0, 0xff, 0xff, 2, 1], 2, Some(0xffff)), Some(258));
}

#[test]
fn no_arguments_overflow_a_size() {
    struct Every(i64);
    impl State for Every {
        fn integer(&self, name: u32) -> i64 {
            if name == PIXEL_UNPACK_BUFFER_BINDING || name == PIXEL_PACK_BUFFER_BINDING { 0 } else { self.0 }
        }
    }
    for function in (0..COUNT).filter_map(gl::function) {
        for rule in (0..function.parameters.len()).filter_map(|at| Rule::of(function, at)) {
            for word in [i64::MAX, i32::MAX.into(), -1] {
                let word_of = |name| [("format", RGBA), ("type", FLOAT)].iter().find(|n| n.0 == name).map(|n| n.1);
                let arguments = function.parameters.iter().map(|p| word_of(p.name).unwrap_or(word as u64));
                let extent = rule.extent(&Vec::from_iter(arguments), &Every(word));
                assert!(rule.is_known() || matches!(extent, Unknown | Number), "{}", function.name);
            }
        }
    }
}

/// The only pointers of any version of GL or GLES with no known size. All are answers, which a replay does not need.
const UNSIZED_ANSWERS: &str = "glGetMapdv glGetMapfv glGetMapiv glGetPixelMapfv glGetPixelMapuiv glGetPixelMapusv \
    glGetUniformdv glGetUniformfv glGetUniformiv glGetUniformuiv";

#[test]
fn every_pointer_of_gl_4_6_and_gles_3_2_has_a_rule() {
    let is_gl = |function: &&Function| !gl::patterns::is_among("glX* egl*", function.name);
    let core = (0..COUNT).filter(|&index| gl::is_core(index)).filter_map(gl::function).filter(is_gl);
    let (mut functions, mut without) = (0, Vec::new());
    for function in core {
        functions += 1;
        for rule in (0..function.parameters.len()).filter_map(|at| Rule::of(function, at)) {
            if !rule.is_known() {
                assert!(rule.is_output, "{}", function.name);
                without.push(function.name);
            }
        }
    }
    assert!(functions > 1048, "GL 4.6 alone has so many");
    assert_eq!(without.join(" "), UNSIZED_ANSWERS);
}
