//! Perfetto's protobuf: track events on `CLOCK_MONOTONIC`.

mod samples;
mod schema;
mod wire;

use std::borrow::Cow;
use std::io::{self, Write};

use gpuscope_analysis::rows::all;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{ClockSnapshot, Reader, Sample};
use rustc_hash::FxHashMap;

use self::samples::Samples;
use self::schema::{CLOCK_MONOTONIC, CLOCK_REALTIME, clock_snapshot, defaults, event, interned, packet, track};
use self::wire::Wire;
use crate::WRITE_BYTES;
use crate::describe::Describer;
use crate::draw::{Canvas, Group, Painter, Place, Series, Shape, Slice, Track};
use crate::selected::kernel_lines;
use crate::values::Plain;

pub fn write(reader: &Reader, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let names = Names::new(reader.definitions());
    let describer = Describer::new(&names, selection);
    let (wire, samples) = (preamble(reader, selection), Samples::new(&names.stacks));
    let mut painter = Painter::new(Perfetto { out, wire, samples, interned: FxHashMap::default() }, &describer);
    painter.paint(reader, selection)?;
    for line in kernel_lines(reader, selection) {
        let slice = Slice::new("kernel_line", "kernel line", selection.origin, Shape::Instant);
        painter.slice(Place::Recording("Kernel lines"), slice, |out| describer.kernel_line(out, &line));
        painter.canvas.drain()?;
    }
    painter.canvas.out.write_all(&painter.canvas.wire.bytes)
}

/// The clocks, and the start of the sequence.
fn preamble(reader: &Reader, selection: &Selection) -> Wire {
    let snapshot = all::<ClockSnapshot>(reader).next();
    let monotonic = (CLOCK_MONOTONIC, snapshot.as_ref().map_or(selection.origin, |snapshot| snapshot.time));
    let real = snapshot.and_then(|snapshot| Some((CLOCK_REALTIME, u64::try_from(snapshot.unix_time).ok()?)));
    let metrics = reader.definitions().metrics.values();
    let sampled = metrics.map(|metric| &*metric.name).find(|name| [Sample::CPU_TIME, Sample::CYCLES].contains(name));
    let mut wire = Wire::new();
    wire.packet(0, |out| {
        out.message(packet::CLOCK_SNAPSHOT, |out| {
            for (clock, time) in [monotonic].into_iter().chain(real) {
                out.message(clock_snapshot::CLOCKS, |out| {
                    out.uint(clock_snapshot::CLOCK_ID, clock).uint(clock_snapshot::TIMESTAMP, time);
                });
            }
            out.uint(clock_snapshot::PRIMARY_CLOCK, CLOCK_MONOTONIC);
        });
    });
    wire.packet(packet::STATE_CLEARED, |out| {
        out.message(packet::DEFAULTS, |out| {
            out.uint(packet::TIMESTAMP_CLOCK_ID, CLOCK_MONOTONIC);
            if let Some(name) = sampled {
                out.message(defaults::PERF_SAMPLE, |out| {
                    out.message(defaults::TIMEBASE, |out| _ = out.string(defaults::TIMEBASE_NAME, name));
                });
            }
        });
    });
    wire
}

struct Perfetto<'a, 'w> {
    out: &'w mut dyn Write,
    wire: Wire,
    samples: Samples<'a>,
    /// By kind, and by where the text lies, which is quicker than by what it says.
    interned: FxHashMap<(u32, *const u8, usize), u64>,
}

/// A thread may have the number of its process.
fn group_uuid(group: &Group) -> u64 {
    1 << 32 | u64::from(group.pid)
}

