//! An X server without a screen, for programs that need a window.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// Runs for as long as this lives.
pub struct Xvfb {
    server: Child,
    /// The value for `DISPLAY`.
    pub display: String,
}

impl Xvfb {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        // It picks a free number, and prints it once it accepts clients. A reset would refuse the next client.
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x1024x24"]);
        let server = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut xvfb = Self { server: server.expect("Xvfb should run; scripts/test installs it"), display: ":".into() };
        BufReader::new(xvfb.server.stdout.as_mut().unwrap()).read_line(&mut xvfb.display).unwrap();
        assert_eq!(xvfb.display.pop(), Some('\n'), "Xvfb did not start");
        xvfb
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        // SIGKILL would leave its socket behind.
        _ = kill_process(Pid::from_child(&self.server), Signal::TERM);
        _ = self.server.wait();
    }
}
