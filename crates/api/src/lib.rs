//! Descriptions of the traced APIs. The probe reads them to know what to capture, and the recorder to know what
//! it means. Parameters are referred to by position.

#![forbid(unsafe_code)]

pub mod cuda;
pub mod gl;
#[rustfmt::skip]
#[path = "generated/opencl.rs"]
pub mod opencl;
pub mod openmp;
pub mod structs;
#[rustfmt::skip]
#[path = "generated/vulkan.rs"]
pub mod vulkan;

/// The id of a function or an enumeration is its API's number, shifted by this, plus its index in that API's list.
pub const API_SHIFT: usize = 12;
pub const OPENCL: usize = 0;
/// With GLES, GLX and EGL.
pub const GL: usize = 1;
pub const VULKAN: usize = 2;
pub const OPENMP: usize = 3;
/// Its runtime and its driver.
pub const CUDA: usize = 4;

/// By their numbers.
pub static APIS: [Api; 5] = [
    Api {
        name: "opencl",
        functions: opencl::FUNCTIONS,
        enumerations: opencl::ENUMERATIONS,
        statuses: Some(opencl::STATUSES),
    },
    // Its lists are packed, in [`gl`].
    Api { name: "gl", functions: &[], enumerations: &[], statuses: None },
    Api {
        name: "vulkan",
        functions: &vulkan::FUNCTIONS,
        enumerations: &vulkan::ENUMERATIONS,
        statuses: Some(vulkan::STATUSES),
    },
    Api { name: "openmp", functions: &openmp::FUNCTIONS, enumerations: &[], statuses: None },
    // Its functions are learned at run time, in [`cuda`].
    Api { name: "cuda", functions: &[], enumerations: &cuda::ENUMERATIONS, statuses: None },
];

pub struct Api {
    pub name: &'static str,
    pub functions: &'static [Function],
    pub enumerations: &'static [Enumeration],
    /// The id of the enumeration of its status codes.
    pub statuses: Option<usize>,
}

pub fn function(id: usize) -> Option<&'static Function> {
    match (id >> API_SHIFT, id % (1 << API_SHIFT)) {
        (GL, index) => gl::function(index),
        (CUDA, index) => cuda::function(index),
        (api, index) => APIS.get(api)?.functions.get(index),
    }
}

/// The enumeration that names what this function returns.
pub fn statuses(function: usize) -> Option<usize> {
    match function >> API_SHIFT {
        CUDA => Some(cuda::statuses(function)),
        api => APIS.get(api)?.statuses,
    }
}

pub fn enumeration(id: usize) -> Option<&'static Enumeration> {
    match (id >> API_SHIFT, id % (1 << API_SHIFT)) {
        (GL, index) => gl::enumeration(index),
        (api, index) => APIS.get(api)?.enumerations.get(index),
    }
}

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub class: Class,
    pub parameters: &'static [Parameter],
    pub result: Option<Parameter>,
    pub status: Status,
    /// Where it stores the event of the command that it enqueues.
    pub event: Option<usize>,
    /// The flag that makes it wait for that command.
    pub blocking: Option<usize>,
    pub effect: Effect,
}

impl Function {
    /// By its parameter's name, which is too slow for what every call does.
    pub fn argument(&self, name: &str, arguments: &[u64]) -> Option<u64> {
        self.parameters.iter().zip(arguments).find(|(parameter, _)| parameter.name == name).map(|(_, &word)| word)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Other,
    Launch,
    Transfer,
    Sync,
    Allocate,
    Compile,
    /// It shows a frame, or waits until one can be drawn.
    Present,
}

/// How a function reports failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Never,
    Returned,
    StoredAt(usize),
    NullResult,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub type_name: &'static str,
    pub kind: Kind,
    pub target: Target,
}

