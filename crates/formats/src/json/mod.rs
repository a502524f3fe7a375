//! JSON as profilers write it: too large for memory, perhaps cut short, with stray commas and NaN. Numbers stay text
//! until their unit is known. No library does all of these.

mod node;
mod stream;
mod tape;

pub use self::node::Node;
pub use self::stream::Stream;

pub fn recognise(start: &[u8]) -> bool {
    let text = crate::text::start(start);
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}') | None) | (Some(b'['), Some(b'{' | b'[' | b']' | b',') | None)
    )
}
