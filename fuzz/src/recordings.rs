//! The reader of recordings, and the importers that feed it.

use std::fs::File;
use std::io::Write;

use gpuscope_formats::ImportError;
use gpuscope_trace::*;
use rusqlite::types::Value as Cell;
use tempfile::NamedTempFile;

const FILE_HEADER: usize = 24;
const BLOCK_HEADER: usize = 84;
const SYNC: &[u8] = b"\xb1\x0c\x6b\x5c\x09\xe7\xd3\xa5";

/// A recording, whose checksums are made right. Its columns are best stored, not compressed.
pub fn scope(input: &[u8]) -> bool {
    let file = saved(&sealed(input.into()));
    let Ok(reader) = Reader::open(file.path()) else { return false };
    read_all(&reader);
    let member = |name: &str| Member { name: name.into(), file: Ok(Reader::open(file.path()).unwrap()) };
    read_all(&Reader::join(vec![member("one"), member("other")]));
    reader.integrity().lost_blocks < reader.blocks().len() as u64
}

/// Another tool's trace.
pub fn import(input: &[u8]) -> bool {
    check_import(gpuscope_formats::import(saved(input).path()))
}

/// The [files](crate::files) of a folder that rocprofv3 wrote.
pub fn folder(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in crate::files(input) {
        _ = std::fs::write(folder.path().join(name.replace('/', "")), content);
    }
    check_import(gpuscope_formats::import_folder(folder.path()))
}

/// Tables, each a [file](crate::files) with a line of column names and then its rows, apart by `|`.
pub fn database(input: &[u8]) -> bool {
    let file = saved(b"");
    let database = rusqlite::Connection::open(file.path()).unwrap();
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN").unwrap();
    for (table, text) in crate::files(input) {
        _ = add_table(&database, table, &String::from_utf8_lossy(text));
    }
    database.execute_batch("COMMIT").unwrap();
    check_import(gpuscope_formats::import(file.path()))
}

fn add_table(database: &rusqlite::Connection, table: &str, text: &str) -> rusqlite::Result<()> {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let cell = |text: &str| match (text.parse(), text.parse()) {
        (Ok(integer), _) => Cell::Integer(integer),
        (_, Ok(real)) => Cell::Real(real),
        _ if text.is_empty() => Cell::Null,
        _ => Cell::Text(text.into()),
    };
    let (table, mut lines) = (quoted(table), text.lines());
    let columns = Vec::from_iter(lines.next().unwrap_or_default().split('|').map(quoted));
    database.execute(&format!("CREATE TABLE {table} ({})", columns.join(",")), [])?;
    let mut insert =
        database.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns.len()].join(",")))?;
    lines.try_for_each(|line| {
        let cells = line.split('|').chain(std::iter::repeat("")).take(columns.len());
        insert.execute(rusqlite::params_from_iter(cells.map(cell))).map(drop)
    })
}

fn check_import(imported: Result<Option<File>, ImportError>) -> bool {
    match imported {
        Ok(converted) => converted.map(check_conversion).is_some(),
        Err(error) => {
            assert!(!matches!(error, ImportError::Temporary(_)), "{error}");
            false
        }
    }
}

/// Whatever an importer was given, what it writes keeps to the format.
fn check_conversion(converted: File) {
    let reader = Reader::from_file(converted).unwrap();
    assert!(read_all(&reader), "a value breaks the format's rules");
    assert_eq!(Integrity { cut_short: false, ..reader.integrity() }, Integrity::default());
}

fn saved(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// Says whether every value could be decoded.
fn read_all(reader: &Reader) -> bool {
    fn rows<T: Event>(reader: &Reader) -> Vec<T> {
        reader.blocks_of::<T>().flat_map(|block| reader.rows(block)).collect()
    }
    fn pass<T: Event>(reader: &Reader) {
        reader.blocks_of::<T>().for_each(|block| _ = reader.visit(block, |_: &T| {}));
    }
    let others = [pass::<Allocation>, pass::<Frame>, pass::<Counter>, pass::<Sample>, pass::<KernelLine>];
    others.into_iter().chain([pass::<Stall>, pass::<ClockSnapshot>]).for_each(|pass| pass(reader));
    let mut blobs = Blobs::new(reader);
    for blob in rows::<Blob>(reader).iter().take(8) {
        _ = (blobs.length(blob.id), blobs.get(blob.id));
    }
    let attributes = (rows::<Work>(reader).into_iter().map(|row| row.attributes))
        .chain(rows::<Range>(reader).into_iter().map(|row| row.attributes))
        .chain(rows::<Mark>(reader).into_iter().map(|row| row.attributes))
        .chain(reader.definitions().devices.values().map(|row| row.attributes.clone()));
    let mut bad = attributes.flatten().filter(|attributes| attributes.decode().is_none()).count();
    for (calls, arguments) in reader.blocks_of::<Call>().map(|block| reader.calls_with_arguments(block)) {
        bad += (0..calls.len()).filter(|&row| arguments.get(row).is_none()).count();
    }
    bad == 0
}

fn sealed(mut file: Vec<u8>) -> Vec<u8> {
    let next_block = |file: &[u8], from: usize| {
        Some(from + file.get(from..)?.windows(BLOCK_HEADER).position(|header| header.starts_with(SYNC))?)
    };
    let seal = |header: &mut [u8]| {
        let (fields, checksum) = header.split_last_chunk_mut().unwrap();
        *checksum = crc32fast::hash(fields).to_le_bytes();
    };
    file.get_mut(..FILE_HEADER).map(seal);
    let mut from = 0;
    while let Some(at) = next_block(&file, from) {
        let bytes = u32::from_le_bytes(*file[at + 72..].first_chunk().unwrap()) as usize;
        from = at + BLOCK_HEADER;
        if let Some(payload) = file[from..].get_mut(..bytes) {
            // The index holds headers too.
            let mut inner = 0;
            while let Some(at) = next_block(payload, inner) {
                inner = at + BLOCK_HEADER;
                seal(&mut payload[at..inner]);
            }
            let checksum = crc32fast::hash(payload);
            file[at + 76..at + 80].copy_from_slice(&checksum.to_le_bytes());
            from += bytes;
        }
        seal(&mut file[at..at + BLOCK_HEADER]);
    }
    file
}
