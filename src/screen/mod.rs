//! The screen of `top`. Samples and keys arrive as events from threads of their own, so neither waits for the other.

mod details;
mod devices;
mod draw;
mod figures;
mod processes;
mod terminal;
mod view;

use std::io;
use std::sync::mpsc::{Receiver, SyncSender};

use gpuscope_monitor::Snapshot;
use ratatui::crossterm::event::{self, KeyEvent};

use self::terminal::Screen;
pub use self::terminal::restore;
pub use self::view::View;
use self::view::Wish;

pub enum Event {
    Snapshot(Snapshot),
    Key(KeyEvent),
    Resized,
    End,
    Failed,
}

/// Returns false if sampling failed.
pub fn run(view: &mut View, keys: SyncSender<Event>, events: &Receiver<Event>) -> io::Result<bool> {
    let mut screen = Screen::enter()?;
    std::thread::Builder::new().spawn(move || read_keys(&keys))?;
    loop {
        screen.draw(view)?;
        // On a slow line, everything that has piled up costs one redraw.
        for event in events.recv().into_iter().chain(events.try_iter()) {
            match event {
                Event::Snapshot(snapshot) => _ = view.show(snapshot),
                Event::Key(key) => match view.press(key) {
                    Some(Wish::Quit) => return Ok(true),
                    Some(Wish::Repaint) => screen.repaint(),
                    Some(Wish::Suspend) => screen.suspend()?,
                    None => {}
                },
                Event::Resized => {}
                Event::End => return Ok(true),
                Event::Failed => return Ok(false),
            }
        }
    }
}

fn read_keys(events: &SyncSender<Event>) {
    while let Ok(input) = event::read() {
        if events.send(input.as_key_event().map_or(Event::Resized, Event::Key)).is_err() {
            return;
        }
    }
    _ = events.send(Event::End);
}
