//! Gives a call the live names, locations and indices in place of the recorded ones, and learns new ones from it.

use gpuscope_api::Element;

use super::data::Data;
use super::plan::Role;
use super::{Arguments, Live};
use crate::context::Interface;
use crate::error::{Checked, fault};
use crate::registry::Object;

/// Of those from one `glGenLists`, so many may be called while they are still empty.
const MAX_EMPTY_LISTS: u64 = 1 << 16;

impl Live<'_> {
    pub(super) fn map_objects(&self, arguments: &mut Arguments) -> Checked<()> {
        for (position, parameter) in self.plan.parameters.iter().enumerate() {
            let Some(kind) = parameter.object else { continue };
            match &parameter.pointer {
                None => arguments.words[position] = self.map(kind, position, arguments)?,
                Some(pointer) if pointer.rule.is_output => {}
                Some(pointer) => {
                    let (Some(names), Some(width)) = (arguments.data(position), pointer.element.map(Element::bytes))
                    else {
                        continue;
                    };
                    // The call may take fewer than were recorded, and the others must not be forgotten.
                    let count = if self.plan.role == Role::Delete { arguments.words[0] as i32 } else { i32::MAX };
                    let live = names.words(width).take(count.max(0) as usize).map(|name| self.name(kind, name));
                    let live = live.collect::<Checked<Vec<_>>>()?;
                    Data::packed(live.into_iter().map(Some), width)
                        .into_iter()
                        .for_each(|d| arguments.hold(position, d));
                }
            }
        }
        Ok(())
    }

    fn map(&self, kind: Object, position: usize, arguments: &Arguments) -> Checked<u64> {
        let (word, group) = (arguments.words[position], &self.context.group);
        let interface = match kind {
            Object::Location => Interface::UNIFORM,
            Object::UniformBlock => Interface::UNIFORM_BLOCK,
            Object::StorageBlock => Interface::STORAGE_BLOCK,
            Object::TypedByNext => return self.name(Object::of_type(arguments.words[position + 1]), word),
            Object::TypedByPrevious => return self.name(Object::of_type(arguments.words[position - 1]), word),
            _ => return self.name(kind, word),
        };
        if !group.has_moved.get() {
            return Ok(word);
        }
        let program = if position > 0 { arguments.words[0] as u32 } else { self.context.active_program() };
        Ok(group.locations.borrow().live(program, interface, word as u32).into())
    }

    pub(super) fn name(&self, kind: Object, recorded: u64) -> Checked<u64> {
        use Object::*;
        let (context, mut names) = (self.context, self.context.group.names.borrow_mut());
        // A deleted program or shader keeps its name for as long as it is in use.
        if self.plan.role == Role::Delete && kind != Program {
            let live = names.remove(kind, context.id, recorded);
            return Ok(if kind == List { recorded } else { live.unwrap_or(0) });
        }
        if let Some(live) = (recorded == 0).then_some(0).or_else(|| names.live(kind, context.id, recorded)) {
            return Ok(live);
        }
        let is_lenient = !context.gl().features.is_core || self.plan.function.name.ends_with("EXT");
        match kind {
            List if context.in_list.get() => Ok(recorded),
            Assembly | Buffer | Framebuffer | List | Query | Renderbuffer | Texture
                if self.plan.adopts && is_lenient =>
            {
                Ok(names.adopt(kind, context.id, recorded))
            }
            Sync | Handle => Err(fault!("there is no {} {recorded:#x}", kind.noun())),
            _ => Err(fault!("there is no {} {recorded}", kind.noun())),
        }
    }

    pub(super) fn learn_names(&self, arguments: &Arguments, result: u64) {
        let (context, mut names) = (self.context, self.context.group.names.borrow_mut());
        let mut add = |kind, recorded, live| {
            if recorded != 0 && live != 0 {
                names.add(kind, context.id, recorded, live);
            }
        };
        if let Some((kind, recorded)) = self.plan.result.zip(self.call.result()) {
            let narrow = |name| if matches!(kind, Object::Sync | Object::Handle) { name } else { name as u32 as u64 };
            add(kind, narrow(recorded), narrow(result));
            if kind == Object::Program {
                context.group.locations.borrow_mut().forget(result as u32);
                context.group.creations.borrow_mut().insert(result as u32, self.id);
            }
        }
        for (position, parameter) in self.plan.parameters.iter().enumerate() {
            let is_output = parameter.pointer.as_ref().is_some_and(|pointer| pointer.rule.is_output);
            if let Some((kind, live)) = parameter.object.zip(arguments.data(position)).filter(|_| is_output) {
                let pairs = self.call.integers(position).into_iter().zip(live.words(4));
                pairs.for_each(|(recorded, live)| add(kind, recorded as u32 as u64, live));
            }
        }
    }

    /// Any name can be a list's, so they keep the recorded ones, and `glCallLists` needs no change.
    pub(super) fn reserve_lists(&self) {
        let (first, count) = (self.call.result().unwrap_or(0) as u32 as u64, self.call.word(0).min(MAX_EMPTY_LISTS));
        let mut names = self.context.group.names.borrow_mut();
        (first..first + count).filter(|_| first != 0).for_each(|name| names.add(Object::List, 0, name, name));
    }

    /// A call in which the program learnt a location or an index. It is not made as it was.
    pub(super) fn look_up(&self) -> Checked<()> {
        const LOCATION: u64 = 0x930e;
        let (call, group, gl) = (self.call, &self.context.group, self.context.gl());
        let program = self.name(Object::Program, call.word(0) as u32 as u64)? as u32;
        let mut locations = group.locations.borrow_mut();
        let (given, stage) = (Interface(call.word(1) as u32), Interface::of_stage(call.word(1)));
        let named = |interface, name, number| Some((interface, call.text(name)?.to_vec(), number as u32));
        let mut listed = |name, location| {
            let (name, location) = locations.list(program, (given, call.word(2) as u32), name, location)?;
            Some((given, name, location))
        };
        let mut learnt = || match gpuscope_api::gl::stem(self.plan.function.name) {
            "glGetUniformLocation" => named(Interface::UNIFORM, 1, call.result()?),
            "glGetUniformBlockIndex" => named(Interface::UNIFORM_BLOCK, 1, call.result()?),
            "glGetActiveUniformBlockName" => named(Interface::UNIFORM_BLOCK, 4, call.word(1)),
            "glGetSubroutineIndex" => named(stage?[0], 2, call.result()?),
            "glGetSubroutineUniformLocation" => named(stage?[1], 2, call.result()?),
            "glGetActiveSubroutineName" => named(stage?[0], 5, call.word(2)),
            "glGetProgramResourceLocation" if given.has_locations() => named(given, 2, call.result()?),
            "glGetProgramResourceIndex" if !given.has_locations() => named(given, 2, call.result()?),
            "glGetProgramResourceName" if !given.has_locations() => named(given, 5, call.word(2)),
            "glGetProgramResourceName" => listed(call.text(5), None),
            "glGetProgramResourceiv" if given.has_locations() => {
                let place = call.integers(4).iter().position(|&property| property == LOCATION)?;
                listed(None, call.integers(7).get(place).map(|&location| location as u32))
            }
            _ => None,
        };
        if let Some((interface, name, recorded)) = learnt() {
            let has_moved = locations.learn(gl, program, interface, &name, recorded);
            group.has_moved.update(|before| before || has_moved);
        }
        Ok(())
    }

    /// The array is by location, and holds indices.
    pub(super) fn map_subroutines(&self, arguments: &mut Arguments) {
        let stage = Interface::of_stage(arguments.words[0]).filter(|_| self.context.group.has_moved.get());
        let Some([subroutines, uniforms]) = stage else { return };
        let (program, locations) = (self.context.active_program(), self.context.group.locations.borrow());
        let recorded = arguments.integers(2);
        let mut live = vec![Some(0); recorded.len()];
        for (location, index) in (0..).zip(recorded) {
            if let Some(place) = live.get_mut(locations.live(program, uniforms, location) as usize) {
                *place = Some(locations.live(program, subroutines, index as u32).into());
            }
        }
        Data::packed(live.into_iter(), 4).into_iter().for_each(|data| arguments.hold(2, data));
    }
}
