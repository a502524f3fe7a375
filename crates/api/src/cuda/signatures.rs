//! The parameters of the functions whose arguments are recorded. CUPTI hands them over as a C struct.
//!
//! A line of `signatures.txt` has names, then their first parameters. It is text, so that a process that never uses
//! CUDA pays nothing for it. The tests hold every offset against NVIDIA's headers.

use super::COPY_KINDS;
use crate::{Element, Kind, Parameter, Target, Width};

const SIGNATURES: &str = include_str!("signatures.txt");
/// This many digits after `_v` are a release of CUDA, and fewer are a version of the function.
const RELEASE_DIGITS: usize = 4;

const UNSIGNED: Element = Element(Kind::Uint, Width::Bits32);
const SIZE: Element = Element(Kind::Uint, Width::Native);
const HANDLE: Element = Element(Kind::Pointer, Width::Native);
const RUNTIME_CONFIGURATION: &[(&str, Element)] = &[
    ("gridDim.x", UNSIGNED),
    ("gridDim.y", UNSIGNED),
    ("gridDim.z", UNSIGNED),
    ("blockDim.x", UNSIGNED),
    ("blockDim.y", UNSIGNED),
    ("blockDim.z", UNSIGNED),
    ("dynamicSmemBytes", SIZE),
    ("stream", HANDLE),
];
const DRIVER_CONFIGURATION: &[(&str, Element)] = &[
    ("gridDimX", UNSIGNED),
    ("gridDimY", UNSIGNED),
    ("gridDimZ", UNSIGNED),
    ("blockDimX", UNSIGNED),
    ("blockDimY", UNSIGNED),
    ("blockDimZ", UNSIGNED),
    ("sharedMemBytes", UNSIGNED),
    ("hStream", HANDLE),
];

/// A member of a C struct.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub offset: usize,
    pub width: usize,
}

impl Field {
    /// `None` if the struct's bytes end before it does.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Option<u64> {
        let mut word = [0; 8];
        word.get_mut(..self.width)?.copy_from_slice(bytes.get(self.offset..self.offset + self.width)?);
        Some(u64::from_le_bytes(word))
    }
}

/// Every key that has a signature.
pub fn keys() -> impl Iterator<Item = &'static str> {
    lines().flat_map(|(keys, _)| keys.split(' '))
}

/// Without the suffixes that leave the parameters as they are: a release, and those for a thread's default stream.
pub fn key(name: &str) -> &str {
    let is_release = |digits: &str| digits.len() >= RELEASE_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    let name = name.rsplit_once("_v").filter(|(_, digits)| is_release(digits)).map_or(name, |(name, _)| name);
    name.trim_end_matches("_ptsz").trim_end_matches("_ptds")
}

pub(super) fn of(name: &str) -> (Vec<Parameter>, Vec<Field>) {
    let list = lines().find(|(keys, _)| keys.split(' ').any(|known| known == key(name))).map_or("", |(_, list)| list);
    let mut end = 0usize;
    let place = |(parameter, width)| {
        let offset = end.next_multiple_of(width);
        end = offset + width;
        (parameter, Field { offset, width })
    };
    list.split_terminator(", ").flat_map(parameters).map(place).unzip()
}

fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    SIGNATURES.lines().filter_map(|line| line.split_once(": "))
}

/// Each with its width.
fn parameters(declaration: &'static str) -> Vec<(Parameter, usize)> {
    let (declared, name) = declaration.rsplit_once(' ').unwrap_or_default();
    let type_name = declared.trim_start_matches("out ");
    let target = match declared {
        "dim3" => {
            return ["x", "y", "z"]
                .iter()
                .flat_map(|axis| parameters(format!("unsigned {name}.{axis}").leak()))
                .collect();
        }
        "cudaLaunchConfig_t*" => Target::Struct(RUNTIME_CONFIGURATION),
        "CUlaunchConfig*" => Target::Struct(DRIVER_CONFIGURATION),
        "out size_t*" => Target::Output(SIZE),
        _ if declared != type_name => Target::Output(HANDLE),
        _ => Target::Opaque,
    };
    let (kind, width) = match type_name {
        "uint8_t" => (Kind::Uint, 1),
        "uint16_t" => (Kind::Uint, 2),
        "unsigned" => (Kind::Uint, 4),
        "int" => (Kind::Int, 4),
        "cudaMemcpyKind" => (Kind::Enum(COPY_KINDS), 4),
        "size_t" => (Kind::Uint, 8),
        _ => (Kind::Pointer, 8),
    };
    vec![(Parameter { name, type_name, kind, target }, width)]
}
