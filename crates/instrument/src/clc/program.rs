//! The functions of all units together: which ones each kernel reaches, and where their words lie in its array.

use rustc_hash::{FxHashMap, FxHashSet};

use super::count::{self, Counted, ENTRY, MOST_WORDS, Subject};
use super::lexer::Symbol;
use super::runtime::KERNEL_CYCLES;
use super::syntax::{Function, Parser};
use crate::{Refusal, Tools};

/// A function's entries follow from its callers' counters, unless that takes more than so many.
const MOST_CALLERS_TERMS: usize = 8;
/// Of lines and sites, added up over the kernels that reach them.
const MOST_FIGURES: usize = 4 << 20;

pub struct Definition {
    pub unit: usize,
    pub function: Function,
    /// `None` until a kernel reaches it.
    pub counted: Option<Result<Counted, Refusal>>,
    callees: Vec<usize>,
    has_kernel_variables: bool,
    /// A kernel that is rewritten calls it.
    pub is_called: bool,
    /// Its word 0 counts its entries.
    pub counts_entries: bool,
    /// Its word `n` is the array's `base + n`.
    pub base: u32,
}

pub struct Program<'a> {
    pub parsers: Vec<Parser<'a>>,
    pub definitions: Vec<Definition>,
    /// Declarations without a body, by unit.
    pub prototypes: Vec<Vec<Function>>,
    by_name: FxHashMap<Symbol, Vec<usize>>,
    figures: usize,
}

/// A kernel and then what it calls, with callers before callees.
pub struct Reach {
    pub functions: Vec<usize>,
    pub words: u32,
}

impl<'a> Program<'a> {
    pub fn parse(mut parsers: Vec<Parser<'a>>) -> Result<Self, Refusal> {
        let (mut definitions, mut prototypes, mut by_name) =
            (Vec::new(), Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (unit, parser) in parsers.iter_mut().enumerate() {
            let (defined, declared): (Vec<_>, _) =
                parser.functions()?.into_iter().partition(|found| found.body.is_some());
            prototypes.push(declared);
            for function in defined {
                by_name.entry(function.name).or_default().push(definitions.len());
                definitions.push(Definition {
                    unit,
                    function,
                    counted: None,
                    callees: Vec::new(),
                    has_kernel_variables: false,
                    is_called: false,
                    counts_entries: false,
                    base: 0,
                });
            }
        }
        Ok(Self { parsers, definitions, prototypes, by_name, figures: 0 })
    }

    pub fn name(&self, index: usize) -> &'a str {
        let definition = &self.definitions[index];
        self.parsers[definition.unit].text(definition.function.name_at)
    }

    pub fn counted(&self, index: usize) -> Option<&Counted> {
        self.definitions[index].counted.as_ref()?.as_ref().ok()
    }

    /// What a name in a unit may call. There are several if it is overloaded, or `inline` in some units.
    pub fn resolve(&self, unit: usize, name: Symbol) -> Vec<usize> {
        let all = self.by_name.get(&name).into_iter().flatten().copied();
        let is_hidden =
            all.clone().any(|at| self.definitions[at].unit == unit && self.definitions[at].function.is_static);
        all.filter(|&at| self.definitions[at].unit == unit || !(is_hidden || self.definitions[at].function.is_static))
            .collect()
    }

    fn count(&mut self, index: usize, tools: Tools) -> Result<Counted, Refusal> {
        let Definition { unit, ref function, .. } = self.definitions[index];
        let (is_kernel, body) = (function.is_kernel, self.parsers[unit].body(function)?);
        let parser = &self.parsers[unit];
        let names: FxHashSet<_> = body.calls.iter().map(|&at| parser.tokens[at].text).collect();
        let callees: FxHashMap<_, _> = names.into_iter().map(|name| (name, self.resolve(unit, name))).collect();
        let defined = |name| Some(self.definitions[*callees.get(&name)?.first()?].function.is_kernel);
        let counted = count::count(&Subject { parser, body: &body, index, is_kernel, tools, defined: &defined });
        self.definitions[index].callees = callees.into_values().flatten().collect();
        self.definitions[index].has_kernel_variables = body.has_kernel_variables;
        counted
    }

