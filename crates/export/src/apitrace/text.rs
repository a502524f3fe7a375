//! Calls as `apitrace dump --verbose` prints them: in order of their return.

use std::io::{self, Write};
use std::sync::Mutex;

use gpuscope_analysis::Selection;
use gpuscope_trace::{Blobs, Block, Call, CallFlags, Reader, Value};
use rustc_hash::FxHashMap;

use super::catalog::{Argument, Catalog, Signature, properties};
use super::turns::in_turns;
use super::{CallSet, real};
use crate::WRITE_BYTES;

/// Makes a name from the file safe for a terminal.
pub type Escape = fn(&str) -> String;

pub fn write(
    reader: &Reader,
    selection: &Selection,
    set: &CallSet,
    escape: Escape,
    out: &mut dyn Write,
) -> io::Result<()> {
    let definitions = reader.definitions();
    let catalog = Catalog::new(definitions);
    let named = catalog.enumerations.iter().flat_map(|(&set, names)| names.iter().rev().map(move |name| (set, name)));
    let enumerators = named.map(|(set, &(name, value))| ((set, value), escape(name))).collect();
    let blobs = Mutex::new(Blobs::new(reader));
    let printer = |text| Printer { catalog: &catalog, enumerators: &enumerators, blobs: &blobs, escape, text };
    let mut head = printer(Vec::new());
    let has_threads = |id| definitions.threads.values().any(|thread| thread.process == id);
    for process in definitions.processes.values().filter(|one| selection.includes_process(one) && has_threads(one.id)) {
        for (name, value) in properties(process) {
            write!(head.text, "// {} = ", escape(name))?;
            head.string(value.bytes().map(u32::from));
            head.text.push(b'\n');
        }
    }
    out.write_all(&head.text)?;

    let functions = catalog.functions.iter().map(|(&id, function)| (id, (function, leads(function, escape))));
    let functions = FxHashMap::from_iter(functions);
    let is_wanted =
        |block: &&Block| selection.may_include(block) && set.touches(block.extent.first_call, block.extent.last_call);
    let blocks = Vec::from_iter(reader.blocks_of::<Call>().filter(is_wanted));
    in_turns(&blocks, out, |block, text, give| {
        let (mut printer, mut arguments) = (printer(text), Vec::new());
        let (calls, block) = reader.calls_with_arguments(block);
        for (row, call) in calls.iter().enumerate() {
            let Some((function, leads)) = functions.get(&call.function) else { continue };
            if set.contains(call.id, function.role) && selection.includes_call(call) {
                function.read(&block, row, &mut arguments);
                printer.call(call, leads, &arguments);
                printer.text.extend(function.role.ends_frame.then_some(b'\n'));
            }
            if printer.text.len() >= WRITE_BYTES {
                printer.text = give(printer.text)?;
            }
        }
        Some(printer.text)
    })
}

/// What stands before each argument, and then what follows the last.
fn leads(function: &Signature, escape: Escape) -> Vec<String> {
    let mut leads = vec![format!(" {}(", escape(function.name))];
    for parameter in &function.parameters {
        leads.last_mut().into_iter().for_each(|lead| lead.extend([&escape(parameter.name), " = "]));
        leads.push(", ".into());
    }
    leads.last_mut().into_iter().for_each(|lead| *lead = format!("{})", lead.trim_end_matches(", ")));
    leads
}

struct Printer<'a, 'r> {
    catalog: &'a Catalog<'r>,
    enumerators: &'a FxHashMap<(u32, i64), String>,
    blobs: &'a Mutex<Blobs<'r>>,
    escape: Escape,
    text: Vec<u8>,
}

