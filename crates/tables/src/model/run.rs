//! The run as a whole: where it ran, when it was watched, and what is missing.

use gpuscope_analysis::Names;
use gpuscope_trace::{ClockSnapshot, Host, Note, Process, Recording, Thread, Window};

use super::{json, owned};
use crate::source::{Of, Source};
use crate::table::{Definition, Table};

pub fn recordings() -> Table {
    let columns = columns!(Recording, |recording|
        command: recording.command.as_ref().and_then(json::text),
        elapsed_ns: recording.time(recording.source.selection.end),
        start_monotonic_ns: recording.source.selection.origin,
        producer: &recording.it.producer,
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.recordings.get(&0).cloned().into_iter().collect())
}

pub fn hosts() -> Table {
    let columns = columns!(Host, |host|
        name: &host.it.name,
        boot_id: host.it.boot_id.as_ref(),
        kernel: host.it.kernel.as_ref(),
        architecture: host.it.architecture.as_ref(),
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.hosts.values().cloned().collect())
}

pub fn processes() -> Table {
    let columns = columns!(Process, |process|
        host: process.owner.host,
        rank: process.rank,
        pid: process.pid,
        id [Key]: process.id,
        name: Names::program(process.it),
        command: process.command.as_ref().and_then(json::text),
        parent_pid: process.parent_pid,
        job: process.it.job.as_ref(),
        start_ns: process.time(process.start),
        end_ns: process.time(process.end),
        exit_code: process.exit_code,
        signal: process.signal,
    );
    Definition {
        columns,
        owner: |process, _| Some(Of::Process(process.id)),
        is_selected: |process, all| all.selection.includes_process(process),
    }
    .of_definitions(|all, _| all.names.definitions.processes.values().cloned().collect())
}

pub fn threads() -> Table {
    let columns = columns!(Thread, |thread|
        id [Key]: thread.id,
        tid: thread.tid,
        name: thread.it.name.as_ref(),
    );
    Definition {
        columns: owned(columns),
        owner: |thread, _| Some(Of::Thread(thread.id)),
        is_selected: |thread, all| all.selection.includes_thread(thread.id),
    }
    .of_definitions(|all, _| all.names.definitions.threads.values().cloned().collect())
}

pub fn windows() -> Table {
    let columns = columns!(Window, |window|
        start_ns: window.time(window.start),
        end_ns: window.time(window.end),
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }
        .of_definitions(|all, _| all.names.definitions.windows.values().cloned().collect())
}

pub fn clock_snapshots() -> Table {
    let columns = columns!(ClockSnapshot, |snapshot|
        host: snapshot.source.names.host(Some(snapshot.host)),
        time_ns [Time]: snapshot.time(snapshot.time),
        unix_time_ns: snapshot.unix_time,
    );
    Definition { columns, owner: |_, _| None, is_selected: |_, _| true }.of_events()
}

pub fn notes() -> Table {
    let columns = columns!(Note, |note|
        kind: &note.it.kind,
        message: &note.it.message,
        lost_events: note.lost_events,
    );
    Definition { columns: owned(columns), owner: |note, _| note.process.map(Of::Process), is_selected: |_, _| true }
        .of_definitions(|all, _| all_notes(all))
}

/// The state of the file as far as it was read, then the notes in it.
fn all_notes(source: &Source) -> Vec<Note> {
    let recorded = source.names.definitions.notes.values();
    let mut about_file = gpuscope_analysis::notes(source.reader);
    about_file.truncate(about_file.len().saturating_sub(recorded.len()));
    let about_file = about_file.into_iter().map(|note| Note {
        lost_events: (note.kind == "damaged").then(|| source.reader.integrity().lost_events),
        kind: note.kind,
        message: note.message,
        ..Note::default()
    });
    about_file.chain(recorded.cloned()).collect()
}
