//! A filter as the rows of `excerpts`. An export keeps what reaches into the selection from outside, and these rows
//! have its readers count that as the filter did.

use std::collections::BTreeMap;

use gpuscope_trace::{Excerpt, Reader};

use super::Selection;
use crate::spans::Spans;

impl Selection {
    /// None if everything is selected.
    pub fn excerpts(&self) -> Vec<Excerpt> {
        let (start, end) = self.span.as_ref().map(|span| (span.start, span.end)).unzip();
        let mut rows =
            vec![Excerpt { start, end: end.filter(|&end| end < u64::MAX), pid: self.pid(), ..Excerpt::default() }];
        for (spans, choice) in self.chosen().zip(0..) {
            // With an empty span, so that a choice of no time is still one.
            for span in [&(0..0)].into_iter().chain(spans.iter()) {
                let (id, start, end) = (rows.len() as u32, Some(span.start), Some(span.end));
                rows.push(Excerpt { id, start, end, pid: None, choice: Some(choice) });
            }
        }
        if rows == [Excerpt::default()] { Vec::new() } else { rows }
    }
}

pub fn choices(reader: &Reader) -> Vec<Spans> {
    let mut choices = BTreeMap::<u32, Vec<_>>::new();
    for row in reader.definitions().excerpts.values() {
        if let Some(choice) = row.choice {
            choices.entry(choice).or_default().push(row.start.unwrap_or(0)..row.end.unwrap_or(u64::MAX));
        }
    }
    choices.into_values().map(Spans::from_iter).collect()
}
