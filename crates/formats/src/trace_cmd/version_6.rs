//! Version 6: the header's parts one after the other, then each buffer's list of CPUs and their pages.

use std::fs::File;
use std::io::{BufReader, Read};

use super::bytes::{Bytes, Parsed};
use super::header::{BUFFER, Extent, Header, MAX_EXTENTS, TRACE_CLOCK, chosen_clock};
use crate::{At, ImportError};

/// The list is read once for each buffer, and a real one has some 70 bytes.
const MAX_CLOCK_LIST: u64 = 4096;

pub fn read(header: &mut Header, file: &File, rest: At) -> Parsed<()> {
    let bytes = &mut Bytes { input: BufReader::new(rest), order: header.order };
    header.read_page_layout(bytes)?;
    header.read_system("ftrace", bytes)?;
    header.read_systems(bytes)?;
    // The kernel's symbols, and the formats of its `trace_printk`s.
    for _ in 0..2 {
        let size = bytes.number(4)?;
        bytes.skip(size)?;
    }
    header.read_thread_names(bytes)?;
    let cpus = bytes.number(4)?;
    if cpus > MAX_EXTENTS as u64 {
        return Err(ImportError::Damaged(format!("it lists {cpus} CPUs")));
    }

    let (mut instances, mut has_clock) = (Vec::new(), false);
    let mut word = bytes.name()?;
    while word == "options  " {
        while let id @ 1.. = bytes.number(2)? {
            let size = bytes.number(4)?;
            let data = bytes.bytes(size)?;
            has_clock |= id == TRACE_CLOCK;
            instances.extend(header.order.read(&data, 0, 8).filter(|_| id == BUFFER && instances.len() < MAX_EXTENTS));
            header.read_option(id, &data);
        }
        word = bytes.name()?;
    }
    match word.as_str() {
        "flyrecord" => read_buffer(header, bytes, 0, cpus, has_clock)?,
        "latency  " => return Err(ImportError::Latency),
        _ => return Err(ImportError::Damaged("the word flyrecord is missing".into())),
    }
    for (offset, buffer) in instances.into_iter().zip(1..) {
        let bytes = &mut Bytes { input: BufReader::new(At::new(file, offset)), order: header.order };
        match bytes.expect("flyrecord").and_then(|()| read_buffer(header, bytes, buffer, cpus, has_clock)) {
            // Its list comes after the pages of the buffer before it.
            Err(ImportError::CutInHeader) => header.is_cut = true,
            other => other?,
        }
    }
    Ok(())
}

fn read_buffer(
    header: &mut Header,
    bytes: &mut Bytes<impl Read>,
    buffer: usize,
    cpus: u64,
    has_clock: bool,
) -> Parsed<()> {
    let known = header.extents.len();
    for _ in 0..cpus {
        let (offset, size) = (bytes.number(8)?, bytes.number(8)?);
        header.add_extent(Extent { buffer, offset, size, page_size: header.page_size, compression: None })?;
    }
    if has_clock && header.extents.len() > known {
        // Some releases wrote the option and not the text, and trace-cmd itself then goes on.
        let list = &mut Bytes { input: bytes.input.by_ref().take(MAX_CLOCK_LIST), order: header.order };
        header.clocks.extend(list.text().ok().as_deref().and_then(chosen_clock));
    }
    Ok(())
}
