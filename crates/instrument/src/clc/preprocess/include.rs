//! `#include`.

use std::path::{Component, Path, PathBuf};

use super::{MOST_DEPTH, MOST_SOURCE_BYTES, OpenFile, Preprocessor};
use crate::Refusal;
use crate::clc::lexer::{Kind, Token, lex};

const MOST_PATHS: usize = 10_000;

fn join(folder: &Path, name: &str) -> String {
    let path: PathBuf = folder.join(name).components().filter(|part| *part != Component::CurDir).collect();
    path.to_string_lossy().into_owned()
}

impl Preprocessor<'_, '_> {
    pub(super) fn include(&mut self, operand: &[Token]) -> Result<(), Refusal> {
        match self.find(operand)? {
            Some(file) if self.once.contains(&file) => Ok(()),
            Some(file) => self.enter(file),
            None => {
                let name = self.spell(operand)?;
                Err(self.refusal(&format!("includes {name}, which could not be read")))
            }
        }
    }

    pub(super) fn find(&mut self, operand: &[Token]) -> Result<Option<u32>, Refusal> {
        let is_plain = operand.first().is_some_and(|first| first.kind == Kind::Text || self.text(*first) == "<");
        let operand = if is_plain { operand.to_vec() } else { self.expand_all(operand)? };
        let text = self.spell(&operand)?;
        let quoted = text.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let angled = text.strip_prefix('<').and_then(|rest| rest.split_once('>'));
        let (name, _) = quoted.or(angled).ok_or_else(|| self.refusal("has a malformed #include"))?;

        let includer = &self.sources.files[self.sources.place(self.here).file as usize].name;
        let beside = Path::new(includer).parent().filter(|_| quoted.is_some() && self.open.len() > 1);
        let beside = beside.map(|folder| join(folder, name));
        let plain = join(Path::new(""), name);
        for path in beside.iter().chain([&plain]) {
            if let Some((name, text)) = self.unit.headers.iter().find(|(name, _)| join(Path::new(""), name) == *path) {
                return Ok(Some(self.sources.add(name, text)));
            }
        }
        // Drivers also look in the program's current folder.
        let folders = self.options.include_folders.iter().map(|folder| join(Path::new(folder), name));
        for path in beside.into_iter().chain(folders).chain([plain]) {
            if let Some(file) = self.load(path)? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    fn load(&mut self, path: String) -> Result<Option<u32>, Refusal> {
        self.spend(path.len())?;
        if let Some(&file) = self.found.get(&path) {
            return Ok(file);
        }
        if self.found.len() == MOST_PATHS {
            return Err(self.refusal("looks for too many files"));
        }
        let file = (self.read)(&path).map(|text| self.sources.add(&path, &text));
        self.found.insert(path, file);
        Ok(file)
    }

    pub(super) fn enter(&mut self, file: u32) -> Result<(), Refusal> {
        let inclusion = self.sources.inclusions.len() as u32;
        self.sources.inclusions.push(file);
        if self.open.len() == MOST_DEPTH {
            return Err(self.refusal("nests includes too deeply"));
        }
        if !self.lexed.contains_key(&file) {
            let text = self.sources.files[file as usize].text.as_deref().unwrap_or_default();
            self.bytes += text.len();
            if self.bytes > MOST_SOURCE_BYTES {
                return Err(Refusal(format!("its source is larger than {} MiB", MOST_SOURCE_BYTES >> 20)));
            }
            self.lexed.insert(file, lex(text, &mut self.sources.symbols).into());
        }
        let tokens = self.lexed[&file].clone();
        self.spend(tokens.len() + 64)?;
        self.open.push(OpenFile { tokens, next: 0, inclusion, line_shift: 0, conditions: Vec::new() });
        Ok(())
    }
}
