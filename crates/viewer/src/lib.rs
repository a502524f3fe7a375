//! The viewer: its page, and the answers to the page's questions. It knows nothing of HTTP.

#![forbid(unsafe_code)]

mod answers;
mod index;
mod page;

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use gpuscope_analysis::report::Report;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::Reader;
use serde_json::json;

use self::answers::Recording;
use self::index::Index;

pub struct Viewer<'a> {
    title: String,
    reader: &'a Reader,
    selection: Selection,
    names: Names<'a>,
    rows_read: AtomicU64,
    index: OnceLock<Result<Index, String>>,
    report: OnceLock<Report>,
}

pub struct Reply {
    pub content_type: &'static str,
    pub body: Cow<'static, [u8]>,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    NoSuchRoute,
    BadQuestion(String),
    NoIndex,
}

impl<'a> Viewer<'a> {
    pub fn new(title: String, reader: &'a Reader, selection: Selection) -> Self {
        let (rows_read, index, report) = Default::default();
        Self { title, reader, selection, names: Names::new(reader.definitions()), rows_read, index, report }
    }

    /// Until this returns, only the page and the status are served.
    pub fn build_index(&self) -> Result<(), &str> {
        let build = || {
            Index::build(self.reader, &self.selection, &self.names, &self.rows_read).map_err(|error| {
                let folder = std::env::temp_dir();
                format!("cannot keep the index in {}: {error}; TMPDIR chooses the folder", folder.display())
            })
        };
        self.index.get_or_init(build).as_ref().map(drop).map_err(String::as_str)
    }

    pub fn has_index(&self) -> bool {
        self.index.get().is_some_and(Result::is_ok)
    }

    /// The rows that have been indexed, and how many there are.
    fn progress(&self) -> [u64; 2] {
        let blocks = self.reader.blocks().iter().filter(|block| index::is_indexed(block));
        [self.rows_read.load(Ordering::Relaxed), blocks.map(|block| u64::from(block.rows)).sum()]
    }

    /// Whether its cost follows the events, not the pixels. Such questions should take turns.
    pub fn is_slow(route: &str) -> bool {
        answers::find(route).is_some_and(|(_, is_slow)| is_slow)
    }

    /// `route` is relative to the page.
    pub fn answer(&self, route: &str, query: &str) -> Result<Reply, Refusal> {
        if route == "api/status" {
            let ([done, total], index) = (self.progress(), self.index.get());
            let error = index.and_then(|index| index.as_ref().err());
            let status =
                json!({"title": self.title, "done": done, "total": total, "ready": index.is_some(), "error": error});
            return answers::json(&status);
        }
        let Some((answer, _)) = answers::find(route) else { return page::file(route).ok_or(Refusal::NoSuchRoute) };
        let index = self.index.get().and_then(|index| index.as_ref().ok()).ok_or(Refusal::NoIndex)?;
        let Self { reader, selection, names, report, .. } = self;
        answer(&Recording { reader, selection, names, index, report }, query)
    }
}
