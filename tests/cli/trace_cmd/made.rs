//! Writes small `trace.dat` files, for what the one real capture does not show. A test has trace-cmd read them too.

use std::io::Write;

use flate2::write::ZlibEncoder;

pub const PAGE: usize = 4096;
/// The ids of the scheduler's three events.
pub const QUEUE: u64 = 701;
pub const RUN: u64 = 702;
pub const DONE: u64 = 703;

#[derive(Clone, Copy)]
pub enum Entry {
    /// The nanoseconds since the entry before it, the event's id, and the job.
    Event(u64, u64, u64),
    /// The same with a long tail, which needs a word of its own for its length.
    Long(u64, u64, u64),
    Discarded(u64),
    Extend(u64),
    Stamp(u64),
}

#[derive(Clone)]
pub struct Page {
    pub time: u64,
    pub entries: Vec<Entry>,
    /// Events were lost before it, and perhaps counted.
    pub missed: Option<Option<u64>>,
}

#[derive(Clone)]
pub struct Dat {
    pub version: u8,
    /// A 32-bit big-endian kernel, or else a 64-bit little-endian one.
    pub is_big: bool,
    pub compression: &'static str,
    pub clock: &'static str,
    /// The multiplier and shift that turn the clock's ticks into nanoseconds.
    pub rate: Option<(u64, u64)>,
    /// By buffer and CPU.
    pub buffers: Vec<[Vec<Page>; 2]>,
}

impl Dat {
    fn n(&self, size: usize, value: impl TryInto<u64>) -> Vec<u8> {
        let value = value.try_into().ok().unwrap();
        if self.is_big { value.to_be_bytes()[8 - size..].to_vec() } else { value.to_le_bytes()[..size].to_vec() }
    }

    fn long(&self) -> usize {
        if self.is_big { 4 } else { 8 }
    }

    fn text(&self, text: &str) -> Vec<u8> {
        [self.n(8, text.len()), text.into()].concat()
    }

    fn entry(&self, entry: Entry) -> Vec<u8> {
        let head = |kind: u64, delta: u64| self.n(4, if self.is_big { kind << 27 | delta } else { delta << 5 | kind });
        let time = |kind, time: u64| [head(kind, time % (1 << 27)), self.n(4, time >> 27)].concat();
        let record = |id, job| {
            let (common, names) = ([self.n(2, id), self.n(2, 0), self.n(4, 41)].concat(), *b"gfx\0gpu\0");
            [common, self.n(4, 5), self.n(4, job), self.n(4, 1), names.into()].concat()
        };
        match entry {
            Entry::Event(delta, id, job) => [head(7, delta), record(id, job)].concat(),
            Entry::Long(delta, id, job) => [head(0, delta), self.n(4, 204), record(id, job), vec![0; 172]].concat(),
            Entry::Discarded(delta) => [head(29, delta), self.n(4, 12), vec![0xff; 8]].concat(),
            Entry::Extend(delta) => time(30, delta),
            Entry::Stamp(stamp) => time(31, stamp),
        }
    }

    fn page(&self, page: &Page) -> Vec<u8> {
        let entries: Vec<_> = page.entries.iter().flat_map(|&entry| self.entry(entry)).collect();
        let flags = page.missed.map_or(0, |count| 1 << 31 | usize::from(count.is_some()) << 30);
        let count = self.n(self.long(), page.missed.flatten().unwrap_or(0));
        let mut bytes = [self.n(8, page.time), self.n(self.long(), entries.len() | flags), entries, count].concat();
        bytes.resize(PAGE, 0);
        bytes
    }

    /// The parts that both versions have, each with the id of its section.
    fn parts(&self) -> [(u64, Vec<u8>); 6] {
        let field = |(name, offset, size)| format!("\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:0;\n");
        let (long, data) = (self.long(), 8 + self.long());
        let page = [("u64 timestamp", 0, 8), ("local_t commit", 8, long), ("int overwrite", 8, 1)].map(field).concat()
            + &field(("char data", data, PAGE - data));
        let common = [("unsigned short common_type", 0, 2), ("int common_pid", 4, 4)].map(field).concat();
        let own = [("u32 fence_context", 8, 4), ("u32 fence_seqno", 12, 4), ("int hw_job_count", 16, 4)].map(field);
        let own = own.concat() + &[("char name[4]", 20, 4), ("char dev[4]", 24, 4)].map(field).concat();
        let events = [("queue", QUEUE), ("run", RUN), ("done", DONE)].map(|(step, id)| {
            let print = "print fmt: \"seqno=%u\", REC->fence_seqno";
            self.text(&format!("name: drm_sched_job_{step}\nID: {id}\nformat:\n{common}\n{own}\n{print}\n"))
        });
        [
            (16, [b"header_page\0".into(), self.text(&page), b"header_event\0".into(), self.text("\n")].concat()),
            (17, self.n(4, 0)),
            (18, [self.n(4, 1), b"gpu_scheduler\0".into(), self.n(4, 3), events.concat()].concat()),
            (19, self.n(4, 0)),
            (20, self.n(4, 0)),
            (21, self.text("41 painter\n")),
        ]
    }

