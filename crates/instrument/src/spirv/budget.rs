//! Bounds the steps whose cost grows faster than the module does.

use std::cell::Cell;

use crate::{Refusal, Sum};

pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new() -> Self {
        Self(Cell::new(30_000_000))
    }

    pub fn spend(&self, steps: usize) -> Result<(), Refusal> {
        let left = self.0.get().checked_sub(steps).ok_or_else(|| Refusal::new("its control flow is too large"))?;
        self.0.set(left);
        Ok(())
    }

    pub fn add(&self, to: &mut Sum, other: &Sum, factor: i64) -> Result<(), Refusal> {
        self.spend(1 + to.terms().len() + other.terms().len())?;
        to.add(other, factor);
        Ok(())
    }

    pub fn total<'a>(&self, sums: impl IntoIterator<Item = &'a Sum>) -> Result<Sum, Refusal> {
        let mut total = Sum::default();
        sums.into_iter().try_for_each(|sum| self.add(&mut total, sum, 1))?;
        Ok(total)
    }
}
