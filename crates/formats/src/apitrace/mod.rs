//! apitrace's `.trace`: every call of a program with the data that it points to, and no times.

mod blobs;
mod calls;
mod container;
mod input;
mod role;
mod signatures;
mod streak;
mod values;
pub mod wire;
mod word;

use gpuscope_trace::{Note, Process, Recording};

use self::calls::Calls;
use self::input::{Input, Parsed, Stop};
pub use self::role::Role;
use self::values::Parser;
use self::wire::take_uint;
use crate::{Content, Ending, ImportError, Output, Result};

/// Events without Snappy have no magic. They are known by their version and their first name.
pub(crate) fn recognise(start: &[u8]) -> bool {
    let first_name = |mut rest: &[u8]| {
        let version = take_uint(&mut rest).filter(|&version| version <= 2 * wire::VERSION)?;
        let has_properties = version >= wire::PROPERTIES && take_uint(&mut rest)? <= version;
        if !has_properties || rest.first() == Some(&0) {
            rest = rest.get(usize::from(has_properties)..)?.strip_prefix(&[wire::event::ENTER])?;
            (0..1 + u8::from(version >= wire::THREADS)).try_for_each(|_| take_uint(&mut rest).map(drop))?;
        }
        let length = take_uint(&mut rest).filter(|length| (4..200).contains(length))?;
        Some(rest.get(..length as usize)?.iter().all(u8::is_ascii_graphic))
    };
    container::is_snappy(start) || first_name(start) == Some(true)
}

pub(crate) fn convert(content: &mut Content, writer: &mut Output) -> Result<Ending> {
    container::read(content, |chunks| {
        let (signatures, blobs, scratch) = Default::default();
        let parser = Parser { input: Input::new(chunks), writer, signatures, version: 0, blobs, elements: 0, scratch };
        read(parser)
    })
}

fn read(mut parser: Parser) -> Result<Ending> {
    let (mut process, mut calls) = (Process::default(), Calls::default());
    let read = read_header(&mut parser, &mut process).and_then(|()| calls.read(&mut parser));
    let (ending, damage) = match (read, calls.entered) {
        (Err(Stop::Failed(error)), _) => return Err(*error),
        (Err(Stop::Damaged(what)), 0) => return Err(ImportError::DamagedBeforeCalls(what.into())),
        (_, 0) => return Err(ImportError::CutBeforeEvents("an apitrace file")),
        (Ok(()), _) => (Ending::Whole, None),
        (Err(Stop::Cut), _) => (Ending::Cut, None),
        (Err(Stop::Damaged(what)), count) => {
            let last = count - 1;
            (
                Ending::Whole,
                Some(format!("The file is damaged after call {last}: {what}. All that follows is missing.")),
            )
        }
    };
    calls.write_unfinished(&mut parser);
    let Parser { signatures, writer, version, .. } = parser;
    signatures.write_functions(writer);
    let imported = format!("Imported from an apitrace file of version {version}, which has no times.");
    let notes = [("imported", imported)].into_iter().chain(damage.map(|message| ("damaged", message)));
    for ((kind, message), id) in notes.zip(0..) {
        writer.define(&Note { id, kind: kind.into(), message, ..Note::default() });
    }
    process.command = process.property(wire::PROCESS_NAME).map(|name| vec![name.into()]);
    let producer = crate::producer("apitrace");
    writer.define(&Recording { producer, command: process.command.clone(), ..Recording::default() });
    writer.define(&process);
    Ok(ending)
}

fn read_header(parser: &mut Parser, process: &mut Process) -> Parsed<()> {
    let Parser { input, signatures, version, .. } = parser;
    *version = input.uint()?;
    if *version > wire::VERSION {
        return Err(ImportError::ApitraceVersion(*version).into());
    }
    let mut rules = *version;
    if *version >= wire::PROPERTIES {
        rules = input.uint()?.min(*version);
        while let Some(name) = Some(signatures.name(input)?).filter(|name| !name.is_empty()) {
            process.set_property(&name, &signatures.name(input)?);
        }
    }
    process.set_property(Process::APITRACE_VERSION, &rules.to_string());
    process.set_property(Process::REPLAYABLE, "gl");
    Ok(())
}
