//! Reads TIME, SPAN and COUNT arguments, exactly.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

const UNITS: &[(&str, u128)] = &[
    ("ns", 1),
    ("us", 1000),
    ("µs", 1000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

pub fn parse(text: &str) -> Result<Duration, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}").parse::<u128>().ok();
    let unit = UNITS.iter().find(|(name, _)| *name == unit.trim_start()).map(|(_, ns)| *ns);
    // Zero is the same in every unit.
    let Some((digits, unit)) = digits.zip(unit.or((text == "0").then_some(0))) else {
        return Err("give a number and a unit (ns, us, ms, s, m or h), as in 500ms, 1.5s or 5m".into());
    };
    let ns = digits.checked_mul(unit).zip(10u128.checked_pow(fraction.len() as u32)).map(|(ns, scale)| ns / scale);
    ns.and_then(|ns| ns.try_into().ok()).map(Duration::from_nanos).ok_or_else(|| "it is too long".into())
}

pub fn parse_positive(text: &str) -> Result<Duration, String> {
    Some(parse(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "it must be more than zero".into())
}

/// A TIME, or a plain number of seconds.
pub fn parse_interval(text: &str) -> Result<Duration, String> {
    interval(text, "s")
}

/// A TIME, or a plain number of milliseconds.
pub fn parse_milliseconds(text: &str) -> Result<Duration, String> {
    interval(text, "ms")
}

fn interval(text: &str, plain_unit: &str) -> Result<Duration, String> {
    const SHORTEST: Duration = Duration::from_millis(10);
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { plain_unit } else { "" };
    Some(parse(&format!("{text}{unit}"))?)
        .filter(|&time| time >= SHORTEST)
        .ok_or_else(|| "it must be at least 10ms".into())
}

/// A SPAN of frames or launches: `N`, `A-B` or `A-`.
pub fn parse_span(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() && !first.is_empty() { Ok(u64::MAX) } else { last.parse() };
    match (first.parse(), last) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        (Ok(_), Ok(_)) => Err("the first must not come after the last".into()),
        _ => Err("give a number or a span of them, as in 41, 40-49 or 100-".into()),
    }
}

pub fn parse_count<T: FromStr>(text: &str) -> Result<T, &'static str> {
    match text.parse::<u128>() {
        Ok(1..) => text.parse().map_err(|_| "it is too large"),
        _ => Err("give a whole number from 1 up"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact() {
        let cases = [("500ms", 500_000_000), ("5m", 300_000_000_000), ("1.000000007s", 1_000_000_007), ("0", 0)];
        for (text, ns) in cases.into_iter().chain([(".5us", 500), ("2 µs", 2000)]) {
            assert_eq!(parse(text), Ok(Duration::from_nanos(ns)), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "5", "s", "-1s", "1.2.3s", "1e3s", "5 days", "99999999999999h"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
