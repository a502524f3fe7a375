//! The CSV files, one for each kind of record and process. They are told by their columns.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::sheet::{Header, Sheet};
use super::{Agent, Record, TOOL};
use crate::rows::{Id, ROW_BYTES, Rows};
use crate::{Content, Ending, ImportError, Output, Result, number, text};

/// In the order in which a folder's files are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    Agents,
    Calls,
    Kernels,
    Copies,
    /// What it is.
    Unread(&'static str),
}

/// The first whose columns are all there counts.
const TABLES: &[(Table, &[&str])] = &[
    (Table::Unread("counter values"), &["Dispatch_Id", "Counter_Name"]),
    (Table::Kernels, &["Kernel_Name", "Start_Timestamp", "End_Timestamp"]),
    (Table::Copies, &["Direction", "Start_Timestamp", "End_Timestamp"]),
    (Table::Calls, &["Function", "Start_Timestamp", "End_Timestamp"]),
    (Table::Agents, &["Node_Id", "Agent_Type"]),
    (Table::Unread("statistics"), &["Name", "Calls", "TotalDurationNs"]),
    (Table::Unread("memory events"), &["Kind", "Operation", "Start_Timestamp"]),
    (Table::Unread("records that lack a column of names or times"), &["Correlation_Id", "Kind"]),
    (Table::Unread("records that lack a column of names or times"), &["Correlation_Id", "Domain"]),
];

pub fn table(start: &[u8]) -> Option<(Table, Header)> {
    let table = |header: &Header| TABLES.iter().find(|(_, columns)| header.has(columns)).map(|&(table, _)| table);
    let header = Header::find(&text::start(start), |header| table(header).is_some())?;
    Some((table(&header)?, header))
}

pub fn recognise(start: &[u8]) -> bool {
    table(start).is_some()
}

pub fn convert(content: &mut Content, writer: &mut Output) -> Result<Ending> {
    let holds = match table(&content.start) {
        Some((Table::Unread(what), _)) => what,
        Some((Table::Agents, _)) => "devices",
        _ => {
            let mut files = Files::new(writer);
            files.read(content)?;
            return files.finish("a CSV file of rocprofv3's");
        }
    };
    Err(ImportError::Unread(format!(
        "rocprofv3's table of {holds}, not a trace; give the *_trace.csv files or their folder, from: rocprofv3 \
         --sys-trace --output-format csv"
    )))
}

/// What stands before the kind in a file's name. By default it is the pid, and only calls give that otherwise.
pub fn prefix(path: &Path) -> String {
    const KINDS: [&str; 9] =
        ["agent_info", "kernel_", "memory_copy_", "hip_", "hsa_", "marker_api", "rccl_api", "rocdecode_", "results."];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let end = KINDS.iter().filter_map(|kind| name.rfind(kind)).max().unwrap_or(0);
    name[..end].trim_end_matches('_').into()
}

/// Files that are read as one trace.
pub struct Files<'w, 'f> {
    pub rows: Rows<'w, 'f>,
    /// By whether the number is the logical one, which cells write as `Agent 2`.
    agents: FxHashMap<(bool, u64), Agent>,
    ending: Ending,
    /// How many times have more than a spreadsheet's 15 digits, and how many of those end in 0.
    long_times: (u64, u64),
}

impl<'w, 'f> Files<'w, 'f> {
    pub fn new(writer: &'w mut Output<'f>) -> Self {
        Self { rows: Rows::new(writer), agents: FxHashMap::default(), ending: Ending::Whole, long_times: (0, 0) }
    }

    /// Gives the time that its records cover.
    pub fn read(&mut self, content: &mut Content) -> Result<Option<Range<u64>>> {
        let Some((table, header)) = table(&content.start) else { return Ok(None) };
        let prefix = prefix(content.path);
        let span = text::read(content, |text| match table {
            Table::Agents => self.agents(&header, Sheet::new(&header, text)?).map(|()| None),
            _ => self.records(table, &prefix, &header, Sheet::new(&header, text)?),
        })?;
        self.ending = self.ending.max(content.ending);
        Ok(span)
    }

    fn agents(&mut self, header: &Header, mut sheet: Sheet) -> Result<()> {
        let [node, logical, domain, place, name] =
            ["Node_Id", "Logical_Node_Id", "Domain", "Location_Id", "Product_Name"].map(|name| header.column(name));
        while sheet.advance()? {
            let short = |column| Ok::<_, ImportError>(sheet.integer(column)?.and_then(|id| id.try_into().ok()));
            let (place, name) = (short(domain)?.zip(short(place)?), String::from_utf8_lossy(sheet.text(name)));
            for (is_logical, column) in [(false, node), (true, logical)] {
                let agent = Agent { place, name: Some(name.to_string()).filter(|name| !name.is_empty()) };
                self.agents.extend(sheet.integer(column)?.map(|number| ((is_logical, number), agent)));
                self.rows.known.bytes += ROW_BYTES + name.len();
            }
            self.rows.check()?;
        }
        Ok(())
    }

