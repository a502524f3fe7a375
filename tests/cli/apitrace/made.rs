//! Builds traces byte by byte, from the format's description.

pub fn uint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    [bytes, vec![value as u8]].concat()
}

pub fn string(text: impl AsRef<[u8]>) -> Vec<u8> {
    [&uint(text.as_ref().len() as u64), text.as_ref()].concat()
}

pub fn tagged(tag: u8, parts: &[Vec<u8>]) -> Vec<u8> {
    [vec![tag], parts.concat()].concat()
}

pub fn integer(value: i64) -> Vec<u8> {
    tagged(if value < 0 { 3 } else { 4 }, &[uint(value.unsigned_abs())])
}

pub fn float(value: f32) -> Vec<u8> {
    tagged(5, &[value.to_le_bytes().into()])
}

pub fn double(value: f64) -> Vec<u8> {
    tagged(6, &[value.to_le_bytes().into()])
}

pub fn blob(bytes: &[u8]) -> Vec<u8> {
    tagged(8, &[string(bytes)])
}

pub fn array(elements: &[Vec<u8>]) -> Vec<u8> {
    tagged(11, &[uint(elements.len() as u64), elements.concat()])
}

pub fn argument(position: u64, value: Vec<u8>) -> Vec<u8> {
    tagged(1, &[uint(position), value])
}

pub fn snappy(events: &[u8], chunk_bytes: usize) -> Vec<u8> {
    let chunks = events.chunks(chunk_bytes).map(|chunk| snap::raw::Encoder::new().compress_vec(chunk).unwrap());
    b"at"
        .iter()
        .copied()
        .chain(chunks.flat_map(|chunk| [(chunk.len() as u32).to_le_bytes().into(), chunk].concat()))
        .collect()
}

pub struct Trace {
    pub events: Vec<u8>,
    version: u64,
    functions: Vec<String>,
    calls: u64,
}

impl Trace {
    pub fn new(version: u64) -> Self {
        let properties = ["process.name", "/bin/game", "a", "\"b\"", ""].map(string).concat();
        let events = if version < 6 { uint(version) } else { [uint(version), uint(5), properties].concat() };
        Self { events, version, functions: Vec::new(), calls: 0 }
    }

    /// `signature` is the function's name and those of its parameters, apart by blanks. Returns the call's number.
    pub fn enter(&mut self, thread: u64, signature: &str, details: &[Vec<u8>]) -> u64 {
        self.events.extend(if self.version < 4 { vec![0] } else { tagged(0, &[uint(thread)]) });
        let known = self.functions.iter().position(|known| known == signature);
        self.events.extend(uint(known.unwrap_or(self.functions.len()) as u64));
        if known.is_none() {
            let names = Vec::from_iter(signature.split(' ').map(string));
            self.events.extend([names[0].clone(), uint(names.len() as u64 - 1), names[1..].concat()].concat());
            self.functions.push(signature.into());
        }
        self.events.extend([details.concat(), vec![0]].concat());
        self.calls += 1;
        self.calls - 1
    }

    pub fn leave(&mut self, call: u64, details: &[Vec<u8>]) {
        self.events.extend(tagged(1, &[uint(call), details.concat(), vec![0]]));
    }

    pub fn call(&mut self, signature: &str, arguments: &[Vec<u8>]) -> &mut Self {
        let details = Vec::from_iter(arguments.iter().zip(0..).map(|(value, at)| argument(at, value.clone())));
        let call = self.enter(0, signature, &details);
        self.leave(call, &[]);
        self
    }

    pub fn packed(&self) -> Vec<u8> {
        snappy(&self.events, 1 << 20)
    }
}

/// Every kind of value and detail that the version has, and calls that overlap or never return.
pub fn varied(version: u64) -> Trace {
    let mut trace = Trace::new(version);
    let enumerator = |is_first: bool, name: &str, value: i64| match (version, is_first) {
        (..3, _) => tagged(9, &[uint(value.unsigned_abs()), string(name), integer(value)]),
        (_, true) => tagged(
            9,
            &[uint(7), uint(2), string("GL_LINEAR"), integer(0x2601), string("LOW"), integer(-2), integer(value)],
        ),
        (_, false) => tagged(9, &[uint(7), integer(value)]),
    };
    let flags =
        [("NONE", 0), ("BOTH", 3), ("ONE", 1), ("FOUR", 4)].map(|(name, bits)| [string(name), uint(bits)].concat());
    trace.call("glClear mask", &[tagged(10, &[uint(1), uint(4), flags.concat(), uint(7)])]);
    for bits in [0, 1, 0x15, 0x20] {
        trace.call("glClear mask", &[tagged(10, &[uint(1), uint(bits)])]);
    }
    for value in
        [enumerator(true, "GL_LINEAR", 0x2601), float(0.5), integer(-3), double(0.1), enumerator(false, "LOW", -2)]
    {
        trace.call("glTexParameterf target pname param", &[integer(1), integer(2), value]);
    }
    let inner = tagged(12, &[uint(1), string("Inner"), uint(1), string("y"), vec![2]]);
    let others = [
        integer(i64::MIN),
        tagged(4, &[uint(u64::MAX)]),
        vec![0],
        vec![1],
        tagged(13, &[uint(0)]),
        tagged(13, &[uint(0xdead_beef_0000)]),
        tagged(7, &[string(b"\"a\\b\"\r\n\t\x01\x1b[2J\xc3\xa9\0hidden")]),
        blob(b""),
        blob(&[7; 300]),
        array(&[]),
        array(&[array(&[integer(1)]), blob(b"ab"), float(-0.0)]),
        tagged(12, &[uint(0), string("Outer"), uint(2), string("x"), string(""), integer(1), inner]),
        tagged(14, &[tagged(7, &[string("for people")]), blob(b"for machines")]),
        tagged(15, &[uint(3), uint(0x41), uint(0x20ac), uint(0x0a)]),
    ];
    others.into_iter().for_each(|value| _ = trace.call("glAnything value", &[value]));
    trace.call("glXSwapBuffers dpy drawable", &[vec![0], integer(9)]);

    let whole = [
        uint(0),
        tagged(1, &[string("/bin/game")]),
        tagged(2, &[string("draw")]),
        tagged(3, &[string("a.c")]),
        vec![4, 12, 5, 0x1f, 0],
    ];
    let backtrace = tagged(4, &[uint(3), whole.concat(), vec![1, 0], vec![2, 5, 0x1f, 0]]);
    let extras = [backtrace, vec![5, 3]];
    let waiting = trace.enter(
        2,
        "glGetIntegerv pname params",
        &[&[argument(0, integer(5))], &extras[..version.saturating_sub(4) as usize]].concat(),
    );
    trace.enter(1, "glReadPixels x pixels", &[argument(0, integer(0))]);
    let quick = trace.enter(0, "glCreateProgram", &[]);
    trace.leave(quick, &[tagged(2, &[integer(3)])]);
    trace.leave(waiting, &[argument(1, array(&[integer(8)]))]);
    trace
}
