//! The thread that empties the kernel's rings and unwinds what they hold.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use gpuscope_ring::monotonic_ns;
use gpuscope_system::perf::{Activity, Sampler, Task};

use super::tasks::Tasks;
use super::unwind::Unwinder;
use crate::code::Frame;
use crate::transcribe::SampledThread;

const PASS: [Duration; 2] = [Duration::from_micros(250), Duration::from_millis(5)];
/// Passes that may wait for the recorder. After that the kernel's rings fill, and it counts what is lost.
const BACKLOG: usize = 512;

pub struct Unwound {
    pub thread: SampledThread,
    pub time: u64,
    pub cpu: u32,
    /// Innermost first.
    pub frames: Vec<Frame>,
}

pub enum News {
    Sample(Unwound),
    ThreadEnded(Task),
    ProcessEnded { pid: u32, time: u64 },
    Lost(u64),
    Throttled,
}

pub struct Watcher {
    /// Switches sampling on or off. Closing it ends the thread.
    switch: Sender<bool>,
    passes: Receiver<VecDeque<(u64, News)>>,
    pass: VecDeque<(u64, News)>,
    thread: JoinHandle<()>,
}

impl Watcher {
    pub fn start(sampler: Sampler) -> io::Result<Self> {
        let ((switch, orders), (sender, passes)) = (channel(), sync_channel(BACKLOG));
        let thread = Builder::new().name("unwinder".into()).spawn(move || watch(sampler, &orders, &sender))?;
        Ok(Self { switch, passes, pass: VecDeque::new(), thread })
    }

    pub fn switch(&self, is_on: bool) {
        _ = self.switch.send(is_on);
    }

    pub fn next_before(&mut self, horizon: u64) -> Option<News> {
        if self.pass.is_empty() {
            self.pass = self.passes.try_recv().ok()?;
        }
        self.pass.pop_front_if(|(time, _)| *time < horizon).map(|(_, news)| news)
    }

    /// Hands over the rest. Returns whether the thread lasted.
    pub fn finish(self, mut visit: impl FnMut(News)) -> bool {
        drop(self.switch);
        self.pass.into_iter().chain(self.passes.iter().flatten()).for_each(|(_, news)| visit(news));
        self.thread.join().is_ok()
    }
}

fn watch(mut sampler: Sampler, orders: &Receiver<bool>, passes: &SyncSender<VecDeque<(u64, News)>>) {
    let (mut tasks, mut unwinder, mut lost) = (Tasks::default(), Unwinder::default(), 0);
    let pause = (sampler.headroom() / 4).clamp(PASS[0], PASS[1]);
    loop {
        let order = orders.recv_timeout(pause);
        let is_last = order == Err(RecvTimeoutError::Disconnected);
        if order.is_ok() || is_last {
            _ = sampler.switch(order == Ok(true));
        }
        let mut pass = VecDeque::new();
        sampler.drain(monotonic_ns(), |time, cpu, activity| match activity {
            Activity::Sample(task, snapshot) => {
                if let Some((thread, space)) = tasks.sampled(task) {
                    let frames = unwinder.unwind(&snapshot, space);
                    pass.push_back((time, News::Sample(Unwound { thread, time, cpu, frames })));
                }
            }
            Activity::Mapped(task, mapping) => tasks.mapped(task, &mapping, time),
            Activity::Named { task, name, by_exec } => tasks.named(task, name, by_exec.then_some(time)),
            Activity::Forked { parent, child } => tasks.forked(parent, child, time),
            Activity::Exited(task) => {
                let is_last = tasks.exited(task);
                let news = if is_last { News::ProcessEnded { pid: task.pid, time } } else { News::ThreadEnded(task) };
                pass.push_back((time, news));
            }
            Activity::Lost(count) => {
                tasks.distrust();
                lost += count;
                pass.push_back((time, News::Lost(count)));
            }
            Activity::Throttled => pass.push_back((time, News::Throttled)),
        });
        if is_last {
            pass.push_back((0, News::Lost(sampler.lost().saturating_sub(lost))));
        }
        if (!pass.is_empty() && passes.send(pass).is_err()) || is_last {
            return;
        }
    }
}
