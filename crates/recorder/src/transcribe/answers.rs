//! Types the answers of `clGet…Info` calls. The registry does not say what they are, so their names and sizes must.

use gpuscope_api::Kind;
use gpuscope_api::opencl::ENUMERATIONS;
use gpuscope_trace::ValueWriter;
use rustc_hash::FxHashMap;

use super::arguments::{array, integer, scalar};

const TEXT_ANSWERS: &[&str] = &[
    "_NAME",
    "_NAMES",
    "_VENDOR",
    "_PROFILE",
    "_EXTENSIONS",
    "_LOG",
    "_OPTIONS",
    "_SOURCE",
    "_ATTRIBUTES",
    "_KERNELS",
    "_VERSION",
    "_VERSION_PASSED",
    "_SUFFIX_KHR",
];
const HANDLE_ANSWERS: &[&str] =
    &["_PLATFORM", "_DEVICE", "_DEVICES", "_CONTEXT", "_QUEUE", "_PROGRAM", "_MEMOBJECT", "_HOST_PTR", "_BINARIES"];
const SIZE_ANSWERS: &[&str] = &["_SIZES", "_WORK_GROUP_SIZE", "_GLOBAL_WORK_SIZE"];

#[derive(Clone, Copy)]
pub struct Answer {
    is_text: bool,
    is_list: bool,
    kind: Kind,
}

impl Answer {
    fn to(query: &str) -> Self {
        let is_count = query.contains("_NUM_");
        let is_one_of = |endings: &[&str]| !is_count && endings.iter().any(|ending| query.ends_with(ending));
        let kind = match query {
            "CL_EVENT_COMMAND_EXECUTION_STATUS" | "CL_PROGRAM_BUILD_STATUS" => Kind::Int,
            _ if is_one_of(HANDLE_ANSWERS) => Kind::Pointer,
            _ => Kind::Uint,
        };
        let is_text = is_one_of(TEXT_ANSWERS) && !query.contains("NUMERIC_") && !query.contains("_WITH_");
        Self { is_text, is_list: kind == Kind::Pointer || is_one_of(SIZE_ANSWERS), kind }
    }

    pub fn encode(self, bytes: &[u8], out: &mut ValueWriter) {
        match bytes {
            [text @ .., 0] if self.is_text => out.text(text),
            _ if matches!(bytes.len(), 4 | 8) => out.value(&scalar(bytes, self.kind)),
            _ if self.is_list && bytes.len().is_multiple_of(8) => {
                array(out, self.kind, bytes.chunks(8).map(|bytes| integer(bytes, false)));
            }
            _ => out.bytes(bytes),
        }
    }
}

/// Remembers each named query, since programs poll with them.
#[derive(Default)]
pub struct Answers(FxHashMap<(usize, u64), Answer>);

impl Answers {
    pub fn to(&mut self, kind: Kind, query: u64) -> Answer {
        let Kind::Enum(set) = kind else { return Answer::to("") };
        if let Some(&known) = self.0.get(&(set, query)) {
            return known;
        }
        match ENUMERATIONS[set].values.iter().find(|(_, value)| *value as u64 == query) {
            Some((name, _)) => *self.0.entry((set, query)).or_insert(Answer::to(name)),
            None => Answer::to(""),
        }
    }
}

#[cfg(test)]
mod tests {
    use gpuscope_trace::{Attributes, Value};

    use super::*;

    fn decoded(query: &str, bytes: &[u8]) -> Value {
        let mut out = ValueWriter::default();
        Answer::to(query).encode(bytes, out.key(0));
        Attributes::from(&out).decode().unwrap().remove(0).1
    }

    #[test]
    fn answers_get_the_types_that_the_specification_gives_them() {
        assert_eq!(decoded("CL_DEVICE_NAME", b"gfx\0"), Value::Text(b"gfx".into()));
        assert_eq!(decoded("CL_DEVICE_NUMERIC_VERSION", &0xc0_0000u32.to_ne_bytes()), Value::Uint(0xc0_0000));
        assert_eq!(decoded("CL_PROGRAM_NUM_KERNELS", &65u64.to_ne_bytes()), Value::Uint(65));
        assert_eq!(decoded("CL_CONTEXT_NUM_DEVICES", &2u32.to_ne_bytes()), Value::Uint(2));
        assert_eq!(decoded("CL_QUEUE_DEVICE", &0x7000u64.to_ne_bytes()), Value::Pointer(0x7000));
        assert_eq!(decoded("CL_PROGRAM_BUILD_STATUS", &(-2i32).to_ne_bytes()), Value::Int(-2));
        let sizes = [4u64, 5, 6].map(u64::to_ne_bytes).concat();
        assert_eq!(decoded("CL_DEVICE_MAX_WORK_ITEM_SIZES", &sizes), Value::Array([4, 5, 6].map(Value::Uint).into()));
        assert_eq!(decoded("", b"abc"), Value::Bytes(b"abc".into()));
    }
}
