//! The thread that names addresses. It does so as they come, so that a recording that is cut short has its names.

mod debug_files;
mod dwarf;
mod jit;
pub mod symbols;

use std::io;
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{Builder, JoinHandle};

use rustc_hash::FxHashMap;

use self::dwarf::Dwarf;
use self::jit::PerfMap;
use self::symbols::Symbols;
use super::elf::Elf;
use super::modules::{Code, Module};

/// The debug information that is held at once. A file that would go beyond it gives only its symbols.
const DWARF_BYTES: u64 = 1 << 30;
/// Addresses in generated code that get a second look at the end, since runtimes buffer their maps.
const MAX_POSTPONED: usize = 100_000;

/// A function, and where in it an address lies.
pub struct Place {
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

pub enum Answer {
    /// The real function first, then those inlined into it.
    Named {
        module: u32,
        offset: u64,
        places: Vec<Place>,
    },
    Lacking(String),
}

/// A module, its row, and an address in it.
type Question = (Arc<Module>, u32, u64);

pub struct Namer {
    questions: Sender<Question>,
    answers: Receiver<Answer>,
    thread: JoinHandle<()>,
}

impl Namer {
    pub fn start() -> io::Result<Self> {
        let ((questions, asked), (sender, answers)) = (channel(), channel());
        let serve = move || Library { sources: FxHashMap::default(), answers: sender }.serve(&asked);
        Ok(Self { questions, answers, thread: Builder::new().name("namer".into()).spawn(serve)? })
    }

    pub fn ask(&self, module: Arc<Module>, row: u32, address: u64) {
        _ = self.questions.send((module, row, address));
    }

    pub fn ready(&self) -> impl Iterator<Item = Answer> {
        self.answers.try_iter()
    }

    /// Waits for the remaining answers. Returns whether the thread lasted.
    pub fn finish(self, visit: impl FnMut(Answer)) -> bool {
        drop(self.questions);
        self.answers.iter().for_each(visit);
        self.thread.join().is_ok()
    }
}

/// What has been read of one module.
#[derive(Default)]
struct Source {
    module: Weak<Module>,
    symbols: Option<Symbols>,
    dwarf: Option<Dwarf>,
    map: Option<PerfMap>,
}

struct Library {
    sources: FxHashMap<u32, Source>,
    answers: Sender<Answer>,
}

impl Library {
    fn serve(mut self, questions: &Receiver<Question>) {
        let mut postponed = Vec::new();
        for question in questions {
            let is_generated = matches!(question.0.code, Code::Generated { .. });
            if !self.answer(&question) && is_generated && postponed.len() < MAX_POSTPONED {
                postponed.push(question);
            }
        }
        postponed.iter().for_each(|question| _ = self.answer(question));
    }

    fn answer(&mut self, &(ref module, row, offset): &Question) -> bool {
        if !self.sources.contains_key(&module.key) {
            self.sources.retain(|_, source| source.module.strong_count() > 0);
            let source = Source { module: Arc::downgrade(module), ..self.read(module) };
            self.sources.insert(module.key, source);
        }
        let places = self.sources.get_mut(&module.key).map(|source| source.places(offset)).unwrap_or_default();
        !places.is_empty() && self.answers.send(Answer::Named { module: row, offset, places }).is_ok()
    }

    fn read(&self, module: &Module) -> Source {
        let path = module.path.display();
        match &module.code {
            &Code::Generated { pid, since } => {
                return Source { map: Some(PerfMap::new(pid, since)), ..Source::default() };
            }
            Code::File(elf, root) => {
                let source = self.read_file(elf, &module.path, root);
                if source.symbols.is_some() || elf.is_unchanged() {
                    return source;
                }
            }
            // Some runtimes keep generated code in such a file.
            Code::Unreadable(_) if module.path.to_string_lossy().starts_with("/memfd:") => return Source::default(),
            Code::Unreadable(_) => {}
        }
        let reason = "it was changed or deleted before it could be read, may not be read, or is no 64-bit ELF file";
        _ = self.answers.send(Answer::Lacking(format!("The code of {path} has no names: {reason}.")));
        Source::default()
    }

    fn read_file(&self, elf: &Elf, path: &Path, root: &Path) -> Source {
        let separate = elf.section(".debug_info").is_none().then(|| debug_files::find(elf, path, root)).flatten();
        let (debug, debug_path) = separate.as_ref().map_or((elf, path), |(debug, path)| (debug, path));
        let full = |elf| Symbols::read(elf, ".symtab", ".strtab");
        let symbols = full(elf).or_else(|| full(debug)).or_else(|| Symbols::read(elf, ".dynsym", ".dynstr"));
        let shared = debug_files::find_shared(debug, debug_path, root);
        let held: u64 = self.sources.values().filter_map(|source| source.dwarf.as_ref()).map(|dwarf| dwarf.bytes).sum();
        if held.saturating_add(Dwarf::size(debug, shared.as_ref())) > DWARF_BYTES {
            let message = "has no lines or inlined functions: its debug information is too large to hold";
            _ = self.answers.send(Answer::Lacking(format!("The code of {} {message}.", path.display())));
            return Source { symbols, ..Source::default() };
        }
        Source { symbols, dwarf: Dwarf::read(debug, shared.as_ref()), ..Source::default() }
    }
}

impl Source {
    fn places(&mut self, address: u64) -> Vec<Place> {
        let mut places = self.dwarf.as_ref().map(|dwarf| dwarf.places(address)).unwrap_or_default();
        let symbol = self.symbols.as_ref().and_then(|symbols| symbols.find(address));
        // The symbol is the name that people know: `malloc`, where the debug information has `__GI___libc_malloc`.
        match (symbol.or_else(|| self.map.as_mut()?.find(address)), places.first_mut()) {
            (Some(name), Some(outermost)) => outermost.name = name,
            (Some(name), None) => places.push(Place { name, file: None, line: None }),
            (None, _) => {}
        }
        places.retain(|place| !place.name.is_empty());
        places
    }
}
