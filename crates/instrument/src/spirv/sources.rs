//! A module's source files, and the instructions that point into them.

use ::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};
use rustc_hash::FxHashMap;

use super::ids::{Ids, Set};
use super::instruction::Instruction;
use crate::{Place, SourceFile};

const MOST_TEXT: usize = 32 << 20;

#[derive(Default)]
pub struct Sources<'a> {
    strings: FxHashMap<u32, Instruction<'a>>,
    /// By the id of their name or of their `DebugSource`.
    by_id: FxHashMap<u32, usize>,
    by_name: FxHashMap<String, usize>,
    files: Vec<SourceFile>,
    /// The file whose text may be continued.
    open: Option<usize>,
    text_bytes: usize,
}

impl<'a> Sources<'a> {
    /// Is shown every instruction in turn. For one that sets or clears the line, it gives the line from there on.
    pub fn read(&mut self, it: Instruction<'a>, ids: &Ids) -> Option<Option<Place>> {
        let debug = (ids.set_of(it) == Some(Set::ShaderDebug)).then(|| Debug::from_u32(it.at(4))).flatten();
        match (it.op, debug) {
            (Op::Line, _) => return Some(self.place(it.at(1), it.at(2))),
            (_, Some(Debug::DebugLine)) => return Some(self.place(it.at(5), ids.constant(it.at(6))? as u32)),
            (Op::NoLine, _) | (_, Some(Debug::DebugNoLine)) => return Some(None),
            (Op::String, _) => _ = self.strings.insert(it.at(1), it),
            (Op::Source, _) => {
                self.begin(it.at(3));
                self.append(it, 4)?;
            }
            (Op::SourceContinued, _) => self.append(it, 1)?,
            (_, Some(Debug::DebugSource)) => {
                let file = self.begin(it.at(5))?;
                self.by_id.insert(it.at(2), file);
                // In LLVM's version 200 a checksum's kind and value come before the text.
                self.append(*self.strings.get(&it.at(6)).or(self.strings.get(&it.at(8)))?, 2)?;
            }
            (_, Some(Debug::DebugSourceContinued)) => self.append(*self.strings.get(&it.at(5))?, 2)?,
            _ => {}
        }
        None
    }

    fn file(&mut self, id: u32) -> Option<usize> {
        if let Some(&known) = self.by_id.get(&id) {
            return Some(known);
        }
        let name = self.strings.get(&id)?.text(2);
        let file = *self.by_name.entry(name.clone()).or_insert_with(|| {
            self.files.push(SourceFile { name: if name.is_empty() { "shader".into() } else { name }, text: None });
            self.files.len() - 1
        });
        self.by_id.insert(id, file);
        Some(file)
    }

    fn place(&mut self, file: u32, line: u32) -> Option<Place> {
        Some(Place { file: self.file(file)? as u32, line }).filter(|_| line != 0)
    }

    /// A text that is given in both forms is kept once.
    fn begin(&mut self, name: u32) -> Option<usize> {
        let file = self.file(name);
        self.open = file.filter(|&file| self.files[file].text.is_none());
        file
    }

    fn append(&mut self, it: Instruction, index: usize) -> Option<()> {
        let file = &mut self.files[self.open?];
        // Many instructions may name one long string.
        self.text_bytes += it.words.len() * 4;
        if self.text_bytes > MOST_TEXT {
            file.text = None;
            return None;
        }
        let text = it.text(index);
        (!text.is_empty()).then(|| file.text.get_or_insert_default().push_str(&text))
    }

    pub fn into_files(mut self) -> Vec<SourceFile> {
        // For SPIR-V 1.0, glslang puts its options before the first line.
        for text in self.files.iter_mut().filter_map(|file| file.text.as_mut()) {
            if let Some((_, own)) = text.split_once("\n#line 1\n").filter(|_| text.starts_with("// OpModuleProcessed"))
            {
                *text = own.into();
            }
        }
        self.files
    }
}
