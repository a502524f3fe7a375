//! Finds the data that calls point to, by its id. Only the blocks that were wanted lately stay in memory.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::codec::table::{decode_rows, table};
use crate::job::Shifted;
use crate::{Blob, Block, Reader};

const KEPT_DATA_BYTES: usize = 32 << 20;
const KEPT_HEADS: usize = 1 << 18;

table! {
    /// A row of `blobs` without its data.
    Head = 73, "blobs" {
        1 Delta id: u64,
        2 Plain total_bytes: u64,
    }
}

pub struct Blobs<'a> {
    reader: &'a Reader,
    /// In order of their lowest id.
    shelves: Vec<Shelf<'a>>,
    heads: Recent<Head>,
    parts: Recent<Piece>,
}

struct Shelf<'a> {
    block: &'a Block,
    ids: RangeInclusive<u64>,
    /// The highest id here or on an earlier shelf.
    reach: u64,
}

struct Piece {
    id: u64,
    total_bytes: u64,
    offset: u64,
    data: Arc<[u8]>,
}

impl<'a> Blobs<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        let shelf = |block| {
            let heads = heads(reader, block);
            Some(Shelf { block, ids: heads.first()?.id..=heads.last()?.id, reach: 0 })
        };
        let mut shelves: Vec<_> = reader.blocks_of::<Blob>().filter_map(shelf).collect();
        shelves.sort_by_key(|shelf| *shelf.ids.start());
        shelves.iter_mut().fold(0, |reach, shelf| {
            shelf.reach = reach.max(*shelf.ids.end());
            shelf.reach
        });
        Self { reader, shelves, heads: Recent::new(KEPT_HEADS), parts: Recent::new(KEPT_DATA_BYTES) }
    }

    /// What the blob says of itself. Its data is not read.
    pub fn length(&mut self, id: u64) -> Option<u64> {
        places(&self.shelves, id).find_map(|place| {
            let heads = self.heads.get(place, || heads(self.reader, self.shelves[place].block), |_| 1);
            Some(heads[heads.binary_search_by_key(&id, |head| head.id).ok()?].total_bytes)
        })
    }

    /// `None` unless all of it is there.
    pub fn get(&mut self, id: u64) -> Option<Arc<[u8]>> {
        let (mut found, mut total) = (Vec::new(), None);
        for place in places(&self.shelves, id) {
            let load = || pieces(self.reader, self.shelves[place].block);
            let pieces = self.parts.get(place, load, |piece| size_of::<Piece>() + piece.data.len());
            let from = pieces.partition_point(|piece| piece.id < id);
            for piece in pieces[from..].iter().take_while(|piece| piece.id == id) {
                if piece.data.len() as u64 == piece.total_bytes {
                    return Some(piece.data.clone());
                }
                total = Some(piece.total_bytes);
                found.push((piece.offset, piece.data.clone()));
            }
        }
        found.sort_by_key(|&(offset, _)| offset);
        let length =
            found.iter().try_fold(0, |end, (offset, data)| (*offset == end).then(|| end + data.len() as u64))?;
        (Some(length) == total).then(|| Vec::from_iter(found.iter().map(|(_, data)| &**data)).concat().into())
    }
}

fn places<'s>(shelves: &'s [Shelf], id: u64) -> impl Iterator<Item = usize> + 's {
    let from = shelves.partition_point(|shelf| shelf.reach < id);
    let until = shelves.partition_point(|shelf| *shelf.ids.start() <= id);
    (from..until).filter(move |&place| shelves[place].ids.contains(&id))
}

/// In order of id.
fn heads(reader: &Reader, block: &Block) -> Vec<Head> {
    let mut heads = reader.decode(block, |payload| decode_rows::<Head>(payload, block.rows)).unwrap_or_default();
    if let Some(shift) = &reader.parts[block.part].shift {
        for head in &mut heads {
            let mut blob = Blob { id: head.id, ..Blob::default() };
            blob.shift(shift);
            head.id = blob.id;
        }
    }
    heads.sort_by_key(|head| head.id);
    heads
}

/// In order of id.
fn pieces(reader: &Reader, block: &Block) -> Vec<Piece> {
    let piece = |Blob { id, total_bytes, offset, data }| Piece { id, total_bytes, offset, data: data.into() };
    let mut pieces: Vec<_> = reader.rows(block).into_iter().map(piece).collect();
    pieces.sort_by_key(|piece| piece.id);
    pieces
}

/// The rows of some shelves, with their weight. The latest wanted is last.
struct Recent<T> {
    kept: VecDeque<(usize, Vec<T>, usize)>,
    weight: usize,
    limit: usize,
}

impl<T> Recent<T> {
    fn new(limit: usize) -> Self {
        Self { kept: VecDeque::new(), weight: 0, limit }
    }

    fn get(&mut self, place: usize, load: impl FnOnce() -> Vec<T>, weigh: impl Fn(&T) -> usize) -> &[T] {
        let known = self.kept.iter().rposition(|kept| kept.0 == place).and_then(|at| self.kept.remove(at));
        let wanted = known.unwrap_or_else(|| {
            let rows = load();
            let weight = rows.iter().map(weigh).sum();
            self.weight += weight;
            (place, rows, weight)
        });
        while self.weight > self.limit
            && let Some((.., weight)) = self.kept.pop_front()
        {
            self.weight -= weight;
        }
        self.kept.push_back(wanted);
        &self.kept[self.kept.len() - 1].1
    }
}
