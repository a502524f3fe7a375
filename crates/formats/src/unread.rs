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
