//! As much of OpenCL C's types as tells address spaces, sizes, and floating point from integers.

use rustc_hash::FxHashMap;

use crate::clc::lexer::Symbol;
use crate::metric::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub float: bool,
    /// Of one element. 0 where only the driver knows, as for `size_t`.
    pub bytes: u8,
    pub lanes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Unknown,
    Void,
    Number(Number),
    /// These three hold an index of [`Types::inner`].
    Pointer(usize),
    Array(usize),
    Function(usize),
    /// A struct or union, by its index in [`Types::records`].
    Record(usize),
    Sampler,
    /// An image, event or the like.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub form: Form,
    /// Of an expression: where it lies, if it is an lvalue.
    pub space: Option<Space>,
    pub is_const: bool,
}

impl From<Form> for Type {
    fn from(form: Form) -> Self {
        Self { form, space: None, is_const: false }
    }
}

impl From<Number> for Type {
    fn from(number: Number) -> Self {
        Form::Number(number).into()
    }
}

pub const INT: Number = Number { float: false, bytes: 4, lanes: 1 };
pub const SIZE: Number = Number { bytes: 0, ..INT };
pub const FLOAT: Number = Number { float: true, ..INT };

impl Type {
    pub fn number(self) -> Option<Number> {
        if let Form::Number(number) = self.form { Some(number) } else { None }
    }

    pub fn is_vector(self) -> bool {
        self.number().is_some_and(|number| number.lanes > 1)
    }

    pub fn is_scalar(self) -> bool {
        self.form != Form::Unknown && !self.is_vector()
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.form, Form::Pointer(_) | Form::Array(_))
    }

    pub fn value(self) -> Self {
        self.form.into()
    }

    pub fn bytes(self) -> Option<u32> {
        let Number { bytes, lanes, .. } = self.number().filter(|number| number.bytes > 0)?;
        Some(u32::from(bytes) * u32::from(lanes).next_power_of_two())
    }

    /// What comparing two of these gives.
    pub fn truth(self) -> Self {
        match self.form {
            Form::Number(number) if number.lanes > 1 => Number { float: false, ..number }.into(),
            Form::Unknown => self.value(),
            _ => INT.into(),
        }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        let rank = |number: Number| (number.lanes, number.float, number.bytes.wrapping_sub(1));
        match (self.form, other.form) {
            (Form::Unknown, _) | (_, Form::Unknown) => Form::Unknown.into(),
            (Form::Number(a), Form::Number(b)) => {
                [a, b, INT].into_iter().max_by_key(|&number| rank(number)).unwrap_or(INT).into()
            }
            (Form::Number(_), _) => other.value(),
            _ => self.value(),
        }
    }
}

#[derive(Default)]
pub struct Types {
    pub inner: Vec<Type>,
    pub records: Vec<FxHashMap<Symbol, Type>>,
    /// Whether a pointer with no address space may point anywhere.
    pub generic: bool,
}

impl Types {
    pub fn wrap(&mut self, form: fn(usize) -> Form, inner: Type) -> Type {
        self.inner.push(inner);
        match form(self.inner.len() - 1) {
            array @ Form::Array(_) => Type { form: array, ..inner },
            other => other.into(),
        }
    }

    /// The lvalue that a pointer or array leads to.
    pub fn target(&self, pointer: Type) -> Type {
        let unnamed = if self.generic { Space::Generic } else { Space::Private };
        match pointer.form {
            Form::Pointer(at) => Type { space: self.inner[at].space.or(Some(unnamed)), ..self.inner[at] },
            Form::Array(at) => Type { space: pointer.space.or(Some(Space::Private)), ..self.inner[at] },
            _ => Type { space: Some(Space::Generic), ..Form::Unknown.into() },
        }
    }

    /// An array becomes a pointer, which keeps its address space.
    pub fn decay(&mut self, ty: Type) -> Type {
        if matches!(ty.form, Form::Array(_)) { self.wrap(Form::Pointer, self.target(ty)) } else { ty.value() }
    }

    pub fn member(&self, whole: Type, name: Symbol, spelling: &str) -> Type {
        let form = match whole.form {
            Form::Record(at) => self.records[at].get(&name).map_or(Form::Unknown, |member| member.form),
            Form::Number(number) => {
                let lanes = match spelling {
                    "lo" | "hi" | "even" | "odd" => usize::from(number.lanes.div_ceil(2)),
                    _ => spelling.trim_start_matches(['s', 'S']).len(),
                };
                Form::Number(Number { lanes: lanes.clamp(1, 16) as u8, ..number })
            }
            _ => Form::Unknown,
        };
        Type { form, ..whole }
    }
}

/// Splits `float4` or `vload16` before its vector width, which is 1 if there is none.
pub fn split_width(name: &str) -> (&str, u8) {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    match name[stem.len()..].parse() {
        Ok(lanes @ (2 | 3 | 4 | 8 | 16)) => (stem, lanes),
        _ => (name, 1),
    }
}

/// The types that the language names with one word.
pub fn built_in(name: &str) -> Option<Form> {
    let (stem, lanes) = split_width(name);
    let number = |float, bytes| Some(Form::Number(Number { float, bytes, lanes }));
    match stem {
        "char" | "uchar" => number(false, 1),
        "short" | "ushort" => number(false, 2),
        "int" | "uint" => number(false, 4),
        "long" | "ulong" => number(false, 8),
        "half" => number(true, 2),
        "float" => number(true, 4),
        "double" => number(true, 8),
        _ if lanes > 1 => None,
        "_Float16" | "__fp16" => number(true, 2),
        "bool" | "_Bool" | "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" => number(false, 0),
        "cl_mem_fence_flags" | "memory_order" | "memory_scope" | "atomic_flag" => number(false, 4),
        "void" => Some(Form::Void),
        "sampler_t" => Some(Form::Sampler),
        "event_t" | "queue_t" | "clk_event_t" | "ndrange_t" | "reserve_id_t" => Some(Form::Opaque),
        _ if ["image1d", "image2d", "image3d"].iter().any(|image| stem.starts_with(image)) => {
            stem.ends_with("_t").then_some(Form::Opaque)
        }
        _ => stem.strip_prefix("atomic_").filter(|plain| !plain.starts_with("atomic_")).and_then(built_in),
    }
}

pub fn of_literal(text: &str) -> Number {
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let float = text.contains(if is_hex { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] });
    let bytes = match text.as_bytes().last() {
        Some(b'h' | b'H') if float => 2,
        Some(b'f' | b'F') if float => 4,
        _ if float || text.contains(['l', 'L']) => 8,
        _ => 4,
    };
    Number { float, bytes, lanes: 1 }
}

/// A name that the program did not declare is one of the driver's constants.
pub fn of_constant(name: &str) -> Number {
    let limit = ["FLT_", "DBL_", "HALF_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let float = matches!(limit, Some("MAX" | "MIN" | "EPSILON"))
        || name.starts_with("M_")
        || matches!(name, "MAXFLOAT" | "HUGE_VALF" | "HUGE_VAL" | "INFINITY" | "NAN");
    Number { float, ..INT }
}
