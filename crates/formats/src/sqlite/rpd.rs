//! The database of AMD's rocmProfileData tracer, `*.rpd`. It is not rocprofv3's, whose tables have the same prefix.

use gpuscope_trace::{Direction, Range, Work, WorkKind};

use super::database::Database;
use crate::Result;
use crate::rows::{ForeignCall, Id, Rows};

pub fn recognise(database: &Database) -> bool {
    database.has("rocpd_op", "opType_id") && database.has("rocpd_api", "apiName_id")
}

pub fn convert(database: &mut Database, mut rows: Rows) -> Result<()> {
    let strings = database.strings("rocpd_string", "string", &mut rows)?;
    // Later schemas keep the arguments of calls apart.
    let has_own = database.has("rocpd_ustring", "string");
    let own = has_own.then(|| database.strings("rocpd_ustring", "string", &mut rows)).transpose()?;

    let join =
        if database.has("rocpd_copyapi", "size") { "LEFT JOIN rocpd_copyapi c ON api_ptr_id = t.id" } else { "" };
    let columns = ["id", "pid", "tid", "start", "end", "apiName_id", "args_id", "c.size"];
    database.scan_with("rocpd_api", join, columns, |[id, pid, tid, start, end, name, arguments, bytes]| {
        let Some((start, duration)) = rows.span(start.integer(), end.integer()) else { return Ok(()) };
        let [pid, tid] = [pid, tid].map(|id| Id::Number(id.integer().unwrap_or(-1)));
        let process = rows.known.process(pid);
        let (thread, duration) = (rows.known.thread(process, tid), Some(duration));
        match strings.get(name).unwrap_or(b"(unnamed)") {
            // The tracer lists its own activity as calls too.
            name if !name.starts_with(b"hip") && !name.starts_with(b"cu") => {
                let text = own.as_ref().unwrap_or(&strings).get(arguments).filter(|_| name == b"UserMarker");
                let name = rows.known.intern(text.unwrap_or(name));
                rows.push(&Range { thread: Some(thread), name, start: Some(start), duration, ..Range::default() });
            }
            name => {
                let (function, correlation) = (rows.known.function(name), id.integer().map(|id| (0, id)));
                let bytes = bytes.integer();
                rows.call(ForeignCall {
                    thread,
                    function,
                    start,
                    duration,
                    correlation,
                    bytes,
                    ..ForeignCall::default()
                });
            }
        }
        rows.check()
    })?;

    let join = if database.has("rocpd_api_ops", "api_id") { "LEFT JOIN rocpd_api_ops a ON op_id = t.id" } else { "" };
    let columns = ["gpuId", "queueId", "start", "end", "opType_id", "description_id", "a.api_id"];
    database.scan_with("rocpd_op", join, columns, |[device, queue, start, end, operation, name, call]| {
        let Some((start, duration)) = rows.span(start.integer(), end.integer()) else { return Ok(()) };
        let (kind, direction) = match strings.get(operation).unwrap_or(b"(unnamed)") {
            // A kernel of a graph is a task.
            b"KernelExecution" | b"Task" => (WorkKind::KERNEL, None),
            b"CopyHostToDevice" => (WorkKind::COPY, Some(Direction::HOST_TO_DEVICE)),
            b"CopyDeviceToHost" => (WorkKind::COPY, Some(Direction::DEVICE_TO_HOST)),
            b"CopyDeviceToDevice" => (WorkKind::COPY, Some(Direction::DEVICE_TO_DEVICE)),
            b"FillBuffer" => (WorkKind::FILL, None),
            other if other.starts_with(b"Copy") => (WorkKind::COPY, None),
            other => {
                rows.leave_out(&format!("{:.60}", String::from_utf8_lossy(other)), 1);
                return Ok(());
            }
        };
        let [device, queue] = [device, queue].map(|id| Id::Number(id.integer().unwrap_or(-1)));
        let (device, name) = (rows.known.device(device), strings.get(name).map(|name| rows.known.intern(name)));
        let (queue, start, duration) = (rows.known.queue(device, None, queue), Some(start), Some(duration));
        let work = Work { queue, kind, name, direction, start, duration, ..Work::default() };
        rows.work(&work, call.integer().map(|id| (0, id)));
        rows.check()
    })?;
    database.leave_out_the_rest(&mut rows);
    rows.finish("RPD", "an RPD database")
}
