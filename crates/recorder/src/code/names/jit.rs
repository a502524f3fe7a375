//! `/tmp/perf-PID.map`, in which a runtime names the code that it generates.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Take};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use super::symbols::readable;
use crate::code::elf::open_plain;

const MAX_BYTES: u64 = 64 << 20;
/// A file's times come from a coarse clock.
const SLACK: Duration = Duration::from_millis(20);

pub struct PerfMap {
    pid: u32,
    since: Option<SystemTime>,
    /// The process's user, if it was still there to be asked.
    user: Option<u32>,
    reader: Option<BufReader<Take<File>>>,
    /// What has been written of the last line.
    line: Vec<u8>,
    /// By their start, with their size.
    functions: BTreeMap<u64, (u64, String)>,
}

impl PerfMap {
    pub fn new(pid: u32, since: Option<SystemTime>) -> Self {
        let user = fs::metadata(format!("/proc/{pid}")).ok().map(|folder| folder.uid());
        Self { pid, since, user, reader: None, line: Vec::new(), functions: BTreeMap::new() }
    }

    pub fn find(&mut self, address: u64) -> Option<String> {
        self.catch_up();
        let (start, (size, name)) = self.functions.range(..=address).next_back()?;
        (address - start < *size).then(|| if name.starts_with('_') { readable(name) } else { name.clone() })
    }

    fn catch_up(&mut self) -> Option<()> {
        let reader = self.reader.take().or_else(|| self.open())?;
        let reader = self.reader.insert(reader);
        while reader.read_until(b'\n', &mut self.line).is_ok() && self.line.ends_with(b"\n") {
            self.functions.extend(parse(&String::from_utf8_lossy(&self.line)));
            self.line.clear();
        }
        Some(())
    }

    /// Anyone can write to `/tmp`, and an earlier process with this pid may have.
    fn open(&self) -> Option<BufReader<Take<File>>> {
        let pid = self.pid;
        let paths = [format!("/proc/{pid}/root/tmp/perf-{pid}.map"), format!("/tmp/perf-{pid}.map")];
        let file = paths.iter().find_map(|path| open_plain(path.as_ref()))?;
        let status = file.metadata().ok()?;
        let is_fresh = self.since.is_none_or(|since| status.modified().is_ok_and(|time| time + SLACK >= since));
        let is_trusted = [self.user, Some(rustix::process::getuid().as_raw())].contains(&Some(status.uid()));
        (is_fresh && is_trusted).then(|| BufReader::new(file.take(MAX_BYTES)))
    }
}

fn parse(line: &str) -> Option<(u64, (u64, String))> {
    let mut fields = line.trim_end().splitn(3, ' ');
    let mut number = || u64::from_str_radix(fields.next()?.trim_start_matches("0x"), 16).ok();
    Some((number()?, (number()?, fields.next()?.into())))
}
