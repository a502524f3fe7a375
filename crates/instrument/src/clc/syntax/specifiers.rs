//! The words that a declaration begins with.

use std::ops::Range;

use super::Parser;
use super::scopes::Binding;
use super::types::{self, Form, INT, Number, Type};
use crate::Refusal;
use crate::metric::Space;

#[derive(Default)]
pub struct Qualifiers {
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_kernel: bool,
    pub attributes: Vec<Range<usize>>,
}

impl Qualifiers {
    pub fn apply(&self, ty: Type) -> Type {
        Type { space: self.space.or(ty.space), is_const: self.is_const || ty.is_const, ..ty }
    }
}

enum Word {
    Space(Space),
    Const,
    Typedef,
    Static,
    Extern,
    Kernel,
    Attribute,
    Ignored,
}

fn qualifier(text: &str) -> Option<Word> {
    Some(match text {
        "global" | "__global" => Word::Space(Space::Global),
        "local" | "__local" => Word::Space(Space::Local),
        "constant" | "__constant" => Word::Space(Space::Constant),
        "private" | "__private" => Word::Space(Space::Private),
        "generic" | "__generic" => Word::Space(Space::Generic),
        "const" | "__const" | "__const__" => Word::Const,
        "typedef" => Word::Typedef,
        "static" => Word::Static,
        "extern" => Word::Extern,
        "kernel" | "__kernel" => Word::Kernel,
        "__attribute__" | "__attribute" | "_Alignas" => Word::Attribute,
        "volatile" | "__volatile" | "__volatile__" | "restrict" | "__restrict" | "__restrict__" | "inline"
        | "__inline" | "__inline__" | "register" | "auto" | "_Noreturn" | "read_only" | "__read_only"
        | "write_only" | "__write_only" | "read_write" | "__read_write" => Word::Ignored,
        _ => return None,
    })
}

fn begins_type(text: &str) -> bool {
    matches!(text, "signed" | "unsigned" | "struct" | "union" | "enum" | "typeof" | "__typeof" | "__typeof__")
}

impl Parser<'_> {
    pub(super) fn starts_type(&self, at: usize) -> bool {
        let Some(name) = self.name_at(at) else { return false };
        match (self.scopes.get(name), self.text(at)) {
            (Some(binding), _) => matches!(binding, Binding::Typedef(_)),
            (None, text) => qualifier(text).is_some() || begins_type(text) || types::built_in(text).is_some(),
        }
    }

    pub(super) fn attributes(&mut self, found: &mut Vec<Range<usize>>) -> Result<(), Refusal> {
        while matches!(self.peek(), "__attribute__" | "__attribute" | "_Alignas") {
            self.at += 1;
            found.push(self.at - 1..self.skip()?.end);
        }
        Ok(())
    }

    pub(super) fn qualifiers(&mut self, found: &mut Qualifiers) -> Result<(), Refusal> {
        while let Some(word) = qualifier(self.peek()) {
            match word {
                Word::Space(space) => found.space = Some(space),
                Word::Const => found.is_const = true,
                Word::Typedef => found.is_typedef = true,
                Word::Static => found.is_static = true,
                Word::Extern => found.is_extern = true,
                Word::Kernel => found.is_kernel = true,
                Word::Attribute => {
                    self.attributes(&mut found.attributes)?;
                    continue;
                }
                Word::Ignored => {}
            }
            self.at += 1;
        }
        Ok(())
    }

    pub(super) fn specifiers(&mut self) -> Result<(Type, Qualifiers), Refusal> {
        let (mut ty, mut qualifiers) = (None::<Type>, Qualifiers::default());
        loop {
            self.qualifiers(&mut qualifiers)?;
            let Some(name) = self.name_at(self.at) else { break };
            let text = self.peek();
            let found = match (text, self.scopes.get(name)) {
                ("signed" | "unsigned" | "int", _) => ty.unwrap_or(INT.into()),
                ("char" | "short" | "long" | "double", _) => types::built_in(text).unwrap_or(Form::Unknown).into(),
                _ if ty.is_some() => break,
                _ if begins_type(text) => {
                    ty = Some(self.nested(Self::composed)?);
                    continue;
                }
                ("pipe", None) => {
                    self.at += 1;
                    self.nested(Self::specifiers)?;
                    return Ok((Form::Opaque.into(), qualifiers));
                }
                (_, Some(Binding::Typedef(ty))) => ty,
                _ => match types::built_in(text) {
                    Some(form) => form.into(),
                    // One of the driver's own types.
                    None if self.name_at(self.at + 1).is_some() || self.text(self.at + 1) == "*" => {
                        Form::Unknown.into()
                    }
                    None => break,
                },
            };
            ty = Some(found);
            self.at += 1;
        }
        Ok((qualifiers.apply(ty.unwrap_or(INT.into())), qualifiers))
    }

    /// A struct, union, enum or `typeof`.
    fn composed(&mut self) -> Result<Type, Refusal> {
        let keyword = self.peek();
        self.at += 1;
        if keyword.contains("typeof") {
            self.expect("(")?;
            let ty =
                if self.starts_type(self.at) { self.type_name()? } else { self.expression().map(|id| self.ty(id))? };
            self.expect(")")?;
            return Ok(Type { space: ty.space.filter(|&space| space != Space::Private), ..ty });
        }
        self.attributes(&mut Vec::new())?;
        let tag = self.name().ok();
        let defines = self.eat("{");
        if keyword == "enum" {
            while defines && !self.eat("}") {
                let name = self.name()?;
                self.scopes.bind(name, Binding::Enumerator);
                self.skip_until(&[",", "}"])?;
                self.eat(",");
            }
            return Ok(Number { bytes: 0, ..INT }.into());
        }
        let ty = tag.and_then(|tag| self.scopes.tag(tag, defines)).unwrap_or_else(|| {
            self.types.records.push(Default::default());
            let ty = Form::Record(self.types.records.len() - 1).into();
            tag.inspect(|&tag| self.scopes.bind(tag, Binding::Tag(ty)));
            ty
        });
        if let (true, Form::Record(record)) = (defines, ty.form) {
            self.members(record)?;
        }
        Ok(ty)
    }

    fn members(&mut self, record: usize) -> Result<(), Refusal> {
        while !self.eat("}") {
            let anonymous = matches!(self.peek(), "struct" | "union") && self.name_at(self.at + 1).is_none();
            let (base, mut qualifiers) = self.specifiers()?;
            if let (true, ";", Form::Record(inner)) = (anonymous, self.peek(), base.form) {
                let members = std::mem::take(&mut self.types.records[inner]);
                self.types.records[record].extend(members);
            }
            while !self.eat(";") {
                let member = self.declarator(base, &mut qualifiers)?;
                self.types.records[record].extend(member.name.map(|at| (self.tokens[at].text, member.ty)));
                if !self.eat(",") && self.peek() != ";" {
                    return Err(self.unexpected("`;`"));
                }
            }
        }
        Ok(())
    }
}
