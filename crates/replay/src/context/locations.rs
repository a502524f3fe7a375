//! From a program's recorded uniform locations, block indices and subroutines to its live ones. They are learnt from
//! the calls in which the recorded program asked for them. One that it never asked for is fixed by its shader.

use rustc_hash::FxHashMap;

use crate::driver::Gl;

const NONE: u32 = u32::MAX;
/// Of one array of uniforms.
const MAX_ELEMENTS: u32 = 1 << 16;

/// A program interface of GL.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Interface(pub u32);

impl Interface {
    pub const UNIFORM: Self = Self(0x92e1);
    pub const UNIFORM_BLOCK: Self = Self(0x92e2);
    pub const STORAGE_BLOCK: Self = Self(0x92e6);
    const FIRST_SUBROUTINE: u32 = 0x92e8;
    const FIRST_SUBROUTINE_UNIFORM: u32 = 0x92ee;
    /// In the order of their interfaces.
    const STAGES: [u32; 6] = [0x8b31, 0x8e88, 0x8e87, 0x8dd9, 0x8b30, 0x91b9];

    /// Those of a stage's subroutines, and of its subroutine uniforms.
    pub fn of_stage(stage: u64) -> Option<[Self; 2]> {
        let place = Self::STAGES.iter().position(|&known| u64::from(known) == stage)? as u32;
        Some([Self::FIRST_SUBROUTINE, Self::FIRST_SUBROUTINE_UNIFORM].map(|first| Self(first + place)))
    }

    fn stage(self, first: u32) -> Option<u32> {
        Self::STAGES.get(self.0.checked_sub(first)? as usize).copied()
    }

    /// Whether calls take its resources by location, not by index.
    pub fn has_locations(self) -> bool {
        self == Self::UNIFORM || self.stage(Self::FIRST_SUBROUTINE_UNIFORM).is_some()
    }

    /// Through the oldest function that can tell. `None` for an interface whose numbers no call takes.
    fn find(self, gl: &Gl, program: u32, name: &[u8]) -> Option<u32> {
        let stages = [Self::FIRST_SUBROUTINE, Self::FIRST_SUBROUTINE_UNIFORM].map(|first| self.stage(first));
        let (function, within) = match (self, stages) {
            (Self::UNIFORM, _) => ("glGetUniformLocation", None),
            (Self::UNIFORM_BLOCK, _) => ("glGetUniformBlockIndex", None),
            (Self::STORAGE_BLOCK, _) => ("glGetProgramResourceIndex", Some(self.0)),
            (_, [stage @ Some(_), _]) => ("glGetSubroutineIndex", stage),
            (_, [_, stage @ Some(_)]) => ("glGetSubroutineUniformLocation", stage),
            _ => return None,
        };
        Some(gl.find_in(function, program, within, name))
    }
}

/// By live program.
#[derive(Default)]
pub struct Locations(FxHashMap<u32, Program>);

#[derive(Default)]
struct Program {
    moved: FxHashMap<(Interface, u32), u32>,
    /// By index, the name and the recorded location of resources that the program listed, which come in either order.
    listed: FxHashMap<(Interface, u32), Listed>,
}

type Listed = (Option<Vec<u8>>, Option<u32>);

impl Locations {
    pub fn live(&self, program: u32, interface: Interface, recorded: u32) -> u32 {
        self.0
            .get(&program)
            .and_then(|program| program.moved.get(&(interface, recorded)))
            .map_or(recorded, |&live| live)
    }

    /// Whether it has moved.
    pub fn learn(&mut self, gl: &Gl, program: u32, interface: Interface, name: &[u8], recorded: u32) -> bool {
        let Some(live) = interface.find(gl, program, name).filter(|_| recorded != NONE) else { return false };
        let moved = &mut self.0.entry(program).or_default().moved;
        if live == recorded {
            moved.remove(&(interface, recorded));
            return false;
        }
        moved.insert((interface, recorded), live);
        // Programs count on from the location of an array's first element.
        let array = name.strip_suffix(b"[0]").unwrap_or(name);
        for element in (1..MAX_ELEMENTS).take_while(|_| interface.has_locations()) {
            let found = interface.find(gl, program, &[array, format!("[{element}]").as_bytes()].concat());
            let Some(live) = found.filter(|&live| live != NONE) else { break };
            moved.entry((interface, recorded.wrapping_add(element))).or_insert(live);
        }
        true
    }

    /// Gives both once both are known.
    pub fn list(
        &mut self,
        program: u32,
        resource: (Interface, u32),
        name: Option<&[u8]>,
        location: Option<u32>,
    ) -> Option<(Vec<u8>, u32)> {
        let known = self.0.entry(program).or_default().listed.entry(resource).or_default();
        *known = (name.map(Vec::from).or(known.0.take()), location.or(known.1));
        known.0.clone().zip(known.1)
    }

    /// After a new link its indices mean other things. Its locations stay, since programs go on using them.
    pub fn relink(&mut self, program: u32) {
        self.0.entry(program).and_modify(|program| program.listed.clear());
    }

    pub fn forget(&mut self, program: u32) {
        self.0.remove(&program);
    }
}
