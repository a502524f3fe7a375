//! Calls a function whose signature is known only at run time.

use std::mem::transmute;

use gpuscope_api::{Element, Kind};

pub const MAX_PARAMETERS: usize = 24;
const FLOAT_REGISTERS: usize = 8;
const INTEGER_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

/// Where each argument of one signature goes. On x86-64 and aarch64 Linux, integers and floats fill their registers
/// apart, and then the stack a word each.
pub struct Layout {
    /// Among the float registers, the integer registers and the stack, in that order.
    places: Box<[u8]>,
    is_short: bool,
}

impl Layout {
    pub fn new(parameters: impl Iterator<Item = Element>) -> Self {
        let first_on_stack = FLOAT_REGISTERS + INTEGER_REGISTERS;
        let (mut floats, mut integers) = (0..FLOAT_REGISTERS, FLOAT_REGISTERS..first_on_stack);
        let mut stack = first_on_stack..;
        let place = |Element(kind, _)| {
            let register = if matches!(kind, Kind::Float32 | Kind::Float64) { floats.next() } else { integers.next() };
            register.or_else(|| stack.next()).unwrap_or_default() as u8
        };
        let places: Box<[u8]> = parameters.map(place).collect();
        assert!(places.len() <= MAX_PARAMETERS);
        Self { is_short: places.iter().all(|&place| usize::from(place) < FLOAT_REGISTERS + 6), places }
    }

    /// A float is given as its bits. The result holds anything beyond the width of its type.
    ///
    /// # Safety
    ///
    /// `address` is a function of this signature, and each pointer leads to as much as it reads or writes.
    #[inline(always)]
    pub unsafe fn call(&self, address: usize, arguments: &[u64]) -> u64 {
        let mut words = [0; FLOAT_REGISTERS + MAX_PARAMETERS];
        for (&place, &argument) in self.places.iter().zip(arguments) {
            words[usize::from(place) % (FLOAT_REGISTERS + MAX_PARAMETERS)] = argument;
        }
        macro_rules! call {
            (@word $at:literal) => { u64 };
            ($($at:literal)+) => {{
                type F = f64;
                type Function = unsafe extern "C" fn(F, F, F, F, F, F, F, F, $(call!(@word $at)),+) -> u64;
                let [a, b, c, d, e, f, g, h] = std::array::from_fn(|at| F::from_bits(words[at]));
                // SAFETY: the caller's promise. Every argument is where the function looks, and it ignores the others.
                unsafe { transmute::<usize, Function>(address)(a, b, c, d, e, f, g, h, $(words[FLOAT_REGISTERS + $at]),+) }
            }};
        }
        if self.is_short {
            call!(0 1 2 3 4 5)
        } else {
            call!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
        }
    }
}

/// For the calls that replay makes itself. It does nothing if there is no function.
///
/// # Safety
///
/// `address` is zero or a function that takes these integers, and each pointer leads to as much as it needs.
pub unsafe fn integers<const N: usize>(address: usize, arguments: [usize; N]) -> usize {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> usize;
    const { assert!(N <= 8) };
    let [a, b, c, d, e, f, g, h] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    // SAFETY: the caller's promise.
    if address == 0 { 0 } else { unsafe { transmute::<usize, Function>(address)(a, b, c, d, e, f, g, h) } }
}

#[cfg(test)]
mod tests {
    use gpuscope_api::Width;

    use super::*;

    #[test]
    fn floats_and_integers_that_outnumber_their_registers_arrive_in_order() {
        macro_rules! alternating {
            ($($integer:ident $float:ident)+) => {
                extern "C" fn weigh($($integer: i32, $float: f32),+) -> u64 {
                    [$($integer as u64, $float as u64),+].into_iter().zip(1..).map(|(value, place)| value * place).sum()
                }
            };
        }
        alternating!(a b c d e f g h i j k l m n o p q r s t);
        let kinds = [Kind::Int, Kind::Float32].map(|kind| Element(kind, Width::Bits32));
        let words = Vec::from_iter((1..=20).map(|n| if n % 2 == 1 { n } else { (n as f32).to_bits().into() }));
        // SAFETY: that is its signature.
        let sum = unsafe { Layout::new(kinds.into_iter().cycle().take(20)).call(weigh as *const () as usize, &words) };
        assert_eq!(sum, (1..=20).map(|n| n * n).sum());
    }
}
