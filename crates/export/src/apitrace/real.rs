//! Floats as C's `%g` prints them.

use std::io::Write;

const POWERS: [f64; 23] = {
    let (mut powers, mut at) = ([1.0; 23], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10.0;
        at += 1;
    }
    powers
};

/// With 7 digits.
#[inline(always)]
pub fn float32(out: &mut Vec<u8>, value: f32) {
    // Half of a matrix is 0 or 1. The bits tell -0 from 0.
    match value as u8 {
        digit @ 0..=9 if f32::from(digit).to_bits() == value.to_bits() => out.push(b'0' + digit),
        _ => scaled(out, value),
    }
}

/// Most of a dump's time would go to the standard library's exact way.
fn scaled(out: &mut Vec<u8>, value: f32) {
    let magnitude = f64::from(value.abs());
    if !(1e-15..1e6).contains(&magnitude) {
        return real(out, value.into(), 7);
    }
    // From the binary exponent, and at most one too low.
    let mut exponent = (((magnitude.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
    exponent += i32::from(magnitude * POWERS[(6 - exponent) as usize] >= 1e7);
    let scaled = magnitude * POWERS[(6 - exponent) as usize];
    let rounded = (scaled + 0.5) as u64;
    // The product is off by less than 1e-8, which matters only at a tie.
    if (rounded as f64 - scaled).abs() > 0.499_999 || !(1_000_000..10_000_000).contains(&rounded) {
        return real(out, value.into(), 7);
    }
    out.extend((value < 0.0).then_some(b'-'));
    lay_out(out, itoa::Buffer::new().format(rounded).as_bytes(), exponent);
}

pub fn float64(out: &mut Vec<u8>, value: f64) {
    real(out, value, 16);
}

fn real(out: &mut Vec<u8>, value: f64, precision: usize) {
    out.extend(value.is_sign_negative().then_some(b'-'));
    let magnitude = value.abs();
    if !value.is_finite() {
        return out.extend(if value.is_nan() { b"nan" } else { b"inf" });
    }
    if magnitude < POWERS[precision] && magnitude as u64 as f64 == magnitude {
        return out.extend(itoa::Buffer::new().format(magnitude as u64).as_bytes());
    }
    let mut text = [0; 32];
    _ = write!(&mut text[..], "{magnitude:.*e}", precision - 1);
    let exponent =
        str::from_utf8(&text[precision + 2..]).ok().and_then(|rest| rest.trim_end_matches('\0').parse().ok());
    text[1] = text[0];
    lay_out(out, &text[1..=precision], exponent.unwrap_or(0));
}

/// There are as many `digits` as the precision.
#[inline]
fn lay_out(out: &mut Vec<u8>, digits: &[u8], exponent: i32) {
    let is_plain = (-4..digits.len() as i32).contains(&exponent);
    let (whole, fraction) = digits.split_at(if is_plain { (exponent + 1).max(0) as usize } else { 1 });
    let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    if whole.is_empty() {
        out.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
    } else {
        out.extend_from_slice(whole);
        out.extend((!fraction.is_empty()).then_some(b'.'));
    }
    out.extend_from_slice(fraction);
    if !is_plain {
        _ = write!(out, "e{exponent:+03}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_agrees_with_the_exact_one() {
        let ties = (0..2000).map(|step| 100_000.25 + step as f32 / 4.0);
        let digits = (0..12u8).flat_map(|digit| [f32::from(digit), -f32::from(digit)]);
        let tens =
            (-16..8).flat_map(|power| (0..5).map(move |off| f32::from_bits(10f32.powi(power).to_bits() + off - 2)));
        for value in (0..u32::MAX).step_by(40_009).map(f32::from_bits).chain(ties).chain(tens).chain(digits) {
            let (mut quick, mut exact) = (Vec::new(), Vec::new());
            float32(&mut quick, value);
            real(&mut exact, value.into(), 7);
            assert_eq!(quick, exact, "{value}");
        }
    }
}
