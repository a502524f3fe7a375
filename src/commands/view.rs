use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use gpuscope_analysis::{Filter, Selection};
use gpuscope_viewer::Viewer;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::input::{self, Files};
use crate::print;
use crate::server::viewer::Site;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address, and start no browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(Arguments { mut files, port, no_open }: Arguments) -> Result<()> {
    let port = port.unwrap_or(0);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot listen on 127.0.0.1:{port} (choose another with --port)"))?;
    if files.inputs.is_empty() {
        files.inputs.push(input::newest_recording()?);
    }
    // Both live as long as the process, and the server's threads share them.
    let reader = Box::leak(Box::new(files.open()?));
    let viewer = Viewer::new(title(&files), reader, Selection::new(reader, &Filter::default())?);
    let site: &Site = Box::leak(Box::new(Site::new(viewer, super::threads()?)?));

    let is_over = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_over.clone())?;
    }
    let address = format!("http://{}/{}/", listener.local_addr()?, site.token);
    print::to_stdout(|out| writeln!(out, "{address}"))?;
    if no_open || !open_browser(&address) {
        let port = listener.local_addr()?.port();
        print::status(format_args!(
            "open that address; from another machine, first run: ssh -L {port}:127.0.0.1:{port} HOST"
        ));
    }
    print::status("press Ctrl-C to stop");
    let indexing = std::thread::spawn(|| site.threads.install(|| site.viewer.build_index()));
    let has_failed = || indexing.is_finished() && !site.viewer.has_index();
    site.serve_while(listener, || !is_over.load(Ordering::Relaxed) && !has_failed())?;
    match indexing.is_finished() {
        true => indexing.join().unwrap_or(Err("the index could not be built")).map_err(|why| anyhow!("{why}")),
        false => Ok(()),
    }
}

fn title(files: &Files) -> String {
    let first = files.inputs[0].file_name().unwrap_or(files.inputs[0].as_os_str()).display();
    match files.inputs.len() - 1 {
        0 => first.to_string(),
        more => format!("{first} and {more} more"),
    }
}

/// Without a display, `xdg-open` would start a text browser in this terminal.
fn open_browser(address: &str) -> bool {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let chosen = variable("BROWSER").and_then(|list| std::env::split_paths(&list).next());
    let usual = variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).map(|_| "xdg-open".into());
    let started = chosen.into_iter().chain(usual).find_map(|program| {
        let mut command = Command::new(program);
        // In a group of its own, so that Ctrl-C here does not close the browser.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
    });
    started.map(|mut browser| std::thread::spawn(move || browser.wait())).is_some()
}
