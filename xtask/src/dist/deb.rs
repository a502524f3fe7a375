//! The Debian package, which is built without dpkg so that any Linux can make a release.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::{Compression, write::GzEncoder};

use super::tree::Tree;
use super::{DOCUMENTS, GLIBC, VERSION};

/// Takes the files as they would be under `/usr/local`.
pub fn package(root: &Path, files: Tree, architecture: &str) -> Result<Vec<u8>> {
    let data = debian_layout(root, files)?.under("usr");
    let kib: usize = data.0.values().map(|file| file.content.len().div_ceil(1024)).sum();
    let read = |name| fs::read_to_string(root.join("packaging/debian").join(name));
    let mut control = Tree::default();
    // In Debian's order, only a tilde puts a pre-release before its release.
    let fields = read("control")?.replace("@VERSION@", &VERSION.replacen('-', "~", 1)).replace("@GLIBC@", GLIBC);
    control.add("control", fields.replace("@ARCHITECTURE@", architecture).replace("@KIB@", &kib.to_string()));
    for script in ["postinst", "prerm", "postrm"] {
        control.add_program(script, read(script)?);
    }

    // An `ar` archive. Every dpkg reads gzip.
    let mut package = b"!<arch>\n".to_vec();
    for (name, content) in [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar.gz", control.archive(".")?),
        ("data.tar.gz", data.archive(".")?),
    ] {
        writeln!(package, "{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`", 0, 100644, content.len())?;
        package.extend(content);
        package.resize(package.len().next_multiple_of(2), b'\n');
    }
    Ok(package)
}

fn debian_layout(root: &Path, files: Tree) -> Result<Tree> {
    let mut tree = Tree::default();
    for (path, file) in files.0 {
        if path.starts_with("share/man/") {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
            gzip.write_all(&file.content)?;
            tree.add(&format!("{path}.gz"), gzip.finish()?);
        } else {
            tree.0.insert(path.replace("zsh/site-functions", "zsh/vendor-completions"), file);
        }
    }
    tree.copy(&root.join("packaging/debian/copyright"), &format!("{DOCUMENTS}/copyright"))?;

    // Its first line tells how to install it by hand.
    let unit = fs::read_to_string(root.join("packaging/gpuscope.service"))?;
    let unit = unit[unit.find("[Unit]").unwrap_or(0)..].replace("=/usr/local/bin/", "=/usr/bin/");
    ensure!(unit.contains("\nExecStart=/usr/bin/gpuscope "), "gpuscope.service should start /usr/local/bin/gpuscope");
    tree.add("lib/systemd/system/gpuscope.service", unit);
    Ok(tree)
}
