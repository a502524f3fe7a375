//! The driver's own macros, which only the driver knows. A small kernel spells them out.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::Refusal;

/// What one device's compiler has answered so far. Keep it for all of that device's programs.
#[derive(Clone, Debug, Default)]
pub struct Macros {
    /// By build options, then by question. `None` if the macro is not defined.
    answers: FxHashMap<String, FxHashMap<String, Option<String>>>,
}

/// Build `source` with `build_options`, and run [`Self::KERNEL`] on one work-item, with a buffer of [`Self::BYTES`] as its
/// one argument. The buffer is the answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub source: String,
    pub build_options: String,
    /// Names of macros, and tests such as `__has_builtin(x)`.
    questions: Vec<String>,
}

const END: &str = "end";

impl Query {
    pub const KERNEL: &'static str = "gpuscope_macros";
    pub const BYTES: usize = 64 << 10;

    #[allow(dead_code)]
    pub(super) fn new(build_options: String, questions: Vec<String>) -> Self {
        let mut source = String::from("#define GPUSCOPE_TEXT(...) #__VA_ARGS__\n");
        source += "#define GPUSCOPE_VALUE(name) GPUSCOPE_TEXT(name)\n__constant char gpuscope_answer[] =\n";
        for (index, question) in questions.iter().enumerate() {
            let _ = match question.split_once('(') {
                Some((test, _)) => {
                    writeln!(source, "#ifdef {test}\n#if {question}\n\"{index} 1\\n\"\n#endif\n#endif")
                }
                None => writeln!(source, "#ifdef {question}\n\"{index} \" GPUSCOPE_VALUE({question}) \"\\n\"\n#endif"),
            };
        }
        let _ = writeln!(
            source,
            "\"{END}\";\n__kernel void {}(__global char *out) {{\n    \
             for (uint i = 0; i < sizeof gpuscope_answer && i < {}; i++) out[i] = gpuscope_answer[i];\n}}",
            Self::KERNEL,
            Self::BYTES
        );
        Self { source, build_options, questions }
    }
}

impl Macros {
    pub fn learn(&mut self, query: &Query, answer: &[u8]) -> Result<(), Refusal> {
        let garbled = || Refusal::new("the driver's macros could not be read");
        let text = String::from_utf8_lossy(answer.split(|&byte| byte == 0).next().unwrap_or_default());
        let mut values = vec![None; query.questions.len()];
        for line in text.strip_suffix(END).ok_or_else(garbled)?.lines() {
            let (index, value) = line.split_once(' ').ok_or_else(garbled)?;
            *index.parse().ok().and_then(|index: usize| values.get_mut(index)).ok_or_else(garbled)? =
                Some(value.into());
        }
        self.answers
            .entry(query.build_options.clone())
            .or_default()
            .extend(query.questions.iter().cloned().zip(values));
        Ok(())
    }
}
