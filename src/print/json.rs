use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::escape::is_active;

pub fn line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, Inert))?;
    out.write_all(b"\n")
}

/// JSON itself escapes only the first 32 characters, and terminals act on others too.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, mut fragment: &str) -> io::Result<()> {
        while let Some((index, character)) = fragment.char_indices().find(|&(_, character)| is_active(character)) {
            write!(out, "{}\\u{:04x}", &fragment[..index], u32::from(character))?;
            fragment = &fragment[index + character.len_utf8()..];
        }
        out.write_all(fragment.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn active_characters_are_escaped_and_read_back() {
        let (text, mut out) = ("a\u{9b}é\x7f\u{202e}\n", Vec::new());
        line(&mut out, &text).unwrap();
        assert_eq!(String::from_utf8_lossy(&out), "\"a\\u009bé\\u007f\\u202e\\n\"\n");
        assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), text);
    }
}
