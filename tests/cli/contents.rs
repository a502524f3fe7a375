//! What the findings need of an OpenCL program: its allocations, its copies' hashes, and where its calls were made.

use std::collections::BTreeMap;

use gpuscope_analysis::stacks::Stacks;
use gpuscope_trace::{Allocation, Call, Event, MemoryKind, Reader, Stall, Value, Work};

use crate::support::*;

fn record(options: &[&str]) -> (Sandbox, Reader) {
    let (sandbox, program) = (Sandbox::new(), compile("contents", "contents-with-lines", &["-g", "-lOpenCL"]));
    sandbox.gpuscope(&[&["record", "-o", FILE], options, &["--", program]].concat()).succeeded();
    let reader = Reader::open(&sandbox.path(FILE)).unwrap();
    (sandbox, reader)
}

fn all<T: Event>(reader: &Reader) -> Vec<T> {
    reader.blocks_of::<T>().flat_map(|block| reader.rows(block)).collect()
}

fn copies(reader: &Reader) -> Vec<Work> {
    let mut copies = all::<Work>(reader);
    copies.sort_by_key(|copy| copy.call);
    copies
}

#[test]
fn equal_bytes_have_one_hash_however_they_are_copied() {
    let (sandbox, reader) = record(&["--hash-transfers"]);
    let copies = copies(&reader);
    let is_as_first: Vec<_> = copies.iter().map(|copy| copy.hash.map(|_| copy.hash == copies[0].hash)).collect();
    // A write that waits for a read has none, and neither has a read whose end a callback may tell.
    assert_eq!(is_as_first, [&[Some(true); 8][..], &[None, Some(false), None]].concat());
    assert!(copies.iter().all(|copy| copy.duration.is_some()));

    let attribute = |copy: usize, name: &str| {
        let list = copies[copy].attributes.as_ref()?.decode()?;
        list.into_iter().find(|(key, _)| reader.definitions().strings[key].text == name).map(|(_, value)| value)
    };
    assert_eq!(attribute(0, "destination").unwrap(), attribute(1, "source").unwrap());
    let offsets =
        [attribute(0, "destination_offset"), attribute(1, "source_offset"), attribute(2, "destination_offset")];
    assert_eq!(offsets, [8, 8, 4 + 8 * 128].map(|offset| Some(Value::Uint(offset))));
    assert_eq!(all::<Stall>(&reader).len(), 9);
    assert_eq!(notes(&sandbox.report()), ["hashed_transfers"]);
}

#[test]
fn nothing_is_hashed_or_walked_unless_it_is_wanted() {
    let (_sandbox, reader) = record(&["--no-call-sites"]);
    assert_eq!(copies(&reader).iter().map(|copy| copy.hash).collect::<Vec<_>>(), [None; 11]);
    assert!(all::<Call>(&reader).iter().all(|call| call.site.is_none()));
}

#[test]
fn an_allocation_lasts_from_its_call_to_its_last_release() {
    let (_sandbox, reader) = record(&[]);
    let calls: BTreeMap<_, _> = all::<Call>(&reader).into_iter().map(|call| (call.id, call)).collect();
    let name = |call: Option<u64>| call.map(|id| &*reader.definitions().functions[&calls[&id].function].name);
    let allocations = all::<Allocation>(&reader);
    let found =
        allocations.iter().map(|it| (it.bytes.unwrap(), it.memory.unwrap(), name(it.call), name(it.release_call)));
    let expected = [
        (2000, MemoryKind::MANAGED, Some("clSVMAlloc"), Some("clSVMFree")),
        (3000, MemoryKind::PINNED, Some("clCreateBuffer"), Some("clReleaseMemObject")),
        (4 * 16 * 16, MemoryKind::DEVICE, Some("clCreateImage"), Some("clReleaseMemObject")),
        (4096, MemoryKind::DEVICE, Some("clCreateBuffer"), None),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!(allocations[2].release_call, calls.keys().last().copied());
    let device = reader.definitions().queues[&0].device;
    assert!(
        allocations.iter().all(|it| it.device == Some(device) && it.duration.is_some() == it.release_call.is_some())
    );
}

#[test]
fn a_call_has_the_line_that_made_it() {
    let (_sandbox, reader) = record(&[]);
    let (stacks, text) =
        (Stacks::new(reader.definitions()), std::fs::read_to_string(source("programs/contents.c")).unwrap());
    let mut checked = 0;
    for call in all::<Call>(&reader) {
        let name = &reader.definitions().functions[&call.function].name;
        if name.starts_with("clEnqueueRead") || name.starts_with("clEnqueueWrite") || name == "clFinish" {
            let places: Vec<_> = stacks.places(call.site.unwrap()).collect();
            assert_eq!((places.len(), &*stacks.name(places[0].function)), (1, "main"));
            let line = text.lines().nth(places[0].line.unwrap() as usize - 1).unwrap();
            assert!(places[0].file.unwrap().ends_with("contents.c") && line.contains(&format!("{name}(")), "{line}");
            checked += 1;
        }
    }
    assert_eq!(checked, 11);
}
