//! Recordings that no program made, written a call to a line:
//!
//! `@1 made-up glName 7 GL_NAME [1,2] &[3] "text" f32:[0.5] zeros:64 = result`
//!
//! The thread and the flag may be left out. `[..]` is an array, `&` marks an output, and a type before a colon makes a blob.

use std::collections::HashMap;
use std::fs::File;
use std::sync::LazyLock;

use gpuscope_api::{Kind, gl};
use gpuscope_trace::{Blob, Call, CallFlags, Class, Function, Process, Recording, Thread, Value, ValueWriter, Writer};

use crate::support::Sandbox;

/// Threads from this one on are of a second process.
pub const OTHER_PROCESS: u32 = 8;
const MEMCPY: usize = gl::COUNT;

pub fn tokens(line: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let ends = |c| {
        is_quoted ^= c == '"';
        c == ' ' && !is_quoted
    };
    line.split(ends).filter(|token| !token.is_empty()).collect()
}

pub fn lines(script: &str) -> impl Iterator<Item = &str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty())
}

pub fn integer(token: &str) -> Option<i64> {
    static NAMES: LazyLock<HashMap<&str, i64>> =
        LazyLock::new(|| (0..).map_while(gl::enumeration).flat_map(|set| set.values).copied().collect());
    let one = |part: &str| match part.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => part.parse().ok().or_else(|| NAMES.get(part).copied()),
    };
    token.split('|').try_fold(0, |bits, part| Some(bits | one(part)?))
}

fn real(token: &str) -> f64 {
    token.parse().ok().or(integer(token).map(|number| number as f64)).unwrap_or_else(|| panic!("{token} is no number"))
}

fn value(token: &str, blob: &mut impl FnMut(Vec<u8>) -> Value) -> Value {
    let items =
        |list: &str| Vec::from_iter(list.trim_matches(['[', ']']).split(',').filter(|it| !it.is_empty()).map(real));
    match (token.as_bytes()[0], token.split_once(':')) {
        (b'"', _) => Value::Text(token.trim_matches('"').replace("\\n", "\n").into()),
        (b'[', _) => {
            let (inner, separator) = (&token[1..token.len() - 1], if token.contains(['"', ':']) { '+' } else { ',' });
            let items = if inner.starts_with('"') { vec![inner] } else { inner.split(separator).collect() };
            Value::Array(items.into_iter().filter(|item| !item.is_empty()).map(|item| value(item, blob)).collect())
        }
        (_, Some(("zeros", count))) => blob(vec![0; count.parse().unwrap()]),
        (_, Some(("lost", id))) => Value::Blob(id.parse().unwrap()),
        (_, Some(("u8", list))) => blob(items(list).into_iter().map(|item| item as u8).collect()),
        (_, Some(("u16", list))) => {
            blob(items(list).into_iter().flat_map(|item| (item as u16).to_le_bytes()).collect())
        }
        (_, Some((_, list))) => blob(items(list).into_iter().flat_map(|item| (item as f32).to_le_bytes()).collect()),
        _ => integer(token).map_or_else(|| Value::Float64(real(token)), Value::Int),
    }
}

/// Calls are numbered from 0.
pub fn write(sandbox: &Sandbox, file: &str, script: &str) {
    let mut writer = Writer::new(File::create(sandbox.path(file)).unwrap()).unwrap();
    writer.define(&Recording::default());
    let mut blobs = 0;
    for (id, line) in (0..).zip(lines(script)) {
        let mut tokens = tokens(line).into_iter().filter(|&token| token != "=").peekable();
        let thread = tokens.next_if(|token| token.starts_with('@')).map_or(0, |token| token[1..].parse().unwrap());
        let flags = tokens.next_if_eq(&"made-up").map_or(CallFlags::default(), |_| CallFlags::MADE_UP);
        let mut process =
            Process { id: thread / OTHER_PROCESS, pid: Some(100 + thread / OTHER_PROCESS), ..Process::default() };
        process.set_property(Process::REPLAYABLE, "gl");
        writer.define(&process);
        writer.define(&Thread { id: thread, process: process.id, ..Thread::default() });

        let name = tokens.next().unwrap();
        let index = gl::index_of(name.bytes()).unwrap_or(MEMCPY + usize::from(name != "memcpy"));
        let parameters = gl::function(index).map(|function| function.parameters);
        let class = if name.contains("SwapBuffers") { Class::PRESENT } else { Class::OTHER };
        let (function, parameter_count) = (index as u32, parameters.map_or(3, <[_]>::len) as u32);
        writer.define(&Function {
            id: function,
            api: "gl".into(),
            name: name.into(),
            class,
            parameter_count,
            ..Function::default()
        });

        let (mut words, mut values) = (Vec::new(), ValueWriter::default());
        for (position, token) in tokens.enumerate() {
            let mut blob = |data: Vec<u8>| {
                blobs += 1;
                writer.push(&Blob { id: blobs, total_bytes: data.len() as u64, offset: 0, data });
                Value::Blob(blobs)
            };
            let kind = parameters.and_then(|parameters| parameters.get(position)).map(|parameter| parameter.kind);
            words.push(match (value(token.trim_start_matches('&'), &mut blob), kind) {
                (Value::Int(_) | Value::Float64(_), Some(Kind::Float32)) => (real(token) as f32).to_bits().into(),
                (Value::Int(_) | Value::Float64(_), Some(Kind::Float64)) => real(token).to_bits(),
                (Value::Int(number), _) => number as u64,
                (data, _) => {
                    values.argument(position as u32, token.starts_with('&')).value(&data);
                    0
                }
            });
        }
        writer.push_call(&Call { id, thread, function, flags, ..Call::default() }, &words, &values);
    }
    writer.finish().unwrap();
}
