//! `percentile(VALUE, PERCENT)`, by nearest rank as in the report.

use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

/// Percentages are held as whole numbers of this fraction, since 99.9 has no exact binary form.
const STEPS: u128 = 1_000_000;

pub fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_aggregate_function("percentile", 2, flags, Percentile)
}

struct Percentile;

struct Group {
    steps: u128,
    /// Apart, so that no nanosecond is rounded.
    integers: Vec<i64>,
    reals: Vec<f64>,
}

fn mistake(message: &str) -> Error {
    Error::UserFunctionError(format!("percentile(VALUE, PERCENT) {message}").into())
}

fn steps(context: &Context) -> Result<u128> {
    let percent = context.get::<f64>(1).ok().filter(|percent| (0.0..=100.0).contains(percent));
    Ok((percent.ok_or_else(|| mistake("takes a PERCENT from 0 to 100"))? * STEPS as f64).round() as u128)
}

impl Aggregate<Group, Value> for Percentile {
    fn init(&self, context: &mut Context) -> Result<Group> {
        Ok(Group { steps: steps(context)?, integers: Vec::new(), reals: Vec::new() })
    }

    fn step(&self, context: &mut Context, group: &mut Group) -> Result<()> {
        match context.get_raw(0) {
            _ if steps(context)? != group.steps => return Err(mistake("takes the same PERCENT for every row")),
            ValueRef::Null => {}
            ValueRef::Integer(value) => group.integers.push(value),
            ValueRef::Real(value) => group.reals.push(value),
            _ => return Err(mistake("takes only numbers")),
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, group: Option<Group>) -> Result<Value> {
        let Some(Group { steps, mut integers, mut reals }) = group else { return Ok(Value::Null) };
        let count = integers.len() + reals.len();
        let place = ((count as u128 * steps).div_ceil(100 * STEPS) as usize).saturating_sub(1);
        Ok(if count == 0 {
            Value::Null
        } else if reals.is_empty() {
            Value::Integer(*integers.select_nth_unstable(place).1)
        } else {
            reals.extend(integers.into_iter().map(|value| value as f64));
            Value::Real(*reals.select_nth_unstable_by(place, f64::total_cmp).1)
        })
    }
}
