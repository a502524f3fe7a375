//! What a recorded dispatch runs, and what the recorder is told of each of its launches.

use std::sync::Arc;

use gpuscope_ring::record::Fact;

use super::twin::Twin;
use crate::instrument::plan::{HEADER_BYTES, header};
use crate::instrument::{self, Launch, Reason};
use crate::vulkan::script::{Part, Place};
use crate::{facts, process};

const SHARED: &str = "a pipeline ran on two queues at once, which mixes the counts of those dispatches";

#[derive(Clone)]
pub struct Run {
    pub code: Code,
    /// Once it has been submitted.
    launch: Option<Launch>,
}

#[derive(Clone)]
pub enum Code {
    /// The index of the script's part that its counters are copied to, and what their header's spare word holds.
    Twin {
        twin: Arc<Twin>,
        part: usize,
        tag: u32,
    },
    /// The program's own, though `--kernel` chooses it.
    Refused(Arc<Reason>),
    Unchosen,
}

/// The next span that this thread reports was slowed by a twin, and has no counts.
pub fn mark_slowed() {
    facts::tell(Fact::Instrumented, &[], &[]);
}

impl Run {
    pub fn new(code: Code) -> Self {
        Self { code, launch: None }
    }

    pub fn number(&mut self) {
        self.launch = Some(Launch::next());
    }

    /// That many parts have been put before its script's.
    pub fn move_by(&mut self, parts: usize) {
        if let Code::Twin { part, .. } = &mut self.code {
            *part += parts;
        }
    }

    pub fn is_slowed(&self) -> bool {
        matches!(self.code, Code::Twin { .. })
    }

    /// Right before its span is reported.
    pub fn report(&self, name: &[u8], parts: &[Part]) {
        let launch = self.launch.filter(|launch| launch.is_chosen() != Ok(false));
        match (&self.code, launch) {
            (Code::Refused(reason), Some(_)) => instrument::fell_back(&String::from_utf8_lossy(name), reason),
            (Code::Twin { .. }, None) => mark_slowed(),
            (Code::Twin { twin, part, tag }, Some(launch)) => {
                let words = if let Place::Read(words) = &parts[*part].place { &words[..] } else { &[] };
                let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                let head = bytes.get(..HEADER_BYTES).map(|head| head.as_chunks().0);
                let word = |at: usize| head.map(|head| u32::from_le_bytes(head[at]));
                // A dispatch that has no groups, or does not start at the first, leaves it at 0.
                let size = (0..4).try_fold(1u64, |size, at| size.checked_mul(word(header::LAUNCHED + at)?.into()));
                let is_own = word(header::SPARE) == Some(*tag);
                if head.is_some() && !is_own {
                    process::report_problem(SHARED);
                }
                launch.instrumented(&twin.kernel, size.filter(|&size| size > 0));
                launch.counted(is_own.then_some(&bytes));
            }
            _ => {}
        }
    }
}
