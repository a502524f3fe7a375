use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::lexer::{Symbols, lex};
use super::Case;
use crate::plan::Plan;
use crate::{Tool, Tools};

const SAMPLES: [&str; 3] = [
    include_str!("../../../../../tests/programs/opencl_c/flow.cl"),
    include_str!("../../../../../tests/programs/opencl_c/memory.cl"),
    include_str!("../../../../../tests/programs/opencl_c/loops.cl"),
];

/// These need no answer from a driver.
fn tools() -> Tools {
    [Tool::Counts, Tool::Lanes].into_iter().collect()
}

/// Why the program, or else its first kernel, was refused.
fn refusal(source: &str) -> String {
    let rewritten = Case { files: &[("self.h", "#include \"self.h\"")], ..Case::of(source) }.rewritten(tools());
    rewritten.and_then(|mut rewritten| rewritten.kernels.remove(0).layout.map(drop)).unwrap_err().0
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *a) {{ {body} }}")
}

#[test]
fn endless_and_deep_source_is_refused() {
    let doubling = |first: &str| {
        (0..60).fold(format!("#define M0 {first}\n"), |text, n| format!("{text}#define M{} M{n} M{n}\n", n + 1))
    };
    let nested =
        |open: &str, inner: &str, close: &str, depth| format!("{}{inner}{}", open.repeat(depth), close.repeat(depth));
    let deep = |open, inner, close| kernel(&(nested(open, inner, close, 20_000) + ";"));
    let cases = [
        (doubling("a b c d e f g h") + "M60", "expands to more than"),
        (doubling(&"a".repeat(100_000)) + "M20", "expands to more than 64 MiB"),
        (doubling(&"a".repeat(100_000)) + "#if M10\n#endif", "takes too long"),
        (doubling("") + "M60", "takes too long"),
        (format!("#define P(a) a##a\n#define D(a) P(a)\n{}", nested("D(", "x", ")", 60)), "takes too long"),
        (format!("#define F(a) a\n{}", nested("F(", "x", ")", 300)), "nests macros too deeply"),
        (format!("#if {}\n#endif", nested("(", "1", ")", 20_000)), "could not be worked out"),
        ("#include \"self.h\"".into(), "nests includes too deeply"),
        (deep("(", "1", ")"), "nested too deeply"),
        (deep("{", "", "}"), "nested too deeply"),
        (deep("({", "1", ";})"), "nested too deeply"),
        (deep("-", "1", ""), "nested too deeply"),
        (deep("", "a", "+1"), "nested too deeply"),
        (deep("a[", "0", "]"), "nested too deeply"),
        (deep("if (*a) ; else ", "", ""), "nested too deeply"),
        (deep("struct {", "int x", ";} x"), "nested too deeply"),
        (kernel(&"if (*a) ++*a;".repeat(5000)), "more than 4096 counters"),
    ];
    for (source, cause) in cases {
        let found = refusal(&source);
        assert!(found.contains(cause), "{found}, for {source:.80}");
    }
}

#[test]
fn a_refusal_says_where_and_spares_the_other_kernels() {
    assert_eq!(refusal("\n#include <gone.h>"), "line 2 of k.cl includes <gone.h>, which could not be read");
    assert_eq!(refusal(&kernel("\n*a = ;")), "line 2 of k.cl has `;` where an expression was expected");
    assert!(refusal(&kernel("enqueue_kernel(q, 0, r, ^{ *a = 1; });")).contains("enqueue_kernel"));
    assert!(refusal(&kernel("static global int n; *a = n++;")).contains("keeps its value between launches"));

    let source = "global int n; global int *const p = &n; constant int c = 1;
        kernel void uses(global int *a) { *p = 1; } kernel void spared(global int *a) { int n = c; *a = n; }";
    let rewritten = Case::of(source).rewritten(tools()).unwrap();
    assert_eq!(Vec::from_iter(rewritten.kernels.iter().map(|kernel| kernel.layout.is_ok())), [false, true]);
    assert!(!rewritten.code[0].contains("uses") && rewritten.code[0].contains("spared"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_source_is_rewritten_or_refused(sample in 0..SAMPLES.len(), edits in prop::collection::vec(any::<(u16, u16, u8)>(), 1..4)) {
        let mut symbols = Symbols::default();
        let mut tokens = lex(SAMPLES[sample], &mut symbols);
        for (to, from, kind) in edits {
            let (to, from) = (usize::from(to) % tokens.len(), usize::from(from) % tokens.len());
            match kind % 8 {
                0 => tokens.truncate(to + 1),
                1 | 2 if tokens.len() > 1 => drop(tokens.remove(to)),
                3 | 4 => tokens.insert(to, tokens[from]),
                _ => tokens[to].text = tokens[from].text,
            }
        }
        let gap = |token: &super::super::lexer::Token| if token.starts_line { "\n" } else if token.after_space { " " } else { "" };
        let source: String = tokens.iter().flat_map(|token| [gap(token), &symbols[token.text]]).collect();
        let (options, tools) = ("-cl-std=CL2.0", Tools::ALL.without(Tool::Latency));
        if let Err(refusal) = (Case { options, ..Case::of(&source) }).rewritten(tools) {
            prop_assert!(refusal.0.starts_with("line "), "{refusal}");
        }
    }

    #[test]
    fn any_text_is_rewritten_or_refused(source in "(#define |#if |#include |##|[a-c(),{};\"'\\\\\n/*.0?é]|kernel void k\\(\\)){0,40}") {
        if let Err(refusal) = Case::of(&source).rewritten(tools()) {
            prop_assert!(refusal.0.starts_with("line "), "{refusal}");
        }
    }

    #[test]
    fn an_overwritten_buffer_gives_rows_or_an_error(words in prop::collection::vec((0..600usize, prop_oneof![0..70u32, any::<u32>()]), 0..400)) {
        let tools = Tools::ALL.without(Tool::Latency);
        let rewritten = Case { options: "-cl-std=CL2.0", ..Case::of(SAMPLES[0]) }.rewritten(tools).unwrap();
        let layout = rewritten.kernels[0].layout.as_ref().unwrap();
        let mut buffer = Plan::new(layout.shape, 16, 1).contents();
        buffer[4 * crate::plan::header::RECORDS_TAKEN] = 16;
        for (at, word) in words {
            buffer[4 * at..][..4].copy_from_slice(&word.to_le_bytes());
        }
        for row in layout.rows(&buffer, None).unwrap_or_default() {
            prop_assert!((0.0..=1.0).contains(&row.sampled_share));
        }
    }
}
