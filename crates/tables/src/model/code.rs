//! Where in the program's code and kernels things happened.

use gpuscope_analysis::stacks::Place;
use gpuscope_trace::{Blob, KernelLine, Module, Sample, Stack, Symbol};

use super::{hex, owned};
use crate::source::{Of, Source};
use crate::table::{Definition, Table};

fn innermost<'a>(source: &'a Source<'a>, stack: Option<u32>) -> Option<&'a Place<'a>> {
    source.names.stacks.places(stack?).next()
}

fn function<'a>(source: &'a Source<'a>, stack: Option<u32>) -> Option<std::borrow::Cow<'a, str>> {
    innermost(source, stack).map(|place| source.names.stacks.name(place.function))
}

fn path(source: &Source, stack: u32) -> String {
    let stacks = &source.names.stacks;
    let mut names: Vec<_> = stacks.functions(stack).map(|function| stacks.name(function)).collect();
    names.reverse();
    names.join(";")
}

pub fn samples() -> Table {
    let columns = columns!(Sample, |sample|
        time_ns [Time]: sample.time(sample.time),
        function: function(sample.source, sample.stack),
        stack: sample.stack,
        weight: sample.weight,
        unit: sample.metric.and_then(|id| sample.source.names.definitions.metrics.get(&id)?.unit.as_ref()),
        thread: sample.thread,
        tid: sample.owner.tid,
        cpu: sample.cpu,
    );
    Definition {
        columns: owned(columns),
        owner: |sample, _| Some(Of::Thread(sample.thread)),
        is_selected: |sample, all| {
            all.selection.includes_start(Some(sample.time)) && all.selection.includes_thread(sample.thread)
        },
    }
    .of_events()
}

pub fn stacks() -> Table {
    let columns = columns!(Stack, |stack|
        id [Key]: stack.id,
        function: function(stack.source, Some(stack.id)),
        file: innermost(stack.source, Some(stack.id)).and_then(|place| place.file),
        line: innermost(stack.source, Some(stack.id)).and_then(|place| place.line),
        caller [Key]: stack.caller,
        module: stack.module,
        address [Key]: hex(stack.offset),
        path: path(stack.source, stack.id),
        site_function: stack.source.site(stack.id).and_then(|site| site.function.as_ref()),
        site_file: stack.source.site(stack.id).and_then(|site| site.file.as_ref()),
        site_line: stack.source.site(stack.id).and_then(|site| site.line),
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.stacks.values().cloned().collect())
}

pub fn symbols() -> Table {
    let columns = columns!(Symbol, |symbol|
        module: symbol.module,
        address [Key]: hex(symbol.offset),
        inline_depth: symbol.inline_depth,
        name: symbol.source.names.string(symbol.name),
        file: symbol.file.and_then(|id| symbol.source.names.string(id)),
        line: symbol.line,
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.symbols.values().cloned().collect())
}

pub fn modules() -> Table {
    let columns = columns!(Module, |module|
        id [Key]: module.id,
        path: &module.it.path,
        build_id: module.build_id.as_ref().map(|id| String::from_iter(id.iter().map(|byte| format!("{byte:02x}")))),
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.modules.values().cloned().collect())
}

pub fn kernel_lines() -> Table {
    let columns = columns!(KernelLine, |line|
        work [Key]: line.work,
        kernel: line.source.launch(line.work).and_then(|launch| line.source.names.string(launch.name?)),
        source: line.it.source,
        file: line.it.source.and_then(|id| line.source.names.definitions.sources.get(&id)).map(|file| &file.name),
        line: line.line,
        name: line.source.names.definitions.metrics.get(&line.metric).map(|metric| &metric.name),
        value: line.value,
        sampled_share: line.sampled_share,
        site: line.it.site,
    );
    Definition {
        columns: owned(columns),
        owner: |line, all| all.launch(line.work).map(|launch| Of::Queue(launch.queue)),
        is_selected: |line, all| all.launch(line.work).is_none_or(|launch| launch.is_selected),
    }
    .of_events()
}

pub fn sources() -> Table {
    let columns = columns!(gpuscope_trace::Source, |file|
        id [Key]: file.id,
        name: &file.it.name,
        blob: file.blob,
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.sources.values().cloned().collect())
}

pub fn blobs() -> Table {
    let columns = columns!(Blob, |blob|
        id [Key]: blob.id,
        total_bytes: blob.total_bytes,
        offset_bytes: blob.offset,
        data [Detail]: blob.it.data.as_slice(),
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }.of_events()
}
