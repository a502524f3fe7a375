//! Calls whose entry and return come together, and need nothing kept between them.

use gpuscope_ring::Record;
use gpuscope_ring::record::Piece;
use gpuscope_trace::{BytesInWord, Call};

use super::arguments::Arguments;
use super::{Stream, Transcriber};

impl Transcriber {
    /// The quick way, for a call that points to nothing but perhaps one small kernel argument. Most calls of a program
    /// that makes millions are of this kind. `None` leaves the call to the general way.
    #[inline(always)]
    pub(super) fn flat_call(&mut self, stream: &Stream, enter: Record, leave: Record) -> Option<()> {
        let (function, thread) = (*self.functions.defined(enter.head.detail() as usize)?, stream.thread?);
        if enter.words.len() != usize::from(function.parameters) {
            return None;
        }
        let (bytes, position, replacement) = if leave.attached.is_empty() {
            (None, usize::MAX, 0)
        } else {
            let (Piece { position, bytes, .. }, word) = leave.attached.only_word()?;
            (function.untyped_inputs.checked_shr(position.into())? & 1 == 1).then_some(())?;
            (Some(BytesInWord { position, length: bytes as u8 }), position.into(), word)
        };
        let open = self.begin(enter);
        let call = self.returned(&open, thread, function, leave);
        let words = enter.words.iter().enumerate().map(|(at, &word)| if at == position { replacement } else { word });
        match (function.has_result_word, leave.words) {
            (true, &[result]) => self.push_with_result(&call, words, result, bytes),
            _ => self.journal.writer.push_flat_call(&call, words, bytes),
        }
        Some(())
    }

    #[inline(never)]
    fn push_with_result(
        &mut self,
        call: &Call,
        words: impl Iterator<Item = u64>,
        result: u64,
        bytes: Option<BytesInWord>,
    ) {
        self.journal.writer.push_flat_call(call, self.encoder.words(words, result).iter().copied(), bytes);
    }

    /// For GL's calls with arrays, such as a matrix.
    #[inline(never)]
    pub(super) fn private_call(&mut self, stream: &Stream, enter: Record, leave: Record) -> Option<()> {
        let (index, thread) = (enter.head.detail() as usize, stream.thread?);
        let function = *self.functions.defined(index).filter(|function| function.is_private)?;
        let described = gpuscope_api::function(index).filter(|found| found.parameters.len() == enter.words.len())?;
        let open = self.begin(enter);
        let call = self.returned(&open, thread, function, leave);
        let arguments = Arguments { function: described, words: enter.words, result: None, data: leave.attached };
        let (words, values) = self.encoder.encode(&arguments, &mut self.journal);
        self.journal.writer.push_call(&call, words, values);
        Some(())
    }
}
