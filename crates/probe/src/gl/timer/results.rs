//! Collects a context's times once the device has them, and keeps the program clear of our queries.

use std::time::{Duration, Instant};

use super::Timer;
use crate::gl::batch::{Batch, Stamp};
use crate::gl::driver::GPU_DISJOINT;
use crate::gl::hooks::Call;
use crate::gl::pages::Checked;
use crate::memory::Memory;
use crate::process;

const LONGEST_WAIT: Duration = Duration::from_secs(1);

impl Timer {
    /// Reports the batches that the device has finished. It never waits.
    pub fn collect(&mut self) {
        let may_call = self.may_call() && !self.waiting.is_empty();
        let Some(queries) = self.queries.as_mut().filter(|_| may_call) else { return };
        let ready = queries.reading(&self.state, |queries| {
            self.waiting.iter_mut().map_while(|batch| batch.read(queries).then_some(())).count()
        });
        if ready > 0 && queries.has_disjoint && self.state.integer(GPU_DISJOINT) != 0 {
            (self.disjoint_for_program, self.disjoint_for_us) = (true, true);
        }
        let mask = Some(queries.mask).filter(|_| !self.disjoint_for_us);
        self.waiting.drain(..ready).for_each(|batch| batch.report(mask));
        if self.disjoint_for_us && self.waiting.is_empty() {
            process::report_problem("a GL driver said that its clock was upset, so some frames have no GPU times");
            (self.disjoint_for_us, self.calibrated) = (false, None);
        }
    }

    /// For when there may be no other chance.
    pub fn collect_all(&mut self) {
        let start = Instant::now();
        self.collect();
        while !self.waiting.is_empty() && self.may_call() && start.elapsed() < LONGEST_WAIT {
            std::thread::sleep(Duration::from_micros(200));
            self.collect();
        }
    }

    /// Reports what is left, without times. It makes no call.
    pub fn abandon(&mut self) {
        (self.pass, self.draw) = (None, None);
        self.waiting.drain(..).chain(self.open.take()).for_each(|batch| batch.report(None));
    }

    /// The program is about to use this name for a query, as old GL allows without generating it.
    pub fn give_up(&mut self, name: u32) {
        let Some(queries) = self.queries.as_mut().filter(|_| !self.in_primitive) else { return };
        if self.in_list {
            queries.reserve(name);
        }
        if queries.is_ours(name) {
            let stamps = self.waiting.iter_mut().chain(&mut self.open).flat_map(Batch::stamps);
            for stamp in stamps.filter(|stamp| **stamp == Stamp::Asked(name)) {
                let time = queries.reading(&self.state, |queries| queries.is_ready(name).then(|| queries.take(name)));
                *stamp = time.flatten().map_or(Stamp::Missing, Stamp::Known);
            }
            queries.give_up(name);
        }
    }

    /// The program has read the flag itself.
    pub fn share_disjoint(&mut self, call: &Call) {
        let one = match call.plan.function.name {
            "glGetBooleanv" => &[1][..],
            "glGetFloatv" => &1f32.to_ne_bytes(),
            "glGetIntegerv" => &1u32.to_ne_bytes(),
            _ => &1u64.to_ne_bytes(),
        };
        let address = call.arguments[1] as usize;
        let has_flag = self.queries.as_ref().is_some_and(|queries| queries.has_disjoint);
        let Some(answer) = Checked::ALWAYS.bytes(address, one.len()).filter(|_| has_flag) else { return };
        self.disjoint_for_us |= *answer == *one && (self.open.is_some() || !self.waiting.is_empty());
        if std::mem::take(&mut self.disjoint_for_program) {
            // SAFETY: the driver has just written its answer there.
            unsafe { std::ptr::copy_nonoverlapping(one.as_ptr(), address as *mut u8, one.len()) };
        }
    }
}
