//! Walks the outer levels of a document, and parses the small values within them one at a time.

use std::io::Read;

use super::Node;
use super::tape::{self, Stop, Token};
use crate::{Ending, ImportError, Result, limits};

const WINDOW_BYTES: usize = 1 << 18;

/// At the end of a cut file, every open array and object appears to end, and every value to be null.
pub struct Stream<'a> {
    input: &'a mut dyn Read,
    window: Vec<u8>,
    /// What is still to be parsed in it.
    at: usize,
    filled: usize,
    /// Where the window begins in the text.
    offset: u64,
    tokens: Vec<Token>,
    pub ending: Ending,
}

impl<'a> Stream<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        let (window, tokens) = (vec![0; WINDOW_BYTES], Vec::new());
        Self { input, window, at: 0, filled: 0, offset: 0, tokens, ending: Ending::Whole }
    }

    /// The first byte of what comes next. `None` at the end of the file.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        self.pass(tape::is_separator)
    }

    /// Steps into an array or object, if that is what comes next.
    pub fn enter(&mut self, bracket: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(bracket);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    /// Whether the array or object that was entered holds more. If not, it is left.
    #[inline]
    pub fn has_more(&mut self) -> Result<bool> {
        match self.peek()? {
            Some(b']' | b'}') => self.at += 1,
            Some(_) => return Ok(true),
            None => self.ending = Ending::Cut,
        }
        Ok(false)
    }

    /// The next key of the object that was entered. Its value must be taken or skipped.
    pub fn key(&mut self) -> Result<Option<String>> {
        if !self.has_more()? {
            return Ok(None);
        }
        let key = self.value()?.string().unwrap_or_default();
        match self.pass(tape::is_space)? {
            Some(b':') => self.at += 1,
            Some(_) => return Err(self.syntax(self.at)),
            None => {
                self.ending = Ending::Cut;
                return Ok(None);
            }
        }
        Ok(Some(key))
    }

    #[inline]
    pub fn value(&mut self) -> Result<Node<'_>> {
        self.pass(tape::is_space)?;
        loop {
            let start = self.at;
            match tape::parse(&self.window[start..self.filled], &mut self.tokens) {
                Ok(length) => {
                    self.at += length;
                    return Ok(Node { text: &self.window[start..], tokens: &self.tokens });
                }
                Err(Stop::Syntax(at)) => return Err(self.syntax(start + at)),
                Err(Stop::TooDeep(at)) => return Err(ImportError::TooDeep { at: self.position() + at as u64 }),
                Err(Stop::Short) if self.refill()? => {}
                Err(Stop::Short) => {
                    (self.at, self.ending) = (self.filled, Ending::Cut);
                    return Ok(Node::default());
                }
            }
        }
    }

    /// Lets `visit` take or skip the value of each key. What is not an object is skipped.
    pub fn members(&mut self, mut visit: impl FnMut(&str, &mut Self) -> Result<()>) -> Result<()> {
        if !self.enter(b'{')? {
            return self.skip();
        }
        while let Some(key) = self.key()? {
            visit(&key, self)?;
        }
        Ok(())
    }

    /// Lets `visit` take or skip each element. What is not an array is skipped.
    pub fn elements(&mut self, mut visit: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if !self.enter(b'[')? {
            return self.skip();
        }
        while self.has_more()? {
            visit(self)?;
        }
        Ok(())
    }

    /// Passes a value of any size.
    pub fn skip(&mut self) -> Result<()> {
        let mut depth = 0;
        loop {
            match self.peek()? {
                Some(b'[' | b'{') if depth == limits::DEPTH => {
                    return Err(ImportError::TooDeep { at: self.position() });
                }
                Some(b'[' | b'{') => (self.at, depth) = (self.at + 1, depth + 1),
                Some(b']' | b'}') if depth > 0 => (self.at, depth) = (self.at + 1, depth - 1),
                Some(b':') if depth > 0 => self.at += 1,
                _ => _ = self.value()?,
            }
            if depth == 0 || self.ending == Ending::Cut {
                return Ok(());
            }
        }
    }

    /// After an object that could not be parsed, moves to where the next in its array seems to begin.
    pub fn recover(&mut self) -> Result<()> {
        self.at += 1;
        while self.pass(|byte| byte != b'}')?.is_some() {
            self.at += 1;
            if self.peek()? == Some(b'{') {
                break;
            }
        }
        Ok(())
    }

    /// Reads to the end, which is also where a packing's checksum is.
    pub fn finish(&mut self) -> Result<Ending> {
        match self.peek()? {
            None => Ok(self.ending),
            Some(b'{' | b'[') => Err(ImportError::SecondDocument { at: self.position() }),
            Some(_) => Err(self.syntax(self.at)),
        }
    }

    #[inline]
    fn pass(&mut self, is_passed: impl Fn(u8) -> bool) -> Result<Option<u8>> {
        loop {
            let rest = &self.window[self.at..self.filled];
            if let Some(count) = rest.iter().position(|&byte| !is_passed(byte)) {
                self.at += count;
                return Ok(Some(rest[count]));
            }
            self.at = self.filled;
            if !self.refill()? {
                return Ok(None);
            }
        }
    }

    /// Keeps what is not yet parsed, and says whether more came.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        self.window.copy_within(self.at..self.filled, 0);
        let kept = self.filled - self.at;
        (self.offset, self.at, self.filled) = (self.position(), 0, kept);
        if kept >= limits::ITEM_BYTES {
            return Err(ImportError::TooLong { at: self.offset });
        }
        // Doubling bounds how often a long value is parsed from its start again.
        self.window.resize((kept * 2).clamp(WINDOW_BYTES, limits::ITEM_BYTES), 0);
        while self.filled < self.window.len() {
            match self.input.read(&mut self.window[self.filled..])? {
                0 => break,
                count => self.filled += count,
            }
        }
        Ok(self.filled > kept)
    }

    fn position(&self) -> u64 {
        self.offset + self.at as u64
    }

    fn syntax(&self, at: usize) -> ImportError {
        let near = String::from_utf8_lossy(&self.window[at..self.filled.min(at + 24)]).into();
        ImportError::Syntax { at: self.offset + at as u64, near }
    }
}