impl<'a> Perfetto<'a, '_> {
    #[inline]
    fn intern(&mut self, field: u32, text: &'a str) -> u64 {
        let next = self.interned.len() as u64 + 1;
        *self.interned.entry((field, text.as_ptr(), text.len())).or_insert_with(|| {
            self.wire.intern(field, next, |out| _ = out.string(interned::TEXT, text));
            next
        })
    }

    fn declare(&mut self, uuid: u64, content: impl FnOnce(&mut Wire)) {
        self.wire
            .packet(0, |out| _ = out.message(packet::TRACK_DESCRIPTOR, |out| content(out.uint(track::UUID, uuid))));
    }

    #[inline(always)]
    fn event(&mut self, kind: u64, track: Track, time: u64, content: impl FnOnce(&mut Wire)) {
        self.wire.packet_at(time, packet::TRACK_EVENT, |out| {
            content(out.uint(event::TYPE, kind).uint(event::TRACK_UUID, track.tid));
        });
    }
}

impl<'a> Canvas<'a> for Perfetto<'a, '_> {
    type Fields = Wire;

    fn group(&mut self, group: &Group) {
        self.declare(group_uuid(group), |out| match group.is_process {
            true => {
                _ = out.message(track::PROCESS, |out| {
                    _ = out.uint(track::PID, group.pid).string(track::PROCESS_NAME, &group.name)
                })
            }
            false => _ = out.string(track::NAME, &group.name),
        });
    }

    fn track(&mut self, Track { pid, tid }: Track, name: &str, group: &Group, is_thread: bool) {
        self.declare(tid.into(), |out| {
            if is_thread {
                out.message(track::THREAD, |out| {
                    out.uint(track::PID, pid).uint(track::TID, tid).string(track::THREAD_NAME, name);
                });
            } else {
                // The viewer merges the lanes of a queue again, since they have one name.
                out.uint(track::PARENT_UUID, group_uuid(group)).string(track::NAME, name);
            }
        });
    }

    fn series(&mut self, series: &Series, group: &Group) {
        self.declare(series.track.tid.into(), |out| {
            out.uint(track::PARENT_UUID, group_uuid(group)).string(track::NAME, &series.name);
            out.message(track::COUNTER, |out| {
                series.unit.iter().for_each(|unit| _ = out.string(track::UNIT_NAME, unit))
            });
        });
    }

    #[inline]
    fn slice(&mut self, track: Track, slice: Slice<'a, '_>, fields: impl FnOnce(&mut Wire)) {
        let category = self.intern(interned::CATEGORIES, slice.category);
        let name =
            if let Cow::Borrowed(name) = slice.name { Some(self.intern(interned::EVENT_NAMES, name)) } else { None };
        let kind = if matches!(slice.shape, Shape::Instant) { event::INSTANT } else { event::BEGIN };
        self.event(kind, track, slice.time, |out| {
            match name {
                Some(iid) => out.uint(event::NAME_IID, iid),
                None => out.string(event::NAME, &slice.name),
            };
            slice.arrows_out.iter().for_each(|&arrow| _ = out.fixed(event::FLOW_IDS, arrow));
            slice.arrow_in.into_iter().for_each(|arrow| _ = out.fixed(event::TERMINATING_FLOW_IDS, arrow));
            fields(out.uint(event::CATEGORY_IIDS, category));
        });
        // Readers sort by time and keep ties in order, so the end need not wait for its turn.
        if let Shape::Span(duration) = slice.shape {
            self.event(event::END, track, slice.time.saturating_add(duration), |_| {});
        }
    }

    fn reading(&mut self, series: &Series, time: u64, value: Plain) {
        self.event(event::COUNTER, series.track, time, |out| match value {
            Plain::Real(value) => _ = out.fixed(event::DOUBLE_COUNTER_VALUE, value.to_bits()),
            Plain::Int(value) => _ = out.uint(event::COUNTER_VALUE, value as u64),
            _ => {}
        });
    }

    fn sample(&mut self, thread: Track, sample: &Sample) -> bool {
        self.samples.write(&mut self.wire, thread, sample);
        true
    }

    #[inline]
    fn drain(&mut self) -> io::Result<()> {
        if self.wire.bytes.len() >= WRITE_BYTES {
            self.out.write_all(&self.wire.bytes)?;
            self.wire.bytes.clear();
        }
        Ok(())
    }
}
