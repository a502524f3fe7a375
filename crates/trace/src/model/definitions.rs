//! The small tables that events refer to. They are written twice, and a reader holds them in memory.
//! A row replaces any earlier one with the same id.

use std::collections::BTreeMap;

use super::{Attributes, Class, WordKind};
use crate::Table;
use crate::codec::table::{table, visit_rows};
use crate::error::Decoded;

table! {
    /// The recording itself. There is one, with id 0.
    Recording = 16, "recordings" {
        1 Delta id: u32,
        /// The zero of the times that users see.
        2 Plain start: u64,
        3 Plain end: Option<u64>,
        /// The tool that wrote the file, with its version.
        4 Bytes producer: String,
        5 Bytes command: Option<Vec<String>>,
    }
}

table! {
    Host = 17, "hosts" {
        1 Delta id: u32,
        2 Bytes name: String,
        3 Bytes boot_id: Option<String>,
        4 Bytes kernel: Option<String>,
        5 Bytes architecture: Option<String>,
    }
}

table! {
    /// One program image: a process that calls `exec` gets a new row with the same pid.
    Process = 18, "processes" {
        1 Delta id: u32,
        2 Plain host: Option<u32>,
        3 Delta pid: Option<u32>,
        4 Delta parent_pid: Option<u32>,
        5 Bytes command: Option<Vec<String>>,
        6 Bytes job: Option<String>,
        7 Plain rank: Option<u32>,
        /// When the recorder first and last knew of it.
        8 Delta start: Option<u64>,
        9 Delta end: Option<u64>,
        10 Plain exit_code: Option<u32>,
        11 Plain signal: Option<u32>,
        /// Names and their values, in turn.
        12 Bytes properties: Option<Vec<String>>,
    }
}

impl Process {
    /// The API whose calls have all the data that they point to.
    pub const REPLAYABLE: &str = "gpuscope.replayable";
    /// Of an imported trace: the version whose rules its calls are replayed by.
    pub const APITRACE_VERSION: &str = "gpuscope.apitrace_version";

    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().flat_map(|list| list.as_chunks().0).map(|[name, value]| (&**name, &**value))
    }

    pub fn property(&self, wanted: &str) -> Option<&str> {
        self.properties().filter(|&(name, _)| name == wanted).last().map(|(_, value)| value)
    }

    pub fn set_property(&mut self, name: &str, value: &str) {
        self.properties.get_or_insert_default().extend([name.into(), value.into()]);
    }

    pub fn is_replayable(&self) -> bool {
        self.property(Self::REPLAYABLE).is_some()
    }
}

table! {
    Thread = 19, "threads" {
        1 Delta id: u32,
        2 Runs process: u32,
        3 Delta tid: Option<u64>,
        4 Bytes name: Option<String>,
    }
}

table! {
    Device = 20, "devices" {
        1 Delta id: u32,
        2 Plain host: Option<u32>,
        /// The PCI address, else the UUID, else the platform's name and an index: the same through every API.
        3 Bytes key: String,
        4 Bytes name: Option<String>,
        5 Bytes attributes: Option<Attributes>,
    }
}

impl Device {
    /// Begins the key of a device that an imported trace knows only by its process's own number for it.
    pub const NUMBERED: &str = "gpu:";

    /// Whether its key is only a process's own number for it. Each rank may call its GPU 0.
    pub fn is_numbered(&self) -> bool {
        [Self::NUMBERED, "openmp:"].iter().any(|start| self.key.starts_with(start))
    }
}

table! {
    Queue = 21, "queues" {
        1 Delta id: u32,
        2 Plain device: u32,
        3 Plain process: Option<u32>,
        /// The program's own handle or number for it.
        4 Delta handle: Option<u64>,
        5 Bytes name: Option<String>,
    }
}

table! {
    /// A name that events use. The same text may have several ids.
    Text = 22, "strings" {
        1 Delta id: u32,
        2 Bytes text: String,
    }
}

table! {
    Function = 23, "functions" {
        1 Delta id: u32,
        2 Bytes api: String,
        3 Bytes name: String,
        4 Plain class: Class,
        /// Its parameters are this many rows of `parameters`, from `first_parameter` on.
        5 Plain parameter_count: u32,
        6 Delta first_parameter: u32,
        /// The row of `parameters` that describes its result.
        7 Delta result: Option<u32>,
        /// The enumeration that names a call's status.
        8 Plain statuses: Option<u32>,
    }
}

table! {
    Parameter = 24, "parameters" {
        1 Delta id: u32,
        2 Bytes name: String,
        3 Bytes type_name: Option<String>,
        4 Plain kind: WordKind,
        5 Plain enumeration: Option<u32>,
    }
}

table! {
    /// One named value of an enumeration or bitmask. Among equal values the lowest id names it.
    Enumerator = 25, "enumerators" {
        1 Delta id: u32,
        2 Runs enumeration: u32,
        3 Bytes name: String,
        4 Delta value: i64,
    }
}

