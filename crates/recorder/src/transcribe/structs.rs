//! Gives meaning to the raw structs behind a Vulkan call's pointers. The probe sends an item for each pointer that is
//! not null, depth first, and this retraces its walk.

use gpuscope_api::structs::Type;
use gpuscope_api::vulkan::{CHAINED, TYPES};
use gpuscope_ring::Item;
use gpuscope_trace::Value;
use rustc_hash::FxHashMap;

use super::arguments::{integer, scalar};
use super::functions::word_kind;
use crate::journal::Journal;

/// The file takes values nested up to 32 deep, and only chains can nest without end.
const MAX_CHAIN_DEPTH: u32 = 2;
/// The tags of the structs that the loader adds for layers.
const LOADERS_OWN: [u64; 2] = [47, 48];

#[derive(Default)]
pub struct Structs {
    /// The enumerations that values have used, and that the file may lack.
    pub enumerations: Vec<u32>,
    /// The file's ids of the members' names, by the struct's type.
    names: FxHashMap<u16, Vec<u32>>,
}

struct Walk<'a, 'r> {
    structs: &'a mut Structs,
    journal: &'a mut Journal,
    items: &'a mut dyn Iterator<Item = Item<'r>>,
    is_output: bool,
    chains: u32,
}

impl Structs {
    /// What a parameter of this type points to.
    pub fn decode<'r>(
        &mut self,
        (index, is_output): (usize, bool),
        items: &mut dyn Iterator<Item = Item<'r>>,
        address: u64,
        journal: &mut Journal,
    ) -> Value {
        Walk { structs: self, journal, items, is_output, chains: 0 }.follow(TYPES[index], address)
    }
}

fn size(index: u16) -> usize {
    match TYPES[usize::from(index)] {
        Type::Scalar(_, size) => size.into(),
        Type::Chars(size) | Type::Struct(_, size, _) => size.into(),
        Type::Inline(element, count, _) => size(element) * usize::from(count),
        Type::One(_) | Type::Array(_) | Type::Text | Type::Bytes | Type::Chain => 8,
    }
}

fn part(bytes: &[u8], offset: u16, size: usize) -> &[u8] {
    bytes.get(offset.into()..usize::from(offset) + size).unwrap_or_default()
}

impl Walk<'_, '_> {
    /// The value at `offset` in the struct `outer`.
    fn value(&mut self, index: u16, outer: &[u8], offset: u16) -> Value {
        let bytes = part(outer, offset, size(index));
        match TYPES[usize::from(index)] {
            Type::Scalar(kind, _) => {
                self.structs.enumerations.extend(word_kind(kind).1);
                scalar(bytes, kind)
            }
            Type::Chars(_) => Value::Text(bytes.iter().copied().take_while(|&byte| byte != 0).collect()),
            Type::Inline(element, _, used) => {
                let used = used.map_or(usize::MAX, |at| integer(part(outer, at, 4), false) as usize);
                self.array(element, bytes, used)
            }
            Type::Struct(..) => self.members(index, bytes, 0),
            pointer @ Type::Chain => self.follow(pointer, integer(bytes, false)),
            _ if self.is_output => address(integer(bytes, false)),
            pointer => self.follow(pointer, integer(bytes, false)),
        }
    }

    fn array(&mut self, element: u16, bytes: &[u8], most: usize) -> Value {
        Value::Array(bytes.chunks_exact(size(element)).take(most).map(|bytes| self.value(element, bytes, 0)).collect())
    }

    /// Less the first `skipped`, and less a `pNext` that leads nowhere.
    fn members(&mut self, index: u16, bytes: &[u8], skipped: usize) -> Value {
        let Type::Struct(_, _, members) = TYPES[usize::from(index)] else { return Value::Unknown };
        let mut values = Vec::with_capacity(members.len());
        for (position, &(name, offset, member)) in members.iter().enumerate().skip(skipped) {
            let value = self.value(member, bytes, offset);
            if value != Value::Null || name != "pNext" {
                values.push((position as u32, value));
            }
        }
        let intern = || members.iter().map(|(name, ..)| self.journal.intern(name)).collect();
        let names = self.structs.names.entry(index).or_insert_with(intern);
        values.iter_mut().for_each(|(name, _)| *name = names[*name as usize]);
        Value::Struct(values)
    }

    fn follow(&mut self, pointer: Type, at: u64) -> Value {
        if let Type::Chain = pointer {
            return self.chain(at);
        }
        let Some(item) = (at != 0).then(|| self.items.next()).flatten() else { return address(at) };
        match (pointer, item.bytes()) {
            (Type::Text, bytes) => Value::Text(bytes.into_owned()),
            (_, bytes) if bytes.is_empty() => address(at),
            (Type::One(element), bytes) => self.value(element, &bytes, 0),
            (Type::Array(element), bytes) => self.array(element, &bytes, usize::MAX),
            (_, bytes) => Value::Bytes(bytes.into_owned()),
        }
    }

    /// One struct with a member for each in the chain, named by its type.
    fn chain(&mut self, first: u64) -> Value {
        let (mut nodes, mut next) = (Vec::new(), first);
        self.chains += 1;
        while next != 0
            && self.chains <= MAX_CHAIN_DEPTH
            && let Some(bytes) = self.items.next().map(|item| item.bytes()).filter(|bytes| !bytes.is_empty())
        {
            let tag = integer(part(&bytes, 0, 4), false);
            let known = CHAINED.binary_search_by_key(&tag, |&(tag, _)| tag.into()).map(|found| CHAINED[found].1);
            match known.map(|index| (index, TYPES[usize::from(index)])) {
                Ok((index, Type::Struct(name, ..))) => {
                    nodes.push((self.journal.intern(name), self.members(index, &bytes, 1)));
                }
                _ if LOADERS_OWN.contains(&tag) => {}
                _ => nodes.push((self.journal.intern(&format!("sType {tag}")), address(next))),
            }
            next = integer(part(&bytes, 8, 8), false);
        }
        self.chains -= 1;
        if nodes.is_empty() { address(next) } else { Value::Struct(nodes) }
    }
}

fn address(at: u64) -> Value {
    if at == 0 { Value::Null } else { Value::Pointer(at) }
}
