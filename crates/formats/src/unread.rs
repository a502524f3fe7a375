//! Names the files that look like traces but are not read, and says what to give instead.

use crate::ImportError;

const READ_AS_JSON: &str = "gpuscope reads JSON from PyTorch's profiler, Chrome's tracing and rocprofv3";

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

/// Formats that only their own tools can read.
pub fn closed(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"NVIDIA Tegra Profiler Report") {
        Some(
            "a report in Nsight Systems' own format; export it with: nsys export --type sqlite FILE, and give the \
             .sqlite file",
        )
    } else if start.starts_with(b"NVR\0") {
        Some("a report of Nsight Compute, which has no timeline; gpuscope reads the SQLite export of Nsight Systems")
    } else {
        None
    }
}
