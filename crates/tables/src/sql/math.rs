//! The usual mathematical functions, which SQLite has only if it was built with them.

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

type Unary = (&'static str, fn(f64) -> f64);

const REAL: [Unary; 5] =
    [("sqrt", f64::sqrt), ("exp", f64::exp), ("ln", f64::ln), ("log2", f64::log2), ("log10", f64::log10)];
const ROUNDING: [Unary; 2] = [("floor", f64::floor), ("ceil", f64::ceil)];

pub fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    for (name, function) in REAL {
        connection.create_scalar_function(name, 1, flags, move |call| Ok(real(number(call, 0)?.map(function))))?;
    }
    for (name, function) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |call| match call.get_raw(0) {
            ValueRef::Integer(whole) => Ok(Value::Integer(whole)),
            _ => Ok(real(number(call, 0)?.map(function))),
        })?;
    }
    connection.create_scalar_function("pow", 2, flags, |call| {
        Ok(real(number(call, 0)?.zip(number(call, 1)?).map(|(base, power)| base.powf(power))))
    })
}

fn number(call: &Context, argument: usize) -> Result<Option<f64>> {
    call.get(argument)
}

/// Outside a function's domain there is no value.
fn real(value: Option<f64>) -> Value {
    value.filter(|value| value.is_finite()).map_or(Value::Null, Value::Real)
}
