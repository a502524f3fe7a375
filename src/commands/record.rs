use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use gpuscope_recorder::{Destination, Options, Progress};

use crate::print::{self, units};
use crate::time;

pub const OWN_FAILURE: u8 = 125;
pub static PROBE: &[u8] = include_bytes!(env!("GPUSCOPE_PROBE_PATH"));

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write; %h, %p, %r, %q{VAR} and %% are host, pid, rank, a variable and % [default: PROGRAM.scope]
    #[arg(short, long, value_name = "FILE", value_parser = clap::value_parser!(std::path::PathBuf))]
    output: Option<std::path::PathBuf>,
    /// Replace the file given with -o if it exists
    #[arg(long)]
    force: bool,
    /// The APIs to trace, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "opencl")]
    api: Vec<Api>,
    /// Start recording this long after the command starts, such as 500ms
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    delay: Option<Duration>,
    /// Finish the file after recording this long, and let the command run on
    #[arg(long, value_name = "TIME", value_parser = time::parse_positive)]
    duration: Option<Duration>,
    /// Wait for all of the command's descendants, not only for those being traced
    #[arg(long, value_name = "WHOM")]
    wait: Option<Wait>,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Api {
    Opencl,
    None,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Wait {
    All,
}

pub fn run(arguments: Arguments) -> ExitCode {
    let options = Options {
        output: match arguments.output {
            Some(pattern) => Destination::Pattern { pattern: pattern.into(), force: arguments.force },
            None => Destination::NamedAfter(arguments.command[0].clone()),
        },
        command: arguments.command,
        probe: PROBE,
        opencl: arguments.api.contains(&Api::Opencl),
        delay: arguments.delay.unwrap_or_default(),
        duration: arguments.duration,
        wait_for_all: arguments.wait.is_some(),
    };
    match gpuscope_recorder::record(&options, tell) {
        Ok(outcome) => outcome.recording.map_or(OWN_FAILURE, |_| outcome.exit.status()).into(),
        Err(error) => {
            print::error(&error);
            error.exit_status().into()
        }
    }
}

fn tell(progress: Progress) {
    match progress {
        Progress::Finished(path, totals) => {
            totals.notes.iter().for_each(|note| print::warning(&note.message));
            let (calls, commands) =
                (units::plural(totals.calls, "call"), units::plural(totals.commands, "device command"));
            print::status(format_args!(
                "wrote {} ({calls}, {commands}, {})",
                path.display(),
                units::bytes(totals.bytes)
            ));
        }
        Progress::Failed(error) => print::error(error),
        Progress::Nested => print::warning("this runs inside another recording, which will lack this command's calls"),
        Progress::Waiting(pids) => {
            let pids: Vec<_> = pids.iter().map(u32::to_string).collect();
            let known = if pids.is_empty() { String::new() } else { format!(" (pid {})", pids.join(", ")) };
            print::status(format_args!("the command has ended; waiting for its descendants{known}, or for Ctrl-C"));
        }
    }
}
