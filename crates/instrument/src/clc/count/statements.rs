//! Following the flow of control through statements.

use super::{Choice, Counter, Enclosing, MOST_TERMS, Pace, Site, plus};
use crate::clc::runtime::{CLOCK, RETURN};
use crate::clc::syntax::{Action, ExpressionId, Form, Label, StatementId};
use crate::metric::Op;
use crate::{Sum, Tool};

impl Counter<'_> {
    /// `in_block` if another statement may be put beside it.
    pub(super) fn statement(&mut self, id: StatementId, in_block: bool) {
        let statement = &self.subject.body.statements[id];
        let at = statement.at;
        if self.failure.is_some() {
            return;
        }
        if self.now.terms().len() > MOST_TERMS {
            self.now = self.count_entries(id, in_block);
        }
        if !matches!(statement.action, Action::Nothing | Action::Block(_) | Action::Labelled { .. }) {
            self.line(at, true);
            if std::mem::take(&mut self.starts_block) {
                self.site(at, Site::Block(self.now.clone()));
            }
        }
        let is_region = self.begin_region(id, in_block);
        match statement.action {
            Action::Nothing => {}
            Action::Evaluate(ref expressions) => expressions.iter().for_each(|&expression| self.value(expression)),
            Action::Block(ref statements) => statements.iter().for_each(|&inner| self.statement(inner, true)),
            Action::If { test, yes, no } => self.branch(at, test, yes, no),
            Action::Loop { ref start, test, step, body } => {
                start.iter().for_each(|&expression| self.value(expression));
                self.repeat(at, test, step, body, false);
            }
            Action::Do { body, test } if self.is_zero(test) => {
                let jumps = self.within(Some(Sum::default()), |counter| counter.statement(body, false));
                self.now.add(&jumps.breaks, 1);
                self.now.add(&jumps.continues.unwrap_or_default(), 1);
                if !jumps.breaks.terms().is_empty() {
                    self.fall_out_of_step();
                }
            }
            Action::Do { body, test } => self.repeat(at, Some(test), None, body, true),
            Action::Switch { test, body } => self.switch(at, test, body),
            Action::Labelled { ref labels, statement } => self.labelled(labels, statement),
            Action::Goto(label) => {
                self.out.has_loops |= self.labels.contains(&label);
                self.fall_out_of_step();
                self.jump(at);
            }
            Action::Break | Action::Continue => self.leave(at, matches!(statement.action, Action::Continue)),
            Action::Return(value) => self.give_back(id, value),
        }
        self.regions.truncate(self.regions.len() - usize::from(is_region));
    }

    fn is_zero(&self, mut test: ExpressionId) -> bool {
        let expressions = &self.subject.body.expressions;
        while let Form::Bracketed(inner) = expressions[test].form {
            test = inner;
        }
        expressions[test].span.len() == 1 && matches!(self.subject.parser.text(expressions[test].at), "0" | "false")
    }

    fn beside(&mut self, id: StatementId, in_block: bool, before: &str, after: &str) {
        let (open, close) = if in_block { ("", "") } else { ("{", "}") };
        self.wrap(&self.subject.body.statements[id].span, format!("{open}{before}"), format!("{after}{close}"));
    }

    fn count_entries(&mut self, id: StatementId, in_block: bool) -> Sum {
        let (word, name) = self.word(self.subject.body.statements[id].at);
        self.beside(id, in_block, &format!("{name}++;"), "");
        Sum::of(word)
    }

    fn block_arm(&mut self, count: Sum, id: StatementId) -> Sum {
        self.starts_block = true;
        let end = self.arm(count, |counter| counter.statement(id, false));
        self.starts_block = true;
        end
    }

    fn fall_out_of_step(&mut self) {
        (self.skips, self.pace) = (self.skips + 1, Pace::Loose);
    }

    fn branch(&mut self, at: usize, test: ExpressionId, yes: StatementId, no: Option<StatementId>) {
        let choice = self.remember(test);
        self.value(test);
        self.operation(at, Op::Control);
        let taken = if no.is_none() && self.is_guard(test, yes) {
            let (word, name) = self.word(at);
            self.wrap(&self.subject.body.statements[yes].span, "{", format!("}}else {name}++;"));
            plus(&self.now, &Sum::of(word), -1)
        } else {
            self.count_entries(yes, false)
        };
        let other = plus(&self.now, &taken, -1);
        self.site(at, Site::Branch { ways: vec![taken.clone(), other.clone()], choice });
        let end = self.block_arm(taken, yes);
        let other_end = if let Some(no) = no { self.block_arm(other, no) } else { other };
        self.now = plus(&end, &other_end, 1);
    }

    /// Like `if (i < n) { ... }` around a kernel's work. A counter that stays 0 costs no atomic, so the rare way is counted.
    fn is_guard(&self, test: ExpressionId, yes: StatementId) -> bool {
        let (test, yes) = (self.node(test), &self.subject.body.statements[yes]);
        let is_bound = matches!(self.subject.parser.text(test.at), "<" | "<=" | "&&");
        let leaves = matches!(yes.action, Action::Return(_));
        self.subject.is_kernel && matches!(self.pace, Pace::Caller) && is_bound && !leaves
    }

    fn within(&mut self, continues: Option<Sum>, visit: impl FnOnce(&mut Self)) -> Enclosing {
        self.enclosing.push(Enclosing { continues, ..Enclosing::default() });
        visit(self);
        self.enclosing.pop().unwrap_or_default()
    }

    fn repeat(
        &mut self,
        at: usize,
        test: Option<ExpressionId>,
        step: Option<ExpressionId>,
        body: StatementId,
        is_do: bool,
    ) {
        let (entries, trips) = (self.now.clone(), self.count_entries(body, false));
        self.site(at, Site::Loop { entries: entries.clone(), trips: trips.clone() });
        self.out.has_loops = true;
        self.now = self.arm(trips.clone(), |counter| {
            (counter.pace, counter.starts_block) = (Pace::Loop(entries.clone()), true);
            let jumps = counter.within(Some(Sum::default()), |counter| counter.statement(body, false));
            counter.now.add(&jumps.continues.unwrap_or_default(), 1);
            // Compilers differ in which loop a `break` in here would leave.
            let outer = std::mem::take(&mut counter.enclosing);
            step.inspect(|&step| counter.value(step));
            let stays = if is_do { plus(&trips, &entries, -1) } else { trips };
            counter.now.add(&entries, i64::from(!is_do));
            if let Some(test) = test {
                let test_at = if is_do { counter.subject.body.expressions[test].span.start } else { at };
                counter.value(test);
                counter.operation(test_at, Op::Control);
                if !counter.subject.body.expressions[test].constant {
                    let ways = vec![stays.clone(), plus(&counter.now, &stays, -1)];
                    counter.site(test_at, Site::Branch { ways, choice: Choice::Exit(entries) });
                }
            }
            counter.enclosing = outer;
            counter.now.add(&stays, -1);
            counter.now.add(&jumps.breaks, 1);
        });
        self.starts_block = true;
    }

    fn switch(&mut self, at: usize, test: ExpressionId, body: StatementId) {
        self.value(test);
        self.operation(at, Op::Control);
        let mut unmatched = self.now.clone();
        let jumps = self.within(None, |counter| drop(counter.block_arm(Sum::default(), body)));
        self.now.add(&jumps.breaks, 1);
        let mut ways = jumps.cases;
        if !jumps.has_default {
            ways.iter().for_each(|way| unmatched.add(way, -1));
            self.now.add(&unmatched, 1);
            ways.push(unmatched);
        }
        self.site(at, Site::Branch { ways, choice: Choice::Switch });
    }

    fn labelled(&mut self, labels: &[(usize, Label)], statement: StatementId) {
        let count = self.count_entries(statement, false);
        if let [(_, Label::Named(name))] = *labels {
            self.labels.push(name);
            self.fall_out_of_step();
        } else if let Some(switch) = self.enclosing.iter_mut().rfind(|outer| outer.continues.is_none()) {
            switch.cases.push(plus(&count, &self.now, -1));
            switch.has_default |= labels.iter().any(|&(_, label)| label == Label::Default);
        }
        (self.now, self.starts_block) = (count, false);
        self.site(labels[0].0, Site::Block(self.now.clone()));
        self.statement(statement, true);
    }

    fn jump(&mut self, at: usize) -> Sum {
        self.operation(at, Op::Control);
        self.starts_block = true;
        std::mem::take(&mut self.now)
    }

    fn leave(&mut self, at: usize, continues: bool) {
        let count = self.jump(at);
        let target = if continues {
            self.fall_out_of_step();
            self.enclosing.iter_mut().rev().find_map(|outer| outer.continues.as_mut())
        } else {
            self.enclosing.last_mut().map(|outer| &mut outer.breaks)
        };
        match target {
            Some(target) => target.add(&count, 1),
            None => self.fail(at, "jumps out of something that is not a loop's body"),
        }
    }

    fn give_back(&mut self, id: StatementId, value: Option<ExpressionId>) {
        let at = self.subject.body.statements[id].at;
        let stops: String = self.regions.iter().map(|&word| format!("{}+={CLOCK};", self.name_of(word))).collect();
        if self.subject.is_kernel {
            self.out.replaced.insert(at, String::new());
            self.beside(id, false, "", &format!("{stops}{RETURN};"));
        } else if !stops.is_empty() {
            self.beside(id, false, &stops, "");
        }
        value.inspect(|&value| self.value(value));
        self.returns += 1;
        self.jump(at);
    }

    /// Outermost loops are timed, and so are a kernel's calls and barriers outside those. Reading the clock further in
    /// would cost more than what it measured.
    fn begin_region(&mut self, id: StatementId, in_block: bool) -> bool {
        let statement = &self.subject.body.statements[id];
        if !self.uses(Tool::Latency) || !self.regions.is_empty() || self.in_expression || statement.tangled {
            return false;
        }
        let is_region = match statement.action {
            Action::Loop { .. } => true,
            Action::Do { test, .. } => !self.is_zero(test),
            Action::Evaluate(ref all) => self.subject.is_kernel && all.iter().any(|&one| self.is_slow_call(one)),
            _ => false,
        };
        let words = statement.span.clone().map(|at| self.subject.parser.text(at));
        let has_block = || words.clone().zip(words.clone().skip(1)).any(|pair| pair == ("(", "{"));
        // A `break` in a statement expression could leave it unseen.
        if !is_region || (matches!(statement.action, Action::Evaluate(_)) && has_block()) {
            return false;
        }
        let (cycles, name) = self.word(statement.at);
        self.beside(id, in_block, &format!("{name}-={CLOCK};"), &format!("{name}+={CLOCK};"));
        self.site(statement.at, Site::Region { cycles, passes: self.now.clone(), last: statement.span.end - 1 });
        self.regions.push(cycles);
        true
    }

    fn is_slow_call(&self, id: ExpressionId) -> bool {
        let expression = &self.subject.body.expressions[id];
        let is_defined = || (self.subject.defined)(self.subject.parser.tokens[expression.at].text).is_some();
        matches!(expression.form, Form::Call { builtin, .. } if builtin.op == Some(Op::Barrier) || is_defined())
            || expression.form.operands().any(|operand| self.is_slow_call(operand))
    }
}
