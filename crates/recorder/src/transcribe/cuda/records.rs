//! Reads the start of one of CUPTI's activity records.

use gpuscope_api::cuda::cupti::{self, copy, fill, kernel, migration, peer_copy};
use gpuscope_api::cuda::signatures::Field;
use gpuscope_trace::{Attributes, Direction, MemoryKind, Value, ValueWriter, Work, WorkKind};

use crate::journal::Journal;

pub struct Activity {
    /// All but where and when it ran, and why.
    pub work: Work,
    pub stamps: [u64; 2],
    pub ordinal: u32,
    pub stream: Option<u32>,
    /// 0 for none.
    pub correlation: u32,
}

pub struct Names<'a> {
    pub kernel: Option<(u32, WorkKind)>,
    /// The key of the device with an ordinal.
    pub device: &'a dyn Fn(u32) -> Option<String>,
}

struct Decoder<'a> {
    bytes: [u8; kernel::BYTES],
    attributes: ValueWriter,
    names: Names<'a>,
    journal: &'a mut Journal,
}

impl Activity {
    /// `None` if it is malformed, and `Some(None)` if it tells of no work.
    pub fn decode(record: &[u64], names: Names, journal: &mut Journal) -> Option<Option<Self>> {
        let mut decoder = Decoder { bytes: [0; _], attributes: ValueWriter::default(), names, journal };
        decoder.bytes.as_chunks_mut().0.iter_mut().zip(record).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        let kind = decoder.small(kernel::KIND);
        (cupti::record_bytes(kind)? == size_of_val(record)).then_some(())?;
        macro_rules! in_stream {
            ($layout:ident) => {{
                use $layout::*;
                let work = decoder.$layout();
                Some(decoder.in_stream(work, [START, END, DEVICE, STREAM, CORRELATION, GRAPH, NODE]))
            }};
        }
        let mut activity = match kind {
            cupti::KIND_KERNEL => in_stream!(kernel),
            cupti::KIND_COPY => in_stream!(copy),
            cupti::KIND_PEER_COPY => in_stream!(peer_copy),
            cupti::KIND_FILL => in_stream!(fill),
            _ => decoder.migration(),
        };
        if let Some(activity) = activity.as_mut().filter(|_| !decoder.attributes.as_bytes().is_empty()) {
            activity.work.attributes = Some(Attributes::from(&decoder.attributes));
        }
        Some(activity)
    }
}