    fn records(&mut self, table: Table, prefix: &str, header: &Header, mut sheet: Sheet) -> Result<Option<Range<u64>>> {
        let columns = Columns::of(header);
        let pid = prefix.parse().map_or_else(|_| Id::Name(self.rows.known.intern(prefix.as_bytes())), Id::Number);
        let (process, mut span) = (self.rows.known.process(pid), None::<Range<u64>>);
        self.rows.known.processes.rows[process as usize].command = None;
        while sheet.advance()? {
            // Such as a row of totals that someone added.
            let is_unnamed =
                [columns.kernel, columns.function, columns.direction].map(|name| sheet.text(name)) == [b""; 3];
            if is_unnamed && !(sheet.is_unended() && sheet.is_short()) {
                self.rows.leave_out("rows without a name", 1);
                continue;
            }
            let (start, end) = (sheet.integer(columns.start)?, sheet.integer(columns.end)?);
            let times = start.zip(end).filter(|(start, end)| start <= end && *end <= i64::MAX as u64);
            if sheet.is_unended() && (times.is_none() || sheet.is_short()) {
                self.ending = Ending::Cut;
                break;
            }
            let Some((start, end)) = times else {
                self.rows.damage(|| format!("is on line {}, without a start and a later end", sheet.line()));
                continue;
            };
            span = Some(span.map_or(start..end, |span| span.start.min(start)..span.end.max(end)));
            for time in [start, end].into_iter().filter(|&time| time >= 10u64.pow(15)) {
                self.long_times = (self.long_times.0 + 1, self.long_times.1 + u64::from(time % 10 == 0));
            }
            if let Some(pid) = sheet.integer(columns.process)? {
                self.rows.known.processes.rows[process as usize].pid = pid.try_into().ok();
            }
            let (thread, correlation) = (sheet.integer(columns.thread)?, sheet.integer(columns.correlation)?);
            self.record(
                table,
                Record { process, thread, correlation, start, duration: end - start },
                &columns,
                &sheet,
            )?;
            self.rows.check()?;
        }
        Ok(span)
    }

    fn record(&mut self, table: Table, record: Record, columns: &Columns, sheet: &Sheet) -> Result<()> {
        let (rows, function) = (&mut self.rows, sheet.text(columns.function));
        let device = |column, rows: &mut Rows| {
            let cell = sheet.text(column);
            let (is_logical, digits) = cell.strip_prefix(b"Agent ").map_or((false, cell), |digits| (true, digits));
            match number::integer(digits).map(|number| number as u64).or(sheet.integer(column).ok().flatten()) {
                Some(number) => Agent::device(self.agents.get(&(is_logical, number)), number, rows),
                // With --agent-index=type-relative it is `GPU 0`.
                None => {
                    let name = Id::Name(rows.known.intern(cell));
                    rows.known.device(name)
                }
            }
        };
        match table {
            Table::Kernels => {
                let name = sheet.text(columns.kernel);
                let name = Some(rows.known.intern(name.strip_suffix(b".kd").unwrap_or(name)));
                let sizes = columns.sizes.map(|column| sheet.integer(column).ok().flatten());
                record.kernel(device(columns.agent, rows), sheet.integer(columns.queue)?, name, sizes, rows);
            }
            Table::Copies => {
                let device = |is_to, rows: &mut Rows| device(if is_to { columns.to } else { columns.from }, rows);
                let direction = sheet.text(columns.direction).to_ascii_uppercase();
                record.copy(&direction, sheet.integer(columns.bytes)?, device, rows);
            }
            // In a marker's row the message stands for the function.
            _ if sheet.text(columns.domain).to_ascii_uppercase().starts_with(b"MARKER_CORE") => {
                record.marker(function, rows)
            }
            _ => record.call(function, rows),
        }
        Ok(())
    }

    pub fn finish(mut self, source: &str) -> Result<Ending> {
        /// So many real times all end in 0 once in a million files.
        const TELLING: u64 = 6;
        if self.long_times.0 >= TELLING && self.long_times.0 == self.long_times.1 {
            let message = "Every timestamp ends in 0, as when a spreadsheet has kept only 15 digits, so short times are \
                           inexact. Use the file that rocprofv3 wrote.";
            self.rows.note("rounded_times", message.into());
        }
        self.rows.finish(TOOL, source)?;
        Ok(self.ending)
    }
}

struct Columns {
    start: Option<usize>,
    end: Option<usize>,
    process: Option<usize>,
    thread: Option<usize>,
    correlation: Option<usize>,
    domain: Option<usize>,
    function: Option<usize>,
    kernel: Option<usize>,
    agent: Option<usize>,
    queue: Option<usize>,
    sizes: [Option<usize>; 6],
    direction: Option<usize>,
    from: Option<usize>,
    to: Option<usize>,
    bytes: Option<usize>,
}

impl Columns {
    fn of(header: &Header) -> Self {
        let column = |name| header.column(name);
        let size = |index: usize| format!("{}_Size_{}", ["Grid", "Workgroup"][index / 3], ["X", "Y", "Z"][index % 3]);
        Self {
            start: column("Start_Timestamp"),
            end: column("End_Timestamp"),
            process: column("Process_Id"),
            thread: column("Thread_Id"),
            correlation: column("Correlation_Id"),
            domain: column("Domain"),
            function: column("Function"),
            kernel: column("Kernel_Name"),
            agent: column("Agent_Id"),
            queue: column("Queue_Id"),
            sizes: std::array::from_fn(|index| header.column(&size(index))),
            direction: column("Direction"),
            from: column("Source_Agent_Id"),
            to: column("Destination_Agent_Id"),
            bytes: column("Bytes"),
        }
    }
}