/// How to read a word. A float is its bits, and an enumeration is given by its id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Int,
    Uint,
    Float32,
    Float64,
    Pointer,
    Enum(usize),
    Bitmask(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
    /// That of a pointer.
    Native,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Element(pub Kind, pub Width);

impl Element {
    #[inline]
    pub const fn bytes(self) -> usize {
        match self.1 {
            Width::Bits8 => 1,
            Width::Bits16 => 2,
            Width::Bits32 => 4,
            Width::Bits64 => 8,
            Width::Native => size_of::<usize>(),
        }
    }
}

/// What a pointer parameter leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Nothing that is recorded.
    Opaque,
    Text,
    Texts {
        count: usize,
        lengths: Option<usize>,
    },
    Bytes {
        size: usize,
    },
    Array {
        element: Element,
        count: usize,
    },
    /// Three sizes: an origin or a region.
    Triple,
    /// Entries of `step` elements, up to one that starts with zero. The element's kind is that of the keys.
    List {
        element: Element,
        step: usize,
    },
    Struct(&'static [(&'static str, Element)]),
    /// Data that may nest, by the index of its [`structs::Type`].
    Typed {
        index: usize,
        is_output: bool,
    },
    Output(Element),
    /// At most `capacity` elements; `written` points to how many there are.
    OutputArray {
        element: Element,
        capacity: usize,
        written: Option<usize>,
    },
    /// The answer to the query that `name` selects. `written` points to its size.
    Answer {
        name: usize,
        capacity: usize,
        written: usize,
    },
    /// An array whose length may be signed. A negative one leaves it a pointer.
    Elements {
        element: Element,
        count: Count,
        is_output: bool,
    },
    /// A length below `least` means a C string.
    SizedText {
        length: usize,
        least: u8,
    },
    /// A C string that the call writes.
    OutputText {
        capacity: usize,
    },
    /// Like `Texts`, but with lengths of 32 bits, of which a negative one means a C string.
    Sources {
        count: usize,
        lengths: Option<usize>,
    },
    /// Keys and their values, up to the key `end`. `lone` has a bit for each small key that takes no value.
    Attributes {
        element: Element,
        end: u16,
        lone: u8,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Fixed(usize),
    /// A parameter and a factor.
    Times(usize, usize),
    /// As many as [`gl::value_count`] gives for this parameter.
    Named(usize),
    /// `written` points to how many there are.
    Written {
        capacity: usize,
        written: usize,
    },
}

impl Target {
    pub const fn is_output(self) -> bool {
        matches!(self, Self::Output(_) | Self::OutputArray { .. } | Self::Answer { .. })
            || matches!(self, Self::Typed { is_output: true, .. })
            || matches!(self, Self::OutputText { .. } | Self::Elements { is_output: true, .. })
    }

    /// In a list of attributes: how far the next key lies from this one.
    pub fn attribute_step(lone: u8, key: u64) -> usize {
        if key < 8 && lone >> key & 1 == 1 { 1 } else { 2 }
    }
}

/// What a successful call does, as far as the recording cares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// It gives the device work, which is timed.
    Work(Work),
    /// Its result is the address of this much device memory.
    Allocates {
        size: usize,
    },
    Frees {
        address: usize,
    },
    FreesArray {
        addresses: usize,
        count: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Without a kernel it runs a function of the host.
    Launch {
        kernel: Option<usize>,
        sizes: Option<LaunchSizes>,
    },
    Copy {
        size: Size,
        from: Place,
        to: Place,
    },
    Fill {
        size: Size,
    },
    /// The address is the result unless a parameter has it.
    Map {
        size: Size,
        flags: usize,
        address: Option<usize>,
    },
    Unmap {
        address: usize,
    },
    Migrate,
    /// Its first parameter is not its queue.
    Batch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LaunchSizes {
    pub offset: usize,
    pub global: usize,
    pub local: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Bytes(usize),
    /// The product of a triple: in pixels of `image` if there is one, else in bytes.
    Region {
        region: usize,
        image: Option<usize>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Host,
    Device,
    /// Wherever this pointer leads.
    At(usize),
}

impl Work {
    pub const fn size(self) -> Option<Size> {
        match self {
            Self::Copy { size, .. } | Self::Fill { size } | Self::Map { size, .. } => Some(size),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Enumeration {
    pub values: &'static [(&'static str, i64)],
}