    fn option(&self, id: u64, data: &[u8]) -> Vec<u8> {
        [self.n(2, id), self.n(4, data.len()), data.into()].concat()
    }

    fn rate_option(&self) -> Vec<u8> {
        let data =
            self.rate.map(|(multiplier, shift)| [self.n(4, multiplier), self.n(4, shift), self.n(8, 0)].concat());
        data.map_or(Vec::new(), |data| self.option(14, &data))
    }

    fn pack(&self, bytes: &[u8]) -> Vec<u8> {
        let packed = match self.compression {
            "zstd" => zstd::encode_all(bytes, 1).unwrap(),
            "zlib" => {
                let mut encoder = ZlibEncoder::new(Vec::new(), Default::default());
                encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
            }
            _ => return bytes.into(),
        };
        [self.n(4, packed.len()), self.n(4, bytes.len()), packed].concat()
    }

    /// Appends a CPU's pages, one to a chunk, and gives their offset and size.
    fn append_cpu(&self, file: &mut Vec<u8>, pages: &[Page]) -> Vec<u8> {
        file.resize(file.len().next_multiple_of(PAGE), 0);
        let (offset, data) =
            (file.len(), pages.iter().flat_map(|page| self.pack(&self.page(page))).collect::<Vec<_>>());
        file.extend(if self.compression == "none" { Vec::new() } else { self.n(4, pages.len()) });
        file.extend(&data);
        [self.n(8, offset), self.n(8, data.len())].concat()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let start = [b'0' + self.version, 0, self.is_big.into(), self.long() as u8];
        let file = [&b"\x17\x08\x44tracing"[..], &start, &self.n(4, PAGE)].concat();
        if self.version == 7 { self.version_7(file) } else { self.version_6(file) }
    }

    fn version_6(&self, mut file: Vec<u8>) -> Vec<u8> {
        file.extend(self.parts().into_iter().flat_map(|(_, part)| part));
        file.extend([self.n(4, 2), b"options  \0".into(), self.option(4, b""), self.rate_option()].concat());
        let mut pointers = vec![None];
        for _ in 1..self.buffers.len() {
            pointers.push(Some(file.len() + 6));
            file.extend(self.option(3, b"\0\0\0\0\0\0\0\0more\0"));
        }
        file.extend(self.n(2, 0));
        for (cpus, pointer) in self.buffers.iter().zip(pointers) {
            let place = file.len();
            pointer.into_iter().for_each(|at| patch(&mut file, at, &self.n(8, place)));
            file.extend([b"flyrecord\0".into(), vec![0; 32], self.text(&format!("boot [{}]\n", self.clock))].concat());
            let list: Vec<_> = cpus.iter().flat_map(|pages| self.append_cpu(&mut file, pages)).collect();
            patch(&mut file, place + 10, &list);
        }
        file
    }

    fn version_7(&self, mut file: Vec<u8>) -> Vec<u8> {
        let head =
            |id, is_packed: bool, size: usize| [self.n(2, id), self.n(2, is_packed), vec![0; 4], self.n(8, size)];
        let is_packed = self.compression != "none";
        file.extend(format!("{}\01\0", self.compression).bytes().chain([0; 8]));
        let (pointer, mut options) = (file.len() - 8, [self.option(8, &self.n(4, 2)), self.rate_option()].concat());
        for (id, part) in self.parts().map(|(id, part)| (id, self.pack(&part))) {
            options.extend(self.option(id, &self.n(8, file.len())));
            file.extend([head(id, is_packed, part.len()).concat(), part].concat());
        }
        for (cpus, name) in self.buffers.iter().zip(["", "more"]) {
            let place = file.len();
            file.extend([0; 16]);
            let list = [0, 1].map(|cpu| [self.n(4, cpu), self.append_cpu(&mut file, &cpus[cpu])].concat()).concat();
            let size = file.len() - place - 16;
            patch(&mut file, place, &head(3, is_packed, size).concat());
            let names = format!("{name}\0{}\0", self.clock).into();
            options.extend(self.option(3, &[self.n(8, place), names, self.n(4, PAGE), self.n(4, 2), list].concat()));
        }
        options.extend(self.option(0, &[0; 8]));
        let place = self.n(8, file.len());
        patch(&mut file, pointer, &place);
        [file, head(0, false, options.len()).concat(), options].concat()
    }
}

fn patch(file: &mut [u8], at: usize, bytes: &[u8]) {
    file[at..][..bytes.len()].copy_from_slice(bytes);
}
