//! What a slice is and what it is called, in one number.

use std::borrow::Cow;

use gpuscope_analysis::stacks::FunctionId;
use gpuscope_analysis::{Names, labels};
use gpuscope_trace::{Class, Direction, Timing, Work, WorkKind};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(pub u64);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum What {
    Call,
    Range,
    Mark,
    Stall,
    Frame,
    /// Of the samples. Its id is a function's plus one.
    Function,
    /// Its id is a string's plus one.
    Work(WorkKind, Option<Direction>),
}

/// Why a slice is not to be taken at face value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Caveat {
    None,
    Failed,
    Unfinished,
    HostTimed,
    Estimated,
    Instrumented,
    NoDuration,
}

const CAVEATS: [Option<&str>; 8] = [
    None,
    Some("failed"),
    Some("unfinished"),
    Some("timed on the host"),
    Some("estimated"),
    Some("instrumented"),
    Some("no duration"),
    None,
];
const PLAIN: [What; 6] = [What::Call, What::Range, What::Mark, What::Stall, What::Frame, What::Function];
const COPIES: u32 = 8;
const WORK: u32 = 16;

impl Name {
    #[inline]
    pub fn new(what: What, id: u64, caveat: Caveat) -> Self {
        let code = match what {
            What::Work(WorkKind::COPY, Some(Direction(direction @ ..COPIES))) => COPIES + direction,
            What::Work(WorkKind(kind @ ..WORK), _) => WORK + kind,
            What::Work(..) => WORK,
            _ => PLAIN.iter().position(|&plain| plain == what).unwrap_or(0) as u32,
        };
        Self((id % (1 << 52)) << 8 | (caveat as u64) << 5 | u64::from(code))
    }

    pub fn of_work(work: &Work) -> Self {
        let caveat = match (work.duration, work.timing) {
            (None, _) => Caveat::NoDuration,
            (_, Some(Timing::HOST)) => Caveat::HostTimed,
            (_, Some(Timing::ESTIMATED)) => Caveat::Estimated,
            (_, Some(Timing::INSTRUMENTED)) => Caveat::Instrumented,
            _ => Caveat::None,
        };
        Self::new(What::Work(work.kind, work.direction), work.name.map_or(0, |id| u64::from(id) + 1), caveat)
    }

    pub fn of_function(function: Option<FunctionId>) -> Self {
        Self::new(What::Function, function.map_or(0, |id| u64::from(id.0) + 1), Caveat::None)
    }

    #[inline]
    pub fn what(self) -> What {
        match (self.0 % 32) as u32 {
            code @ WORK.. => What::Work(WorkKind(code - WORK), None),
            code @ COPIES.. => What::Work(WorkKind::COPY, Some(Direction(code - COPIES))),
            code => PLAIN[code as usize % PLAIN.len()],
        }
    }

    pub fn id(self) -> u64 {
        self.0 >> 8
    }

    pub fn caveat(self) -> Option<&'static str> {
        CAVEATS[(self.0 >> 5) as usize % CAVEATS.len()]
    }

    pub fn is_instrumented(self) -> bool {
        self.caveat() == CAVEATS[Caveat::Instrumented as usize]
    }

    pub fn text<'a>(self, names: &Names<'a>) -> Cow<'a, str> {
        let (id, optional) = (self.id() as u32, self.id().checked_sub(1).map(|id| id as u32));
        match self.what() {
            What::Call => names.function_name(id),
            What::Range | What::Mark => labels::string(names, id).into(),
            What::Stall => labels::STALL.into(),
            What::Frame => format!("Frame {}", self.id()).into(),
            What::Function => optional.map_or("[unknown]".into(), |id| names.stacks.name(FunctionId(id))),
            What::Work(kind, direction) => {
                labels::work(names, &Work { kind, direction, name: optional, ..Work::default() })
            }
        }
    }

    /// The word that the page chooses a colour by.
    pub fn kind(self, names: &Names) -> Cow<'static, str> {
        match self.what() {
            What::Call => {
                let class = names.function(self.id() as u32).map_or(Class::OTHER, |function| function.class);
                format!("{}_call", class.name()).into()
            }
            What::Range => "range".into(),
            What::Mark => "mark".into(),
            What::Stall => "stall".into(),
            What::Frame => "frame".into(),
            What::Function => "function".into(),
            What::Work(kind, direction) => direction.map_or(kind.name(), Direction::name).into(),
        }
    }
}
