//! One value of a table, and the Rust types that become one.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    /// An integer that is 0 or 1.
    Flag,
    Real,
    Text,
    Bytes,
}

pub enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
}

/// Gives a column its kind, so that no cell can disagree with it.
pub trait IntoCell<'a> {
    const KIND: Kind;

    fn into_cell(self) -> Cell<'a>;
}

macro_rules! cells {
    ($($type:ty => $kind:ident, |$value:ident| $cell:expr;)+) => {
        $(impl<'a> IntoCell<'a> for $type {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn into_cell(self) -> Cell<'a> {
                let $value = self;
                $cell
            }
        })+
    };
}

cells! {
    i64 => Integer, |value| Cell::Integer(value);
    u32 => Integer, |value| Cell::Integer(value.into());
    u64 => Integer, |value| Cell::Integer(signed(value));
    bool => Flag, |value| Cell::Integer(value.into());
    f64 => Real, |value| if value.is_finite() { Cell::Real(value) } else { Cell::Null };
    &'a str => Text, |value| Cell::Text(value.into());
    &'a String => Text, |value| Cell::Text(value.into());
    String => Text, |value| Cell::Text(value.into());
    Cow<'a, str> => Text, |value| Cell::Text(value);
    &'a [u8] => Bytes, |value| Cell::Bytes(value);
}

impl<'a, T: IntoCell<'a>> IntoCell<'a> for Option<T> {
    const KIND: Kind = T::KIND;

    #[inline]
    fn into_cell(self) -> Cell<'a> {
        self.map_or(Cell::Null, T::into_cell)
    }
}

/// Neither SQLite nor Spark has unsigned integers. It keeps the order, which skipping blocks relies on.
#[inline]
pub fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
