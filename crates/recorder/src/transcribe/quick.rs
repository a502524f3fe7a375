//! Calls whose entry and return come together, and need nothing kept between them.

use gpuscope_ring::record::Piece;
use gpuscope_ring::{FlatCall, Record};
use gpuscope_trace::{BytesInWord, FlatArguments};

use super::arguments::Arguments;
use super::{Stream, Transcriber};

impl Transcriber {
    /// The quick way, for a call that points to nothing but perhaps one small kernel argument. Most calls of a program
    /// that makes millions are of this kind. `None` leaves the call to the general way.
    #[inline(always)]
    pub(super) fn quick_call(&mut self, stream: &Stream, FlatCall { enter, data, leave }: FlatCall) -> Option<()> {
        let (function, thread) = (*self.functions.defined(enter.head.detail() as usize)?, stream.thread?);
        if enter.words.len() != usize::from(function.parameters) || enter.words.len() >= FlatArguments::WORDS {
            return None;
        }
        let is_held = |Piece { position, bytes, .. }| {
            (1..=8).contains(&bytes) && function.untyped_inputs.checked_shr(position.into()).unwrap_or(0) & 1 == 1
        };
        if data.is_some_and(|(piece, _)| !is_held(piece)) {
            return None;
        }
        let open = self.begin(enter);
        let call = self.returned(&open, thread, function, leave);
        self.journal.writer.push_flat_call(&call, enter.words, |arguments| {
            if let Some((Piece { position, bytes, .. }, word)) = data {
                arguments.hold(BytesInWord { position, length: bytes as u8 }, word);
            }
            if let (true, &[result]) = (function.has_result_word, leave.words) {
                arguments.add_result(result);
            }
        });
        Some(())
    }

    /// For GL's calls with arrays, such as a matrix.
    #[inline(always)]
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
