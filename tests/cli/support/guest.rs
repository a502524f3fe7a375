//! Debian's kernel in QEMU, with the driver in `tests/rig`. `scripts/rig` prepares it.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{CACHE, Ran, initramfs};

/// Of the host's time, for one script, or for the boot.
const PATIENCE: Duration = Duration::from_secs(300);

const KERNEL_OPTIONS: [&str; 3] = [
    // A fault in the driver ends the guest, and so fails the test.
    "console=ttyS0 quiet panic=-1 oops=panic panic_on_warn=1",
    // While QEMU counts instructions its CPUs take turns, and a busy one holds up the other and its timers.
    // So everything runs on CPU 0, but for what `taskset` moves.
    "isolcpus=1 irqaffinity=0",
    // These only save time.
    "mitigations=off rodata=off cryptomgr.notests audit=0",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kernel {
    /// 6.12, whose scheduler has the events `drm_sched_job`, `drm_run_job` and `drm_sched_process_job`.
    Old,
    /// Debian's latest, with `drm_sched_job_queue`, `drm_sched_job_run` and `drm_sched_job_done`.
    New,
}

/// The sole use of a guest, which is as if just booted: an empty `/tmp`, no processes, and the driver as `i915`.
pub struct Guest(MutexGuard<'static, RefCell<Option<Machine>>>);

impl Kernel {
    fn folder(self) -> PathBuf {
        rig().join(if self == Self::Old { "old" } else { "new" }).join("boot")
    }
}

impl Guest {
    pub fn lock(kernel: Kernel) -> Self {
        static MACHINES: [Mutex<RefCell<Option<Machine>>>; 2] = [const { Mutex::new(RefCell::new(None)) }; 2];
        let guest = Self(MACHINES[kernel as usize].lock().unwrap_or_else(PoisonError::into_inner));
        guest.0.borrow_mut().get_or_insert_with(|| Machine::boot(kernel));
        guest.sh("exec reset-guest").succeeded();
        guest
    }

    /// Runs a script with busybox's `sh -e`, as root, in `/tmp`. What it leaves running stays until the next test,
    /// but the guest's clock leaps between scripts, so whatever is timed belongs in one.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Ran {
        let Answer { code, stdout, stderr } = self.ask(script, &[]);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: Some(code), stdout: text(&stdout), stderr: text(&stderr) }
    }

    #[track_caller]
    pub fn fetch(&self, path: &str) -> Vec<u8> {
        self.ask(&format!("cat '{path}'"), &[]).succeeded()
    }

    #[track_caller]
    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        self.ask(&format!("cat >'{path}'"), content.as_ref()).succeeded();
    }

    #[track_caller]
    fn ask(&self, script: &str, input: &[u8]) -> Answer {
        // A machine that fails is not put back, so the next test boots another.
        let machine = self.0.take().expect("the guest has failed already");
        let answer = machine.ask(script, input);
        self.0.replace(Some(machine));
        answer
    }
}

struct Answer {
    code: i32,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Answer {
    /// The other end is `tests/rig/guest/init`.
    fn read(port: &mut impl BufRead) -> Option<Self> {
        let line = port.lines().next()?.ok()?;
        let mut numbers = line.split(' ').map(|number| number.parse::<usize>().ok());
        let code = numbers.next()?? as i32;
        let mut part = || {
            let mut bytes = vec![0; numbers.next()??];
            port.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        Some(Self { code, stdout: part()?, stderr: part()? })
    }

    #[track_caller]
    fn succeeded(self) -> Vec<u8> {
        assert_eq!(self.code, 0, "{}", String::from_utf8_lossy(&self.stderr));
        self.stdout
    }
}

struct Machine {
    qemu: Child,
    /// Has no name, so nothing is left behind when the tests end.
    console: File,
    orders: Sender<Vec<u8>>,
    answers: Receiver<Answer>,
}

impl Machine {
    fn boot(kernel: Kernel) -> Self {
        let files = kernel.folder();
        assert!(files.join("sources").exists(), "{} is not ready; run scripts/rig", files.display());
        let folder = tempfile::tempdir_in(CACHE).unwrap();
        initramfs::pack(folder.path(), &files.join("modules"), &rig().join("gpu-jobs"));
        let console = File::options().read(true).append(true).create(true).open(folder.path().join("console")).unwrap();
        let mut command = qemu(&files.join("vmlinuz"));
        command.current_dir(&folder).stderr(console.try_clone().unwrap());

        let ((started, child), (orders, to_send), (received, answers)) = (channel(), channel::<Vec<u8>>(), channel());
        // The signal of a parent's death comes when the thread that forked ends, so that cannot be a test's thread.
        std::thread::spawn(move || {
            let mut qemu = command.spawn().expect("setpriv should start");
            let (mut input, mut output) = (qemu.stdin.take().unwrap(), BufReader::new(qemu.stdout.take().unwrap()));
            started.send(qemu).unwrap();
            // The guest's first answer is to no order, and says that it is ready.
            while Answer::read(&mut output).is_some_and(|answer| received.send(answer).is_ok())
                && to_send.recv().is_ok_and(|order| input.write_all(&order).is_ok())
            {}
        });
        let machine = Self { qemu: child.recv().unwrap(), console, orders, answers };
        machine.wait("the boot");
        machine
    }

    #[track_caller]
    fn ask(&self, script: &str, input: &[u8]) -> Answer {
        self.signal(Signal::CONT);
        let sizes = format!("{} {}\n", script.len(), input.len());
        // If nobody takes it, no answer comes either.
        self.orders.send([sizes.as_bytes(), script.as_bytes(), input].concat()).ok();
        self.wait(script)
    }

    #[track_caller]
    fn wait(&self, what: &str) -> Answer {
        let answer = match self.answers.recv_timeout(PATIENCE) {
            Ok(answer) => answer,
            Err(error) => panic!("no answer from the guest ({error}) to:\n{what}\nIts console ends:\n{}", self.tail()),
        };
        // An idle guest skips from timer to timer, which takes a whole core.
        self.signal(Signal::STOP);
        answer
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.qemu), signal).unwrap();
    }

    fn tail(&self) -> String {
        let size = self.console.metadata().unwrap().len();
        let mut bytes = vec![0; size.min(6000) as usize];
        let start = size - bytes.len() as u64;
        self.console.read_exact_at(&mut bytes, start).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.qemu.kill().and_then(|()| self.qemu.wait()).ok();
    }
}

/// Its port is on stdin and stdout. It reads `initramfs` and writes `console`, in its folder.
fn qemu(kernel: &Path) -> Command {
    let mut command = Command::new("setpriv");
    command.args("--pdeathsig KILL qemu-system-x86_64 -accel tcg -smp 2 -m 1024 -nic none".split(' '));
    // The guest's clock counts instructions, a nanosecond each, and skips idle time. The host's load does not show.
    command.args(["-icount", "shift=0,sleep=off"]);
    command.args("-nodefaults -display none -no-reboot -device virtio-serial-pci".split(' '));
    command.args("-chardev stdio,id=port,signal=off -device virtserialport,chardev=port".split(' '));
    command.args("-chardev file,id=console,path=console,append=on -serial chardev:console".split(' '));
    command.args(["-initrd", "initramfs", "-kernel"]).arg(kernel);
    command.args(["-append", &KERNEL_OPTIONS.join(" ")]);
    // In a group of its own, since the kernel hangs up on an orphaned group that has a stopped process.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
    command
}

fn rig() -> PathBuf {
    Path::new(CACHE).with_file_name("rig")
}
