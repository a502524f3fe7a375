//! One call's arguments, whichever tool recorded them.

use gpuscope_trace::{ArgumentBlock, Value};

use crate::error::{Checked, fault};

pub struct Recorded<'a> {
    /// At least one for each parameter.
    pub words: &'a [u64],
    parameters: usize,
    values: Vec<(u32, Value)>,
}

impl<'a> Recorded<'a> {
    #[inline]
    pub fn new(block: &'a ArgumentBlock, row: usize, parameters: usize) -> Checked<Self> {
        let (words, encoded) = block.encoded(row);
        let values = if encoded.is_empty() { Some(Vec::new()) } else { block.values(row) };
        let values = values.filter(|_| words.len() >= parameters).ok_or_else(|| fault!("its arguments are damaged"))?;
        Ok(Self { words, parameters, values })
    }

    /// Zero where there is none.
    pub fn word(&self, position: usize) -> u64 {
        self.words.get(position).copied().unwrap_or(0)
    }

    pub fn result(&self) -> Option<u64> {
        self.words.get(self.parameters).copied()
    }

    pub fn result_value(&self) -> Option<&Value> {
        self.data(self.parameters)
    }

    /// What a pointer led to, before the call or after it.
    pub fn data(&self, position: usize) -> Option<&Value> {
        let values = self.values.iter().filter(|(key, _)| *key as usize >> 1 == position);
        let mut values = values.map(|(key, value)| (key & 1 == 1, for_machines(value)));
        // An output may be a lone number, where an input's is only the word again.
        let is_data = |&(is_output, value): &(bool, &Value)| match value {
            Value::Null | Value::Pointer(_) => false,
            value => is_output || integer(value).is_none(),
        };
        values.find(is_data).map(|(_, value)| value)
    }

    pub fn integers(&self, position: usize) -> Vec<u64> {
        self.data(position).map_or(&[][..], elements).iter().map_while(integer).collect()
    }

    pub fn text(&self, position: usize) -> Option<&[u8]> {
        if let Value::Text(text) = self.data(position)? { Some(text) } else { None }
    }
}

fn for_machines(value: &Value) -> &Value {
    if let Value::Described(pair) = value { for_machines(&pair[1]) } else { value }
}

/// A lone number is an array of one.
pub fn elements(value: &Value) -> &[Value] {
    if let Value::Array(elements) = value { elements } else { std::slice::from_ref(value) }
}

#[inline]
pub fn integer(value: &Value) -> Option<u64> {
    Some(match *for_machines(value) {
        Value::Null => 0,
        Value::Bool(flag) => flag.into(),
        Value::Int(number) | Value::Enum(_, number) => number as u64,
        Value::Uint(number) | Value::Bitmask(_, number) | Value::Pointer(number) => number,
        Value::Float32(number) => number as i64 as u64,
        Value::Float64(number) => number as i64 as u64,
        _ => return None,
    })
}

/// apitrace writes a float that holds an enumerator as the enumerator.
#[inline]
pub fn real(value: &Value) -> Option<f64> {
    match *for_machines(value) {
        Value::Float32(number) => Some(number.into()),
        Value::Float64(number) => Some(number),
        _ => integer(value).map(|number| number as i64 as f64),
    }
}
