//! Lists the page's files, so that the binary carries them all and reads none from disk.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=page");
    let mut names =
        Vec::from_iter(fs::read_dir("page")?.flatten().filter_map(|entry| entry.file_name().into_string().ok()));
    names.retain(|name| [".html", ".css", ".js", ".svg"].iter().any(|ending| name.ends_with(ending)));
    names.sort();
    let entry = |name| format!(r#"("{name}", include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/page/{name}"))),"#);
    let folder = env::var_os("OUT_DIR").expect("cargo should set OUT_DIR");
    fs::write(Path::new(&folder).join("files.rs"), format!("&[{}]", String::from_iter(names.iter().map(entry))))
}
