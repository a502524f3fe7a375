//! Statements.

use super::Parser;
use super::tree::{Action, ExpressionId, Label, Statement, StatementId};
use crate::Refusal;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<StatementId, Refusal> {
        let (start, entanglements) = (self.at, self.jumps + self.cases);
        self.attributes(&mut Vec::new())?;
        let at = self.at;
        let action = self.nested(Self::action)?;
        let tangled = self.jumps + self.cases > entanglements;
        self.body.statements.push(Statement { action, span: start..self.at, at, tangled });
        Ok(self.body.statements.len() - 1)
    }

    fn action(&mut self) -> Result<Action, Refusal> {
        let labels = self.labels()?;
        if !labels.is_empty() {
            return Ok(Action::Labelled { labels, statement: self.statement()? });
        }
        let keyword = self.peek();
        self.at += 1;
        let action = match keyword {
            "{" => return self.scoped(Self::block),
            "for" => return self.scoped(Self::for_loop),
            "if" => {
                let (test, yes) = (self.test()?, self.statement()?);
                return Ok(Action::If { test, yes, no: self.eat("else").then(|| self.statement()).transpose()? });
            }
            "while" => {
                let test = Some(self.test()?);
                return Ok(Action::Loop { start: Vec::new(), test, step: None, body: self.statement()? });
            }
            "switch" => {
                let (test, cases) = (self.test()?, self.cases);
                let body = self.statement()?;
                self.cases = cases;
                return Ok(Action::Switch { test, body });
            }
            ";" => return Ok(Action::Nothing),
            "do" => {
                let body = self.statement()?;
                self.expect("while")?;
                Action::Do { body, test: self.test()? }
            }
            "goto" => {
                self.jumps += 1;
                Action::Goto(self.name()?)
            }
            "break" => Action::Break,
            "continue" => Action::Continue,
            "return" => Action::Return(self.expression_before(";")?),
            "asm" | "__asm" | "__asm__" => self.skip_until(&[";"]).map(|_| Action::Evaluate(Vec::new()))?,
            _ => {
                self.at -= 1;
                let expressions = self.simple()?;
                return Ok(if expressions.is_empty() { Action::Nothing } else { Action::Evaluate(expressions) });
            }
        };
        self.expect(";")?;
        Ok(action)
    }

    /// Cases that follow each other are taken together. A name stands alone, since a `goto` is no way out of a `switch`.
    fn labels(&mut self) -> Result<Vec<(usize, Label)>, Refusal> {
        let mut labels = Vec::new();
        loop {
            let at = self.at;
            let label = match self.peek() {
                "case" => Label::Case,
                "default" => Label::Default,
                _ => {
                    if let Some(name) = self.name_at(at).filter(|_| labels.is_empty() && self.text(at + 1) == ":") {
                        (self.at, self.jumps) = (at + 2, self.jumps + 1);
                        labels.push((at, Label::Named(name)));
                    }
                    return Ok(labels);
                }
            };
            (self.at, self.cases) = (at + 1, self.cases + 1);
            if label == Label::Case {
                self.conditional()?;
                self.eat("...").then(|| self.conditional()).transpose()?;
            }
            self.expect(":")?;
            labels.push((at, label));
        }
    }

    fn scoped(&mut self, read: fn(&mut Self) -> Result<Action, Refusal>) -> Result<Action, Refusal> {
        let outer = self.scopes.mark();
        let action = read(self);
        self.scopes.leave(outer);
        action
    }

    fn block(&mut self) -> Result<Action, Refusal> {
        let mut statements = Vec::new();
        while !self.eat("}") {
            statements.push(self.statement()?);
        }
        Ok(Action::Block(statements))
    }

    fn for_loop(&mut self) -> Result<Action, Refusal> {
        self.expect("(")?;
        let start = self.simple()?;
        let test = self.expression_before(";")?;
        self.expect(";")?;
        let step = self.expression_before(")")?;
        self.expect(")")?;
        Ok(Action::Loop { start, test, step, body: self.statement()? })
    }

    /// A declaration, an expression or nothing, with its semicolon.
    fn simple(&mut self) -> Result<Vec<ExpressionId>, Refusal> {
        if self.starts_declaration() || matches!(self.peek(), "_Static_assert" | "static_assert") {
            return self.inner_declaration();
        }
        let expression = self.expression_before(";")?;
        self.expect(";")?;
        Ok(expression.into_iter().collect())
    }

    fn expression_before(&mut self, end: &str) -> Result<Option<ExpressionId>, Refusal> {
        (self.peek() != end).then(|| self.expression()).transpose()
    }

    fn test(&mut self) -> Result<ExpressionId, Refusal> {
        self.expect("(")?;
        let test = self.expression()?;
        self.expect(")")?;
        Ok(test)
    }
}
