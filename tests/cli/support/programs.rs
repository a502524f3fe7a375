//! Builds the C programs that the tests record.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use super::{CACHE, source};

pub fn program(name: &str) -> &'static str {
    compile(name, name, &["-lOpenCL", "-pthread"])
}

/// Compiles `tests/programs/NAME.c` once a run, and returns the path of the result.
pub fn compile(name: &str, output: &str, flags: &[&str]) -> &'static str {
    compile_with("cc", name, output, flags)
}

pub fn compile_with(compiler: &str, name: &str, output: &str, flags: &[&str]) -> &'static str {
    static BUILT: Mutex<BTreeMap<String, &str>> = Mutex::new(BTreeMap::new());
    BUILT.lock().unwrap_or_else(PoisonError::into_inner).entry(output.into()).or_insert_with(|| {
        // Built aside, since under nextest another process may be running the previous copy.
        let (path, aside) = (format!("{CACHE}/{output}"), format!("{CACHE}/{output}.{}", std::process::id()));
        let mut cc = Command::new(compiler);
        cc.args(["-O1", "-Wall", "-Werror", "-o", &aside]).arg(source(&format!("programs/{name}.c"))).args(flags);
        assert!(cc.status().is_ok_and(|status| status.success()), "{cc:?} failed; scripts/test installs what it needs");
        std::fs::rename(aside, &path).unwrap();
        path.leak()
    })
}
