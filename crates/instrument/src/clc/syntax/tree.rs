//! What the parser finds. Positions are indices of tokens, and nodes refer to each other by index.

use std::ops::Range;

use super::builtins::Builtin;
use super::types::Type;
use crate::clc::lexer::Symbol;

/// A function's definition, or a declaration of nothing but a function.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Symbol,
    pub span: Range<usize>,
    pub name_at: usize,
    /// Inside the brackets.
    pub parameters: Range<usize>,
    /// With the braces.
    pub body: Option<Range<usize>>,
    pub is_kernel: bool,
    pub is_static: bool,
    /// Each `__attribute__((...))` outside the parameters.
    pub attributes: Vec<Range<usize>>,
    pub(super) arguments: Vec<(Symbol, Type)>,
}

#[derive(Default)]
pub struct Body {
    pub expressions: Vec<Expression>,
    /// The last is the function's own block.
    pub statements: Vec<Statement>,
    /// The name of each function that is called, even in `sizeof`.
    pub calls: Vec<usize>,
    /// It declares `__local` or `__constant` variables, as only a kernel may.
    pub has_kernel_variables: bool,
}

pub type ExpressionId = usize;
pub type StatementId = usize;

pub struct Expression {
    pub form: Form,
    pub ty: Type,
    pub span: Range<usize>,
    /// Its operator or name.
    pub at: usize,
    /// The compiler works it out.
    pub constant: bool,
    /// Evaluating it twice does no harm.
    pub pure: bool,
    pub(super) height: u32,
}

pub enum Form {
    /// A literal, `sizeof`, or a name that is no variable.
    Constant,
    Variable,
    Bracketed(ExpressionId),
    /// `+ - ~ !`
    Unary(ExpressionId),
    Address(ExpressionId),
    Dereference(ExpressionId),
    /// `++ --`
    Step(ExpressionId),
    Cast(ExpressionId),
    /// `&&`, `||` and the comma too.
    Binary(ExpressionId, ExpressionId),
    Assign(ExpressionId, ExpressionId),
    Conditional {
        test: ExpressionId,
        yes: Option<ExpressionId>,
        no: ExpressionId,
    },
    /// `whole` is the pointer, array or vector, on whichever side it was written.
    Index {
        whole: ExpressionId,
        index: ExpressionId,
    },
    Member(ExpressionId),
    Arrow(ExpressionId),
    /// `builtin` holds unless the program defines a function of that name.
    Call {
        arguments: Vec<ExpressionId>,
        builtin: Builtin,
    },
    /// An initialiser or a vector literal.
    List(Vec<ExpressionId>),
    /// `({ ... })`
    Block(StatementId),
}

impl Form {
    pub fn operands(&self) -> impl Iterator<Item = ExpressionId> {
        let (few, many): (_, &[ExpressionId]) = match *self {
            Self::Constant | Self::Variable | Self::Block(_) => ([None; 3], &[]),
            Self::Bracketed(one)
            | Self::Unary(one)
            | Self::Address(one)
            | Self::Dereference(one)
            | Self::Step(one)
            | Self::Cast(one)
            | Self::Member(one)
            | Self::Arrow(one) => ([Some(one), None, None], &[]),
            Self::Binary(left, right) | Self::Assign(left, right) | Self::Index { whole: left, index: right } => {
                ([Some(left), Some(right), None], &[])
            }
            Self::Conditional { test, yes, no } => ([Some(test), yes, Some(no)], &[]),
            Self::Call { arguments: ref all, .. } | Self::List(ref all) => ([None; 3], all),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }
}

pub struct Statement {
    pub action: Action,
    pub span: Range<usize>,
    /// Its first token after any attributes.
    pub at: usize,
    /// It holds a `goto` or a label that lies outside any `switch` in it.
    pub tangled: bool,
}

pub enum Action {
    /// `;`, or a declaration that does nothing.
    Nothing,
    /// An expression, or a declaration's initialisers.
    Evaluate(Vec<ExpressionId>),
    Block(Vec<StatementId>),
    If {
        test: ExpressionId,
        yes: StatementId,
        no: Option<StatementId>,
    },
    /// `for` and `while`.
    Loop {
        start: Vec<ExpressionId>,
        test: Option<ExpressionId>,
        step: Option<ExpressionId>,
        body: StatementId,
    },
    Do {
        body: StatementId,
        test: ExpressionId,
    },
    Switch {
        test: ExpressionId,
        body: StatementId,
    },
    /// All the labels of one statement.
    Labelled {
        labels: Vec<(usize, Label)>,
        statement: StatementId,
    },
    Goto(Symbol),
    Break,
    Continue,
    Return(Option<ExpressionId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Case,
    Default,
    Named(Symbol),
}
