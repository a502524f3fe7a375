//! Read-only SQL: SQLite, with a virtual table over the blocks for each table.

mod lookup;
mod math;
mod mistakes;
mod percentile;
mod plan;
mod vtab;

use std::collections::HashSet;
use std::io;

use gpuscope_analysis::Selection;
use gpuscope_trace::Reader;
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
pub use rusqlite::types::ValueRef as Value;

use crate::source::Source;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What is wrong with the statement, and what there is instead.
    #[error("{0}")]
    Sql(String),
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// Takes a result as it is made.
pub trait Sink {
    /// Comes first, once the statement is known to start. No two names are equal.
    fn columns(&mut self, names: Vec<String>) -> io::Result<()>;

    fn row(&mut self, values: &[Value]) -> io::Result<()>;
}

pub struct Database(Connection);

impl Database {
    /// SQLite's tables cannot borrow, so the recording must last as long as the program.
    pub fn new(reader: &'static Reader, selection: &'static Selection) -> Result<Self, Error> {
        let source = Box::leak(Box::new(Source::new(reader, selection)));
        connect(source).map(Self).map_err(|error| Error::Sql(format!("cannot start SQLite: {error}")))
    }

    pub fn run(&self, sql: &str, sink: &mut dyn Sink) -> Result<(), Error> {
        let mistake = |error| Error::Sql(mistakes::explain(&error, sql));
        let mut statement = self.0.prepare(sql).map_err(mistake)?;
        // The authoriser is not asked about VACUUM or REINDEX until they run, if at all.
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(Error::Sql(mistakes::READ_ONLY.into()));
        }
        if statement.parameter_count() > 0 {
            return Err(Error::Sql("the statement has a parameter; write its value in its place".into()));
        }
        let names = distinct(statement.column_names());
        let count = names.len();
        let mut rows = statement.raw_query();
        let mut next = rows.next().map_err(mistake)?;
        sink.columns(names)?;
        while let Some(row) = next {
            let values: Result<Vec<_>, _> = (0..count).map(|column| row.get_ref(column)).collect();
            sink.row(&values.map_err(mistake)?)?;
            next = rows.next().map_err(mistake)?;
        }
        Ok(())
    }
}

fn connect(source: &'static Source<'static>) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    for table in crate::tables() {
        vtab::register(&connection, table, source)?;
    }
    math::register(&connection)?;
    percentile::register(&connection)?;
    // Otherwise a misspelt "column" is quietly taken for text.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.authorizer(Some(authorise))?;
    Ok(connection)
}

fn authorise(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive | AuthAction::Function { .. } => {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }
}

/// A JSON object would keep only one of two equal keys. The suffix is the one that SQLite gives in a subquery.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let free = |name: &str| {
        let mut choices = [name.to_string()].into_iter().chain((1..).map(|number| format!("{name}:{number}")));
        choices.find(|choice| taken.insert(choice.clone()))
    };
    names.filter_map(free).collect()
}
