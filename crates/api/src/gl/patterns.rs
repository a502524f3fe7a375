//! Lists of names, apart by spaces, in which `*` stands for any text and `?` for one letter or digit.

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([wanted, pattern @ ..], [found, name @ ..]) => [b'?', *found].contains(wanted) && matches(pattern, name),
        _ => pattern.is_empty() && name.is_empty(),
    }
}

pub fn is_among(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| matches(pattern.as_bytes(), name.as_bytes()))
}
