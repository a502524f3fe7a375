//! Declarations of variables, types and functions.

use std::ops::Range;

use super::Parser;
use super::scopes::Binding;
use super::specifiers::Qualifiers;
use super::tree::{ExpressionId, Function};
use super::types::{Form, Number, Type};
use crate::Refusal;
use crate::clc::lexer::Symbol;
use crate::metric::Space;

pub struct Declared {
    pub name: Option<usize>,
    pub ty: Type,
    parameters: Option<Parameters>,
}

struct Parameters {
    span: Range<usize>,
    named: Vec<(Symbol, Type)>,
}

enum Layer {
    Pointer(Qualifiers),
    Array,
    Function(Parameters),
}

/// Whether a variable that outlives a launch can change.
fn is_writable(ty: Type) -> bool {
    !(ty.is_const || ty.space == Some(Space::Constant) || ty.form == Form::Sampler)
}

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Result<Type, Refusal> {
        let (base, mut qualifiers) = self.specifiers()?;
        Ok(self.declarator(base, &mut qualifiers)?.ty)
    }

    pub(super) fn declarator(&mut self, base: Type, qualifiers: &mut Qualifiers) -> Result<Declared, Refusal> {
        let mut layers = Vec::new();
        let name = self.layers(&mut layers, &mut qualifiers.attributes)?;
        let mut declared = Declared { name, ty: self.vectorised(base, qualifiers), parameters: None };
        for layer in layers {
            declared.ty = match layer {
                Layer::Pointer(qualifiers) => qualifiers.apply(self.types.wrap(Form::Pointer, declared.ty)),
                Layer::Array => self.types.wrap(Form::Array, declared.ty),
                Layer::Function(parameters) => {
                    declared.parameters = Some(parameters);
                    self.types.wrap(Form::Function, declared.ty)
                }
            };
        }
        Ok(declared)
    }

    /// Follows the attributes that make a typedef a vector.
    fn vectorised(&self, base: Type, qualifiers: &Qualifiers) -> Type {
        let mut words = qualifiers.attributes.iter().rev().take(4).flat_map(Range::clone);
        let Some(at) = words.find(|&at| matches!(self.text(at).trim_matches('_'), "ext_vector_type" | "vector_size"))
        else {
            return base;
        };
        let form = match (base.number(), self.text(at + 2).parse(), self.text(at + 3)) {
            (Some(number), Ok(lanes @ 1..=16), ")") if self.text(at).contains("ext") => {
                Form::Number(Number { lanes, ..number })
            }
            _ => Form::Unknown,
        };
        Type { form, ..base }
    }

    /// Adds the layers in the order in which they wrap the base type, and gives the name.
    fn layers(
        &mut self,
        layers: &mut Vec<Layer>,
        attributes: &mut Vec<Range<usize>>,
    ) -> Result<Option<usize>, Refusal> {
        self.attributes(attributes)?;
        while self.eat("*") {
            let mut qualifiers = Qualifiers::default();
            self.qualifiers(&mut qualifiers)?;
            attributes.append(&mut qualifiers.attributes);
            layers.push(Layer::Pointer(qualifiers));
        }
        let (outer, mut name) = (layers.len(), None);
        if self.name().is_ok() {
            name = Some(self.at - 1);
        } else if self.peek() == "(" && self.text(self.at + 1) != ")" && !self.starts_type(self.at + 1) {
            self.at += 1;
            name = self.nested(|parser| parser.layers(layers, attributes))?;
            self.expect(")")?;
        }
        let mut suffixes = Vec::new();
        loop {
            match self.peek() {
                "[" => suffixes.push(self.skip().map(|_| Layer::Array)?),
                "(" => suffixes.push(Layer::Function(self.nested(Self::parameters)?)),
                "__asm" | "__asm__" | "asm" => {
                    self.at += 1;
                    self.skip()?;
                }
                _ => break,
            }
        }
        self.attributes(attributes)?;
        layers.splice(outer..outer, suffixes.into_iter().rev());
        Ok(name)
    }

    fn parameters(&mut self) -> Result<Parameters, Refusal> {
        self.at += 1;
        let (start, mut named) = (self.at, Vec::new());
        while self.peek() != ")" && !self.eat("...") {
            let (base, mut qualifiers) = self.specifiers()?;
            let Declared { name, mut ty, .. } = self.declarator(base, &mut qualifiers)?;
            if let Form::Array(element) = ty.form {
                ty = self.types.wrap(Form::Pointer, Type { space: ty.space, ..self.types.inner[element] });
            }
            named.extend(name.map(|at| (self.tokens[at].text, Type { space: Some(Space::Private), ..ty })));
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok(Parameters { span: start..self.at - 1, named })
    }

    fn skip_assertion(&mut self) -> Result<bool, Refusal> {
        Ok(matches!(self.peek(), "_Static_assert" | "static_assert")
            && self.skip_until(&[";"]).map(|_| self.eat(";"))?)
    }

    fn declare(&mut self, declared: &Declared, qualifiers: &Qualifiers, lasts: bool) -> Result<Symbol, Refusal> {
        let name = self.tokens[declared.name.ok_or_else(|| self.unexpected("a name"))?].text;
        let ty = declared.ty;
        let binding = match ty.form {
            _ if qualifiers.is_typedef => Binding::Typedef(ty),
            Form::Function(result) => Binding::Function(match self.scopes.get(name) {
                // Overloads are not told apart.
                Some(Binding::Function(other)) if !self.same(other, self.types.inner[result]) => Form::Unknown.into(),
                _ => self.types.inner[result].value(),
            }),
            _ if lasts && is_writable(ty) => Binding::Lasting,
            Form::Sampler => Binding::Variable(ty.value()),
            _ => Binding::Variable(Type {
                space: ty.space.or(Some(if lasts { Space::Global } else { Space::Private })),
                ..ty
            }),
        };
        self.scopes.bind(name, binding);
        Ok(name)
    }

    fn same(&self, a: Type, b: Type) -> bool {
        let pointed = |ty| (self.types.target(ty).form, self.types.target(ty).space);
        a.form == b.form || (a.is_pointer() && b.is_pointer() && pointed(a) == pointed(b))
    }

    /// An initialiser that the compiler works out.
    fn skip_initialiser(&mut self, name: Symbol) -> Result<(), Refusal> {
        let tokens = self.skip_until(&[",", ";"])?;
        let is_lasting = |at| matches!(self.name_at(at).and_then(|name| self.scopes.get(name)), Some(Binding::Lasting));
        if tokens.into_iter().any(is_lasting) {
            self.scopes.bind(name, Binding::Lasting);
        }
        Ok(())
    }

    pub(super) fn outer_declaration(&mut self) -> Result<Option<Function>, Refusal> {
        let start = self.at;
        if self.skip_assertion()? {
            return Ok(None);
        }
        self.eat("__extension__");
        let (base, mut qualifiers) = self.specifiers()?;
        let first = self.at;
        while !self.eat(";") {
            let alone = self.at == first;
            let declared = self.declarator(base, &mut qualifiers)?;
            let name = self.declare(&declared, &qualifiers, true)?;
            if let (Some(Parameters { span: parameters, named }), Some(name_at), false) =
                (declared.parameters, declared.name, qualifiers.is_typedef)
            {
                if !alone || !matches!(self.peek(), "{" | ";") {
                    return Err(self.refusal(name_at, "declares a function together with something else"));
                }
                let body = if self.eat(";") { None } else { Some(self.skip()?) };
                let (Qualifiers { is_kernel, is_static, attributes, .. }, span) = (qualifiers, start..self.at);
                let arguments = named;
                return Ok(Some(Function {
                    name,
                    span,
                    name_at,
                    parameters,
                    body,
                    is_kernel,
                    is_static,
                    attributes,
                    arguments,
                }));
            }
            if self.eat("=") {
                self.skip_initialiser(name)?;
            }
            if !self.eat(",") && self.peek() != ";" {
                return Err(self.unexpected("`;`"));
            }
        }
        Ok(None)
    }

    pub(super) fn starts_declaration(&self) -> bool {
        let is_unknown = self.name_at(self.at).is_some_and(|name| self.scopes.get(name).is_none());
        let is_operator = matches!(self.peek(), "sizeof" | "vec_step" | "__extension__");
        self.starts_type(self.at) || (is_unknown && !is_operator && self.name_at(self.at + 1).is_some())
    }

    /// Gives the initialisers that run.
    pub(super) fn inner_declaration(&mut self) -> Result<Vec<ExpressionId>, Refusal> {
        let mut initialisers = Vec::new();
        if self.skip_assertion()? {
            return Ok(initialisers);
        }
        let (base, mut qualifiers) = self.specifiers()?;
        while !self.eat(";") {
            let declared = self.declarator(base, &mut qualifiers)?;
            if declared.parameters.is_some() {
                return Err(self.refusal(self.at, "declares a function inside another"));
            }
            let space = declared.ty.space;
            let lasts = qualifiers.is_static || qualifiers.is_extern || space == Some(Space::Constant);
            let name = self.declare(&declared, &qualifiers, lasts)?;
            self.body.has_kernel_variables |=
                !qualifiers.is_typedef && matches!(space, Some(Space::Local | Space::Constant));
            if self.eat("=") {
                if lasts || declared.ty.form == Form::Sampler {
                    self.skip_initialiser(name)?;
                } else {
                    initialisers.push(self.initialiser()?);
                }
            }
            if !self.eat(",") && self.peek() != ";" {
                return Err(self.unexpected("`;`"));
            }
        }
        Ok(initialisers)
    }
}
