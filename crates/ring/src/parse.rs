//! Reads records in place. Words that the program has overwritten give wrong values, never a panic.

use std::borrow::Cow;

use crate::pool::as_bytes;
use crate::record::{CONTINUED, Head, Kind, Piece, TRUNCATED};

/// A timed record.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub head: Head,
    pub ticks: u64,
    /// Those after the ticks.
    pub words: &'a [u64],
    pub attached: Attached<'a>,
}

pub(crate) enum NoRecord {
    /// There are only untimed records, or none.
    NotYet,
    Malformed,
}

impl<'a> Record<'a> {
    /// The first timed record of `words`, and what follows it.
    #[inline(always)]
    pub(crate) fn split(words: &'a [u64]) -> Result<(Self, &'a [u64]), NoRecord> {
        let mut rest = words;
        loop {
            let head = Head(*rest.first().ok_or(NoRecord::NotYet)?);
            let (record, after) = rest.split_at_checked(head.words()).ok_or(NoRecord::Malformed)?;
            if !head.is(Kind::Data) && !head.is(Kind::Submit) {
                let &[_, ticks, ref body @ ..] = record else { return Err(NoRecord::Malformed) };
                let attached = Attached(&words[..words.len() - rest.len()]);
                return Ok((Self { head, ticks, words: body, attached }, after));
            }
            if record.is_empty() {
                return Err(NoRecord::Malformed);
            }
            rest = after;
        }
    }

    /// Only if `words` begin with a record of this kind.
    #[inline(always)]
    pub(crate) fn split_bare(words: &'a [u64], kind: Kind) -> Option<(Self, &'a [u64])> {
        let head = Some(Head(*words.first()?)).filter(|head| head.is(kind))?;
        let (&[_, ticks, ref body @ ..], after) = words.split_at_checked(head.words())? else { return None };
        Some((Self { head, ticks, words: body, attached: Attached::default() }, after))
    }
}

/// A call's entry and return with nothing between them, but perhaps one word of data.
#[derive(Clone, Copy)]
pub struct FlatCall<'a> {
    pub enter: Record<'a>,
    /// Its bytes, as a little-endian word.
    pub data: Option<(Piece, u64)>,
    pub leave: Record<'a>,
}

impl<'a> FlatCall<'a> {
    /// The call that `words` begin with, and what follows it.
    #[inline(always)]
    pub(crate) fn split(words: &'a [u64]) -> Option<(Self, &'a [u64])> {
        let (enter, rest) = Record::split_bare(words, Kind::Enter)?;
        let (data, rest) = match *rest {
            [head, word, ref rest @ ..] if head as u32 == Head::new(Kind::Data, 0, 2, 0).0 as u32 => {
                (Some((Piece::from_detail(Head(head).detail()), word)), rest)
            }
            _ => (None, rest),
        };
        let (leave, rest) = Record::split_bare(rest, Kind::Leave)?;
        Some((Self { enter, data, leave }, rest))
    }
}

/// The untimed records that belong to a timed one. It iterates over their data.
#[derive(Clone, Copy, Default)]
pub struct Attached<'a>(&'a [u64]);

impl<'a> Attached<'a> {
    /// Takes the words of a [`Kind::Submit`], which comes before any data.
    #[inline(always)]
    pub fn take_submission(&mut self) -> Option<[u64; 3]> {
        self.take_if(|head| head.is(Kind::Submit))?.1.try_into().ok()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn at(mut self, position: usize) -> Option<Item<'a>> {
        self.find(|item| usize::from(item.piece.position) == position)
    }

    pub fn text(self, position: usize) -> Option<String> {
        self.at(position).map(|item| String::from_utf8_lossy(&item.bytes()).into_owned())
    }

    #[inline(always)]
    fn take_if(&mut self, is_wanted: impl FnOnce(Head) -> bool) -> Option<(Head, &'a [u64])> {
        let head = Some(Head(*self.0.first()?)).filter(|&head| is_wanted(head))?;
        Some((head, self.0.split_off(..head.words())?.get(1..)?))
    }
}

impl<'a> Iterator for Attached<'a> {
    type Item = Item<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Item<'a>> {
        let (head, words) = self.take_if(|head| head.is(Kind::Data))?;
        let after = self.0;
        while self.take_if(|head| head.flags() & CONTINUED != 0).is_some() {}
        let continued = Attached(&after[..after.len() - self.0.len()]);
        Some(Item {
            piece: Piece::from_detail(head.detail()),
            truncated: head.flags() & TRUNCATED != 0,
            words,
            continued,
        })
    }
}

/// One array, string or struct member.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// The first of its pieces.
    pub piece: Piece,
    pub truncated: bool,
    words: &'a [u64],
    continued: Attached<'a>,
}

impl<'a> Item<'a> {
    #[inline]
    pub fn bytes(&self) -> Cow<'a, [u8]> {
        let unpadded = |piece: Piece, words| as_bytes(words).get(..piece.bytes.into()).unwrap_or_default();
        let (mut bytes, mut continued) = (Cow::Borrowed(unpadded(self.piece, self.words)), self.continued);
        while let Some((head, words)) = continued.take_if(|_| true) {
            bytes.to_mut().extend_from_slice(unpadded(Piece::from_detail(head.detail()), words));
        }
        bytes
    }
}
