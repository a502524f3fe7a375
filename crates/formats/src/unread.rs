//! Names the files that look like traces but are not read, and says what to give instead.

use memchr::memmem;

use crate::ImportError;

const READ_AS_JSON: &str = "gpuscope reads JSON from PyTorch's profiler, Chrome's tracing and rocprofv3";
const TAR_MAGIC_AT: usize = 257;
/// Names and contents of the first members of Excel's and OpenDocument's files.
const WORKBOOK_MARKS: [&[u8]; 3] = [b"[Content_Types].xml", b"xl/workbook.xml", b"opendocument.spreadsheet"];

/// A JSON object without events. `keys` are its first.
pub fn json(keys: &[String]) -> ImportError {
    let has = |wanted: &[&str]| wanted.iter().all(|wanted| keys.iter().any(|key| key == wanted));
    let what = if has(&["schema", "nodes"]) {
        "a PyTorch execution trace, which has no times; give the file that export_chrome_trace wrote".into()
    } else if has(&["schema", "complete"]) {
        "a report of gpuscope's; give the recording or trace that it was made from".into()
    } else if has(&["nodes", "startTime"]) || has(&["shared", "profiles"]) || has(&["meta", "threads"]) {
        format!("a CPU profile; {READ_AS_JSON}")
    } else if has(&["ph"]) {
        "a list of trace events without the array around them; put a [ before the first".into()
    } else if has(&["type", "id", "value"]) || has(&["data"]) && keys.len() == 1 {
        "JSON that may be Nsight Systems'; give its other export instead: nsys export --type sqlite FILE.nsys-rep"
            .into()
    } else {
        let keys: Vec<_> = keys.iter().map(|key| format!("\"{key:.40}\"")).collect();
        format!("JSON with no list of \"traceEvents\" (its keys: {}); {READ_AS_JSON}", keys.join(", "))
    };
    ImportError::Unread(what)
}

pub fn json_array() -> ImportError {
    ImportError::Unread(format!("JSON whose list holds no trace events, which have a \"ph\"; {READ_AS_JSON}"))
}

pub fn rewritten_export() -> ImportError {
    let what = "an export of gpuscope's that was rewritten, and no longer begins with the key \"gpuscope\"; give the \
                file as it was exported, or put that key first again";
    ImportError::Unread(what.into())
}

/// A database with these tables.
pub fn database(tables: &[&str]) -> ImportError {
    const NAMED: usize = 8;
    let what = if tables.iter().any(|name| name.starts_with("rocpd_kernel_dispatch")) {
        "rocprofv3's database, which gpuscope does not read; convert it with: rocpd convert -i FILE -f csv -d FOLDER, \
         and give that folder"
            .into()
    } else if tables.contains(&"StringTable") {
        "a database of nvprof's, which gpuscope does not read; profile with Nsight Systems instead".into()
    } else {
        let tables: Vec<_> = tables.iter().take(NAMED).map(|name| format!("\"{name:.40}\"")).collect();
        let tables = if tables.is_empty() { "none".into() } else { tables.join(", ") };
        format!("an SQLite database, but not of Nsight Systems or RPD (its tables: {tables})")
    };
    ImportError::Unread(what)
}

/// Formats that need another tool first.
pub fn closed(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"NVIDIA Tegra Profiler Report") {
        Some(
            "a report in Nsight Systems' own format; export it with: nsys export --type sqlite FILE, and give the \
             .sqlite file",
        )
    } else if start.starts_with(b"NVR\0") {
        Some("a report of Nsight Compute, which has no timeline; gpuscope reads the SQLite export of Nsight Systems")
    } else if start.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(b"ustar")) {
        Some("a tar archive; unpack it, and give the trace or the job's folder")
    } else if start.starts_with(b"BZh") {
        Some("compressed with bzip2; unpack it first")
    } else if start.starts_with(b"PK\x03\x04") && WORKBOOK_MARKS.iter().any(|mark| memmem::find(start, mark).is_some())
    {
        Some("a spreadsheet's workbook or another office file; give the CSV file that rocprofv3 wrote")
    } else {
        None
    }
}
