//! `--instrument`: answers the probes' requests, on threads of its own so that the ring is still drained.

mod binaries;
mod includes;
mod opencl_c;
mod spirv;

use std::io;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use gpuscope_instrument::{Layout, Options, Refusal, RefusedTool, Rewritten, SourceFile, Tool, Tools};
use gpuscope_ring::instrument::{Build, Code, Device, Outcome, Reply, Request, Wishes};
use gpuscope_ring::{MAILBOX_SLOTS, Mailbox, Wire};
use regex_lite::Regex;

use self::binaries::Binaries;
use self::opencl_c::Sources;

/// What is instrumented, and with what.
#[derive(Clone)]
pub struct Settings {
    pub tools: Tools,
    /// It may match any part of a name.
    pub kernel: Option<Regex>,
    /// Numbered from 0 in each process, over all kernels.
    pub launches: Vec<RangeInclusive<u64>>,
    /// Without it, only short kernels are sampled.
    pub one_group_in: Option<u32>,
    /// How long a program waits for one reply.
    pub timeout: Duration,
}

/// What the recording needs of a twin. It is sent before the probe hears of that.
pub struct Described {
    pub device: String,
    pub files: Vec<SourceFile>,
    /// Each with its number and its kernel's name.
    pub layouts: Vec<(u64, String, Layout)>,
    pub refused: Vec<RefusedTool>,
}

/// The threads end when this is dropped.
pub struct Rewriting {
    pub described: Receiver<Described>,
    _alive: Arc<()>,
}

impl Rewriting {
    pub fn start(settings: &Settings, mailbox: Mailbox) -> io::Result<Self> {
        let ((sender, described), alive) = (channel(), Arc::new(()));
        let (binaries, sources, layouts) =
            (Binaries::below(crate::cache::base().as_deref()), Sources::default(), AtomicU64::new(0));
        let rewriter = Arc::new(Rewriter { settings: settings.clone(), mailbox, binaries, sources, layouts, sender });
        for slot in 0..MAILBOX_SLOTS {
            let (rewriter, alive) = (rewriter.clone(), Arc::downgrade(&alive));
            std::thread::Builder::new().name("rewriter".into()).spawn(move || rewriter.serve(slot, &alive))?;
        }
        Ok(Self { described, _alive: alive })
    }
}

struct Rewriter {
    settings: Settings,
    mailbox: Mailbox,
    binaries: Binaries,
    sources: Sources,
    layouts: AtomicU64,
    sender: Sender<Described>,
}

/// A program has been rewritten, or the driver must be asked something first.
enum Step {
    Done(Rewritten<Build>),
    Ask(Reply),
}

impl Rewriter {
    fn serve(&self, slot: usize, alive: &Weak<()>) {
        let answer = |request: &[u8]| {
            let refused = |reason: &str| Reply::Refused { reason: reason.into() }.encode();
            let Some(request) = Request::decode(request) else { return Vec::new() };
            match catch_unwind(AssertUnwindSafe(|| self.reply(request).map(|reply| reply.encode()))) {
                Ok(Ok(reply)) if reply.len() > self.mailbox.capacity() => refused("its rewritten program is too large"),
                Ok(Ok(reply)) => reply,
                Ok(Err(refusal)) => refused(&refusal.0),
                Err(_) => refused("of a fault in gpuscope's rewriter"),
            }
        };
        self.mailbox.serve(slot, || alive.strong_count() == 0, answer);
    }

