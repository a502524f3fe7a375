//! CSV as rocprofv3 writes it, or as a spreadsheet saved it again.

use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder};

use crate::{ImportError, Result, limits, number};

/// Where the table is in the start of a file. A title or Excel's `sep=;` may stand above it.
pub struct Header {
    offset: usize,
    line: u64,
    delimiter: u8,
    /// In lower case.
    names: Vec<String>,
}

impl Header {
    /// The first line of which `is_header` approves.
    pub fn find(text: &[u8], is_header: impl Fn(&Self) -> bool) -> Option<Self> {
        const LINES_SEARCHED: usize = 10;
        let (mut offset, mut line) = (0, 1);
        text.split_inclusive(|byte| b"\r\n".contains(byte)).take(2 * LINES_SEARCHED).find_map(|text| {
            let delimiter = b"|\t;,".iter().copied().max_by_key(|&byte| memchr::memchr_iter(byte, text).count())?;
            let name = |name| String::from_utf8_lossy(name).trim().trim_matches(['"', '\'']).trim().to_lowercase();
            let header =
                Self { offset, line, delimiter, names: text.split(|&byte| byte == delimiter).map(name).collect() };
            (offset, line) = (offset + text.len(), line + u64::from(text.ends_with(b"\n")));
            Some(header).filter(&is_header)
        })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|found| found.eq_ignore_ascii_case(name))
    }

    pub fn has(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.column(name).is_some())
    }
}

/// Bounds a row, and tells whether the file's last one was ended.
struct Watched<R> {
    input: R,
    row_bytes: usize,
    last_byte: u8,
    has_ended: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.row_bytes > limits::ITEM_BYTES { 0 } else { self.input.read(buffer)? };
        self.row_bytes += count;
        self.last_byte = buffer[..count].last().copied().unwrap_or(self.last_byte);
        self.has_ended = count == 0;
        Ok(count)
    }
}

pub struct Sheet<'a> {
    header: &'a Header,
    reader: csv::Reader<Watched<&'a mut dyn Read>>,
    row: ByteRecord,
}

impl<'a> Sheet<'a> {
    pub fn new(header: &'a Header, input: &'a mut dyn Read) -> Result<Self> {
        io::copy(&mut input.take(header.offset as u64), &mut io::sink())?;
        let input = Watched { input, row_bytes: 0, last_byte: 0, has_ended: false };
        let reader = ReaderBuilder::new().delimiter(header.delimiter).flexible(true).from_reader(input);
        Ok(Self { header, reader, row: ByteRecord::new() })
    }

    /// Moves to the next row that holds anything.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            let at = self.reader.position().byte();
            let has_row = self.reader.read_byte_record(&mut self.row).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?;
            if std::mem::take(&mut self.reader.get_mut().row_bytes) > limits::ITEM_BYTES {
                return Err(ImportError::TooLong { at });
            }
            if !has_row || !self.row.as_slice().trim_ascii().is_empty() {
                return Ok(has_row);
            }
        }
    }

    pub fn line(&self) -> u64 {
        self.header.line + self.row.position().map_or(0, |position| position.line() - 1)
    }

    /// Whether the file ends in this row, with no line break.
    pub fn is_unended(&self) -> bool {
        let input = self.reader.get_ref();
        input.has_ended && !b"\r\n".contains(&input.last_byte)
    }

    pub fn is_short(&self) -> bool {
        self.row.len() < self.header.names.len()
    }

    /// Empty if there is no such column.
    pub fn text(&self, column: Option<usize>) -> &[u8] {
        column.and_then(|column| self.row.get(column)).unwrap_or_default().trim_ascii()
    }

    /// Fails if a spreadsheet has rounded it.
    pub fn integer(&self, column: Option<usize>) -> Result<Option<u64>> {
        whole(self.text(column)).ok_or_else(|| ImportError::Rounded {
            line: self.line(),
            column: column.map(|column| self.header.names[column].clone()).unwrap_or_default(),
            found: format!("{:.40}", String::from_utf8_lossy(self.text(column))),
        })
    }
}

/// The outer `None` is for a number with an exponent that stands for digits which are gone. All of rocprofv3's
/// numbers are whole, so a point or comma before three digits parts thousands.
fn whole(cell: &[u8]) -> Option<Option<u64>> {
    let exact = |text: &[u8]| number::integer(text).and_then(|value| value.try_into().ok());
    if cell.iter().all(u8::is_ascii_digit) {
        return Some(exact(cell));
    }
    let text = String::from_utf8_lossy(cell);
    // `="12"` and `'12` are how people keep a spreadsheet from rounding.
    let text = text.trim_matches(|c: char| c.is_whitespace() || "=\"'+\u{fffd}".contains(c));
    if let Some((digits, _)) = text.split_once(['e', 'E']).filter(|_| !text.starts_with("0x")) {
        let Some(value) = exact(text.replace(',', ".").as_bytes()) else { return Some(None) };
        let given = digits.bytes().filter(u8::is_ascii_digit).count();
        return (given >= value.to_string().len()).then_some(Some(value));
    }
    let mut groups: Vec<_> = text.split([',', '.', ' ', '\'', '_', '\u{a0}', '\u{202f}', '’', '\u{fffd}']).collect();
    let mark = |group: usize| text.chars().filter(|c| !c.is_ascii_digit()).nth(group - 1);
    let last = groups.len() - 1;
    let is_fraction =
        last > 0 && (groups[last].len() != 3 || (last == 1 && groups[0].len() > 3) || mark(last) != mark(1));
    if is_fraction && groups.pop().is_some_and(|fraction| fraction.bytes().any(|digit| digit != b'0')) {
        return Some(None);
    }
    // India groups by two after the first three.
    let is_grouped = groups[1..].iter().all(|group| (2..=3).contains(&group.len()));
    Some(exact(groups.concat().as_bytes()).filter(|_| is_grouped))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_exact_however_it_is_written() {
        let spellings = [
            "8819330200067564",
            "8,819,330,200,067,564",
            "8.819.330.200.067.564,00",
            "8,819,330,200,067,564.000",
            "8\u{a0}819\u{a0}330\u{a0}200\u{a0}067\u{a0}564",
            "8819330200067564.000",
            "8819330200067564,0",
            "8,819330200067564E+15",
            "=\"8819330200067564\"",
        ];
        spellings.iter().for_each(|text| assert_eq!(whole(text.as_bytes()), Some(Some(8819330200067564)), "{text}"));
        assert_eq!(whole(b"1.024"), Some(Some(1024)));
        ["8.81933E+15", "8,82E+15", "8.81933020006756e15"]
            .iter()
            .for_each(|text| assert_eq!(whole(text.as_bytes()), None));
        ["", "N/A", "-4", "1.5", "1,2,3", "none"]
            .iter()
            .for_each(|text| assert_eq!(whole(text.as_bytes()), Some(None)));
    }
}
