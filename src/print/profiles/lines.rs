//! A kernel's source, with figures beside each line.

use std::io::{self, Write};

use gpuscope_analysis::kernel_profiles::{Code, KernelProfile, Line};
use gpuscope_analysis::stacks::file_name;
use unicode_width::UnicodeWidthStr;

use super::{counted, efficiency, moved};
use crate::print::table::{Table, shorten_end};
use crate::print::units::{percent, plural};
use crate::print::{Escaped, columns};

/// A listing shows this many lines without code before and after each line that has some.
const CONTEXT: u32 = 3;
const NARROWEST_SOURCE: usize = 30;
/// Generated source may have all its code on one line.
const WIDEST_SOURCE: usize = 200;

struct Row<'a> {
    place: String,
    count: Option<u64>,
    code: Option<&'a Code>,
    text: &'a str,
}

/// Files that share a name are numbered.
pub fn place(profile: &KernelProfile, line: Option<&Line>) -> String {
    let Some(line) = line else { return "(no line)".into() };
    let name = file_name(&line.file);
    match profile.files.iter().filter(|file| file_name(&file.name) == name).count() {
        1 => format!("{name}:{}", line.line),
        _ => format!("{name}[{}]:{}", line.file_index, line.line),
    }
}

pub fn hot(out: &mut impl Write, profile: &KernelProfile, most: usize, is_fitted: bool) -> io::Result<()> {
    let all = profile.hot_code();
    let rows = all.iter().take(most).map(|&(line, code)| Row {
        place: place(profile, line),
        count: line.and_then(|line| line.count),
        code: Some(code),
        text: line.and_then(|line| line.text.as_deref()).unwrap_or_default().trim(),
    });
    let title = if all.len() > most { format!("HOT LINE (top {most} of {})", all.len()) } else { "HOT LINE".into() };
    write(out, profile, &title, rows.collect(), is_fitted)?;
    if profile.lines.is_empty() && profile.unplaced.is_some() {
        writeln!(out, "The kernel came without line numbers; compile it with -g to get them.")?;
    }
    Ok(())
}

/// A table for each file, in the order of its text.
pub fn listing(out: &mut impl Write, profile: &KernelProfile) -> io::Result<()> {
    for lines in profile.lines.chunk_by(|a, b| a.file_index == b.file_index) {
        let file = &profile.files[lines[0].file_index];
        let texts = Vec::from_iter(file.text.iter().flat_map(|text| text.lines()));
        let plain = |number: u32| {
            let text = texts.get(number as usize - 1)?;
            Some(Row { place: number.to_string(), count: None, code: None, text })
        };
        let (mut rows, mut next) = (Vec::new(), 1);
        for (at, line) in lines.iter().enumerate() {
            let first = line.line.saturating_sub(CONTEXT).max(next);
            if first > next && at > 0 {
                let place = format!("({})", plural((first - next).into(), "line"));
                rows.push(Row { place, count: None, code: None, text: "" });
            }
            let following = lines.get(at + 1).map_or(u32::MAX, |following| following.line);
            next = line.line.saturating_add(CONTEXT + 1).min(following);
            rows.extend((first..line.line).filter_map(plain));
            let text = line.text.as_deref().unwrap_or_default();
            rows.push(Row { place: line.line.to_string(), count: line.count, code: Some(&line.code), text });
            rows.extend((line.line..next).skip(1).filter_map(plain));
        }
        writeln!(out, "\n{}", Escaped(&file.name))?;
        let mut table = Vec::new();
        write(&mut table, profile, "LINE", rows, false)?;
        out.write_all(table.trim_ascii_start())?;
    }
    Ok(())
}

fn write(
    out: &mut impl Write,
    profile: &KernelProfile,
    title: &str,
    rows: Vec<Row>,
    is_fitted: bool,
) -> io::Result<()> {
    let positive = |number: Option<u64>| number.filter(|&number| number > 0);
    let operations = |row: &Row| positive(row.code?.figures.operations);
    let cycles = |row: &Row| row.code?.sites.regions.iter().map(|region| region.cycles).max();
    type Cell<'a> = &'a dyn Fn(&Row) -> Option<String>;
    let all: [(&str, Cell); 6] = [
        ("COUNT", &|row| row.count.map(|count| counted(profile, "counts", Some(count)))),
        ("OPERATIONS", &|row| operations(row).map(|count| counted(profile, "counts", Some(count)))),
        ("SHARE", &|row| percent(operations(row)?, profile.totals.operations?)),
        ("LANES", &|row| efficiency(profile, row.code?.figures.active_lanes, row.code?.figures.issued_lanes)),
        ("MEMORY", &|row| positive(row.code?.figures.memory_bytes).map(|bytes| moved(profile, Some(bytes)))),
        ("CYCLES", &|row| percent(cycles(row)?, profile.cycles?)),
    ];
    let mut headings = Vec::new();
    let mut cells = Vec::from_iter(rows.iter().map(|row| vec![row.place.clone()]));
    let mut used = rows.iter().map(|row| row.place.width()).fold(title.width(), usize::max);
    for (heading, cell) in all {
        let column = Vec::from_iter(rows.iter().map(|row| cell(row).unwrap_or_default()));
        // A column that is empty throughout is of a tool that did not run.
        let Some(width) = column.iter().map(String::len).max().filter(|&width| width > 0) else { continue };
        let width = width.max(heading.len());
        headings.push(format!("{heading:>width$}"));
        cells.iter_mut().zip(column).for_each(|(row, cell)| row.push(format!("{cell:>width$}")));
        used += width + 2;
    }
    if rows.iter().any(|row| !row.text.is_empty()) {
        let room = if is_fitted { columns().saturating_sub(used + 2).max(NARROWEST_SOURCE) } else { WIDEST_SOURCE };
        let shown = |text: &str| shorten_end(&Escaped(&text.trim_end().replace('\t', "    ")).to_string(), room);
        headings.push("SOURCE".into());
        cells.iter_mut().zip(&rows).for_each(|(cells, row)| cells.push(shown(row.text)));
    }
    let headings = Vec::from_iter(headings.iter().map(String::as_str));
    Table { title, headings: &headings, text_columns: usize::MAX, rows: cells }.write(out, None)
}
