//! Text to tokens.

use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub u32);

/// Every spelling, once.
#[derive(Default)]
pub struct Symbols {
    texts: Vec<Arc<str>>,
    by_text: FxHashMap<Arc<str>, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.by_text.get(text) {
            return symbol;
        }
        let (symbol, text) = (Symbol(self.texts.len() as u32), Arc::<str>::from(text));
        self.texts.push(text.clone());
        self.by_text.insert(text, symbol);
        symbol
    }
}

impl std::ops::Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Character,
    Text,
    Mark,
    /// A name that was met inside its own macro, and is never expanded.
    Spent,
    /// Where the expansion of the macro `text` ends. The preprocessor does not let these out.
    MacroEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub text: Symbol,
    pub kind: Kind,
    pub after_space: bool,
    pub starts_line: bool,
    /// Which reading of a file it came from. A header that is included twice is two of those.
    pub inclusion: u32,
    pub line: u32,
}

/// Longer ones first.
const MARKS: [&str; 23] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=", "##",
];
const DIGRAPHS: [(&str, &str); 6] = [("%:%:", "##"), ("%:", "#"), ("<:", "["), (":>", "]"), ("<%", "{"), ("%>", "}")];
const TRIGRAPHS: [(&str, &str); 9] = [
    ("??=", "#"),
    ("??/", "\\"),
    ("??'", "^"),
    ("??(", "["),
    ("??)", "]"),
    ("??!", "|"),
    ("??<", "{"),
    ("??>", "}"),
    ("??-", "~"),
];

/// Joins lines that end in a backslash, and says where.
fn splice(text: &str) -> (String, Vec<usize>) {
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if text.contains("??") {
        text = TRIGRAPHS.iter().fold(text, |text, (from, to)| text.replace(from, to));
    }
    let (mut joined, mut joints) = (String::with_capacity(text.len()), Vec::new());
    for line in text.split_inclusive('\n') {
        match line.strip_suffix('\n').and_then(|line| line.trim_end_matches([' ', '\t']).strip_suffix('\\')) {
            Some(start) => {
                joined += start;
                joints.push(joined.len());
            }
            None => joined += line,
        }
    }
    (joined, joints)
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// The length of the literal that `rest` begins with, if it ends on its line.
fn quoted(rest: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *rest.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == rest[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn number(rest: &[u8]) -> usize {
    let is_sign = |at: usize| matches!(rest[at], b'+' | b'-') && matches!(rest[at - 1], b'e' | b'E' | b'p' | b'P');
    (1..rest.len()).find(|&at| !(in_name(rest[at]) || rest[at] == b'.' || is_sign(at))).unwrap_or(rest.len())
}

/// Any text has tokens: what is skipped by `#if` need not be C.
pub fn lex(text: &str, symbols: &mut Symbols) -> Vec<Token> {
    let (text, joints) = splice(text);
    let (mut tokens, mut at, mut line, mut joined) = (Vec::new(), 0, 1, 0);
    let (mut after_space, mut starts_line) = (false, true);
    while at < text.len() {
        let (rest, bytes) = (&text[at..], &text.as_bytes()[at..]);
        let to_line_end = || rest.find('\n').unwrap_or(rest.len());
        let blank = match bytes {
            [b'\n', ..] => {
                (line, starts_line) = (line + 1, true);
                1
            }
            [b' ' | b'\t' | 0x0b | 0x0c | 0, ..] => 1,
            [b'/', b'/', ..] => to_line_end(),
            [b'/', b'*', ..] => {
                let length = rest[2..].find("*/").map_or(rest.len(), |end| end + 4);
                line += rest[..length].matches('\n').count() as u32;
                length
            }
            _ => 0,
        };
        if blank > 0 {
            (at, after_space) = (at + blank, true);
            continue;
        }
        let whole = |kind, length: usize| (kind, length, &rest[..length]);
        let (kind, length, spelling) = match *bytes {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => whole(Kind::Number, number(bytes)),
            [quote @ (b'"' | b'\''), ..] => match quoted(bytes) {
                Some(length) => whole(if quote == b'"' { Kind::Text } else { Kind::Character }, length),
                None => whole(Kind::Mark, to_line_end()),
            },
            [first, ..] if in_name(first) => whole(Kind::Name, bytes.iter().take_while(|&&byte| in_name(byte)).count()),
            [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';', ..] | [_, b' ', ..] => whole(Kind::Mark, 1),
            _ => match DIGRAPHS.iter().find(|(digraph, _)| rest.starts_with(digraph)) {
                Some(&(digraph, meaning)) => (Kind::Mark, digraph.len(), meaning),
                None => {
                    whole(Kind::Mark, MARKS.iter().find(|&mark| rest.starts_with(mark)).map_or(1, |mark| mark.len()))
                }
            },
        };
        while joints.get(joined).is_some_and(|&joint| joint <= at) {
            (line, joined) = (line + 1, joined + 1);
        }
        tokens.push(Token { text: symbols.intern(spelling), kind, after_space, starts_line, inclusion: 0, line });
        (at, after_space, starts_line) = (at + length, false, false);
    }
    tokens
}

/// The tokens as they were written, with one space for any number.
pub fn spell(tokens: &[Token], symbols: &Symbols) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.after_space && !text.is_empty() {
            text.push(' ');
        }
        text += &symbols[token.text];
    }
    text
}
