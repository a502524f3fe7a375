//! CUDA's device work. CUPTI reports it in batches, each record with the correlation id of its call.

mod links;
mod records;

use std::collections::hash_map::Entry;

use gpuscope_api::cuda;
use gpuscope_ring::Attached;
use gpuscope_ring::cuda::{Due, News};
use gpuscope_trace::{Layer, Queue, Timing, Work, WorkKind};
use rustc_hash::FxHashMap;

use self::links::{Link, Links};
use self::records::{Activity, Names};
use super::{Stream, Transcriber};
use crate::code::names::symbols::readable;
use crate::journal::Journal;
use crate::remark::Remark;

/// CUPTI maps the device's clock onto ours, and can be off by milliseconds. Beyond this it is disbelieved.
const SLACK_NS: u64 = 100_000_000;

/// One process's use of CUDA.
#[derive(Default)]
pub struct Cuda {
    links: Links,
    /// The id of each name and the kind of its work, by the probe's key.
    kernels: FxHashMap<u64, (u32, WorkKind)>,
    /// By device and stream. Unified memory's traffic has no stream.
    lanes: FxHashMap<(u32, Option<u32>), Lane>,
    dropped: u64,
    /// How many kernels came without a call.
    strays: u64,
    is_drained: bool,
}

struct Lane {
    queue: u32,
    /// The end of its latest work, as CUPTI gave it and as we placed it.
    last_end: [u64; 2],
}

#[derive(Debug, PartialEq)]
enum Fault {
    NoTimes,
    Impossible,
}

impl Cuda {
    /// A graph's nodes are not announced, so there is no telling when all have come.
    pub fn is_settled(&self) -> bool {
        self.links.is_empty()
    }

    /// Says what will never be reported.
    pub fn close(&self, journal: &mut Journal) {
        let missing = match self.is_drained {
            true => self.links.count(Due::Surely).saturating_sub(self.dropped + self.strays),
            false => (self.links.count(Due::Surely) + self.links.count(Due::Likely)).saturating_sub(self.dropped),
        };
        journal.remark(Remark::CudaUnreported { was_drained: self.is_drained }, missing);
    }
}

impl Lane {
    /// Returns the start and the duration. Work that seems to begin before its call is moved, and pushes on what
    /// follows it in the stream.
    fn place(&mut self, [start, end]: [u64; 2], entered: Option<u64>, reported: u64) -> Result<(u64, u64), Fault> {
        let earliest = entered.unwrap_or(0);
        if start == 0 || end == 0 {
            return Err(Fault::NoTimes);
        }
        if end < start || end > reported.saturating_add(SLACK_NS) || start.saturating_add(SLACK_NS) < earliest {
            return Err(Fault::Impossible);
        }
        let [given_end, placed_end] = self.last_end;
        let placed = start.max(earliest).max(if start >= given_end { placed_end } else { 0 });
        self.last_end = self.last_end.max([end, placed + (end - start)]);
        Ok((placed, end - start))
    }
}

impl Transcriber {
    /// `None` if it makes no sense.
    pub(super) fn cuda_news(&mut self, stream: &Stream, words: &[u64], data: Attached, now: u64) -> Option<()> {
        let ((&news, words), state) = (words.split_first()?, &mut self.processes.get(stream.member)?.cuda);
        match (News::from_word(news)?, words) {
            (News::Function, &[id]) => cuda::learn(id as usize, &data.text(0)?)?,
            (News::Link, &[correlation, own, due]) => {
                let (open, due) = (stream.open.last()?, Due::from_word(due)?);
                state.links.add(correlation as u32, Link { call: open.id, entered: open.start, own: own as u32, due });
            }
            (News::Unlink, &[correlation]) => _ = state.links.meet(correlation as u32),
            (News::Kernel, &[key]) => {
                let name = readable(&data.text(0)?);
                state.kernels.insert(key, (self.journal.intern(&name), WorkKind::of_kernel(&name)));
            }
            (News::Work, &[name, wall_lead, ref record @ ..]) => {
                self.cuda_work(stream, record, name, wall_lead, now)?
            }
            (News::Dropped, &[count]) => {
                let count = count.min(u32::MAX.into());
                state.dropped += count;
                self.journal.remark(Remark::CudaDropped, count);
            }
            (News::Drained, []) => state.is_drained = true,
            _ => return None,
        }
        Some(())
    }

