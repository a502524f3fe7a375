//! Expressions, and their types.

use super::builtins::builtin;
use super::scopes::Binding;
use super::tree::{Action, Expression, ExpressionId, Form};
use super::types::{self, INT, Number, SIZE, Type};
use super::{MOST_DEPTH, Parser, TypeForm};
use crate::Refusal;
use crate::clc::lexer::Kind;
use crate::metric::Space;

type Parsed = Result<ExpressionId, Refusal>;

/// How tightly a binary operator binds.
pub fn precedence(operator: &str) -> Option<u8> {
    Some(match operator.as_bytes() {
        b"||" => 1,
        b"&&" => 2,
        b"|" => 3,
        b"^" => 4,
        b"&" => 5,
        b"==" | b"!=" => 6,
        b"<" | b">" | b"<=" | b">=" => 7,
        b"<<" | b">>" => 8,
        b"+" | b"-" => 9,
        b"*" | b"/" | b"%" => 10,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn ty(&self, id: ExpressionId) -> Type {
        self.body.expressions[id].ty
    }

    fn value(&mut self, id: ExpressionId) -> Type {
        self.types.decay(self.ty(id))
    }

    /// The expression from `start` to here.
    fn node(&mut self, form: Form, ty: impl Into<Type>, start: usize, at: usize) -> Parsed {
        let (mut constant, mut pure, mut height) = match form {
            Form::Step(_) | Form::Assign(..) | Form::Block(_) => (false, false, 0),
            Form::Call { builtin, .. } => (false, builtin.pure, 0),
            Form::Variable | Form::Dereference(_) | Form::Index { .. } | Form::Arrow(_) => (false, true, 0),
            _ => (true, true, 0),
        };
        for operand in form.operands().map(|id| &self.body.expressions[id]) {
            (constant, pure, height) =
                (constant && operand.constant, pure && operand.pure, height.max(operand.height + 1));
        }
        if let Form::Block(_) = form {
            let inside = self.body.expressions.iter().rev().take_while(|inner| inner.span.start >= start);
            height = inside.map(|inner| inner.height + 1).max().unwrap_or(0);
        }
        if height > MOST_DEPTH {
            return Err(self.refusal(at, "is nested too deeply"));
        }
        self.body.expressions.push(Expression {
            form,
            ty: ty.into(),
            span: start..self.at,
            at,
            constant,
            pure,
            height,
        });
        Ok(self.body.expressions.len() - 1)
    }

    pub(super) fn expression(&mut self) -> Parsed {
        let (start, mut left) = (self.at, self.assignment()?);
        while self.eat(",") {
            let (at, right) = (self.at - 1, self.assignment()?);
            let ty = self.value(right);
            left = self.node(Form::Binary(left, right), ty, start, at)?;
        }
        Ok(left)
    }

    pub(super) fn initialiser(&mut self) -> Parsed {
        let (start, mut elements) = (self.at, Vec::new());
        if !self.eat("{") {
            return self.assignment();
        }
        while !self.eat("}") {
            if matches!(self.peek(), "." | "[") {
                self.skip_until(&["="])?;
                self.at += 1;
            }
            elements.push(self.nested(Self::initialiser)?);
            if !self.eat(",") && self.peek() != "}" {
                return Err(self.unexpected("`}`"));
            }
        }
        self.node(Form::List(elements), TypeForm::Unknown, start, start)
    }

    fn assignment(&mut self) -> Parsed {
        let (start, left) = (self.at, self.conditional()?);
        if !self.peek().ends_with('=') {
            return Ok(left);
        }
        self.at += 1;
        let (at, right) = (self.at - 1, self.nested(Self::assignment)?);
        self.node(Form::Assign(left, right), self.ty(left).value(), start, at)
    }

    pub(super) fn conditional(&mut self) -> Parsed {
        let (start, test) = (self.at, self.binary(1)?);
        let at = self.at;
        if !self.eat("?") {
            return Ok(test);
        }
        let yes = (self.peek() != ":").then(|| self.nested(Self::expression)).transpose()?;
        self.expect(":")?;
        let no = self.nested(Self::conditional)?;
        let mut ty = self.value(yes.unwrap_or(test)).common(self.value(no));
        if let (Some(number), Some(Number { lanes: lanes @ 2.., .. })) = (ty.number(), self.ty(test).number()) {
            ty = Number { lanes, ..number }.into();
        }
        self.node(Form::Conditional { test, yes, no }, ty, start, at)
    }

    fn binary(&mut self, least: u8) -> Parsed {
        let (start, mut left) = (self.at, self.nested(Self::unary)?);
        while let Some(level) = precedence(self.peek()).filter(|&level| level >= least) {
            self.at += 1;
            let (at, right) = (self.at - 1, self.binary(level + 1)?);
            let (a, b) = (self.value(left), self.value(right));
            let ty = match level {
                1 | 2 | 6 | 7 => a.common(b).truth(),
                _ if a.is_pointer() && b.is_pointer() => SIZE.into(),
                _ if a.is_pointer() => a,
                _ => a.common(b),
            };
            left = self.node(Form::Binary(left, right), ty, start, at)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let (start, operator) = (self.at, self.peek());
        match operator {
            "(" if self.starts_type(start + 1) => return self.cast(),
            "sizeof" | "vec_step" | "_Alignof" | "__alignof" | "__alignof__" => {
                self.at += 1;
                if self.peek() == "(" && self.starts_type(self.at + 1) {
                    self.skip()?;
                } else {
                    self.nested(Self::unary)?;
                }
                return self.node(Form::Constant, SIZE, start, start);
            }
            "+" | "-" | "~" | "!" | "&" | "*" | "++" | "--" | "__extension__" => self.at += 1,
            _ => return self.primary().and_then(|operand| self.postfix(operand, start)),
        }
        let operand = self.nested(Self::unary)?;
        let ty = self.ty(operand);
        let (form, ty) = match operator {
            "__extension__" => (Form::Bracketed(operand), ty),
            "&" => (Form::Address(operand), self.types.wrap(TypeForm::Pointer, ty)),
            "*" => (Form::Dereference(operand), self.types.target(ty)),
            "++" | "--" => (Form::Step(operand), ty.value()),
            "!" => (Form::Unary(operand), ty.truth()),
            _ => (Form::Unary(operand), ty.common(ty)),
        };
        self.node(form, ty, start, start)
    }

    /// A cast, a compound literal or a vector literal.
    fn cast(&mut self) -> Parsed {
        let start = self.at;
        self.at += 1;
        let ty = self.type_name()?.value();
        self.expect(")")?;
        let elements = match self.peek() {
            "{" => vec![self.initialiser()?],
            "(" if ty.is_vector() && !self.starts_type(self.at + 1) && self.text(self.at + 1) != "{" => {
                self.arguments()?
            }
            _ => {
                let operand = self.nested(Self::unary)?;
                return self.node(Form::Cast(operand), ty, start, start);
            }
        };
        let literal = self.node(Form::List(elements), ty, start, start)?;
        self.postfix(literal, start)
    }

    fn arguments(&mut self) -> Result<Vec<ExpressionId>, Refusal> {
        self.at += 1;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            // Some of the compiler's own functions take types.
            if self.starts_type(self.at) {
                let (start, ty) = (self.at, self.type_name()?);
                arguments.push(self.node(Form::Constant, ty.value(), start, start)?);
            } else {
                arguments.push(self.assignment()?);
            }
            if !self.eat(",") && self.peek() != ")" {
                return Err(self.unexpected("`)`"));
            }
        }
        Ok(arguments)
    }

    fn postfix(&mut self, mut whole: ExpressionId, start: usize) -> Parsed {
        loop {
            let (at, operator, ty) = (self.at, self.peek(), self.ty(whole));
            if !matches!(operator, "[" | "." | "->" | "++" | "--") {
                return Ok(whole);
            }
            self.at += 1;
            let (form, ty) = match operator {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    match ty.number() {
                        _ if self.ty(index).is_pointer() => {
                            (Form::Index { whole: index, index: whole }, self.types.target(self.ty(index)))
                        }
                        Some(number) => (
                            Form::Index { whole, index },
                            Type { space: ty.space, ..Number { lanes: 1, ..number }.into() },
                        ),
                        None => (Form::Index { whole, index }, self.types.target(ty)),
                    }
                }
                "." | "->" => {
                    let (spelling, name) = (self.peek(), self.name()?);
                    let (form, ty) = if operator == "." {
                        (Form::Member(whole), ty)
                    } else {
                        (Form::Arrow(whole), self.types.target(ty))
                    };
                    (form, self.types.member(ty, name, spelling))
                }
                _ => (Form::Step(whole), ty.value()),
            };
            whole = self.node(form, ty, start, at)?;
        }
    }

    fn primary(&mut self) -> Parsed {
        let (start, text) = (self.at, self.peek());
        let kind = self.tokens.get(start).map(|token| token.kind);
        self.at += 1;
        let (form, ty) = match (kind, text) {
            (Some(Kind::Name), _) => return self.named(start),
            (Some(Kind::Number), _) => (Form::Constant, types::of_literal(text).into()),
            (Some(Kind::Character), _) => (Form::Constant, INT.into()),
            (Some(Kind::Text), _) => {
                while self.tokens.get(self.at).is_some_and(|token| token.kind == Kind::Text)
                    || self.peek() == "__FILE__"
                {
                    self.at += 1;
                }
                let letter = Type { space: Some(Space::Constant), ..Number { bytes: 1, ..INT }.into() };
                (Form::Constant, self.types.wrap(TypeForm::Array, letter))
            }
            (_, "(") => {
                let inner = if self.peek() == "{" {
                    self.block_expression()?
                } else {
                    self.expression().map(|id| (Form::Bracketed(id), self.ty(id)))?
                };
                self.expect(")")?;
                inner
            }
            (_, "^") => return Err(self.refusal(start, "has a block, as enqueue_kernel takes")),
            _ => {
                self.at = start;
                return Err(self.unexpected("an expression"));
            }
        };
        self.node(form, ty, start, start)
    }

    fn block_expression(&mut self) -> Result<(Form, Type), Refusal> {
        let block = self.statement()?;
        let ty = match block.checked_sub(1).map(|last| &self.body.statements[last].action) {
            Some(Action::Evaluate(expressions)) if expressions.len() == 1 => self.value(expressions[0]),
            _ => TypeForm::Void.into(),
        };
        Ok((Form::Block(block), ty))
    }

    fn named(&mut self, at: usize) -> Parsed {
        let (name, binding) = (self.text(at), self.scopes.get(self.tokens[at].text));
        let (form, ty) = match binding {
            Some(Binding::Variable(ty)) => (Form::Variable, ty),
            Some(Binding::Lasting) => {
                return Err(
                    self.refusal(at, &format!("uses `{name}`, a variable that keeps its value between launches"))
                );
            }
            Some(Binding::Function(_)) | None if self.peek() == "(" => {
                self.body.calls.push(at);
                let arguments = self.arguments()?;
                let types: Vec<_> = arguments.iter().map(|&argument| self.value(argument)).collect();
                let mut builtin = builtin(name, &types, &self.types);
                if let Some(Binding::Function(result)) = binding {
                    (builtin.result, builtin.pure) = (result, false);
                }
                (Form::Call { arguments, builtin }, builtin.result)
            }
            Some(Binding::Function(_)) => return Err(self.refusal(at, &format!("names `{name}` without calling it"))),
            Some(_) => (Form::Constant, INT.into()),
            None => (Form::Constant, types::of_constant(name).into()),
        };
        self.node(form, ty, at, at)
    }
}
