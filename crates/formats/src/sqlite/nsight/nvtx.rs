//! NVTX's ranges and marks, with the attributes that `record` gives them.

use gpuscope_trace::{Attributes, Mark, Range, Value, ValueWriter};
use rustc_hash::FxHashMap;

use super::{Cell, Database, Export, Strings, split};
use crate::Result;
use crate::rows::ROW_BYTES;

/// As in the export's table `ENUM_NSYS_EVENT_TYPE`. The other types name threads and resources.
const MARKS: [i64; 2] = [34, 65];
const RANGES: [i64; 4] = [59, 60, 70, 71];
const CATEGORIES: [i64; 2] = [33, 64];
const DOMAIN_CREATED: i64 = 75;

#[rustfmt::skip]
const COLUMNS: [&str; 15] = [
    "eventType", "start", "end", "globalTid", "domainId", "text", "textId", "color", "category",
    "uint64Value", "uint32Value", "int64Value", "int32Value", "doubleValue", "floatValue",
];

impl Export<'_, '_> {
    pub(super) fn nvtx(&mut self, database: &mut Database, strings: &Strings) -> Result<()> {
        // Rows of `strings`, by the pid and the domain's id, and then by the category's number.
        let mut names = FxHashMap::default();
        database.scan("NVTX_EVENTS", COLUMNS, |cells| {
            let [kind, start, end, thread, domain, text, registered, color, category, values @ ..] = cells;
            let (kind, text) = (kind.integer().unwrap_or(RANGES[0]), text.text().or_else(|| strings.get(registered)));
            let domain = (split(thread)[0], domain.integer::<i64>().unwrap_or(0));
            let [color, category] = [color, category].map(|it| it.integer::<i64>().map_or(0, |number| number as u32));
            if kind == DOMAIN_CREATED || CATEGORIES.contains(&kind) {
                let category = (kind != DOMAIN_CREATED).then_some(category);
                names.insert((domain, category), self.rows.known.intern(text.unwrap_or_default()));
                self.rows.known.bytes += ROW_BYTES;
            } else if MARKS.contains(&kind) || RANGES.contains(&kind) {
                let (start, end) = (self.facts.time(start), self.facts.time(end));
                let Some((start, duration)) = self.rows.span(start, end.or(start)) else { return Ok(()) };
                let (name, details) = label(text.unwrap_or(b"(unnamed)"));
                let named = |number: u32| (number != 0).then_some(Value::Uint(number.into()));
                let category_name = names.get(&(domain, Some(category))).map(|&name| self.rows.known.text(name));
                let attributes = self.attributes([
                    ("payload", payload(values)),
                    ("color", named(color)),
                    ("category", named(category)),
                    ("category_name", category_name.map(|name| Value::Text(name.into()))),
                    ("details", details.map(|details| Value::Text(details.into()))),
                ]);
                let (name, domain) = (self.rows.known.intern(name), names.get(&(domain, None)).copied());
                let (thread, start) = (Some(self.thread(thread).1), Some(start));
                if MARKS.contains(&kind) {
                    self.rows.push(&Mark { thread, name, domain, time: start, call: None, attributes });
                } else {
                    let duration = end.map(|_| duration);
                    self.rows.push(&Range { thread, name, domain, start, duration, attributes, ..Range::default() });
                }
            }
            self.rows.check()
        })
    }

    fn attributes(&mut self, all: [(&str, Option<Value>); 5]) -> Option<Attributes> {
        let mut list = ValueWriter::default();
        for (name, value) in all.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            list.key(self.rows.known.intern(name.as_bytes())).value(&value);
        }
        list.attributes()
    }
}

/// SQLite has no unsigned integers, so a large one is negative there.
fn payload([uint64, uint32, int64, int32, double, float]: [Cell; 6]) -> Option<Value> {
    let unsigned = uint64.integer::<i64>().map(|bits| bits as u64);
    let unsigned = unsigned.or(uint32.integer::<i64>().map(|bits| (bits as u32).into())).map(Value::Uint);
    let signed = int64.integer().or(int32.integer()).map(Value::Int);
    unsigned.or(signed).or(double.real().or(float.real()).map(Value::Float64))
}

/// The name and the rest. PyTorch numbers each range in its text, which would give every instance a name of its own.
fn label(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    let starts = [&b", seq = "[..], b", op_id = "].map(|start| memchr::memmem::find(text, start));
    starts.into_iter().flatten().min().map_or((text, None), |end| (&text[..end], Some(&text[end + 2..])))
}
