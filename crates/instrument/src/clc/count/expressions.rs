//! The operations in expressions, and the branches that hide there.

use super::{Call, Choice, Counter, Pace, Site, plus};
use crate::clc::runtime::WAY;
use crate::clc::syntax::{Builtin, Expression, ExpressionId, Form, Type, TypeForm};
use crate::metric::{Metric, Op};
use crate::{Sum, Tool};

fn class(operator: &str) -> Op {
    match operator {
        "+" | "-" | "++" | "--" | "+=" | "-=" => Op::Add,
        "*" | "*=" => Op::Multiply,
        "/" | "%" | "/=" | "%=" => Op::Divide,
        "<" | ">" | "<=" | ">=" | "==" | "!=" | "!" | "&&" | "||" => Op::Compare,
        _ => Op::Bitwise,
    }
}

impl<'a> Counter<'a> {
    pub(super) fn node(&self, id: ExpressionId) -> &'a Expression {
        &self.subject.body.expressions[id]
    }

    /// An expression whose value is needed.
    pub(super) fn value(&mut self, id: ExpressionId) {
        self.access(id, id, true, false);
        self.evaluate(id);
    }

    /// The same, but an lvalue is only found, and not read.
    fn evaluate(&mut self, id: ExpressionId) {
        let expression = self.node(id);
        let (at, operator) = (expression.at, self.subject.parser.text(expression.at));
        if expression.constant || self.failure.is_some() {
            return;
        }
        match expression.form {
            Form::Bracketed(inner) | Form::Address(inner) | Form::Member(inner) => self.evaluate(inner),
            Form::Index { whole, index } if self.node(whole).ty.is_vector() => {
                self.evaluate(whole);
                self.value(index);
            }
            Form::Step(target) => {
                self.access(target, id, true, true);
                self.evaluate(target);
                self.operation(at, Op::Add);
            }
            Form::Assign(target, value) => {
                self.access(target, id, operator != "=", true);
                self.evaluate(target);
                self.value(value);
                if operator != "=" {
                    self.arithmetic(at, class(operator), self.node(target).ty.common(self.node(value).ty));
                }
            }
            Form::Binary(left, right) if matches!(operator, "&&" | "||") && !expression.ty.is_vector() => {
                self.short_circuit(at, left, right, operator == "&&");
            }
            Form::Conditional { test, yes, no } if !self.node(test).ty.is_vector() => {
                self.conditional(at, test, yes, no)
            }
            Form::Call { ref arguments, builtin } => self.call(at, arguments, builtin),
            Form::Block(block) => {
                let outer = std::mem::replace(&mut self.in_expression, true);
                self.statement(block, true);
                self.in_expression = outer;
            }
            ref form => {
                // What follows a cast to a vector would be read as a vector literal if we began it with a bracket.
                if let (&Form::Cast(operand), false) = (form, expression.ty.is_scalar()) {
                    self.wrap(&self.node(operand).span, "(", ")");
                }
                form.operands().for_each(|operand| self.value(operand));
                match *form {
                    Form::Unary(_) if operator != "+" => self.operation(at, class(operator)),
                    Form::Binary(..) if operator != "," => self.arithmetic(at, class(operator), expression.ty),
                    Form::Conditional { .. } => self.operation(at, Op::Compare),
                    Form::Cast(operand)
                        if expression.ty.number().is_some_and(|to| Some(to) != self.node(operand).ty.number()) =>
                    {
                        self.operation(at, Op::Convert);
                    }
                    _ => {}
                }
            }
        }
    }

    fn arithmetic(&mut self, at: usize, op: Op, ty: Type) {
        self.operation(at, op);
        if matches!(op, Op::Add | Op::Multiply | Op::Divide) {
            self.flops(at, ty, ty.number().map_or(1, |number| number.lanes.into()));
        }
    }

    fn flops(&mut self, at: usize, ty: Type, count: u32) {
        match ty.form {
            _ if count == 0 || !self.uses(Tool::Counts) => {}
            TypeForm::Number(number) if number.float => self.tally(at, Metric::Flops, count),
            TypeForm::Unknown => self.out.doubts_types = true,
            _ => {}
        }
    }

    fn call(&mut self, at: usize, arguments: &[ExpressionId], builtin: Builtin) {
        let name = self.subject.parser.tokens[at].text;
        let is_defined = (self.subject.defined)(name).is_some();
        if !is_defined {
            self.touch(at, arguments, builtin);
        }
        arguments.iter().for_each(|&argument| self.value(argument));
        if is_defined {
            self.operation(at, Op::Call);
            self.out.calls.push(Call { name, count: self.now.clone(), pace: self.pace.clone() });
        } else if let Some(op) = builtin.op {
            self.operation(at, op);
            self.flops(at, builtin.result, builtin.flops);
        }
    }

    /// For `lanes`, keeps the first outcomes of a test that a work-item may make more than once.
    pub(super) fn remember(&mut self, test: ExpressionId) -> Choice {
        let test = self.node(test);
        let is_once = self.subject.is_kernel && matches!(self.pace, Pace::Caller);
        let wanted = self.uses(Tool::Lanes) && !is_once && !test.constant && test.ty.is_scalar();
        let Some((word, name)) = wanted.then(|| self.note(test.at)).flatten() else { return Choice::Plain };
        self.wrap(&test.span, format!("{WAY}(&{name},("), ")?1:0)");
        Choice::Remembered(word, self.pace.clone())
    }

    fn count_evaluations(&mut self, id: ExpressionId) -> Sum {
        let (word, name) = self.word(self.node(id).at);
        self.wrap(&self.node(id).span, format!("({name}++,"), ")");
        Sum::of(word)
    }

    fn short_circuit(&mut self, at: usize, left: ExpressionId, right: ExpressionId, is_and: bool) {
        let choice = self.remember(left);
        self.value(left);
        self.operation(at, Op::Compare);
        let second = self.count_evaluations(right);
        let decided = plus(&self.now, &second, -1);
        let ways = if is_and { vec![second.clone(), decided.clone()] } else { vec![decided.clone(), second.clone()] };
        self.site(at, Site::Branch { ways, choice });
        self.now = plus(&self.arm(second, |counter| counter.value(right)), &decided, 1);
    }

    fn conditional(&mut self, at: usize, test: ExpressionId, yes: Option<ExpressionId>, no: ExpressionId) {
        // The test is counted where it can be, since an arm that is `0` would no longer be a null pointer.
        let in_test = (yes.is_some() && self.node(test).ty.is_scalar()).then(|| {
            let (word, name) = self.word(at);
            self.wrap(&self.node(test).span, "((", format!(")?({name}++,1):0)"));
            (Sum::of(word), self.remember(test))
        });
        self.value(test);
        self.operation(at, Op::Control);
        let (taken, choice) =
            in_test.unwrap_or_else(|| (plus(&self.now.clone(), &self.count_evaluations(no), -1), Choice::Plain));
        let other = plus(&self.now, &taken, -1);
        self.site(at, Site::Branch { ways: vec![taken.clone(), other.clone()], choice });
        let end = self.arm(taken, |counter| yes.into_iter().for_each(|yes| counter.value(yes)));
        self.now = plus(&self.arm(other, |counter| counter.value(no)), &end, 1);
    }
}
