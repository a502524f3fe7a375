//! What the program's threads did.

use gpuscope_trace::{Call, CallFlags, Frame, Mark, Range, Stall};

use super::{json, owned};
use crate::source::Of;
use crate::table::{Definition, Table};

pub fn calls() -> Table {
    let columns = columns!(Call, |call|
        id [Call]: call.id,
        name: call.source.names.function_name(call.function),
        api: call.source.names.api(call.function),
        class: call.source.names.function(call.function).map(|function| function.class.name()),
        start_ns [Time]: call.time(call.start),
        duration_ns: call.duration,
        end_ns [Time]: call.end(call.start, call.duration),
        thread: call.thread,
        tid: call.owner.tid,
        status: call.status,
        status_name: call.source.names.status_of(call.it),
        failed: call.flags.contains(CallFlags::FAILED),
        unfinished: call.flags.contains(CallFlags::UNFINISHED),
        made_up: call.flags.contains(CallFlags::MADE_UP),
        wrapper: call.flags.contains(CallFlags::WRAPPER),
        return_order [Key]: call.return_order,
        stack: call.site,
        arguments [Detail]: json::inputs(call),
        outputs [Detail]: json::outputs(call),
        result [Detail]: json::result(call),
    );
    Definition {
        columns: owned(columns),
        owner: |call, _| Some(Of::Thread(call.thread)),
        is_selected: |call, all| all.selection.includes_call(call),
    }
    .of_events()
}

pub fn ranges() -> Table {
    let columns = columns!(Range, |range|
        name: range.source.names.string(range.name),
        domain: range.domain.and_then(|id| range.source.names.string(id)),
        start_ns [Time]: range.time(range.start),
        duration_ns: range.duration,
        end_ns [Time]: range.end(range.start, range.duration),
        thread: range.thread,
        tid: range.owner.tid,
        queue: range.queue,
        first_call [Call]: range.first_call,
        last_call [Call]: range.last_call,
        attributes [Detail]: json::attributes(&range.attributes, range.source),
    );
    Definition {
        columns: owned(columns),
        owner: |range, _| range.thread.map(Of::Thread).or(range.queue.map(Of::Queue)),
        is_selected: |range, all| all.selection.includes_range(range),
    }
    .of_events()
}

pub fn marks() -> Table {
    let columns = columns!(Mark, |mark|
        name: mark.source.names.string(mark.name),
        domain: mark.domain.and_then(|id| mark.source.names.string(id)),
        time_ns [Time]: mark.time(mark.time),
        thread: mark.thread,
        tid: mark.owner.tid,
        call [Call]: mark.call,
        attributes [Detail]: json::attributes(&mark.attributes, mark.source),
    );
    Definition {
        columns: owned(columns),
        owner: |mark, _| mark.thread.map(Of::Thread),
        is_selected: |mark, all| {
            all.selection.includes_start(mark.time) && mark.thread.is_none_or(|id| all.selection.includes_thread(id))
        },
    }
    .of_events()
}

pub fn frames() -> Table {
    // `index` is a reserved word of SQL.
    let columns = columns!(Frame, |frame|
        number [Key]: frame.index,
        start_ns [Time]: frame.time(frame.start),
        duration_ns: frame.duration,
        end_ns [Time]: frame.end(frame.start, frame.duration),
        first_call [Call]: frame.first_call,
        last_call [Call]: frame.last_call,
    );
    Definition {
        columns: owned(columns),
        owner: |frame, _| Some(Of::Process(frame.process)),
        is_selected: |frame, all| all.selection.includes_frame(frame),
    }
    .of_events()
}

pub fn stalls() -> Table {
    let columns = columns!(Stall, |stall|
        start_ns [Time]: stall.time(stall.start),
        duration_ns: stall.duration,
        end_ns [Time]: stall.end(stall.start, stall.duration),
        thread: stall.thread,
        tid: stall.owner.tid,
    );
    Definition {
        columns: owned(columns),
        owner: |stall, _| Some(Of::Thread(stall.thread)),
        is_selected: |stall, all| {
            all.selection.includes_start(Some(stall.start)) && all.selection.includes_thread(stall.thread)
        },
    }
    .of_events()
}
