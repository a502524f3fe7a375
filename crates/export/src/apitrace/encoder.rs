//! Writes apitrace's events, in chunks of Snappy.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::io::{self, Write};

use gpuscope_formats::apitrace::wire::{self, CHUNK_BYTES, detail, event, frame, tag};
use gpuscope_trace::{Blobs, Call, CallFlags, Value};
use rustc_hash::FxHashMap;

use super::catalog::{Argument, Catalog, Signature};

/// The trace's ids for one kind of thing. They index arrays in apitrace, so they count from 0.
struct Ids<K>(FxHashMap<K, u64>);

impl<K: Hash + Eq> Ids<K> {
    fn new() -> Self {
        Self(FxHashMap::default())
    }

    /// Whether this is its first use, after which its description must follow.
    #[inline]
    fn put(&mut self, key: K, out: &mut Bytes) -> bool {
        let next = self.0.len() as u64;
        let id = *self.0.entry(key).or_insert(next);
        out.uint(id);
        id == next
    }
}

struct Bytes(Vec<u8>);

impl Bytes {
    #[inline]
    fn uint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    #[inline]
    fn tagged(&mut self, tag: u8, value: u64) {
        self.0.push(tag);
        self.uint(value);
    }

    #[inline]
    fn signed(&mut self, value: i64) {
        self.tagged(if value < 0 { tag::NEGATIVE } else { tag::UINT }, value.unsigned_abs());
    }

    fn string(&mut self, text: impl AsRef<[u8]>) {
        self.uint(text.as_ref().len() as u64);
        self.0.extend_from_slice(text.as_ref());
    }

    fn tagged_string(&mut self, tag: u8, text: impl AsRef<[u8]>) {
        self.0.push(tag);
        self.string(text);
    }
}

pub struct Encoder<'a> {
    /// They are written as NULL.
    pub missing_blobs: u64,
    catalog: &'a Catalog<'a>,
    blobs: Blobs<'a>,
    out: &'a mut dyn Write,
    bytes: Bytes,
    packed: Vec<u8>,
    functions: Ids<u32>,
    enumerations: Ids<u32>,
    bitmasks: Ids<u32>,
    structs: Ids<Vec<u32>>,
    frames: Ids<u32>,
}

impl<'a> Encoder<'a> {
    pub fn new(catalog: &'a Catalog<'a>, blobs: Blobs<'a>, out: &'a mut dyn Write) -> Self {
        Self {
            missing_blobs: 0,
            catalog,
            blobs,
            out,
            bytes: Bytes(Vec::new()),
            packed: vec![0; snap::raw::max_compress_len(CHUNK_BYTES)],
            functions: Ids::new(),
            enumerations: Ids::new(),
            bitmasks: Ids::new(),
            structs: Ids::new(),
            frames: Ids::new(),
        }
    }

    /// `rules` is the version to replay it as.
    pub fn header(&mut self, rules: u64, properties: &BTreeMap<&str, &str>) -> io::Result<()> {
        [wire::VERSION, rules].into_iter().for_each(|version| self.bytes.uint(version));
        for (name, value) in properties.iter().filter(|(name, _)| !name.is_empty()) {
            [name, value].into_iter().for_each(|text| self.bytes.string(text));
        }
        self.bytes.string("");
        self.out.write_all(wire::SNAPPY_MAGIC)
    }

    pub fn enter(&mut self, call: &Call, thread: u64, function: &Signature, arguments: &[Argument]) {
        self.bytes.tagged(event::ENTER, thread);
        if self.functions.put(call.function, &mut self.bytes) {
            self.bytes.string(function.name);
            self.bytes.uint(function.parameters.len() as u64);
            function.parameters.iter().for_each(|parameter| self.bytes.string(parameter.name));
        }
        call.site.into_iter().for_each(|site| self.backtrace(site));
        if call.flags.contains(CallFlags::MADE_UP) {
            self.bytes.tagged(detail::FLAGS, detail::FAKE);
        }
        self.arguments(&arguments[..function.parameters.len()], false);
        self.bytes.0.push(detail::END);
    }

    pub fn leave(&mut self, number: u64, function: &Signature, arguments: &[Argument]) {
        let (arguments, result) = arguments.split_at(function.parameters.len());
        self.bytes.tagged(event::LEAVE, number);
        self.arguments(arguments, true);
        for result in result.iter().filter(|result| !matches!(result.value, Value::Unknown)) {
            self.bytes.0.push(detail::RESULT);
            self.value(&result.value);
        }
        self.bytes.0.push(detail::END);
    }

