//! The files of a program, and the spellings of their tokens.

use super::lexer::{Symbols, Token};
use crate::{Place, Refusal, SourceFile};

#[derive(Default)]
pub struct Sources {
    pub symbols: Symbols,
    pub files: Vec<SourceFile>,
    /// The file of each inclusion.
    pub inclusions: Vec<u32>,
}

impl Sources {
    pub fn add(&mut self, name: &str, text: &str) -> u32 {
        let known = self.files.iter().position(|file| file.name == name && file.text.as_deref() == Some(text));
        known.unwrap_or_else(|| {
            self.files.push(SourceFile { name: name.into(), text: Some(text.into()) });
            self.files.len() - 1
        }) as u32
    }

    pub fn place(&self, token: Token) -> Place {
        Place { file: self.inclusions[token.inclusion as usize], line: token.line }
    }

    /// `what` follows "line 3 of x.cl".
    pub fn refusal(&self, token: Token, what: &str) -> Refusal {
        let Place { file, line } = self.place(token);
        let what: String = what.chars().take(200).collect();
        Refusal(format!("line {line} of {} {what}", self.files[file as usize].name))
    }
}
