//! GL, GLES, GLX and EGL, in the order of their names.
//!
//! As plain [`Function`]s they would hold 50,000 pointers, which the loader would relocate in every process that has
//! the probe. So the tables hold offsets, and a function is unpacked when it is first asked for.

use std::sync::{LazyLock, OnceLock};

use self::generated::{CORE, FUNCTIONS, PARAMETERS, SIGNATURES, TEXT, VALUE_COUNTS, VENDORS};
use crate::{Class, Effect, Element, Enumeration, Function, Kind, Parameter, Status, Target};

#[rustfmt::skip]
#[path = "generated/gl.rs"]
mod generated;
pub mod patterns;
pub mod sizes;

/// Its name in `TEXT`, its class, its place in `SIGNATURES`, the number of its parameters, whether a result follows
/// them there, and whether a result of zero is a failure.
pub struct PackedFunction(u32, Class, u16, u8, bool, bool);

/// Its name and type in `TEXT`, its word, and what that leads to.
pub struct PackedParameter(u32, u32, Element, Target);

pub const COUNT: usize = FUNCTIONS.len();
/// The index of the made-up function that stands for a write to a mapped buffer.
pub const MEMCPY: usize = (1 << crate::API_SHIFT) - 1;
const _: () = assert!(COUNT < 1 << crate::API_SHIFT);

static MEMCPY_FUNCTION: Function = Function {
    name: "memcpy",
    class: Class::Other,
    parameters: &[
        Parameter { name: "dest", type_name: "void*", kind: Kind::Pointer, target: Target::Opaque },
        Parameter { name: "src", type_name: "const void*", kind: Kind::Pointer, target: Target::Opaque },
        Parameter { name: "n", type_name: "size_t", kind: Kind::Uint, target: Target::Opaque },
    ],
    result: None,
    status: Status::Never,
    event: None,
    blocking: None,
    effect: Effect::None,
};

/// Calls nothing in the C library, since `dlsym` uses it while sanitizers and allocators are starting.
pub fn index_of(name: impl Iterator<Item = u8> + Clone) -> Option<usize> {
    FUNCTIONS.binary_search_by(|function| bytes(function.0).cmp(name.clone())).ok()
}

/// A zero byte follows it.
pub fn name(index: usize) -> &'static str {
    text(FUNCTIONS[index].0)
}

/// The name without its vendor's suffix.
pub fn stem(name: &str) -> &str {
    VENDORS.split(' ').filter_map(|vendor| name.strip_suffix(vendor)).min_by_key(|stem| stem.len()).unwrap_or(name)
}

/// Whether a version of its API has it, and not only an extension.
pub fn is_core(index: usize) -> bool {
    CORE[index / 64] >> (index % 64) & 1 == 1
}

pub fn function(index: usize) -> Option<&'static Function> {
    static UNPACKED: [OnceLock<Box<Function>>; COUNT] = [const { OnceLock::new() }; COUNT];
    if index == MEMCPY {
        return Some(&MEMCPY_FUNCTION);
    }
    Some(UNPACKED.get(index)?.get_or_init(|| Box::new(unpack(index))))
}

/// The C type of each parameter, and then of the result.
pub fn words(index: usize) -> impl Iterator<Item = Element> {
    signature(index).map(|parameter| parameter.2)
}

pub fn enumeration(index: usize) -> Option<&'static Enumeration> {
    static ALL: LazyLock<Vec<Enumeration>> = LazyLock::new(|| {
        let value =
            |line: &'static str| line.split_once(' ').and_then(|(name, value)| Some((name, value.parse().ok()?)));
        let blocks = include_str!("generated/gl_enumerations.txt").split("\n\n").skip(1);
        blocks.map(|block| Enumeration { values: Vec::from_iter(block.lines().filter_map(value)).leak() }).collect()
    });
    ALL.get(index)
}

/// How many values a `pname` stands for. `None` for a list of any length.
pub fn value_count(name: u64) -> Option<usize> {
    let found = VALUE_COUNTS.binary_search_by_key(&name, |&(name, _)| name.into());
    Some(found.map_or(1, |at| VALUE_COUNTS[at].1.into())).filter(|&count| count != 0)
}

fn bytes(offset: u32) -> impl Iterator<Item = u8> {
    TEXT.as_bytes()[offset as usize..].iter().copied().take_while(|&byte| byte != 0)
}

fn text(offset: u32) -> &'static str {
    &TEXT[offset as usize..][..bytes(offset).count()]
}

fn signature(index: usize) -> impl Iterator<Item = &'static PackedParameter> {
    let PackedFunction(_, _, first, count, has_result, _) = FUNCTIONS[index];
    let places = &SIGNATURES[first.into()..][..usize::from(count) + usize::from(has_result)];
    places.iter().map(|&place| &PARAMETERS[usize::from(place)])
}

fn unpack(index: usize) -> Function {
    let PackedFunction(name, class, _, count, _, fails_with_zero) = FUNCTIONS[index];
    let mut all = signature(index).map(|&PackedParameter(name, type_name, Element(kind, _), target)| Parameter {
        name: text(name),
        type_name: text(type_name),
        kind,
        target,
    });
    Function {
        name: text(name),
        class,
        parameters: Vec::from_iter(all.by_ref().take(count.into())).leak(),
        result: all.next(),
        status: if fails_with_zero { Status::NullResult } else { Status::Never },
        event: None,
        blocking: None,
        effect: Effect::None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_function_is_found_by_its_name_and_has_its_enumerations() {
        for index in 0..COUNT {
            let function = function(index).unwrap();
            assert_eq!(index_of(function.name.bytes()), Some(index));
            for parameter in function.parameters.iter().chain(&function.result) {
                if let Kind::Enum(id) | Kind::Bitmask(id) = parameter.kind {
                    assert!(!crate::enumeration(id).unwrap().values.is_empty(), "{}", function.name);
                }
            }
        }
        assert_eq!(index_of("glClea".bytes()), None);
    }

    #[test]
    fn functions_with_like_names_get_their_own_classes() {
        use Class::*;
        let names = "glClear glClearColor glDrawBuffers glMapBuffer glMap1f glFinish glTexStorage2D glLinkProgram \
            eglSwapBuffersWithDamageKHR eglSwapInterval";
        let classes = names.split(' ').map(|name| function(index_of(name.bytes()).unwrap()).unwrap().class);
        assert!(classes.eq([Launch, Other, Other, Transfer, Other, Sync, Allocate, Compile, Present, Other]));
    }
}
