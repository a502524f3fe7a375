//! What the probe tells apart from calls.

use gpuscope_ring::record::Fact;
use gpuscope_ring::{Record, Span};
use gpuscope_trace::{Allocation, Mark, Range, Thread};

use super::allocations::memory_kind;
use super::contents::Content;
use super::counts::Slowed;
use super::frames::Moment;
use super::replayable::gl_function;
use super::spans::Timed;
use super::{Stream, Transcriber};
use crate::remark::Remark;

impl Transcriber {
    /// `None` if it makes no sense.
    #[inline(never)]
    pub(super) fn fact(
        &mut self,
        stream: &mut Stream,
        Record { head, ticks, words, attached: data }: Record,
    ) -> Option<()> {
        let (fact, journal) = (Fact::from_detail(head.detail())?, &mut self.journal);
        let now = Moment { time: self.clock.ns(ticks), next_call: self.calls_entered };
        if let (Fact::Thread, &[pid, parent_pid, tid]) = (fact, words) {
            let pids = [pid as u32, parent_pid as u32];
            let process = self.processes.join(stream.member, pids, now, &mut self.schedule, journal);
            stream.announced = Thread { id: 0, process, tid: Some(tid), name: data.text(0) };
            return Some(());
        }
        let member = self.processes.get(stream.member)?;
        let mut name = || data.text(0).map(|name| journal.intern(&name));
        match (fact, words) {
            (Fact::Command, _) => {
                member.row.command = Some(data.text(0)?.split_terminator('\0').map(String::from).collect());
                journal.writer.define(&member.row);
            }
            (Fact::Exit, &[code]) => (member.row.exit_code, member.row.end) = (Some(code as u32), Some(now.time)),
            (Fact::Queue, &[handle]) => {
                let device = data.text(0).zip(data.text(1));
                self.devices.define_queue(&mut member.client, member.row.id, handle, device, journal);
            }
            (Fact::Kernel, &[handle]) => _ = member.objects.kernels.insert(handle, name()),
            (Fact::Region, &[address, bytes]) => _ = member.objects.regions.insert(address, bytes),
            (Fact::RegionFreed, [address]) => _ = member.objects.regions.remove(address),
            (Fact::Cuda, _) => self.cuda_news(stream, words, data, now.time)?,
            (Fact::Problem, _) => journal.remark(Remark::Untraced(data.text(0)?), 1),
            (Fact::Code, _) => {
                self.recent_labels = Default::default();
                member.sites.map(&data.at(0)?.bytes(), member.row.pid?, now.time, &mut self.modules);
            }
            (Fact::Place, &[address]) => member.sites.place(address, &data.text(0)?, &mut self.stacks, journal),
            (Fact::Site, _) if stream.operation.is_some_and(|operation| operation.site.is_some()) => {}
            (Fact::Site, addresses) => {
                let site = member.sites.stack(addresses, &mut self.stacks, journal);
                stream.open.last_mut().into_iter().for_each(|open| open.site = site);
            }
            (Fact::Owner, &[handle]) => {
                let device = data.text(0).map(|key| self.devices.id(&key, data.text(1).as_deref(), journal));
                member.allocations.owners.insert(handle, device);
            }
            (Fact::Allocated, &[address, memory, owner, ref bytes @ ..]) => {
                let row = Allocation {
                    process: member.row.id,
                    device: member.allocations.owners.get(&owner).copied().flatten(),
                    address,
                    bytes: bytes.first().copied(),
                    memory: memory_kind(memory),
                    start: Some(now.time),
                    call: stream.open.last().map(|open| open.id),
                    ..Allocation::default()
                };
                member.allocations.born(row, &self.schedule, journal);
            }
            (Fact::Retained, &[address]) => member.allocations.retained(address),
            (Fact::Released, &[address]) => {
                let call = stream.open.last().map(|open| open.id);
                member.allocations.released(address, now.time, call, &self.schedule, journal);
            }
            (Fact::Hashing, &[start]) => self.hold_up(stream, [start, ticks], Remark::Hashing),
            (Fact::Copying, &[start]) => self.hold_up(stream, [start, ticks], Remark::Copying),
            (Fact::Argument, _) => stream.prepared.begin(words, data, &mut self.blobs, journal)?,
            (Fact::ArgumentPart, _) => stream.prepared.add_part(data, &mut self.blobs, journal)?,
            (Fact::MadeUp, _) => self.made_up(stream, Record { head, ticks, words, attached: data })?,
            (Fact::Unfaithful, &[index]) => {
                journal.remark(Remark::Unfaithful { function: gl_function(index)?.1.name, reason: data.text(0)? }, 1);
            }
            (Fact::ContentDue, &[ticket]) => member.client.contents.expect(ticket),
            (Fact::Content, &[ticket]) => member.client.contents.tell(ticket, None, journal),
            (Fact::Content, &[ticket, hash, host, device, offset]) => {
                member.client.contents.tell(ticket, Some(Content { hash, host, device, offset }), journal);
            }
            (Fact::Instrumented, []) => stream.slowed = Some(Slowed::Around),
            (Fact::Instrumented, &[number, layout, ref work_items @ ..]) => {
                stream.slowed = Some(Slowed::Launch(number));
                member.client.launches.begin(
                    [number, layout],
                    work_items.first().copied(),
                    &mut self.layouts,
                    journal,
                )?;
            }
            (Fact::Counted, &[number]) => {
                let buffer = data.at(0).map(|item| item.bytes());
                member.client.launches.counted(number, buffer.as_deref(), &mut self.layouts, journal);
            }
            (Fact::NotInstrumented, _) => {
                let (kernel, reason, is_counted) = (data.text(0)?, data.text(1)?, words.is_empty());
                journal.remark(Remark::NotInstrumented { kernel, reason, is_counted }, 1);
                self.layouts.fell_back += 1;
            }
            (Fact::Instrumenting, &[start]) => self.hold_up(stream, [start, ticks], Remark::Instrumenting),
            (Fact::Frame, &[index]) => member.frames.end(member.row.id, index, now, &mut self.schedule, journal),
            (Fact::Calibration, &[handle, before, device_ns]) => {
                let queue = self.devices.queue(&mut member.client, member.row.id, handle, journal);
                member.client.clock(queue).calibrate(device_ns, self.clock.ns(before)..=now.time);
            }
            (Fact::Submitted, &[ticket, handle]) => {
                // Recording may have begun during the call.
                if let Some(open) = stream.open.last() {
                    let queue = self.devices.queue(&mut member.client, member.row.id, handle, journal);
                    member.spans.submit(ticket, queue, open.id, open.start, journal);
                }
            }
            (Fact::Timed, &[ticket, span, depth, ref stamps @ ..]) => {
                let name = data.text(0).filter(|name| !name.is_empty()).map(|name| journal.intern(&name));
                let (span, stamps) = (Span::from_word(span)?, stamps.try_into().ok());
                let timed =
                    Timed { ticket, span, depth, name, stamps, reported: now.time, slowed: stream.slowed.take() };
                member.spans.report(timed, &mut member.client, &mut self.devices, journal);
            }
            (Fact::Figures, &[ticket, ref figures @ ..]) => {
                member.spans.describe(ticket, &data.text(0)?, figures, journal)
            }
            (Fact::Settled, &[ticket]) => member.spans.settle(ticket),
            (Fact::RangeBegin, _) => stream.ranges.begin(name()?, now, &self.schedule, journal),
            (Fact::RangeEnd, _) => _ = self.end_range(stream, Some(now)),
            (Fact::Mark, _) => {
                let mark = Mark {
                    name: name()?,
                    time: Some(now.time),
                    call: stream.open.last().map(|open| open.id),
                    ..Mark::default()
                };
                let thread = Some(self.thread(stream));
                self.journal.writer.push(&Mark { thread, ..mark });
            }
            _ => return None,
        }
        Some(())
    }

    /// `None` if none is open.
    pub(super) fn end_range(&mut self, stream: &mut Stream, now: Option<Moment>) -> Option<()> {
        let range = stream.ranges.end(now)?;
        if range.start.is_some_and(|start| self.schedule.is_on(start)) {
            let thread = Some(self.thread(stream));
            self.journal.writer.push(&Range { thread, ..range });
        }
        Some(())
    }
}
