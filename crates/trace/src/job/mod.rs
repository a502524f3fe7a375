//! Reads the files of a job's ranks as one recording. Nothing is rewritten: rows are moved as they are decoded.

mod clocks;
mod shift;

use std::collections::BTreeMap;

pub use self::shift::{Shift, Shifted, ValueShift};
use crate::{Block, Definitions, Device, Note, Reader, Recording, Window};

/// One file of a job.
pub struct Member {
    pub name: String,
    /// Or why it cannot be read.
    pub file: Result<Reader, String>,
}

impl Reader {
    /// Each reader must be of one file. Hosts, devices and functions that the files share get one row.
    pub fn join(members: Vec<Member>) -> Self {
        let (mut whole, mut files) = (Whole::default(), Vec::new());
        for Member { name, file } in members {
            match file {
                Ok(file) => files.push((name, file)),
                Err(reason) => whole.note("unreadable_file", format!("{name} is left out: {reason}."), Vec::new()),
            }
        }
        let (lacks_part, count) = (!whole.notes.is_empty(), files.len() as u32);
        files.sort_by_key(|(_, file)| file.ranks().first().copied());
        let alignments = clocks::align(&files.iter().map(|(_, file)| file).collect::<Vec<_>>());
        let (mut parts, mut blocks) = (Vec::new(), Vec::new());
        for (((name, file), alignment), index) in files.into_iter().zip(alignments).zip(0..) {
            let (ranks, span) = (file.ranks(), [clocks::start(&file), clocks::end(&file)]);
            if alignment.is_guess {
                let message = "It has no wall clock, so it is shown as starting with the other files.";
                whole.note("unaligned", message.into(), vec![Subject::of(&name, &ranks)]);
            }
            let shift = whole.make_room(&file, alignment.ns, [index, count]);
            whole.add(file.definitions, span, &shift, Subject::of(&name, &ranks));
            blocks.extend(file.blocks.into_iter().map(|mut block| {
                shift.extent(&mut block.extent);
                Block { part: parts.len(), ..block }
            }));
            let Ok([part]) = <[_; 1]>::try_from(file.parts) else { panic!("a job is joined from single files") };
            parts.push(part.joined(name, ranks, shift));
        }
        Self { parts, blocks, definitions: whole.finish(), lacks_part }
    }

    /// Those of its processes, in order.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<_> = self.definitions.processes.values().filter_map(|process| process.rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// When each of these files began and ended, on the clock that they would share. `None` where that is a guess.
    pub fn spans(files: &[&Self]) -> Vec<Option<[u64; 2]>> {
        let span = |(file, alignment): (&&Self, clocks::Alignment)| {
            (!alignment.is_guess)
                .then(|| [clocks::start(file), clocks::end(file)].map(|ns| ns.saturating_add(alignment.ns)))
        };
        files.iter().zip(clocks::align(files)).map(span).collect()
    }
}

/// Whom a note is about.
#[derive(Clone)]
enum Subject {
    Rank(u32),
    File(String),
}

impl Subject {
    fn of(name: &str, ranks: &[u32]) -> Self {
        if let &[rank] = ranks { Self::Rank(rank) } else { Self::File(name.into()) }
    }
}

/// As in "ranks 0-3, 7", from the first and last of each run.
fn name_ranks(runs: &[[u32; 2]]) -> String {
    let run = |&[first, last]: &[u32; 2]| if first == last { first.to_string() } else { format!("{first}-{last}") };
    let noun = if matches!(runs, [[first, last]] if first == last) { "rank" } else { "ranks" };
    format!("{noun} {}", Vec::from_iter(runs.iter().map(run)).join(", "))
}

/// The definitions so far.
#[derive(Default)]
struct Whole {
    definitions: Definitions,
    hosts: BTreeMap<(String, Option<String>), u32>,
    devices: BTreeMap<(Option<u32>, String), u32>,
    functions: BTreeMap<(String, String, u32), u32>,
    calls: u64,
    enumerations: u32,
    windows: Vec<[u64; 2]>,
    /// Files without any were watched throughout, and so is a job of such files.
    has_windows: bool,
    /// Files that say the same share a note.
    notes: Vec<(Note, Vec<Subject>)>,
}

/// The id that a row with this key has, or gets.
fn shared<K: Ord>(known: &mut BTreeMap<K, u32>, key: K) -> u32 {
    let next = known.len() as u32;
    *known.entry(key).or_insert(next)
}

fn next_id<T>(table: &BTreeMap<u32, T>) -> u32 {
    table.last_key_value().map_or(0, |(id, _)| id.wrapping_add(1))
}

