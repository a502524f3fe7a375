//! The two rewriters, and the reading of the counters that their kernels fill.

use gpuscope_instrument::clc::{self, Macros, Query, Request, Stop, Unit};
use gpuscope_instrument::plan::{HEADER_BYTES, RECORD_HEAD, header};
use gpuscope_instrument::{Device, Kernel, Layout, Options, Plan, Tool};

const WORK_ITEMS: u64 = 8;
const ROUNDS: usize = 32;

/// A first line of `//` gives the build options. What follows a form feed is the text of every header.
pub fn opencl_c(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (source, header) = text.split_once('\x0c').unwrap_or((&text, ""));
    let build_options = source.lines().next().and_then(|line| line.strip_prefix("//")).unwrap_or_default();
    let units = &[Unit { name: "k.cl", source, build_options, headers: &[] }];
    let read = &|path: &str| path.ends_with(".h").then(|| header.to_owned());
    let (mut macros, mut options) = (Macros::default(), options(build_options.len() as u32));
    options.device.int64 = true;
    for _ in 0..ROUNDS {
        match clc::rewrite(&Request { units, options, macros: &macros, read }) {
            Ok(rewritten) => return read_counters(&rewritten.kernels, input),
            Err(Stop::Ask(query)) => _ = macros.learn(&query, answer(&query).as_bytes()),
            Err(Stop::Refused(_)) => break,
        }
    }
    false
}

/// Of a driver that has every extension, and no other macro.
fn answer(query: &Query) -> String {
    let names = query.source.lines().filter_map(|line| line.strip_prefix("#ifdef ")).enumerate();
    let defined = names.filter(|(_, name)| name.starts_with("cl_") || name.starts_with("__opencl_c_"));
    defined.map(|(index, _)| format!("{index} 1\n")).chain(["end".into()]).collect()
}

/// The word that names the module's generator chooses the options.
pub fn spirv(input: &[u8]) -> bool {
    let Some(&generator) = input.as_chunks().0.get(2) else { return false };
    let rewritten = gpuscope_instrument::spirv::rewrite(input, &[(0, 3)], &options(u32::from_le_bytes(generator)));
    rewritten.is_ok_and(|rewritten| read_counters(&rewritten.kernels, input))
}

/// Each bit takes a tool or a feature away.
fn options(lacking: u32) -> Options<'static> {
    let has = |bit: u32| lacking >> bit & 1 == 0;
    let device = Device {
        int64: has(4),
        atomics64: has(5),
        device_clock: has(6),
        subgroup_clock: has(7),
        subgroups: has(8),
        simd_width: 4 ^ lacking >> 24,
    };
    Options { tools: Tool::ALL.into_iter().filter(|&tool| has(tool as u32)).collect(), device, wanted: &|_| true }
}

/// Says whether any kernel was rewritten.
fn read_counters(kernels: &[Kernel], noise: &[u8]) -> bool {
    let layouts = kernels.iter().filter_map(|kernel| kernel.layout.as_ref().ok());
    layouts.inspect(|layout| _ = layout.rows(&buffer(layout, noise), None)).count() > 0
}

/// As one whole work-group leaves it, but with noise for its counts.
fn buffer(layout: &Layout, noise: &[u8]) -> Vec<u8> {
    let mut plan = Plan::new(layout.shape, WORK_ITEMS, 1);
    plan.header[header::RECORDS_TAKEN] = WORK_ITEMS as u32;
    let mut buffer = plan.contents();
    for (word, &byte) in buffer[HEADER_BYTES..].as_chunks_mut().0.iter_mut().zip(noise.iter().rev().cycle()) {
        *word = if byte < 0x80 { u64::from(byte % 8) } else { u64::MAX >> (byte % 64) }.to_le_bytes();
    }
    let records = buffer[8 * plan.header[header::RECORDS_AT] as usize..].as_chunks_mut().0;
    for (record, index) in records.chunks_mut((RECORD_HEAD + layout.shape.record_words) as usize).zip(0..) {
        record[..2].copy_from_slice(&[WORK_ITEMS << 32, WORK_ITEMS << 32 | index].map(u64::to_le_bytes));
    }
    buffer
}
