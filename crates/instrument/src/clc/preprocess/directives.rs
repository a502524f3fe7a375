//! Reading files, and obeying the lines that begin with `#`.

use super::{Meaning, OpenFile, Preprocessor};
use crate::Refusal;
use crate::clc::lexer::{Kind, Token};

impl OpenFile {
    fn rest_of_line(&mut self) -> Vec<Token> {
        let rest = self.tokens[self.next..].iter().take_while(|token| !token.starts_line);
        let line: Vec<_> = rest.map(|&token| Token { inclusion: self.inclusion, ..token }).collect();
        self.next += line.len();
        line
    }
}

impl Preprocessor<'_, '_> {
    fn file(&mut self) -> &mut OpenFile {
        self.open.last_mut().expect("a directive is read from an open file")
    }

    /// `None` at the end of the innermost file.
    fn take(&mut self) -> Option<Token> {
        let file = self.open.last_mut()?;
        self.here = Token { inclusion: file.inclusion, ..*file.tokens.get(file.next)? };
        file.next += 1;
        Some(self.here)
    }

    fn starts_directive(&self, token: Token) -> bool {
        token.starts_line && token.kind == Kind::Mark && self.text(token) == "#"
    }

    pub(super) fn next_in_file(&mut self) -> Result<Option<Token>, Refusal> {
        loop {
            match self.take() {
                Some(token) if self.starts_directive(token) => self.directive()?,
                Some(token) => return Ok(Some(token)),
                None => match self.open.pop() {
                    Some(file) if file.conditions.is_empty() => {}
                    Some(_) => return Err(self.refusal("ends its file inside an #if")),
                    None => return Ok(None),
                },
            }
        }
    }

    fn directive(&mut self) -> Result<(), Refusal> {
        let line = self.file().rest_of_line();
        let Some((&name, rest)) = line.split_first() else { return Ok(()) };
        match self.text(name) {
            "define" => self.define(rest).map(drop),
            "undef" if !rest.is_empty() => {
                if matches!(self.name(rest[0].text).meaning, Meaning::Open) {
                    self.out.undefined.insert(self.text(rest[0]).into());
                }
                self.name(rest[0].text).meaning = Meaning::Undefined;
                Ok(())
            }
            "include" => self.include(rest),
            "if" | "ifdef" | "ifndef" => {
                let taken = self.holds(name, rest)?;
                self.file().conditions.push(taken);
                if taken { Ok(()) } else { self.skip() }
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => match self.file().conditions.pop() {
                None => Err(self.refusal("ends an #if that did not begin")),
                Some(_) if self.text(name) == "endif" => Ok(()),
                Some(taken) => {
                    self.foresee(rest);
                    self.file().conditions.push(taken);
                    self.skip()
                }
            },
            "pragma" => self.pragma(rest),
            "line" => self.renumber(rest),
            _ if name.kind == Kind::Number => self.renumber(&line),
            "warning" | "ident" => Ok(()),
            _ => {
                let text = self.spell(&line)?;
                Err(self.refusal(&format!("has `#{text}`")))
            }
        }
    }

    fn holds(&mut self, directive: Token, rest: &[Token]) -> Result<bool, Refusal> {
        match (self.text(directive), rest) {
            ("else", _) => Ok(true),
            ("ifdef" | "elifdef", &[name, ..]) => Ok(self.is_defined(name)),
            ("ifndef" | "elifndef", &[name, ..]) => Ok(!self.is_defined(name)),
            _ => self.condition(rest),
        }
    }

    /// Goes to the next group of the innermost `#if` that is to be taken, or past its end.
    fn skip(&mut self) -> Result<(), Refusal> {
        let mut depth = 0;
        while let Some(token) = self.take() {
            if !self.starts_directive(token) {
                continue;
            }
            let line = self.file().rest_of_line();
            let Some((&name, rest)) = line.split_first() else { continue };
            match self.text(name) {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                "endif" => {
                    self.file().conditions.pop();
                    break;
                }
                "elif" | "elifdef" | "elifndef" | "else" => {
                    if depth == 0 && self.file().conditions.last() == Some(&false) && self.holds(name, rest)? {
                        self.file().conditions.pop();
                        self.file().conditions.push(true);
                        break;
                    }
                }
                _ => continue,
            }
            self.foresee(rest);
        }
        Ok(())
    }

    /// Each question costs a build, so one also covers the names that another answer might lead to.
    fn foresee(&mut self, condition: &[Token]) {
        for &token in condition.iter().filter(|token| token.kind == Kind::Name) {
            if matches!(self.name(token.text).meaning, Meaning::Open) {
                self.driver.foresee(&self.sources.symbols[token.text]);
            }
        }
    }

    pub(super) fn is_defined(&mut self, name: Token) -> bool {
        match self.name(name.text).meaning {
            Meaning::Open => name.kind == Kind::Name && self.driver.ask(&self.sources.symbols[name.text]).is_some(),
            Meaning::Undefined => false,
            Meaning::Macro(_) | Meaning::Special => true,
        }
    }

    fn renumber(&mut self, rest: &[Token]) -> Result<(), Refusal> {
        let number = self.expand_all(rest)?.first().and_then(|&token| self.text(token).parse::<u32>().ok());
        let number = number.ok_or_else(|| self.refusal("has a malformed #line"))?;
        self.file().line_shift = i64::from(number) - i64::from(self.here.line) - 1;
        Ok(())
    }

    pub(super) fn pragma(&mut self, line: &[Token]) -> Result<(), Refusal> {
        let Some((&first, rest)) = line.split_first() else { return Ok(()) };
        match (self.text(first), rest) {
            ("once", _) => {
                self.once.insert(self.sources.place(first).file);
            }
            (action @ ("push_macro" | "pop_macro"), &[_, name, _]) => {
                let (pushes, name) = (action == "push_macro", self.text(name).trim_matches('"').to_owned());
                let symbol = self.sources.symbols.intern(&name);
                if pushes {
                    let meaning = self.name(symbol).meaning.clone();
                    self.pushed.entry(symbol).or_default().push(meaning);
                } else if let Some(meaning) = self.pushed.entry(symbol).or_default().pop() {
                    self.name(symbol).meaning = meaning;
                }
            }
            // These would undo our silencing of warnings, or print.
            ("message" | "GCC", _) => {}
            ("clang", _) if self.is(rest.first(), "diagnostic") => {}
            (name, _) => {
                let takes_macros = !matches!(name, "OPENCL" | "STDC");
                let rest = if takes_macros { self.expand_all(rest)? } else { rest.to_vec() };
                let rest = self.spell(&rest)?;
                self.out.pragmas.push((self.out.tokens.len(), format!("{} {rest}", self.text(first))));
            }
        }
        Ok(())
    }
}
