//! `PID_results.json`: for each process, lists of names and lists of records that refer to them by number.

use rustc_hash::FxHashMap;

use super::{Agent, Record, TOOL};
use crate::json::{Node, Stream};
use crate::rows::{Id, ROW_BYTES, Rows, Sorter};
use crate::{Ending, ImportError, Output, Result};

pub const KEY: &str = "rocprofiler-sdk-tool";

const KERNELS: u64 = 0;
const COPIES: u64 = 1;
const MARKERS: u64 = 2;
const CALLS: u64 = 3;

/// The stream stands after [`KEY`].
pub fn convert(stream: &mut Stream, writer: &mut Output) -> Result<Ending> {
    let (mut rows, mut count) = (Rows::new(writer), 0);
    let mut process = |stream: &mut Stream| {
        let mut process = Process::default();
        stream.members(|key, stream| process.member(key, stream, &mut rows))?;
        count += process.count;
        process.write(&mut rows)
    };
    // The first releases wrote one process, without a list around it.
    if stream.peek()? == Some(b'{') { process(stream) } else { stream.elements(process) }?;
    while stream.key()?.is_some() {
        stream.skip()?;
    }
    let ending = stream.finish()?;
    if count == 0 && ending == Ending::Cut {
        return Err(ImportError::CutBeforeEvents("JSON from rocprofv3"));
    }
    rows.finish(TOOL, &format!("rocprofv3's JSON, with {count} records"))?;
    Ok(ending)
}

#[derive(Default)]
struct Process {
    pid: Option<i64>,
    command: Vec<String>,
    /// By handle.
    agents: FxHashMap<u64, Agent>,
    /// By the number of the kind, then of the operation.
    operations: Vec<Vec<String>>,
    /// By kernel id, and by correlation id.
    kernels: FxHashMap<u64, Box<[u8]>>,
    messages: FxHashMap<u64, u32>,
    /// They wait for the names, which may come after them.
    records: Sorter,
    count: u64,
}

impl Process {
    fn member(&mut self, key: &str, stream: &mut Stream, rows: &mut Rows) -> Result<()> {
        match key {
            "metadata" => {
                let metadata = stream.value()?;
                self.pid = metadata.get("pid").integer();
                self.command = metadata.get("command").elements().filter_map(Node::string).collect();
                rows.known.host = rows.known.host.take().or(metadata.get("node").get("hostname").string());
                Ok(())
            }
            "agents" => each(stream, rows, |agent, rows| {
                let place = agent.get("domain").integer().zip(agent.get("location_id").integer());
                let name = agent.get("product_name").string().or_else(|| agent.get("name").string());
                rows.known.bytes += ROW_BYTES + name.as_ref().map_or(0, String::len);
                self.agents.extend(handle(agent.get("id")).map(|handle| (handle, Agent { place, name })));
            }),
            "kernel_symbols" => each(stream, rows, |symbol, rows| {
                let mut names = ["formatted_kernel_name", "kernel_name"].into_iter().map(|key| symbol.get(key).bytes());
                let name = names.find(|name| !name.is_empty()).unwrap_or_default();
                rows.known.bytes += ROW_BYTES + name.len();
                let name = name.strip_suffix(b".kd").unwrap_or(&name).into();
                self.kernels.extend(symbol.get("kernel_id").integer::<u64>().map(|id| (id, name)));
            }),
            "strings" => stream.members(|key, stream| match key {
                "buffer_records" => each(stream, rows, |kind, rows| {
                    let names = kind.get("operations").elements().map(|name| name.string().unwrap_or_default());
                    self.operations.push(names.inspect(|name| rows.known.bytes += ROW_BYTES + name.len()).collect());
                    rows.known.bytes += ROW_BYTES;
                }),
                "marker_api" => each(stream, rows, |pair, rows| {
                    let text = rows.known.intern(&pair.get("value").bytes());
                    rows.known.bytes += size_of::<(u64, u32)>();
                    self.messages.extend(pair.get("key").integer::<u64>().map(|id| (id, text)));
                }),
                _ => stream.skip(),
            }),
            "buffer_records" | "callback_records" => stream.members(|list, stream| {
                each(stream, rows, |record, rows| match list {
                    "kernel_dispatch" => self.keep(KERNELS, record, rows),
                    "memory_copy" => self.keep(COPIES, record, rows),
                    "marker_api" => self.keep(MARKERS, record, rows),
                    _ if list.ends_with("_api") => self.keep(CALLS, record, rows),
                    _ => rows.leave_out(&format!("{list:.60}"), 1),
                })
            }),
            _ => stream.skip(),
        }
    }

