//! How fast `--hash-transfers` hashes, by the time that it adds to a program's uploads.

use anyhow::{Result, ensure};

use super::rig::{Rig, ns_each, output};
use super::{Row, Target, median};

/// One fits the processor's caches, and the other does not.
const SIZES: [(&str, u64); 2] = [("1 MiB", 1 << 20), ("256 MiB", 256 << 20)];
const BYTES_PER_RUN: u64 = 4 << 30;
const SAME_HASH: &str = "SELECT count(hash) FROM work GROUP BY hash ORDER BY 1 DESC LIMIT 1";

pub fn measure(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    for (size, bytes) in SIZES {
        let count = (BYTES_PER_RUN / bytes).to_string();
        let time = |options: &[&str]| {
            let mut record = rig.command(&rig.gpuscope);
            record.args(["record", "--force", "-o", "run.scope"]).args(options);
            ns_each(record.args(["./workload", &format!("uploads:{bytes}"), &count]))
        };
        let (mut plain, mut hashed) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            plain.push(time(&[])?);
            hashed.push(time(&["--hash-transfers"])?);
            let found = output(rig.command(&rig.gpuscope).args(["query", "run.scope", "--csv", "--sql", SAME_HASH]))?;
            ensure!(found.lines().last() == Some(&count), "{count} uploads should have one hash: {found}");
        }
        let added_ns = median(hashed) - median(plain);
        row(&format!("Hashing uploads of {size}, GB/s"), bytes as f64 / added_ns, Target::AtLeast(5.0), None);
    }
    Ok(())
}
