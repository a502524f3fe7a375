//! Traces that are SQLite databases, told apart by their tables.

mod database;
mod nsight;
mod rpd;

use std::path::Path;

use self::database::Database;
use crate::rows::Rows;
use crate::{Content, Ending, ImportError, Output, Result, unread};

pub fn recognise(start: &[u8]) -> bool {
    start.starts_with(b"SQLite format 3\0")
}

pub fn convert(content: &mut Content, writer: &mut Output) -> Result<Ending> {
    let expected = stated_bytes(&content.start);
    let (mut database, has_log) = content.open_by_name(|path| {
        let found = path.metadata()?.len();
        if found < expected {
            return Err(ImportError::CutDatabase { found, expected });
        }
        Ok((Database::open(path)?, has_log(path)))
    })?;
    let mut rows = Rows::new(writer);
    if has_log {
        let message = "The database has a -wal file beside it, whose rows are not read. Close the program that writes \
                       it, or run: sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'";
        rows.note("unread_log", message.into());
    }
    if nsight::recognise(&database) {
        nsight::convert(&mut database, rows)?;
    } else if rpd::recognise(&database) {
        rpd::convert(&mut database, rows)?;
    } else {
        return Err(unread::database(&database.tables()));
    }
    Ok(Ending::Whole)
}

/// The size that the header gives, or that of the header if it gives none.
fn stated_bytes(start: &[u8]) -> u64 {
    let Some(header) = start.first_chunk::<100>() else { return 100 };
    let number = |at: usize, size| header[at..at + size].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let page_bytes = if number(16, 2) == 1 { 1 << 16 } else { number(16, 2) };
    // The count of pages holds only if the two counters of changes agree.
    if number(24, 4) == number(92, 4) { page_bytes * number(28, 4) } else { 100 }
}

fn has_log(path: &Path) -> bool {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    std::fs::metadata(log).is_ok_and(|log| log.len() > 0)
}