impl Decoder<'_> {
    fn word(&self, field: Field) -> u64 {
        field.read(&self.bytes).unwrap_or_default()
    }

    fn small(&self, field: Field) -> u32 {
        self.word(field) as u32
    }

    fn attribute(&mut self, name: &str) -> &mut ValueWriter {
        self.attributes.key(self.journal.intern(name))
    }

    fn in_stream(&mut self, work: Work, fields: [Field; 7]) -> Activity {
        let [start, end, device, stream, correlation, graph, node] = fields.map(|field| self.word(field));
        if graph != 0 {
            self.attribute("graph").value(&Value::Uint(graph));
            self.attribute("graph_node").value(&Value::Uint(node));
        }
        let (ordinal, stream, correlation) = (device as u32, Some(stream as u32), correlation as u32);
        Activity { work, stamps: [start, end], ordinal, stream, correlation }
    }

    fn kernel(&mut self) -> Work {
        use kernel::*;
        for (name, fields) in [("grid", [GRID_X, GRID_Y, GRID_Z]), ("block", [BLOCK_X, BLOCK_Y, BLOCK_Z])] {
            let sizes = fields.map(|field| Value::Uint(self.word(field)));
            self.attribute(name).array(|out| sizes.iter().for_each(|size| out.value(size)));
        }
        let (shared, registers) = (self.word(STATIC_SHARED) + self.word(DYNAMIC_SHARED), self.word(REGISTERS));
        self.attribute("shared_memory_bytes").value(&Value::Uint(shared));
        self.attribute("registers_per_thread").value(&Value::Uint(registers));
        let (name, kind) = self.names.kernel.unzip();
        Work { kind: kind.unwrap_or(WorkKind::KERNEL), name, ..Work::default() }
    }

    fn copy(&mut self) -> Work {
        let direction = match self.small(copy::ROUTE) {
            cupti::HOST_TO_DEVICE | cupti::HOST_TO_ARRAY => Some(Direction::HOST_TO_DEVICE),
            cupti::DEVICE_TO_HOST | cupti::ARRAY_TO_HOST => Some(Direction::DEVICE_TO_HOST),
            cupti::DEVICE_TO_DEVICE
            | cupti::PEER_TO_PEER
            | cupti::ARRAY_TO_ARRAY
            | cupti::ARRAY_TO_DEVICE
            | cupti::DEVICE_TO_ARRAY => Some(Direction::DEVICE_TO_DEVICE),
            cupti::HOST_TO_HOST => Some(Direction::HOST_TO_HOST),
            _ => None,
        };
        self.movement(direction, [copy::SIZE, copy::SOURCE, copy::DESTINATION])
    }

    fn peer_copy(&mut self) -> Work {
        self.peers([peer_copy::SOURCE_DEVICE, peer_copy::DESTINATION_DEVICE]);
        self.movement(Some(Direction::DEVICE_TO_DEVICE), [peer_copy::SIZE, peer_copy::SOURCE, peer_copy::DESTINATION])
    }

    fn fill(&mut self) -> Work {
        let (bytes, destination_memory) = (Some(self.word(fill::SIZE)), self.memory(fill::DESTINATION));
        Work { kind: WorkKind::FILL, bytes, destination_memory, ..Work::default() }
    }

    fn migration(&mut self) -> Option<Activity> {
        use migration::*;
        let (direction, device) = match self.small(ROUTE) {
            cupti::MIGRATION_TO_DEVICE => (Direction::HOST_TO_DEVICE, DESTINATION_DEVICE),
            cupti::MIGRATION_TO_HOST => (Direction::DEVICE_TO_HOST, SOURCE_DEVICE),
            cupti::MIGRATION_TO_PEER => (Direction::DEVICE_TO_DEVICE, SOURCE_DEVICE),
            _ => return None,
        };
        if direction == Direction::DEVICE_TO_DEVICE {
            self.peers([SOURCE_DEVICE, DESTINATION_DEVICE]);
        }
        let cause = match self.small(CAUSE) {
            cupti::CAUSE_USER => "requested",
            cupti::CAUSE_COHERENCE => "page fault",
            cupti::CAUSE_PREFETCH => "speculation",
            cupti::CAUSE_EVICTION => "eviction",
            cupti::CAUSE_ACCESS_COUNTERS => "access counters",
            _ => "unknown",
        };
        let address = Value::Pointer(self.word(ADDRESS));
        self.attribute("address").value(&address);
        self.attribute("cause").text(cause.as_bytes());
        let work = Work {
            kind: WorkKind::MIGRATE,
            bytes: Some(self.word(SIZE)),
            direction: Some(direction),
            source_memory: Some(MemoryKind::MANAGED),
            destination_memory: Some(MemoryKind::MANAGED),
            ..Work::default()
        };
        let stamps = [self.word(START), self.word(END)];
        Some(Activity { work, stamps, ordinal: self.small(device), stream: None, correlation: 0 })
    }

    fn movement(&self, direction: Option<Direction>, [size, source, destination]: [Field; 3]) -> Work {
        let (bytes, source_memory, destination_memory) =
            (Some(self.word(size)), self.memory(source), self.memory(destination));
        Work { kind: WorkKind::COPY, bytes, direction, source_memory, destination_memory, ..Work::default() }
    }

    fn peers(&mut self, ordinals: [Field; 2]) {
        for (name, ordinal) in ["source_device", "destination_device"].into_iter().zip(ordinals) {
            if let Some(key) = (self.names.device)(self.small(ordinal)) {
                self.attribute(name).text(key.as_bytes());
            }
        }
    }

    fn memory(&self, field: Field) -> Option<MemoryKind> {
        Some(match self.small(field) {
            cupti::MEMORY_PAGEABLE => MemoryKind::PAGEABLE,
            cupti::MEMORY_PINNED => MemoryKind::PINNED,
            cupti::MEMORY_DEVICE | cupti::MEMORY_ARRAY | cupti::MEMORY_DEVICE_STATIC => MemoryKind::DEVICE,
            cupti::MEMORY_MANAGED | cupti::MEMORY_MANAGED_STATIC => MemoryKind::MANAGED,
            _ => return None,
        })
    }
}
