//! Decimal numbers, read exactly. A double holds microseconds since 1970 only to 250 ns.

/// No more digits than these are kept, so that an `i128` holds them.
const MAX_DIGITS: u32 = 36;

/// The number times 10 to the power of `places`, to the nearest whole.
pub fn scaled(text: &[u8], places: i32) -> Option<i128> {
    plain(text, places).or_else(|| general(text.trim_ascii(), places))
}

/// The quick way, for digits and a point that need no rounding and fit 64 bits.
#[inline]
fn plain(text: &[u8], places: i32) -> Option<i128> {
    let (mut value, mut decimals) = (0u64, None);
    if text.len() > 19 || !text.first()?.is_ascii_digit() {
        return None;
    }
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + u64::from(byte - b'0'),
            b'.' if decimals.is_none() => decimals = Some((text.len() - index - 1) as i32),
            _ => return None,
        }
    }
    Some(value.checked_mul(10u64.checked_pow((places - decimals.unwrap_or(0)).try_into().ok()?)?)?.into())
}

fn general(text: &[u8], places: i32) -> Option<i128> {
    let text = str::from_utf8(text).ok()?;
    let (sign, text) = text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |text| (-1, text));
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut power = i64::from(exponent.parse::<i32>().ok()?) + i64::from(places) - fraction.len() as i64;
    let mut value = None;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, sum) = (digit.to_digit(10)?, value.get_or_insert(0i128));
        if *sum < 10i128.pow(MAX_DIGITS) { *sum = *sum * 10 + i128::from(digit) } else { power += 1 }
    }
    let (value, factor) = (value?, u32::try_from(power.abs()).ok().and_then(|power| 10i128.checked_pow(power)));
    let magnitude = match factor {
        _ if value == 0 => 0,
        _ if power >= 0 => value.checked_mul(factor?)?,
        Some(divisor) => (value + divisor / 2) / divisor,
        None => 0,
    };
    Some(sign * magnitude)
}

/// A whole number, also when it is written `7.0`, `7e0` or `0x7`.
pub fn integer(text: &[u8]) -> Option<i128> {
    const PLACES: i32 = 9;
    if let Some(value) = plain(text, 0) {
        return Some(value);
    }
    if let [b'0', b'x' | b'X', digits @ ..] = text {
        return u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().map(i128::from);
    }
    let one = 10i128.pow(PLACES as u32);
    scaled(text, PLACES).filter(|value| value % one == 0).map(|value| value / one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_exact_nanosecond() {
        let time = Some(1_695_835_542_514_261_123);
        for text in
            ["1695835542514261.123", "1.695835542514261123e15", "1695835542514261123E-3", " +1695835542514261.1226"]
        {
            assert_eq!(scaled(text.as_bytes(), 3), time, "{text}");
        }
        let long = format!("0.1{}", "0".repeat(80));
        for (text, ns) in
            [("7", 7000), ("7.", 7000), (".5", 500), ("-1.5", -1500), ("0e999", 0), ("1e-99", 0), (&long, 100)]
        {
            assert_eq!(scaled(text.as_bytes(), 3), Some(ns), "{text}");
        }
        for text in ["", ".", "-", "NaN", "Infinity", "1e", "1e999", "1.2.3", "1,5", "1e99999999999"] {
            assert_eq!(scaled(text.as_bytes(), 3), None, "{text}");
        }
    }

    #[test]
    fn an_integer_is_whole() {
        for text in ["255", "255.0", "2.55e2", "0xff"] {
            assert_eq!(integer(text.as_bytes()), Some(255), "{text}");
        }
        assert_eq!(integer(b"18446744073709551615"), Some(u64::MAX.into()));
        assert_eq!(integer(b"2.5"), None);
    }
}