    fn reply(&self, request: Request) -> Result<Reply, Refusal> {
        let Settings { tools, launches, one_group_in, .. } = &self.settings;
        match request {
            Request::Wishes => {
                let launches = launches.iter().map(|span| (*span.start(), *span.end())).collect();
                let wishes = Wishes { launches, one_group_in: *one_group_in, lanes: tools.has(Tool::Lanes) };
                Ok(Reply::Wishes { wishes })
            }
            Request::Chooses { kernel } => Ok(if self.chooses(&kernel) { Reply::Yes } else { Reply::No }),
            Request::Rewrite { build, device, failure } => self.rewrite(build, &device, failure),
            Request::RewriteShader { unit, entry, kernel, device, failure } => {
                let (options, dropped) = self.options(&device, failure, &|_| true)?;
                let rewritten = spirv::rewrite_shader(&unit, &entry, &kernel, options)?;
                let (shader, mut kernels) = self.describe(rewritten, dropped, &device.name);
                Ok(Reply::Shader { shader, outcome: kernels.swap_remove(0).1 })
            }
            Request::Answer { question, bytes } => self.sources.learn(question, &bytes).and(Ok(Reply::Yes)),
            Request::Remember { binary, build } => {
                self.binaries.remember(binary, &self.binaries.resolve(build)?);
                Ok(Reply::Yes)
            }
            Request::Compiled { unit } => {
                self.sources.copies.take(&unit);
                Ok(Reply::Yes)
            }
        }
    }

    fn chooses(&self, kernel: &str) -> bool {
        self.settings.kernel.as_ref().is_none_or(|pattern| pattern.is_match(kernel))
    }

    /// After a `failure` only `counts` is tried, which asks the least of a compiler.
    fn options<'a>(
        &self,
        device: &Device,
        failure: Option<String>,
        wanted: &'a dyn Fn(&str) -> bool,
    ) -> Result<(Options<'a>, Vec<RefusedTool>), Refusal> {
        let (mut tools, mut dropped) = (self.settings.tools, Vec::new());
        if let Some(error) = failure {
            let reason = Refusal(format!("the driver did not build the rewritten program: {error}"));
            let others = tools.without(Tool::Counts);
            if others.is_empty() || others == tools {
                return Err(reason);
            }
            dropped.extend(others.iter().map(|tool| RefusedTool { tool, reason: reason.clone() }));
            tools = Tools::from_iter([Tool::Counts]);
        }
        let &Device { int64, atomics64, device_clock, subgroup_clock, subgroups, simd_width, .. } = device;
        let abilities =
            gpuscope_instrument::Device { int64, atomics64, device_clock, subgroup_clock, subgroups, simd_width };
        Ok((Options { tools, device: abilities, wanted }, dropped))
    }

    fn rewrite(&self, build: Build, device: &Device, failure: Option<String>) -> Result<Reply, Refusal> {
        let wanted = |kernel: &str| self.chooses(kernel);
        let (options, dropped) = self.options(device, failure, &wanted)?;
        let build = self.binaries.resolve(build)?;
        let step = match &build.units[..] {
            units if units.iter().all(|unit| matches!(unit.code, Code::Source { .. })) => {
                self.sources.rewrite(&build, &device.compiler, options)?
            }
            [unit] => Step::Done(spirv::rewrite_program(&build, unit, &options)?),
            _ => return Err(Refusal::new("its program is linked from parts that are not all OpenCL C")),
        };
        Ok(match step {
            Step::Ask(question) => question,
            Step::Done(rewritten) => {
                let (build, kernels) = self.describe(rewritten, dropped, &device.name);
                Reply::Twin { build, kernels }
            }
        })
    }

    fn describe<T>(&self, twin: Rewritten<T>, dropped: Vec<RefusedTool>, device: &str) -> (T, Vec<(String, Outcome)>) {
        let Rewritten { code, files, kernels, mut refused } = twin;
        refused.extend(dropped);
        let mut layouts = Vec::new();
        let outcome = |kernel: gpuscope_instrument::Kernel| match kernel.layout {
            Err(Refusal(reason)) => (kernel.name, Outcome::Refused { reason }),
            Ok(layout) => {
                let gpuscope_instrument::Shape { slots, record_words, has_loops } = layout.shape;
                let number = self.layouts.fetch_add(1, Relaxed);
                layouts.push((number, kernel.name.clone(), layout));
                (kernel.name, Outcome::Rewritten { layout: number, slots, record_words, has_loops })
            }
        };
        let kernels = kernels.into_iter().map(outcome).collect();
        _ = self.sender.send(Described { device: device.into(), files, layouts, refused });
        (code, kernels)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
