//! Gives any bytes to each of our parsers. A fault is a panic, an overflow, a hang, or memory without bound.
//!
//! Where checksums or another's container would hide a parser from the fuzzer, its target makes those itself.

#![forbid(unsafe_code)]

mod kernels;
mod ktrace;
mod recordings;
mod tree;

use gpuscope_ring::Wire;
use gpuscope_ring::instrument::{Reply, Request};

/// It says whether the parser made something of the input.
pub type Target = fn(&[u8]) -> bool;

/// Each has a folder in `inputs`. The importers share a function, and differ in the inputs that they start from.
pub const TARGETS: &[(&str, Target)] = &[
    ("apitrace", recordings::import),
    ("csv", recordings::import),
    ("folder", recordings::folder),
    ("json", recordings::import),
    ("ktrace", ktrace::decode),
    ("mailbox", |input| is_message::<Request>(input) | is_message::<Reply>(input)),
    ("opencl-c", kernels::opencl_c),
    ("packed", recordings::import),
    ("scope", recordings::scope),
    ("spirv", kernels::spirv),
    ("sqlite", recordings::database),
    ("trace-cmd", recordings::import),
    ("tree", tree::sample),
];

fn is_message<T: Wire>(input: &[u8]) -> bool {
    T::decode(input).inspect(|message| assert_eq!(message.encode().len(), input.len())).is_some()
}

/// The names and contents of several files in one, each after a line `==> NAME <==`, as `tail -v` prints them.
fn files(mut input: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let find = |bytes: &[u8], mark: &[u8]| bytes.windows(mark.len()).position(|found| found == mark);
    std::iter::from_fn(move || {
        let rest = &input[find(input, b"==> ")? + 4..];
        let (name, rest) = rest.split_at(find(rest, b" <==\n")?);
        let content;
        (content, input) = rest[5..].split_at(find(&rest[5..], b"\n==> ").unwrap_or(rest.len() - 5));
        Some((str::from_utf8(name).unwrap_or_default(), content))
    })
}
