//! Names for what is known only by its place in the code, such as an OpenMP kernel: `solve (heat.c:41)`.
//!
//! A label gets its row of `strings` at once, and that row is replaced when the address has been named.

use gpuscope_trace::Text;
use rustc_hash::FxHashMap;

use super::names::Place;
use crate::journal::Journal;

/// What the compiler calls the functions that it makes of a construct's body.
const MADE_UP_PREFIX: &str = "__omp_offloading_";
const MADE_UP_SUFFIX: &str = ".omp_";

struct Labelled {
    /// The module's file name and the offset, until more is known.
    place: String,
    /// Each with the words that come before the place.
    labels: Vec<(Option<&'static str>, u32)>,
}

/// By the module's row and the offset.
#[derive(Default)]
pub struct Labels(FxHashMap<(u32, u64), Labelled>);

impl Labels {
    pub fn knows(&self, address: (u32, u64)) -> bool {
        self.0.contains_key(&address)
    }

    pub fn id(&mut self, address: (u32, u64), path: &str, prefix: Option<&'static str>, journal: &mut Journal) -> u32 {
        let unnamed = || Labelled { place: format!("{}+{:#x}", file_name(path), address.1), labels: Vec::new() };
        let Labelled { place, labels } = self.0.entry(address).or_insert_with(unnamed);
        labels.iter().find(|(known, _)| *known == prefix).map(|&(_, id)| id).unwrap_or_else(|| {
            let id = journal.add_string(text(prefix, place));
            labels.push((prefix, id));
            id
        })
    }

    /// `places` has the real function first.
    pub fn name(&mut self, address: (u32, u64), places: &[Place], journal: &mut Journal) {
        if let Some(Labelled { place, labels }) = self.0.get_mut(&address) {
            *place = describe(places, place);
            labels.iter().for_each(|&(prefix, id)| journal.writer.define(&Text { id, text: text(prefix, place) }));
        }
    }
}

fn text(prefix: Option<&str>, place: &str) -> String {
    prefix.map_or(place.into(), |prefix| format!("{prefix} in {place}"))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The innermost line, or else the address, so that two places in a function differ.
fn describe(places: &[Place], address: &str) -> String {
    let line =
        |(depth, at): (usize, &Place)| Some((depth + 1, format!("{}:{}", file_name(at.file.as_ref()?), at.line?)));
    let (depth, line) = places.iter().enumerate().rev().find_map(line).unwrap_or((places.len(), address.into()));
    let mut functions = places[..depth].iter().rev().filter_map(|place| place.name.split(MADE_UP_SUFFIX).next());
    match functions.find(|name| !name.is_empty() && !name.starts_with(MADE_UP_PREFIX)) {
        Some(function) => format!("{function} ({line})"),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_that_the_compiler_made_up_are_passed_over() {
        let label = |places: &[(&str, Option<u32>)]| {
            let place = |&(name, line): &(&str, _)| Place { name: name.into(), file: Some("/src/a.c".into()), line };
            describe(&Vec::from_iter(places.iter().map(place)), "a+0x10")
        };
        assert_eq!(
            label(&[("main", Some(3)), ("step", Some(8)), ("__omp_offloading_1_2_step_l8", Some(8))]),
            "step (a.c:8)"
        );
        assert_eq!(label(&[("main.omp_outlined_debug__", Some(9))]), "main (a.c:9)");
        assert_eq!(label(&[(".omp_task_entry.", Some(13)), (".omp_task_privates_map.", None)]), "a.c:13");
        assert_eq!(label(&[("main", None)]), "main (a+0x10)");
    }
}
