//! The text of the source files that profiles name. Each rank of a job has a copy of its own, and those count as one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gpuscope_trace::{Blob, Reader};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

/// A larger file is shown without its text.
const LARGEST_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct File {
    pub name: String,
    /// The kernels of one program share it.
    #[serde(serialize_with = "plain")]
    pub text: Option<Arc<str>>,
}

fn plain<S: Serializer>(text: &Option<Arc<str>>, out: S) -> Result<S::Ok, S::Error> {
    text.as_deref().serialize(out)
}

pub struct Sources {
    /// From each id to the lowest that has the same name and text.
    firsts: FxHashMap<u32, u32>,
    /// By those, with where each line begins.
    files: FxHashMap<u32, (File, Vec<usize>)>,
}

impl Sources {
    pub fn read(reader: &Reader, ids: BTreeSet<u32>) -> Self {
        let defined = &reader.definitions().sources;
        let texts = texts(reader, ids.iter().filter_map(|id| defined.get(id)?.blob).collect());
        let (mut known, mut firsts) = (FxHashMap::default(), FxHashMap::default());
        for id in ids {
            let source = defined.get(&id);
            let name = source.map_or_else(|| format!("(source {id})"), |source| source.name.clone());
            let text = source.and_then(|source| texts.get(&source.blob?)).cloned();
            firsts.insert(id, *known.entry(File { name, text }).or_insert(id));
        }
        let indexed = |(file, id): (File, u32)| {
            let breaks = file.text.iter().flat_map(|text| text.match_indices('\n')).map(|(at, _)| at + 1);
            let starts = [0].into_iter().chain(breaks).collect();
            (id, (file, starts))
        };
        Self { firsts, files: known.into_iter().map(indexed).collect() }
    }

    /// The other methods take what this gives.
    pub fn first_like(&self, id: u32) -> u32 {
        self.firsts[&id]
    }

    pub fn file(&self, id: u32) -> File {
        self.files[&id].0.clone()
    }

    pub fn name(&self, id: u32) -> String {
        self.files[&id].0.name.clone()
    }

    pub fn line(&self, id: u32, line: u32) -> Option<&str> {
        let (file, starts) = &self.files[&id];
        file.text.as_ref()?[*starts.get((line as usize).checked_sub(1)?)?..].lines().next()
    }
}

/// Of the blobs that are whole. Reading stops at the last of them.
fn texts(reader: &Reader, mut wanted: BTreeSet<u64>) -> FxHashMap<u64, Arc<str>> {
    let (mut begun, mut distinct) = (FxHashMap::<u64, Parts>::default(), BTreeSet::<Arc<str>>::new());
    let mut texts = FxHashMap::default();
    for block in reader.blocks_of::<Blob>() {
        if wanted.is_empty() {
            break;
        }
        for Blob { id, total_bytes, offset, data } in reader.rows(block) {
            if !wanted.contains(&id) || total_bytes > LARGEST_BYTES {
                continue;
            }
            let parts = begun.entry(id).or_default();
            parts.bytes += data.len() as u64;
            parts.by_offset.insert(offset, data);
            if parts.bytes >= total_bytes {
                wanted.remove(&id);
                let Some(text) = begun.remove(&id).and_then(|parts| parts.joined(total_bytes)) else { continue };
                distinct.insert(text.clone());
                texts.extend(distinct.get(&text).map(|shared| (id, shared.clone())));
            }
        }
    }
    texts
}

#[derive(Default)]
struct Parts {
    bytes: u64,
    by_offset: BTreeMap<u64, Vec<u8>>,
}

impl Parts {
    fn joined(self, total_bytes: u64) -> Option<Arc<str>> {
        let mut whole = Vec::new();
        for (offset, data) in self.by_offset {
            (offset == whole.len() as u64).then(|| whole.extend(data))?;
        }
        (whole.len() as u64 == total_bytes).then(|| String::from_utf8_lossy(&whole).into())
    }
}
