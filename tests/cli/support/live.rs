//! A recording in progress, of a program that acts when it is told to.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{FILE, GPUSCOPE, Sandbox, program};

pub struct Live {
    recorder: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
    program: Pid,
}

impl Live {
    pub fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::run(sandbox, &[&[GPUSCOPE, "record", "-o", FILE], options, &["--", program("obedient")]].concat())
    }

    /// `command` ends up running `obedient`. Its stderr goes to the file of that name.
    pub fn run(sandbox: &Sandbox, command: &[&str]) -> Self {
        let stderr = std::fs::File::create(sandbox.path("stderr")).unwrap();
        let mut command = sandbox.command(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).process_group(0);
        let mut recorder = command.spawn().unwrap();
        let (orders, answers) = (recorder.stdin.take().unwrap(), BufReader::new(recorder.stdout.take().unwrap()));
        let mut live = Self { program: Pid::from_child(&recorder), recorder, orders, answers };
        live.program = Pid::from_raw(live.answer()).unwrap();
        live
    }

    pub fn tell(&mut self, order: &str, count: i32) {
        writeln!(self.orders, "{order} {count}").unwrap();
    }

    pub fn answer(&mut self) -> i32 {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line.trim().parse().expect("the program should answer")
    }

    pub fn ask(&mut self, order: &str, count: i32) -> i32 {
        self.tell(order, count);
        self.answer()
    }

    pub fn signal_program(&self, signal: Signal) {
        kill_process(self.program, signal).unwrap();
    }

    pub fn signal_recorder(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.recorder), signal).unwrap();
    }

    /// As a terminal does.
    pub fn signal_both(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.recorder), signal).unwrap();
    }

    fn is_running(&mut self) -> bool {
        self.recorder.try_wait().unwrap().is_none()
    }

    /// The recorder's exit code.
    pub fn wait(&mut self) -> Option<i32> {
        eventually("the recorder ends", || !self.is_running());
        self.recorder.wait().unwrap().code()
    }

    pub fn exit(mut self, code: i32) -> Option<i32> {
        self.tell("exit", code);
        self.wait()
    }
}

#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !has_happened() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
