//! apitrace's way to choose calls: `10`, `2-7`, `100-`, `0-99/5`, `*/frame`, `draw`, `@FILE`.

use std::fs::File;
use std::io::{self, Read};
use std::ops::RangeInclusive;

use gpuscope_formats::apitrace::Role;

const FILE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CallSetError {
    #[error("expected {0}, and found {1}; give calls such as 10, 2-7, 100-, 0-99/5, '*/draw', frame or @FILE")]
    Syntax(&'static str, String),
    #[error("cannot read {0}: {1}")]
    File(String, io::Error),
    #[error("{0} is longer than the limit of {mib} MiB; join its numbers into spans", mib = FILE_BYTES >> 20)]
    TooLong(String),
    #[error("in {0}: {1}")]
    InFile(String, Box<Self>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Every {
    Step(u64),
    Frame,
    Target,
    Draw,
}

#[derive(Debug, Clone, Default)]
pub struct CallSet {
    /// In order and apart, since a file may list millions.
    whole: Vec<RangeInclusive<u64>>,
    sparse: Vec<(RangeInclusive<u64>, Every)>,
}

impl CallSet {
    pub fn all() -> Self {
        Self { whole: vec![0..=u64::MAX], sparse: Vec::new() }
    }

    pub fn parse(text: &str) -> Result<Self, CallSetError> {
        let mut set = Self::default();
        for part in text.split(',') {
            let Some(path) = part.strip_prefix('@') else {
                set.add(part)?;
                continue;
            };
            let mut bytes = Vec::new();
            let read = File::open(path).and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes));
            if read.map_err(|error| CallSetError::File(path.into(), error))? as u64 > FILE_BYTES {
                return Err(CallSetError::TooLong(path.into()));
            }
            set.add(&String::from_utf8_lossy(&bytes))
                .map_err(|error| CallSetError::InFile(path.into(), error.into()))?;
        }
        Ok(Self::union([set]))
    }

    pub fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for set in sets {
            all.whole.extend(set.whole);
            all.sparse.extend(set.sparse);
        }
        all.whole.sort_unstable_by_key(|span| *span.start());
        all.whole.dedup_by(|next, kept| {
            let touches = next.start() <= kept.end();
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        all
    }

    #[inline]
    pub fn contains(&self, id: u64, role: Role) -> bool {
        let is_chosen = |(span, every): &(RangeInclusive<u64>, Every)| {
            span.contains(&id)
                && match every {
                    Every::Step(step) => (id - span.start()).is_multiple_of(*step),
                    Every::Frame => role.ends_frame,
                    Every::Target => role.ends_frame || role.changes_target,
                    Every::Draw => role.draws,
                }
        };
        self.touches_whole(id, id) || self.sparse.iter().any(is_chosen)
    }

    /// Whether it may hold any call from `first` to `last`.
    pub fn touches(&self, first: u64, last: u64) -> bool {
        self.touches_whole(first, last)
            || self.sparse.iter().any(|(span, _)| first <= *span.end() && *span.start() <= last)
    }

    #[inline]
    fn touches_whole(&self, first: u64, last: u64) -> bool {
        self.whole.get(self.whole.partition_point(|span| *span.end() < first)).is_some_and(|span| *span.start() <= last)
    }

    fn add(&mut self, text: &str) -> Result<(), CallSetError> {
        let mut text = Scanner(text.trim_start());
        while !text.0.is_empty() {
            match text.range()? {
                (span, _) if span.is_empty() => {}
                (span, Every::Step(1)) => self.whole.push(span),
                sparse => self.sparse.push(sparse),
            }
            text.take(',');
        }
        Ok(())
    }
}

/// Blanks may follow anything.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn range(&mut self) -> Result<(RangeInclusive<u64>, Every), CallSetError> {
        if self.0.starts_with(char::is_alphabetic) {
            return Ok((0..=u64::MAX, self.every()?));
        }
        let span = if self.take('*') {
            0..=u64::MAX
        } else {
            let first = self.number()?;
            match self.take('-') {
                true if self.has_digit() => first..=self.number()?,
                true => first..=u64::MAX,
                false => first..=first,
            }
        };
        Ok((span, if self.take('/') { self.every()? } else { Every::Step(1) }))
    }

    fn every(&mut self) -> Result<Every, CallSetError> {
        let before = self.0;
        let every = match self.has_digit() {
            true => Some(self.number()?).filter(|&step| step > 0).map(Every::Step),
            false => match self.word(|c| c.is_alphabetic()) {
                "frame" => Some(Every::Frame),
                "fbo" | "rendertarget" => Some(Every::Target),
                "draw" | "render" => Some(Every::Draw),
                _ => None,
            },
        };
        every.ok_or_else(|| expected("frame, fbo, draw or a step above 0", before))
    }

    fn number(&mut self) -> Result<u64, CallSetError> {
        let before = self.0;
        self.word(|c| c.is_ascii_digit()).parse().map_err(|_| expected("a call's number", before))
    }

    fn has_digit(&self) -> bool {
        self.0.starts_with(|c: char| c.is_ascii_digit())
    }

    fn word(&mut self, is_part: fn(char) -> bool) -> &'a str {
        let (word, rest) = self.0.split_at(self.0.find(|c| !is_part(c)).unwrap_or(self.0.len()));
        self.0 = rest.trim_start();
        word
    }

    fn take(&mut self, sign: char) -> bool {
        self.0.strip_prefix(sign).map(|rest| self.0 = rest.trim_start()).is_some()
    }
}

fn expected(what: &'static str, found: &str) -> CallSetError {
    let found = if found.is_empty() { "the end".into() } else { format!("{:?}", format!("{found:.24}")) };
    CallSetError::Syntax(what, found)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 20 calls, where call 4 binds a framebuffer, 6 draws and 9 swaps.
    fn chosen(text: &str) -> Vec<u64> {
        let set = CallSet::parse(text).unwrap();
        let role = |id| Role { changes_target: id == 4, draws: id == 6, ends_frame: id == 9 };
        (0..20).filter(|&id| set.contains(id, role(id))).collect()
    }

    #[test]
    fn every_form_chooses_its_calls() {
        assert_eq!(chosen("3-5,7,4-6,2"), [2, 3, 4, 5, 6, 7]);
        assert_eq!(chosen(" 1 - 2\n17- "), [1, 2, 17, 18, 19]);
        assert_eq!(chosen("2-11/3 */19"), [0, 2, 5, 8, 11, 19]);
        assert_eq!([chosen("fbo"), chosen("5-/rendertarget"), chosen("render,frame")], [&[4, 9][..], &[9], &[6, 9]]);
        assert_eq!([chosen("7-3"), chosen("")], [[0; 0]; 2]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, found) in [("1/0", "\"0\""), ("frames", "\"frames\""), ("1/", "the end"), ("-3", "\"-3\"")] {
            assert!(CallSet::parse(text).unwrap_err().to_string().contains(&format!("found {found};")), "{text}");
        }
        assert!(CallSet::parse("99999999999999999999").is_err());
    }
}