impl Printer<'_, '_> {
    #[inline]
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) {
        self.put(itoa::Buffer::new().format(number));
    }

    fn name(&mut self, name: &str) {
        self.put(&(self.escape)(name));
    }

    fn call(&mut self, call: &Call, leads: &[String], arguments: &[Argument]) {
        self.number(call.id);
        for (position, lead) in leads.iter().enumerate() {
            self.put(lead);
            if let Some(argument) = arguments.get(position) {
                if position + 1 == leads.len() {
                    self.put(" = ");
                }
                self.element(&argument.value);
            }
        }
        self.put(match [CallFlags::MADE_UP, CallFlags::UNFINISHED].map(|flag| call.flags.contains(flag)) {
            [false, false] => "\n",
            [true, false] => " // fake\n",
            [false, true] => " // incomplete\n",
            [true, true] => " // fake incomplete\n",
        });
        let Some(site) = call.site else { return };
        self.put("Backtrace:\n");
        let (catalog, escape) = (self.catalog, self.escape);
        for (_, frame) in catalog.backtrace(site) {
            self.name(frame.module.unwrap_or("?"));
            let parts = [
                frame.function.map(|name| format!(": {}", escape(name))),
                frame.offset.map(|offset| format!("+{offset:#x}")),
                frame.file.map(|file| format!(": {}", escape(file))),
                frame.file.and(frame.line).map(|line| format!(":{line}")),
            ];
            parts.iter().flatten().for_each(|part| self.put(part));
            self.put("\n");
        }
    }

    /// Most values are floats, which are spared a call.
    #[inline(always)]
    fn element(&mut self, value: &Value) {
        match value {
            Value::Float32(value) => real::float32(&mut self.text, *value),
            other => self.value(other),
        }
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.put("NULL"),
            Value::Bool(value) => self.put(if *value { "true" } else { "false" }),
            Value::Int(value) => self.number(*value),
            Value::Uint(value) => self.number(*value),
            Value::Float32(value) => real::float32(&mut self.text, *value),
            Value::Float64(value) => real::float64(&mut self.text, *value),
            Value::Pointer(address) => _ = write!(self.text, "{address:#x}"),
            Value::Enum(set, value) => match self.enumerators.get(&(*set, *value)) {
                Some(name) => self.text.extend_from_slice(name.as_bytes()),
                None => self.number(*value),
            },
            Value::Bitmask(set, bits) => self.bitmask(*set, *bits),
            Value::Bytes(bytes) => _ = write!(self.text, "blob({})", bytes.len()),
            Value::Blob(id) => match self.blobs.lock().ok().and_then(|mut blobs| blobs.length(*id)) {
                Some(length) => _ = write!(self.text, "blob({length})"),
                None => self.put("blob(?)"),
            },
            Value::Text(text) => self.string(text.iter().copied().map(u32::from)),
            Value::WideText(units) => {
                self.put("L");
                self.string(units.iter().copied());
            }
            Value::Array(elements) if elements.len() == 1 => {
                self.put("&");
                self.value(&elements[0]);
            }
            Value::Array(elements) => {
                self.put("{");
                for (index, element) in elements.iter().enumerate() {
                    if index > 0 {
                        self.put(", ");
                    }
                    self.element(element);
                }
                self.put("}");
            }
            Value::Struct(members) => {
                self.put("{");
                self.members(members, &mut "");
                self.put("}");
            }
            Value::Described(forms) => self.value(&forms[0]),
            Value::Truncated(start) => {
                self.value(start);
                self.put("...");
            }
            Value::Unknown => self.put("?"),
        }
    }

    /// Those of a member without a name stand among its own.
    fn members(&mut self, members: &[(u32, Value)], separator: &mut &str) {
        for (name, value) in members {
            match (self.catalog.string(*name).unwrap_or("?"), value) {
                ("", Value::Struct(inner)) => self.members(inner, separator),
                ("", _) => {}
                (name, _) => {
                    self.put(std::mem::replace(separator, ", "));
                    self.name(name);
                    self.put(" = ");
                    self.value(value);
                }
            }
        }
    }

    /// Each name takes its bits, in the order of the list.
    fn bitmask(&mut self, set: u32, mut bits: u64) {
        let (catalog, mut separator) = (self.catalog, "");
        for &(name, flag) in catalog.enumerations.get(&set).into_iter().flatten() {
            let flag = flag as u64;
            if bits & flag == flag && (flag != 0 || bits == 0) {
                self.put(std::mem::replace(&mut separator, " | "));
                self.name(name);
                bits &= !flag;
            }
            if bits == 0 {
                break;
            }
        }
        if bits != 0 || separator.is_empty() {
            _ = write!(self.text, "{separator}{bits:#x}");
        }
    }

    fn string(&mut self, units: impl Iterator<Item = u32>) {
        self.put("\"");
        for unit in units.take_while(|&unit| unit != 0) {
            match u8::try_from(unit) {
                Ok(byte @ (b'"' | b'\\')) => self.text.extend([b'\\', byte]),
                Ok(byte @ (b' '..=b'~' | b'\t' | b'\n')) => self.text.push(byte),
                Ok(b'\r') => {}
                // Meant as octal, but apitrace prints the middle digit in place of the first.
                _ => {
                    let [middle, last] = [unit >> 3, unit].map(|digit| b'0' + (digit & 7) as u8);
                    self.text.push(b'\\');
                    self.text.extend([middle; 2].into_iter().filter(|&digit| digit != b'0').chain([last]));
                }
            }
        }
        self.put("\"");
    }
}
