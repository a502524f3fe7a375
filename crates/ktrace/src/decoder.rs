//! Hands each record to the source that understands it.

use std::collections::BTreeMap;

use crate::event::Event;
use crate::sources::{Joiner, Kernel, SOURCES, Source};
use crate::{ByteOrder, Format, Sink, Totals};

pub struct Decoder {
    known: BTreeMap<u16, (Format, &'static Source)>,
    order: ByteOrder,
    joiner: Joiner,
}

impl Decoder {
    /// Formats of other events than [`crate::EVENTS`] are ignored, and so are their records.
    pub fn new(formats: impl IntoIterator<Item = Format>, order: ByteOrder) -> Self {
        let known = formats.into_iter().filter_map(|format| {
            let source = SOURCES.iter().find(|source| source.system == format.system && source.name == format.name)?;
            Some((format.id, (format, source)))
        });
        let known: BTreeMap<_, _> = known.collect();
        let kernel = Kernel::new(known.values().map(|(_, source)| source.name));
        Self { known, order, joiner: Joiner::new(kernel) }
    }

    /// The ids worth switching on in this kernel. The others would only repeat what these say.
    pub fn wanted(&self) -> impl Iterator<Item = u16> {
        self.known.iter().filter(|(_, (_, source))| (source.is_wanted)(&self.joiner.kernel)).map(|(&id, _)| id)
    }

    /// Takes the next event in time. `raw` starts at `common_type`. `thread` overrides `common_pid`, for perf, which
    /// translates ids into the reader's namespace and gives 0 for a thread outside it.
    pub fn feed(&mut self, time: u64, thread: Option<u32>, raw: &[u8], sink: &mut impl Sink) {
        let decoded = self.order.read(raw, 0, 2).and_then(|id| match self.known.get(&(id as u16)) {
            Some((format, source)) => {
                (source.decode)(&mut self.joiner, &Event::new(time, thread, format, self.order, raw)?, sink)
            }
            None => Some(()),
        });
        self.joiner.jobs.totals.undecodable += u64::from(decoded.is_none());
    }

    /// Events were lost here. Jobs that could now be mistaken for others are given out as they are.
    pub fn gap(&mut self, sink: &mut impl Sink) {
        self.joiner.jobs.gap(sink);
    }

    /// Gives out the jobs that never finished, with the times that are known.
    pub fn finish(self, sink: &mut impl Sink) -> Totals {
        self.joiner.jobs.finish(sink)
    }
}
