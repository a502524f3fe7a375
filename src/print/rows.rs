//! The result of a query, as it is made.

use std::io::{self, BufWriter, IsTerminal, Write};

use gpuscope_tables::sql::{Sink, Value};
use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

use super::units::UNKNOWN;
use super::{Escaped, csv, json, shorten};

/// Columns are as wide as this many rows need, or as many as fit in these bytes. Later rows can only widen them.
const BATCH_ROWS: usize = 1000;
const BATCH_BYTES: usize = 16 << 20;
/// A longer cell pushes its own row aside, and is no reason to pad the others.
const WIDEST: usize = 500;
/// On a terminal, text gives way until it is this narrow.
const NARROWEST: usize = 24;
const GAP: &str = "  ";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Aligned,
    Json,
    Csv,
}

pub struct Rows {
    out: BufWriter<io::Stdout>,
    form: Form,
    names: Vec<String>,
    layout: Vec<Column>,
    /// Not yet written, and escaped.
    batch: Vec<Vec<String>>,
    batch_bytes: usize,
    has_heading: bool,
}

#[derive(Clone, Copy, Default)]
struct Column {
    width: usize,
    has_text: bool,
}

impl Rows {
    pub fn new(form: Form) -> Self {
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
        Self { out, form, names: Vec::new(), layout: Vec::new(), batch: Vec::new(), batch_bytes: 0, has_heading: false }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_batch()?;
        self.out.flush()
    }

    fn write_csv(&mut self, cells: impl Iterator<Item = serde_json::Value>) -> io::Result<()> {
        let line = cells.map(|value| csv::cell(&value)).collect::<Vec<_>>().join(",");
        // Readers skip an empty line.
        writeln!(self.out, "{}", if line.is_empty() { "\"\"" } else { &line })
    }

    fn add_line(&mut self, cells: Vec<String>) {
        for (column, cell) in self.layout.iter_mut().zip(&cells) {
            column.width = column.width.max(cell.width().min(WIDEST));
            self.batch_bytes += cell.len();
        }
        self.batch.push(cells);
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let text_width = io::stdout().is_terminal().then(|| text_width(&self.layout, super::columns())).flatten();
        self.batch_bytes = 0;
        for cells in self.batch.drain(..) {
            let cells = cells.into_iter().zip(&self.layout).map(|(cell, column)| {
                let (cell, width) = match text_width.filter(|_| column.has_text) {
                    Some(width) => (shorten(&cell, width), column.width.min(width)),
                    None => (cell, column.width),
                };
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if column.has_text { cell + &padding } else { padding + &cell }
            });
            let line = cells.collect::<Vec<_>>().join(GAP);
            match std::mem::replace(&mut self.has_heading, true) {
                true => writeln!(self.out, "{}", line.trim_end())?,
                false => writeln!(self.out, "{}", super::bold(line.trim_end()))?,
            }
        }
        Ok(())
    }
}

/// What text must be cut to for a line to fit the screen. It is left whole if it fits, if cutting would not be enough,
/// or if it is all that was asked for.
fn text_width(layout: &[Column], screen: usize) -> Option<usize> {
    let line = |limit: usize| -> usize {
        layout
            .iter()
            .map(|column| GAP.len() + if column.has_text { column.width.min(limit) } else { column.width })
            .sum()
    };
    let fits = |&limit: &usize| line(limit) <= screen + GAP.len();
    (NARROWEST..screen).rev().find(fits).filter(|_| layout.len() > 1 && !fits(&WIDEST))
}

impl Sink for Rows {
    fn columns(&mut self, names: Vec<String>) -> io::Result<()> {
        self.layout = vec![Column::default(); names.len()];
        match self.form {
            Form::Aligned => self.add_line(names.iter().map(|name| Escaped(name).to_string()).collect()),
            Form::Csv => self.write_csv(names.into_iter().map(Into::into))?,
            Form::Json => self.names = names,
        }
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        match self.form {
            Form::Json => json::line(&mut self.out, &Object(&self.names, values)),
            Form::Csv => self.write_csv(values.iter().map(plain)),
            Form::Aligned => {
                for (column, value) in self.layout.iter_mut().zip(values) {
                    column.has_text |= matches!(value, Value::Text(_) | Value::Blob(_));
                }
                let shown = |value| match plain(value) {
                    serde_json::Value::Null => UNKNOWN.into(),
                    serde_json::Value::String(text) => Escaped(&text).to_string(),
                    number => number.to_string(),
                };
                self.add_line(values.iter().map(shown).collect());
                if self.batch.len() > BATCH_ROWS || self.batch_bytes > BATCH_BYTES {
                    self.write_batch()
                } else {
                    Ok(())
                }
            }
        }
    }
}

fn plain(value: &Value) -> serde_json::Value {
    match *value {
        Value::Null => serde_json::Value::Null,
        Value::Integer(number) => number.into(),
        Value::Real(number) => number.into(),
        Value::Text(text) => String::from_utf8_lossy(text).into(),
        Value::Blob(bytes) => gpuscope_analysis::values::Hex(bytes).to_string().into(),
    }
}

struct Object<'a>(&'a [String], &'a [Value<'a>]);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().zip(self.1.iter().map(plain)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_gives_way_and_only_if_that_helps() {
        let layout = [Column { width: 300, has_text: true }, Column { width: 10, has_text: false }];
        assert_eq!([80, 312, 30].map(|screen| text_width(&layout, screen)), [Some(68), None, None]);
        assert_eq!(text_width(&layout[..1], 80), None);
    }
}
