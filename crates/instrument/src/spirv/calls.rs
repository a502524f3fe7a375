//! Which functions a kernel reaches.

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::module::Module;
use crate::Refusal;

/// The functions that `root` may run, each before all that it calls.
pub fn reached_from(module: &Module, root: usize, budget: &Budget) -> Result<Vec<usize>, Refusal> {
    let steps = |function: usize| module.functions[function].blocks.iter().flat_map(|block| &block.steps);
    let (mut is_open, mut path, mut done) = (FxHashMap::from_iter([(root, true)]), vec![(root, steps(root))], vec![]);
    while let Some((function, rest)) = path.last_mut() {
        budget.spend(1)?;
        let Some(step) = rest.next() else {
            is_open.insert(*function, false);
            done.push(*function);
            path.pop();
            continue;
        };
        let Some(callee) = module.callee(step.it) else { continue };
        match is_open.get(&callee) {
            Some(true) => return Err(Refusal::new("one of its functions calls itself")),
            Some(false) => {}
            None => {
                is_open.insert(callee, true);
                path.push((callee, steps(callee)));
            }
        }
    }
    done.reverse();
    Ok(done)
}