table! {
    /// A span in which recording was on. Outside them the program was not watched, which is not the same as idle.
    Window = 26, "windows" {
        1 Delta id: u32,
        2 Delta start: u64,
        3 Delta end: Option<u64>,
    }
}

table! {
    /// Something lost, skipped, estimated or distrusted.
    Note = 27, "notes" {
        1 Delta id: u32,
        /// A fixed word that scripts can test.
        2 Bytes kind: String,
        3 Bytes message: String,
        4 Plain process: Option<u32>,
        /// How many events are missing for this reason.
        5 Plain lost_events: Option<u64>,
    }
}

table! {
    /// A file mapped into a process, which code addresses are relative to.
    Module = 28, "modules" {
        1 Delta id: u32,
        2 Bytes path: String,
        3 Bytes build_id: Option<Vec<u8>>,
    }
}

table! {
    /// One frame of a call stack. A stack is named by its innermost frame.
    Stack = 29, "stacks" {
        1 Delta id: u32,
        2 Delta caller: Option<u32>,
        3 Plain module: Option<u32>,
        4 Delta offset: u64,
    }
}

table! {
    /// The name of a code address, appended once it is known.
    Symbol = 30, "symbols" {
        1 Delta id: u32,
        2 Runs module: Option<u32>,
        3 Delta offset: u64,
        /// 0 for the real function, then 1 and up for those inlined into it.
        4 Plain inline_depth: u32,
        5 Delta name: u32,
        6 Delta file: Option<u32>,
        7 Plain line: Option<u32>,
    }
}

table! {
    /// A kernel's or shader's source file.
    Source = 31, "sources" {
        1 Delta id: u32,
        2 Bytes name: String,
        /// The blob that holds its text.
        3 Delta blob: Option<u64>,
    }
}

table! {
    /// What a series of `counters`, `samples` or `kernel_lines` measures.
    Metric = 32, "metrics" {
        1 Delta id: u32,
        2 Bytes name: String,
        3 Bytes unit: Option<String>,
        4 Plain device: Option<u32>,
        5 Plain process: Option<u32>,
    }
}

table! {
    /// The filter that the file was exported with, which readers apply again. Row 0 has its span and pid.
    Excerpt = 33, "excerpts" {
        1 Delta id: u32,
        2 Plain start: Option<u64>,
        3 Plain end: Option<u64>,
        4 Plain pid: Option<u32>,
        /// The other rows are the spans of the chosen frames or range. Those of one choice have one number here.
        5 Runs choice: Option<u32>,
    }
}

/// Is shown each of the definition tables.
pub trait DefinitionVisitor {
    fn table<T: Definition>(&mut self, rows: &BTreeMap<u32, T>);
}

/// A row of a definition table.
pub trait Definition: Table {}

/// Takes their memory out of `room`, which is `None` once it has run out. Later rows are then left out.
fn decode_within<T: Definition>(payload: &[u8], count: u32, room: &mut Option<u64>) -> Decoded<Vec<T>> {
    let mut rows = Vec::new();
    visit_rows(payload, count, |row: T| {
        // A tree that is filled in order leaves its nodes half empty.
        *room = room.and_then(|room| room.checked_sub((2 * size_of::<T>() + row.heap_bytes()) as u64));
        rows.extend(room.map(|_| row));
    })?;
    Ok(rows)
}

macro_rules! definitions {
    ($($field:ident: $row:ident,)+) => {
        /// Every definition in a file, by id.
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct Definitions {
            $(pub $field: BTreeMap<u32, $row>,)+
        }

        $(impl Definition for $row {})+

        impl Definitions {
            /// Each table's id, name and columns.
            pub const TABLES: &[super::TableSchema] = &[$(($row::ID, $row::NAME, $row::COLUMN_NAMES)),+];

            pub fn visit(&self, visitor: &mut impl DefinitionVisitor) {
                $(visitor.table(&self.$field);)+
            }

            /// Defines every row again.
            pub fn write_to(&self, writer: &mut crate::Writer<impl std::io::Write>) {
                $(self.$field.values().for_each(|row| writer.define(row));)+
            }

            pub(crate) fn load(&mut self, table: u16, payload: &[u8], rows: u32, room: &mut Option<u64>) -> Decoded<()> {
                $(if table == $row::ID {
                    let rows = decode_within::<$row>(payload, rows, room)?;
                    self.$field.extend(rows.into_iter().map(|row| (row.id, row)));
                })+
                Ok(())
            }
        }
    };
}

definitions! {
    recordings: Recording,
    hosts: Host,
    processes: Process,
    threads: Thread,
    devices: Device,
    queues: Queue,
    strings: Text,
    functions: Function,
    parameters: Parameter,
    enumerators: Enumerator,
    windows: Window,
    notes: Note,
    modules: Module,
    stacks: Stack,
    symbols: Symbol,
    sources: Source,
    metrics: Metric,
    excerpts: Excerpt,
}
