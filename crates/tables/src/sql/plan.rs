//! Which of a query's conditions a table takes on, and what they become.
//!
//! SQLite still checks each of them, so a table may give too many rows, but never too few.

use std::ffi::CStr;
use std::fmt::Write;

use rusqlite::Result;
use rusqlite::types::ValueRef;
use rusqlite::vtab::{Filters, IndexConstraintOp as Operator, IndexInfo};

use super::lookup::{Bounds, Condition, text_key};
use crate::cell::Kind;
use crate::table::{Column, Role};

/// Beyond this, not every integer is a real number.
const EXACT_REALS: f64 = (1u64 << 52) as f64;

/// Writes the plan as `COLUMN` and one of `<=>` for each argument, apart by blanks.
pub fn choose(columns: &[Column], rows: f64, info: &mut IndexInfo) -> Result<()> {
    let mut taken = Vec::new();
    for (index, constraint) in info.constraints().enumerate().filter(|(_, constraint)| constraint.is_usable()) {
        let Ok(number) = usize::try_from(constraint.column()) else { continue };
        let Column { kind, role, .. } = columns[number];
        let is_integer = matches!(kind, Kind::Integer | Kind::Flag);
        let is_bytewise = kind == Kind::Text && info.collation(index)?.eq_ignore_ascii_case("BINARY");
        let relation = match constraint.operator() {
            _ if role == Role::Detail => continue,
            // Each value of a list is a search of its own, which pays only for a key.
            _ if role == Role::Plain && info.is_in_constraint(index)? => continue,
            Operator::SQLITE_INDEX_CONSTRAINT_EQ if is_integer || is_bytewise => '=',
            Operator::SQLITE_INDEX_CONSTRAINT_LT | Operator::SQLITE_INDEX_CONSTRAINT_LE if is_integer => '<',
            Operator::SQLITE_INDEX_CONSTRAINT_GT | Operator::SQLITE_INDEX_CONSTRAINT_GE if is_integer => '>',
            _ => continue,
        };
        taken.push((index, number, relation));
    }
    let (mut plan, mut found) = (String::new(), rows);
    for (argument, &(index, number, relation)) in (1..).zip(&taken) {
        info.constraint_usage(index).set_argv_index(argument);
        _ = write!(plan, "{number}{relation} ");
        let has = |wanted| taken.iter().any(|&(_, other, relation)| (other, relation) == (number, wanted));
        // Guesses, which need only rank the ways to join.
        found = found.min(match relation {
            '=' if columns[number].role != Role::Plain => 1.0,
            '=' => rows / 10.0,
            _ if has('<') && has('>') => rows.sqrt(),
            _ => rows / 2.0,
        });
    }
    info.set_estimated_rows(found.ceil() as i64);
    info.set_estimated_cost(found + 10.0);
    info.set_idx_str(&plan)
}

/// One for each column that the plan narrows.
pub fn conditions(columns: &[Column], plan: Option<&CStr>, arguments: &Filters) -> Vec<Condition> {
    let mut conditions = Vec::<Condition>::new();
    let plan = plan.and_then(|plan| plan.to_str().ok()).unwrap_or_default();
    for (step, argument) in plan.split_terminator(' ').zip(arguments.iter()) {
        let (number, relation) = step.split_at(step.len() - 1);
        let Ok(column) = number.parse::<usize>() else { continue };
        let Some(around) = around(columns[column].kind, argument) else { continue };
        let bounds = match relation {
            "<" if !around.is_empty() => Bounds { low: i64::MIN, ..around },
            ">" if !around.is_empty() => Bounds { high: i64::MAX, ..around },
            _ => around,
        };
        match conditions.iter_mut().find(|condition| condition.column == column) {
            Some(condition) => condition.bounds = condition.bounds.within(bounds),
            None => conditions.push(Condition { column, bounds }),
        }
    }
    conditions
}

/// The keys next to a value. It is `None` where SQLite would first convert one side, which is left to it.
fn around(kind: Kind, value: ValueRef) -> Option<Bounds> {
    let is_number = |text: &[u8]| str::from_utf8(text).is_ok_and(|text| text.trim().parse::<f64>().is_ok());
    match (kind, value) {
        (_, ValueRef::Null) => Some(Bounds::EMPTY),
        (Kind::Text, ValueRef::Text(text)) if !is_number(text) => Some(Bounds::only(text_key(text))),
        (Kind::Text, _) => None,
        (_, ValueRef::Integer(value)) => Some(Bounds::only(value)),
        (_, ValueRef::Real(value)) if value.abs() < EXACT_REALS => {
            Some(Bounds { low: value.floor() as i64, high: value.ceil() as i64 })
        }
        _ => None,
    }
}
