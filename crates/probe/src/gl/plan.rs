//! What a call of one function needs, worked out at the first.

use std::sync::OnceLock;

use gpuscope_api::gl::{self, COUNT};
use gpuscope_api::{API_SHIFT, Element, Function, GL, Kind, Status, Target};

use super::hooks::Hook;
use super::replayable::{self, Steps};
use super::stubs::{FIRST_ON_STACK, FLOAT_REGISTERS, INTEGER_REGISTERS};
use crate::process;

pub const MAX_PARAMETERS: usize = 24;

pub struct Plan {
    pub id: u32,
    pub function: &'static Function,
    pub parameters: Box<[Word]>,
    pub result: Option<Word>,
    pub words_on_stack: usize,
    pub returns_float: bool,
    pub fails_with_zero: bool,
    /// A bit for each parameter that leads to data, and one after those for the result.
    pub with_data: u32,
    pub hook: Option<Hook>,
    /// With these it has a hook too.
    pub steps: Option<Box<Steps>>,
}

/// A register holds anything beyond the width of its type.
#[derive(Clone, Copy)]
pub struct Word {
    /// In the frame.
    pub place: usize,
    mask: u64,
    sign: u64,
}

impl Word {
    fn new(element: Element, place: usize) -> Self {
        let mask = u64::MAX >> (64 - 8 * element.bytes());
        Self { place, mask, sign: if matches!(element.0, Kind::Int | Kind::Enum(_)) { mask / 2 + 1 } else { 0 } }
    }

    #[inline(always)]
    pub fn extend(&self, register: u64) -> u64 {
        ((register & self.mask) ^ self.sign).wrapping_sub(self.sign)
    }
}

static PLANS: [OnceLock<Box<Plan>>; COUNT] = [const { OnceLock::new() }; COUNT];

impl Plan {
    #[inline(always)]
    pub fn of(function: usize) -> &'static Self {
        PLANS[function].get_or_init(|| Self::make(function))
    }

    /// The first call is also when the process joins the recording.
    #[cold]
    fn make(index: usize) -> Box<Self> {
        crate::guard::unnoticed(process::attach);
        let function = gl::function(index).expect("a stub names a function");
        let is_float = |Element(kind, _)| matches!(kind, Kind::Float32 | Kind::Float64);
        let mut registers = [0..INTEGER_REGISTERS, INTEGER_REGISTERS..INTEGER_REGISTERS + FLOAT_REGISTERS];
        let (mut types, mut words_on_stack) = (gl::words(index), 0);
        let parameters = types.by_ref().take(function.parameters.len()).map(|element| {
            let register = registers[usize::from(is_float(element))].next();
            words_on_stack += usize::from(register.is_none());
            Word::new(element, register.unwrap_or(FIRST_ON_STACK + words_on_stack - 1))
        });
        let (parameters, result) = (parameters.collect(), types.next());
        let targets = function.parameters.iter().chain(&function.result).map(|parameter| parameter.target);
        let steps = replayable::is_wanted().then(|| Steps::of(function)).flatten();
        Box::new(Self {
            id: (GL << API_SHIFT | index) as u32,
            function,
            parameters,
            result: result.map(|element| Word::new(element, 0)),
            words_on_stack,
            returns_float: result.is_some_and(is_float),
            fails_with_zero: function.status == Status::NullResult,
            with_data: targets.rev().fold(0, |bits, target| bits << 1 | u32::from(target != Target::Opaque)),
            hook: Hook::of(function).or(steps.as_ref().map(|_| Hook::StepsOnly)),
            steps,
        })
    }
}
