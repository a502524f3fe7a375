//! The command line: a module per command, over the crates that do the work.

mod child;
mod commands;
mod input;
mod print;
mod screen;
mod server;
mod signals;
mod time;
mod watch;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::{demo, diff, doctor, dump, export, query, record, replay, report, serve, stat, top, view};

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Record a built-in workload and print its report
    Demo,
    /// Check what works on this machine, and show the fix for what does not
    Doctor(doctor::Arguments),
    /// Watch GPUs and the processes that use them
    Top(top::Arguments),
    /// Count a command's CPU and GPU time, or any perf events
    Stat(stat::Arguments),
    /// Serve the figures of `top` to Prometheus, at /metrics
    Serve(serve::Arguments),
    /// Run a command and record its GPU calls and device work
    Record(record::Arguments),
    /// Show where a recording's time went
    Report(report::Arguments),
    /// Open a recording as a timeline in the browser
    View(view::Arguments),
    /// List every call and every piece of device work, in time order
    Dump(dump::Arguments),
    /// Write a recording, or a part of it, for Perfetto, Trace Compass and other tools
    Export(export::Arguments),
    /// Show what changed between two recordings, or fail if one got slower
    Diff(diff::Arguments),
    /// Ask a recording a question in SQL
    Query(query::Arguments),
    /// Run recorded OpenGL calls again, to time, save or compare their frames
    Replay(replay::Arguments),
    /// Says where a part of the demo can run.
    #[command(hide = true)]
    DemoFind { part: demo::Part },
    /// What `demo` records.
    #[command(hide = true)]
    DemoWorkload(demo::Workload),
    /// What `doctor` records.
    #[command(hide = true)]
    ListDevices { api: doctor::Api },
    /// Writes the man pages and the shells' completions into a folder.
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
}

fn main() -> ExitCode {
    let result = match Command::try_parse() {
        Ok(Command::Record(arguments)) => return record::run(arguments),
        Ok(Command::Stat(arguments)) => return stat::run(&arguments),
        Ok(Command::Demo) => demo::run(),
        Ok(Command::DemoFind { part }) => demo::find(part),
        Ok(Command::DemoWorkload(workload)) => demo::work(&workload),
        Ok(Command::Doctor(arguments)) => doctor::run(&arguments),
        Ok(Command::ListDevices { api }) => doctor::list_devices(api),
        Ok(Command::Top(arguments)) => top::run(&arguments),
        Ok(Command::Serve(arguments)) => serve::run(&arguments),
        Ok(Command::Report(arguments)) => report::run(&arguments),
        Ok(Command::View(arguments)) => view::run(arguments),
        Ok(Command::Dump(arguments)) => dump::run(&arguments),
        Ok(Command::Export(arguments)) => export::run(arguments),
        Ok(Command::Diff(arguments)) => return conclude(diff::run(&arguments)),
        Ok(Command::Query(arguments)) => query::run(&arguments),
        Ok(Command::Replay(arguments)) => return conclude(replay::run(arguments)),
        Ok(Command::Manual { folder }) => commands::manual::run(&Command::command(), &folder),
        Err(error) => return usage(&error),
    };
    conclude(result.map(|()| ExitCode::SUCCESS))
}

fn conclude(result: anyhow::Result<ExitCode>) -> ExitCode {
    match result {
        Ok(code) => code,
        Err(error) if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(error) => usage(&error.format(&mut given_command())),
            Err(error) => {
                print::error(format_args!("{error:#}"));
                ExitCode::FAILURE
            }
        },
    }
}

fn given_command() -> clap::Command {
    let mut root = Command::command();
    // This gives each command its whole name.
    root.build();
    let given = std::env::args_os().nth(1).and_then(|name| root.find_subcommand(name).cloned());
    given.unwrap_or(root)
}

fn usage(error: &clap::Error) -> ExitCode {
    _ = error.print();
    // The low codes of `record` and `stat` are their command's.
    let is_wrapper = std::env::args_os().nth(1).is_some_and(|command| command == "record" || command == "stat");
    match (error.use_stderr(), is_wrapper) {
        (false, _) => ExitCode::SUCCESS,
        (true, true) => record::OWN_FAILURE.into(),
        (true, false) => 2.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    /// Of each flag of the commands that users see: its long name, its letter and the name of its value.
    fn flags() -> BTreeSet<(String, Option<char>, Option<String>)> {
        let mut root = Command::command();
        root.build();
        let arguments = root.get_subcommands().filter(|it| !it.is_hide_set()).flat_map(clap::Command::get_arguments);
        let flag = |argument: &clap::Arg| {
            assert!(argument.get_help().is_some(), "{argument} has no help");
            let value = argument.get_value_names().filter(|_| argument.get_action().takes_values());
            Some((argument.get_long()?.into(), argument.get_short(), value.map(|names| names.join(" "))))
        };
        arguments.filter(|argument| !argument.is_hide_set()).filter_map(flag).collect()
    }

    #[test]
    fn a_flag_is_written_alike_in_every_command() {
        let (mut forms, mut meanings) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (long, short, value) in flags() {
            short.into_iter().for_each(|short| _ = meanings.entry(short).or_default().insert(long.clone()));
            forms.entry(long).or_default().push((short, value));
        }
        assert!(meanings.values().all(|names| names.len() == 1), "{meanings:?}");
        forms.retain(|_, forms| forms.len() > 1);
        // `top -d SECONDS` follows top, and `stat -I MS` perf. Only an export's output may be a folder.
        assert_eq!(Vec::from_iter(forms.keys()), ["interval", "output"], "{forms:?}");
        assert!(forms.values().all(|forms| forms.len() == 2), "{forms:?}");
    }

    #[test]
    fn every_command_that_prints_figures_has_json() {
        let root = Command::command();
        let lacks_json = |command: &&clap::Command| command.get_arguments().all(|it| it.get_long() != Some("json"));
        let others = root.get_subcommands().filter(|it| !it.is_hide_set()).filter(lacks_json);
        assert_eq!(Vec::from_iter(others.map(clap::Command::get_name)), ["demo", "serve", "record", "view", "export"]);
    }
}