    fn keep(&mut self, list: u64, record: Node, rows: &mut Rows) {
        self.count += 1;
        let number = |key| record.get(key).integer();
        let Some((start, duration)) = rows.span(number("start_timestamp"), number("end_timestamp")) else { return };
        let correlation = record.get("correlation_id").get("internal").integer();
        self.records.push([start, list, duration], |body| {
            body.numbers([number("thread_id"), correlation, number("kind"), number("operation")]);
            if list == KERNELS {
                let info = record.get("dispatch_info");
                body.numbers([
                    handle(info.get("agent_id")),
                    handle(info.get("queue_id")),
                    info.get("kernel_id").integer(),
                ]);
                for size in [info.get("grid_size"), info.get("workgroup_size")] {
                    body.numbers(["x", "y", "z"].map(|axis| size.get(axis).integer()));
                }
            } else if list == COPIES {
                body.numbers([handle(record.get("src_agent_id")), handle(record.get("dst_agent_id")), number("bytes")]);
            }
        });
    }

    fn write(mut self, rows: &mut Rows) -> Result<()> {
        let pid = self.pid.map_or_else(|| Id::Name(rows.known.intern(b"")), Id::Number);
        let process = rows.known.process(pid);
        rows.known.processes.rows[process as usize].command = Some(self.command).filter(|words| !words.is_empty());
        rows.main_process.get_or_insert(process);
        let device = |handle: Option<u64>, rows: &mut Rows| {
            Agent::device(handle.and_then(|handle| self.agents.get(&handle)), handle.unwrap_or(0), rows)
        };
        let mut records = self.records.sorted().map_err(ImportError::Temporary)?;
        while let Some(([start, list, duration], mut body)) = records.next().map_err(ImportError::Temporary)? {
            let [thread, correlation, kind, operation] = body.numbers();
            let record = Record { process, thread, correlation, start, duration };
            let operation = kind.zip(operation).and_then(|(kind, operation)| {
                self.operations.get(usize::try_from(kind).ok()?)?.get(usize::try_from(operation).ok()?)
            });
            let operation = operation.map_or(&b"(unnamed)"[..], String::as_bytes);
            match (list, correlation.and_then(|id| self.messages.get(&id))) {
                (KERNELS, _) => {
                    let [agent, queue, kernel] = body.numbers();
                    let name = kernel.and_then(|id| self.kernels.get(&id)).map(|name| rows.known.intern(name));
                    record.kernel(device(agent, rows), queue, name, body.numbers(), rows);
                }
                (COPIES, _) => {
                    let [source, destination, bytes] = body.numbers();
                    record.copy(
                        operation,
                        bytes,
                        |is_to, rows| device(if is_to { destination } else { source }, rows),
                        rows,
                    );
                }
                (MARKERS, Some(&text)) => record.marker(rows.known.text(text).to_owned().as_bytes(), rows),
                _ => record.call(operation, rows),
            }
            rows.check()?;
        }
        Ok(())
    }
}

fn handle(id: Node) -> Option<u64> {
    id.get("handle").integer()
}

/// Visits the elements of a list.
fn each(stream: &mut Stream, rows: &mut Rows, mut visit: impl FnMut(Node, &mut Rows)) -> Result<()> {
    stream.elements(|stream| {
        Some(stream.value()?).filter(|node| !node.is_null()).into_iter().for_each(|node| visit(node, rows));
        rows.check()
    })
}
