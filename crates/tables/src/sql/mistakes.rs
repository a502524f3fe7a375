//! SQLite's message, and what to type instead.

use rusqlite::Error;

use crate::Table;

pub const READ_ONLY: &str = "a query can only read the recording; give one SELECT statement";

pub fn explain(error: &Error, sql: &str) -> String {
    let message = match error {
        Error::MultipleStatement => return "there are several statements; give one, and use WITH for its steps".into(),
        Error::Empty => return format!("there is no statement. {}", table_names()),
        Error::SqlInputError { msg, .. } => msg.clone(),
        error => error.to_string(),
    };
    let starts = |beginnings: &[&str]| beginnings.iter().any(|beginning| message.starts_with(beginning));
    if starts(&["not authorized", "authorization denied"]) || message.ends_with("may not be modified") {
        format!("{message}: {READ_ONLY}")
    } else if starts(&["no such table"]) {
        format!("{message}. {}", table_names())
    } else if starts(&["no such column", "cannot join using column"]) {
        let columns: Vec<_> = mentioned(sql).map(column_names).collect();
        format!("{message}. {}", if columns.is_empty() { table_names() } else { columns.join(". ") })
    } else {
        message
    }
}

fn table_names() -> String {
    format!("The tables are {}", Vec::from_iter(crate::tables().iter().map(|table| table.name)).join(", "))
}

fn column_names(table: &Table) -> String {
    let names: Vec<_> = table.columns.iter().map(|column| column.name).collect();
    format!("The columns of {} are {}", table.name, names.join(", "))
}

fn mentioned(sql: &str) -> impl Iterator<Item = &'static Table> {
    let words = || sql.split(|character: char| !character.is_alphanumeric() && character != '_');
    crate::tables().iter().filter(move |table| words().any(|word| word.eq_ignore_ascii_case(table.name)))
}
