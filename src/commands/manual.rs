//! Man pages and completions, made from the definition of the command line so that they cannot go stale.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

const NAME: &str = env!("CARGO_PKG_NAME");

/// Lays them out as they belong in a `share` folder.
pub fn run(whole: &Command, share: &Path) -> Result<()> {
    // Completions would offer hidden commands, and clap cannot remove one.
    let visible = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let command = Command::new(NAME).version(env!("CARGO_PKG_VERSION")).about(env!("CARGO_PKG_DESCRIPTION"));
    let command = command.args(whole.get_arguments()).subcommands(visible).subcommand_required(true);
    for (shell, path) in [
        (Shell::Bash, format!("bash-completion/completions/{NAME}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{NAME}.fish")),
        (Shell::Zsh, format!("zsh/site-functions/_{NAME}")),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command.clone(), NAME, &mut script);
        write(&share.join(path), &script)?;
    }
    let mut command = command.disable_help_subcommand(true);
    command.build();
    write_pages(&command, &share.join("man/man1"))
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(format!("{NAME} {}", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    page.render(&mut text)?;
    write(&folder.join(page.get_filename()), &text)?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}