    /// Sends out whole chunks, or everything.
    #[inline]
    pub fn flush(&mut self, is_last: bool) -> io::Result<()> {
        let ready = if is_last { self.bytes.0.len() } else { self.bytes.0.len() / CHUNK_BYTES * CHUNK_BYTES };
        if ready == 0 {
            return Ok(());
        }
        for chunk in self.bytes.0[..ready].chunks(CHUNK_BYTES) {
            let length = snap::raw::Encoder::new().compress(chunk, &mut self.packed)?;
            self.out.write_all(&(length as u32).to_le_bytes())?;
            self.out.write_all(&self.packed[..length])?;
        }
        self.bytes.0.drain(..ready);
        Ok(())
    }

    fn arguments(&mut self, arguments: &[Argument], is_output: bool) {
        for (argument, position) in arguments.iter().zip(0..) {
            if argument.is_output == is_output && !matches!(argument.value, Value::Unknown) {
                self.bytes.tagged(detail::ARGUMENT, position);
                self.value(&argument.value);
            }
        }
    }

    fn backtrace(&mut self, site: u32) {
        let frames = Vec::from_iter(self.catalog.backtrace(site));
        self.bytes.tagged(detail::BACKTRACE, frames.len() as u64);
        for (id, one) in frames {
            if self.frames.put(id, &mut self.bytes) {
                for (tag, text) in
                    [(frame::MODULE, one.module), (frame::FUNCTION, one.function), (frame::FILE, one.file)]
                {
                    text.into_iter().for_each(|text| self.bytes.tagged_string(tag, text));
                }
                for (tag, number) in [(frame::LINE, one.line.map(u64::from)), (frame::OFFSET, one.offset)] {
                    number.into_iter().for_each(|number| self.bytes.tagged(tag, number));
                }
                self.bytes.0.push(frame::END);
            }
        }
    }

    fn value(&mut self, value: &Value) {
        let (catalog, out) = (self.catalog, &mut self.bytes);
        let names = |set| catalog.enumerations.get(set).map_or(&[][..], |names| names);
        match value {
            Value::Null | Value::Unknown => out.0.push(tag::NULL),
            Value::Bool(value) => out.0.push(if *value { tag::TRUE } else { tag::FALSE }),
            Value::Int(value) => out.signed(*value),
            Value::Uint(value) => out.tagged(tag::UINT, *value),
            Value::Float32(value) => out.0.extend([tag::FLOAT32].into_iter().chain(value.to_le_bytes())),
            Value::Float64(value) => out.0.extend([tag::FLOAT64].into_iter().chain(value.to_le_bytes())),
            Value::Pointer(address) => out.tagged(tag::POINTER, *address),
            Value::Enum(set, value) => {
                out.0.push(tag::ENUM);
                if self.enumerations.put(*set, out) {
                    out.uint(names(set).len() as u64);
                    for &(name, value) in names(set) {
                        out.string(name);
                        out.signed(value);
                    }
                }
                out.signed(*value);
            }
            Value::Bitmask(set, bits) => {
                out.0.push(tag::BITMASK);
                if self.bitmasks.put(*set, out) {
                    // apitrace warns of a zero that is not first, and never prints it.
                    let flags = || names(set).iter().enumerate().filter(|(at, flag)| *at == 0 || flag.1 != 0);
                    out.uint(flags().count() as u64);
                    for (_, &(name, flag)) in flags() {
                        out.string(name);
                        out.uint(flag as u64);
                    }
                }
                out.uint(*bits);
            }
            Value::Bytes(bytes) => out.tagged_string(tag::BLOB, bytes),
            Value::Blob(id) => match self.blobs.get(*id) {
                Some(bytes) => out.tagged_string(tag::BLOB, bytes),
                None => {
                    self.missing_blobs += 1;
                    out.0.push(tag::NULL);
                }
            },
            Value::Text(text) => out.tagged_string(tag::STRING, text),
            Value::WideText(units) => {
                out.tagged(tag::WIDE_STRING, units.len() as u64);
                units.iter().for_each(|&unit| out.uint(unit.into()));
            }
            Value::Array(elements) => {
                out.tagged(tag::ARRAY, elements.len() as u64);
                elements.iter().for_each(|element| self.value(element));
            }
            Value::Struct(members) => {
                out.0.push(tag::STRUCT);
                if self.structs.put(members.iter().map(|(name, _)| *name).collect(), out) {
                    // A recording does not name a struct's type.
                    out.string("struct");
                    out.uint(members.len() as u64);
                    members.iter().for_each(|(name, _)| out.string(catalog.string(*name).unwrap_or("?")));
                }
                members.iter().for_each(|(_, value)| self.value(value));
            }
            Value::Described(forms) => {
                out.0.push(tag::DESCRIBED);
                forms.iter().for_each(|form| self.value(form));
            }
            Value::Truncated(start) => self.value(start),
        }
    }
}
