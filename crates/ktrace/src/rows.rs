//! Jobs and totals as rows of a recording, the same whether it is made live or imported.

use gpuscope_trace::{self as trace, Layer, Value, ValueWriter, Work, WorkKind};

use crate::{Job, MAX_PENDING, Timing, Totals};

/// `intern` gives the id of a text in `strings`.
pub fn work(job: &Job, id: u64, queue: u32, mut intern: impl FnMut(&str) -> u32) -> Work {
    let facts =
        [("tid", job.thread.map(u64::from)), ("client_id", job.client), ("context", job.context), ("seqno", job.seqno)];
    let mut list = ValueWriter::default();
    for (name, value) in facts {
        if let Some(value) = value {
            list.key(intern(name)).value(&Value::Uint(value));
        }
    }
    Work {
        id,
        queue,
        kind: WorkKind::JOB,
        name: Some(intern(&job.ring)),
        // Work without a start stands on the timeline at `issued`, and a job must stand somewhere.
        issued: job.queued.or(job.submitted.filter(|_| job.start.is_none())),
        queued: job.queued,
        submitted: job.submitted,
        start: job.start,
        duration: job.start.zip(job.end).and_then(|(start, end)| end.checked_sub(start)),
        timing: job.timing.map(|timing| match timing {
            Timing::Device => trace::Timing::DEVICE,
            Timing::Host => trace::Timing::HOST,
            Timing::Estimated => trace::Timing::ESTIMATED,
        }),
        layer: Layer::SYSTEM,
        attributes: list.attributes(),
        ..Work::default()
    }
}

/// The kind and message of a note for each count that is not 0.
pub fn notes(totals: &Totals) -> Vec<(&'static str, String)> {
    let mut notes = Vec::new();
    let mut note = |kind, count: u64, noun: &str, message: &str| {
        let counted = format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        notes.extend((count > 0).then(|| (kind, message.replace("{}", &counted))));
    };
    note(
        "estimated_jobs",
        totals.estimated,
        "GPU job",
        "No event marks the start of {}. The durations are estimates, and may include waiting.",
    );
    note("unfinished_jobs", totals.unfinished, "GPU job", "The end of {} was not seen, so the durations are unknown.");
    note(
        "jobs_without_beginning",
        totals.without_beginning,
        "GPU job",
        "The queueing of {} was not seen, so the submitters are unknown. A job seen only as it ended is left out.",
    );
    note(
        "failed_jobs",
        totals.failed,
        "GPU job",
        "The driver ended {} with an error, as xe does for all long-running compute, so the durations are unknown.",
    );
    let backlog = format!("More than {MAX_PENDING} jobs awaited their end at once, so the oldest {{}} got no times.");
    note("job_backlog", totals.evicted, "GPU job", &backlog);
    note(
        "undecodable_events",
        totals.undecodable,
        "kernel event",
        "Jobs may be missing or lack times: {} could not be decoded.",
    );
    notes
}

pub fn vblank(time: u64, crtc: u32, sequence: u64, mut intern: impl FnMut(&str) -> u32) -> trace::Mark {
    let mut list = ValueWriter::default();
    list.key(intern("crtc")).value(&Value::Uint(crtc.into()));
    list.key(intern("sequence")).value(&Value::Uint(sequence));
    trace::Mark { name: intern("vblank"), time: Some(time), attributes: list.attributes(), ..Default::default() }
}