    /// Callers come before callees, but for cycles.
    fn order(&mut self, roots: &[usize], tools: Tools) -> Result<Vec<usize>, Refusal> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((index, is_done)) = stack.pop() {
            if is_done {
                order.push(index);
            } else if seen.insert(index) {
                if self.definitions[index].counted.is_none() {
                    self.definitions[index].counted = Some(self.count(index, tools));
                }
                let Definition { counted, callees, .. } = &self.definitions[index];
                match counted {
                    Some(Ok(counted)) => self.figures += 1 + callees.len() + counted.lines.len() + counted.sites.len(),
                    Some(Err(refusal)) => return Err(refusal.clone()),
                    None => {}
                }
                if self.figures > MOST_FIGURES {
                    return Err(Refusal::new("its program has too many kernels and lines; choose some with --kernel"));
                }
                stack.push((index, true));
                stack.extend(callees.iter().map(|&callee| (callee, false)));
            }
        }
        order.reverse();
        Ok(order)
    }

    fn reach(&mut self, kernel: usize, tools: Tools) -> Result<Vec<usize>, Refusal> {
        let functions = self.order(&[kernel], tools)?;
        let mut callees = functions.iter().flat_map(|&caller| &self.definitions[caller].callees).copied();
        match callees.find(|&at| self.definitions[at].function.is_kernel && self.definitions[at].has_kernel_variables) {
            Some(at) => {
                Err(Refusal(format!("it calls the kernel {}, which has local or constant variables", self.name(at))))
            }
            None => Ok(functions),
        }
    }

    /// Counts what these kernels reach, and lays out their arrays.
    pub fn link(&mut self, kernels: &[usize], tools: Tools) -> Result<Vec<Result<Reach, Refusal>>, Refusal> {
        let reached: Vec<_> = kernels.iter().map(|&kernel| self.reach(kernel, tools)).collect();
        let roots: Vec<_> = reached.iter().flatten().map(|functions| functions[0]).collect();
        self.figures = 0;
        let order = self.order(&roots, tools)?;
        self.choose_entry_counters(&order);

        // Two functions may share words if no kernel reaches both.
        let mut users = FxHashMap::<_, Vec<_>>::default();
        for (kernel, functions) in reached.iter().enumerate() {
            functions.iter().flatten().for_each(|&function| users.entry(function).or_default().push(kernel));
        }
        let mut ends = vec![KERNEL_CYCLES + 1; kernels.len()];
        for &index in order.iter().rev() {
            let start = users[&index].iter().map(|&kernel| ends[kernel]).max().unwrap_or(1);
            self.definitions[index].base = start - u32::from(!self.definitions[index].counts_entries);
            let end = self.definitions[index].base + self.counted(index).map_or(0, |counted| counted.words) + 1;
            users[&index].iter().filter(|_| end > start).for_each(|&kernel| ends[kernel] = end);
        }

        let fit = |(functions, words): (Result<_, _>, u32)| match functions? {
            _ if words > MOST_WORDS => {
                Err(Refusal(format!("it needs {words} counters, and the limit is {MOST_WORDS}")))
            }
            functions => Ok(Reach { functions, words }),
        };
        let reaches: Vec<_> = reached.into_iter().zip(ends).map(fit).collect();
        for &caller in reaches.iter().flatten().flat_map(|reach| &reach.functions) {
            for callee in self.definitions[caller].callees.clone() {
                self.definitions[callee].is_called = true;
            }
        }
        Ok(reaches)
    }

    fn choose_entry_counters(&mut self, order: &[usize]) {
        let (mut terms, mut passed) = (vec![0; self.definitions.len()], FxHashSet::default());
        for &caller in order {
            passed.insert(caller);
            self.definitions[caller].counts_entries |= terms[caller] > MOST_CALLERS_TERMS;
            let own = if self.definitions[caller].counts_entries { 1 } else { terms[caller].max(1) };
            let calls = self.counted(caller).into_iter().flat_map(|counted| &counted.calls);
            let counters: FxHashSet<_> =
                calls.flat_map(|call| call.count.terms().iter().map(|term| (call.name, term.0))).collect();
            for (name, counter) in counters {
                let callees = self.resolve(self.definitions[caller].unit, name);
                for &callee in &callees {
                    terms[callee] += if counter == ENTRY { own } else { 1 };
                    // Which overload is called is the compiler's secret, and a cycle has no first member.
                    self.definitions[callee].counts_entries |= callees.len() > 1 || passed.contains(&callee);
                }
            }
        }
    }
}
