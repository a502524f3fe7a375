//! Joins the events that enter and leave a call, and counts frames.

use gpuscope_trace::{Call, CallFlags, Frame, Value, ValueWriter, WordKind};

use super::input::{Parsed, Stop};
use super::streak::Streak;
use super::values::Parser;
use super::wire::{THREADS, detail, event};
use crate::limits;

/// A thread has one open call, unless the driver calls the program back.
const MAX_OPEN_CALLS: usize = 4096;

#[derive(Default)]
struct Open {
    row: Call,
    /// For the parameters, then for the result.
    words: Vec<u64>,
    values: ValueWriter,
    /// A bit for each position that the trace has given, and for each that has a value.
    given: u64,
    valued: u64,
    elements: u32,
}

#[derive(Default)]
pub struct Calls {
    pub entered: u64,
    returned: u64,
    /// In order of id.
    open: Vec<Open>,
    open_bytes: usize,
    /// For its buffers.
    spare: Open,
    frames: u64,
    frame_start: u64,
    streak: Streak,
}

impl Calls {
    pub fn read(&mut self, parser: &mut Parser) -> Parsed<()> {
        while !parser.input.is_at_end()? {
            if parser.version < THREADS || !self.read_streak(parser) {
                match parser.input.byte()? {
                    event::ENTER => self.enter(parser)?,
                    event::LEAVE => self.leave(parser)?,
                    other => return Err(Stop::damage(format!("an event is of the unknown kind {other}"))),
                }
            }
        }
        Ok(())
    }

    fn read_streak(&mut self, parser: &mut Parser) -> bool {
        let streak = &mut self.streak;
        let bytes = streak.read(parser.input.rest(), self.entered, &parser.signatures);
        let first =
            Call { id: self.entered, return_order: Some(self.returned), thread: streak.thread, ..Call::default() };
        parser.writer.push_untimed_streak(&first, &streak.functions, streak.words());
        parser.input.skip(bytes);
        self.entered += streak.functions.len() as u64;
        self.returned += streak.functions.len() as u64;
        bytes > 0
    }

    fn enter(&mut self, parser: &mut Parser) -> Parsed<()> {
        if self.open.len() == MAX_OPEN_CALLS || self.open_bytes > limits::NAME_BYTES {
            let mib = limits::NAME_BYTES >> 20;
            return Err(Stop::damage(format!("its open calls are past the limit of {MAX_OPEN_CALLS} or {mib} MiB")));
        }
        let number = if parser.version >= THREADS { parser.input.uint()? } else { 0 };
        let function = parser.signatures.function(&mut parser.input)?;
        let thread = parser.signatures.thread(number, parser.writer)?;
        let Open { mut words, mut values, .. } = std::mem::take(&mut self.spare);
        words.clear();
        words.resize(parser.signatures.functions[function as usize].slots.len(), 0);
        values.clear();
        let row = Call { id: self.entered, thread, function, ..Call::default() };
        let mut call = Open { row, words, values, ..Open::default() };
        call.read_details(parser, false)?;
        self.entered += 1;
        self.open_bytes += call.values.as_bytes().len();
        self.open.push(call);
        Ok(())
    }

    fn leave(&mut self, parser: &mut Parser) -> Parsed<()> {
        let id = parser.input.uint()?;
        let place = self.open.binary_search_by_key(&id, |open| open.row.id);
        let place = place.map_err(|_| Stop::damage(format!("call {id} returns, but is not open")))?;
        self.open_bytes -= self.open[place].values.as_bytes().len();
        self.open[place].read_details(parser, true)?;
        self.spare = self.open.remove(place);
        self.spare.row.return_order = Some(self.returned);
        self.returned += 1;
        self.spare.write(parser);
        if parser.signatures.functions[self.spare.row.function as usize].ends_frame {
            let first = std::mem::replace(&mut self.frame_start, self.entered);
            let (first_call, last_call) = (first < self.entered).then(|| (first, self.entered - 1)).unzip();
            parser.writer.push(&Frame { index: self.frames, first_call, last_call, ..Frame::default() });
            self.frames += 1;
        }
        Ok(())
    }

    pub fn write_unfinished(&mut self, parser: &mut Parser) {
        for mut call in self.open.drain(..) {
            call.row.flags.0 |= CallFlags::UNFINISHED.0;
            call.write(parser);
        }
    }
}

impl Open {
    fn read_details(&mut self, parser: &mut Parser, is_after: bool) -> Parsed<()> {
        let result = self.words.len() as u64 - 1;
        parser.elements = self.elements;
        loop {
            match parser.input.byte()? {
                detail::END => break,
                detail::ARGUMENT => match parser.input.uint()? {
                    position if position < result => self.read_argument(parser, position as usize, is_after)?,
                    _ => return Err(Stop::damage("a call has more arguments than its function takes")),
                },
                detail::RESULT => self.read_argument(parser, result as usize, true)?,
                detail::THREAD => self.row.thread = parser.signatures.thread(parser.input.uint()?, parser.writer)?,
                detail::BACKTRACE => self.row.site = parser.signatures.backtrace(&mut parser.input, parser.writer)?,
                detail::FLAGS if parser.input.uint()? & detail::FAKE != 0 => self.row.flags.0 |= CallFlags::MADE_UP.0,
                detail::FLAGS => {}
                other => return Err(Stop::damage(format!("a call has a detail of the unknown kind {other}"))),
            }
        }
        self.elements = parser.elements;
        Ok(())
    }

    fn read_argument(&mut self, parser: &mut Parser, position: usize, is_after: bool) -> Parsed<()> {
        parser.count(&self.values)?;
        let (tag, bit) = (parser.input.byte()?, 1 << position);
        let scalar = parser.scalar(tag)?;
        let slot = &mut parser.signatures.functions[self.row.function as usize].slots[position];
        if slot.kind == WordKind::NONE {
            slot.settle(scalar);
        }
        // A word cannot outweigh an earlier value.
        if let Some(word) = scalar.filter(|_| self.valued & bit == 0).and_then(|scalar| slot.exact(scalar)) {
            self.words[position] = word;
        } else if let Some(scalar) = scalar {
            self.words[position] = slot.converted(scalar);
            self.values.argument(position as u32, is_after).value(&scalar.value());
            self.valued |= bit;
        } else {
            let intact = self.values.as_bytes().len();
            let read = parser.compound(tag, self.values.argument(position as u32, is_after), 0);
            read.inspect_err(|_| self.values.truncate(intact))?;
            self.valued |= bit;
        }
        self.given |= bit;
        Ok(())
    }

    fn write(&mut self, parser: &mut Parser) {
        let result = self.words.len() - 1;
        for position in (0..result).filter(|position| self.given >> position & 1 == 0) {
            self.values.argument(position as u32, false).value(&Value::Unknown);
        }
        let words = &self.words[..result + (self.given >> result & 1) as usize];
        parser.writer.push_call(&self.row, words, &self.values);
    }
}