    fn cuda_work(&mut self, stream: &Stream, record: &[u64], name: u64, wall_lead: u64, now: u64) -> Option<()> {
        let (member, devices, journal) = (self.processes.get(stream.member)?, &mut self.devices, &mut self.journal);
        let device_of = |ordinal| member.allocations.owners.get(&cuda::device_handle(ordinal)).copied().flatten();
        let key_of = |ordinal| Some(devices.key_of(device_of(ordinal)?).to_owned());
        let names = Names { kernel: member.cuda.kernels.get(&name).copied(), device: &key_of };
        let Some(activity) = Activity::decode(record, names, journal)? else { return Some(()) };
        let Activity { work, stamps, ordinal, stream, correlation } = activity;
        // If CUPTI would not take our clock, it gives the wall clock's times.
        let stamps = stamps.map(|stamp| stamp.checked_sub(wall_lead).filter(|_| wall_lead > now).unwrap_or(stamp));
        let link = member.cuda.links.meet(correlation);
        if link.is_none() && !self.schedule.is_on(Some(stamps[0]).filter(|&start| start != 0).unwrap_or(now)) {
            return Some(());
        }
        member.cuda.strays += u64::from(link.is_none() && work.kind.is_kernel());
        let device = device_of(ordinal).unwrap_or_else(|| devices.id(&format!("CUDA/{ordinal}"), None, journal));
        let lane = match member.cuda.lanes.entry((ordinal, stream)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let name = Some(stream.map_or("unified memory".into(), |stream| format!("stream {stream}")));
                let queue = Queue { id: 0, device, process: Some(member.row.id), handle: stream.map(u64::from), name };
                new.insert(Lane { queue: devices.add_queue(queue, journal), last_end: [0; 2] })
            }
        };
        let placed = lane.place(stamps, link.map(|link| link.entered), now).map_err(|fault| {
            let device = devices.name_of(device);
            let remark =
                if fault == Fault::NoTimes { Remark::NoTimes { device } } else { Remark::ImpossibleTimes { device } };
            journal.remark(remark, 1);
        });
        let (start, duration) = placed.ok().unzip();
        let row = Work {
            id: devices.next_work_id(),
            queue: lane.queue,
            call: link.map(|link| link.call),
            issued: link.map(|link| link.entered),
            start,
            duration,
            timing: start.map(|_| Timing::DEVICE),
            layer: Layer::COMMAND,
            parent: link.and_then(|link| devices.parent_of(link.call)),
            ..work
        };
        devices.commands += 1;
        match link {
            Some(link) => member.client.contents.write(cuda::ticket(link.own), row, journal),
            None => journal.writer.push(&row),
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    #[test]
    fn early_work_is_moved_behind_its_call_and_keeps_the_streams_order() {
        let mut lane = Lane { queue: 0, last_end: [0; 2] };
        assert_eq!(lane.place([990, 1090], Some(1000), 5000), Ok((1000, 100)));
        assert_eq!(lane.place([1092, 1192], Some(1010), 5000), Ok((1100, 100)));
        // The nodes of a graph overlap within their stream.
        assert_eq!(lane.place([1100, 1150], Some(1010), 5000), Ok((1100, 50)));
        assert_eq!(lane.place([2000, 2100], None, 5000), Ok((2000, 100)));
    }

    #[test]
    fn times_that_cannot_be_are_refused() {
        let mut lane = Lane { queue: 0, last_end: [0; 2] };
        let mut place = |stamps| lane.place(stamps, Some(2 * SECOND), 3 * SECOND).unwrap_err();
        assert_eq!([place([0, 0]), place([2 * SECOND, 0])], [Fault::NoTimes, Fault::NoTimes]);
        for stamps in [[2 * SECOND + 9, 2 * SECOND], [SECOND, 2 * SECOND], [2 * SECOND, u64::MAX]] {
            assert_eq!(place(stamps), Fault::Impossible);
        }
    }
}
