//! The word stream, cut into instructions.

use ::spirv::{MAGIC_NUMBER, Op};

use crate::Refusal;

pub const HEADER_WORDS: usize = 5;
const MOST_BYTES: usize = 32 << 20;
/// The specification's own limit.
pub const MOST_IDS: u32 = 0x3F_FFFF;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// `Nop` if it is newer than we are.
    pub op: Op,
    pub words: &'a [u32],
}

impl<'a> Instruction<'a> {
    pub const NONE: Self = Self { op: Op::Nop, words: &[] };

    /// 0, which is no id, if it is too short.
    pub fn at(self, index: usize) -> u32 {
        self.words.get(index).copied().unwrap_or(0)
    }

    pub fn from(self, index: usize) -> &'a [u32] {
        self.words.get(index..).unwrap_or_default()
    }

    pub fn text(self, index: usize) -> String {
        let bytes = self.from(index).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    }

    /// The index of the word that follows the text at `index`.
    pub fn after_text(self, index: usize) -> usize {
        let last = self.from(index).iter().position(|word| word.to_le_bytes().contains(&0));
        last.map_or(self.words.len(), |last| index + last + 1)
    }

    pub fn is_between(self, first: Op, last: Op) -> bool {
        (first..=last).contains(&self.op)
    }
}

pub fn damaged(how: &str) -> Refusal {
    Refusal(format!("its SPIR-V is damaged: {how}"))
}

pub fn words(code: &[u8]) -> Result<Vec<u32>, Refusal> {
    if code.len() > MOST_BYTES {
        return Err(Refusal(format!("its SPIR-V is larger than {} MiB", MOST_BYTES >> 20)));
    }
    let (chunks, rest) = code.as_chunks();
    let read = match chunks.first() {
        Some(&first) if u32::from_le_bytes(first) == MAGIC_NUMBER => u32::from_le_bytes,
        Some(&first) if u32::from_be_bytes(first) == MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err(Refusal::new("its code is not SPIR-V")),
    };
    let words: Vec<_> = chunks.iter().map(|&word| read(word)).collect();
    match words[..] {
        [_, version, _, bound, _, ..] if rest.is_empty() => match version >> 16 {
            1 if bound <= MOST_IDS => Ok(words),
            1 => Err(damaged("it has too many ids")),
            major => Err(Refusal(format!("its SPIR-V is of version {major}, and only version 1 is known"))),
        },
        _ => Err(damaged("it is cut short")),
    }
}

pub fn split(words: &[u32]) -> Result<Vec<Instruction<'_>>, Refusal> {
    let (mut rest, mut instructions) = (&words[HEADER_WORDS..], Vec::new());
    while let Some(&first) = rest.first() {
        let split = rest.split_at_checked(first as usize >> 16).filter(|(words, _)| !words.is_empty());
        let (words, later) = split.ok_or_else(|| damaged("an instruction has an impossible length"))?;
        instructions.push(Instruction { op: Op::from_u32(first & 0xFFFF).unwrap_or(Op::Nop), words });
        rest = later;
    }
    Ok(instructions)
}

pub fn text_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
