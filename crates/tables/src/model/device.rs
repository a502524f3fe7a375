//! The devices, and what they did and held.

use gpuscope_trace::{Allocation, Counter, Device, Direction, MemoryKind, Metric, Queue, Timing, Work};

use super::{hex, json, owned};
use crate::source::Of;
use crate::table::{Definition, Row, Table};

pub fn work() -> Table {
    let columns = columns!(Work, |work|
        id [Key]: work.id,
        name: work.name.and_then(|id| work.source.names.string(id)),
        kind: work.kind.name(),
        layer: work.layer.name(),
        start_ns [Time]: work.time(work.start),
        duration_ns: work.duration,
        end_ns [Time]: work.end(work.start, work.duration),
        issued_ns [Key]: work.time(work.issued),
        queued_ns [Key]: work.time(work.queued),
        submitted_ns [Key]: work.time(work.submitted),
        timing: work.timing.map(Timing::name),
        device: work.owner.device,
        device_key: work.owner.device_key,
        queue: work.queue,
        call [Call]: work.call,
        parent [Key]: work.parent,
        bytes: work.bytes,
        direction: work.direction.map(Direction::name),
        source_memory: work.source_memory.map(MemoryKind::name),
        destination_memory: work.destination_memory.map(MemoryKind::name),
        hash [Key]: work.hash.map(hex),
        attributes [Detail]: json::attributes(&work.attributes, work.source),
    );
    Definition {
        columns: owned(columns),
        owner: |work, _| Some(Of::Queue(work.queue)),
        is_selected: |work, all| all.selection.includes_work(work),
    }
    .of_events()
}

pub fn allocations() -> Table {
    let columns = columns!(Allocation, |allocation|
        address [Key]: hex(allocation.address),
        bytes: allocation.bytes,
        memory: allocation.memory.map(MemoryKind::name),
        start_ns [Time]: allocation.time(allocation.start),
        duration_ns: allocation.duration,
        end_ns [Time]: allocation.end(allocation.start, allocation.duration),
        device: allocation.device,
        device_key: allocation.source.owner(allocation.device.map(Of::Device)).device_key,
        call [Call]: allocation.call,
        release_call [Call]: allocation.release_call,
    );
    Definition {
        columns: owned(columns),
        owner: |allocation, _| Some(Of::Process(allocation.process)),
        is_selected: |allocation, all| {
            all.selection.includes_start(allocation.start) && all.selection.includes_process_id(allocation.process)
        },
    }
    .of_events()
}

pub fn counters() -> Table {
    fn metric<'a>(counter: &Row<'a, Counter>) -> Option<&'a Metric> {
        counter.source.names.definitions.metrics.get(&counter.metric)
    }
    let columns = columns!(Counter, |counter|
        name: metric(counter).map(|metric| &metric.name),
        time_ns [Time]: counter.time(counter.time),
        value: counter.value(),
        integer_value: counter.integer,
        unit: metric(counter).and_then(|metric| metric.unit.as_ref()),
        device: counter.owner.device,
        device_key: counter.owner.device_key,
    );
    Definition {
        columns: owned(columns),
        owner: |counter, _| Some(Of::Metric(counter.metric)),
        is_selected: |counter, all| all.selection.includes_counter(counter),
    }
    .of_events()
}

pub fn devices() -> Table {
    let columns = columns!(Device, |device|
        id [Key]: device.id,
        host: device.owner.host,
        key: &device.it.key,
        name: device.it.name.as_ref(),
        attributes: json::attributes(&device.attributes, device.source),
    );
    Definition { columns, owner: |device, _| Some(Of::Device(device.id)), is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.devices.values().cloned().collect())
}

pub fn queues() -> Table {
    let columns = columns!(Queue, |queue|
        id [Key]: queue.id,
        name: queue.it.name.as_ref(),
        handle: queue.handle.map(hex),
        device: queue.device,
        device_key: queue.owner.device_key,
    );
    Definition {
        columns: owned(columns),
        owner: |queue, _| Some(Of::Queue(queue.id)),
        is_selected: |queue, all| all.selection.includes_queue(queue.id),
    }
    .of_definitions(|all, _| all.names.definitions.queues.values().cloned().collect())
}
