//! apitrace's files as INPUT and as an export, with apitrace itself as the reference.

mod corpus;
mod damage;
mod made;
mod own;
mod reading;

use crate::support::{FILE, Ran, Sandbox};

/// The name says nothing of the format.
fn holding(bytes: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, bytes);
    sandbox
}

fn dump(sandbox: &Sandbox, file: &str, options: &[&str]) -> Ran {
    sandbox.gpuscope(&[&["dump", "--style", "apitrace", file], options].concat())
}

fn their_dump(sandbox: &Sandbox, file: &str) -> String {
    sandbox.run(&["apitrace", "dump", "--verbose", file]).succeeded()
}

/// Into `out.trace`.
fn export(sandbox: &Sandbox, file: &str, options: &[&str]) -> Ran {
    sandbox.gpuscope(&[&["export", file, "--format", "apitrace", "--force", "-o", "out.trace"], options].concat())
}
