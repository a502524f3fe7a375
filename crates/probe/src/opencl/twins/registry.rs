//! The program's live programs and kernels, by handle.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::kernel::Kernel;
use super::program::Program;
use crate::guard::lock;
use crate::instrument::PerProcess;

static REGISTRY: PerProcess<Registry> = PerProcess::new();

#[derive(Default)]
pub struct Registry {
    /// A kernel counts as a reference to its program, whose handle it can give back.
    programs: Handles<Program>,
    kernels: Handles<Kernel>,
    /// How many programs of ours each context has.
    pub twins: Mutex<BTreeMap<usize, u32>>,
}

pub fn registry() -> &'static Registry {
    REGISTRY.get()
}

pub fn forget_parent() {
    REGISTRY.forget_parent();
}

impl Registry {
    pub fn add_program(&self, program: Program) {
        self.programs.add(program.handle, program);
    }

    pub fn program(&self, handle: usize) -> Option<Arc<Program>> {
        self.programs.get(handle)
    }

    pub fn retain_program(&self, handle: usize) {
        self.programs.retain(handle);
    }

    pub fn release_program(&self, handle: usize) {
        self.programs.release(handle);
    }

    pub fn add_kernel(&self, handle: usize, kernel: Kernel) {
        kernel.program.iter().for_each(|program| self.retain_program(program.handle));
        self.kernels.add(handle, kernel);
    }

    pub fn kernel(&self, handle: usize) -> Option<Arc<Kernel>> {
        self.kernels.get(handle)
    }

    pub fn retain_kernel(&self, handle: usize) {
        self.kernels.retain(handle);
    }

    pub fn release_kernel(&self, handle: usize) {
        if let Some(program) = self.kernels.release(handle).and_then(|kernel| kernel.program.clone()) {
            self.release_program(program.handle);
        }
    }
}

/// Each with the program's references to it. Nothing is dropped under the lock, since that may call the driver.
struct Handles<T>(Mutex<BTreeMap<usize, (u64, Arc<T>)>>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Handles<T> {
    fn add(&self, handle: usize, object: T) -> Option<Arc<T>> {
        lock(&self.0).insert(handle, (1, Arc::new(object))).map(|(_, old)| old)
    }

    fn get(&self, handle: usize) -> Option<Arc<T>> {
        lock(&self.0).get(&handle).map(|(_, object)| object.clone())
    }

    fn retain(&self, handle: usize) {
        lock(&self.0).entry(handle).and_modify(|(references, _)| *references += 1);
    }

    /// The object, if that was its last reference.
    fn release(&self, handle: usize) -> Option<Arc<T>> {
        let mut objects = lock(&self.0);
        let (references, _) = objects.get_mut(&handle)?;
        *references -= 1;
        (*references == 0).then(|| objects.remove(&handle))?.map(|(_, object)| object)
    }
}
