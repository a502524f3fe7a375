use anyhow::Result;
use gpuscope_analysis::{Names, timeline};

use crate::input::Input;
use crate::print::{self, event};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (reader, selection) = arguments.input.open()?;
    let names = Names::new(reader.definitions());
    print::to_stdout(|out| {
        timeline::visit(&reader, &selection, |event| {
            let line = event::Line::new(event, &names, &selection);
            if arguments.json { print::json::line(out, &line) } else { line.write(out) }
        })
    })?;
    for note in gpuscope_analysis::notes(&reader) {
        if note.kind == "imported" { print::status(&note.message) } else { print::warning(&note.message) }
    }
    Ok(())
}
