//! The driver's own macros, which only the driver knows. A small kernel spells them out.

use std::collections::BTreeSet;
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
const MOST_QUESTIONS: usize = 4000;

/// Asked along with any other question, so that the next program may need none.
const USUAL: &str = "__OPENCL_VERSION__ __OPENCL_C_VERSION__ CL_VERSION_1_0 CL_VERSION_1_1 CL_VERSION_1_2 CL_VERSION_2_0 \
    CL_VERSION_3_0 __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __FAST_RELAXED_MATH__ cl_khr_fp64 cl_khr_fp16 __clang__ __cplusplus";

impl Query {
    pub const KERNEL: &'static str = "gpuscope_macros";
    pub const BYTES: usize = 64 << 10;

    fn new(build_options: String, questions: Vec<String>) -> Self {
        let mut source = String::from("#define GPUSCOPE_TEXT(...) #__VA_ARGS__\n");
        source += "#define GPUSCOPE_VALUE(name) GPUSCOPE_TEXT(name)\n__constant char gpuscope_answer[] =\n";
        for (index, question) in questions.iter().enumerate() {
            let _ = match question.split_once('(') {
                Some((test, _)) => {
                    writeln!(source, "#ifdef {test}\n#if {question}\n\"{index} 1\\n\"\n#endif\n#endif")
                }
                // These are built in, and cannot be spelled without an operand.
                None if question.starts_with("__has_")
                    || question.starts_with("__is_")
                    || question == "__building_module" =>
                {
                    writeln!(source, "#ifdef {question}\n\"{index} 1\\n\"\n#endif")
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

/// The driver's macros under one set of options, and what we have yet to ask it.
pub(super) struct Driver<'a> {
    build_options: &'a str,
    answers: Option<&'a FxHashMap<String, Option<String>>>,
    guessing: bool,
    questions: BTreeSet<String>,
}

impl<'a> Driver<'a> {
    pub fn new(macros: &'a Macros, build_options: &'a str) -> Self {
        Self { build_options, answers: macros.answers.get(build_options), guessing: false, questions: BTreeSet::new() }
    }

    /// A macro that has not been asked for is taken to be undefined, and the result is then only good for [`Self::query`].
    pub fn ask(&mut self, question: &str) -> Option<String> {
        let answer = self.answers.and_then(|answers| answers.get(question));
        if answer.is_none() && question != "defined" {
            self.guessing = true;
            self.questions.insert(question.into());
        }
        answer?.clone()
    }

    pub fn foresee(&mut self, name: &str) {
        let known = self.answers.is_some_and(|answers| answers.contains_key(name));
        if !known && name != "defined" && self.questions.len() < MOST_QUESTIONS / 2 {
            self.questions.insert(name.into());
        }
    }

    pub fn is_guessing(&self) -> bool {
        self.guessing
    }

    pub fn query(mut self) -> Result<Option<Query>, Refusal> {
        if self.questions.len() > MOST_QUESTIONS {
            return Err(Refusal(format!("it tests more than {MOST_QUESTIONS} macros that it does not define")));
        }
        USUAL.split(' ').for_each(|name| self.foresee(name));
        Ok(self.guessing.then(|| Query::new(self.build_options.into(), self.questions.into_iter().collect())))
    }
}
