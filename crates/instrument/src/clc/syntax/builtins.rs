//! What the built-in functions do and give.

use super::types::{self, FLOAT, Form, INT, Number, SIZE, Type, Types, split_width};
use crate::metric::Op;

/// How a function touches memory. The numbers are indices of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Nothing,
    /// `vload` and `vstore`: `lanes` elements, at `step` elements times the argument before the pointer.
    Vector {
        pointer: usize,
        stores: bool,
        lanes: u8,
        step: u8,
    },
    /// One element.
    Pointer {
        pointer: usize,
        loads: bool,
        stores: bool,
    },
    Image {
        stores: bool,
    },
    /// The work-group copies as many elements as argument 2 says, from argument 1 to argument 0.
    GroupCopy,
}

#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    /// `None` for what only says where a work-item is, or renames bits.
    pub op: Option<Op>,
    pub result: Type,
    pub touch: Touch,
    /// Floating-point operations, if its operands are such.
    pub flops: u32,
    /// Calling it twice does no harm.
    pub pure: bool,
}

const MATH: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi \
    erf erfc exp exp2 exp10 expm1 fabs fdim floor fmod hypot ilogb ldexp lgamma log log2 log10 log1p logb nan nextafter pow \
    pown powr remainder rint rootn round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees radians mix smoothstep \
    sign length distance normalize abs";
const COMPARE: &str = "min max fmin fmax minmag maxmag clamp step select any all isequal isnotequal isgreater \
    isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal isordered isunordered signbit";

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

pub fn builtin(name: &str, arguments: &[Type], types: &Types) -> Builtin {
    let argument = |at: usize| arguments.get(at).copied().unwrap_or(Form::Unknown.into());
    let plain = |op, result: Type| Builtin { op, result, touch: Touch::Nothing, flops: 0, pure: true };
    let acting = |op, result, touch| Builtin { touch, pure: false, ..plain(Some(op), result) };
    let void = Type::from(Form::Void);

    if let Some(form) = name.strip_prefix("as_").and_then(types::built_in) {
        return plain(None, form.into());
    }
    if let Some(form) = name.strip_prefix("convert_").and_then(|rest| types::built_in(rest.split('_').next()?)) {
        return plain(Some(Op::Convert), form.into());
    }
    if name.starts_with("vload") || name.starts_with("vstore") {
        let (stem, lanes) = split_width(name.split_once("_rt").map_or(name, |(stem, _)| stem));
        let stores = stem.starts_with("vstore");
        let pointer = 1 + usize::from(stores);
        let element = if stem.ends_with("half") { Some(FLOAT) } else { types.target(argument(pointer)).number() };
        let loaded = element.map_or(Form::Unknown.into(), |element| Number { lanes, ..element }.into());
        let step = if stem.ends_with("a_half") { lanes.next_power_of_two() } else { lanes };
        return acting(Op::Memory, if stores { void } else { loaded }, Touch::Vector { pointer, stores, lanes, step });
    }
    if name.ends_with("barrier") || name.ends_with("_fence") || name == "wait_group_events" {
        return acting(Op::Barrier, void, Touch::Nothing);
    }
    if let Some(action) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) {
        let stores_only = ["store", "init", "flag_clear"].iter().any(|start| action.starts_with(start));
        let touch = Touch::Pointer { pointer: 0, loads: !stores_only, stores: !action.starts_with("load") };
        let result = if action.starts_with("compare") { INT.into() } else { types.target(argument(0)).value() };
        return acting(Op::Atomic, result, touch);
    }
    if let Some(suffix) = name.strip_prefix("read_image") {
        let pixel =
            Number { float: suffix == "f" || suffix == "h", bytes: if suffix == "h" { 2 } else { 4 }, lanes: 4 };
        return acting(Op::Memory, pixel.into(), Touch::Image { stores: false });
    }
    match name {
        _ if name.starts_with("write_image") => acting(Op::Memory, void, Touch::Image { stores: true }),
        "async_work_group_copy" | "async_work_group_strided_copy" => {
            acting(Op::Memory, Form::Opaque.into(), Touch::GroupCopy)
        }
        "get_image_dim" => plain(None, Number { lanes: 2, ..INT }.into()),
        _ if name.starts_with("get_") => plain(None, SIZE.into()),
        "printf" => acting(Op::Other, INT.into(), Touch::Nothing),
        "shuffle" | "shuffle2" => {
            let lanes = argument(arguments.len().wrapping_sub(1)).number().map_or(1, |mask| mask.lanes);
            plain(Some(Op::Other), argument(0).number().map_or(argument(0), |from| Number { lanes, ..from }.into()))
        }
        _ => arithmetic(name, arguments),
    }
}

fn arithmetic(name: &str, arguments: &[Type]) -> Builtin {
    let name = ["native_", "half_", "fast_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    // Scalars stretch to the vector among them. Otherwise the first operand has the result's type.
    let operands = if name == "select" { arguments.get(..2).unwrap_or(arguments) } else { arguments };
    let widest = operands.iter().find(|ty| !ty.is_scalar()).or(operands.first());
    let widest = widest.map_or(INT.into(), |ty| ty.value());
    let lanes = widest.number().map_or(1, |number| u32::from(number.lanes));
    let changed = |change: fn(Number) -> Number| widest.number().map_or(widest, |number| change(number).into());

    let last = arguments.len().saturating_sub(1);
    let mut touch = Touch::Nothing;
    let (op, flops) = match name {
        "mad" | "fma" => (Op::Multiply, 2 * lanes),
        "dot" => (Op::Multiply, 2 * lanes - 1),
        "cross" => (Op::Multiply, 9),
        "mul24" | "mad24" | "mul_hi" | "mad_hi" | "mad_sat" => (Op::Multiply, 0),
        "divide" | "recip" => (Op::Divide, lanes),
        "add_sat" | "sub_sat" | "hadd" | "rhadd" | "abs_diff" => (Op::Add, 0),
        "rotate" | "clz" | "ctz" | "popcount" | "bitselect" | "upsample" => (Op::Bitwise, 0),
        "sincos" | "fract" | "modf" | "frexp" | "remquo" | "lgamma_r" => {
            touch = Touch::Pointer { pointer: last, loads: false, stores: true };
            (Op::Math, lanes)
        }
        _ if listed(COMPARE, name) => (Op::Compare, 0),
        _ if listed(MATH, name) => (Op::Math, lanes),
        _ => (Op::Other, 0),
    };
    let result = match name {
        "dot" | "length" | "distance" => changed(|number| Number { lanes: 1, ..number }),
        "ilogb" => changed(|number| Number { lanes: number.lanes, ..INT }),
        "nan" => changed(|number| Number { float: true, ..number }),
        "upsample" => changed(|number| Number { bytes: number.bytes.saturating_mul(2), ..number }),
        "any" | "all" => INT.into(),
        _ if op == Op::Compare && (name.starts_with("is") || name == "signbit") => widest.truth(),
        // These give their first operand's type. A vendor's function may give anything.
        _ if op == Op::Other && !name.contains("_group_") && name != "__builtin_expect" => Form::Unknown.into(),
        _ => widest,
    };
    Builtin { op: Some(op), result, touch, flops, pure: op != Op::Other && touch == Touch::Nothing }
}
