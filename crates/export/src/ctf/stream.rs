//! One host's trace: its metadata, its events in packets, and the index of those.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use gpuscope_trace::Host;

use super::events::Event;
use super::metadata;
use crate::output::Background;
use crate::{Folder, WRITE_BYTES};

const PACKET_MAGIC: u32 = 0xc1fc_1fc1;
/// With the packet's context.
const PACKET_HEADER_BYTES: usize = 84;
const PAGE_BYTES: usize = 4096;
/// Its magic, version 1.1, and the size of an entry.
const INDEX_HEADER: [u32; 4] = [0xc1f1_dcc1, 1, 1, 72];
const EXTENDED_HEADER: u16 = u16::MAX;

pub struct Stream {
    path: String,
    file: Background,
    uuid: [u8; 16],
    /// Readers count Unix time in 63 bits.
    latest: u64,
    packet: Vec<u8>,
    /// Of the packet's first event and its last.
    times: (u64, u64),
    packets: u64,
    written: u64,
    index: Vec<u8>,
}

impl Stream {
    pub fn create(folder: &Folder, path: String, host: Option<&Host>, offset: i64) -> io::Result<Self> {
        let random = || u128::from(RandomState::new().hash_one(0));
        let mut uuid = (random() << 64 | random()).to_le_bytes();
        (uuid[6], uuid[8]) = (uuid[6] & 0x0f | 0x40, uuid[8] & 0x3f | 0x80);
        folder.create(&format!("{path}/metadata"))?.write_all(metadata::text(uuid, host, offset).as_bytes())?;
        Ok(Self {
            file: Background::new(folder.create(&format!("{path}/channel0_0"))?),
            path,
            uuid,
            latest: (i64::MAX - 1).saturating_sub(offset.max(0)).max(0) as u64,
            packet: vec![0; PACKET_HEADER_BYTES],
            times: (0, 0),
            packets: 0,
            written: 0,
            index: INDEX_HEADER.map(u32::to_be_bytes).concat(),
        })
    }

    /// `body` adds the context and the fields.
    #[inline(always)]
    pub fn event(&mut self, event: Event, time: u64, body: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let time = time.min(self.latest).max(self.times.1);
        if self.packet.len() == PACKET_HEADER_BYTES {
            self.times = (time, time);
        }
        // From the low 32 bits a reader can tell one overflow, and no more.
        if time - self.times.1 < 1 << 32 {
            self.packet.extend_from_slice(&(event as u16).to_le_bytes());
            self.packet.extend_from_slice(&(time as u32).to_le_bytes());
        } else {
            self.packet.extend_from_slice(&EXTENDED_HEADER.to_le_bytes());
            self.packet.extend_from_slice(&(event as u32).to_le_bytes());
            self.packet.extend_from_slice(&time.to_le_bytes());
        }
        self.times.1 = time;
        body(&mut self.packet);
        if self.packet.len() >= WRITE_BYTES - PAGE_BYTES / 2 { self.write_packet() } else { Ok(()) }
    }

    fn write_packet(&mut self) -> io::Result<()> {
        let content_bits = self.packet.len() as u64 * 8;
        self.packet.resize(self.packet.len().next_multiple_of(PAGE_BYTES), 0);
        let (packet_bits, (first, last)) = (self.packet.len() as u64 * 8, self.times);
        let context = [first, last, content_bits, packet_bits, self.packets].map(u64::to_le_bytes);
        // The stream's two ids, the count of discarded events and the CPU stay 0.
        let header = [&PACKET_MAGIC.to_le_bytes()[..], &self.uuid, &[0; 12], context.as_flattened()].concat();
        self.packet[..header.len()].copy_from_slice(&header);
        self.file.write_all(&self.packet)?;
        let entry = [self.written, packet_bits, content_bits, first, last, 0, 0, 0, self.packets];
        self.index.extend(entry.map(u64::to_be_bytes).as_flattened());
        (self.packets, self.written) = (self.packets + 1, self.written + self.packet.len() as u64);
        self.packet.truncate(PACKET_HEADER_BYTES);
        Ok(())
    }

    pub fn finish(mut self, folder: &Folder) -> io::Result<()> {
        if self.packet.len() > PACKET_HEADER_BYTES || self.packets == 0 {
            self.write_packet()?;
        }
        self.file.flush()?;
        folder.create(&format!("{}/index/channel0_0.idx", self.path))?.write_all(&self.index)
    }
}
