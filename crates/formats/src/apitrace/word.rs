//! Fits scalars into words. A trace gives no types for parameters, so each takes that of its first value.

use gpuscope_api::Kind;
use gpuscope_trace::{Value, WordKind};

#[derive(Clone, Copy)]
pub enum Scalar {
    Null,
    Bool(bool),
    Negative(i64),
    Uint(u64),
    Float32(f32),
    Float64(f64),
    Pointer(u64),
    Enum(u32, i64),
    Bitmask(u32, u64),
}

impl Scalar {
    #[inline]
    pub fn value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(value),
            Self::Negative(value) => Value::Int(value),
            Self::Uint(value) => Value::Uint(value),
            Self::Float32(value) => Value::Float32(value),
            Self::Float64(value) => Value::Float64(value),
            Self::Pointer(address) => Value::Pointer(address),
            Self::Enum(set, value) => Value::Enum(set, value),
            Self::Bitmask(set, bits) => Value::Bitmask(set, bits),
        }
    }
}

/// A parameter or a result.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// `NONE` until it has had a value.
    pub kind: WordKind,
    pub enumeration: u32,
    /// What the Khronos registry says.
    pub declared: Option<Kind>,
}

impl Slot {
    /// The word that reads back as exactly this scalar, if there is one.
    #[inline(always)]
    pub fn exact(&self, scalar: Scalar) -> Option<u64> {
        match (scalar, self.kind) {
            (Scalar::Float32(value), WordKind::FLOAT32) => Some(value.to_bits().into()),
            (Scalar::Float64(value), WordKind::FLOAT64) => Some(value.to_bits()),
            (Scalar::Uint(value), WordKind::UINT) => Some(value),
            (Scalar::Uint(value), WordKind::INT) if value as i64 >= 0 => Some(value),
            (Scalar::Negative(value), WordKind::INT) => Some(value as u64),
            (Scalar::Enum(set, value), WordKind::ENUM) if set == self.enumeration => Some(value as u64),
            (Scalar::Bitmask(set, bits), WordKind::BITMASK) if set == self.enumeration => Some(bits),
            (Scalar::Bool(value), WordKind::BOOL) => Some(value.into()),
            (Scalar::Pointer(address @ 1..), WordKind::POINTER) => Some(address),
            (Scalar::Null, WordKind::POINTER) => Some(0),
            _ => None,
        }
    }

    /// What a driver is to be given for it: glTexParameterf's float may be written as an enumerator.
    pub fn converted(&self, scalar: Scalar) -> u64 {
        let (integer, real) = match scalar {
            Scalar::Null => (0, 0.0),
            Scalar::Bool(value) => (value.into(), u8::from(value).into()),
            Scalar::Negative(value) | Scalar::Enum(_, value) => (value as u64, value as f64),
            Scalar::Uint(value) | Scalar::Pointer(value) | Scalar::Bitmask(_, value) => (value, value as f64),
            Scalar::Float32(value) => (value as i64 as u64, value.into()),
            Scalar::Float64(value) => (value as i64 as u64, value),
        };
        match self.kind {
            WordKind::FLOAT32 => (real as f32).to_bits().into(),
            WordKind::FLOAT64 => real.to_bits(),
            _ => integer,
        }
    }

    /// With `None` for a value that is no scalar.
    #[cold]
    pub fn settle(&mut self, first: Option<Scalar>) {
        (self.kind, self.enumeration) = match (self.declared, first) {
            (Some(Kind::Float32), _) | (None, Some(Scalar::Float32(_))) => (WordKind::FLOAT32, 0),
            (Some(Kind::Float64), _) | (None, Some(Scalar::Float64(_))) => (WordKind::FLOAT64, 0),
            (_, Some(Scalar::Enum(set, _))) => (WordKind::ENUM, set),
            (_, Some(Scalar::Bitmask(set, _))) => (WordKind::BITMASK, set),
            (_, Some(Scalar::Bool(_))) => (WordKind::BOOL, 0),
            (_, None | Some(Scalar::Null | Scalar::Pointer(_))) => (WordKind::POINTER, 0),
            (Some(Kind::Int) | None, _) | (_, Some(Scalar::Negative(_))) => (WordKind::INT, 0),
            _ => (WordKind::UINT, 0),
        };
    }
}
