//! Loads and stores. Types give their address spaces and nearly all sizes, so they need no counters of their own.

use super::{Counter, Site};
use crate::clc::runtime::{ADDRESS, SHARE};
use crate::clc::syntax::{Builtin, ExpressionId, Form, Touch, Type, TypeForm};
use crate::metric::{Metric, Op, Space};
use crate::{Sum, Tool};

const MOST_COPIED_BYTES: usize = 16 << 20;

/// How an access finds its address.
#[derive(Clone, Copy)]
enum Route {
    Named,
    Pointer(ExpressionId),
    /// The index counts `step` elements at a time.
    Indexed {
        pointer: ExpressionId,
        index: ExpressionId,
        step: u8,
    },
}

struct Access {
    at: usize,
    space: Space,
    bytes: Sum,
    loads: bool,
    stores: bool,
    route: Route,
}

impl Counter<'_> {
    /// An expression's text without counters.
    fn copy(&mut self, id: ExpressionId) -> String {
        let spelling = |at| self.out.replaced.get(&at).map_or(self.subject.parser.text(at), String::as_str);
        let text = self.node(id).span.clone().map(spelling).collect::<Vec<_>>().join(" ");
        self.copied += text.len();
        if self.copied > MOST_COPIED_BYTES {
            self.fail(self.node(id).at, "has too many accesses within each other");
        }
        text
    }

    fn route(&self, mut id: ExpressionId) -> Option<Route> {
        loop {
            id = match self.node(id).form {
                Form::Bracketed(whole) | Form::Member(whole) => whole,
                Form::Index { whole, .. } if self.node(whole).ty.is_vector() => whole,
                Form::Index { whole, index } => return Some(Route::Indexed { pointer: whole, index, step: 1 }),
                Form::Dereference(pointer) | Form::Arrow(pointer) => return Some(Route::Pointer(pointer)),
                Form::Variable => return Some(Route::Named),
                _ => return None,
            };
        }
    }

    /// Counts `target` if it lies in memory. `user` is the expression that reads or writes it.
    pub(super) fn access(&mut self, target: ExpressionId, user: ExpressionId, loads: bool, stores: bool) {
        let (at, ty) = (self.node(target).at, self.node(target).ty);
        let Some(space) = ty.space.filter(|_| !matches!(ty.form, TypeForm::Array(_))) else { return };
        let route = match self.route(target) {
            Some(Route::Named) if space == Space::Private => return,
            Some(route) => route,
            None => return,
        };
        (0..u8::from(loads) + u8::from(stores)).for_each(|_| self.operation(at, Op::Memory));
        if self.uses(Tool::Memory) && space != Space::Private {
            let bytes = self.bytes(ty, 1, user, |counter| counter.copy(target));
            self.record(Access { at, space, bytes, loads, stores, route });
        }
    }

    /// The bytes of `lanes` values, each time. Where only the driver knows the size, it adds that up beside `user`.
    fn bytes(&mut self, ty: Type, lanes: u8, user: ExpressionId, text: impl FnOnce(&mut Self) -> String) -> Sum {
        let mut bytes = Sum::default();
        if let Some(size) = ty.bytes() {
            bytes.add(&self.now, i64::from(size) * i64::from(lanes));
        } else {
            let ((word, name), text) = (self.word(self.node(user).at), text(self));
            self.wrap(&self.node(user).span, format!("(({name}+=sizeof({text}),"), "))");
            bytes.add(&Sum::of(word), lanes.into());
        }
        bytes
    }

    /// Counts what a built-in function does to memory.
    pub(super) fn touch(&mut self, at: usize, arguments: &[ExpressionId], builtin: Builtin) {
        let (pointer, loads, stores, lanes, step) = match (builtin.touch, arguments) {
            _ if !self.uses(Tool::Memory) => return,
            (Touch::Vector { pointer, stores, lanes, step }, _) => (pointer, !stores, stores, lanes, Some(step)),
            (Touch::Pointer { pointer, loads, stores }, _) => (pointer, loads, stores, 1, None),
            (Touch::Image { stores }, &[.., last]) => {
                let mut bytes = Sum::default();
                let pixel = if stores { self.node(last).ty } else { builtin.result };
                bytes.add(&self.now, pixel.bytes().unwrap_or(16).into());
                return self.record(Access {
                    at,
                    space: Space::Image,
                    bytes,
                    loads: !stores,
                    stores,
                    route: Route::Named,
                });
            }
            (Touch::GroupCopy, &[to, from, count, ..]) => return self.group_copy(at, to, from, count),
            _ => return,
        };
        let Some(&id) = arguments.get(pointer) else { return };
        let target = self.subject.parser.types.target(self.node(id).ty);
        if let Some(space) = target.space.filter(|&space| space != Space::Private) {
            let bytes = self.bytes(target, lanes, id, |counter| format!("*({})", counter.copy(id)));
            let indexed = |step| Route::Indexed { pointer: id, index: arguments[pointer - 1], step };
            self.record(Access { at, space, bytes, loads, stores, route: step.map_or(Route::Pointer(id), indexed) });
        }
    }

    /// Every work-item makes the call, and the group copies once.
    fn group_copy(&mut self, at: usize, to: ExpressionId, from: ExpressionId, count: ExpressionId) {
        let ((elements, elements_name), (bytes, bytes_name), text) = (self.word(at), self.word(at), self.copy(to));
        self.wrap(&self.node(count).span, format!("{SHARE}(&{elements_name},&{bytes_name},sizeof(*({text})),"), ")");
        let space = |id| self.subject.parser.types.target(self.node(id).ty).space.unwrap_or(Space::Generic);
        let (to, from) = (space(to), space(from));
        for (metric, word) in [
            (Metric::Loads(from), elements),
            (Metric::LoadBytes(from), bytes),
            (Metric::Stores(to), elements),
            (Metric::StoreBytes(to), bytes),
        ] {
            self.total(at, metric).add(&Sum::of(word), 1);
        }
    }

    fn record(&mut self, Access { at, space, bytes, loads, stores, route }: Access) {
        if space == Space::Global {
            let address = self.note_address(at, route);
            return self.site(at, Site::Access { count: self.now.clone(), bytes, loads, stores, address });
        }
        for (happens, times, size) in [
            (loads, Metric::Loads(space), Metric::LoadBytes(space)),
            (stores, Metric::Stores(space), Metric::StoreBytes(space)),
        ] {
            if happens {
                self.tally(at, times, 1);
                self.total(at, size).add(&bytes, 1);
            }
        }
    }

    /// Keeps the first address, by evaluating the pointer once more. One with side effects gets no stride.
    fn note_address(&mut self, at: usize, route: Route) -> Option<u32> {
        let (Route::Pointer(pointer) | Route::Indexed { pointer, .. }) = route else { return None };
        let mut plain = pointer;
        while let Form::Bracketed(inner) | Form::Step(inner) = self.node(plain).form {
            plain = inner;
        }
        let races = plain != pointer && !self.node(pointer).pure && matches!(route, Route::Indexed { .. });
        if !self.node(plain).pure || races {
            return None;
        }
        let ((word, name), text) = (self.note(at)?, self.copy(plain));
        let call = format!("{ADDRESS}(&{name},(size_t)({text})");
        match route {
            Route::Indexed { index, step, .. } => {
                self.wrap(&self.node(index).span, format!("{call},{step}*sizeof(*({text})),("), "))");
            }
            _ => self.wrap(&self.node(pointer).span, format!("(({call},0,0),"), "))"),
        }
        Some(word)
    }
}
