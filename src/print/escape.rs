use std::fmt::{self, Display, Write};

/// Shows text with every character that a terminal would act on spelled out.
pub struct Escaped<'a>(pub &'a str);

/// Controls, line separators, and the marks that reorder the text around them.
pub fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.0.contains(is_active) {
            return out.write_str(self.0);
        }
        self.0.chars().try_for_each(|c| if is_active(c) { c.escape_default().fmt(out) } else { out.write_char(c) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_terminal_acts_on_is_escaped() {
        assert_eq!(Escaped("é核\x1b[2J\n\u{9b}\u{202e}").to_string(), r"é核\u{1b}[2J\n\u{9b}\u{202e}");
    }
}
