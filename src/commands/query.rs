use anyhow::{Context, Result, bail};
use gpuscope_analysis::{Filter, Selection};
use gpuscope_tables::sql::{Database, Error};

use crate::input::Files;
use crate::print;
use crate::print::rows::{Form, Rows};

#[derive(clap::Args)]
#[command(after_help = help())]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// One SELECT statement, in SQLite's dialect
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    sql: String,
    /// Print one JSON object a line
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV, with a heading
    #[arg(long)]
    csv: bool,
}

fn help() -> String {
    let names: Vec<_> = gpuscope_tables::tables().iter().map(|table| table.name).collect();
    format!("The tables are {}.\nTo see a table's columns: --sql 'SELECT * FROM work LIMIT 0'", names.join(", "))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let reader = &*Box::leak(Box::new(arguments.files.open()?));
    let selection = Box::leak(Box::new(Selection::new(reader, &Filter::default())?));
    let form = match (arguments.json, arguments.csv) {
        (true, _) => Form::Json,
        (_, true) => Form::Csv,
        _ => Form::Aligned,
    };
    let mut rows = Rows::new(form);
    let result = super::threads()?.install(|| Database::new(reader, selection)?.run(&arguments.sql, &mut rows));
    match (result, rows.finish()) {
        (Err(Error::Sql(message)), _) => bail!(message),
        (Err(Error::Output(error)), _) | (_, Err(error)) => return Err(error).context("cannot write the output"),
        (Ok(()), Ok(())) => {}
    }
    print::warn_of_file(&gpuscope_analysis::notes(reader));
    Ok(())
}