impl Whole {
    fn make_room(&mut self, file: &Reader, time: u64, place: [u32; 2]) -> Shift {
        let (ours, theirs) = (&self.definitions, &file.definitions);
        let hosts =
            theirs.hosts.values().map(|it| (it.id, shared(&mut self.hosts, (it.name.clone(), it.boot_id.clone()))));
        let hosts: BTreeMap<_, _> = hosts.collect();
        // A device on no known host is no other file's. Nor is a numbered one.
        let host = |device: &Device| {
            let id = device.host.filter(|_| !device.is_numbered());
            id.and_then(|id| hosts.get(&id).copied()).or(Some(u32::MAX - place[0]))
        };
        let devices = theirs.devices.values().map(|it| (it.id, shared(&mut self.devices, (host(it), it.key.clone()))));
        let functions = theirs
            .functions
            .values()
            .map(|it| (it.id, shared(&mut self.functions, (it.api.clone(), it.name.clone(), it.parameter_count))));
        let shift = Shift {
            time,
            calls: self.calls,
            devices: devices.collect(),
            functions: functions.collect(),
            hosts,
            processes: next_id(&ours.processes),
            threads: next_id(&ours.threads),
            queues: next_id(&ours.queues),
            parameters: next_id(&ours.parameters),
            enumerators: next_id(&ours.enumerators),
            modules: next_id(&ours.modules),
            stacks: next_id(&ours.stacks),
            symbols: next_id(&ours.symbols),
            sources: next_id(&ours.sources),
            metrics: next_id(&ours.metrics),
            values: ValueShift { strings: next_id(&ours.strings), enumerations: self.enumerations, place },
        };
        let last_call = file.blocks.iter().map(|block| block.extent.last_call).max().unwrap_or(0);
        self.calls = self.calls.wrapping_add(last_call).wrapping_add(1);
        let enumerations = theirs.enumerators.values().map(|it| it.enumeration);
        let enumerations = enumerations.chain(theirs.parameters.values().filter_map(|it| it.enumeration));
        self.enumerations = self.enumerations.wrapping_add(enumerations.max().unwrap_or(0)).wrapping_add(1);
        shift
    }

    fn add(&mut self, file: Definitions, span: [u64; 2], shift: &Shift, subject: Subject) {
        macro_rules! take {
            ($($table:ident)+) => {
                let Definitions { recordings, windows, notes, excerpts: _, $($table),+ } = file;
                $(for mut row in $table.into_values() {
                    row.shift(shift);
                    self.definitions.$table.entry(row.id).or_insert(row);
                })+
                self.add_times(recordings.into_values().next(), windows, span, shift);
                for mut note in notes.into_values() {
                    note.shift(shift);
                    self.share(note, vec![subject.clone()]);
                }
            };
        }
        take!(hosts processes threads devices queues strings functions parameters enumerators modules stacks symbols sources metrics);
    }

    fn add_times(
        &mut self,
        own: Option<Recording>,
        windows: BTreeMap<u32, Window>,
        [start, end]: [u64; 2],
        shift: &Shift,
    ) {
        let mut own = Recording { id: 0, start, end: Some(end), ..own.unwrap_or_default() };
        own.shift(shift);
        let whole = self.definitions.recordings.entry(0).or_insert_with(|| own.clone());
        (whole.start, whole.end) = (whole.start.min(own.start), whole.end.max(own.end));
        self.has_windows |= !windows.is_empty();
        let always = windows.is_empty().then_some([start, end]);
        let spans = windows.into_values().map(|window| [window.start, window.end.unwrap_or(end)]).chain(always);
        self.windows.extend(spans.map(|span| span.map(|time| time.wrapping_add(shift.time))));
    }

    fn note(&mut self, kind: &str, message: String, subjects: Vec<Subject>) {
        self.share(Note { kind: kind.into(), message, ..Note::default() }, subjects);
    }

    fn share(&mut self, note: Note, subjects: Vec<Subject>) {
        match self.notes.iter_mut().find(|(known, _)| (&known.kind, &known.message) == (&note.kind, &note.message)) {
            Some((known, all)) => {
                known.lost_events = known.lost_events.into_iter().chain(note.lost_events).reduce(u64::saturating_add);
                known.process = None;
                all.extend(subjects);
            }
            None => self.notes.push((note, subjects)),
        }
    }

    fn finish(mut self) -> Definitions {
        let mut ranks: Vec<_> = self.definitions.processes.values().filter_map(|process| process.rank).collect();
        ranks.sort_unstable();
        let gaps = [0].into_iter().chain(ranks.iter().map(|rank| rank.saturating_add(1))).zip(&ranks);
        let gaps: Vec<_> = gaps.filter(|&(first, &next)| first < next).map(|(first, next)| [first, next - 1]).collect();
        if !gaps.is_empty() {
            self.note("missing_ranks", format!("There is no recording of {}.", name_ranks(&gaps)), Vec::new());
        }
        self.windows.retain(|_| self.has_windows);
        self.windows.sort_unstable();
        self.windows
            .dedup_by(|next, merged| (next[0] <= merged[1]).then(|| merged[1] = merged[1].max(next[1])).is_some());
        let windows =
            self.windows.into_iter().zip(0..).map(|([start, end], id)| (id, Window { id, start, end: Some(end) }));
        let notes = self.notes.into_iter().zip(0..).map(|((note, subjects), id)| {
            (id, Note { id, message: format!("{}{}", heading(subjects), note.message), ..note })
        });
        Definitions { windows: windows.collect(), notes: notes.collect(), ..self.definitions }
    }
}

fn heading(subjects: Vec<Subject>) -> String {
    let (mut ranks, mut names) = (Vec::new(), Vec::new());
    for subject in subjects {
        match subject {
            Subject::Rank(rank) => ranks.push(rank),
            Subject::File(name) => names.push(name),
        }
    }
    if !ranks.is_empty() {
        let runs = ranks.chunk_by(|a, b| b - a <= 1).map(|run| [run[0], run[run.len() - 1]]);
        names.insert(0, name_ranks(&Vec::from_iter(runs)).replacen('r', "R", 1));
    }
    if names.is_empty() { String::new() } else { names.join(", ") + ": " }
}
