//! Takes over the terminal, and gives it back however the program ends.

use std::env;
use std::io::{self, BufWriter, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute, queue, style};
use ratatui::layout::Rect;
use ratatui::style::Color;

use super::View;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// A serial line tells no size.
const SERIAL: Rect = Rect::new(0, 0, 80, 24);
const LARGEST: u16 = 1000;

pub struct Screen {
    backend: CrosstermBackend<BufWriter<Stdout>>,
    /// Only cells that differ from these are sent, which keeps it from flickering.
    shown: Buffer,
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
        }));
        let screen = Self {
            backend: CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())),
            shown: Buffer::default(),
        };
        take()?;
        Ok(screen)
    }

    pub fn draw(&mut self, view: &mut View) -> io::Result<()> {
        let mut next = Buffer::empty(size());
        view.draw(&mut next);
        simplify(&mut next);
        // Another thread may be about to end the process, and nothing may follow its restoring.
        let _alone = io::stdout().lock();
        if !IS_TAKEN.load(SeqCst) {
            return Ok(());
        }
        if self.shown.area != next.area {
            queue!(self.backend, Clear(ClearType::All))?;
            self.shown = Buffer::empty(next.area);
        }
        self.backend.draw(self.shown.diff(&next).into_iter())?;
        self.shown = next;
        Write::flush(&mut self.backend)
    }

    pub fn repaint(&mut self) {
        self.shown = Buffer::default();
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
        self.repaint();
        take()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, SeqCst);
    execute!(io::stdout(), EnterAlternateScreen, cursor::Hide)
}

pub fn restore() {
    if IS_TAKEN.swap(false, SeqCst) {
        _ = terminal::disable_raw_mode();
        // A terminal without a second screen keeps the picture, so the prompt must come below it.
        let below = cursor::MoveTo(0, size().height - 1);
        _ = execute!(
            io::stdout().lock(),
            style::ResetColor,
            below,
            Clear(ClearType::CurrentLine),
            LeaveAlternateScreen,
            cursor::Show
        );
    }
}

pub fn size() -> Rect {
    let known = rustix::termios::tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    known.map_or(SERIAL, |size| Rect::new(0, 0, size.ws_col.min(LARGEST), size.ws_row.min(LARGEST)))
}

/// Leaves out the characters and colours that this terminal lacks.
pub fn simplify(buffer: &mut Buffer) {
    let is_vt = env::var("TERM").is_ok_and(|term| term.starts_with("vt"));
    let has_unicode = !is_vt && crate::print::is_locale_utf8();
    let has_colour = !is_vt && crate::print::is_colour_wanted();
    for cell in &mut buffer.content {
        if !has_colour {
            cell.set_fg(Color::Reset);
        }
        if !has_unicode && !cell.symbol().is_ascii() {
            cell.set_char(match cell.symbol() {
                "▁" | "▂" => '_',
                "▃" | "▄" | "▅" => '=',
                "▆" | "▇" | "█" => '#',
                "─" => '-',
                "│" => '|',
                "┌" | "┐" | "└" | "┘" => '+',
                "…" => '~',
                "°" => ' ',
                _ => '?',
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const NAME: &str = "screen::terminal::tests::the_terminal_is_restored_after_a_panic";

    /// Runs itself again inside tmux, to panic there.
    #[test]
    #[ignore = "needs tmux; scripts/test runs it"]
    fn the_terminal_is_restored_after_a_panic() {
        if env::var_os("GPUSCOPE_TEST_PANICS").is_some() {
            let screen = Screen::enter().unwrap();
            // As when the sampler's thread panics: nothing unwinds through the screen.
            std::mem::forget(screen);
            panic!("on purpose");
        }
        let folder = tempfile::tempdir().unwrap();
        let tmux = |arguments: &[&str]| {
            let mut tmux = Command::new("tmux");
            tmux.args(["-f", "/dev/null", "-S", "socket"])
                .args(arguments)
                .current_dir(&folder)
                .env("TEST", env::current_exe().unwrap());
            String::from_utf8(tmux.output().expect("tmux should be installed").stdout).unwrap()
        };
        let script = format!(
            r#"before=$(stty -g); RUST_BACKTRACE=0 GPUSCOPE_TEST_PANICS=1 "$TEST" {NAME} --ignored --nocapture
               [ "$before" = "$(stty -g)" ] && echo same modes; tmux wait-for -S done; sleep 60"#
        );
        tmux(&["new-session", "-d", "-x", "120", "-y", "60", "sh", "-c", &script, ";", "wait-for", "done"]);
        std::thread::sleep(std::time::Duration::from_millis(200));
        let shown = tmux(&[
            "capture-pane",
            "-p",
            ";",
            "display",
            "-p",
            "alternate #{alternate_on} cursor #{cursor_flag}",
            ";",
            "kill-server",
        ]);
        assert!(
            ["on purpose", "same modes", "alternate 0 cursor 1"].iter().all(|part| shown.contains(part)),
            "{shown}"
        );
    }
}
