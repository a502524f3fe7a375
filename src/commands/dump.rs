use std::collections::HashMap;

use anyhow::Result;
use gpuscope_analysis::rows::Event;
use gpuscope_analysis::{Names, timeline};
use gpuscope_export::apitrace::{self, CallSet};
use gpuscope_formats::apitrace::Role;

use crate::input::Input;
use crate::print::{self, Escaped, event};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print only these calls, by their ids: 10, 2-7, 100-, 0-99/5, draw, fbo, frame, 0-500/draw or @FILE
    #[arg(long, value_name = "SET", value_parser = CallSet::parse)]
    calls: Vec<CallSet>,
    /// Print the calls as another tool does
    #[arg(long, conflicts_with = "json")]
    style: Option<Style>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Style {
    /// As `apitrace dump --verbose`
    Apitrace,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (reader, selection) = arguments.input.open()?;
    let set = (!arguments.calls.is_empty()).then(|| CallSet::union(arguments.calls.iter().cloned()));
    print::to_stdout(|out| match arguments.style {
        Some(Style::Apitrace) => {
            let (set, escape) = (set.unwrap_or_else(CallSet::all), |name: &str| Escaped(name).to_string());
            apitrace::text::write(&reader, &selection, &set, escape, out)
        }
        None => {
            let names = Names::new(reader.definitions());
            let roles = reader.definitions().functions.values().map(|one| (one.id, Role::of(&one.name)));
            let roles = HashMap::<_, _>::from_iter(roles);
            let is_chosen = |set: &CallSet, event: &Event| match event {
                Event::Call(call, _) => set.contains(call.id, roles.get(&call.function).copied().unwrap_or_default()),
                _ => false,
            };
            timeline::visit(&reader, &selection, |event| {
                if set.as_ref().is_some_and(|set| !is_chosen(set, &event)) {
                    return Ok(());
                }
                let line = event::Line::new(event, &names, &selection);
                if arguments.json { print::json::line(out, &line) } else { line.write(out) }
            })
        }
    })?;
    gpuscope_analysis::notes(&reader).iter().for_each(|note| print::note(&note.kind, &note.message));
    Ok(())
}
