//! Random control flow. Each line adds 1 to a word of its own, so the untouched kernel's output is the truth.

use std::fmt::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Measured, oclgrind};
use crate::support::number;

const KERNELS: usize = 24;
const HELPERS: usize = 3;

struct Generator {
    random: TestRng,
    text: String,
    lines: usize,
    /// The helpers that may be called, and the labels of this function.
    helpers: std::ops::Range<usize>,
    labels: usize,
}

impl Generator {
    fn below(&mut self, end: usize) -> usize {
        self.random.next_u32() as usize % end
    }

    /// `@` stands for the mark of this line.
    fn line(&mut self, text: &str) {
        self.lines += 1;
        writeln!(self.text, "{}", text.replace('@', &format!("atomic_inc(out + {})", self.lines))).unwrap();
    }

    /// Every loop and jump backwards asks a coin, and the coin comes to rest.
    fn test(&mut self) -> &'static str {
        ["COIN", "COIN && COIN", "COIN || COIN", "COIN ? COIN : COIN", "COIN && (COIN || COIN)"][self.below(5)]
    }

    fn block(&mut self, depth: usize, in_loop: bool, in_switch: bool) {
        for _ in 0..1 + self.below(3) {
            let (test, label) = (self.test(), self.below(2));
            let nested = |generator: &mut Self, head: &str, tail: &str, is_loop: bool| {
                generator.line(head);
                generator.block(depth + 1, in_loop || is_loop, in_switch && !is_loop);
                generator.line(tail);
            };
            match self.below(if depth < 3 { 17 } else { 9 }) {
                0 if in_loop => self.line(&format!("if (@, {test}) continue;")),
                1 if in_loop || in_switch => self.line(&format!("if (@, {test}) break;")),
                2 => self.line("if (@, COIN && COIN && COIN) return;"),
                3 => self.line(&format!("if (@, COIN && COIN) goto label{label};")),
                4 if self.labels < 2 => {
                    self.line(&format!("label{}: @;", self.labels));
                    self.labels += 1;
                }
                5 | 6 if !self.helpers.is_empty() => {
                    let helper = self.helpers.start + self.below(self.helpers.len());
                    self.line(&format!("@, ({test}) && (helper{helper}(out, coin), 1);"));
                }
                7 => self.line("@, COIN ? ({ if (COIN && COIN) return; 1; }) : 0;"),
                9 => nested(self, &format!("if (@, {test}) {{"), "}", false),
                10 => {
                    nested(self, &format!("if (@, {test}) {{"), "}", false);
                    nested(self, &format!("else if (@, {test}) {{"), "}", false);
                    nested(self, "else {", "}", false);
                }
                11 => nested(self, &format!("for (@; {test}; COIN && COIN) {{"), "}", true),
                12 => nested(self, "@; do {", &format!("}} while (@, {test});"), true),
                13 => nested(self, "@; do {", "} while (0);", true),
                14 => nested(self, "@; while (1) { if (!COIN) break;", "}", true),
                15 | 16 => {
                    self.line("switch (@, COIN + 2 * COIN) {");
                    for label in ["case 1:", "case 0: case 2:", "default:"].into_iter().take(2 + label) {
                        self.line(&format!("{label} @;"));
                        self.block(depth + 1, in_loop, true);
                    }
                    self.line("}");
                }
                _ => self.line("@;"),
            }
        }
    }

    fn function(&mut self, head: &str) {
        self.line(head);
        self.labels = 0;
        (0..2).for_each(|_| self.block(0, false, false));
        (self.labels..2).for_each(|label| self.line(&format!("label{label}: @;")));
        self.line("}");
    }
}

#[test]
#[ignore = "needs Oclgrind; scripts/test runs it"]
fn every_line_of_random_kernels_counts_what_it_counts_itself() {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut generator = Generator { random, text: String::new(), lines: 0, helpers: 0..0, labels: 0 };
    generator.line("#define COIN toss(coin)");
    generator
        .line("int toss(uint *coin) { return ++coin[1] < 150 && (coin[0] = coin[0] * 1664525 + 1013904223) >> 31; }");
    for kernel in 0..KERNELS {
        // Each kernel shares some helpers with the one before.
        for helper in kernel * HELPERS..(kernel + 1) * HELPERS {
            generator.helpers =
                if helper % HELPERS == 0 { 0..0 } else { helper.saturating_sub(2 + helper % HELPERS)..helper };
            generator.function(&format!("void helper{helper}(global uint *out, uint *coin) {{"));
        }
        generator.helpers = kernel * HELPERS..(kernel + 1) * HELPERS;
        let coin = "uint coin[2] = {(@, in[get_global_id(0)] * 2654435761u)};";
        generator.function(&format!("kernel void k{kernel}(global uint *out, global uint *in) {{ {coin}"));
    }

    let sandbox = oclgrind();
    let path = sandbox.path("generated.cl");
    std::fs::write(&path, &generator.text).unwrap();
    let launches: Vec<_> = (0..KERNELS).map(|kernel| format!("k{kernel}:8:4")).collect();
    let launches: Vec<_> = launches.iter().map(String::as_str).collect();
    let measured = Measured::new(sandbox, "counts", &[&path], "-cl-opt-disable -w", &launches);

    let mut compared = 0;
    for (kernel, output) in measured.printed.lines().enumerate() {
        let truth: Vec<u64> = output.split_whitespace().map(|word| word.parse().unwrap()).collect();
        let mut counted = vec![0; generator.lines + 1];
        for row in measured.rows.iter().filter(|row| row["kernel"] == launches[kernel].replace(":8:4", "")) {
            if row["name"] == "executions" {
                counted[number(&row["line"]) as usize] = number(&row["value"]);
            }
        }
        for (line, text) in (1..).zip(generator.text.lines()).filter(|(_, text)| text.contains("atomic_inc")) {
            assert_eq!(counted[line], truth.get(line).copied().unwrap_or(0), "k{kernel}, line {line}: {text}");
            compared += usize::from(counted[line] > 0);
        }
    }
    assert!(compared > 500, "{compared}");
}
