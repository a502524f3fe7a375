//! Aligned columns, of which the first is a name that gives way when the screen is narrow.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Escaped;

const GAP: &str = "  ";
const NARROWEST_NAME: usize = 16;

pub struct Table<'a> {
    pub title: &'a str,
    pub headings: &'a [&'a str],
    /// How many columns, the title's included, hold text. The others hold numbers.
    pub text_columns: usize,
    pub rows: Vec<Vec<String>>,
}

impl Table<'_> {
    /// Writes nothing if there are no rows. With a limit on the rows, names are cut to fit too.
    pub fn write(self, out: &mut impl Write, limit: Option<usize>) -> io::Result<()> {
        let shown = self.rows.len().min(limit.unwrap_or(usize::MAX));
        let title = match self.rows.len() {
            0 => return Ok(()),
            all if all == shown => self.title.into(),
            all => format!("{} (top {shown} of {all})", self.title),
        };
        let heading = [title].into_iter().chain(self.headings.iter().map(|&heading| heading.into())).collect();
        let escape = |row: &Vec<String>| row.iter().map(|cell| Escaped(cell).to_string()).collect();
        let lines: Vec<Vec<_>> = [heading].iter().chain(&self.rows[..shown]).map(escape).collect();
        let widest = |column: usize| lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
        let mut widths: Vec<_> = (0..=self.headings.len()).map(widest).collect();
        if limit.is_some() {
            let others: usize = widths[1..].iter().map(|width| width + GAP.len()).sum();
            widths[0] = widths[0].min(super::columns().saturating_sub(others).max(NARROWEST_NAME));
        }
        writeln!(out)?;
        for (index, line) in lines.iter().enumerate() {
            let cells = line.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                let cell = shorten(cell, width);
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if column < self.text_columns { cell + &padding } else { padding + &cell }
            });
            let line = cells.collect::<Vec<_>>().join(GAP);
            writeln!(out, "{}", if index == 0 { super::bold(line.trim_end()) } else { line.trim_end().into() })?;
        }
        Ok(())
    }
}

/// Cuts out the middle, since generated names often differ only at their ends.
pub fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let room = width.saturating_sub(1);
    let (start, end) = (take(text.chars(), room - room / 3), take(text.chars().rev(), room / 3));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

/// For source, which is read from the left.
pub fn shorten_end(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    take(text.chars(), width.saturating_sub(1)).into_iter().chain(['…']).collect()
}

fn take(characters: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
    let fits = |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|rest| room = rest).is_some();
    characters.take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_keeps_its_start() {
        assert_eq!([5, 4, 3].map(|width| shorten_end("a核bc", width)), ["a核bc", "a核…", "a…"]);
    }

    #[test]
    fn columns_line_up_by_what_is_shown() {
        let rows = [["核核", "1"], ["a\n", "1,000"], ["hidden", "0"]].map(|row| row.map(String::from).to_vec());
        let mut out = Vec::new();
        Table { title: "K", headings: &["N"], text_columns: 1, rows: rows.into() }.write(&mut out, Some(2)).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(text.contains("K (top 2 of 3)      N"), "{text}");
        assert!(text.ends_with("\n核核                1\na\\n             1,000\n"), "{text}");
    }

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(shorten("global_bandwidth_v16", 10), "global…v16");
        assert_eq!(shorten("核核核核核核", 8), "核核…核");
    }
}
